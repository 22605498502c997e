"""How episodes are numbered and how they end, in every task."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from hetenv.jit.decorators import Record, inline, record_type
from hetenv.jit.maths import GOLDEN, mix, u64
from hetenv.settings import unknown

FLYING, SUCCESS, DEADLINE, COLLISION, WAITING, UNSTARTED = range(6)  # WAITING: over, while the rest of its fleet flies
OUTCOMES = {SUCCESS: "success", DEADLINE: "deadline", COLLISION: "collision"}
BAD_ACTION = -1
RESULT = record_type([("reward", np.float64), ("cost", np.float64), ("risk", np.float64), ("outcome", np.int64)])


def ending(outcome: int) -> dict[str, Any]:
    """What `info` gains at the end of a flight."""
    return {"is_success": outcome == SUCCESS, "outcome": OUTCOMES[outcome]}


def new_results(count: int) -> np.ndarray:
    """RESULT records of flights that have not started."""
    return np.array([(0, 0, 0, UNSTARTED)] * count, RESULT)


@inline
def publish(flight: Record, result: Record) -> None:
    """Copy what Python reads after a step into the flight's RESULT record."""
    result.reward, result.cost, result.risk, result.outcome = flight.reward, flight.cost, flight.risk, flight.outcome


@inline
def summed(terms: Any, totals: np.ndarray, index: int, first: int = 0) -> float:
    """The sum of a reward's `terms`. If `totals` has rows, each is added to row `index`, from column `first` on."""
    reward = 0.0
    for term in range(len(terms)):
        reward += terms[term]
    for term in range(len(terms) if len(totals) else 0):
        totals[index, first + term] += terms[term]
    return reward


@inline
def next_number(stream: Any) -> Any:
    """The scenario that a flight's `stream` gives next. Adding GOLDEN to the stream moves it on."""
    return np.int64(mix(stream + GOLDEN) >> u64(1))


def asked_number(options: Mapping[str, Any], known: tuple[str, ...], otherwise: int) -> int:
    """The reset option `scenario`. Options that are not `known` are refused."""
    for name in options.keys() - set(known):
        raise ValueError(unknown("reset option", name, known))
    asked = otherwise if options.get("scenario") is None else options["scenario"]
    if not isinstance(asked, numbers.Integral) or not 0 <= int(asked) < 2**63:
        raise ValueError(f"The option scenario must be a whole number from 0 to 2**63 - 1, not {asked!r}.")
    return int(asked)
