"""Check a mission's waypoints and legs against the terrain file, and correct them where the map misled the planner."""

import itertools
from typing import NamedTuple

import numpy as np

from hetenv.terrain.elevation import DEGREES, Terrain, TerrainError
from hetenv.terrain.heights import heights_at
from hetenv.terrain.places import to_degrees
from hetenv.terrain.readers import frames
from hetenv.terrain.readers.profiles import Profile, profile

_LONGEST_LEG = 1000.0  # m; up to it, a line in degrees and a great circle lie within centimetres
_STEP = 0.5  # m between the places of a leg that are checked, at most
_STEPS_PER_CLEARANCE = 8  # and at least
_TOLERANCE = 0.01  # m, for rounding
_ROOM = 0.1  # clearances that an added waypoint keeps from the limits, so that few are needed
_CORRECTIONS = 3


class Verified(NamedTuple):
    """Waypoints that keep the clearance and the ceiling over the file."""

    waypoints: np.ndarray  # (waypoints, 3): longitude and latitude in WGS 84, and m in the file's datum
    home: float  # m: the file's ground under the first
    heights: tuple[float, float]  # m above the file's ground, least and greatest
    moved: float  # m by which the path was raised or lowered, at most


class _Samples(NamedTuple):
    places: np.ndarray  # (samples, 3), as waypoints
    corners: np.ndarray  # which of them are the waypoints
    under: Profile


def verified(terrain: Terrain, corners: np.ndarray, clearance: float, ceiling: float) -> Verified:
    """The waypoints for `corners`, (corners, 3) in metres on the map. Raises `TerrainError` if they are unsafe.

    The clearance, m, is widened by the terrain's position error. A path that holds on the map and not on the file is
    raised or lowered, since the map is resampled. One that fails on both is the caller's mistake, and is refused.
    """
    widened, moved = clearance + (terrain.position_error or 0.0), 0.0
    step = min(_STEP, widened / _STEPS_PER_CLEARANCE)
    on_map = _divided(corners, np.hypot(*np.diff(corners[:, :2], axis=0).T) / _LONGEST_LEG)[0]
    waypoints = np.c_[*to_degrees(terrain, on_map), on_map[:, 2]]
    for attempt in itertools.count():
        waypoints = np.c_[waypoints[:, :2].round(8), waypoints[:, 2].round(3)]  # as they are written
        samples = _sampled(terrain, waypoints, widened, step)
        if (fault := _fault(samples, widened, ceiling)) is None:
            break
        if attempt == _CORRECTIONS or not _holds_on_map(terrain, corners, clearance, ceiling, step):
            raise TerrainError(f"Over {terrain.name}, {fault}. No mission was written.")
        # With a step to spare, since the next check's places lie between these.
        samples = _sampled(terrain, waypoints, widened + step, step)
        waypoints, change = _corrected(samples, ceiling - step / 2, _ROOM * widened)
        moved += change
    heights = samples.places[:, 2] - samples.under.ground
    return Verified(waypoints, round(float(samples.under.ground[0]), 3), (heights.min(), heights.max()), moved)


def _divided(path: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The path with each leg in so many even parts, rounded up, and the indices of its corners in that."""
    corners = np.r_[0, np.cumsum(np.ceil(parts).clip(1), dtype=int)]
    return np.column_stack([np.interp(np.arange(corners[-1] + 1), corners, axis) for axis in path.T]), corners


def _sampled(terrain: Terrain, waypoints: np.ndarray, clearance: float, step: float) -> _Samples:
    longitudes, latitudes, altitudes = waypoints.T
    x, y = frames.converted(DEGREES, frames.centred_on(longitudes[0], latitudes[0]), longitudes, latitudes)
    unwrapped = np.c_[np.unwrap(longitudes, period=360), latitudes, altitudes]
    places, corners = _divided(unwrapped, np.hypot(np.diff(x), np.diff(y)) / step)
    places[:, 0] = (places[:, 0] + 180) % 360 - 180
    return _Samples(places, corners, profile(terrain, places[:, 0], places[:, 1], clearance))


def _fault(samples: _Samples, clearance: float, ceiling: float) -> str | None:
    """The worst one, in words."""
    z, (ground, _, floor) = samples.places[:, 2], samples.under
    for excess, words in (
        (np.isnan(floor + ground), "passes where the file has no data"),
        (floor - z, f"is {{:.2f}} m too low for a clearance of {clearance:g} m"),
        (z - ground - ceiling, f"is {{:.2f}} m above the ceiling of {ceiling:g} m"),
    ):
        if excess[worst := int(excess.argmax())] > _TOLERANCE:
            longitude, latitude, _ = samples.places[worst]
            return f"the path {words.format(excess[worst])}, at lat {latitude:.6f} and lon {longitude:.6f}"
    return None


def _holds_on_map(terrain: Terrain, corners: np.ndarray, clearance: float, ceiling: float, step: float) -> bool:
    x, y, z = _divided(corners, np.hypot(*np.diff(corners[:, :2], axis=0).T) / step)[0].T
    surface, ground = (heights_at(grid, 1 / terrain.cell, x, y) for grid in (terrain.surface, terrain.ground))
    return bool(((z > surface + clearance - _TOLERANCE) & (z < ground + ceiling + _TOLERANCE)).all())


def _corrected(samples: _Samples, ceiling: float, room: float) -> tuple[np.ndarray, float]:
    """Waypoints over the same track, with one added at the worst place until none is left; and the greatest change."""
    planned, low, high = samples.places[:, 2], samples.under.floor, samples.under.ground + ceiling
    tight = ~(low < high)  # nothing helps there, and the next check says so
    low, high = np.where(tight, -np.inf, low), np.where(tight, np.inf, high)
    room_at, everywhere = np.minimum(room, (high - low) / 2), np.arange(len(planned))
    z, corners = planned.clip(low, high), samples.corners
    while True:
        line = np.interp(everywhere, corners, z[corners])
        excess = np.maximum(low - line, line - high)
        worst = np.array([first + excess[first:last].argmax() for first, last in itertools.pairwise(corners)], int)
        if not len(added := worst[excess[worst] > _TOLERANCE / 2]):
            return np.c_[samples.places[corners, :2], z[corners]], float(np.abs(line - planned).max())
        z[added], corners = planned.clip(low + room_at, high - room_at)[added], np.union1d(corners, added)
