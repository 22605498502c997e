"""Run episodes here, in local processes or on a Dask cluster: the same function everywhere."""

import contextlib
import math
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from typing import Any, NoReturn

from threadpoolctl import threadpool_limits

from benchmarks.evaluation.agents import AgentSpec
from benchmarks.evaluation.episodes import FlightRecord, fly
from benchmarks.evaluation.journal import project_checksum
from benchmarks.evaluation.task import Task
from benchmarks.evaluation.time_limit import DEFAULT_TIMEOUT, AgentTimeoutError, TimeLimit
from benchmarks.evaluation.wrapping import Watch
from hetenv import plugins
from hetenv.extras import needs
from planners.agent import ObservationError
from planners.team import Team

Row = dict[str, Any]
_this_thread = threading.local()


class _Unbuilt:
    """Stands in for an agent whose constructor never returned, and fails each episode with that error."""

    def __init__(self, error: AgentTimeoutError) -> None:
        self._message = f"{error} It was in its constructor."

    def act(self, observation: Any) -> NoReturn:
        raise AgentTimeoutError(self._message)


class EpisodeRunner:
    """One agent in one environment, ready to fly scenarios.

    A user's agent has `timeout` seconds for each call. Ours end by themselves, but may first have to be compiled.
    `env` is a plain hetenv environment, to measure and draw with. `wrapped` is the user's own, or None.
    """

    def __init__(self, task: Task, agent_spec: AgentSpec, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.name, self.label, self._built_in = agent_spec.name, agent_spec.label, agent_spec.built_in
        self.task, self.recipe = task, (task, agent_spec, timeout)
        places = {"point": task.point, "training_seed": agent_spec.training_seed}
        self.tags = {name: place for name, place in places.items() if place is not None}  # columns of its rows
        self.timeout = math.inf if agent_spec.built_in else timeout
        try:
            self._prepare(agent_spec, agent_spec.observation)
            wanted = getattr(self.agent, "observation", None)
        except ObservationError as error:  # a policy's form is known only from its file
            if error.form == agent_spec.observation:
                raise
            wanted = error.form
        if wanted not in (None, agent_spec.observation, self.env.settings.observation):
            self._prepare(agent_spec, wanted)
        if agent_spec.built_in:  # so that loading kernels is not counted as deciding
            with contextlib.suppress(ValueError):  # the episode itself will tell of it
                self.agent.act(self.env.reset(options={"scenario": 0})[0])

    def _prepare(self, agent_spec: AgentSpec, observation: str | None) -> None:
        task = self.task.observed_as(agent_spec.observes, observation) if agent_spec.observes else self.task
        self.env = task.make(observation)
        self.wrapped = task.make_wrapped(None if self._built_in else observation)
        self._agents_env = self.env if self._built_in or not self.wrapped else self.wrapped
        limit = TimeLimit(self.timeout)
        try:
            self.agent = limit.run(lambda: limit.call(self.task.agent, agent_spec, self._agents_env))
        except AgentTimeoutError as error:
            self.agent = _Unbuilt(error)

    @property
    def one_agent(self) -> Any:
        """The agent; in a fleet, that of the first UAV."""
        return next(iter(self.agent.members.values())) if isinstance(self.agent, Team) else self.agent

    @property
    def flying(self) -> Any:
        """The hetenv environment in which the agent's flight takes place."""
        return self.wrapped.base if self.wrapped and not self._built_in else self.env

    def fly(self, options: Mapping[str, Any], watch: Watch = None) -> FlightRecord:
        """Fly the episode that the reset `options` name, and call `watch` after each step."""
        if self.wrapped is None:
            return fly(self.env, self.agent, options, watch, self.timeout)
        if self._built_in:
            return self.wrapped.fly_beside(self.env, self.agent, options, watch)
        self.env.reset(options=dict(options))  # so that figures show this scenario
        return self.wrapped.fly(self.agent, options, watch, self.timeout)

    def run(self, scenario: int) -> Row:
        """Fly a scenario, and return its row of the results."""
        env = self.wrapped or self.env
        for space in getattr(env, "action_spaces", {"": env.action_space}).values():
            space.seed(scenario)
        flown = self.fly({"scenario": scenario})
        row = {"agent": self.name, **self.tags, **self.task.measure(self.env, flown), **self.task.place_of(flown)}
        row |= {} if flown.wrapped_return is None else {"return": flown.wrapped_return}
        return row | {"traceback": flown.traceback} if flown.error else row


def _run_shipped(shipped: bytes, scenario: int) -> Row:
    if getattr(_this_thread, "shipped", None) != shipped:
        _this_thread.runner, _this_thread.shipped = EpisodeRunner(*plugins.unpack(shipped)), shipped
    return _this_thread.runner.run(scenario)


def run_all(work: Sequence[tuple[EpisodeRunner, Sequence[int]]], jobs: int, scheduler: str | None) -> Iterator[Row]:
    """Each agent's scenarios, in the order they finish."""
    if scheduler is None and jobs == 1:
        with threadpool_limits(1):
            for runner, scenarios in work:
                yield from map(runner.run, scenarios)
        return
    shipments = [(plugins.pack(runner.recipe), scenarios) for runner, scenarios in work]
    if scheduler is None:
        import joblib

        calls = (joblib.delayed(_run_shipped)(shipped, s) for shipped, scenarios in shipments for s in scenarios)
        with warnings.catch_warnings():  # joblib takes a larger recording for a leak, and harmlessly renews the worker
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield from joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)(calls)
        return
    yield from _run_on_cluster(shipments, scheduler)


def _run_on_cluster(shipments: Sequence[tuple[bytes, Sequence[int]]], scheduler: str) -> Iterator[Row]:
    with needs("cluster"):
        import distributed
    code = project_checksum()

    def episode(shipped: bytes, scenario: int) -> Any:
        """A local function travels by value, so the scheduler, which unpacks it, needs no hetenv."""
        try:
            from hetenv import packages

            hidden = packages.hidden()
            if not hidden:
                from benchmarks.evaluation import journal, workers
        except ImportError as error:
            raise ImportError(f"{error}. Install the same hetenv on every worker.") from None
        if hidden:
            raise ImportError(hidden.partition(" Rename")[0] + " Start the worker in another folder.")
        if journal.project_checksum() != code:
            raise ImportError("Its hetenv differs from this one. Install the same, and restart the worker.")
        return workers._run_shipped(shipped, scenario)

    with distributed.Client(scheduler, timeout="20s", set_as_default=False) as client:
        if not client.nthreads():
            warnings.warn(f"{scheduler} has no worker yet. Waiting for `dask worker {scheduler}`.", stacklevel=2)
        for shipped, scenarios in shipments:
            futures = client.map(episode, [shipped] * len(scenarios), list(scenarios), pure=False)
            for future in distributed.as_completed(futures, loop=client.loop):
                try:
                    row = future.result()
                except (ValueError, OSError, ImportError, CancelledError, distributed.KilledWorker) as error:
                    raise OSError(f"A Dask worker could not fly an episode: {error}") from error
                yield row
