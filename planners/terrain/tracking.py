"""Fly a path of straight legs exactly, within the limits on each step's changes."""

import itertools
import math

import numpy as np

from hetenv.aircraft.motion import Vector, turn_between
from hetenv.jit.decorators import inline
from hetenv.jit.maths import clip, fmin, norm
from hetenv.terrain.airspace import SPEED_CHANGE, STEP, Limits


@inline
def _angles(x: float, y: float, z: float) -> tuple[float, float]:
    return math.atan2(y, x), math.atan2(z, norm(x, y))


@inline
def turns_at_speed(limits: Limits, leg: Vector, onward: Vector) -> bool:
    """Whether the UAV can turn from `leg` onto `onward`, both displacements in m, without slowing down."""
    heading, climb = _angles(leg[0], leg[1], leg[2])
    next_heading, next_climb = _angles(onward[0], onward[1], onward[2])
    gentle = (
        abs(turn_between(heading, next_heading)) < 0.99 * limits.turn and abs(next_climb - climb) < 0.99 * limits.climb
    )
    return gentle and norm(norm(onward[0], onward[1]), onward[2]) >= STEP * limits.scale


@inline
def towards(limits: Limits, motion: Vector, wind: tuple[float, float], offset: Vector, at_speed: bool) -> Vector:
    """The action that flies along `offset` and ends a step at its end. `motion`: airspeed, heading and climb angle.

    Unless it flies on `at_speed`, the UAV arrives slowly enough to stop. It turns on the spot if it must.
    """
    length = norm(norm(offset[0], offset[1]), offset[2]) + 1e-12
    x, y, z = offset[0] / length, offset[1] / length, offset[2] / length
    wind_x, wind_y = wind[0] / limits.speed, wind[1] / limits.speed
    tail = wind_x * x + wind_y * y
    most = fmin(motion[0] / limits.speed + SPEED_CHANGE, 1.0)
    top = tail + math.sqrt(max(tail * tail + most * most - wind_x**2 - wind_y**2, 0.0))  # over the ground
    steps = length / (STEP * limits.scale)
    even = steps / max(math.ceil(steps / max(top, 1.0) - 1e-4), 1)
    pace = even if at_speed and even <= top + 1e-4 else fmin(steps, (steps + SPEED_CHANGE) / 2)
    pace = max(fmin(pace, top), 1e-6)
    air_x, air_y, air_z = pace * x - wind_x, pace * y - wind_y, pace * z
    heading, climb = _angles(air_x, air_y, air_z)
    turn = turn_between(motion[1], heading) / limits.turn
    pitch = (clip(climb, -limits.climb, limits.climb) - motion[2]) / limits.climb
    speed = norm(norm(air_x, air_y), air_z) if abs(turn) <= 1 and abs(pitch) <= 1 else 0.0
    return (
        clip((speed - motion[0] / limits.speed) / SPEED_CHANGE, -1.0, 1.0),
        clip(turn, -1.0, 1.0),
        clip(pitch, -1.0, 1.0),
    )


class Tracker:
    """Follows the straight legs between `corners`, (corners, 3) m. A corner is reached within `tolerance` m."""

    def __init__(self, limits: Limits, corners: np.ndarray, tolerance: float) -> None:
        self._limits, self._corners, self._tolerance, self._next = limits, corners.tolist(), tolerance, 1
        legs = list(map(tuple, np.diff(corners, axis=0).tolist()))
        self._at_speed = [False, *(turns_at_speed(limits, *pair) for pair in itertools.pairwise(legs)), True]

    def finished(self, place: Vector) -> bool:
        """Move on past the corners that `place` has reached, and tell whether none is left."""
        while self._next < len(self._corners) and math.dist(place, self._corners[self._next]) < self._tolerance:
            self._next += 1
        return self._next == len(self._corners)

    def action(self, place: Vector, motion: Vector, wind: tuple[float, float]) -> Vector:
        """The action towards the next corner. `motion` is airspeed, heading and climb angle; `wind` is in m/s."""
        x, y, z = self._corners[self._next]
        return towards(
            self._limits, motion, wind, (x - place[0], y - place[1], z - place[2]), self._at_speed[self._next]
        )
