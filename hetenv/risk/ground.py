"""The ground map: what a fall would strike wherever road users are not tracked one by one."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.fall import Impact
from hetenv.jit.decorators import inline, record_type
from hetenv.jit.maths import f32, normal_cdf
from hetenv.traffic.recording import Part

LEAST_VARIANCE = 0.05**2  # m², keeps a fall without gusts from dividing by zero
# A strip of ground along the road, between two y. `cover` is the chance that a landing on it strikes something.
BAND = record_type([(name, np.float32) for name in ("right_edge", "left_edge", "cover")])


class GroundMap(NamedTuple):
    """The bands of each part of a recording. They count only outside the stretch whose road users are tracked."""

    bands: np.ndarray  # (parts, bands) BAND

    @classmethod
    def of(cls, parts: tuple[Part, ...], span: float) -> "GroundMap":
        """Each part's road with its mean traffic, for a UAV that is `span` metres across."""
        grown = [(1 + span / part.mean_length) * (1 + span / part.mean_width) for part in parts]
        rows = [[(p.right_edge, p.left_edge, min(p.cover * by, 1.0))] for p, by in zip(parts, grown, strict=True)]
        return cls(np.array(rows, BAND))


@inline
def within(offset: float, half: float, variance: float) -> float:
    """The chance that a normal with mean 0 lies within `half` of `offset`."""
    scale = f32(1) / np.sqrt(variance + f32(LEAST_VARIANCE))
    return normal_cdf((offset + half) * scale) - normal_cdf((offset - half) * scale)


@inline
def between(low: float, high: float, mean: float, variance: float) -> float:
    """The chance that a normal lies between `low` and `high`."""
    return within(f32((low + high) / 2) - mean, f32((high - low) / 2), variance)


@inline
def untracked_chance(bands: np.ndarray, hit: Impact, tracked: float) -> float:
    """That one Gaussian strikes something on `bands`, if the share `tracked` of it lands on the tracked stretch."""
    total = f32(0)
    for band in bands:
        total += band.cover * between(band.right_edge, band.left_edge, hit.y, hit.yy)
    return total * (f32(1) - tracked)
