"""A whole mission's path: the best order of its points, a path between each two, and the whole shortened."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hetenv.jit.decorators import hot_kernel
from hetenv.terrain.scenarios import Area
from hetenv.terrain.tours import shortest_tour
from planners.terrain.free_space import FreeSpace
from planners.terrain.search import search
from planners.terrain.shortening import FREE, shorten

_NO_WAY = 1e9  # m
_REORDERINGS = 12
_LONG_LEG = 100.0  # scales
_DETOUR = 70.0  # scales around a leg that its first searches cover


class NoRouteError(ValueError):
    """The planner found no path that keeps the clearance under the ceiling."""


class Route(NamedTuple):
    """A path of straight legs, and which of its corners inspect which points."""

    corners: np.ndarray  # (corners, 3), m
    anchors: np.ndarray  # per corner, the place that it inspects, or FREE

    @property
    def length(self) -> float:
        """The length of the path, m."""
        return path_length(self.corners)


def path_length(corners: np.ndarray) -> float:
    """The length of the straight legs between `corners`, (corners, 3)."""
    return float(np.linalg.norm(np.diff(corners, axis=0), axis=1).sum())


@hot_kernel
def _order(costs: np.ndarray, order: np.ndarray) -> None:
    shortest_tour(costs, len(costs), order[0], order[1])


def best_order(costs: np.ndarray) -> list[int]:
    """The indices of the shortest open tour from place 0, for symmetric `costs` of (places, places)."""
    order = np.empty((2, len(costs)), np.int64)
    _order(costs, order)
    return order[0].tolist()


def straight_costs(places: np.ndarray) -> np.ndarray:
    """The (places, places) straight distances between `places`, (places, 3)."""
    return np.linalg.norm(places[:, None] - places, axis=2)


def joined(order: list[int], way: Callable[[int, int], np.ndarray]) -> Route:
    """Join the legs of a tour into one route. `way(a, b)` gives the (corners, 3) from place a to place b."""
    legs = [way(a, b) for a, b in itertools.pairwise(order)]
    anchors = [[FREE] * (len(leg) - 2) + [place] for leg, place in zip(legs, order[1:], strict=True)]
    return Route(np.concatenate([legs[0][:1], *(leg[1:] for leg in legs)]), np.concatenate([[FREE], *anchors]))


def _way(space: FreeSpace, places: np.ndarray, spacing: float, rounds: int) -> np.ndarray:
    """Between two places; empty if there is none. A finer or wider lattice is searched only when one fails."""
    room, (start, goal) = _DETOUR * space.scale, map(tuple, places.tolist())
    (west, south, _), (east, north, _), area = places.min(axis=0) - room, places.max(axis=0) + room, space.area
    sides = (max(west, area.x_min), min(east, area.x_max), max(south, area.y_min), min(north, area.y_max))
    near = space._replace(area=Area(*map(float, sides)))
    spacing *= max(path_length(places) / space.scale / _LONG_LEG, 1)
    for within, step in ((near, spacing), (near, spacing / 2), (space, 2 * spacing), (space, 6 * spacing)):
        if len(corners := search(within, start, goal, step * space.scale)):
            return shorten(space, corners, np.r_[np.full(len(corners) - 1, FREE), 1], places, 0.0, rounds // 3, True)[0]
    return corners


def best_route(space: FreeSpace, places: np.ndarray, reach: float, spacing: float, rounds: int) -> Route:
    """The shortest path found from the first of `places`, (places, 3) m, to within `reach` m of all others.

    `spacing` is the lattice's, in scales; `rounds` is the effort of shortening. Straight distances are lower bounds, so
    only the legs of tours that still look best are searched. Raises `NoRouteError` if a leg has no path.
    """
    costs, ways = straight_costs(places), dict[tuple[int, int], np.ndarray]()
    for _ in range(_REORDERINGS):
        order = best_order(costs)
        unknown = [pair for pair in itertools.pairwise(order) if pair not in ways]
        for a, b in unknown:
            ways[a, b] = _way(space, places[[a, b]], spacing, rounds)
            ways[b, a] = ways[a, b][::-1]
            costs[a, b] = costs[b, a] = path_length(ways[a, b]) if len(ways[a, b]) else _NO_WAY
        if not unknown:
            break
    for a, b in itertools.pairwise(order):
        if not len(ways[a, b]):
            x, y, _ = places[b]
            raise NoRouteError(
                f"No way to the point {x:.0f} m east and {y:.0f} m north on the map keeps the clearance under the "
                "ceiling. Holes in the data count as walls."
            )
    return Route(*shorten(space, *joined(order, lambda a, b: ways[a, b]), places, reach, rounds, True))
