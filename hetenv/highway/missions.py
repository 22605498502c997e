"""The three missions as routes: waypoints, a fence and a deadline, with x relative to the start."""

import itertools
from typing import NamedTuple

import numpy as np

from hetenv.aircraft.motion import FENCE
from hetenv.highway.settings import MAX_WAYPOINTS, DeliverySettings, EmergencySettings, InspectionSettings, RoadSettings
from hetenv.risk.strike import Ground
from hetenv.traffic.recording import DT, Part

ROUTE = np.dtype(
    [
        *FENCE,
        *((name, np.float64) for name in ("start_speed", "right_edge", "left_edge", "cover", "longest")),
        *((name, np.float64) for name in ("arrival_radius", "view_range", "time_weight")),
        *((name, np.int64) for name in ("last_frame", "deadline", "count", "gates", "view_steps")),
        ("points", [(name, np.float64) for name in ("x", "y", "z", "beyond")], MAX_WAYPOINTS),  # beyond: m left there
    ]
)
_ROADSIDE = 40.0  # m from the carriageway to where deliveries and emergency flights start
_GATES = 3


class Goal(NamedTuple):
    """When a waypoint, and the mission, is done."""

    gates: int  # 1 if waypoints are planes across the road
    arrival_radius: float  # m, otherwise
    view_steps: int  # if above 0, the last waypoint must be in view this long
    view_range: float


class Route(NamedTuple):
    points: np.ndarray  # (waypoints, 3), the start first
    fence: tuple[float, ...]  # in the order of FENCE
    start_speed: float  # m/s, along x
    direct_time: float  # s of a flight at cruise speed, viewing included
    deadline: float  # s


def goal(settings: RoadSettings) -> Goal:
    if isinstance(settings, EmergencySettings):
        return Goal(0, settings.arrival_radius, round(settings.view_time / DT), settings.view_range)
    if isinstance(settings, DeliverySettings):
        return Goal(0, settings.arrival_radius, 0, 0.0)
    return Goal(1, 0.0, 0, 0.0)


def routes(settings: RoadSettings, part: Part) -> list[Route]:
    """The variants that scenarios choose from; equally many for each part."""
    middle, half = (part.left_edge + part.right_edge) / 2, (part.left_edge - part.right_edge) / 2
    shapes = [np.array(settings.waypoints)] if settings.waypoints else _default_shapes(settings, half)
    if any(shape[0, 0] for shape in shapes):
        raise ValueError(
            "waypoints: the first is the start, so its x must be 0. Place it with the reset option start_x."
        )
    placed = [shape + np.array([0, middle, 0]) for shape in shapes]
    if isinstance(settings, InspectionSettings):
        return [_along(settings, part, points) for points in placed]
    assert isinstance(settings, DeliverySettings)
    return [_between_points(settings, part, points) for points in placed]


def _default_shapes(settings: RoadSettings, half: float) -> list[np.ndarray]:
    """With y from the centre line."""
    beside, sides = half + _ROADSIDE, (-1, 1)
    if isinstance(settings, InspectionSettings):
        plans = [[(x, 0.0) for x in np.linspace(0, settings.distance, _GATES + 1).tolist()]]
    elif isinstance(settings, EmergencySettings):
        plans = [
            [(0, side * beside), (x, y * half)] for side, x, y in itertools.product(sides, (150, 200), (-0.6, 0, 0.6))
        ]
    else:
        plans = [
            [(0, side * beside), (x, -side * beside)] for side, x in itertools.product(sides, (-90, -45, 0, 45, 90))
        ]
    return [np.array([(x, y, settings.cruise_height) for x, y in plan], float) for plan in plans]


def _along(settings: InspectionSettings, part: Part, points: np.ndarray) -> Route:
    if (np.diff(points[:, 0]) < 10).any():
        raise ValueError("waypoints: an inspection's gates must each lie at least 10 m further along the road.")
    if not ((part.right_edge <= points[:, 1]) & (points[:, 1] <= part.left_edge)).all():
        raise ValueError(
            f"waypoints: an inspection stays above the carriageway, {part.left_edge - part.right_edge:g} m wide."
        )
    cruise, length = settings.aircraft.cruise_speed, points[-1, 0]
    fence = (0.0, length + 2000, part.right_edge, part.left_edge, settings.min_height, settings.max_height)
    return Route(points, fence, cruise, length / cruise, settings.deadline_factor * length / cruise)


def _between_points(settings: DeliverySettings, part: Part, points: np.ndarray) -> Route:
    aircraft, legs = settings.aircraft, np.hypot(*np.diff(points[:, :2], axis=0).T)
    # From rest, and with time to stop and start again at every turn.
    direct_time = (
        legs.sum() / aircraft.cruise_speed + (len(legs) - 0.5) * aircraft.cruise_speed / aircraft.max_acceleration
    )
    direct_time += (len(legs) - 1) * aircraft.cruise_speed / aircraft.max_acceleration / 2
    low, high = points.min(axis=0), points.max(axis=0)
    if isinstance(settings, EmergencySettings):
        if not part.right_edge <= points[-1, 1] <= part.left_edge:
            raise ValueError("waypoints: the last is the incident, which must lie on the carriageway.")
        if points[-1, 2] > settings.view_range - 2:
            raise ValueError(f"From the route's height of {points[-1, 2]:g} m the incident is beyond view_range.")
        direct_time += settings.view_time
    # So that no arrival has to brake for the fence.
    leeway = max(aircraft.max_speed**2 / aircraft.max_acceleration, 40.0)
    sides = (min(low[1], part.right_edge) - leeway, max(high[1], part.left_edge) + leeway)
    fence = (low[0] - leeway, high[0] + leeway, *sides, settings.min_height, settings.max_height)
    return Route(points, fence, 0.0, direct_time, direct_time + settings.spare_time)


def route_table(settings: RoadSettings, parts: tuple[Part, ...]) -> np.ndarray:
    """ROUTE records for the kernel: each part's variants in turn."""
    rows = [(part, route) for part in parts for route in routes(settings, part)]
    table = np.zeros(len(rows), ROUTE)
    for record, (part, route) in zip(table, rows, strict=True):
        fence = dict(zip((name for name, _ in FENCE), route.fence, strict=True))
        timing = {"start_speed": route.start_speed, "deadline": deadline_steps(route), "count": len(route.points)}
        aim = goal(settings)._asdict() | {"time_weight": getattr(settings, "time_weight", 0.0)}
        for name, value in (fence | timing | aim | Ground.of(part, settings.aircraft.span)._asdict()).items():
            record[name] = value
        moves = np.diff(route.points, axis=0)
        legs = moves[:, 0] if goal(settings).gates else np.hypot(moves[:, 0], moves[:, 1])
        beyond = legs.sum() - np.r_[0, np.cumsum(legs)]
        record["points"][: len(beyond)] = list(map(tuple, np.c_[route.points, beyond]))
    return table


def deadline_steps(route: Route) -> int:
    return int(np.ceil(route.deadline / DT - 1e-9))
