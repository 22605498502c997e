"""The bodies of a task's batch kernels, from its kernels for one flight."""

from collections.abc import Callable
from typing import Any

from hetenv.core.episodes import FLYING
from hetenv.jit.decorators import inline

_AHEAD = 2  # flights: near enough that their rows stay in the cache, and far enough that they arrive


def stepping(step: Any, begin_next: Any, prefetch: Any) -> Callable[[Any, int, int], None]:
    """Each action is held for `state.repeat` steps. Flights that are over start their next episode instead."""

    @inline
    def step_some(pinned: Any, start: int, stop: int) -> None:
        state = pinned[0].state
        for index in range(start, min(start + _AHEAD, stop)):
            prefetch(pinned[0], index)
        for index in range(start, stop):
            if index + _AHEAD < stop:
                prefetch(pinned[0], index + _AHEAD)
            action, result, reward, cost = state.actions[index], state.results[index], 0.0, 0.0
            if result.outcome != FLYING:
                begin_next(pinned, index)
                continue
            for _ in range(state.repeat):  # once the flight is over, a step changes nothing and gives 0
                _, gained, charged, _ = step(pinned, index, action[0], action[1], action[2])
                reward, cost = reward + gained, cost + charged
            result.reward, result.cost = reward, cost

    return step_some


def restarting(begin_next: Any) -> Callable[[Any], None]:
    """The body of a kernel that starts the next episode of every flight that is over."""

    @inline
    def restart_finished(pinned: Any) -> None:
        results = pinned[0].state.results
        for index in range(len(results)):
            if results[index].outcome != FLYING:
                begin_next(pinned, index)

    return restart_finished
