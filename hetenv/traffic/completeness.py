"""How much of a road's traffic a file holds, going by the spacings that it states."""

import numpy as np

from hetenv.traffic.recording import NO_LEADER, Footprints, Frames, Vehicles
from hetenv.traffic.samples import LANE_WIDTH

_ASKED, _FEWEST = 5000, 200  # rows
_SLACK = 2.0  # m by which a leader may miss its stated place
# A file may measure from front to front, from centre to centre, or the gap. Each puts the stated place this far
# ahead of the leader's centre, in lengths of the leader and of the follower.
_ENDS = np.array([[0.5, 0.0], [0.0, 0.5], [-0.5, 0.0]])


def recorded_share(seen: Vehicles, seen_start: np.ndarray, truth: Footprints, frames: Frames) -> float | None:
    """The share of the leaders that the file's spacings point to which are in the file; None if too few are stated."""
    rows = np.flatnonzero(seen.spacing < NO_LEADER)
    rows = rows[:: len(rows) // _ASKED + 1]
    frame, way = np.searchsorted(seen_start, rows, side="right") - 1, seen.direction[rows]
    front = seen.x[rows] + way * (seen.length[rows] / 2 + seen.spacing[rows])  # the leader's
    observed = (frames.x_from[frame] < front) & (front < frames.x_to[frame])
    rows, frame, front = rows[observed], frame[observed], front[observed]
    if len(rows) < _FEWEST:
        return None
    found = np.zeros(len(_ENDS))
    for row, at, stated in zip(rows, frame, front, strict=True):
        others = slice(frames.start[at], frames.start[at + 1])
        in_lane = (np.abs(truth.y[others] - seen.y[row]) < 0.75 * LANE_WIDTH) & (truth.id[others] != seen.id[row])
        ends = truth.x[others] + seen.direction[row] * (
            _ENDS[:, :1] * truth.length[others] + _ENDS[:, 1:] * seen.length[row]
        )
        found += (in_lane & (np.abs(ends - stated) < _SLACK)).any(axis=1)
    return float(found.max() / len(rows))
