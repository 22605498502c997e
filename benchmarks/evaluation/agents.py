"""From the ways that users name an agent to something that builds it."""

import copy
import dataclasses
import functools
import glob
import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium

import planners
from benchmarks.evaluation.stable_agents import StableAgent
from benchmarks.evaluation.task import Task, plugin_facts
from benchmarks.evaluation.time_limit import DEFAULT_TIMEOUT, AgentTimeoutError, TimeLimit
from benchmarks.evaluation.tuning import tuned_profiles
from hetenv import cache, plugins
from hetenv.settings import assignments, merged, unknown
from planners.networks import external_files

_FILE_FIRST = re.compile(r"[^=]*\.(onnx|zip|py:\w+)(?=\+|$)", re.IGNORECASE)  # its path may hold a plus
_NAMED = re.compile(r"([^=+:/\\]+)=(.+)")
_PATTERN = re.compile(r"(sb3:|)([^+]*\*[^+]*)(.*)")  # a prefix, a path with a star, and settings
_ENV_NAMES = ("env", "environment")
_PLAIN_TYPES = ("float", "int", "str", "bool", "Path")  # a parameter of such a type is no place for the environment


@dataclasses.dataclass(frozen=True)
class EnvInfo:
    """What a user's agent is built with in place of the environment: no traffic, reward or cost."""

    observation_space: gymnasium.Space
    action_space: gymnasium.Space
    settings: Any
    spec: Any
    airspace: Any  # the static map of terrain; None over roads
    ground_map: Any  # the static map of a road; None over terrain

    @property
    def unwrapped(self) -> "EnvInfo":
        """Itself, so that code written for a Gymnasium environment works."""
        return self


@dataclasses.dataclass(frozen=True)
class AgentSpec:
    """An agent before it is built: its name in the results, and a function from an environment to it."""

    name: str
    build: Callable[[Any], Any]
    observation: str | None  # None: the task's
    checksum: str | None  # of its code and settings; None if that cannot be known, so its runs cannot be resumed
    built_in: bool = False
    bound: bool = False  # it is told the future
    tune: Callable[[Task], "AgentSpec"] | None = None  # gives the agent that flies in its place
    plugins: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # a user's code among a built-in's settings
    observes: int | None = None  # how many numbers a user's model takes
    training_seed: int | None = None  # its place, from 1, among the agents of its name, if there are several
    remake: Callable[[dict[str, Any]], "AgentSpec"] | None = None  # gives it with further settings
    keywords: tuple[str, ...] = ()  # those that a user's class or function takes

    def changed(self, settings: dict[str, Any]) -> "AgentSpec":
        """The same agent under the same name, with these settings too."""
        if not settings or self.remake is None:
            return self
        return dataclasses.replace(self.remake(settings), name=self.name, training_seed=self.training_seed)

    @property
    def label(self) -> str:
        """Its name in tables and figures."""
        return f"{self.name} (bound)" if self.bound else self.name


def agent_specs(agents: Any, terrain: bool = False, timeout: float = DEFAULT_TIMEOUT) -> list[AgentSpec]:
    """From one agent, a list, comma-separated names, or a mapping from names to agents.

    The training seeds of one method share a name: they are a list in the mapping, or each is written `NAME=AGENT`.
    There, a path with `*` stands for all files that match. `timeout` is the seconds that importing a module may take.
    """
    return specs_of(named_agents(agents), terrain, timeout)


def named_agents(agents: Any) -> list[tuple[Any, Any]]:
    """Each of the `agents` of `agent_specs`, after the name that the user gave it, or None."""
    if isinstance(agents, str):
        agents = [name.strip() for name in agents.split(",") if name.strip()]
    return list(agents.items() if isinstance(agents, Mapping) else map(_name_apart, _as_list(agents)))


