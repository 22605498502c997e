"""Between the map's metres and coordinates on the Earth."""

from typing import Any

import numpy as np

from hetenv.terrain.airspace import airspace_of
from hetenv.terrain.elevation import COARSEST_SCALE, DEGREES, Terrain, TerrainError
from hetenv.terrain.heights import heights_at
from hetenv.terrain.readers.points import Points
from hetenv.terrain.routes import LONGEST_ROUTE, MARGIN
from hetenv.terrain.settings import TerrainSettings
from hetenv.terrain.sources import file_of, load_terrain

_ABOVE_FLOOR = 0.5  # clearances: where a point with no height is put
_ROUNDING = 0.005  # m
_SLACK = 0.25  # scales by which a point is lowered if only the map puts it above the ceiling


def _converted(source: str | None, target: str | None, x: Any, y: Any, terrain: Terrain) -> tuple[Any, Any]:
    if DEGREES in (source, target) and terrain.georeference.crs is None:
        remedy = "Use a terrain file." if terrain.simulated else "Give its system, as in --option crs=EPSG:28992."
        raise TerrainError(f"{terrain.name} has no place on the Earth, so it has no latitude or longitude. {remedy}")
    if source is None or target is None or source == target:
        return x, y
    from hetenv.terrain.readers.frames import converted

    return converted(source, target, x, y)


def to_degrees(terrain: Terrain, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The WGS 84 longitudes and latitudes of `places`, whose first two columns are east and north on the map, m."""
    crs, x, y, unit, _ = terrain.georeference
    return _converted(crs, DEGREES, x + places[:, 0] / unit, y + places[:, 1] / unit, terrain)


def _own_settings(terrain: Terrain, settings: dict[str, Any]) -> Any:
    with_a_route: dict[str, Any] = {**settings, "route": [(0, 0, 0)] * 2}  # which changes the default ceiling
    return TerrainSettings(**with_a_route).over(terrain)


def _on_map(terrain: Terrain, points: Points) -> np.ndarray:
    """(points, 2), m."""
    crs, west, south, unit, file_crs = terrain.georeference
    x, y = _converted(DEGREES if points.degrees else file_crs, crs, points.x, points.y, terrain)
    x, y = (x - west) * unit, (y - south) * unit
    for index in np.flatnonzero(~((x >= 0) & (x <= terrain.size[0]) & (y >= 0) & (y <= terrain.size[1]))):
        names = ("lon", "lat") if points.degrees else ("x", "y")
        raise TerrainError(
            f"Point {index + 1}, at {names[0]} {points.x[index]:.9g} and {names[1]} {points.y[index]:.9g}, lies "
            f"outside {terrain.name}. Are the two columns swapped, or in another coordinate system?"
        )
    return np.c_[x, y]


def refined(terrain: Terrain, points: Points, settings: dict[str, Any]) -> Terrain:
    """The terrain to fly `points` over. A coarse grid that was resampled is read again around them, in finer cells.

    Resampling fills in gullies by tens of metres, which would leave no room for a point at its true height.
    """
    if not terrain.notes.get("resampled") or terrain.cell <= COARSEST_SCALE or terrain.georeference.crs is None:
        return terrain
    from hetenv.terrain.readers import frames

    places, options, scale = _on_map(terrain, points), file_of(terrain), _own_settings(terrain, settings).scale
    if options.cell or np.ptp(places, axis=0).max() > LONGEST_ROUTE * COARSEST_SCALE:
        return terrain
    margin, (crs, west, south, unit, file_crs) = MARGIN * scale + 3 * terrain.cell, terrain.georeference
    x, y = np.meshgrid(*np.linspace(places.min(axis=0) - margin, places.max(axis=0) + margin, 3).T)
    read = terrain.notes["window"]
    x, y = frames.into_file(crs, frames.parsed(file_crs), west + x / unit, south + y / unit, read)
    window = np.r_[np.maximum((x.min(), y.min()), read[:2]), np.minimum((x.max(), y.max()), read[2:])].tolist()
    return load_terrain(options.model_dump() | {"window": window, "cell": COARSEST_SCALE})


def route_of(terrain: Terrain, points: Points, settings: dict[str, Any]) -> list[list[float]]:
    """Convert a user's `points` to the setting `route`: rows of east, north and altitude on the map, m.

    `settings` are the environment's others. Heights count from the file's own surface, not from the resampled map.
    """
    places, own = _on_map(terrain, points), _own_settings(terrain, settings)
    airspace = airspace_of(terrain, own)
    surface, floor, ceiling = (
        heights_at(grid, airspace.per_metre, *places.T) for grid in (airspace.surface, airspace.floor, airspace.ceiling)
    )
    if terrain.georeference.crs and np.isfinite(points.height).any():
        from hetenv.terrain.readers.profiles import profile

        in_file = profile(terrain, *to_degrees(terrain, places), own.clearance).surface
        surface = np.where(np.isnan(in_file), surface, in_file)
    usual, asked = np.minimum(floor + _ABOVE_FLOOR * own.clearance, (floor + ceiling) / 2), surface + points.height
    barely_over = (points.height <= own.ceiling) & (asked < ceiling + _SLACK * own.scale)
    asked = np.where(barely_over, np.minimum(asked, ceiling - _ROUNDING), asked)
    z = np.where(np.isnan(points.altitude), np.where(np.isnan(asked), usual, asked), points.altitude)
    return np.c_[places, z].tolist()
