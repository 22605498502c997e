"""A task: one environment over one ground, with its settings, its suite of scenarios and its way to be measured."""

import copy
import dataclasses
import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import gymnasium

import hetenv
from benchmarks.evaluation.episodes import FlightRecord
from benchmarks.evaluation.measures import road
from hetenv.highway.fleet.settings import FleetSettings
from hetenv.overflight.mission import RoadSettings
from hetenv.settings import unknown
from hetenv.terrain.elevation import TerrainError
from hetenv.traffic.recording import Recording, Selection
from hetenv.traffic.samples import TrafficError
from hetenv.traffic.sources import DEFAULT, Source, load_traffic
from planners.team import Team

SUITE_VERSION = 1
MAX_EPISODES = 1_000_000
MAX_SEED = 2**40


def env_id(name: str) -> str:
    """From `Inspection`, in any letter case, or the whole id."""
    ids = {
        i.removeprefix("hetenv/").removesuffix("-v0").lower(): i for i in gymnasium.registry if i.startswith("hetenv/")
    }
    short = name.lower().removeprefix("hetenv/").removesuffix("-v0")
    if short not in ids:
        raise ValueError(unknown("environment", name, ids))
    return ids[short]


def suite(episodes: int, seed: int) -> range:
    """The scenario numbers of a run. A longer run begins with a shorter one, and seeds share no number."""
    if not 1 <= episodes <= MAX_EPISODES or not 0 <= seed <= MAX_SEED:
        raise ValueError(
            f"episodes must be from 1 to {MAX_EPISODES:,} and seed from 0 to 2**40, not {episodes} and {seed}."
        )
    return range(seed * MAX_EPISODES, seed * MAX_EPISODES + episodes)


def named_apart(recordings: Sequence[Recording], sources: Sequence[Any]) -> list[Recording]:
    """Recordings that share a name are renamed: as their `sources` name them, and if need be with a number."""
    if len({(recording.name, recording.checksum, recording.parts) for recording in recordings}) < len(recordings):
        raise ValueError("The same traffic was given twice. Give each recording once.")
    own = [recording.name for recording in recordings]
    names = [
        os.fspath(source) if own.count(name) > 1 and isinstance(source, str | os.PathLike) else name
        for name, source in zip(own, sources, strict=True)
    ]
    names = [f"{name} ({number})" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]
    return [dataclasses.replace(recording, name=name) for recording, name in zip(recordings, names, strict=True)]


@dataclasses.dataclass(frozen=True)
class Task:
    """One UAV over a road. Other kinds of task change what differs."""

    env_id: str
    ground: Any  # a `Recording`, or a `Terrain`
    settings: Mapping[str, Any]
    name: str = ""  # of the recording in the results, which a pickled recording does not keep
    split_note: str = ""  # why it is not on the test split, if that was its default
    kind: ClassVar[str] = "road"
    ground_keyword: ClassVar[str] = "traffic"

    @staticmethod
    def of(env: str | None, traffic: Source | None, select: Selection, settings: Mapping[str, Any]) -> "Task":
        """The setting `uavs` makes it a fleet, whose `env` may also be `mixed` or several missions."""
        settings = {name: v for name, v in settings.items() if v is not None or name not in ("terrain", "uavs")}
        env = env or ("Terrain" if "terrain" in settings else "Inspection")
        if "terrain" in settings or env.lower().removeprefix("hetenv/").startswith("terrain"):
            return TerrainTask.over(env, traffic, select, dict(settings))
        recording = load_traffic(DEFAULT if traffic is None else traffic, select)
        if "uavs" in settings:
            return FleetTask("hetenv/Fleet-v0", recording, {"mission": env, **settings}, recording.name)
        return Task(env_id(env), recording, dict(settings), recording.name)

    def changed(self, **settings: Any) -> Self:
        return dataclasses.replace(self, settings={**self.settings, **settings})

    def held_out(self) -> Self:
        """The task on its test split, unless it names a split or its own route. Where no mission fits, on all of it."""
        if self.settings.get("split") is not None:
            return self
        if self.settings.get("route") is not None:
            return self.changed(split="all")
        try:
            (test := self.changed(split="test")).make()
        except (TrafficError, TerrainError):
            note = (
                f"The test split of {self.ground.name} holds no mission, so all of it is flown. An agent that was "
                "trained or tuned on it is scored on its training data."
            )
            return dataclasses.replace(self.changed(split="all"), split_note=note)
        return test

    @property
    def keywords(self) -> dict[str, Any]:
        return {self.ground_keyword: self.ground, **self.settings}

    @property
    def vector_id(self) -> Any:
        """For `gym.make_vec`."""
        return self.env_id

    def batch(self, about: int) -> int:
        """A number of environments that `gym.make_vec` takes."""
        return max(about, 1)

    def make(self, observation: str | None = None) -> Any:
        return (self.changed(observation=observation) if observation else self)._made()

    def _made(self) -> Any:
        return gymnasium.make(self.env_id, **self.keywords).unwrapped

    def agent(self, agent_spec: Any, env: Any) -> Any:
        return (agent_spec.tune(self) if agent_spec.tune else agent_spec).build(env)

    def measure(self, env: Any, flown: FlightRecord) -> dict[str, Any]:
        return road.measure(env, flown)

    def place_of(self, flown: FlightRecord) -> dict[str, str]:
        """The columns that name the recording of a flight, and its part."""
        frame = int(flown.states["frame"].flat[0])
        return {"traffic": self.name, "part": next(p.name for p in self.ground.parts if frame in p.span())}

    def facts(self) -> dict[str, Any]:
        """What identifies the task, as JSON."""
        env = self.make()
        common = {"hetenv": hetenv.__version__, "kind": self.kind, "environment": self.env_id}
        note = {"split_note": self.split_note} if self.split_note else {}
        return common | {"suite_version": SUITE_VERSION} | self._own_facts(env) | note

    def _own_facts(self, env: Any) -> dict[str, Any]:
        return {
            "traffic": self.ground.label,
            "traffic_checksum": self.ground.checksum,
            "parts": [part.name for part in self.ground.parts],
            "models_checksum": env.models_checksum,
            "independent_missions": env.placement.independent_missions,
            "settings": env.settings.model_dump(mode="json"),
        } | ({"missing_traffic": lack} if (lack := self.ground.missing_traffic) else {})


