"""Styles and forecasts for a whole recording, made once from the past alone, for the step kernel to look up."""

import contextlib
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from hetenv import cache, plugins
from hetenv.forecasting import models
from hetenv.forecasting.forecast import mean_positions
from hetenv.forecasting.fvd import Rollout, roll_out, steps_of
from hetenv.forecasting.history import Tracks
from hetenv.forecasting.interface import Forecasting, Spec
from hetenv.forecasting.styles import identify
from hetenv.traffic.car_following import DEFAULT_STYLE
from hetenv.traffic.recording import Recording

_SPEED_SPAN = 0.5  # s before each time, over which a forecast's speed is taken
_SPOT_CHECKS = 16  # frames on which a user's forecaster must repeat itself for its earlier table to be used
_REMEMBERED = 4  # such tables
_users_tables: dict[str, np.ndarray] = {}


class Perception(NamedTuple):
    """For the rows of `Recording.seen`."""

    style: np.ndarray  # float32 index into STYLES
    forecast: Rollout


def perceive(
    recording: Recording, model: models.Folder, seconds: tuple[float, ...], forecaster: Spec | None = None
) -> Perception:
    """With the forecasts of `forecaster`, by default `personalized-fvd`, for now and each of `seconds` ahead.

    In an urban scene all styles are standard, and the FVD forecasters hold each velocity, in x and y.
    """
    drivers = models.load_drivers(model)
    unified = isinstance(forecaster, str) and forecaster == "unified-fvd"
    urban = any(part.scene == "urban" for part in recording.parts)
    key = cache.digest(cache.code_digest(__name__), recording.key, drivers.checksum, seconds, unified, urban)

    def by_fvd() -> cache.Entry:
        style, table = (
            cache.frozen(identify(recording, drivers.forest, drivers.evidence)),
            drivers.unified if unified else drivers.personalized,
        )
        forecast = roll_out(recording.seen, style, table, steps_of((0, *seconds)))
        return cache.Entry({"style": style, "x": forecast.x, "vx": forecast.vx})

    def at_constant_velocity() -> cache.Entry:
        seen, times = recording.seen, np.array((0, *seconds), np.float32)[:, None]
        x, y, vx = seen.x + seen.vx * times, seen.y + seen.vy * times, np.tile(seen.vx, times.shape)
        return cache.Entry({"style": np.full_like(seen.x, DEFAULT_STYLE), "x": x, "vx": vx, "y": y})

    arrays = cache.fetch(key, at_constant_velocity if urban else by_fvd).arrays
    if forecaster is None or unified or forecaster == "personalized-fvd":
        return Perception(arrays["style"], Rollout(arrays["x"], arrays["vx"], arrays.get("y", recording.seen.y[None])))
    tracks, key = Tracks(recording, arrays["style"]), cache.digest(key, recording.parts, models.checksum(model))
    forecasting = Forecasting(forecaster, model, spread=False)
    frames = np.sort(np.concatenate([np.array(part.span()) for part in recording.parts]))
    if forecasting.built_in:
        entry = cache.fetch(
            cache.digest(key, forecaster), lambda: cache.Entry({"table": _table(forecasting, tracks, frames, seconds)})
        )
        return Perception(tracks.style, Rollout(*entry.arrays["table"]))
    return Perception(tracks.style, Rollout(*_users_table(forecaster, key, forecasting, tracks, frames, seconds)))


def _columns(forecasting: Forecasting, tracks: Tracks, frames: np.ndarray, seconds: tuple[float, ...]) -> Any:
    """In pieces of the shape (3, seconds, rows of these frames): x, vx and y."""
    times = np.array(seconds)
    before = np.maximum(times - _SPEED_SPAN, 0)
    for forecast in forecasting.over(tracks, frames, np.r_[times, before]):
        then, earlier = np.split(mean_positions(forecast), 2)
        vx = (then[..., 0] - earlier[..., 0]) / (times - before)[:, None]
        yield np.array([then[..., 0], vx, then[..., 1]], np.float32)


def _table(forecasting: Forecasting, tracks: Tracks, frames: np.ndarray, seconds: tuple[float, ...]) -> np.ndarray:
    """The fields of a `Rollout` over all rows, stacked. The present, and other frames, keep the tracker's values."""
    seen, rows, done = tracks.recording.seen, tracks.recording.seen_frames.rows(frames), 0
    table = np.repeat(np.array([seen.x, seen.vx, seen.y])[:, None], 1 + len(seconds), axis=1)
    for piece in _columns(forecasting, tracks, frames, seconds):
        table[:, 1:, rows[done : done + piece.shape[-1]]] = piece
        done += piece.shape[-1]
    return cache.frozen(table)


def _users_table(
    forecaster: Any, key: str, forecasting: Forecasting, tracks: Tracks, frames: np.ndarray, seconds: tuple[float, ...]
) -> np.ndarray:
    """A user's code may read any file, so its table is never stored on disk.

    This process uses it again only for the same code and state, and only if the forecaster still gives its numbers.
    """
    state = None
    with contextlib.suppress(Exception):  # what cannot be pickled has no state that could be compared
        state = np.frombuffer(cloudpickle.dumps(forecaster), np.uint8)
    if state is None:
        return _table(forecasting, tracks, frames, seconds)
    key = cache.digest(key, state, plugins.checksum(forecaster))
    table = _users_tables.pop(key, None)
    if table is not None:
        some = frames[:: len(frames) // _SPOT_CHECKS + 1]
        again = [np.empty((3, len(seconds), 0)), *_columns(forecasting, tracks, some, seconds)]
        if not np.array_equal(np.concatenate(again, axis=-1), table[:, 1:, tracks.recording.seen_frames.rows(some)]):
            table = None
    _users_tables[key] = table = _table(forecasting, tracks, frames, seconds) if table is None else table
    for oldest in list(_users_tables)[:-_REMEMBERED]:
        del _users_tables[oldest]
    return table
