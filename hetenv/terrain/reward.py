"""The reward of one step: the paper's cost of length, nearness, task and smoothness, with its sign turned."""

from hetenv.core.episodes import COLLISION, DEADLINE
from hetenv.jit.decorators import Record, inline
from hetenv.terrain.world import Weights

POINT = 1.0  # for each that is inspected
TURN = 4.0  # scales of tour that a radian off the next point counts as: at rest, steering would else earn nothing
_COLLISION, _DEADLINE, _BLOCKED, _TIME = 10.0, 3.0, 0.2, 0.02  # the last two per step


@inline
def reward(weights: Weights, flight: Record, flown: float, shortened: float, turned: float, inspected: int) -> float:
    """`flown` and `shortened`, of the remaining tour, are in scales; `turned` is in rad²."""
    running = weights.length * flown + weights.cost * flight.risk + weights.smooth * turned
    ending = _COLLISION * (flight.outcome == COLLISION) + _DEADLINE * (flight.outcome == DEADLINE)
    return weights.task * shortened + POINT * inspected - running - ending - _BLOCKED * flight.blocked - _TIME
