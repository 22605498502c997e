"""The shipped episodes of `static-map`, `oracle` and `straight`, which spare users from flying them."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.evaluation.agents import agent_spec
from benchmarks.evaluation.workers import EpisodeRunner, Row
from benchmarks.suite.scenarios import PlacedTask
from benchmarks.suite.scoring import REFERENCES, STRAIGHT
from benchmarks.suite.tasks import VERSION, design_checksum
from hetenv import cache, files

SHIPPED = Path(__file__).parent / "data" / f"references-{VERSION}.json"
_CHECKED, _TOLERANCE = 3, 1e-3  # straight flights that are flown again, and by what share their harm may differ


def checksum(placed: PlacedTask) -> str:
    """Of what a task's references depend on, short of code: its design, its traffic and their own settings."""
    env = placed.task.make("scene")
    settings = [getattr(agent_spec(name).build(env), "settings", None) for name in REFERENCES]
    dumped = [own and own.model_dump(mode="json") for own in settings]
    return cache.digest(design_checksum(placed.design), dumped)


def stored() -> dict[str, Any]:
    """By task: its `checksum`, and columns with a value per scenario."""
    return dict(json.loads(SHIPPED.read_bytes())) if SHIPPED.exists() else {}


def shipped_rows(placed: PlacedTask) -> list[Row] | None:
    """The references' rows of a task. None if they are for another, or if `straight` no longer flies as they say."""
    entry = stored().get(placed.name)
    if entry is None or (entry["checksum"], entry["scenario"]) != (checksum(placed), placed.scenarios):
        return None
    straight = EpisodeRunner(placed.task.changed(observation="scene"), agent_spec(STRAIGHT))
    for scenario, harm in zip(entry["scenario"][:_CHECKED], entry[f"{STRAIGHT} harm"], strict=False):
        if not math.isclose(straight.run(scenario)["harm"], harm, rel_tol=_TOLERANCE, abs_tol=1e-9):
            return None
    return [
        {"agent": name, "traffic": placed.name, "scenario": scenario, "part": part, "harm": harm, "success": success}
        for name in REFERENCES
        for scenario, part, harm, success in zip(
            entry["scenario"], entry["part"], entry[f"{name} harm"], entry[f"{name} success"], strict=True
        )
    ]


def store(tasks: Sequence[PlacedTask], rows: Sequence[Row]) -> None:
    """Replace the shipped references of these `tasks` by those among `rows`."""
    entries = stored()
    for placed in tasks:
        entry: dict[str, Any] = {"checksum": checksum(placed)}
        entries[placed.name] = entry
        for name in REFERENCES:
            own = sorted((row for row in rows if (row["traffic"], row["agent"]) == (placed.name, name)), key=_scenario)
            entry |= {column: [row[column] for row in own] for column in ("scenario", "part", "start_time_s")}
            entry[f"{name} harm"] = [row["harm"] for row in own]
            entry[f"{name} success"] = [row["success"] for row in own]
    lines = [
        f'"{task}": {{\n' + ",\n".join(f' "{column}": {json.dumps(cells)}' for column, cells in entry.items()) + "\n}"
        for task, entry in sorted(entries.items())
    ]
    files.write_text(SHIPPED, "{" + ",\n".join(lines) + "}\n")


def _scenario(row: Row) -> int:
    return int(row["scenario"])