def specs_of(
    given: Sequence[tuple[Any, Any]], terrain: bool = False, timeout: float = DEFAULT_TIMEOUT
) -> list[AgentSpec]:
    """As `agent_specs`, from what `named_agents` returns."""
    one = functools.partial(agent_spec, terrain=terrain, limit=TimeLimit(timeout))
    groups: list[list[AgentSpec]] = []
    named: dict[str, list[AgentSpec]] = {}
    for name, agent in given:
        if name is None:
            groups.append([one(agent)])
            continue
        if str(name) not in named:
            groups.append(named.setdefault(str(name), []))
        named[str(name)] += [dataclasses.replace(one(seed), name=str(name)) for seed in _seeds_in(name, agent)]
    names = [group[0].name for group in groups]
    if not names or len(set(names)) < len(names):
        raise ValueError(
            f"Name at least one agent, and each only once; got {names}. A dict, or NAME=AGENT, gives agents their "
            "own names."
        )
    for group in groups:
        checksums = [spec.checksum for spec in group if spec.checksum]
        if len(set(checksums)) < len(checksums):
            raise ValueError(f"{group[0].name} has the same agent twice. Give each training seed once.")
    return [
        dataclasses.replace(spec, training_seed=place if len(group) > 1 else None)
        for group in groups
        for place, spec in enumerate(group, 1)
    ]


def _as_list(agents: Any) -> Sequence[Any]:
    return agents if isinstance(agents, list | tuple) else [agents]


def _name_apart(agent: Any) -> tuple[str | None, Any]:
    """From `NAME=AGENT`; the name is None for all else, such as a file with `=` in its path."""
    found = _NAMED.fullmatch(agent) if isinstance(agent, str) else None
    if found is None or any(Path(agent.split(sign)[0]).exists() for sign in "+:"):
        return None, agent
    return found[1].strip(), found[2].strip()


def _seeds_in(name: Any, agents: Any) -> list[Any]:
    """Those of a list, and the files that each pattern in it matches."""
    seeds = []
    for agent in _as_list(agents):
        found = _PATTERN.fullmatch(str(agent)) if isinstance(agent, str | Path) else None
        if found is None or Path(found[2]).exists():
            seeds.append(agent)
        elif paths := sorted(glob.glob(os.path.expanduser(found[2]))):  # noqa: PTH111, PTH207
            seeds += [f"{found[1]}{path}{found[3]}" for path in paths]
        else:
            raise FileNotFoundError(f"No file matches {found[2]}.")
    if not seeds:
        raise ValueError(f"{name} is an empty list. Give it at least one agent.")
    return seeds


def agent_spec(agent: Any, terrain: bool = False, limit: TimeLimit | None = None) -> AgentSpec:
    """From a name, a policy file, an agent, or a class or function that makes one. `limit` is for its import."""
    if hasattr(agent, "predict") and not (hasattr(agent, "act") or inspect.isclass(agent)):
        return _stable(type(agent).__name__, StableAgent.of(agent), None)
    if not isinstance(agent, str | Path):
        return _users(getattr(agent, "__name__", type(agent).__name__), agent, {})
    text = str(agent)
    file = _FILE_FIRST.match(text)
    name, *pairs = [file[0], *text[file.end() :].split("+")[1:]] if file else text.split("+")
    settings = assignments(pairs)
    if name.lower().startswith("sb3:"):
        return _saved_by_sb3(text, Path(name[4:]), settings)
    if name.lower().endswith(".zip"):
        raise ValueError(f"{name} is a pickle, which can run any code. If you trust it, name it as sb3:{name}.")
    if name.lower().endswith(".onnx"):
        return _built_in(text, "ppo", merged(settings, {"network": str(Path(name).absolute())}), terrain)
    if ":" in name:
        return _imported(text, name, settings, limit or TimeLimit(DEFAULT_TIMEOUT))
    return _built_in(text, name.lower(), settings, terrain)


def _stable(name: str, agent: StableAgent, checksum: str | None) -> AgentSpec:
    def build(env: Any) -> StableAgent:
        return copy.copy(agent).fitted_to(env.observation_space)

    return AgentSpec(name, build, agent.observation, checksum, observes=agent.observes)


def _saved_by_sb3(text: str, path: Path, settings: dict[str, Any]) -> AgentSpec:
    for name in settings.keys() - {"normalize"}:
        raise ValueError(unknown("setting", name, ["normalize"]))
    checksum = cache.digest([cache.file_digest(file) for file in (path, *_files_in(settings))])
    return _stable(text, StableAgent.load(path, **settings), checksum)


def _built_in(text: str, name: str, settings: dict[str, Any], terrain: bool = False) -> AgentSpec:
    listing = planners.listing(name, terrain)
    checksum = cache.digest(
        planners.checksum(listing), settings, [cache.file_digest(file) for file in _files_in(settings)]
    )

    def tune(task: Task) -> AgentSpec:
        return _built_in(text, name, {"tuned": tuned_profiles(task)})

    tunes = name == "fixed-offset" and not settings
    build = functools.partial(planners.make, name, **{key: plugins.absolute(value) for key, value in settings.items()})
    code = plugin_facts(settings)
    spec = AgentSpec(text, build, listing.observation, checksum, True, listing.bound, tune if tunes else None, code)
    return dataclasses.replace(spec, remake=lambda more: _built_in(text, name, merged(settings, more), terrain))


