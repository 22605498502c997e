"""`rrt-star`: OMPL's planners, given our compiled check of a leg, and OMPL's own simplifier."""

import time
from typing import Any

import numpy as np

from hetenv.extras import needs
from hetenv.jit.decorators import hot_kernel
from hetenv.jit.pinned import Pinned
from hetenv.terrain.airspace import Airspace
from hetenv.terrain.heights import heights_at
from planners.terrain.astar import AStar
from planners.terrain.free_space import FreeSpace, is_flyable
from planners.terrain.pilot import PathPilot
from planners.terrain.routing import NoRouteError, Route, joined
from planners.terrain.settings import OmplSettings
from planners.terrain.shortening import FREE, HELD_ROUNDS, shorten

with needs("terrain", ", which is built for Linux and macOS, up to Python 3.13"):
    from ompl import base, geometric, util

_SIMPLIFYING = 0.15  # of a leg's time
_PATIENCE = 5.0  # s more for a leg that has no path yet
util.setLogLevel(util.LOG_NONE)


@hot_kernel
def _is_flyable(pinned: Any, x: float, y: float, z: float, to_x: float, to_y: float, to_z: float) -> bool:
    return is_flyable(pinned[0], (x, y, z), (to_x, to_y, to_z))


class _Legs(base.MotionValidator):
    def __init__(self, information: Any, space: FreeSpace) -> None:
        super().__init__(information)
        self._pinned = Pinned(space)
        self._check, self._address = self._pinned.entry_point(_is_flyable, *[0.0] * 6), self._pinned.address

    def checkMotion(self, a: Any, b: Any) -> bool:
        return self._check(self._address, a[0], a[1], a[2], b[0], b[1], b[2])


def _way(space: FreeSpace, ends: np.ndarray, planner: str, seconds: float) -> np.ndarray:
    began, airspace, area = time.process_time(), space.airspace, space.area
    x, y = np.meshgrid(np.linspace(area.x_min, area.x_max, 30), np.linspace(area.y_min, area.y_max, 30))
    ceiling = heights_at(airspace.ceiling, airspace.per_metre, x, y)
    lows, highs = (area.x_min, area.y_min, ceiling.min() - space.ceiling), (area.x_max, area.y_max, ceiling.max())
    states, bounds = base.RealVectorStateSpace(3), base.RealVectorBounds(3)
    start, goal = states.allocState(), states.allocState()
    for axis in range(3):
        bounds.setLow(axis, min(lows[axis], *ends[:, axis]))
        bounds.setHigh(axis, max(highs[axis], *ends[:, axis]))
        start[axis], goal[axis] = ends[:, axis]
    states.setBounds(bounds)
    setup = geometric.SimpleSetup(states)
    information = setup.getSpaceInformation()
    legs = _Legs(information, space)
    setup.setStateValidityChecker(lambda state: legs.checkMotion(state, state))
    information.setMotionValidator(legs)
    setup.setStartAndGoalStates(start, goal)
    setup.setOptimizationObjective(base.PathLengthOptimizationObjective(information))
    setup.setPlanner(getattr(geometric, planner)(information))
    deadline = began + (1 - _SIMPLIFYING) * seconds
    setup.solve(base.PlannerTerminationCondition(lambda: time.process_time() > deadline))
    while not setup.haveExactSolutionPath():
        if time.process_time() > deadline + _PATIENCE:
            raise NoRouteError(f"{planner} found no way in {seconds + _PATIENCE:.1f} s.")
        # A tree that ends too steeply above its goal seldom gets nearer, so a new one is grown, for ever longer.
        setup.clear()
        setup.solve(max(seconds / 4, (time.process_time() - deadline) / 4))
    found = _corners(setup)
    setup.simplifySolution(_SIMPLIFYING * seconds)
    geometric.PathSimplifier(information).reduceVertices(setup.getSolutionPath())  # each corner takes the UAV a step
    simplified = _corners(setup)
    # Its smoothing checks legs that it then replaces by parts of others, so what it returns is checked again.
    return simplified if all(map(legs.checkMotion, simplified, simplified[1:])) else found


def _corners(setup: Any) -> np.ndarray:
    path = setup.getSolutionPath()
    return np.array([[path.getState(index)[axis] for axis in range(3)] for index in range(path.getStateCount())])


class Ompl(PathPilot):
    """The agent `rrt-star`: one of OMPL's planners for each leg. `settings` are those of `OmplSettings`.

    It plans to the points themselves, and then passes them as closely as `astar` does. Its paths vary by chance.
    """

    def __init__(self, env_settings: Any, airspace: Airspace, **settings: Any) -> None:
        self.settings = OmplSettings(**settings)
        super().__init__(env_settings, airspace)

    def route(self, space: FreeSpace, places: np.ndarray) -> Route:
        own, order = self.settings, list(range(len(places)))
        if own.order == "astar":
            anchors = AStar(self.env_settings, space.airspace).route(space, places).anchors
            order = [0, *anchors[anchors != FREE].tolist()]
        whole = joined(order, lambda a, b: _way(space, places[[a, b]], own.planner, own.seconds / (len(places) - 1)))
        return Route(*shorten(space, *whole, places, self.reach, HELD_ROUNDS, False))
