"""A mission over traffic: its settings, its routes, and what it asks at each waypoint."""

import abc
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pydantic

from hetenv import plugins
from hetenv.aircraft.fall import Arrival, FallTable, fall_table
from hetenv.aircraft.motion import Fence
from hetenv.core.entries import Entry
from hetenv.core.wind import FixedWind, MaxWind, max_wind_setting, wind_setting
from hetenv.forecasting.interface import setting_type
from hetenv.overflight.goals import Goal, waypoint_table
from hetenv.overflight.layout import flat_entries
from hetenv.overflight.routes import MAX_WAYPOINTS, Edges, Route
from hetenv.risk.features import MAX_IN_VIEW
from hetenv.risk.mapping import GroundSettings, Layout
from hetenv.risk.model import RiskModel, risk_model
from hetenv.risk.rules import load_rules
from hetenv.settings import setting
from hetenv.traffic.recording import DT, Part, Recording, Selection, Split
from hetenv.traffic.sources import DEFAULT, Source, load_adapted

MAX_HEIGHT = 300.0  # m
SHORTEST_DISTANCE = 30  # m, of a route that has the setting `distance`
_FARTHEST = 20_000.0  # m, of a waypoint from the start
_LEAST_LEEWAY = 40.0  # m between a route and its fence
Seconds = Annotated[float, pydantic.Field(ge=DT, le=15)]
Forecaster: Any = setting_type(None)
Metres = Annotated[float, pydantic.Field(ge=-_FARTHEST, le=_FARTHEST)]


class RoadSettings(GroundSettings):
    """What all missions over traffic can be set to. Each is a keyword argument of `gym.make`."""

    default_traffic: ClassVar[str] = DEFAULT
    version_0: ClassVar[dict[str, Any]] = {  # the highway paper's question: strikes on the recorded road alone
        "cost": "exposure",
        "roadside": 0,
        "oncoming": "none",
        "one_carriageway": False,
        "box_heights": False,
        "motorcycles": False,
        "observe_ground": False,
        "scene_vehicles": 160,
        "camera": None,
        "arrival_speed": None,
        "cost_weight": 5,
        "failure_cost": 5,
        "roughness_weight": 0.003,
        "fence_weight": 2,
        "lateness_weight": 3,
        "weaving_weight": 0.06,
        "time_weight": 0.2,
    }

    version: Literal[0, 1] = setting(1, "0: the defaults are those of the `-v0` environments")
    split: Split = setting("all", "The times of each part that flights use")
    observation: Literal["vector", "grid", "scene"] = setting("vector", "The form of the observation")
    waypoints: tuple[tuple[Metres, Metres, Metres], ...] | None = setting(
        None,
        "Your own route, the start first: (x from the start, y from the road's centre line, height), m",
        min_length=2,
        max_length=MAX_WAYPOINTS,
    )
    cruise_height: float = setting(90.0, "Height of the default route, m")
    min_height: float = setting(50.0, "Floor of the airspace, m", ge=10)
    max_height: float = setting(120.0, "Ceiling of the airspace, m", le=MAX_HEIGHT)
    wind: FixedWind = wind_setting()
    max_wind: MaxWind = max_wind_setting(3.0)
    gust: float = setting(2.0, "Standard deviation of a fall's gust in each horizontal axis, m/s", ge=0, le=6)

    motorcycles: bool = setting(True, "Built-in traffic has some")

    observe_ground: bool = setting(True, "Observe the static ground, the road left unfilmed, and the vehicles' kinds")
    observe_nearby: bool = setting(False, "The `vector` also tells of the road users and the harm around the impact")
    perception_radius: float = setting(150.0, "How far the UAV sees, horizontally, m", ge=30, le=500)
    position_noise: float = setting(0.0, "Standard deviation of a detection's x and y, m", ge=0, le=3)
    miss_rate: float = setting(0.0, "Chance that a vehicle is missed in a step", ge=0, le=0.9)
    model: Path | None = setting(None, "A folder that `hetenv fit` wrote; None: the shipped models")
    rules: str | Path = setting("principles", "The fuzzy rule base: `principles`, `learned` or a file")
    risk_model: plugins.Function = setting(None, "Your own function of the six features, in place of the fuzzy rules")
    forecast: Forecaster = setting(
        None, "The forecaster of `field`, `cover` and planners that name none: a name or your own; None: their own"
    )
    field_times: tuple[Seconds, ...] = setting(
        (1.0, 3.0, 5.0), "Times ahead that the field samples, s", min_length=1, max_length=10
    )
    field_weight: float = setting(0.5, "Weight of those times against the present: Eq. 11's λ", ge=0, le=1)
    field_period: Seconds = setting(0.5, "Time between refreshes of the field, s")
    grid_cell: float = setting(4.0, "Side of a cell of the `grid` observation, m", ge=0.5, le=25)
    scene_vehicles: int = setting(256, "Slots of the `scene` observation; the nearest are kept", ge=1, le=MAX_IN_VIEW)

    cost_weight: float = setting(1.0, "Reward lost per unit of `info['cost']`", ge=0, le=1e6)
    failure_cost: float | None = setting(
        None, "The cost that a failure is charged as; None: that of the worst ground until the deadline", ge=0, le=1e9
    )
    roughness_weight: float = setting(0.0, "Reward lost per second and (m/s²)² of acceleration", ge=0, le=1e6)
    fence_weight: float = setting(0.0, "Reward lost per second of pushing at the fence by 3 m/s or more", ge=0, le=1e6)
    lateness_weight: float = setting(
        0.0, "Reward lost per second that the spare time sinks below 2.5 s; 4.5 s from rest", ge=0, le=1e6
    )
    reward_terms: bool = setting(False, "Put each term of the reward into `info`, as `reward_progress` and so on")

    def __init__(self, **values: Any) -> None:
        defaults = self.version_0 if isinstance(values.get("version"), int) and values["version"] == 0 else {}
        super().__init__(**{name: defaults[name] for name in defaults.keys() & type(self).model_fields} | values)

    def traffic_if_unnamed(self) -> Source:
        """What is replayed where the user names no traffic."""
        return self.default_traffic

    def load_traffic(self, traffic: Source | None, select: Selection = None) -> Recording:
        """The recording that is replayed: built-in traffic is simulated with `oncoming` and `motorcycles`."""
        wishes = {"oncoming": self.oncoming} | ({} if self.motorcycles else {"motorcycle_share": 0.0})
        return load_adapted(self.traffic_if_unnamed() if traffic is None else traffic, select, wishes)

    def entries(self) -> list[Entry]:
        """What the numbers of the `vector` observation mean, in their order."""
        return flat_entries(self, "vector")

    def fall_table(self) -> FallTable:
        """Where this aircraft lands from anywhere in the airspace."""
        return fall_table(self.aircraft, self.gust, self.max_wind, self.min_height, self.max_height)

    def cruise_arrival(self, wind: tuple[float, float] = (0.0, 0.0)) -> Arrival:
        """How a fall from the cruise, along the road in this `wind`, meets the ground."""
        return self.fall_table().arrival((0, 0, self.cruise_height), (self.aircraft.cruise_speed, 0, 0), wind)

    def load_risk_model(self) -> RiskModel:
        """The risk model that `rules` and `risk_model` ask for, as kernels take it."""
        heights = (self.min_height, self.max_height)
        return risk_model(load_rules(self.rules).engine(), self.risk_model, self.perception_radius, heights)

    def _check_heights(self, heights: Sequence[float]) -> None:
        for height in heights:
            if not self.min_height <= height <= self.max_height:
                raise ValueError(
                    f"The route's height of {height:g} m is outside the airspace, from min_height {self.min_height:g} "
                    f"to max_height {self.max_height:g}."
                )

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_heights([point[2] for point in self.waypoints] if self.waypoints else [self.cruise_height])
        if sorted(set(self.field_times)) != list(self.field_times):
            raise ValueError("field_times must ascend.")
        return self


