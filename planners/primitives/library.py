"""The motion primitives: a short manoeuvre each, after which the autopilot goes on with the mission.

A stored policy chooses among them, so a change here or in `layout` needs a new `layout.VERSION`.
"""

import math

import numpy as np

from hetenv import cache
from hetenv.jit.decorators import Record, inline, record_type
from hetenv.jit.maths import clip, fmax, norm
from hetenv.overflight.goals import is_line, is_region, reach_at
from planners.mpc.autopilot import DETOURS, MissionState
from planners.steering import closing_speed

COUNT = 32  # in each family
ALONG, WITHIN, TOWARDS = range(3)  # the families: along a road, within a roomy goal, and on the way to any other
# `speed` is a share of the top speed, which it holds for `seconds`, and `turn` the course from the goal's bearing, rad.
# `dx` and `dy` are metres from where the UAV could stop. `climb` is −1, 0 or 1. NaN means: as it flies now.
PRIMITIVE = record_type([(name, np.float64) for name in ("speed", "turn", "seconds", "dx", "dy", "climb")])
_AS_NOW, _FAR = math.nan, 1000.0
_ROOMY = 5.0  # m around a waypoint
_INSIDE, _EDGE = 0.5, 0.1  # m from the edges of a goal, at which it is entered, and that it then keeps
_LANES = (-_FAR, -3.0, 0.0, 3.0, _FAR)
_CLIMBS = (-1.0, 0.0, 1.0)


def _row(
    speed: float = 1.0, degrees: float = 0.0, seconds: float = 0.0, dx: float = 0, dy: float = 0, climb: float = _AS_NOW
) -> tuple[float, ...]:
    return speed, math.radians(degrees), seconds, dx, dy, climb


_ALONG = [
    *(_row(speed, seconds=_FAR, dy=dy) for speed in (1, 0.78, _AS_NOW, 0.5) for dy in _LANES),
    *(_row(0.15, seconds=3, dy=dy) for dy in _LANES),
    *(_row(_AS_NOW, seconds=_FAR, dy=dy) for dy in (-6.5, -1.3, 1.3, 6.5)),
    *(_row(_AS_NOW, seconds=_FAR, climb=climb) for climb in _CLIMBS),
]
_WITHIN = [
    *(_row(dx=dx, dy=dy) for dx in (-30, -6, 0, 6, 30) for dy in _LANES),
    *(_row(dy=dy) for dy in (-6.5, -1.3, 1.3, 6.5)),
    *(_row(climb=climb) for climb in _CLIMBS),
]
_TOWARDS = [
    _row(),
    *(_row(climb=climb) for climb in _CLIMBS),
    *(_row(0, seconds=seconds) for seconds in (1, 2, 3, 5, 7)),
    *(_row(0, seconds=3, climb=climb) for climb in (-1, 1)),
    *(_row(_AS_NOW, _AS_NOW, seconds) for seconds in (1, 3)),
    *(_row(0.12, degrees, 3) for degrees in (-110, -50, 0, 50, 110, 180)),
    *(_row(0.4, degrees, 3) for degrees in (-90, -35, 0, 35, 90)),
    *(_row(1, side * degrees, 4) for degrees in (10, 22, 38, 60) for side in (-1, 1)),
]
LIBRARY = cache.frozen(np.array([_ALONG, _WITHIN, _TOWARDS], PRIMITIVE))  # (families, COUNT)


@inline
def family_of(state: MissionState) -> int:
    """Which row of `LIBRARY` suits the present goal."""
    goal, (x, y, z) = state.waypoints[0], state.start
    if is_line(goal):
        return ALONG
    inside = norm(goal.x - x, goal.y - y) <= reach_at(goal, z) and goal.y_min <= y <= goal.y_max
    return WITHIN if is_region(goal) and inside and reach_at(goal, z) > _ROOMY else TOWARDS


@inline
def _stopping_place(place: float, speed: float, state: MissionState) -> float:
    return place + speed * abs(speed) / (2 * state.limits.acceleration)


@inline
def aim_at_nearest(knot: Record, goal: Record, place: tuple[float, float, float]) -> None:
    """Aim a leg's last knot at the nearest place of a roomy goal."""
    if is_region(goal) and reach_at(goal, place[2]) > _ROOMY:
        knot.dx, knot.dy = place[0] - goal.x, clip(place[1], goal.y_min + _INSIDE, goal.y_max - _INSIDE) - goal.y


@inline
def kept_inside(state: MissionState, vx: float, vy: float, dt: float) -> tuple[float, float]:
    """The velocity to reach in `dt`, changed so that braking for a goal's edges has the first claim on acceleration."""
    goal, y, (vx_now, vy_now, _) = state.waypoints[0], state.start[1] + state.velocity[1] * dt / 2, state.velocity
    acceleration = state.limits.acceleration
    right, left = (
        closing_speed(goal.y_min + _EDGE - y, acceleration),
        closing_speed(goal.y_max - _EDGE - y, acceleration),
    )
    vy = clip(vy, right, left)
    spare = np.sqrt(fmax((acceleration * dt) ** 2 - (vy - vy_now) ** 2, 0.0))
    return clip(vx, vx_now - spare, vx_now + spare), vy


@inline
def set_controls(primitive: Record, family: int, climb: float, state: MissionState, controls: np.ndarray) -> None:
    """Fill `controls`, the autopilot's knots for all legs, with a primitive that goes down, level or up by `climb`."""
    goal, (x, y, z), (vx, vy, vz), top = state.waypoints[0], state.start, state.velocity, state.limits.speed
    height = state.fence.z_min if climb < 0 else state.fence.z_max if climb > 0 else _stopping_place(z, vz, state)
    for slot in range(len(controls)):
        knot = controls[slot]
        knot.speed, knot.dx, knot.dy, knot.height = top, 0.0, 0.0, height
        knot.until = np.inf if slot % (DETOURS + 1) == DETOURS else 0.0
    first, then = controls[len(controls) - 1 - DETOURS], controls[len(controls) - 1]
    first.until = state.time + primitive.seconds
    first.speed = norm(vx, vy * (family != ALONG)) if np.isnan(primitive.speed) else primitive.speed * top
    if family == TOWARDS:
        course = np.arctan2(vy, vx) if np.isnan(primitive.turn) else np.arctan2(goal.y - y, goal.x - x) + primitive.turn
        first.dx, first.dy = x - goal.x + _FAR * np.cos(course), y - goal.y + _FAR * np.sin(course)
    else:
        first.dx = then.dx = _stopping_place(x, vx, state) + primitive.dx - goal.x
        first.dy = then.dy = clip(_stopping_place(y, vy, state) + primitive.dy, goal.y_min, goal.y_max) - goal.y
