"""A task: one environment over one recording or map, with its settings, scenarios and measures."""

import copy
import dataclasses
import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import gymnasium
from gymnasium.envs.registration import EnvSpec

import hetenv
from benchmarks.evaluation import environments
from benchmarks.evaluation.blocks import Blocks
from benchmarks.evaluation.episodes import FlightRecord
from benchmarks.evaluation.measures import road, scene
from benchmarks.evaluation.wrapping import WrappedEnv, Wrapper, Wrapping
from hetenv import plugins
from hetenv.highway.fleet.settings import FleetSettings, setting_names
from hetenv.overflight.mission import RoadSettings
from hetenv.terrain.elevation import TerrainError
from hetenv.traffic.recording import DT, Recording, Selection
from hetenv.traffic.samples import TrafficError
from hetenv.traffic.sources import DEFAULT, Source, load_traffic
from planners.team import Team

SUITE_VERSION = 1
MAX_EPISODES = 1_000_000
MAX_SEED = 2**40
_FLEET_SIZE = FleetSettings.model_fields["uavs"].default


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


def plugin_facts(given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The `name` and `checksum` of each value that is a user's code. An object's checksum is None: it is unknown."""
    facts = {}
    for role, value in given.items():
        if plugins.is_reference(value) or callable(value):
            name = plugins.name_of(value).rpartition(":")[2]
            facts[role] = {"name": name, "checksum": plugins.checksum(value) if isinstance(value, str) else None}
    return facts


@dataclasses.dataclass(frozen=True)
class Task:
    """One UAV over a road. Other kinds of task change what differs."""

    spec: EnvSpec  # of a plain hetenv environment, without a user's wrappers or subclass
    source: Any  # a `Recording`, or a `Terrain`
    settings: Mapping[str, Any]
    name: str = ""  # of the recording in the results, which a pickled recording does not keep
    split_note: str = ""  # why it is not on the test split, if that was its default
    plugins: Mapping[str, dict[str, Any]] = dataclasses.field(default_factory=dict)  # as `plugin_facts` gives them
    wrapping: Wrapping | None = None  # the user's own reward or observation
    point: int | None = None  # its place in a sweep
    kind: ClassVar[str] = "road"
    source_keyword: ClassVar[str] = "traffic"

    @staticmethod
    def of(
        env: Any,
        traffic: Source | None,
        select: Selection,
        settings: Mapping[str, Any],
        wrappers: Sequence[Wrapper] = (),
    ) -> "Task":
        """From the arguments of `evaluate`. The setting `uavs` makes it a fleet."""
        settings = {name: v for name, v in settings.items() if v is not None or name not in ("terrain", "uavs")}
        settings = {name: plugins.absolute(value) for name, value in settings.items()}
        env, code = env or ("Terrain" if "terrain" in settings else "Inspection"), plugin_facts(settings)
        code |= plugin_facts({f"wrappers[{place}]": wrapper for place, wrapper in enumerate(wrappers)})
        wrappers = [plugins.load(wrapper) if isinstance(wrapper, str) else wrapper for wrapper in wrappers]
        over_terrain = environments.is_over_terrain(env)
        if "terrain" in settings and not over_terrain:
            raise ValueError(f"{plugins.name_of(env)} is flown over traffic. Terrain is for the environment Terrain.")
        if over_terrain and (traffic is not None or select is not None or "uavs" in settings):
            raise ValueError("Terrain is flown by one UAV and without traffic: leave out traffic, select and uavs.")
        if "uavs" in settings or environments.names_fleet(env):
            if wrappers:
                raise ValueError("wrappers are for one UAV. Wrap a fleet's observations in your agent.")
            return dataclasses.replace(FleetTask.named(env, traffic, select, settings), plugins=code)
        spec, kind = environments.spec_of(env), TerrainTask if over_terrain else Task
        named = settings.pop("terrain", traffic)
        if named is None and not over_terrain:
            named = environments.default_traffic(env, settings)
        source = kind._load(spec.kwargs.get(kind.source_keyword), named, select or spec.kwargs.get("select"))
        task = kind(spec, source, settings, "" if over_terrain else source.name, plugins=code)
        if not environments.is_built_in(spec):
            checksum = plugins.checksum(env) if isinstance(env, str) and ":" in env else None
            task = dataclasses.replace(task, plugins=code | {"env": {"name": spec.id, "checksum": checksum}})
        elif not wrappers:
            return task
        return task._with_plain_env(wrappers)

    @staticmethod
    def _load(registered: Any, named: Any, select: Selection) -> Any:
        return load_traffic(next(source for source in (named, registered, DEFAULT) if source is not None), select)

    def _with_plain_env(self, wrappers: Sequence[Wrapper]) -> Self:
        """Part a user's environment into the plain one that it is built on, and what it adds, if anything."""
        selected = {"select": None} if "select" in self.spec.kwargs else {}
        wrapping = Wrapping.of(self.spec, {**self.settings, **selected}, wrappers)
        env = wrapping.make(**{self.source_keyword: self.source})
        base, own = env.unwrapped, env.unwrapped.settings
        settings = {name: getattr(own, name) for name in own.model_fields_set}
        settings |= {name: self.settings[name] for name in settings.keys() & self.settings.keys() & self.plugins.keys()}
        is_plain = env is base and type(base).__module__.startswith("hetenv.") and not wrapping.wrappers
        return dataclasses.replace(
            self, spec=self._plain_spec(type(own)), settings=settings, wrapping=None if is_plain else wrapping
        )

    def _plain_spec(self, settings: type) -> EnvSpec:
        return environments.mission_spec(self.env_id, settings)

    @property
    def env_id(self) -> str:
        """The environment's full id, or the name of a user's class."""
        return self.spec.id

    @property
    def is_known(self) -> bool:
        """Whether its facts tell it from every other task: all of the user's code in it has a checksum."""
        return all(code["checksum"] for code in self.plugins.values())

    def setting_names(self) -> list[str]:
        """All that its environment can be set to."""
        mission = self.spec.kwargs.get("mission") or environments.bare(self.spec).entry_point.mission  # type: ignore[union-attr]
        return list(mission.model_fields)

    def option_names(self) -> list[str]:
        """All that its source can be loaded with."""
        from hetenv.traffic.readers.options import ReadOptions

        return list((type(self.source.simulation) if self.source.simulation else ReadOptions).model_fields)

    def changed(self, **settings: Any) -> Self:
        """The same task with these settings too."""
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
                f"The test split of {self.source.name} holds no mission, so all of it is flown. An agent that was "
                "trained or tuned on it is scored on its training data."
            )
            return dataclasses.replace(self.changed(split="all"), split_note=note)
        return test

    @property
    def keywords(self) -> dict[str, Any]:
        """For `gym.make` and `gym.make_vec` of its `spec`."""
        return {self.source_keyword: self.source, **self.settings}

    def batch(self, about: int) -> int:
        """A number of environments that `gym.make_vec` takes."""
        return max(about, 1)

    def make(self, observation: str | None = None) -> Any:
        """Its plain environment, with this form of the observation; None: the task's own."""
        return (self.changed(observation=observation) if observation else self)._made()

    def observed_as(self, numbers: int, observation: str | None) -> Self:
        """The task for a model that observes so many numbers: one from `-v0` is shown what `-v0` shows."""
        env = self.make(observation)
        space = env.observation_space(env.possible_agents[0]) if self.kind == "fleet" else env.observation_space
        if self.wrapping or self.kind == "terrain" or numbers % gymnasium.spaces.flatdim(space) == 0:
            return self
        in_v0 = {name: RoadSettings.version_0[name] for name in ("observe_ground", "scene_vehicles")}
        return self.changed(**in_v0 | dict(self.settings))

    def _made(self) -> Any:
        return gymnasium.make(self.spec, **self.keywords).unwrapped

    def wrapped_around(self, observation: str | None) -> Self:
        """The task whose wrappers get this form of the observation, unless its settings name one."""
        if self.wrapping is None or observation in (None, "vector") or "observation" in self.settings:
            return self
        wrapping = dataclasses.replace(self.wrapping, keywords={**self.wrapping.keywords, "observation": observation})
        return dataclasses.replace(self.changed(observation=observation), wrapping=wrapping)

    def make_wrapped(self, observation: str | None = None) -> WrappedEnv | None:
        """The user's environment, if it has its own reward or observation. `observation` is the form beneath that."""
        if self.wrapping is None:
            return None
        keywords = {self.source_keyword: self.source, "split": self.settings.get("split", "all")}
        env = WrappedEnv(self.wrapped_around(observation).wrapping or self.wrapping, **keywords)
        over_terrain = self.kind == "terrain"
        flown_over = env.base.terrain if over_terrain else env.base.recording
        asked_for = self.source if over_terrain else env.settings.load_traffic(self.source)
        if (flown_over.checksum, env.settings.split) != (asked_for.checksum, keywords["split"]):
            raise ValueError(f"{self.env_id} must pass its keywords on to a hetenv environment, but drops some.")
        return env

    def agent(self, agent_spec: Any, env: Any) -> Any:
        """Build the agent of an `AgentSpec` for `env`, after tuning it to this task if it asks for that."""
        return (agent_spec.tune(self) if agent_spec.tune else agent_spec).build(env)

    def measure(self, env: Any, flown: FlightRecord) -> dict[str, Any]:
        """A flight's row of the results. It may fly `env` again."""
        return road.measure(env, flown)

    def place_of(self, flown: FlightRecord) -> dict[str, str]:
        """The columns that name the recording of a flight, and its part."""
        frame = int(flown.states["frame"].flat[0])
        return {"traffic": self.name, "part": next(p.name for p in self.source.parts if frame in p.span())}

    def facts(self) -> dict[str, Any]:
        """What identifies the task, as JSON."""
        env = self.make()
        common = {"hetenv": hetenv.__version__, "kind": self.kind, "environment": self.env_id}
        note = {"split_note": self.split_note} if self.split_note else {}
        return common | {"suite_version": SUITE_VERSION} | self._own_facts(env) | note

    def _own_facts(self, env: Any) -> dict[str, Any]:
        maps = {"maps": scene.packed_maps(env)} if env.settings.scene == "urban" else {}
        return {
            **maps,
            "traffic": self.source.label,
            "traffic_checksum": self.source.checksum,
            "parts": [part.name for part in self.source.parts],
            "models_checksum": env.models_checksum,
            "independent_missions": env.placement.independent_missions,
            "mission_s": round(env.placement.mission_steps * DT, 1),
            "block_s": Blocks.of(env.placement).seconds,
            "takes_draws": hasattr(self.source.simulation, "draws"),
            "settings": env.settings.model_dump(mode="json"),
        } | ({"missing_traffic": lack} if (lack := self.source.missing_traffic) else {})


