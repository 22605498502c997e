"""The simplest control: the route as given, at cruise speed."""

import math
from typing import Any

import numpy as np

from hetenv.core.entries import bounds, spans
from hetenv.overflight import layout
from hetenv.overflight.goals import is_line, is_region
from hetenv.overflight.mission import Mission
from hetenv.overflight.routes import Edges
from hetenv.settings import Settings
from planners.steering import to_action, towards

_OFFSET = ("waypoint_dx", "waypoint_dy", "waypoint_dz")
_ANY_WIDTH = 20.0  # m: the kinds of a mission's goals do not depend on the road
_STEADY = 0.98  # of a camera's limit on the speed sideways
_OVERSHOOT = 1.0  # m: a UAV that stops at a line would never cross it


class Straight:
    """Flies from waypoint to waypoint and ignores traffic. It reads any of the three observations."""

    def __init__(self, settings: Mission, **own: Any) -> None:
        Settings(**own)  # it has none
        self.observation, self._aircraft = settings.observation, settings.aircraft
        road = Edges(-_ANY_WIDTH / 2, _ANY_WIDTH / 2)
        plans = (
            [settings.waypoints]
            if settings.waypoints or settings.scene == "urban"
            else settings.default_waypoints(road)
        )
        goals = [settings.goal(left, road) for left in range(len(plans[0]) - 1 if plans[0] else settings.default_legs)]
        self._only_lines = all(map(is_line, goals))
        self._stops = not self._only_lines and (len(goals) > 1 or is_region(goals[0]) or goals[0].max_speed < np.inf)
        self._sideways = _STEADY * goals[0].max_sideways if self._only_lines else np.inf
        self._overshoot = _OVERSHOOT * any(goal.x_min > -np.inf for goal in goals) * self._stops
        entries = layout.flat_entries(settings, "grid")
        self._places = [spans(entries)[name].start for name in _OFFSET]
        self._scale = bounds(entries)[1][self._places]
        self._bearing = spans(entries)["bearing"]

    def reset(self) -> None:
        """It remembers nothing."""

    def act(self, observation: Any) -> np.ndarray:
        """The action for an observation of the form that the environment has."""
        if self.observation == "scene":
            dx, dy, dz = (observation["route"][:3] - observation["uav"][:3]).tolist()
        else:
            state = observation["state"] if self.observation == "grid" else observation
            dx, dy, dz = (state[self._places] * self._scale).tolist()
            if abs(dx) >= self._scale[0] or abs(dy) >= self._scale[1]:  # clipped, so only the bearing points the way
                dx, dy = (state[self._bearing] * math.hypot(dx, dy)).tolist()
        if self._only_lines:  # a line across the road needs no last-moment swerve
            dx = max(dx, 2 * self._aircraft.cruise_speed)
        vx, vy, vz = towards(dx + self._overshoot, dy, dz, self._aircraft.cruise_speed, self._stops, self._aircraft)
        return to_action((vx, min(max(vy, -self._sideways), self._sideways), vz), self._aircraft)
