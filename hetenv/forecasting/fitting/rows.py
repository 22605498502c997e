"""The rows that the learned forecaster is trained on: recordings as they are, and as other observers would see them."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hetenv.forecasting.examples import examples, futures
from hetenv.forecasting.history import Histories, Tracks
from hetenv.forecasting.learned import LONG_HORIZONS, describe
from hetenv.forecasting.trails import Trails, trails_of, without_past
from hetenv.traffic.recording import Recording, Split, Vehicles
from hetenv.traffic.samples import TrafficError
from hetenv.traffic.sensors import Sensor, degraded

ROWS = 110_000  # per recording, so that none outweighs the others
FOLDS = 5
_STRETCHES = 3  # of each recording's time in one fold
_SENSORS = (  # each recording is also learned as these would have seen it
    Sensor(0.0, spacings=False),
    Sensor(0.01, period=0.2),
    Sensor(0.03, period=0.2),
    Sensor(0.1),
    Sensor(0.3, period=0.2),
    Sensor(0.6, miss_rate=0.1),
    Sensor(1.0, miss_rate=0.2),
    Sensor(0.1, period=0.5),
    Sensor(0.1, period=0.2, spacings=False),
    Sensor(0.3, spacings=False),
)
_ROWS_PER_DEGRADED = 8  # rows of a recording for each row through one of those sensors
_CUT, _MIRRORED, _PASTLESS = 0.5, 0.5, 0.04  # shares of the frames
_REAL_REPEATS = 3  # of a row of real traffic, for each of a simulated one
_RADII = (100.0, 250.0)  # m: the range of the views to which frames are cut


class Rows(NamedTuple):
    """What the networks learn from. A target is NaN where it is unknown."""

    features: np.ndarray  # (rows, FEATURES)
    correction: np.ndarray  # (rows, horizons): what FVD's forecast lacked, m
    left: np.ndarray  # (rows, horizons): how far the vehicle moved to its left, m
    fold: np.ndarray  # each holds a few stretches of time
    jitter: np.ndarray
    repeats: np.ndarray  # how often it is drawn, beside the others


def rows_of(recording: Recording, split: Split, driver: np.ndarray, rng: np.random.Generator) -> Iterator[Rows]:
    """Those of a recording as it is, and fewer as each of `_SENSORS` sees it."""
    plain = _rows(recording, split, ROWS, driver, rng)
    yield plain
    for sensor in _SENSORS:
        with contextlib.suppress(TrafficError):  # of very little traffic, a sensor may catch nothing to learn from
            yield _rows(
                degraded(recording, sensor, split), split, len(plain.fold) // _ROWS_PER_DEGRADED + 1, driver, rng
            )


def _rows(recording: Recording, split: Split, at_most: int, driver: np.ndarray, rng: np.random.Generator) -> Rows:
    """Some frames are cut to a UAV's view, so that the spread allows for the vehicles beyond it."""
    some = examples(recording, split, at_most, tracked=0)
    cars, counts = some.cars, np.diff(some.frame_start)
    frame = np.repeat(np.arange(len(counts)), counts)
    cut, mirrored, pastless, middle, radius = rng.random((5, len(counts)))[:, frame]
    side = np.where(mirrored < _MIRRORED, np.float32(-1), np.float32(1))
    past = trails_of(Histories(Tracks(recording, cached=False), some.frames[counts > 0]))
    past = Trails(*np.where((pastless < _PASTLESS)[:, None], without_past(cars), past))
    future = np.full((len(LONG_HORIZONS), len(frame), 2), np.nan, np.float32)
    future[:, some.scored] = futures(recording, split, some, LONG_HORIZONS)
    left = (future[..., 1] - cars.y) * cars.direction * side

    centre = cars.x[some.frame_start[frame] + (middle * counts[frame]).astype(int)]
    kept = (cut >= _CUT) | (np.abs(cars.x - centre) < np.interp(radius, (0, 1), _RADII))
    leader = cars.leader * kept[np.arange(len(kept)) + cars.leader.astype(int)]
    cars = Vehicles(*(column[kept] for column in cars._replace(y=cars.y * side, vy=cars.vy * side, leader=leader)))
    past = Trails(*(column[kept] for column in past._replace(y=past.y * side[:, None])))
    x, features = describe(cars, np.searchsorted(frame[kept], np.arange(len(counts) + 1)), driver, past)
    correction = (future[:, kept, 0] - x) * cars.direction
    scored = np.isfinite(correction[0])
    fold = np.cumsum(scored) * _STRETCHES * FOLDS // (scored.sum() + 1) % FOLDS
    repeats = np.full(len(fold), 1 if recording.simulated else _REAL_REPEATS)
    return Rows(*(column[scored] for column in (features, correction.T, left.T[kept], fold, cars.jitter, repeats)))
