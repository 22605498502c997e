"""Frames of a recording paired with what each vehicle did next, for fitting and scoring forecasts."""

import dataclasses
from typing import NamedTuple

import numpy as np

from hetenv.forecasting.fvd import steps_of
from hetenv.forecasting.learned import HORIZONS
from hetenv.traffic.recording import Recording, Split, Vehicles
from hetenv.traffic.samples import TrafficError

_TRACKED = 10  # frames that a vehicle must have been tracked for


class Examples(NamedTuple):
    """Vehicles as they were seen, and what they then did. Horizons are 1 to 5 s."""

    cars: Vehicles  # whole frames, so that platoons stay together
    frame_start: np.ndarray  # the first car of each frame, and the end of the last
    frames: np.ndarray  # their numbers in the recording
    rows: np.ndarray  # of `Recording.seen`
    scored: np.ndarray  # indices of the cars that were tracked 1 s before and 5 s after
    x: np.ndarray  # (horizons, scored): where they really were, m
    y: np.ndarray
    vx: np.ndarray  # the same for their velocity along x, m/s
    next_acceleration: np.ndarray  # (scored,): over the coming second, in their direction, m/s²


def examples(recording: Recording, split: Split, at_most: int, every: int = 1) -> Examples:
    """About `at_most` rows or fewer, from evenly spaced frames whose next 5 s lie inside the split."""
    offsets = np.r_[-_TRACKED, 0, steps_of(HORIZONS)]
    seen = recording.seen_frames
    frames = recording.frames(split, every, after=offsets[-1])
    frames = frames[:: int(np.diff(seen.start)[frames].sum()) // at_most + 1]
    rows, counts = seen.rows(frames), np.diff(seen.start)[frames]
    cars = Vehicles(*np.ascontiguousarray(recording.arrays["seen"][:, rows]))

    found = true_rows(recording, cars.id, np.repeat(frames, counts) + offsets[:, None])
    scored = np.flatnonzero((found >= 0).all(axis=0))
    if not len(scored):
        raise TrafficError(
            f"No road user in the {split} split of {recording.name} is tracked for 6 s, as forecasts need."
        )
    truth, found = recording.truth, found[1:, scored]
    x, y, vx = truth.x[found[1:]], truth.y[found[1:]], truth.vx[found]
    return Examples(
        cars, np.r_[0, np.cumsum(counts)], frames, rows, scored, x, y, vx[1:], (vx[1] - vx[0]) * cars.direction[scored]
    )


def true_rows(recording: Recording, ids: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """The rows of `Recording.truth` of the road users `ids` in `frames`, which broadcast; −1 where there is none."""
    wanted = (ids.astype(np.int64) << 32) + frames
    keys = (recording.truth.id.astype(np.int64) << 32) + recording.truth_frames.of_rows()
    order = np.argsort(keys)
    found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[found] == wanted, found, -1)


def of_scene(recording: Recording, scene: str) -> Recording:
    """Only the parts that are a `road`, or only those that are `urban`."""
    return dataclasses.replace(recording, parts=tuple(part for part in recording.parts if part.scene == scene))
