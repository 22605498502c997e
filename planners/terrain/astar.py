"""`astar`, the straight flight that it is compared with, and the slow search that gives the reference length."""

from typing import Any

import numpy as np

from hetenv.settings import Settings
from hetenv.terrain.airspace import Airspace
from planners.terrain.free_space import FreeSpace
from planners.terrain.pilot import PathPilot
from planners.terrain.routing import Route, best_route, joined
from planners.terrain.settings import SearchSettings

_REFERENCE_SPACINGS, _REFERENCE_ROUNDS = (0.6, 1.0), 150  # as the settings `spacing` and `rounds`


class AStar(PathPilot):
    """The agent `astar`: any-angle A* between the points in their best order, then shortening of the whole path.

    `settings` are those of `SearchSettings`.
    """

    def __init__(self, env_settings: Any, airspace: Airspace, **settings: Any) -> None:
        self.settings = SearchSettings(**settings)
        super().__init__(env_settings, airspace)

    def route(self, space: FreeSpace, places: np.ndarray) -> Route:
        return best_route(space, places, self.reach, self.settings.spacing, self.settings.rounds)


class Straight(PathPilot):
    """The agent `straight`: it flies from point to point, whatever is in the way."""

    keeps_clearance = False

    def __init__(self, env_settings: Any, airspace: Airspace, **settings: Any) -> None:
        Settings(**settings)  # it has none
        super().__init__(env_settings, airspace)

    def route(self, space: FreeSpace, places: np.ndarray) -> Route:
        return joined(list(range(len(places))), lambda a, b: places[[a, b]])


def reference_length(env_settings: Any, airspace: Airspace, observation: Any) -> float:
    """The shortest path found that keeps the clearance and comes within reach of every point, m."""
    space, places = AStar(env_settings, airspace).problem(observation)
    space = space._replace(margin=min(space.margin, 0.0))
    routes = (
        best_route(space, places, env_settings.reach, spacing, _REFERENCE_ROUNDS) for spacing in _REFERENCE_SPACINGS
    )
    return min(route.length for route in routes)
