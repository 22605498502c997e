"""Frames of a recording paired with what each vehicle did next, for fitting and scoring forecasts."""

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
    vx: np.ndarray  # the same for their velocity, m/s
    next_acceleration: np.ndarray  # (scored,): over the coming second, in their direction, m/s²


def examples(recording: Recording, split: Split, at_most: int, every: int = 1) -> Examples:
    """About `at_most` rows or fewer, from evenly spaced frames whose next 5 s lie inside the split."""
    offsets = np.r_[-_TRACKED, 0, steps_of(HORIZONS)]
    seen, truth = recording.seen_frames, recording.truth_frames
    frames = recording.frames(split, every, after=offsets[-1])
    frames = frames[:: int(np.diff(seen.start)[frames].sum()) // at_most + 1]
    rows, counts = seen.rows(frames), np.diff(seen.start)[frames]
    cars = Vehicles(*np.ascontiguousarray(recording.arrays["seen"][:, rows]))

    wanted = ((cars.id.astype(np.int64) << 32) + np.repeat(frames, counts)) + offsets[:, None]
    keys = (recording.truth.id.astype(np.int64) << 32) + truth.of_rows()
    order = np.argsort(keys)
    found = order[np.minimum(np.searchsorted(keys, wanted, sorter=order), len(keys) - 1)]
    scored = np.flatnonzero((keys[found] == wanted).all(axis=0))
    if not len(scored):
        raise TrafficError(
            f"No vehicle in the {split} split of {recording.name} is tracked for 6 s, as forecasts need."
        )
    x, vx = recording.truth.x[found[2:, scored]], recording.truth.vx[found[1:, scored]]
    return Examples(
        cars, np.r_[0, np.cumsum(counts)], frames, rows, scored, x, vx[1:], (vx[1] - vx[0]) * cars.direction[scored]
    )
