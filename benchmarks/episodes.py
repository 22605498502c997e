"""Fly one episode, of one UAV or a fleet."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from hetenv.shells.episodes import OUTCOMES


class Flown(NamedTuple):
    states: np.ndarray  # the flight's records, from the start on; of a fleet, (steps, UAVs)
    outcome: str  # the environment's, or "error"; of a fleet, the worst
    error: str
    deciding: float  # s

    def of_uav(self, uav: int) -> np.ndarray:
        """One UAV's states in a fleet, until its flight ended."""
        return self.states[self.states["airborne"][:, uav] == 1, uav]


def fly(env: Any, agent: Any, options: Mapping[str, Any], watch: Callable[[], None] | None = None) -> Flown:
    """The agent gets observations and nothing else. An exception or a bad action ends the episode as an error."""
    observation, fleet = env.reset(options=dict(options))[0], hasattr(env, "agents")
    record, clock = env.flights.state.flights, time.perf_counter
    states, deciding, ended, error = [record.tobytes()], 0.0, False, ""
    while not ended:
        try:
            if len(states) == 1 and hasattr(agent, "reset"):
                agent.reset()
            began = clock()
            action = agent.act(observation)
            deciding += clock() - began
            observation, _, ended, _, _ = env.step(action)
        except (Exception, SystemExit) as problem:
            error = f"{type(problem).__name__}: {problem}"[:500]
            break
        if fleet:
            observation, ended = {name: observation[name] for name in env.agents}, not env.agents
        states.append(record.tobytes())
        if watch:
            watch()
    flown = np.frombuffer(b"".join(states), record.dtype).reshape((-1, len(record)) if fleet else -1)
    return Flown(flown, "error" if error else OUTCOMES[int(record["outcome"].max())], error, deciding)
