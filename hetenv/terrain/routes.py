"""A user's own start and inspection points, as the one layout of an environment, with a deadline that fits."""

import heapq
import math
from typing import Any

import numpy as np

from hetenv import cache
from hetenv.jit.decorators import kernel
from hetenv.terrain.airspace import clearance_of
from hetenv.terrain.elevation import Terrain, TerrainError
from hetenv.terrain.heights import height_at
from hetenv.terrain.scenarios import MISSION, Area, Layouts, Site

_NARROW = 2.0  # scales from a wall, within which a planner may find no way
_NARROW_COST = 1000.0  # times the length
LONGEST_ROUTE = 2000  # scales across
MARGIN = 100.0  # scales around the points that the mission's area holds
_WIDENINGS = (1, 2, 4, 8)  # of that margin, tried in turn while walls part the points
_WINDING = 3.0  # by which the deadline allows a flight to be longer than the straight lines, at least


@kernel
def _tree_length(floor: np.ndarray, costs: np.ndarray, ends: np.ndarray, cell: float, sine: float) -> float:
    """Of the cheapest ways along `floor` from the first of the nodes `ends` to the others, by Dijkstra's search.

    `costs` is per metre, and infinite in a wall. `sine` is that of the steepest climb.
    """
    rows, columns = floor.shape
    best, parent, step = np.full(floor.size, np.inf), np.full(floor.size, -1), np.zeros(floor.size, np.float32)
    wanted = np.zeros(floor.size, np.bool_)
    wanted[ends] = True
    best[ends[0]], waiting, left = 0.0, [(0.0, ends[0])], wanted.sum()
    while waiting and left:
        cost, node = heapq.heappop(waiting)
        if cost > best[node]:
            continue
        (row, column), left = divmod(node, columns), left - wanted[node]
        for j in range(max(row - 1, 0), min(row + 2, rows)):
            for i in range(max(column - 1, 0), min(column + 2, columns)):
                length = max(cell * math.hypot(j - row, i - column), abs(floor[j, i] - floor[row, column]) / sine)
                other = j * columns + i
                if other != node and cost + length * costs[j, i] < best[other]:
                    best[other], parent[other], step[other] = cost + length * costs[j, i], node, length
                    heapq.heappush(waiting, (best[other], other))
    total = np.inf if left else 0.0
    for node in ends:
        while step[node]:  # a shared stretch counts once
            total, step[node] = total + step[node], 0
            node = parent[node]
    return total


def tour_length(site: Site, area: Area, route: np.ndarray) -> float:
    """The length of a flyable path within `area` that passes under all of `route`, (places, 3), in m.

    It goes out and back along each branch of the shortest-path tree, so it is an upper bound for the shortest tour. It
    is infinite if walls part the points.
    """
    from scipy import ndimage

    airspace, per_metre = site.airspace, site.airspace.per_metre
    west, east, south, north = (round(side * per_metre) for side in area)
    floor, ceiling = (grid[south : north + 1, west : east + 1] for grid in (airspace.floor, airspace.ceiling))
    walls = floor > ceiling
    narrow = ndimage.maximum_filter(walls, 2 * math.ceil(_NARROW * site.limits.scale * per_metre) + 1)
    costs = np.where(walls, np.inf, np.where(narrow, _NARROW_COST, 1.0)).astype(np.float32)
    columns, rows = (np.round(route[:, :2] * per_metre).astype(np.int64) - (west, south)).T
    costs[rows, columns] = 1.0
    floor = np.minimum(floor, ceiling)
    tree = _tree_length(floor, costs, rows * floor.shape[1] + columns, 1 / per_metre, math.sin(site.limits.climb))
    return 2 * tree  # out and back along each branch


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
    own_area, around = _area_with_a_path(site, route, margin)
    legs = np.linalg.norm(np.diff(route, axis=0), axis=1)
    length = max(_WINDING * legs.sum(), around) + margin * len(legs)
    return Layouts(cache.frozen(np.array([(*own_area, length)], MISSION)), cache.frozen(route[None]))


def _area_with_a_path(site: Site, route: np.ndarray, margin: float) -> tuple[Area, float]:
    """The area `margin` m around `route`, or a wider one if only that joins its points; and `tour_length` in it."""
    areas, whole = [], site.area
    for widening in _WIDENINGS:
        west, south = np.maximum(route.min(axis=0)[:2] - widening * margin, (whole.x_min, whole.y_min))
        east, north = np.minimum(route.max(axis=0)[:2] + widening * margin, (whole.x_max, whole.y_max))
        areas.append(Area(west, east, south, north))
        if math.isfinite(length := tour_length(site, areas[-1], route)):
            return areas[-1], length
    return areas[0], 0.0  # the planner will name the point that cannot be reached
