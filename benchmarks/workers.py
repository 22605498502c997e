"""Run episodes here, in local processes or on a Dask cluster: the same function everywhere."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from benchmarks.entrants import Entrant
from benchmarks.episodes import fly
from benchmarks.task import Task
from hetenv.extras import needs

Row = dict[str, Any]
_this_thread = threading.local()


class Cockpit:
    """One agent in one environment, ready to fly scenarios."""

    def __init__(self, task: Task, entrant: Entrant) -> None:
        self.name, self.label, self.env = entrant.name, entrant.label, task.make(entrant.observation)
        self.task, self.recipe, self.agent = task, (task, entrant), task.agent(entrant, self.env)
        if (wanted := getattr(self.agent, "observation", None)) not in (None, self.env.settings.observation):
            self.env = task.make(wanted)
            self.agent = task.agent(entrant, self.env)
        if entrant.built_in:  # so that loading kernels is not counted as deciding
            with contextlib.suppress(ValueError):  # the episode itself will tell of it
                self.agent.act(self.env.reset(options={"scenario": 0})[0])

    def run(self, scenario: int) -> Row:
        for space in getattr(self.env, "action_spaces", {"": self.env.action_space}).values():
            space.seed(scenario)
        return {"agent": self.name, **self.task.measure(self.env, fly(self.env, self.agent, {"scenario": scenario}))}


def _run_shipped(shipped: bytes, scenario: int) -> Row:
    if getattr(_this_thread, "shipped", None) != shipped:
        _this_thread.cockpit, _this_thread.shipped = Cockpit(*cloudpickle.loads(shipped)), shipped
    return _this_thread.cockpit.run(scenario)


def run_all(work: Sequence[tuple[Cockpit, Sequence[int]]], jobs: int, scheduler: str | None) -> Iterator[Row]:
    """Each agent's scenarios, in the order they finish."""
    if scheduler is None and jobs == 1:
        with threadpool_limits(1):
            for cockpit, scenarios in work:
                yield from map(cockpit.run, scenarios)
        return
    shipments = [(cloudpickle.dumps(cockpit.recipe), scenarios) for cockpit, scenarios in work]
    if scheduler is None:
        import joblib

        calls = (joblib.delayed(_run_shipped)(shipped, s) for shipped, scenarios in shipments for s in scenarios)
        yield from joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)(calls)
        return
    with needs("cluster"):
        import distributed
    with distributed.Client(scheduler, timeout="20s", set_as_default=False) as client:
        for shipped, scenarios in shipments:
            futures = client.map(_run_shipped, [shipped] * len(scenarios), list(scenarios), pure=False)
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
