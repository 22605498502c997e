"""Run agents on the same scenarios."""

import os
import warnings
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks.evaluation import outputs
from benchmarks.evaluation.agents import agent_specs
from benchmarks.evaluation.journal import (
    FORMAT_VERSION,
    SEVERAL_VERSION,
    folder_for,
    key_of,
    open_journal,
    project_checksum,
)
from benchmarks.evaluation.task import Task, named_apart, suite
from benchmarks.evaluation.time_limit import DEFAULT_TIMEOUT, AgentTimeoutError
from benchmarks.evaluation.workers import EpisodeRunner, run_all
from benchmarks.evaluation.wrapping import Wrapper
from benchmarks.reports import FAILURE_RATE
from benchmarks.reports.harm import checked_failure_rate
from benchmarks.results import Results
from hetenv.traffic.recording import Selection
from hetenv.traffic.sources import Source, load_traffic

MAX_JOBS = 256


class ResultsWarning(UserWarning):
    """The results are not what they may seem: an agent never flew, or they are not of the test split."""


def evaluate(
    agents: Any,
    env: Any = None,
    *,
    traffic: Source | Sequence[Source] | None = None,
    select: Selection = None,
    wrappers: Sequence[Wrapper] = (),
    episodes: int = 100,
    seed: int = 0,
    out: str | os.PathLike[str] | Callable[[str], Path] | None = None,
    overwrite: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    failure_rate: float = FAILURE_RATE,
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> Results:
    """Fly every agent through the same `episodes` scenarios.

    Args:
        agents: A list or a dict of names (`"risk-adaptive"`, `"path/to/file.py:Class"`, `"module:Class"`), policy
            files, agents, agent classes and Stable-Baselines3 models.
        env: An id, which without `-vN` means the newest version; a subclass of `hetenv.Mission`; or your own as
            `"file.py:Class"`, `"module:Class"` or `"module:id"`. By default Inspection, or Terrain with `terrain`.
        traffic: A recording, or a list of them; then the results' `by_traffic` holds those over each.
        select: The parts of the recording to fly over; None: all.
        wrappers: Classes or functions that each wrap an environment, the innermost first. Your agents act through
            them, and every agent's `return` is the wrapped one. Harm is measured beneath them.
        episodes: Scenarios per agent.
        seed: Chooses the scenarios.
        out: A folder for the results, where an interrupted run resumes, or a function of the run's checksum.
        overwrite: Replace another run in `out`.
        jobs: The number of local processes.
        scheduler: The address of a Dask cluster.
        timeout: Seconds that one call of your own agent may take before its episode fails.
        failure_rate: Power failures per flight hour, by which reports turn harm into deaths.
        progress: Is told the episodes done and their total.
        settings: Those of the environment, such as `terrain` or `uavs`. `split` is by default `test` wherever that
            holds a mission, and else `all`, with a warning.
    """
    if not 1 <= jobs <= MAX_JOBS:
        raise ValueError(f"jobs must be from 1 to {MAX_JOBS}, not {jobs}.")
    with outputs.recording_inputs():
        scenarios, tasks = suite(episodes, seed), _tasks(env, traffic, select, settings, wrappers)
        specs = agent_specs(agents, tasks[0].kind == "terrain", timeout)
        forms = {spec.observation for spec in specs if not spec.built_in} - {None}
        if len(forms) == 1:  # wrappers that need this form get it in the flights of built-in agents too
            tasks = [task.wrapped_around(*forms) for task in tasks]
        code = {f"{spec.name}: {role}": facts for spec in specs for role, facts in spec.plugins.items()}
        code |= tasks[0].plugins
        facts = {
            "format": "hetenv-results",
            **_facts_of(tasks),
            "episodes": episodes,
            "seed": seed,
            "agents": [
                {"name": spec.name, "label": spec.label, "checksum": spec.checksum, "built_in": spec.built_in}
                for spec in specs
            ],
            **({"plugins": code} if code else {}),
            **({} if tasks[0].kind == "terrain" else {"failure_rate": checked_failure_rate(failure_rate)}),
            "timeout_s": f"{timeout:g}",
            "code_checksum": project_checksum(),
            "libraries": {name: version(name) for name in ("gymnasium", "numba", "numpy")},
        }
        # What is wrong with an agent shows here, before any file changes.
        runners = [EpisodeRunner(task, spec, timeout) for task in tasks for spec in specs]
        folder = folder_for(out, facts) if callable(out) else None if out is None else Path(out)
        with open_journal(folder, facts, overwrite) as journal:
            done = set(map(key_of, journal.rows))
            for row in run_all([(runner, _left(runner, scenarios, done)) for runner in runners], jobs, scheduler):
                journal.add(row)
                if row["error"].startswith(AgentTimeoutError.__name__):  # at once, since such a run may take hours
                    warnings.warn(f"{row['agent']} did not return within {timeout:g} s, the timeout.", stacklevel=2)
                if progress:
                    progress(len(journal.rows), len(runners) * episodes)
            results = Results.of(facts, journal.rows, folder, resumed=len(done))
            if folder:
                results.save(folder)
    for message in (*results.split_notes, *results.crashes()):
        warnings.warn(message, ResultsWarning, stacklevel=2)
    return results


def _tasks(env: Any, traffic: Any, select: Selection, settings: dict[str, Any], wrappers: Any) -> list[Task]:
    wrappers = wrappers if isinstance(wrappers, list | tuple) else [wrappers] if wrappers else []
    if isinstance(traffic, list | tuple):
        if not traffic:
            raise ValueError("traffic is an empty list. Name at least one recording.")
        recordings = named_apart([load_traffic(source, select) for source in traffic], traffic)
        tasks = [Task.of(env, recording, None, settings, wrappers) for recording in recordings]
    else:
        tasks = [Task.of(env, traffic, select, settings, wrappers)]
    for task in tasks:  # it may have been loaded before this call
        outputs.note_inputs(task.source.notes.get("files", ()))
    return [task.held_out() for task in tasks]


def _facts_of(tasks: list[Task]) -> dict[str, Any]:
    if len(tasks) == 1:
        return {"version": FORMAT_VERSION, **tasks[0].facts()}
    return {"version": SEVERAL_VERSION, "recordings": {task.name: task.facts() for task in tasks}}


def _left(runner: EpisodeRunner, scenarios: range, done: set[Any]) -> list[int]:
    return [scenario for scenario in scenarios if (runner.task.name, runner.name, scenario) not in done]
