"""Fly one episode and measure it."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from hetenv.highway.env import RoadEnv
from hetenv.highway.world import FLIGHT
from hetenv.traffic.recording import DT
from planners.straight import Straight

_TRACK_EVERY = 10  # steps


class Flown(NamedTuple):
    states: np.ndarray  # FLIGHT records, from the start on
    outcome: str  # the environment's, or "error"
    error: str
    deciding: float  # s


def fly(env: RoadEnv, agent: Any, options: Mapping[str, Any], watch: Callable[[], None] | None = None) -> Flown:
    """The agent gets observations and nothing else. An exception or a bad action ends the episode as an error."""
    observation, info = env.reset(options=dict(options))
    record, clock = env.flights.state.flights, time.perf_counter
    states, deciding, ended, error = [record.tobytes()], 0.0, False, ""
    while not ended:
        try:
            if len(states) == 1 and hasattr(agent, "reset"):
                agent.reset()
            began = clock()
            action = agent.act(observation)
            deciding += clock() - began
            observation, _, ended, _, info = env.step(action)
        except (Exception, SystemExit) as problem:
            error = f"{type(problem).__name__}: {problem}"[:500]
            break
        states.append(record.tobytes())
        if watch:
            watch()
    return Flown(np.frombuffer(b"".join(states), FLIGHT), "error" if error else info["outcome"], error, deciding)


def _rms(*components: np.ndarray) -> float:
    return float(np.sqrt(sum(part @ part for part in components) / max(len(components[0]), 1)))


def measure(env: RoadEnv, name: str, flown: Flown) -> dict[str, Any]:
    """A row of `episodes.csv`, and a coarse `track` for pictures."""
    states, first, last = flown.states, flown.states[0], flown.states[-1]
    # A failed mission still has to be flown, so it is charged a straight flight on top of its own.
    charged = (
        [last]
        if flown.outcome == "success"
        else [last, fly(env, Straight(env.settings), {"scenario": int(first["scenario"])}).states[-1]]
    )
    pushes = [states[axis] for axis in ("ax", "ay", "az")]
    coarse = states[sorted({*range(0, len(states), _TRACK_EVERY), len(states) - 1})]
    route = env.flights.world.routes[first["route"]]
    track = (
        coarse["step"] * DT,
        coarse["x"] - first["x"],
        coarse["y"] - (route["left_edge"] + route["right_edge"]) / 2,
        coarse["z"],
        coarse["exposure"],
    )
    return {
        "agent": name,
        "scenario": int(first["scenario"]),
        "success": int(flown.outcome == "success"),
        "return": float(states["reward"].sum()),
        "duration_s": round(int(last["step"]) * DT, 1),
        "decide_ms": 1e3 * flown.deciding / max(int(last["step"]), 1),
        "exposure_s": float(sum(state["exposure"] for state in charged)),
        "flown_exposure_s": float(last["exposure"]),
        "energy_exposure_js": float(sum(state["energy_exposure"] for state in charged)),
        "mean_risk": float(states["risk"].mean()),
        "mean_height_m": float(states["z"].mean()),
        "acceleration_rms": _rms(*pushes),
        "jerk_rms": _rms(*(np.diff(push) / DT for push in pushes)),
        "start_time_s": env.flights.placement.start_time(int(first["frame"])),
        "start_x_m": float(first["x"]),
        "wind_x": float(first["wind_x"]),
        "wind_y": float(first["wind_y"]),
        "block": env.flights.placement.block(int(first["frame"])),
        "outcome": flown.outcome,
        "error": flown.error,
        "track": [column.round(4).tolist() for column in track],
        "road_width_m": float(route["left_edge"] - route["right_edge"]),
    }
