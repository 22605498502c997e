"""How long a flight through a user's points can be, around holes and over whatever stands between them."""

import heapq
import math

import numpy as np

from hetenv.jit.decorators import kernel
from hetenv.terrain.scenarios import Area, Site

_NARROW = 2.0  # scales from a wall, within which a planner may find no way
_NARROW_COST = 1000.0  # times the length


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
    total = 0.0
    for node in ends:
        while step[node]:  # a shared stretch counts once
            total, step[node] = total + step[node], 0
            node = parent[node]
    return total


def tour_length(site: Site, area: Area, route: np.ndarray) -> float:
    """The length of one flight within `area` that passes under all of `route`, (places, 3), and can be flown, m."""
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
