"""The reward of one step: the paper's cost of length, nearness, task and smoothness, with its sign turned."""

from typing import NamedTuple

from hetenv.core.episodes import COLLISION, DEADLINE
from hetenv.jit.decorators import Record, inline

POINT = 1.0  # for each that is inspected
TURN = 4.0  # scales of tour that a radian off the next point counts as: at rest, steering would else earn nothing
_COLLISION, _DEADLINE, _BLOCKED, _TIME = 10.0, 3.0, 0.2, 0.02  # the last two per step


class Weights(NamedTuple):
    """The settings that weigh the terms."""

    length: float
    cost: float
    task: float
    smooth: float


class Terms(NamedTuple):
    """The named terms whose sum is the reward of a step."""

    progress: float
    inspected: float
    length: float
    cost: float
    turning: float
    failure: float
    blocked: float
    time: float


@inline
def reward_terms(weights: Weights, flight: Record, flown: float, shortened: float, turned: float, points: int) -> Terms:
    """The reward's terms for the step that `flight` has just flown.

    `flown` is the step's length and `shortened` the decrease of the remaining tour, both in scales. `turned` is the
    squared change of heading and climb angle, rad². `points` counts those that were inspected.
    """
    return Terms(
        progress=weights.task * shortened,
        inspected=POINT * points,
        length=-weights.length * flown,
        cost=-weights.cost * flight.risk,
        turning=-weights.smooth * turned,
        failure=-_COLLISION * (flight.outcome == COLLISION) - _DEADLINE * (flight.outcome == DEADLINE),
        blocked=-_BLOCKED * flight.blocked,
        time=-_TIME,
    )
