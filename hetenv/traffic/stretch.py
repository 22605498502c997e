"""From where to where along x the road is observed in each frame."""

from typing import NamedTuple

import numpy as np

from hetenv.traffic.flow import FEW, MOVE, Flow
from hetenv.traffic.recording import Footprints, Part, Vehicles
from hetenv.traffic.road import SHOULDER
from hetenv.traffic.samples import Samples

_STEADY_FLOW = 50  # vehicles
_THIN = 0.2  # of the vehicles that pass a typical place; where fewer do, the road is not observed
_ENOUGH = 10  # vehicles past a typical place, to tell that
_RAGGED = 30.0  # m over which tracks begin and end at the border of a camera's view


class RoadArea(NamedTuple):
    """What tells of the observed stretch: vehicles on the road that are not parked."""

    idle: np.ndarray  # bool, per vehicle id
    x_from: float  # m; the road that traffic flows on at any time
    x_to: float
    y_from: float  # with its shoulders
    y_to: float

    @classmethod
    def of(cls, samples: Samples, flow: Flow | None, part: Part) -> "RoadArea":
        """`samples` are numbered by vehicle, and in the road's frame. An urban scene has no `flow`, and all count."""
        if flow is None:
            return cls(np.zeros(part.vehicles, bool), -np.inf, np.inf, -np.inf, np.inf)
        idle = np.bincount(samples.id, ~flow.idle) == 0
        if samples.road:
            return cls(idle, -np.inf, np.inf, -np.inf, np.inf)
        right, left = part.right_edge - SHOULDER, part.left_edge + SHOULDER
        return cls(idle, *_ends(samples, flow, right, left), right, left)

    def on_road(self, cars: Vehicles | Footprints) -> np.ndarray:
        """Which rows are on the road, moving or not."""
        return (self.y_from <= cars.y) & (cars.y <= self.y_to) & (self.x_from <= cars.x) & (cars.x <= self.x_to)

    def extent(self, cars: Vehicles | Footprints, start: np.ndarray, stray: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's lowest and highest x, leaving out `stray` vehicles at either end of a busy frame."""
        counted = self.on_road(cars) & ~self.idle[cars.id.astype(np.int32)]
        x, start = cars.x[counted], np.r_[0, np.cumsum(counted)][start]
        count = np.diff(start)
        low, high = np.full(len(count), np.inf, np.float32), np.full(len(count), -np.inf, np.float32)
        busy = count > 0
        skip = np.where(count[busy] > 10 * stray, stray, 0)
        low[busy], high[busy] = x[start[:-1][busy] + skip], x[start[1:][busy] - 1 - skip]
        return low, high


def _ends(samples: Samples, flow: Flow, right: float, left: float) -> tuple[float, float]:
    """The x between which traffic flows. A lone track that goes on much further does not count."""
    moves = (right <= samples.y[flow.first]) & (samples.y[flow.first] <= left)
    if flow.vehicles < FEW or not moves.any():
        return -np.inf, np.inf
    low, high = np.sort([samples.x[flow.first[moves]], samples.x[flow.last[moves]]], axis=0)
    places = np.arange(low.min(), high.max() + 1)
    passing = np.searchsorted(np.sort(low), places, side="right") - np.searchsorted(np.sort(high), places)
    typical = np.median(passing[(low - places[0]).astype(int)])
    if typical < _ENOUGH or samples.moving_camera:
        return places[0] - _RAGGED, places[-1] + _RAGGED
    busy = np.flatnonzero(passing >= _THIN * typical)
    longest = max(np.split(busy, np.flatnonzero(np.diff(busy) > _RAGGED + MOVE) + 1), key=len)
    return places[longest[0]] - _RAGGED, places[longest[-1]] + _RAGGED


def _stretch(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.where(low <= high, np.stack([low, high]), 0).astype(np.float32)


def seen_stretch(samples: Samples, road_area: RoadArea, cars: Vehicles | Footprints, start: np.ndarray) -> np.ndarray:
    """(2, frames): from where to where the road is known to be observed, going by the past alone."""
    if samples.road:
        return np.repeat(np.array(samples.road[:2], np.float32)[:, None], len(start) - 1, axis=1)
    if samples.moving_camera and not samples.urban:
        return _stretch(*road_area.extent(cars, start, stray=1))
    low, high = road_area.extent(cars, start)
    return _stretch(np.minimum.accumulate(low), np.maximum.accumulate(high))


def observed_stretch(
    samples: Samples, road_area: RoadArea, cars: Footprints, start: np.ndarray, part: Part
) -> np.ndarray:
    """(2, frames): from where to where the road is observed. In the pauses of `part` it is nowhere."""
    if samples.road or (samples.moving_camera and not samples.urban):
        return seen_stretch(samples, road_area, cars, start)
    low, high = road_area.extent(cars, start)
    stretch = np.zeros((2, len(low)), np.float32)
    for span in part.recorded():
        frames = slice(span.start, span.stop)
        if samples.urban or (~road_area.idle).sum() < _STEADY_FLOW:
            stretch[:, frames] = _stretch(low.min(keepdims=True), high.max(keepdims=True))
        else:
            stretch[:, frames] = _stretch(-_reached(-low[frames]), _reached(high[frames]))
    return stretch


def _reached(furthest: np.ndarray) -> np.ndarray:
    """How far traffic has come by each frame and will come again.

    NGSIM tracks only vehicles that enter during a period. Road that none has reached yet, or that the last has left,
    carries traffic that the file does not hold.
    """
    return np.minimum(np.maximum.accumulate(furthest), np.maximum.accumulate(furthest[::-1])[::-1])
