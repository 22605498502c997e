"""Run agents on the same scenarios."""

import itertools
import math
import os
import warnings
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks.evaluation import outputs, sweeps
from benchmarks.evaluation.journal import (
    FORMAT_VERSION,
    SEVERAL_VERSION,
    STUDY_VERSION,
    Journal,
    folder_for,
    key_of,
    open_journal,
    project_checksum,
)
from benchmarks.evaluation.plan import Request, Stage, stages_of
from benchmarks.evaluation.task import suite
from benchmarks.evaluation.time_limit import DEFAULT_TIMEOUT, AgentTimeoutError
from benchmarks.evaluation.training_range import training_note
from benchmarks.evaluation.workers import EpisodeRunner, run_all
from benchmarks.evaluation.wrapping import Wrapper
from benchmarks.reports import FAILURE_RATE
from benchmarks.reports.harm import checked_failure_rate
from benchmarks.results import Results
from hetenv.traffic.recording import Selection
from hetenv.traffic.sources import Source

MAX_JOBS = 256


class ResultsWarning(UserWarning):
    """The results are not what they may seem: an agent never flew, or flew on its training data or off its range."""


def evaluate(
    agents: Any,
    env: Any = None,
    *,
    traffic: Source | Sequence[Source] | None = None,
    select: Selection = None,
    wrappers: Sequence[Wrapper] = (),
    sweep: sweeps.Sweep | None = None,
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
            files, agents, agent classes and Stable-Baselines3 models. A list in the dict holds the training seeds of
            one method, which get one row.
        env: An id, which without `-vN` means the newest version; a subclass of `hetenv.Mission`; or your own as
            `"file.py:Class"`, `"module:Class"` or `"module:id"`. By default Inspection, or Terrain with `terrain`.
        traffic: A recording, or a list of them; then the results' `by_traffic` holds those over each.
        select: The parts of the recording to fly over; None: all.
        wrappers: Classes or functions that each wrap an environment, the innermost first. Your agents act through
            them, and every agent's `return` is the wrapped one. Harm is measured beneath them.
        sweep: Lists of values by name, as `{"wind": [0, 3], "aircraft.mass": [1, 5]}`; every combination is flown,
            and the results' `at` gives those of one. A name is a setting of the environment, else of the traffic or
            terrain, else of the agents that have it. The prefixes `env.`, `traffic.`, `terrain.` and `agent.` choose.
        episodes: Scenarios per agent, recording and combination.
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
    check_jobs(jobs)
    with outputs.recording_inputs():
        wrappers = wrappers if isinstance(wrappers, list | tuple) else [wrappers] if wrappers else []  # type: ignore[list-item]
        scenarios, swept = suite(episodes, seed), sweeps.values_of(sweep)
        stages = stages_of(Request(env, traffic, select, settings, wrappers), agents, swept, timeout)
        rate = {} if stages[0].tasks[0].kind == "terrain" else {"failure_rate": checked_failure_rate(failure_rate)}
        # What is wrong with an agent shows here, before any file changes.
        each = [[EpisodeRunner(task, spec, timeout) for task in tasks for spec in specs] for tasks, specs in stages]
        runners = list(itertools.chain(*each))
        facts = {
            "format": "hetenv-results",
            **_facts_of_run(list(map(_facts_of, stages, each)), swept),
            "episodes": episodes,
            "seed": seed,
            **rate,
            **provenance(timeout),
        }
        folder = folder_for(out, facts) if callable(out) else None if out is None else Path(out)
        with open_journal(folder, facts, overwrite) as journal:
            resumed = fly_remaining([(runner, scenarios) for runner in runners], journal, jobs, scheduler, progress)
            results = Results.of(facts, journal.rows, folder, resumed=resumed)
            if folder:
                results.save(folder)
    for message in (*results.notes, *results.crashes()):
        warnings.warn(message, ResultsWarning, stacklevel=2)
    return results


def check_jobs(jobs: int) -> None:
    """Raise unless it is a number of local processes that a run may start."""
    if not 1 <= jobs <= MAX_JOBS:
        raise ValueError(f"jobs must be from 1 to {MAX_JOBS}, not {jobs}.")


def provenance(timeout: float) -> dict[str, Any]:
    """The facts of any run that say what flew it. A run resumes only if they are the same."""
    libraries = {name: version(name) for name in ("gymnasium", "numba", "numpy")}
    return {"timeout_s": f"{timeout:g}", "code_checksum": project_checksum(), "libraries": libraries}


def fly_remaining(
    work: Sequence[tuple[EpisodeRunner, Sequence[int]]],
    journal: Journal,
    jobs: int,
    scheduler: str | None,
    progress: Callable[[int, int], None] | None,
) -> int:
    """Add to `journal` those of each runner's scenarios that it lacks. Returns how many episodes it had before."""
    done, total = set(map(key_of, journal.rows)), sum(len(scenarios) for _, scenarios in work)
    timeout = min((runner.timeout for runner, _ in work), default=math.inf)
    for row in run_all([(runner, _left(runner, scenarios, done)) for runner, scenarios in work], jobs, scheduler):
        journal.add(row)
        if row["error"].startswith(AgentTimeoutError.__name__):  # at once, since such a run may take hours
            warnings.warn(f"{row['agent']} did not return within {timeout:g} s, the timeout.", stacklevel=3)
        if progress:
            progress(len(journal.rows), total)
    return len(done)


def _facts_of(stage: Stage, runners: list[EpisodeRunner]) -> dict[str, Any]:
    """What identifies the tasks and the agents at one point of a run."""
    tasks = {task.name: task.facts() for task in stage.tasks}
    for name, own in tasks.items():
        notes = (training_note(runner, own["settings"]) for runner in runners if runner.task.name == name)
        own |= {"training_notes": said} if (said := list(dict.fromkeys(filter(None, notes)))) else {}
    flown = {"version": SEVERAL_VERSION, "recordings": tasks}
    if len(tasks) == 1:
        flown = {"version": FORMAT_VERSION, **next(iter(tasks.values()))}
    code = {f"{spec.name}: {role}": facts for spec in stage.agents for role, facts in spec.plugins.items()}
    code |= stage.tasks[0].plugins
    agents = [
        {"name": spec.name, "label": spec.label, "checksum": spec.checksum, "built_in": spec.built_in}
        for spec in stage.agents
    ]
    seeded = {"version": STUDY_VERSION} if any(spec.training_seed for spec in stage.agents) else {}
    return flown | {"agents": agents} | ({"plugins": code} if code else {}) | seeded


def _facts_of_run(points: list[dict[str, Any]], swept: dict[str, list[Any]]) -> dict[str, Any]:
    if not swept:
        return points[0]
    code = {f"{n}: {role}": own for n, point in enumerate(points) for role, own in point.get("plugins", {}).items()}
    common = {"version": STUDY_VERSION, "sweep": sweeps.as_json(swept), "agents": points[0]["agents"]}
    return common | {"points": points} | ({"plugins": code} if code else {})


def _left(runner: EpisodeRunner, scenarios: Sequence[int], done: set[Any]) -> list[int]:
    place = {"traffic": runner.task.name, "agent": runner.name, **runner.tags}
    return [scenario for scenario in scenarios if key_of(place | {"scenario": scenario}) not in done]
