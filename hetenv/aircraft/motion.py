"""A point mass that follows a commanded velocity, within its limits and inside a fence."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.limits import Limits
from hetenv.jit.decorators import Record, inline
from hetenv.jit.maths import clip, fmax, norm

Vector = tuple[float, float, float]
BODY = [(name, np.float64) for name in ("x", "y", "z", "vx", "vy", "vz", "ax", "ay", "az")]
FENCE = [(f"{axis}_{side}", np.float64) for axis in "xyz" for side in ("min", "max")]


class Fence(NamedTuple):
    """The bounds of an airspace, m."""

    x_min: float
    x_max: float
    y_min: float
    y_max: float
    z_min: float
    z_max: float


@inline
def _within(x: float, y: float, radius: float) -> tuple[float, float]:
    scale = radius / fmax(norm(x, y), radius)
    return x * scale, y * scale


@inline
def turn_between(heading: float, other: float) -> float:
    """The shorter way round, rad."""
    return (other - heading + np.pi) % (2 * np.pi) - np.pi


@inline
def closest_approach(before: Vector, after: Vector) -> float:
    """The least squared length of an offset between two bodies, as it changes evenly from `before` to `after`."""
    dx, dy, dz = after[0] - before[0], after[1] - before[1], after[2] - before[2]
    share = clip(-(before[0] * dx + before[1] * dy + before[2] * dz) / (dx * dx + dy * dy + dz * dz + 1e-12), 0.0, 1.0)
    return (before[0] + share * dx) ** 2 + (before[1] + share * dy) ** 2 + (before[2] + share * dz) ** 2


@inline
def _stoppable(room: float, braking: float, dt: float) -> float:
    """The highest speed at which one more step still leaves room to brake."""
    return np.sqrt((braking * dt) ** 2 + 2 * braking * fmax(room, 0.0)) - braking * dt


@inline
def _fenced(speed: float, place: float, low: float, high: float, braking: float, dt: float) -> float:
    return clip(speed, -_stoppable(place - low, braking, dt), _stoppable(high - place, braking, dt))


@inline
def fenced_velocity(body: Record, velocity: Vector, limits: Limits, dt: float) -> Vector:
    """`velocity`, cut so that the body can still stop at its fence. Outward speed is zero there."""
    braking = limits.acceleration * 0.7  # two horizontal axes may brake at once, in a corner
    return (
        _fenced(velocity[0], body.x, body.x_min, body.x_max, braking, dt),
        _fenced(velocity[1], body.y, body.y_min, body.y_max, braking, dt),
        _fenced(velocity[2], body.z, body.z_min, body.z_max, braking, dt),
    )


@inline
def follow(body: Record, command: Vector, limits: Limits, dt: float) -> float:
    """Move `body` (the fields of BODY and FENCE) one step towards the velocity `command`, in m/s.

    Returns how much of the command the fence refused, in m/s.
    """
    wish_x, wish_y = _within(command[0], command[1], limits.speed)
    wish_z = clip(command[2], -limits.climb, limits.climb)
    goal_x, goal_y, goal_z = fenced_velocity(body, (wish_x, wish_y, wish_z), limits, dt)

    # Braking for the fence has the first claim on the acceleration; the command gets what is left.
    safe_x, safe_y, _ = fenced_velocity(body, (body.vx, body.vy, body.vz), limits, dt)
    change = limits.acceleration * dt
    spare = fmax(change - norm(safe_x - body.vx, safe_y - body.vy), 1e-12)
    change_x, change_y = _within(goal_x - safe_x, goal_y - safe_y, spare)
    vx, vy, vz = safe_x + change_x, safe_y + change_y, body.vz + clip(goal_z - body.vz, -change, change)

    body.ax, body.ay, body.az = (vx - body.vx) / dt, (vy - body.vy) / dt, (vz - body.vz) / dt
    body.vx, body.vy, body.vz = vx, vy, vz
    body.x = clip(body.x + vx * dt, body.x_min, body.x_max)
    body.y = clip(body.y + vy * dt, body.y_min, body.y_max)
    body.z = clip(body.z + vz * dt, body.z_min, body.z_max)
    return abs(wish_x - goal_x) + abs(wish_y - goal_y) + abs(wish_z - goal_z)
