"""Fly agents through the suite."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import hetenv
from benchmarks.evaluation import outputs
from benchmarks.evaluation.journal import STUDY_VERSION, SUITE_FORMAT, folder_for, open_journal
from benchmarks.evaluation.run import ResultsWarning, check_jobs, fly_remaining, provenance
from benchmarks.evaluation.task import named_apart
from benchmarks.evaluation.time_limit import DEFAULT_TIMEOUT
from benchmarks.evaluation.workers import EpisodeRunner, Row
from benchmarks.suite import references
from benchmarks.suite.agents import SuiteAgents
from benchmarks.suite.leaderboard import Leaderboard, SuiteResults
from benchmarks.suite.scenarios import PlacedTask, on_draws, on_recording
from benchmarks.suite.tasks import DRAWS, FLIGHTS_PER_DRAW, MAX_SEED, TASKS, VERSION, tasks_named
from hetenv import cache
from hetenv.traffic.sources import Source, load_traffic


def run_suite(
    agents: Any,
    *,
    tasks: str | Sequence[str] | None = None,
    traffic: Source | Sequence[Source] = (),
    standard: bool = True,
    seed: int = 0,
    draws: int = DRAWS,
    out: str | os.PathLike[str] | Callable[[str], Path] | None = None,
    overwrite: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    fly_references: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> SuiteResults:
    """Score agents on the standard suite. Arguments that are not listed here are those of `evaluate`.

    Args:
        agents: As for `evaluate`. In a text, `{mission}` stands for each task's, as in `"runs/{mission}.onnx"`.
        tasks: The names of tasks or missions to fly; None: all, which alone give the suite's score.
        traffic: Your own recordings, which are scored as a second table.
        standard: False flies those recordings alone.
        seed: 0 is the standard suite. Any other draws one of the same design, and flies its references.
        draws: Fewer give a quick look, and no suite score. Their references are flown.
        fly_references: Fly them even where they ship.
    """
    check_jobs(jobs)
    if not 0 <= seed <= MAX_SEED or not 1 <= draws <= DRAWS:
        raise ValueError(f"seed must be from 0 to 2**32 and draws from 1 to {DRAWS}, not {seed} and {draws}.")
    with outputs.recording_inputs():
        designs, flying = tasks_named(tasks), SuiteAgents(agents, timeout)
        sources: Sequence[Any] = traffic if isinstance(traffic, list | tuple) else [traffic]
        recorded, notes = list[PlacedTask](), list[str]()
        for recording in named_apart(list(map(load_traffic, sources)), sources):
            placed, left_out = on_recording(designs, recording, seed, draws * FLIGHTS_PER_DRAW)
            recorded, notes = recorded + placed, notes + left_out
        fixed = [on_draws(design, seed, draws) for design in designs if standard]
        if not fixed + recorded:
            raise ValueError(" ".join(["There is no task to fly.", *notes]))
        shipped = {}
        for task in fixed if (seed, draws, fly_references) == (0, DRAWS, False) else ():
            if rows := references.shipped_rows(task):
                shipped[task.name] = rows
            else:
                stale = f"The shipped references of {task.name} do not match this installation, so they are flown."
                warnings.warn(stale, ResultsWarning, stacklevel=2)  # at once, since that takes minutes
        work, refusals = flying.work(fixed + recorded, set(shipped))
        facts = _facts(fixed + recorded, [runner for runner, _ in work], flying, seed) | provenance(timeout)
        folder = folder_for(out, facts) if callable(out) else None if out is None else Path(out)
        with open_journal(folder, facts, overwrite) as journal:
            resumed = fly_remaining(work, journal, jobs, scheduler, progress)
            rows = [*journal.rows, *(row for own in shipped.values() for row in own)]
            labels, whole = flying.labels, len(designs) == len(TASKS) and draws == DRAWS
            title = f"Suite {VERSION}, seed {seed}: {len(fixed)} of {len(TASKS)} tasks, {draws} draws each"
            results = SuiteResults(
                Leaderboard(title, fixed, labels, rows, "all" if whole else "chosen", fixed=True),
                Leaderboard("Over your recordings", recorded, labels, rows, "all", fixed=False),
                rows,
                notes + refusals,
                _crashes(journal.rows),
                folder,
                resumed,
            )
            if folder:
                results.save(folder)
    return results


def _facts(tasks: list[PlacedTask], runners: list[EpisodeRunner], flying: SuiteAgents, seed: int) -> dict[str, Any]:
    """What identifies the run. The rest of a task is fixed by the code."""
    specs = [runner.recipe[1] for runner in runners]
    agents = dict.fromkeys((spec.name, spec.checksum, spec.built_in) for spec in specs)
    code = {f"{spec.name}: {role}": facts for spec in specs for role, facts in spec.plugins.items()}
    return {
        "format": SUITE_FORMAT,
        "version": STUDY_VERSION,
        "hetenv": hetenv.__version__,
        "suite": VERSION,
        "seed": seed,
        "tasks": {
            placed.name: {
                "environment": placed.design.env,
                "settings": dict(placed.task.settings),
                "traffic_checksum": placed.task.source.checksum,
                "scenarios_checksum": cache.digest(placed.scenarios, placed.task.source.parts),
            }
            for placed in tasks
        },
        "scored": list(flying.labels),
        "agents": [dict(zip(("name", "checksum", "built_in"), agent, strict=True)) for agent in agents],
    } | ({"plugins": code} if code else {})


def _crashes(rows: list[Row]) -> list[str]:
    """One message per agent, for the tasks in which all its episodes ended in an error."""
    by_agent: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        by_agent[row["agent"]][row["traffic"]].append(row)
    messages = []
    for agent, by_task in by_agent.items():
        if crashed := [task for task, own in by_task.items() if all(row["error"] for row in own)]:
            first = by_task[crashed[0]][0]
            messages.append(
                f"Every episode of {agent} failed in {', '.join(crashed)}. The first:\n"
                + (first.get("traceback") or first["error"])
            )
    return messages