class FleetTask(Task):
    kind = "fleet"

    @property
    def vector_id(self) -> Any:
        from hetenv.highway.fleet.vector import SPEC

        return SPEC

    def batch(self, about: int) -> int:
        return max(about // self.settings["uavs"], 1) * self.settings["uavs"]

    def _made(self) -> Any:
        return hetenv.parallel_env(**self.keywords)

    def alone(self, view: Any) -> Task:
        """The task of one UAV without its fleet."""
        fleets_own = {"mission", *FleetSettings.model_fields.keys() - RoadSettings.model_fields.keys()}
        known = {name: self.settings[name] for name in self.settings.keys() & type(view.settings).model_fields}
        known = {name: value for name, value in known.items() if name not in fleets_own}
        return Task(env_id(view.settings.mission), self.ground, known)

    def agent(self, agent_spec: Any, env: Any) -> Team:
        def member(view: Any) -> Any:
            built = self.alone(view).agent(agent_spec, view) if agent_spec.tune else agent_spec.build(view)
            return built if agent_spec.built_in else copy.deepcopy(built)  # a user's may be one object for all

        return Team({name: member(view) for name, view in env.agent_views.items()}, env.settings.separation)

    def measure(self, env: Any, flown: FlightRecord) -> dict[str, Any]:
        return road.measure_fleet(env, flown, self.changed(collision_distance=0).make)

    def _own_facts(self, env: Any) -> dict[str, Any]:
        settings = {name: value for own in env.missions[::-1] for name, value in own.model_dump(mode="json").items()}
        return super()._own_facts(env) | {"settings": settings, "missions": [own.mission for own in env.missions]}


class TerrainTask(Task):
    kind, ground_keyword = "terrain", "terrain"

    @classmethod
    def over(cls, env: str, traffic: Source | None, select: Selection, settings: dict[str, Any]) -> "TerrainTask":
        if env_id(env) != "hetenv/Terrain-v0":
            raise ValueError(f"{env} is flown over traffic. Terrain is for the environment Terrain.")
        if traffic is not None or select is not None or "uavs" in settings:
            raise ValueError("Terrain is flown by one UAV and without traffic: leave out traffic, select and uavs.")
        return cls(
            env_id(env), hetenv.load_terrain(*([settings.pop("terrain")] if "terrain" in settings else [])), settings
        )

    @functools.cached_property
    def _references(self) -> Any:
        from benchmarks.evaluation.measures.references import References

        return References(self.make("scene"))

    def measure(self, env: Any, flown: FlightRecord) -> dict[str, Any]:
        from benchmarks.evaluation.measures import terrain

        return terrain.measure(env, flown, self._references)

    def place_of(self, flown: FlightRecord) -> dict[str, str]:
        return {}

    def _own_facts(self, env: Any) -> dict[str, Any]:
        return {
            "terrain": self.ground.label,
            "terrain_checksum": self.ground.checksum,
            "settings": env.settings.model_dump(mode="json"),
        }
