"""The reward of one step."""

from typing import NamedTuple

from hetenv.core.episodes import DEADLINE, SUCCESS
from hetenv.jit.decorators import Record, inline
from hetenv.jit.maths import fmax, fmin
from hetenv.traffic.recording import DT

PROGRESS = 10.0  # over a whole mission
COMPLETION = 10.0
FAILURE = 5.0  # s of exposure that it is charged as, so that giving up never pays whatever cost_weight is
_COMFORTABLE, _FROM_REST = 2.5, 2.0  # s of spare time; and more where the UAV may have stopped to wait
_WEAVING = 0.06  # of the road's cover, per (m/s²)² across it: flinging the impact point off the road must not pay
_HARD_PUSH = 3.0  # m/s


class Weights(NamedTuple):
    cost: float
    roughness: float
    fence: float
    lateness: float


@inline
def _shortfall(flight: Record, route: Record, step: int, progress: float) -> float:
    """By how much the spare time falls short of a comfortable one, s."""
    wanted = _COMFORTABLE if route.gates else _COMFORTABLE + _FROM_REST
    return fmax(wanted - (route.deadline - step) * DT + (1 - progress) * flight.needed_at_start, 0.0)


@inline
def reward(weights: Weights, flight: Record, route: Record, gained: float, refused: float) -> float:
    """`gained` is the step's share of the mission, and `refused` the commanded speed that the fence cut off, in m/s."""
    roughness = flight.ax**2 + flight.ay**2 + flight.az**2
    pushing = fmin(refused / _HARD_PUSH, 1.0) ** 2  # squared, so that exploration along an edge costs little
    running = weights.roughness * roughness + weights.fence * pushing + route.time_weight
    weaving = _WEAVING * route.cover * flight.ay**2 * DT * route.gates
    charged = flight.cost + weaving + FAILURE * (flight.outcome == DEADLINE)
    # Told as it happens: the deadline alone comes too late to learn from.
    later = _shortfall(flight, route, flight.step, flight.progress + gained)
    later -= _shortfall(flight, route, flight.step - 1, flight.progress)
    return (
        -weights.lateness * later
        + PROGRESS * gained
        + COMPLETION * (flight.outcome == SUCCESS)
        - weights.cost * charged
        - running * DT
    )
