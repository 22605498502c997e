"""Frames of a recording paired with what each vehicle did next, for fitting and scoring forecasts."""

import dataclasses
from typing import NamedTuple

import numpy as np

from hetenv.forecasting.fvd import steps_of
from hetenv.forecasting.learned import HORIZONS
from hetenv.traffic.recording import Recording, Split, Vehicles
from hetenv.traffic.samples import TrafficError

_TRACKED = 10  # frames that a vehicle must have been tracked for
_LEEWAY = 5.0  # m/s by which a vehicle's mean speed may differ from its present one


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


def examples(recording: Recording, split: Split, at_most: int, every: int = 1, tracked: int = _TRACKED) -> Examples:
    """About `at_most` rows or fewer, from evenly spaced frames whose next 5 s lie inside the split.

    A car is scored only once it has been `tracked` for so many frames.
    """
    offsets = np.r_[-tracked, 0, steps_of(HORIZONS)]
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


def futures(recording: Recording, split: Split, data: Examples, times: np.ndarray) -> np.ndarray:
    """(times, scored, 2): x and y of the scored cars after `times`, m; NaN where that is unknown or not of the split.

    On a road, past 5 s, it is also NaN for a car that could have left the observed stretch. Else only those would be
    known that happened to slow down.
    """
    cars, now = data.cars, np.repeat(data.frames, np.diff(data.frame_start))[data.scored]
    frames, seconds, stretch = now + steps_of(times)[:, None], times[:, None], recording.truth_frames
    rows = true_rows(recording, cars.id[data.scored], frames)
    known = (rows >= 0) & np.isin(frames, recording.frames(split))
    if recording.parts[0].scene == "road":
        frames, way = np.minimum(frames, len(stretch.x_to) - 1), cars.direction[data.scored]
        for change in (-_LEEWAY, _LEEWAY):
            x = cars.x[data.scored] + np.maximum(cars.vx[data.scored] * way + change, 0) * way * seconds
            known &= (seconds <= HORIZONS[-1]) | ((stretch.x_from[frames] <= x) & (x <= stretch.x_to[frames]))
    return np.where(known[..., None], np.stack([recording.truth.x[rows], recording.truth.y[rows]], axis=-1), np.nan)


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
