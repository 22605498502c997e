"""The measures of flights over terrain."""

from typing import Any

from benchmarks.evaluation.episodes import FlightRecord
from benchmarks.evaluation.measures.references import References
from hetenv.terrain.heights import heights_at

_BLOCK = 70.0  # scales along a side of the areas whose scenarios count as alike
_BLOCKS_PER_COLUMN = 100_000  # more than any map has, so that each area gets its own number
_TRACK_EVERY = 2  # steps


def measure(env: Any, flown: FlightRecord, reference: References) -> dict[str, Any]:
    """A flight's row of the results, with a coarse `track` for pictures. docs/terrain.md explains the columns."""
    states, first, last, airspace = flown.states, flown.states[0], flown.states[-1], env.airspace
    coarse, block = states[sorted({*range(0, len(states), _TRACK_EVERY), len(states) - 1})], _BLOCK * env.settings.scale
    heights = states["z"] - heights_at(airspace.surface, airspace.per_metre, states["x"], states["y"])
    return {
        "scenario": int(first["scenario"]),
        "success": int(flown.outcome == "success"),
        "return": float(states["reward"].sum()),
        "duration_s": round(int(last["step"]) * env.limits.dt, 2),
        "decide_ms": 1e3 * flown.deciding / max(int(last["step"]), 1),
        "collided": int(flown.outcome == "collision"),
        "path_m": float(last["path"]),
        "reference_m": reference(int(first["scenario"])),
        "plan_s": flown.deciding,
        "feasible": int(flown.outcome == "success" and not states["blocked"].any()),
        "nearness_s": float(states["cost"].sum()),
        "least_height_m": max(float(heights.min()), 0.0),
        "start_x_m": float(first["x"]),
        "start_y_m": float(first["y"]),
        "block": int(first["x"] // block) * _BLOCKS_PER_COLUMN + int(first["y"] // block),
        "outcome": flown.outcome,
        "error": flown.error,
        "track": [coarse[name].round(2).tolist() for name in ("x", "y", "z", "risk")],
    }
