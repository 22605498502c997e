"""Run agents on the same scenarios."""

import os
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks.entrants import entrants
from benchmarks.journal import FORMAT_VERSION, folder_for, open_journal
from benchmarks.results import Results
from benchmarks.task import Task, suite
from benchmarks.workers import Cockpit, run_all
from hetenv import cache
from hetenv.traffic.recording import Selection
from hetenv.traffic.sources import Source

MAX_JOBS = 256


def evaluate(
    agents: Any,
    env: str | None = None,
    *,
    traffic: Source | None = None,
    select: Selection = None,
    episodes: int = 100,
    seed: int = 0,
    out: str | os.PathLike[str] | Callable[[str], Path] | None = None,
    overwrite: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> Results:
    """Fly every agent through the same `episodes` scenarios.

    `agents` is a list or a dict of names (`"risk-adaptive"`, `"my_module:MyAgent"`), agents and agent classes.
    `out` is a folder for the results, where an interrupted run resumes, or a function of the run's checksum.
    `jobs` is a number of local processes, and `scheduler` the address of a Dask cluster. `progress` is told the
    episodes done and their total. `settings`, such as `split`, `terrain` or `uavs`, are the environment's.
    `env` is by default Inspection, or Terrain if `terrain` is given.
    """
    if not 1 <= jobs <= MAX_JOBS:
        raise ValueError(f"jobs must be from 1 to {MAX_JOBS}, not {jobs}.")
    scenarios, task = suite(episodes, seed), Task.of(env, traffic, select, settings)
    field = entrants(agents, task.kind == "terrain")
    facts = {
        "format": "hetenv-results",
        "version": FORMAT_VERSION,
        **task.facts(),
        "episodes": episodes,
        "seed": seed,
        "agents": [
            {"name": entry.name, "label": entry.label, "checksum": entry.checksum, "built_in": entry.built_in}
            for entry in field
        ],
        "code_checksum": cache.code_digest(__name__),
        "libraries": {name: version(name) for name in ("gymnasium", "numba", "numpy")},
    }
    cockpits = [Cockpit(task, entry) for entry in field]  # what is wrong with an agent shows before any file changes
    folder = folder_for(out, facts) if callable(out) else None if out is None else Path(out)
    with open_journal(folder, facts, overwrite) as journal:
        done = {(row["agent"], row["scenario"]) for row in journal.rows}
        work = [(cockpit, [s for s in scenarios if (cockpit.name, s) not in done]) for cockpit in cockpits]
        for row in run_all(work, jobs, scheduler):
            journal.add(row)
            if progress:
                progress(len(journal.rows), len(field) * episodes)
        results = Results.of(facts, journal.rows, folder, resumed=len(done))
        if folder:
            results.save(folder)
    return results
