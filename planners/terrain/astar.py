"""`astar`, the straight flight that it is compared with, and the slow search that gives the reference length."""

from typing import Any

import numpy as np

from hetenv.settings import Settings
from hetenv.terrain.airspace import Airspace
from planners.terrain.chart import Chart
from planners.terrain.pilot import PathPilot
from planners.terrain.routing import Route, best_route, joined
from planners.terrain.settings import SearchSettings


class AStar(PathPilot):
    def __init__(self, env_settings: Any, airspace: Airspace, **settings: Any) -> None:
        self.settings = SearchSettings(**settings)
        super().__init__(env_settings, airspace)

    def route(self, chart: Chart, places: np.ndarray) -> Route:
        return best_route(chart, places, self.reach, self.settings.spacing, self.settings.rounds)


class Straight(PathPilot):
    """From point to point, whatever is in the way."""

    keeps_clearance = False

    def __init__(self, env_settings: Any, airspace: Airspace, **settings: Any) -> None:
        Settings(**settings)  # it has none
        super().__init__(env_settings, airspace)

    def route(self, chart: Chart, places: np.ndarray) -> Route:
        return joined(list(range(len(places))), lambda a, b: places[[a, b]])


def reference_length(env_settings: Any, airspace: Airspace, observation: Any) -> float:
    """The shortest path found that keeps the clearance and comes within reach of every point, m."""
    chart, places = AStar(env_settings, airspace).problem(observation)
    chart = chart._replace(margin=min(chart.margin, 0.0))
    return min(best_route(chart, places, env_settings.reach, spacing, 150).length for spacing in (0.6, 1.0))
