"""From the arguments of `evaluate` to what is flown: agents over sources, at each point of a sweep."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from benchmarks.evaluation import environments, outputs, sweeps
from benchmarks.evaluation.agents import AgentSpec, agent_specs
from benchmarks.evaluation.task import Task, named_apart
from benchmarks.evaluation.workers import EpisodeRunner
from benchmarks.evaluation.wrapping import Wrapper
from hetenv.traffic.recording import Recording, Selection
from hetenv.traffic.sources import load_traffic

_CHOOSE_THE_TASK = ("uavs", "terrain")  # settings that decide which others there are


class Stage(NamedTuple):
    """Every agent over every task, at one point of a sweep. A run without a sweep has one stage."""

    tasks: list[Task]
    agents: list[AgentSpec]


@dataclasses.dataclass(frozen=True)
class Request:
    """The arguments of `evaluate` that say where to fly."""

    env: Any
    traffic: Any
    select: Selection
    settings: Mapping[str, Any]
    wrappers: Sequence[Wrapper]

    def tasks(self, settings: Mapping[str, Any], options: Mapping[str, Any]) -> list[Task]:
        """One per recording or map, with further `settings` of the environment and `options` of the source."""
        traffic, settings = self.traffic, sweeps.with_swept(self.settings, settings)
        for source in (settings.get("terrain"), *(traffic if isinstance(traffic, list | tuple) else [traffic])):
            sweeps.with_swept(source if isinstance(source, Mapping) else {}, options)  # refuses what both set
        if options and (settings.get("terrain") is not None or environments.is_over_terrain(self.env)):
            named = settings.get("terrain") or environments.spec_of(self.env or "Terrain").kwargs.get("terrain")
            settings["terrain"] = with_options(named, options)
        elif options and not isinstance(traffic, list | tuple):
            traffic = [traffic or environments.default_traffic(self.env, settings)]
        if isinstance(traffic, list | tuple):
            if not traffic:
                raise ValueError("traffic is an empty list. Name at least one recording.")
            loaded = [self._load(with_options(source, options)) for source in traffic]
            recordings = named_apart(loaded, list(map(_as_named, traffic)))
            tasks = [Task.of(self.env, recording, None, settings, self.wrappers) for recording in recordings]
        else:
            tasks = [Task.of(self.env, traffic, self.select, settings, self.wrappers)]
        for task in tasks:  # it may have been loaded before this call
            outputs.note_inputs(task.source.notes.get("files", ()))
        return tasks

    def _load(self, source: Any) -> Recording:
        """In a list of traffic, a mapping may `select` its own parts."""
        if not isinstance(source, Mapping):
            return load_traffic(source, self.select)
        options = dict(source)
        own = options.pop("select", None)
        return load_traffic(options, self.select if own is None else own)


def _as_named(source: Any) -> Any:
    """What tells a source from another with the same file name."""
    if not isinstance(source, Mapping) or "path" not in source:
        return source
    own = source.get("select")
    parts = ",".join(map(str, own)) if isinstance(own, list | tuple) else own
    return os.fspath(source["path"]) + ("" if own is None else f"@{parts}")


def with_options(source: Any, options: Mapping[str, Any]) -> Any:
    """A source of traffic or terrain that is loaded with these `options`, in place of its own of their names."""
    if not options:
        return source
    if source is not None and not isinstance(source, str | os.PathLike | Mapping):
        raise ValueError(f"To set {', '.join(options)}, name the traffic or terrain. This one is already loaded.")
    return {**(source if isinstance(source, Mapping) else {"path": source}), **options}


def stages_of(request: Request, agents: Any, swept: Mapping[str, list[Any]], timeout: float) -> list[Stage]:
    """One for each combination of the `swept` values. `agents` and `timeout` are those of `evaluate`."""
    tasks = request.tasks({name: swept[name][0] for name in _CHOOSE_THE_TASK if name in swept}, {})
    specs = agent_specs(agents, tasks[0].kind == "terrain", timeout)
    if not swept:
        return [_stage(tasks, specs)]
    known = {"env": [*tasks[0].setting_names(), *_CHOOSE_THE_TASK], "source": tasks[0].option_names()}
    taken: list[Sequence[str]] = [()] * len(specs)
    if any(name.partition(".")[0] not in (*known["env"], *known["source"], "env", "traffic") for name in swept):
        taken = [_setting_names(_stage(tasks[:1], specs).tasks[0], spec, timeout) for spec in specs]
    stages = []
    for number, point in enumerate(sweeps.points_of(swept, **known, agent=sorted(set().union(*taken)))):
        own = [dataclasses.replace(task, point=number) for task in request.tasks(point.env, point.source)]
        changes = [{name: value for name, value in point.agent.items() if name in names} for names in taken]
        stages.append(_stage(own, [spec.changed(change) for spec, change in zip(specs, changes, strict=True)]))
    return stages


def _setting_names(task: Task, spec: AgentSpec, timeout: float) -> Sequence[str]:
    """Those of a built-in agent show only once it is built."""
    if not spec.built_in:
        return spec.keywords
    agent = EpisodeRunner(task, dataclasses.replace(spec, tune=None), timeout).one_agent
    return list(getattr(type(getattr(agent, "settings", None)), "model_fields", ()))


def _stage(tasks: list[Task], specs: list[AgentSpec]) -> Stage:
    tasks = [task.held_out() for task in tasks]
    forms = {spec.observation for spec in specs if not spec.built_in} - {None}
    if len(forms) == 1:  # wrappers that need this form get it in the flights of built-in agents too
        tasks = [task.wrapped_around(*forms) for task in tasks]
    return Stage(tasks, specs)
