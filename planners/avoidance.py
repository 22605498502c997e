"""Avoidance by sensing alone: at every step, limit the acceleration towards any UAV that is about to come too near.

Both UAVs of a pair see the same encounter mirrored, so they turn away in opposite directions without a message.
"""

import numpy as np

from hetenv.aircraft.limits import Limits
from hetenv.highway.fleet.settings import MISSIONS, NEIGHBOUR
from hetenv.jit.decorators import kernel
from hetenv.jit.maths import clip, fmin, norm
from hetenv.traffic.recording import DT
from planners.scene import Observation

BUFFER = 1.5  # m beyond the separation that it tries to keep
_SOONEST, _LATEST = 5, 30  # steps ahead at which an encounter is judged
_TOLERATED = 0.5  # of the top acceleration: up to this need, a UAV is still free to leave the encounter to its plan
_TIE_BREAK = 1.0  # m added to the difference in height, so that two UAVs on one line do more than brake
_GAIN = 2.0  # so that a UAV asks for its top acceleration when the need has grown to that


def sensed_uavs(observation: Observation) -> np.ndarray:
    """(UAVs, 2, 3): the places, m, and velocities, m/s, of the neighbours in a `scene` observation, less its own."""
    slots = observation["company"][len(MISSIONS) :].reshape(len(NEIGHBOUR), -1).T
    return slots[slots[:, 0] > 0, 1:].reshape(-1, 2, 3).astype(float)


@kernel
def _need(place: np.ndarray, motion: np.ndarray, distance: float) -> tuple[float, np.ndarray]:
    """The steady relative acceleration, m/s², that keeps another UAV `distance` away, and its direction."""
    need, away = 0.0, np.zeros(3)
    for step in range(_SOONEST, _LATEST + 1):
        time = step * DT
        x, y, z = place[0] + motion[0] * time, place[1] + motion[1] * time, place[2] + motion[2] * time
        needed = 2 * (distance - np.sqrt(x * x + y * y + z * z)) / time**2
        if needed > need:
            z += np.copysign(_TIE_BREAK, z if z else place[0] if place[0] else place[1])
            need, apart = needed, np.sqrt(x * x + y * y + z * z)
            away[0], away[1], away[2] = -x / apart, -y / apart, -z / apart
    return need, away


@kernel
def avoiding(
    command: np.ndarray, velocity: np.ndarray, sensed: np.ndarray, distance: float, limits: Limits
) -> np.ndarray:
    """The velocity `command`, (3,) m/s, changed as little as keeps the `sensed_uavs` `distance` metres away."""
    top, changed = limits.acceleration, False
    push = (command - velocity) / DT
    push[:2] *= top / max(norm(push[0], push[1]), top)
    push[2] = clip(push[2], -top, top)
    for uav in range(len(sensed) - 1, -1, -1):  # the nearest has the last word
        need, away = _need(sensed[uav, 0], sensed[uav, 1], distance)
        lack = fmin(_GAIN * (need - _TOLERATED * top), top) - (push * away).sum()
        if need > 0 and lack > 0:
            push += lack * away
            changed = True
    return velocity + push * DT if changed else command
