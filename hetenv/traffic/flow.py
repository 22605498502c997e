"""Where traffic really flows: the moves of vehicles that drive, without those that stand, walk or cycle."""

from typing import NamedTuple

import numpy as np

from hetenv.jit.decorators import kernel
from hetenv.traffic.samples import Samples, track_breaks

MOVE = 10.0  # m; far more than a tracker's noise, so that a standing vehicle makes no move
FEW = 3  # vehicles; fewer that drive do not show where the road is
_DRIVING = 3.0  # m/s; faster than a walk
_PARKED = 60.0  # s for one move
_STANDING = 5.0  # s for which a track must last to show that it does not drive


class Flow(NamedTuple):
    """The moves of vehicles that drive. A move joins two samples of a track that are `MOVE` or more apart."""

    first: np.ndarray  # (moves,): the rows at their ends
    last: np.ndarray
    vehicle: np.ndarray  # (moves,): numbered from 0
    driving: np.ndarray  # (rows,) bool: of a vehicle that drives, while it is not parked
    idle: np.ndarray  # (rows,) bool: of a vehicle that is seen not to drive

    @property
    def vehicles(self) -> int:
        """The number of vehicles that drive."""
        return int(self.vehicle.max(initial=-1)) + 1


def flow_of(samples: Samples) -> Flow:
    """Find the moves in `samples`, which are ordered by id and time.

    If hardly a vehicle drives, all count as driving.
    """
    breaks = track_breaks(samples)
    marks = _marks(breaks, samples.x, samples.y)
    track, marked = np.cumsum(breaks) - 1, np.flatnonzero(marks)
    first, last = marked[:-1][~breaks[marked[1:]]], marked[1:][~breaks[marked[1:]]]
    distance = np.hypot(samples.x[last] - samples.x[first], samples.y[last] - samples.y[first])
    speed = distance / (samples.time[last] - samples.time[first])
    motorised = ~samples.unmotorised[first]
    usual = np.median(speed[motorised]) if motorised.any() else 0.0
    fast = speed >= (_DRIVING if usual >= _DRIVING else usual / 2)  # a jam or a crowd may never be faster than a walk
    drives = np.bincount(track[first[fast & motorised]], minlength=track[-1] + 1) > 0
    first, last = first[drives[track[first]]], last[drives[track[first]]]
    vehicle = (np.cumsum(drives) - 1)[track[first]]
    if drives.sum() < FEW:
        return Flow(first, last, vehicle, np.ones(len(track), bool), np.zeros(len(track), bool))

    def lasting(starts: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(starts)
        return (samples.time[np.r_[rows[1:], len(starts)] - 1] - samples.time[rows])[np.cumsum(starts) - 1]

    driving = drives[track] & (lasting(marks) < _PARKED)
    return Flow(first, last, vehicle, driving, ~drives[track] & (lasting(breaks) > _STANDING))


@kernel
def _marks(breaks: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows that begin a track or end a move."""
    marks, mark = breaks.copy(), 0
    for row in range(len(x)):
        if breaks[row] or (x[row] - x[mark]) ** 2 + (y[row] - y[mark]) ** 2 >= MOVE**2:
            marks[row], mark = True, row
    return marks
