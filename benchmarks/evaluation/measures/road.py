"""The measures of flights over a road or a street scene."""

from collections.abc import Callable
from typing import Any

import numpy as np

import planners
from benchmarks.evaluation.blocks import Blocks
from benchmarks.evaluation.episodes import FlightRecord, fly
from benchmarks.evaluation.measures import scene
from hetenv.core.episodes import COLLISION, SUCCESS
from hetenv.risk.harm import HARM_PER_DEATH, ONCOMING, PEOPLE, RIDERS, TARGETS, VEHICLES
from hetenv.traffic.recording import DT

_TRACK_EVERY = 10  # steps
_FAR = 1e4  # m: how near another UAV comes in a fleet of one
HIGH_SEVERITY = 0.27  # deaths per strike of a closed vehicle, as Pang et al. (2021) take it
_PER_UAV = (
    *("return", "duration_s", "exposure_s", "flown_exposure_s", "energy_exposure_js"),
    *("mean_risk", "mean_height_m", "acceleration_rms", "jerk_rms"),
)


def harm_columns(by_target: np.ndarray) -> dict[str, float]:
    """The harm, its parts and those of the exposure, from a flight's `by_target`, shape (2, targets)."""
    exposure, harm = by_target.tolist()
    in_vehicles = HARM_PER_DEATH * HIGH_SEVERITY * (exposure[VEHICLES] + exposure[ONCOMING])
    return {
        "harm": sum(harm),
        **{f"harm_{target}": value for target, value in zip(TARGETS, harm, strict=True)},
        **{f"exposure_{target}_s": value for target, value in zip(TARGETS, exposure, strict=True)},
        "harm_high_severity": in_vehicles + harm[RIDERS] + harm[PEOPLE],
    }


def _rms(*components: np.ndarray) -> float:
    return float(np.sqrt(sum(part @ part for part in components) / max(len(components[0]), 1)))


def _flown_straight(env: Any, flown: FlightRecord) -> np.ndarray:
    """A failed mission still has to be flown, so it is charged a straight flight on top of its own."""
    return fly(env, planners.make("straight", env), {"scenario": int(flown.states["scenario"].flat[0])}).states[-1]


def measure(env: Any, flown: FlightRecord) -> dict[str, Any]:
    """A flight's row of the results, with a coarse `track` for pictures. docs/benchmark.md explains the columns."""
    again = None if flown.outcome == "success" else _flown_straight(env, flown)
    return _row(env, flown, flown.states, again, flown.states[0]["x"])


def measure_fleet(env: Any, flown: FlightRecord, no_collisions: Callable[[], Any]) -> dict[str, Any]:
    """Means per UAV; `success` is the whole fleet's. `no_collisions` makes the fleet with collisions off."""
    last, again = flown.states[-1], None if flown.outcome == "success" else _flown_straight(no_collisions(), flown)
    done = last["outcome"] == SUCCESS
    rows = [
        _row(env, flown, flown.of_uav(uav), None if again is None or done[uav] else again[uav], last["origin"][0])
        for uav in range(len(last))
    ]
    per_uav = [*_PER_UAV, *(["flown_harm", *harm_columns(last["by_target"][0])] if env.settings.finds_harm else [])]
    means = {name: float(np.mean([row[name] for row in rows])) for name in per_uav}
    return (
        rows[0]
        | means
        | {
            "decide_ms": 1e3 * flown.deciding / max(int(last["step"].sum()), 1),
            "completed_share": float(done.mean()),
            "separation_losses": int(last["separation_losses"].sum()),
            "collided_uavs": int((last["outcome"] == COLLISION).sum()),
            "closest_m": float(min(last["closest"].min(), _FAR)),
            "tracks": [row["track"] for row in rows],
        }
    )


def _row(env: Any, flown: FlightRecord, states: np.ndarray, again: Any, origin: float) -> dict[str, Any]:
    first, last = states[0], states[-1]
    charged = [last] if again is None else [last, again]
    accelerations = [states[axis] for axis in ("ax", "ay", "az")]
    coarse = states[sorted({*range(0, len(states), _TRACK_EVERY), len(states) - 1})]
    road, over_road = env.road_of(first), env.settings.scene == "road"
    track = (
        coarse["step"] * DT,
        coarse["x"] - origin * over_road,
        coarse["y"] - road.centre * over_road,
        coarse["z"],
        coarse["harm" if env.settings.cost == "harm" else "exposure"],
    )
    harm: dict[str, Any] = {"harm": None}
    if env.settings.finds_harm:
        harm = harm_columns(np.sum([state["by_target"] for state in charged], axis=0))
        harm["flown_harm"] = float(last["harm"])
    return {
        "scenario": int(first["scenario"]),
        "success": int(flown.outcome == "success"),
        "return": float(states["reward"].sum()),
        "duration_s": round(int(last["step"]) * DT, 1),
        "decide_ms": 1e3 * flown.deciding / max(int(last["step"]), 1),
        **harm,
        "exposure_s": float(sum(state["exposure"] for state in charged)),
        "flown_exposure_s": float(last["exposure"]),
        "energy_exposure_js": float(sum(state["energy_exposure"] for state in charged)),
        "mean_risk": float(states["risk"].mean()),
        "mean_height_m": float(states["z"].mean()),
        "acceleration_rms": _rms(*accelerations),
        "jerk_rms": _rms(*(np.diff(axis) / DT for axis in accelerations)),
        "start_time_s": env.placement.start_time(int(first["frame"])),
        "start_x_m": float(first["x"]),
        "wind_x": float(first["wind_x"]),
        "wind_y": float(first["wind_y"]),
        "block": Blocks.of(env.placement).at(int(first["frame"])),
        "outcome": flown.outcome,
        "error": flown.error,
        "track": [column.round(4).tolist() for column in track],
        **({"road_width_m": road.width} if over_road else {"falls": scene.falls(env.recording, states, coarse)}),
    }