class FleetTask(Task):
    """Several UAVs over a road, each with its own copy of the agent."""

    kind = "fleet"

    @classmethod
    def named(cls, env: Any, traffic: Source | None, select: Selection, settings: dict[str, Any]) -> Self:
        """`env` is `Fleet`, `mixed`, or one or several missions, with or without a version."""
        from hetenv.highway.fleet.vector import SPEC

        (env_id, implied), recording = environments.fleet_of(env, settings), cls._load(None, traffic, select)
        spec = dataclasses.replace(SPEC, id=env_id)
        return cls(spec, recording, {"uavs": _FLEET_SIZE, **implied, **settings}, recording.name)

    def setting_names(self) -> list[str]:
        """All that a fleet can be set to."""
        return setting_names("mixed")

    def batch(self, about: int) -> int:
        """A number of UAVs that is made of whole fleets."""
        return max(about // self.settings["uavs"], 1) * self.settings["uavs"]

    def _made(self) -> Any:
        return hetenv.parallel_env(**self.keywords)

    def alone(self, view: Any) -> Task:
        """The task of one UAV without its fleet."""
        fleets_own = {"mission", *FleetSettings.model_fields.keys() - RoadSettings.model_fields.keys()}
        known = {name: self.settings[name] for name in self.settings.keys() & type(view.settings).model_fields}
        known = {name: value for name, value in known.items() if name not in fleets_own}
        spec = environments.spec_of(f"{view.settings.mission}-v{self.spec.version}")
        return Task(spec, self.source, known, plugins=self.plugins)

    def agent(self, agent_spec: Any, env: Any) -> Team:
        """One agent per UAV, joined into one that takes and gives dicts."""

        def member(view: Any) -> Any:
            built = self.alone(view).agent(agent_spec, view) if agent_spec.tune else agent_spec.build(view)
            return built if agent_spec.built_in else copy.deepcopy(built)  # a user's may be one object for all

        return Team({name: member(view) for name, view in env.agent_views.items()}, env)

    def measure(self, env: Any, flown: FlightRecord) -> dict[str, Any]:
        """A fleet's row of the results, with means per UAV."""
        return road.measure_fleet(env, flown, self.changed(collision_distance=0).make)

    def _own_facts(self, env: Any) -> dict[str, Any]:
        settings = {name: value for own in env.missions[::-1] for name, value in own.model_dump(mode="json").items()}
        return super()._own_facts(env) | {"settings": settings, "missions": [own.mission for own in env.missions]}


class TerrainTask(Task):
    """One UAV over a map."""

    kind, source_keyword = "terrain", "terrain"

    @staticmethod
    def _load(registered: Any, named: Any, select: Selection) -> Any:
        return hetenv.load_terrain(*[source for source in (named, registered) if source is not None][:1])

    def _plain_spec(self, settings: type) -> EnvSpec:
        return dataclasses.replace(environments.spec_of("Terrain"), id=self.env_id, kwargs={})

    def setting_names(self) -> list[str]:
        """All that its environment can be set to."""
        from hetenv.terrain.settings import TerrainSettings

        return list(TerrainSettings.model_fields)

    def option_names(self) -> list[str]:
        """All that a map can be loaded with."""
        from hetenv.terrain.options import GeneratedOptions, TerrainOptions

        return [*TerrainOptions.model_fields, *GeneratedOptions.model_fields]

    @functools.cached_property
    def _references(self) -> Any:
        from benchmarks.evaluation.measures.references import References

        return References(self.make("scene"))

    def measure(self, env: Any, flown: FlightRecord) -> dict[str, Any]:
        """A flight's row of the results, with the length of a reference path."""
        from benchmarks.evaluation.measures import terrain

        return terrain.measure(env, flown, self._references)

    def place_of(self, flown: FlightRecord) -> dict[str, str]:
        """No columns, since a run has one map."""
        return {}

    def _own_facts(self, env: Any) -> dict[str, Any]:
        return {
            "terrain": self.source.label,
            "terrain_checksum": self.source.checksum,
            "settings": env.settings.model_dump(mode="json"),
        }
