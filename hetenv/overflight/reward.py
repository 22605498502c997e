"""The reward of one step."""

from typing import NamedTuple

from hetenv.core.episodes import DEADLINE, SUCCESS
from hetenv.jit.decorators import Record, inline
from hetenv.jit.maths import fmax, fmin
from hetenv.traffic.recording import DT

PROGRESS = 10.0  # over a whole mission
COMPLETION = 10.0
_COMFORTABLE, _FROM_REST = 2.5, 2.0  # s of spare time; and more where the UAV may have stopped to wait
_HARD_PUSH = 3.0  # m/s


class Terms(NamedTuple):
    """The reward of a step is their sum. All but the first two are 0 or less, unless lateness is made up."""

    progress: float
    success: float
    cost: float
    failure: float
    roughness: float
    weaving: float
    fence: float
    lateness: float
    time: float
    separation: float  # these two only in a fleet
    collision: float


class Weights(NamedTuple):
    """The settings that weigh the terms."""

    cost: float
    roughness: float
    fence: float
    lateness: float


@inline
def _shortfall(flight: Record, route: Record, step: int, progress: float) -> float:
    """By how much the spare time falls short of a comfortable one, s."""
    wanted = _COMFORTABLE if route.start_speed else _COMFORTABLE + _FROM_REST
    return fmax(wanted - (route.deadline - step) * DT + (1 - progress) * flight.needed_at_start, 0.0)


@inline
def reward_terms(weights: Weights, flight: Record, route: Record, gained: float, refused: float) -> Terms:
    """`gained` is the step's share of the mission, and `refused` the commanded speed that the fence cut off, in m/s."""
    pushing = fmin(refused / _HARD_PUSH, 1.0) ** 2  # squared, so that exploration along an edge costs little
    # Told as it happens: the deadline alone comes too late to learn from.
    later = _shortfall(flight, route, flight.step, flight.progress + gained)
    later -= _shortfall(flight, route, flight.step - 1, flight.progress)
    return Terms(
        progress=PROGRESS * gained,
        success=COMPLETION * (flight.outcome == SUCCESS),
        cost=-weights.cost * flight.cost,
        failure=-weights.cost * route.failure_cost * (flight.outcome == DEADLINE),
        roughness=-weights.roughness * (flight.ax**2 + flight.ay**2 + flight.az**2) * DT,
        weaving=-weights.cost * route.weaving_weight * flight.ay**2 * DT,
        fence=-weights.fence * pushing * DT,
        lateness=-weights.lateness * later,
        time=-route.time_weight * DT,
        separation=0.0,
        collision=0.0,
    )
