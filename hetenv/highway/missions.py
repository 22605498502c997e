"""The three missions over a road."""

import itertools

import numpy as np

from hetenv.aircraft.motion import Fence
from hetenv.overflight.goals import Goal
from hetenv.overflight.mission import SHORTEST_DISTANCE, Mission, WaypointMission
from hetenv.overflight.routes import Edges, Route
from hetenv.settings import setting
from hetenv.traffic.recording import DT

_ROADSIDE = 40.0  # m from the carriageway to where deliveries and emergency flights start
_SIDES = (-1, 1)
_GATES = 3
_LEAST_GATE_SPACING = 10.0  # m
_RUN_OUT = 2000.0  # m of airspace past the last gate, so that no flight brakes for the fence
_WEAVING = 0.06  # flinging the impact point off the road must not pay
_LEAST_SIGHT_TO_SPARE = 2.0  # m


class Inspection(Mission):
    """Fly along the road, above its carriageway, through gates that span it."""

    meeting_distance = 150.0

    distance: float = setting(380.0, "Length of the default route, m", ge=SHORTEST_DISTANCE, le=20_000)
    deadline_factor: float = setting(1.2, "The deadline as a multiple of the time at cruise speed", ge=1, le=10)

    def default_waypoints(self, road: Edges) -> list[list[tuple[float, float]]]:
        return [[(x, 0.0) for x in np.linspace(0, self.distance, _GATES + 1).tolist()]]

    def goal(self, remaining: int, road: Edges) -> Goal:
        return Goal(x_min=0.0, y_min=road.right_edge, y_max=road.left_edge)

    def route(self, points: np.ndarray, road: Edges) -> Route:
        if (np.diff(points[:, 0]) < _LEAST_GATE_SPACING).any():
            raise ValueError(
                f"waypoints: an inspection's gates must each lie at least {_LEAST_GATE_SPACING:g} m further along "
                "the road."
            )
        if not ((road.right_edge <= points[:, 1]) & (points[:, 1] <= road.left_edge)).all():
            raise ValueError(f"waypoints: an inspection stays above the carriageway, {road.width:g} m wide.")
        cruise, length = self.aircraft.cruise_speed, points[-1, 0]
        fence = Fence(0.0, length + _RUN_OUT, *road, self.min_height, self.max_height)
        deadline = self.deadline_factor * length / cruise
        return Route(points, fence, length / cruise, deadline, start_speed=cruise, weaving_weight=_WEAVING)


class Delivery(WaypointMission):
    """Fly from beside the road to a point on its other side."""

    def default_waypoints(self, road: Edges) -> list[list[tuple[float, float]]]:
        beside, goals_x = road.width / 2 + _ROADSIDE, (-90, -45, 0, 45, 90)
        return [[(0, side * beside), (x, -side * beside)] for side, x in itertools.product(_SIDES, goals_x)]


class Emergency(WaypointMission):
    """Reach an incident on the road, and keep it in view from above the carriageway."""

    meeting_distance = 150.0

    spare_time: float = setting(10.0, "The deadline less the time of a direct flight and the viewing, s", ge=1, le=600)
    view_range: float = setting(100.0, "Longest line of sight to the incident, m", ge=20, le=500)
    view_time: float = setting(10.0, "How long the incident must stay in view without a break, s", ge=DT, le=600)
    time_weight: float = setting(0.2, "Reward lost per second", ge=0, le=1e6)

    def default_waypoints(self, road: Edges) -> list[list[tuple[float, float]]]:
        half, incidents = road.width / 2, itertools.product(_SIDES, (150, 200), (-0.6, 0, 0.6))
        return [[(0, side * (half + _ROADSIDE)), (x, across * half)] for side, x, across in incidents]

    def goal(self, remaining: int, road: Edges) -> Goal:
        if remaining:
            return super().goal(remaining, road)
        return Goal(sight=self.view_range, y_min=road.right_edge, y_max=road.left_edge, hold=self.view_time)

    def route(self, points: np.ndarray, road: Edges) -> Route:
        if not road.right_edge <= points[-1, 1] <= road.left_edge:
            raise ValueError("waypoints: the last is the incident, which must lie on the carriageway.")
        if points[-1, 2] > self.view_range - _LEAST_SIGHT_TO_SPARE:
            raise ValueError(f"From the route's height of {points[-1, 2]:g} m the incident is beyond view_range.")
        return super().route(points, road)._replace(time_weight=self.time_weight)
