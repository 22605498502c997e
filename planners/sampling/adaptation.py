"""Everything that the risk score changes: waypoint heights, the samples and the weights."""

import functools
import math
from typing import NamedTuple

import numpy as np

from planners.sampling.settings import SamplingSettings

LOW_RISK, HIGH_RISK = 0.3, 0.6  # the paper's classes
SHORTEST_MANEUVER = 1.0  # s
_ALTITUDE_GAIN = 0.5  # Eq. 27: by this share the weight of height grows with risk
_LEAST_ASIDE = 0.5  # m: Eq. 17's narrowest lateral range


class Weights(NamedTuple):
    """Eq. 19's weights of the terms of `search.Costs`."""

    task: float
    safe: float
    altitude: float
    efficiency: float
    smooth: float


class Maneuver(NamedTuple):
    """A duration, s, and a displacement in the frame of the leg, m."""

    duration: float
    along: float
    aside: float
    up: float


class Samples(NamedTuple):
    """The values of each field of `Maneuver` that a search combines."""

    durations: np.ndarray
    alongs: np.ndarray
    asides: np.ndarray
    ups: np.ndarray


def weights(risk: float, settings: SamplingSettings) -> Weights:
    """The weights at a risk score from 0 to 1 (Eq. 25–27)."""
    urgency = 1 / (1 + math.exp(-settings.steepness * (risk - settings.risk_midpoint)))
    return Weights(
        task=settings.task_weight,
        safe=settings.safe_base + (settings.safe_max - settings.safe_base) * urgency,
        altitude=settings.altitude_base * (1 + _ALTITUDE_GAIN * urgency),
        efficiency=settings.efficiency_base * (1 - urgency),
        smooth=settings.smooth_weight,
    )


def raised(height: float, risk: float, ceiling: float, settings: SamplingSettings) -> float:
    """A waypoint's `height`, m, raised for the risk there but not above `ceiling` (Eq. 13)."""
    excess = max(risk - settings.raise_threshold, 0.0) / (1 - settings.raise_threshold)
    return min(height + settings.max_raise * excess, ceiling)


@functools.cache
def _evenly(count: int) -> np.ndarray:
    return np.linspace(-1, 1, count) if count > 1 else np.zeros(1)


def samples(guess: Maneuver, risk: float, neighbour_offset: float, settings: SamplingSettings) -> Samples:
    """The values to try around `guess` (Eq. 15–18). `neighbour_offset` is the nearest vehicle's lateral distance, m."""
    urgency = min(max((risk - LOW_RISK) / (HIGH_RISK - LOW_RISK), 0.0), 1.0)
    vertical = _evenly(settings.verticals)
    return Samples(
        durations=guess.duration * (1 + settings.duration_spread * (1 - urgency / 2) * _evenly(settings.durations)),
        alongs=np.array([guess.along]),
        asides=guess.aside + max(_LEAST_ASIDE, settings.lateral_margin - neighbour_offset) * _evenly(settings.laterals),
        ups=guess.up + settings.vertical_spread * (vertical + 2 * urgency * np.maximum(vertical, 0)),
    )
