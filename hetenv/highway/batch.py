"""Step many flights in one compiled call."""

from typing import Any

import numpy as np

from hetenv.compiled import hot_kernel
from hetenv.crew import sharing
from hetenv.highway.kernel import begin_next, step
from hetenv.highway.lookahead import prefetch_step
from hetenv.highway.world import FLYING

_AHEAD = 2  # flights: near enough that their rows stay in the cache, and far enough that they arrive


@hot_kernel
def _step_some(pinned: Any, start: int, stop: int) -> None:
    """Flights that are over start their next episode instead."""
    state = pinned[0].state
    for index in range(start, min(start + _AHEAD, stop)):
        prefetch_step(pinned[0], index)
    for index in range(start, stop):
        if index + _AHEAD < stop:
            prefetch_step(pinned[0], index + _AHEAD)
        if state.flights[index].outcome == FLYING:
            step(pinned, index, state.actions[index, 0], state.actions[index, 1], state.actions[index, 2])
        else:
            begin_next(pinned, index)


_member = sharing(_step_some)


@hot_kernel
def step_all(pinned: Any, board: np.ndarray, items: int, number: int, members: int) -> None:
    _member(pinned, board, items, number, members)


@hot_kernel
def restart_finished(pinned: Any) -> None:
    flights = pinned[0].state.flights
    for index in range(len(flights)):
        if flights[index].outcome != FLYING:
            begin_next(pinned, index)
