"""How near a plan comes to the tracks of other UAVs, and the change of height that keeps it clear of them."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.limits import Limits
from hetenv.aircraft.motion import Vector, closest_approach
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import clip, fmax, fmin
from hetenv.traffic.recording import DT
from planners.steering import closing_speed

HORIZON = 120  # steps of a plan that are shared
MARGIN = 3.0  # m that planners add to the separation
_OFFSETS = (0.0, -7.0, 7.0, -14.0, 14.0, -25.0, 25.0)  # m, of the heights that an evasion tries


class Neighbours(NamedTuple):
    """The other UAVs' plans from now on."""

    tracks: np.ndarray  # (HORIZON + 1, UAVs, 3), m
    clearance: float  # m


ALONE = Neighbours(np.empty((HORIZON + 1, 0, 3)), 0.0)


@inline
def intrusion(neighbours: Neighbours, start: int, stop: int, before: Vector, after: Vector) -> float:
    """By what share of the clearance a straight flight from step `start` to `stop` comes too near, summed over UAVs."""
    total = 0.0
    for uav in range(neighbours.tracks.shape[1] if stop <= HORIZON else 0):
        then, later = neighbours.tracks[start, uav], neighbours.tracks[stop, uav]
        if abs(later[2] - after[2]) < neighbours.clearance + 6:  # no two UAVs change that much faster in height
            offsets = (
                (then[0] - before[0], then[1] - before[1], then[2] - before[2]),
                (later[0] - after[0], later[1] - after[1], later[2] - after[2]),
            )
            squared = closest_approach(offsets[0], offsets[1])
            if squared < neighbours.clearance**2:
                total += 1 - np.sqrt(squared) / neighbours.clearance
    return total


@kernel
def trespass(neighbours: Neighbours, plan: np.ndarray, steps: int) -> float:
    """The intrusion of a plan's first `steps`; the sooner, the more it counts."""
    total = 0.0
    for step in range(min(steps, len(plan) - 1)):
        (x, y, z), after = plan[step], plan[step + 1]
        total += intrusion(neighbours, step, step + 1, (x, y, z), (after[0], after[1], after[2])) / (1 + step * DT)
    return total


@kernel
def evasion(
    neighbours: Neighbours, plan: np.ndarray, steps: int, climb: float, heights: tuple[float, float], limits: Limits
) -> np.ndarray:
    """`plan`, or its ground track at the nearest height within `heights` that keeps clear for `steps`."""
    best, least = plan, trespass(neighbours, plan, steps)
    for offset in _OFFSETS:
        if least == 0:
            break
        trial, rate, aim = plan.copy(), climb, clip(plan[0, 2] + offset, heights[0], fmax(heights[1], plan[0, 2]))
        for step in range(1, len(plan)):
            wish = clip(closing_speed(aim - trial[step - 1, 2], limits.acceleration), -limits.climb, limits.climb)
            rate += fmin(fmax(wish - rate, -limits.acceleration * DT), limits.acceleration * DT)
            trial[step, 2] = trial[step - 1, 2] + rate * DT
        amount = trespass(neighbours, trial, steps)
        if amount < 0.9 * least:
            best, least = trial, amount
    return best