def _files_in(settings: dict[str, Any]) -> list[Path]:
    named = [Path(value) for value in settings.values() if isinstance(value, str) and Path(value).is_file()]
    return named + [file for path in named if path.suffix.lower() == ".onnx" for file in external_files(path)]


def _imported(text: str, name: str, settings: dict[str, Any], limit: TimeLimit) -> AgentSpec:
    reference = plugins.absolute(name)
    try:
        maker = limit.run(lambda: limit.call(plugins.load, reference))
    except AgentTimeoutError as error:
        raise ValueError(f"The agent {name!r} cannot be imported: {error}") from None
    code = plugins.checksum(reference)
    checksum = code and cache.digest(code, settings, *map(cache.file_digest, _files_in(settings)))
    if hasattr(maker, "predict") and not (hasattr(maker, "act") or inspect.isclass(maker)):
        return _stable(text, StableAgent.of(maker), checksum)
    return AgentSpec(
        text,
        lambda env: _instance(plugins.load(reference), env, settings),
        getattr(maker, "observation", None),
        checksum,
        remake=lambda more: _imported(text, name, merged(settings, more), TimeLimit(DEFAULT_TIMEOUT)),
        keywords=_keywords(maker),
    )


def _users(name: str, agent: Any, settings: dict[str, Any]) -> AgentSpec:
    if not (callable(agent) or hasattr(agent, "act")):
        raise ValueError(f"{name} is no agent: it needs a method act(observation).")
    return AgentSpec(
        name,
        lambda env: _instance(agent, env, settings),
        getattr(agent, "observation", None),
        None,
        remake=lambda more: _users(name, agent, more),
        keywords=_keywords(agent),
    )


def _keywords(maker: Any) -> tuple[str, ...]:
    """The settings that a class or function takes. An agent that is already built takes none."""
    if not callable(maker) or (hasattr(maker, "act") and not inspect.isclass(maker)):
        return ()
    return tuple(one.name for one in _parameters(maker) if one.name not in _ENV_NAMES)


def _parameters(maker: Any) -> list[inspect.Parameter]:
    """The named ones of a function or class. A constructor with only `*args` and `**kwargs` has its base class's."""
    for candidate in maker.__mro__[:-1] if inspect.isclass(maker) else [maker]:
        every = inspect.signature(candidate).parameters.values()
        named = [one for one in every if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
        if named or not every:
            return named
    return []


def _env_parameter(parameters: list[inspect.Parameter], settings: dict[str, Any]) -> inspect.Parameter | None:
    """The one that asks for the environment: by its name, by its type, or as the first, if it has no other value."""
    for place, one in enumerate(parameters):
        kind = getattr(one.annotation, "__name__", str(one.annotation))
        needs_value = place == 0 and one.default is one.empty and kind not in _PLAIN_TYPES
        if one.name not in settings and (one.name in _ENV_NAMES or re.search(r"Env\b", kind) or needs_value):
            return one
    return None


def _instance(agent: Any, env: Any, settings: dict[str, Any]) -> Any:
    """An agent as it is, or one from a class or function, which gets the environment only if it asks for it."""
    if hasattr(agent, "act") and not inspect.isclass(agent):
        return agent
    parameters, arguments = _parameters(agent), []
    if asking := _env_parameter(parameters, settings):
        maps = (getattr(env, name, None) for name in ("airspace", "ground_map"))
        env_info = EnvInfo(env.observation_space, env.action_space, env.settings, env.spec, *maps)
        if asking is parameters[0] and asking.kind is not asking.KEYWORD_ONLY:
            arguments = [env_info]
        else:
            settings = settings | {asking.name: env_info}
    try:
        inspect.signature(agent).bind(*arguments, **settings)
    except TypeError as error:
        raise ValueError(
            f"{getattr(agent, '__name__', agent)} cannot be built: {error}. Settings follow its name, as +NAME=VALUE."
        ) from None
    made = agent(*arguments, **settings)
    if not hasattr(made, "act"):
        raise ValueError(f"{getattr(agent, '__name__', agent)} is no agent: it needs a method act(observation).")
    return made
