"""Fly one episode, of one UAV or a fleet."""

import math
import time
import traceback
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from benchmarks.evaluation import time_limit
from benchmarks.evaluation.time_limit import AgentTimeoutError, TimeLimit
from hetenv.core.episodes import OUTCOMES

_ERROR_LENGTH, _TRACEBACK_LENGTH = 500, 6000  # characters that are kept


class FlightRecord(NamedTuple):
    """All that is kept of one episode, from which it is measured and drawn."""

    states: np.ndarray  # the flight's records, from the start on; of a fleet, (steps, UAVs)
    outcome: str  # the environment's, "truncated" or "error"; of a fleet, the worst
    error: str
    deciding: float  # s that the agent took
    traceback: str = ""  # of the error
    wrapped_return: float | None = None  # the sum of a user's own rewards, where the environment is wrapped

    def of_uav(self, uav: int) -> np.ndarray:
        """One UAV's states in a fleet, until its flight ended."""
        return self.states[self.states["airborne"][:, uav] == 1, uav]


def fly(
    env: Any,
    agent: Any,
    options: Mapping[str, Any],
    watch: Callable[[], None] | None = None,
    timeout: float = math.inf,
) -> FlightRecord:
    """Fly the episode that the reset `options` name, and call `watch` after each step.

    The agent gets observations and nothing else. An exception, a bad action, or a call that takes more than `timeout`
    seconds ends the episode as an error.
    """
    first, fleet = env.reset(options=dict(options))[0], hasattr(env, "agents")
    record, clock, limit = env.flight_states, time.perf_counter, TimeLimit(timeout)
    states, deciding = [record.tobytes()], 0.0

    def steps() -> BaseException | None:
        nonlocal deciding
        observation, ended = first, False
        while not ended:
            try:
                if len(states) == 1 and hasattr(agent, "reset"):
                    limit.call(agent.reset)
                began = clock()
                action = limit.call(agent.act, observation)
                deciding += clock() - began
                observation, _, ended, _, _ = env.step(action)
            except (Exception, SystemExit) as problem:
                return problem
            if fleet:
                observation, ended = {name: observation[name] for name in env.agents}, not env.agents
            states.append(record.tobytes())
            if watch:
                watch()
        return None

    try:
        problem = limit.run(steps)
    except AgentTimeoutError as late:
        problem = late
    flown = np.frombuffer(b"".join(states), record.dtype).reshape((-1, len(record)) if fleet else -1)
    if problem is None:
        return FlightRecord(flown, outcome_of(record), "", deciding)
    return FlightRecord(
        flown, "error", f"{type(problem).__name__}: {problem}"[:_ERROR_LENGTH], deciding, _traceback(problem)
    )


def outcome_of(states: np.ndarray) -> str:
    """The worst outcome among these last states of flights. One that has not ended was `truncated` by a wrapper."""
    return OUTCOMES.get(int(states["outcome"].max()), "truncated")


def _traceback(problem: BaseException) -> str:
    """Without the frames that only lead to the agent."""
    report = traceback.TracebackException.from_exception(problem)
    report.stack[:] = [frame for frame in report.stack if frame.filename not in (__file__, time_limit.__file__)]
    return "".join(report.format())[-_TRACEBACK_LENGTH:]