class Mission(RoadSettings):
    """A mission is its settings and three methods. Subclass it, or `WaypointMission`, and `hetenv.register` it.

    The step kernel, the viewer and the planners know a mission only by the routes and goals that it declares, so a
    new one runs at full speed and needs no compiling. An instance is the environment's `settings`.
    """

    meeting_distance: ClassVar[float] = 0.0
    """Metres along the road from the start to where it does its work. A fleet's UAVs are placed to meet there."""
    default_legs: ClassVar[int] = 1
    """Of a default route over a scene."""

    @abc.abstractmethod
    def default_waypoints(self, road: Edges) -> Sequence[Sequence[Sequence[float]]]:
        """The routes that scenarios choose from, unless the setting `waypoints` gives one.

        Each is a list of (x from the start, y from the road's centre line) or (x, y, height), m, the start first.
        The height is by default `cruise_height`. Their number may not depend on `road`.
        """

    @abc.abstractmethod
    def goal(self, remaining: int, road: Edges) -> Goal:
        """What must be done at the waypoint that `remaining` more follow."""

    @abc.abstractmethod
    def route(self, points: np.ndarray, road: Edges) -> Route:
        """Give `points`, (waypoints, 3) with y in the road's frame, their fence and deadline."""

    @property
    def mission(self) -> str:
        """Its name, in lower case."""
        return type(self).__name__.lower()

    @property
    def task_name(self) -> str:
        """What policies for it are named after."""
        return self.mission

    def check_traffic(self, recording: Recording) -> None:
        """Raise a `TrafficError` with the cause if the mission cannot be flown over `recording`."""
        recording.require_road()

    def road_in(self, part: Part) -> Edges:
        """The carriageway that it is flown over in a part of a recording."""
        own, others, assumed = Layout.of(part, self)
        edges = [edge for way in (own, *others, *assumed) for edge in way[:2]]
        return Edges(own.right_edge, own.left_edge, own.right_edge - min(edges), max(edges) - own.left_edge)

    def routes_over(self, recording: Recording, part: Part) -> list[Route]:
        """The routes that scenarios over a part of a recording choose from."""
        road = self.road_in(part)
        plans = [self.waypoints] if self.waypoints else self.default_waypoints(road)
        if not len(plans):
            raise ValueError(f"The mission {self.mission} has no route: default_waypoints returned none.")
        each = [self.checked_points(plan) for plan in plans]
        if any(points[0, 0] for points in each):
            raise ValueError(
                "waypoints: the first is the start, so its x must be 0. Place it with the reset option start_x."
            )
        return [self.route(points + np.array([0, road.centre, 0]), road) for points in each]

    def goals(self, count: int, road: Edges) -> list[Goal]:
        """Those of the last `count` waypoints of a route, in their order."""
        return [self.goal(remaining, road) for remaining in reversed(range(count))]

    def waypoint_table(self, points: np.ndarray, road: Edges) -> np.ndarray:
        """The last waypoints of a route, (waypoints, 3) m, with their goals: records of `goals.WAYPOINT`."""
        goals = self.goals(len(points), road)
        for goal in goals:
            if not isinstance(goal, Goal) or any(map(math.isnan, goal)):
                raise ValueError(f"The mission {self.mission} must return a hetenv.Goal without NaN, not {goal!r}.")
        return waypoint_table(points, goals)

    def landing_extent(self, recording: Recording, part: Part) -> tuple[float, float, float, float]:
        """From and to which x, and then y, falls can land in a part of a recording, m."""
        top, frames, routes = self.aircraft.max_speed, recording.truth_frames, self.routes_over(recording, part)
        throw = self.fall_table().farthest(self.max_wind)
        back = max(min(-route.fence.x_min, top * route.deadline) for route in routes) + throw
        forth = max(min(route.fence.x_max, top * route.deadline) for route in routes) + throw
        sides = min(route.fence.y_min for route in routes) - throw, max(route.fence.y_max for route in routes) + throw
        return float(frames.x_from[part.span()].min()) - back, float(frames.x_to[part.span()].max()) + forth, *sides

    def checked_points(self, plan: Sequence[Sequence[float]]) -> np.ndarray:
        """A route's points as (waypoints, 3), m, each with its height; or a ValueError."""
        try:
            points = np.array([(*point, self.cruise_height)[: max(len(point), 3)] for point in plan], float)
        except (TypeError, ValueError):
            points = np.empty(0)
        if (
            points.shape[1:] != (3,)
            or not 2 <= len(points) <= MAX_WAYPOINTS
            or not np.abs(points - points[0]).max() <= _FARTHEST
        ):
            raise ValueError(
                f"A route of the mission {self.mission} must be 2 to {MAX_WAYPOINTS} finite points, each (x, y) or "
                f"(x, y, height), not {plan!r:.80}."
            )
        self._check_heights(points[:, 2].tolist())
        return points


