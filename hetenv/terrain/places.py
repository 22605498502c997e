"""Between the map's metres and coordinates on the Earth."""

from typing import Any

import numpy as np

from hetenv.terrain.airspace import airspace_of
from hetenv.terrain.ground import DEGREES, Terrain, TerrainError
from hetenv.terrain.heights import heights_at
from hetenv.terrain.reading.points import Points
from hetenv.terrain.settings import TerrainSettings

_ABOVE_FLOOR = 0.5  # clearances: where a point with no height is put


def _converted(source: str | None, target: str | None, x: Any, y: Any, terrain: Terrain) -> tuple[Any, Any]:
    if DEGREES in (source, target) and terrain.placing.crs is None:
        remedy = "Use a terrain file." if terrain.simulated else "Give its system, as in --option crs=EPSG:28992."
        raise TerrainError(f"{terrain.name} has no place on the Earth, so it has no latitude or longitude. {remedy}")
    if source is None or target is None:
        return x, y
    from hetenv.terrain.reading.frames import converted

    return converted(source, target, x, y)


def to_degrees(terrain: Terrain, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Longitudes and latitudes in WGS 84, of places on the map."""
    crs, x, y, unit, _ = terrain.placing
    return _converted(crs, DEGREES, x + places[:, 0] / unit, y + places[:, 1] / unit, terrain)


def route_of(terrain: Terrain, points: Points, settings: dict[str, Any]) -> list[list[float]]:
    """The setting `route`, for an environment with these other `settings`."""
    crs, west, south, unit, file_crs = terrain.placing
    x, y = _converted(DEGREES if points.degrees else file_crs, crs, points.x, points.y, terrain)
    x, y = (x - west) * unit, (y - south) * unit
    for index in np.flatnonzero(~((x >= 0) & (x <= terrain.size[0]) & (y >= 0) & (y <= terrain.size[1]))):
        names = ("lon", "lat") if points.degrees else ("x", "y")
        raise TerrainError(
            f"Point {index + 1}, at {names[0]} {points.x[index]:.9g} and {names[1]} {points.y[index]:.9g}, lies "
            f"outside {terrain.name}. Are the two columns swapped, or in another coordinate system?"
        )
    with_a_route: dict[str, Any] = {**settings, "route": [(0, 0, 0)] * 2}  # which changes the default ceiling
    own: Any = TerrainSettings(**with_a_route).over(terrain)
    airspace = airspace_of(terrain, own)
    surface, floor, ceiling = (
        heights_at(grid, airspace.per_metre, x, y) for grid in (airspace.surface, airspace.floor, airspace.ceiling)
    )
    usual = np.minimum(floor + _ABOVE_FLOOR * own.clearance, (floor + ceiling) / 2)
    z = np.where(
        np.isnan(points.altitude), np.where(np.isnan(points.height), usual, surface + points.height), points.altitude
    )
    return np.c_[x, y, z].tolist()
