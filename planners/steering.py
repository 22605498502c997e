"""Plain steering towards a point, and the conversion of velocities to actions."""

import math

import numpy as np

from hetenv.aircraft.limits import Aircraft
from hetenv.jit.decorators import inline

_SETTLE = 1.0  # s over which a small offset is closed


def to_action(velocity: object, aircraft: Aircraft) -> np.ndarray:
    """Velocities, (..., 3) in m/s, as actions."""
    action = np.divide(velocity, (aircraft.max_speed, aircraft.max_speed, aircraft.max_climb), dtype=np.float32)  # type: ignore[call-overload]
    return action.clip(-1, 1, out=action)


@inline
def closing_speed(offset: float, acceleration: float) -> float:
    """The signed speed that closes `offset` without overshoot, for a UAV that can brake with `acceleration`."""
    return math.copysign(min(math.sqrt(1.4 * acceleration * abs(offset)), abs(offset) / _SETTLE), offset)


def towards(
    dx: float, dy: float, dz: float, speed: float, stop: bool, aircraft: Aircraft
) -> tuple[float, float, float]:
    """The velocity for a straight flight to an offset. With `stop` it ends at rest there."""
    distance = max(math.hypot(dx, dy), 1e-6)
    speed = min(speed, closing_speed(distance, aircraft.max_acceleration)) if stop else speed
    return speed * dx / distance, speed * dy / distance, closing_speed(dz, aircraft.max_acceleration)