class WaypointMission(Mission):
    """A mission that starts at rest and goes from point to point. A subclass needs only `default_waypoints`."""

    spare_time: float = setting(15.0, "The deadline less the time of a direct flight, s", ge=1, le=600)
    arrival_radius: float = setting(5.0, "Horizontal distance at which a waypoint is reached, m", ge=2, le=50)

    def goal(self, remaining: int, road: Edges) -> Goal:
        return Goal(radius=self.arrival_radius)

    def route(self, points: np.ndarray, road: Edges) -> Route:
        aircraft, legs = self.aircraft, np.hypot(*np.diff(points[:, :2], axis=0).T)
        run_up = aircraft.cruise_speed / aircraft.max_acceleration  # s
        # From rest, and with time to stop and start again at every turn.
        direct_time = legs.sum() / aircraft.cruise_speed + (len(legs) - 0.5) * run_up + (len(legs) - 1) * run_up / 2
        goals = self.waypoint_table(points[1:], road)
        descents = np.maximum(points[:-1, 2] - goals["z_max"], 0) / aircraft.max_climb
        direct_time += np.maximum(descents - legs / aircraft.cruise_speed - run_up, 0).sum()
        direct_time += goals["hold"].sum() + run_up / 2 * (goals["max_speed"][-1] < math.inf)
        leeway = max(aircraft.max_speed**2 / aircraft.max_acceleration, _LEAST_LEEWAY)  # no arrival brakes for it
        low, high = points.min(axis=0), points.max(axis=0)
        sides = (min(low[1], road.right_edge) - leeway, max(high[1], road.left_edge) + leeway)
        fence = Fence(low[0] - leeway, high[0] + leeway, *sides, self.min_height, self.max_height)
        return Route(points, fence, direct_time, direct_time + self.spare_time)
