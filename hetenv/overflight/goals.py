"""What a UAV must do at each waypoint, and how far it has come. Every mission is a sequence of these goals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetenv.jit.decorators import Record, inline, record_type
from hetenv.jit.maths import fmax, fmin, norm
from hetenv.traffic.recording import DT

_ROUNDING = 1e-6  # m


class Goal(NamedTuple):
    """The conditions under which a waypoint counts as done. All must hold at once, for `hold` seconds.

    `Goal(radius=5)` is a point to pass, `Goal(x_min=0)` a line across the road, and `Goal(sight=100, hold=10)` a
    place to watch. Lengths are in metres.
    """

    radius: float = math.inf
    """The greatest horizontal distance from the waypoint."""
    sight: float = math.inf
    """The greatest distance from the ground below the waypoint."""
    x_min: float = -math.inf
    """The least x, counted from the waypoint."""
    y_min: float = -math.inf
    """The least y, in the road's frame."""
    y_max: float = math.inf
    """The greatest y."""
    hold: float = 0.0
    """Seconds without a break; after a break they start again."""
    z_max: float = math.inf
    """The greatest height."""
    cone: float = math.inf
    """The greatest horizontal distance per metre of height: the field of view of a camera that looks down.

    On the way to a line, that camera must film the road from `y_min` to `y_max`, within the goal's height and speeds.
    """
    max_speed: float = math.inf
    """The greatest speed in any direction, m/s."""
    max_sideways: float = math.inf
    """The greatest speed across the road, m/s."""


# A waypoint with its goal. `beyond` is the distance left when it is done, m; the two counts are steps of holding.
WAYPOINT = record_type(
    [
        *((name, np.float64) for name in ("x", "y", "z", "beyond", *Goal._fields)),
        *((name, np.int64) for name in ("hold_steps", "hold_steps_after")),
    ]
)


def waypoint_table(points: np.ndarray, goals: Sequence[Goal]) -> np.ndarray:
    """WAYPOINT records of `points`, (waypoints, 3) m, each with its goal."""
    rows, beyond, hold_after, following = [], 0.0, 0, None
    for (x, y, z), goal in zip(points.tolist()[::-1], goals[::-1], strict=True):
        if (goal.radius == goal.sight == math.inf and goal.x_min == -math.inf) or not goal.hold >= 0:
            raise ValueError(f"A goal needs a radius, a sight or an x_min, and a hold of 0 or more; this is {goal}.")
        if goal.cone < math.inf and is_line(goal) and math.isinf(goal.y_max - goal.y_min):
            raise ValueError(f"A line with a cone needs y_min and y_max, the road to be filmed; this is {goal}.")
        if following:
            beyond += following[0] - x if is_line(following[2]) else math.hypot(following[0] - x, following[1] - y)
        rows.append((x, y, z, beyond, *goal, round(goal.hold / DT), hold_after))
        hold_after, following = hold_after + round(goal.hold / DT), (x, y, goal)
    return np.array(rows[::-1], WAYPOINT)


@inline
def is_line(goal: Record) -> bool:
    """Whether the goal is passed on a line across the road, and not met near its waypoint."""
    return goal.radius == np.inf and goal.sight == np.inf


@inline
def is_region(goal: Record) -> bool:
    """Whether the UAV must find a place that meets the goal and stay there, and not only pass by its waypoint."""
    bounded = goal.sight < np.inf or goal.x_min > -np.inf or goal.y_min > -np.inf or goal.y_max < np.inf
    return (bounded or goal.cone < np.inf or goal.z_max < np.inf or goal.hold > 0) and not is_line(goal)


@inline
def reach_at(goal: Record, height: float) -> float:
    """How far from its waypoint, horizontally, the goal is met at `height`, m."""
    return fmin(fmin(goal.radius, goal.cone * height), np.sqrt(fmax(goal.sight**2 - height**2, 0.0)))


@inline
def is_steady(goal: Record, uav: Record) -> bool:
    """Whether the UAV is slow enough for the goal."""
    return abs(uav.vy) <= goal.max_sideways and uav.vx**2 + uav.vy**2 + uav.vz**2 <= goal.max_speed**2


@inline
def _distance_to(goal: Record, flight: Record) -> float:
    """How far the UAV is from the goal's region, m; 0 within it. Road that is left unfilmed counts as still ahead."""
    dx = flight.origin + goal.x - flight.x
    horizontal = norm(dx, goal.y - flight.y)
    too_far = fmax(horizontal - goal.radius, norm(horizontal, flight.z) - goal.sight)
    too_far = fmax(
        too_far,
        dx + goal.x_min + flight.unfilmed
        if is_line(goal)
        else fmax(dx + goal.x_min, horizontal - goal.cone * flight.z),
    )
    outside = norm(fmax(fmax(goal.y_min - flight.y, flight.y - goal.y_max), 0.0), fmax(flight.z - goal.z_max, 0.0))
    return norm(fmax(too_far, 0.0), outside)


@inline
def _film(goal: Record, flight: Record, top_speed: float) -> None:
    """Road that is flown over while the camera cannot be used is left unfilmed.

    The camera films it later, while it is still in view, but no more road in a step than is passed at top speed. So
    every metre needs its share of steady flight.
    """
    flight.unfilmed = fmax(flight.unfilmed + flight.vx * DT, 0.0)
    farthest = norm(flight.unfilmed, fmax(flight.y - goal.y_min, goal.y_max - flight.y))
    if is_steady(goal, flight) and flight.z <= goal.z_max and farthest <= goal.cone * flight.z:
        flight.unfilmed = fmax(flight.unfilmed - top_speed * DT - _ROUNDING, 0.0)


@inline
def advance(flight: Record, route: Record, top_speed: float) -> bool:
    """Count the step towards the present goal, and tick that off if it is done. Returns whether all are."""
    goal = route.points[flight.waypoint]
    if goal.cone < np.inf and is_line(goal):
        _film(goal, flight, top_speed)
    flight.to_goal = _distance_to(goal, flight)
    flight.held = flight.held + 1 if flight.to_goal == 0 and is_steady(goal, flight) else 0
    if flight.held < fmax(goal.hold_steps, 1):
        return False
    if flight.waypoint == route.count - 1:
        flight.held = goal.hold_steps
        return True
    turn_to(flight, route, flight.waypoint + 1)
    return False


@inline
def turn_to(flight: Record, route: Record, waypoint: int) -> None:
    """Make `waypoint` the present one."""
    flight.waypoint, flight.held = waypoint, 0
    flight.to_goal = _distance_to(route.points[waypoint], flight)


@inline
def hold_steps_left(flight: Record, route: Record) -> int:
    """Steps of holding that the rest of the mission needs."""
    goal = route.points[flight.waypoint]
    return goal.hold_steps + goal.hold_steps_after - flight.held


@inline
def time_needed(flight: Record, route: Record, cruise_speed: float) -> float:
    """For the rest of the mission, from waypoint to waypoint at cruise speed, s."""
    goal = route.points[flight.waypoint]
    to_waypoint = flight.to_goal + (goal.radius if goal.radius < np.inf else 0.0)
    return (to_waypoint + goal.beyond) / cruise_speed + hold_steps_left(flight, route) * DT
