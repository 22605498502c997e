"""Which agents fly which tasks of the suite: a user's own, and the references that do not ship."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.evaluation.agents import AgentSpec, agent_spec, agent_specs, named_agents, specs_of
from benchmarks.evaluation.workers import EpisodeRunner
from benchmarks.suite.scenarios import PlacedTask
from benchmarks.suite.scoring import REFERENCES

_MISSION = "{mission}"


def _is_template(agent: Any) -> bool:
    return isinstance(agent, str | Path) and _MISSION in str(agent)


class SuiteAgents:
    """The `agents` of `run_suite`. `labels` has each one's name in tables, by its name in the results."""

    def __init__(self, agents: Any, timeout: float) -> None:
        self._timeout, self._references = timeout, {name: agent_spec(name) for name in REFERENCES}
        self._templates: dict[str, list[str]] = defaultdict(list)
        plain = []
        for name, agent in named_agents(agents):
            seeds = agent if isinstance(agent, list | tuple) else [agent]
            if seeds and all(map(_is_template, seeds)):
                self._templates[str(agent if name is None else name)] += map(str, seeds)
            else:
                plain.append((name, agent))
        self._plain: dict[str, list[AgentSpec]] = defaultdict(list)
        for spec in specs_of(plain, timeout=timeout) if plain or not self._templates else ():
            self._plain[spec.name].append(spec)
        self.labels = {name: own[0].label for name, own in self._plain.items()} | {
            name: name for name in self._templates
        }
        for name in self._templates.keys() & self._plain.keys():
            raise ValueError(f"Either all training seeds of {name} have {_MISSION} in their paths, or none.")
        for name in self.labels.keys() & self._references.keys():
            if [spec.checksum for spec in self._plain.get(name, ())] != [self._references[name].checksum]:
                raise ValueError(f"{name} is the name of a reference. Give your agent another.")

    def _specs(self, name: str, mission: str) -> list[AgentSpec]:
        if name not in self._templates:
            return self._plain[name]
        filled = [text.replace(_MISSION, mission) for text in self._templates[name]]
        return agent_specs({name: filled}, timeout=self._timeout)

    def work(
        self, tasks: Sequence[PlacedTask], shipped: Collection[str]
    ) -> tuple[list[tuple[EpisodeRunner, Sequence[int]]], list[str]]:
        """Each runner with its scenarios, and a sentence for each agent that cannot be built for some task.

        The references fly all tasks but the `shipped`. If an agent cannot fly any task, its error is raised.
        """
        work: list[tuple[EpisodeRunner, Sequence[int]]] = []
        notes = []
        for name in (name for name in self.labels if name not in REFERENCES):
            refused: dict[str, Exception] = {}
            for placed in tasks:
                try:
                    specs = self._specs(name, placed.design.mission)
                    work += [(EpisodeRunner(placed.task, spec, self._timeout), placed.scenarios) for spec in specs]
                except Exception as error:  # a user's constructor may raise anything
                    refused[placed.name] = error
            if len(refused) == len(tasks):
                raise next(iter(refused.values()))
            notes += [_refusal(name, refused)] if refused else []
        for placed in (placed for placed in tasks if placed.name not in shipped):
            on_scene = placed.task.changed(observation="scene")
            work += [(EpisodeRunner(on_scene, spec), placed.scenarios) for spec in self._references.values()]
        return work, notes


def _refusal(name: str, errors: Mapping[str, Exception]) -> str:
    plain = (ValueError, OSError)
    reasons = (
        str(error) if isinstance(error, plain) else f"{type(error).__name__}: {error}" for error in errors.values()
    )
    return f"{name} cannot fly {', '.join(errors)}, so it has no score for the whole. " + " ".join(
        dict.fromkeys(reasons)
    )
