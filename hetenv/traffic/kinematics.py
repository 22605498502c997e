"""Speeds from positions, and samples put on the 10 Hz grid. Samples come grouped by vehicle, in time order."""

from typing import NamedTuple

import numpy as np

from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import clip
from hetenv.traffic.recording import DT, MAX_SPEED
from hetenv.traffic.samples import LONGEST_BRIDGE, SAME_TIME

_SPACING_JITTER = 1.0  # m; a spacing that jumps by more belongs to another leader
_FASTEST_CLOSING = 8.0  # m/s at which the spacing to one leader may change
_NOISE_SDS = 4  # standard deviations that noise may explain
_HEADING_BASE = 3.0  # m of a move that shows a heading despite the noise of a tracker
_DRIVING = 2.0  # m/s
_NOISE_SHOWS = 5  # samples after which the noise of a recording's first tracks is known


class Grid(NamedTuple):
    """Samples on the 10 Hz grid: one row per vehicle and frame."""

    frame: np.ndarray
    sample: np.ndarray  # the latest sample at that frame
    since: np.ndarray  # s since that sample


@kernel
def backward_rate(track: np.ndarray, time: np.ndarray, values: np.ndarray, window: float) -> np.ndarray:
    """Each value's mean rate of change over the last `window` seconds of its track; NaN where it has no past."""
    rates = np.full(len(track), np.nan, np.float32)
    back = 0
    for row in range(1, len(track)):
        if track[row] != track[row - 1] or np.isnan(values[row - 1]):
            back = row
            continue
        while time[row] - time[back + 1] > window - SAME_TIME:
            back += 1
        rates[row] = (values[row] - values[back]) / (time[row] - time[back])
    return rates


@kernel
def backward_mean(track: np.ndarray, time: np.ndarray, rates: np.ndarray, window: float) -> np.ndarray:
    """Like `backward_rate`, from `rates` that each hold since the sample before. A NaN starts the window afresh."""
    means, total = np.full(len(track), np.nan, np.float32), np.zeros(len(track))
    back = 0
    for row in range(1, len(track)):
        if track[row] != track[row - 1] or np.isnan(rates[row]):
            back = row
            continue
        total[row] = total[row - 1] + rates[row] * (time[row] - time[row - 1])
        while time[row] - time[back + 1] > window - SAME_TIME:
            back += 1
        means[row] = (total[row] - total[back]) / (time[row] - time[back])
    return means


@kernel
def fading_mean(track: np.ndarray, values: np.ndarray, memory: float) -> np.ndarray:
    """Each value's mean over its track so far, in rows at 10 Hz that fade over `memory` seconds."""
    means, keep = np.empty(len(track), np.float32), 1 - DT / memory
    total = weight = 0.0
    for row in range(len(track)):
        kept = keep * (row > 0 and track[row] == track[row - 1])
        total, weight = total * kept + values[row], weight * kept + 1
        means[row] = total / weight
    return means


