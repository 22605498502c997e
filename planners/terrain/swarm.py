"""`swarm`: pymoo's particle swarm moves a few waypoints per leg. It stands in for the terrain paper's IHSSAO."""

from typing import Any

import numpy as np
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

from hetenv.jit.decorators import kernel
from hetenv.jit.maths import clip, norm, put
from hetenv.terrain.airspace import Airspace
from hetenv.terrain.heights import height_at, least_gap
from hetenv.terrain.tours import at, distance
from planners.terrain.free_space import FreeSpace
from planners.terrain.pilot import PathPilot
from planners.terrain.routing import Route, joined
from planners.terrain.settings import SwarmSettings
from planners.terrain.shortening import HELD_ROUNDS, shorten

_ASIDE, _ALONG = 0.6, 0.2  # of a leg's length: how far a waypoint may move
_BREACH = 20.0  # m of path that a metre outside the limits weighs


@kernel
def _path(space: FreeSpace, ends: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """Per waypoint, three genes in [−1, 1]: along the leg, aside of it, and from the floor to the ceiling."""
    (x, y, _), (east, north, _), airspace, area = ends[0], ends[1] - ends[0], space.airspace, space.area
    path = np.empty((len(genes) // 3 + 2, 3))
    path[0], path[-1] = ends[0], ends[1]
    for index in range(1, len(path) - 1):
        along, aside = index / (len(path) - 1) + _ALONG * genes[3 * index - 3], _ASIDE * genes[3 * index - 2]
        place = (
            clip(x + along * east - aside * north, area.x_min, area.x_max),
            clip(y + along * north + aside * east, area.y_min, area.y_max),
        )
        floor = height_at(airspace.floor, airspace.per_metre, place[0], place[1])
        ceiling = height_at(airspace.ceiling, airspace.per_metre, place[0], place[1])
        put(path[index], (place[0], place[1], min(floor + (genes[3 * index - 1] + 1) / 2 * (ceiling - floor), ceiling)))
    return path


@kernel
def _costs(space: FreeSpace, ends: np.ndarray, swarm: np.ndarray) -> np.ndarray:
    costs, airspace = np.zeros(len(swarm)), space.airspace
    for particle in range(len(swarm)):
        path = _path(space, ends, swarm[particle])
        for leg in range(len(path) - 1):
            a, b = at(path, leg), at(path, leg + 1)
            breach = max(abs(b[2] - a[2]) - space.gradient * norm(b[0] - a[0], b[1] - a[1]), 0.0)
            for grid, side in ((airspace.floor, 1.0), (airspace.ceiling, -1.0)):
                breach += clip(
                    space.margin - least_gap(grid, airspace.per_metre, a, b, side, -np.inf), 0.0, space.ceiling
                )
            costs[particle] += distance(a, b) + _BREACH * breach
    return costs


class _Leg(Problem):
    def __init__(self, space: FreeSpace, ends: np.ndarray, waypoints: int) -> None:
        super().__init__(n_var=3 * waypoints, xl=-1.0, xu=1.0)
        self._space, self._ends = space, ends

    def _evaluate(self, swarm: np.ndarray, out: dict[str, Any], *_: Any, **__: Any) -> None:
        out["F"] = _costs(self._space, self._ends, np.ascontiguousarray(swarm))


class Swarm(PathPilot):
    """The agent `swarm`: particle swarm optimisation of each leg. `settings` are those of `SwarmSettings`.

    It flies the best path that it found, even if that breaks a limit.
    """

    keeps_clearance = False

    def __init__(self, env_settings: Any, airspace: Airspace, **settings: Any) -> None:
        self.settings = SwarmSettings(**settings)
        super().__init__(env_settings, airspace)

    def _way(self, space: FreeSpace, ends: np.ndarray) -> np.ndarray:
        own = self.settings
        if _costs(space, ends, np.empty((1, 0)))[0] <= distance(at(ends, 0), at(ends, 1)) + 1e-9:
            return ends
        found = minimize(
            _Leg(space, ends, own.waypoints),
            PSO(own.particles),
            ("n_gen", own.generations),
            seed=0,
            copy_algorithm=False,
        )
        return _path(space, ends, found.X)

    def route(self, space: FreeSpace, places: np.ndarray) -> Route:
        whole = joined(list(range(len(places))), lambda a, b: self._way(space, places[[a, b]]))
        return Route(*shorten(space, *whole, places, self.reach, HELD_ROUNDS, False))
