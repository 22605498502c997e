"""A user's own start and inspection points, as the one layout of an environment."""

from typing import Any

import numpy as np

from hetenv import cache
from hetenv.terrain.airspace import clearance_of
from hetenv.terrain.detours import tour_length
from hetenv.terrain.ground import Terrain, TerrainError
from hetenv.terrain.heights import height_at
from hetenv.terrain.scenarios import MISSION, Area, Layouts, Site

LONGEST_ROUTE = 2000  # scales across
MARGIN = 100.0  # scales around the points that the mission's area holds
_WINDING = 3.0  # by which the deadline allows a flight to be longer than the straight lines, at least


def own_layout(terrain: Terrain, settings: Any, site: Site) -> Layouts:
    """Check the setting `route`, and give it an area, and a length from which its deadline follows."""
    airspace, area, route = site.airspace, site.area, np.array(settings.route, float)
    for number, (x, y, z) in enumerate(route.tolist(), 1):
        if not (area.x_min <= x <= area.x_max and area.y_min <= y <= area.y_max):
            raise TerrainError(f"Point {number} of the route lies outside {terrain.name}, or its split.")
        floor, ceiling = (height_at(grid, airspace.per_metre, x, y) for grid in (airspace.floor, airspace.ceiling))
        if floor > ceiling:
            raise TerrainError(
                f"Point {number} of the route has no room: it lies at a hole in the data, or at something that "
                f"comes within the clearance of the ceiling, {settings.ceiling:g} m above ground."
            )
        if not floor <= z <= ceiling:
            raise TerrainError(
                f"Point {number} of the route is at an altitude of {z:.1f} m. To keep a clearance of "
                f"{clearance_of(terrain, settings):g} m and stay under the ceiling, it must be from {floor:.1f} to "
                f"{ceiling:.1f} m."
            )
    if np.ptp(route[:, :2], axis=0).max() > (most := LONGEST_ROUTE * settings.scale):
        raise TerrainError(f"The route is more than {most:,.0f} m across. Divide it, or raise the setting scale.")
    margin = MARGIN * settings.scale
    west, south = np.maximum(route.min(axis=0)[:2] - margin, (area.x_min, area.y_min))
    east, north = np.minimum(route.max(axis=0)[:2] + margin, (area.x_max, area.y_max))
    legs, around = (
        np.linalg.norm(np.diff(route, axis=0), axis=1),
        tour_length(site, Area(west, east, south, north), route),
    )
    length = max(_WINDING * legs.sum(), around) + margin * len(legs)
    return Layouts(cache.frozen(np.array([(west, east, south, north, length)], MISSION)), cache.frozen(route[None]))
