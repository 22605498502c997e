"""The three missions over a road."""

import itertools
import math

import numpy as np

from hetenv.aircraft.motion import Fence
from hetenv.overflight.goals import Goal
from hetenv.overflight.mission import SHORTEST_DISTANCE, Mission, WaypointMission
from hetenv.overflight.routes import Edges, Route
from hetenv.settings import Settings, setting
from hetenv.traffic.recording import DT

_ROADSIDE = 40.0  # m from the carriageway to where deliveries and emergency flights start
_CLEAR_OF_TRAFFIC = 10.0  # m: the least from any other carriageway
_SIDES = (-1, 1)
_GATES = 3
_LEAST_GATE_SPACING = 10.0  # m
_RUN_OUT = 2000.0  # m of airspace past the last gate, so that no flight brakes for the fence
_LEAST_SIGHT_TO_SPARE = 2.0  # m


class Camera(Settings):
    """A camera that looks straight down. Its pictures count only if they are sharp and fine enough."""

    field_of_view: float = setting(60.0, "Its full angle, degrees", ge=10, le=150)
    pixels: int = setting(4000, "Across that angle", ge=100, le=100_000)
    resolution: float = setting(0.035, "The most ground that a pixel may cover, m", gt=0, le=10)
    max_sideways: float = setting(2.0, "The greatest speed across the road at which it is steady, m/s", ge=0.2, le=40)

    def limits(self) -> dict[str, float]:
        """Its conditions, as fields of a `Goal`."""
        cone = math.tan(math.radians(self.field_of_view) / 2)
        return {"cone": cone, "z_max": self.pixels * self.resolution / (2 * cone), "max_sideways": self.max_sideways}


def _check_camera(goal: Goal, height: float, offset: float) -> None:
    """Refuse a route from whose `height` the camera cannot film what lies `offset` metres aside."""
    if height > goal.z_max:
        raise ValueError(
            f"At the route's height of {height:g} m the camera is too coarse: it resolves up to {goal.z_max:.0f} m."
        )
    if offset + _LEAST_SIGHT_TO_SPARE > goal.cone * height:
        raise ValueError(
            f"At the route's height of {height:g} m the camera sees {goal.cone * height:.0f} m to either side, and "
            f"needs {offset + _LEAST_SIGHT_TO_SPARE:.0f} m. Fly higher, or widen its field_of_view."
        )


def _beside(road: Edges, side: int) -> float:
    """The y, from the centre line, of a place on the right (−1) or left (1) that is clear of all traffic."""
    others = road.beyond_left if side > 0 else road.beyond_right
    return side * (road.width / 2 + max(_ROADSIDE, others + _CLEAR_OF_TRAFFIC))


class Inspection(Mission):
    """Fly along the road, above its carriageway, through gates that span it, and film it."""

    meeting_distance = 150.0

    distance: float = setting(380.0, "Length of the default route, m", ge=SHORTEST_DISTANCE, le=20_000)
    deadline_factor: float = setting(1.2, "The deadline as a multiple of the time at cruise speed", ge=1, le=10)
    camera: Camera | None = setting(Camera(), "What must film the road, as a dict of its settings; None: nothing")
    weaving_weight: float = setting(
        0.0, "Cost per second, unit of vehicle cover and (m/s²)² across the road", ge=0, le=1e6
    )

    def default_waypoints(self, road: Edges) -> list[list[tuple[float, float]]]:
        return [[(x, 0.0) for x in np.linspace(0, self.distance, _GATES + 1).tolist()]]

    def goal(self, remaining: int, road: Edges) -> Goal:
        return Goal(
            x_min=0.0, y_min=road.right_edge, y_max=road.left_edge, **self.camera.limits() if self.camera else {}
        )

    def route(self, points: np.ndarray, road: Edges) -> Route:
        if (np.diff(points[:, 0]) < _LEAST_GATE_SPACING).any():
            raise ValueError(
                f"waypoints: an inspection's gates must each lie at least {_LEAST_GATE_SPACING:g} m further along "
                "the road."
            )
        if not ((road.right_edge <= points[:, 1]) & (points[:, 1] <= road.left_edge)).all():
            raise ValueError(f"waypoints: an inspection stays above the carriageway, {road.width:g} m wide.")
        for _, y, height in points.tolist():
            _check_camera(self.goal(0, road), height, road.width / 2 + abs(y - road.centre))
        cruise, length = self.aircraft.cruise_speed, points[-1, 0]
        fence = Fence(0.0, length + _RUN_OUT, *road[:2], self.min_height, self.max_height)
        deadline = self.deadline_factor * length / cruise
        return Route(points, fence, length / cruise, deadline, start_speed=cruise, weaving_weight=self.weaving_weight)


class Delivery(WaypointMission):
    """Fly from beside the road to a point on its other side, and stop there."""

    arrival_speed: float | None = setting(
        0.5, "The speed below which it is at rest, m/s; None: it need not stop", ge=0.1
    )

    def default_waypoints(self, road: Edges) -> list[list[tuple[float, float]]]:
        crossings = itertools.product(_SIDES, (-90, -45, 0, 45, 90))
        return [[(0, _beside(road, side)), (x, _beside(road, -side))] for side, x in crossings]

    def goal(self, remaining: int, road: Edges) -> Goal:
        return Goal(radius=self.arrival_radius, max_speed=math.inf if remaining else self.arrival_speed or math.inf)


class Emergency(WaypointMission):
    """Reach an incident on the road, and keep it in view from above the carriageway."""

    meeting_distance = 150.0

    spare_time: float = setting(10.0, "The deadline less the time of a direct flight and the viewing, s", ge=1, le=600)
    view_range: float = setting(100.0, "Longest line of sight to the incident, m", ge=20, le=500)
    view_time: float = setting(10.0, "How long the incident must stay in view without a break, s", ge=DT, le=600)
    camera: Camera | None = setting(Camera(), "What must film the incident, as a dict of its settings; None: nothing")
    time_weight: float = setting(0.0, "Reward lost per second", ge=0, le=1e6)

    def default_waypoints(self, road: Edges) -> list[list[tuple[float, float]]]:
        half, incidents = road.width / 2, itertools.product(_SIDES, (150, 200), (-0.6, 0, 0.6))
        return [[(0, _beside(road, side)), (x, across * half)] for side, x, across in incidents]

    def goal(self, remaining: int, road: Edges) -> Goal:
        if remaining:
            return super().goal(remaining, road)
        limits = self.camera.limits() if self.camera else {}
        return Goal(sight=self.view_range, y_min=road.right_edge, y_max=road.left_edge, hold=self.view_time, **limits)

    def route(self, points: np.ndarray, road: Edges) -> Route:
        if not road.right_edge <= points[-1, 1] <= road.left_edge:
            raise ValueError("waypoints: the last is the incident, which must lie on the carriageway.")
        if points[-1, 2] > self.view_range - _LEAST_SIGHT_TO_SPARE:
            raise ValueError(f"From the route's height of {points[-1, 2]:g} m the incident is beyond view_range.")
        _check_camera(self.goal(0, road), points[-1, 2], 0.0)
        return super().route(points, road)._replace(time_weight=self.time_weight)
