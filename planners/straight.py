"""The simplest control: the route as given, at cruise speed."""

from typing import Any

import numpy as np

from hetenv.core.entries import bounds, spans
from hetenv.highway.missions import goal
from hetenv.highway.settings import RoadSettings
from hetenv.overflight import layout
from hetenv.settings import Settings
from planners.steering import to_action, towards

_OFFSET = ("waypoint_dx", "waypoint_dy", "waypoint_dz")


class Straight:
    """Flies from waypoint to waypoint and ignores traffic. It reads any of the three observations."""

    def __init__(self, settings: RoadSettings, **own: Any) -> None:
        Settings(**own)  # it has none
        self.observation, self._aircraft = settings.observation, settings.aircraft
        self._gates = goal(settings).gates
        self._stops = not self._gates and bool(goal(settings).view_steps or len(settings.waypoints or ()) > 2)
        entries = layout.state_entries(settings)
        self._places = [spans(entries)[name].start for name in _OFFSET]
        self._scale = bounds(entries)[1][self._places]

    def reset(self) -> None:
        pass

    def act(self, observation: Any) -> np.ndarray:
        if self.observation == "scene":
            dx, dy, dz = (observation["route"][:3] - observation["uav"][:3]).tolist()
        else:
            state = observation["state"] if self.observation == "grid" else observation
            dx, dy, dz = (state[self._places] * self._scale).tolist()
        if self._gates:  # a gate needs no last-moment swerve
            dx = max(dx, 2 * self._aircraft.cruise_speed)
        return to_action(towards(dx, dy, dz, self._aircraft.cruise_speed, self._stops, self._aircraft), self._aircraft)
