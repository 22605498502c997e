"""What a UAV must do at each waypoint, and how far it has come. Every mission is a sequence of these goals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetenv.jit.decorators import Record, inline, record_type
from hetenv.jit.maths import fmax, fmin, norm
from hetenv.traffic.recording import DT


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
    return (bounded or goal.hold > 0) and not is_line(goal)


@inline
def reach_at(goal: Record, height: float) -> float:
    """How far from its waypoint, horizontally, the goal is met at `height`, m."""
    return fmin(goal.radius, np.sqrt(fmax(goal.sight**2 - height**2, 0.0)))


@inline
def distance_to(goal: Record, dx: float, uav: Record) -> float:
    """How far the UAV is from the goal's region, m; 0 within it. `dx` is the waypoint's x less the UAV's."""
    horizontal = norm(dx, goal.y - uav.y)
    too_far = fmax(fmax(horizontal - goal.radius, norm(horizontal, uav.z) - goal.sight), fmax(dx + goal.x_min, 0.0))
    return norm(too_far, fmax(fmax(goal.y_min - uav.y, uav.y - goal.y_max), 0.0))


@inline
def advance(flight: Record, route: Record) -> bool:
    """Count the step towards the present goal, and tick that off if it is done. Returns whether all are."""
    goal = route.points[flight.waypoint]
    flight.to_goal = distance_to(goal, flight.origin + goal.x - flight.x, flight)
    flight.held = flight.held + 1 if flight.to_goal == 0 else 0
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
    goal = route.points[waypoint]
    flight.waypoint, flight.held = waypoint, 0
    flight.to_goal = distance_to(goal, flight.origin + goal.x - flight.x, flight)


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