@kernel
def directions(track: np.ndarray, vx: np.ndarray, vx_sd: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """+1 or −1: the way a vehicle last clearly drove, and before that the `usual` way of its side of the road.

    `vx_sd` is the standard deviation of the error of `vx`, in m/s, and 0 while no noise is known.
    """
    direction, age = usual.astype(np.float32), 0
    for row in range(len(track)):
        age = age + 1 if row and track[row] == track[row - 1] else 0
        was_misled = 0 < age <= _NOISE_SHOWS and vx_sd[row - 1] == 0 < vx_sd[row]
        if abs(vx[row]) > _DRIVING + _NOISE_SDS * vx_sd[row]:
            direction[row] = np.sign(vx[row])
        elif age and not was_misled:
            direction[row] = direction[row - 1]
    return direction


@kernel
def same_leader(track: np.ndarray, time: np.ndarray, spacing: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Number the stretches of rows over which a vehicle follows one leader. `noise` is that of positions, in m."""
    stretch = np.zeros(len(track), np.int32)
    for row in range(1, len(track)):
        leeway = _SPACING_JITTER + _FASTEST_CLOSING * (time[row] - time[row - 1]) + _NOISE_SDS * noise[row]
        smooth = abs(spacing[row] - spacing[row - 1]) < leeway
        stretch[row] = stretch[row - 1] + (not smooth or track[row] != track[row - 1])
    return stretch


@inline
def frame_at(time: float) -> int:
    """The first frame at or after `time`, which is in seconds."""
    return int(np.ceil((time - SAME_TIME) / DT))


@inline
def _frames_held(track: np.ndarray, time: np.ndarray, row: int, period: float, bridge: bool) -> tuple[int, int]:
    first = frame_at(time[row])
    continues = row + 1 < len(track) and track[row + 1] == track[row]
    following = frame_at(time[row + 1]) if continues else 2**62
    if bridge:
        bridged = continues and time[row + 1] - time[row] <= max(LONGEST_BRIDGE, 1.5 * period)
        return first, following if bridged else frame_at(time[row] + 2 * SAME_TIME)
    on_grid = abs(first * DT - time[row]) < SAME_TIME
    return first, min(following, frame_at(time[row] + (period if on_grid else 1.5 * period)))


@kernel
def rows_on_grid(track: np.ndarray, time: np.ndarray, period: float, frames: int, bridge: bool) -> int:
    """The number of rows that `fill_grid` writes for the same arguments."""
    rows = 0
    for row in range(len(track)):
        first, stop = _frames_held(track, time, row, period, bridge)
        rows += max(min(stop, frames) - first, 0)
    return rows


@kernel
def fill_grid(track: np.ndarray, time: np.ndarray, period: float, frames: int, bridge: bool, grid: Grid) -> None:
    """Put samples that are `period` s apart on the first `frames` frames, by filling `grid`.

    With `bridge`, a sample holds until the next one. Without, it holds for one period, whatever comes later.
    """
    out = 0
    for row in range(len(track)):
        first, stop = _frames_held(track, time, row, period, bridge)
        for frame in range(first, min(stop, frames)):
            since = frame * DT - time[row]
            grid.frame[out], grid.sample[out], grid.since[out] = frame, row, since if since > SAME_TIME else 0.0
            out += 1


@kernel
def central_rate(track: np.ndarray, frame: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rate of change of `values` per second, over two frames either side.

    It reads the future, so is for `truth`.
    """
    rates = np.zeros(len(track), np.float32)
    for row in range(len(track)):
        low = high = row
        for _ in range(2):
            low -= low > 0 and track[low - 1] == track[row] and frame[low - 1] == frame[low] - 1
            high += high + 1 < len(track) and track[high + 1] == track[row] and frame[high + 1] == frame[high] + 1
        if high > low:
            rates[row] = clip((values[high] - values[low]) / ((high - low) * DT), -MAX_SPEED, MAX_SPEED)
    return rates


def by_frame(frame: np.ndarray, x: np.ndarray, frames: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order of frame and float32 `x`, and where each frame starts in that order."""
    bits = x.view(np.int32).astype(np.int64)  # a float's bits sort as it does, but backwards below zero
    key = (frame.astype(np.int64) << 32) + np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
    return np.argsort(key, kind="stable").astype(np.int32), np.r_[0, np.cumsum(np.bincount(frame, minlength=frames))]


@kernel
def headings(track: np.ndarray, x: np.ndarray, y: np.ndarray, usual: np.ndarray, along_road: float) -> np.ndarray:
    """The way each road user points, rad: that of its move over a few metres, which it keeps while it stands.

    One that never moves so far points its `usual` way along x, ±1. A heading within `along_road` radians of that axis
    is taken to lie on it. It reads the future, so it is for `truth` alone.
    """
    angles, anchor, angle = np.empty(len(track), np.float32), len(track) - len(track), 0.0
    for row in range(len(track)):
        if row == 0 or track[row] != track[row - 1]:
            anchor, angle = row, 0.0 if usual[row] > 0 else np.pi
        dx, dy = x[row] - x[anchor], y[row] - y[anchor]
        angles[row] = angle
        if dx * dx + dy * dy >= _HEADING_BASE**2:
            angle = np.arctan2(dy, dx) if dy * dy > (dx * dx + dy * dy) * np.sin(along_road) ** 2 else np.pi * (dx < 0)
            for earlier in range(anchor, row + 1):
                angles[earlier] = angle
            anchor = row
    return angles
