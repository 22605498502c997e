"""Everything that the risk score changes: waypoint heights, the samples and the weights."""

import functools
import math
from typing import NamedTuple

import numpy as np

from planners.sampling.settings import SamplingSettings

LOW_RISK, HIGH_RISK = 0.3, 0.6  # the paper's classes


class Weights(NamedTuple):
    task: float
    safe: float
    altitude: float
    efficiency: float
    smooth: float


class Maneuver(NamedTuple):
    """A duration and a displacement in the frame of the leg; or the values of each to try."""

    duration: float
    along: float
    aside: float
    up: float


class Samples(NamedTuple):
    durations: np.ndarray
    alongs: np.ndarray
    asides: np.ndarray
    ups: np.ndarray


def weights(risk: float, settings: SamplingSettings) -> Weights:
    """Eq. 25–27."""
    alarm = 1 / (1 + math.exp(-settings.steepness * (risk - settings.risk_midpoint)))
    return Weights(
        task=settings.task_weight,
        safe=settings.safe_base + (settings.safe_max - settings.safe_base) * alarm,
        altitude=settings.altitude_base * (1 + 0.5 * alarm),
        efficiency=settings.efficiency_base * (1 - alarm),
        smooth=settings.smooth_weight,
    )


def raised(height: float, risk: float, ceiling: float, settings: SamplingSettings) -> float:
    """Eq. 13."""
    excess = max(risk - settings.raise_threshold, 0.0) / (1 - settings.raise_threshold)
    return min(height + settings.max_raise * excess, ceiling)


@functools.cache
def _spread(count: int) -> np.ndarray:
    return np.linspace(-1, 1, count) if count > 1 else np.zeros(1)


def samples(guess: Maneuver, risk: float, neighbour_offset: float, settings: SamplingSettings) -> Samples:
    """Eq. 15–18. `neighbour_offset` is the nearest vehicle's lateral distance, m."""
    alarm = min(max((risk - LOW_RISK) / (HIGH_RISK - LOW_RISK), 0.0), 1.0)
    vertical = _spread(settings.verticals)
    return Samples(
        durations=guess.duration * (1 + settings.duration_spread * (1 - alarm / 2) * _spread(settings.durations)),
        alongs=np.array([guess.along]),
        asides=guess.aside + max(0.5, settings.lateral_margin - neighbour_offset) * _spread(settings.laterals),
        ups=guess.up + settings.vertical_spread * (vertical + 2 * alarm * np.maximum(vertical, 0)),
    )
