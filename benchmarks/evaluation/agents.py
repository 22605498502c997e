"""From the ways that users name an agent to something that builds it."""

import copy
import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Mapping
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

    @property
    def label(self) -> str:
        """Its name in tables and figures."""
        return f"{self.name} (bound)" if self.bound else self.name


def agent_specs(agents: Any, terrain: bool = False, timeout: float = DEFAULT_TIMEOUT) -> list[AgentSpec]:
    """From one agent, a list, comma-separated names, or a mapping from names to agents.

    `timeout` is the seconds that importing a user's module may take.
    """
    one = functools.partial(agent_spec, terrain=terrain, limit=TimeLimit(timeout))
    if isinstance(agents, str):
        agents = [name.strip() for name in agents.split(",") if name.strip()]
    if isinstance(agents, Mapping):
        found = [dataclasses.replace(one(agent), name=str(name)) for name, agent in agents.items()]
    else:
        found = [one(agent) for agent in (agents if isinstance(agents, list | tuple) else [agents])]
    names = [entry.name for entry in found]
    if not names or len(set(names)) < len(names):
        raise ValueError(
            f"Name at least one agent, and each only once; got {names}. A dict gives agents their own names."
        )
    return found


def agent_spec(agent: Any, terrain: bool = False, limit: TimeLimit | None = None) -> AgentSpec:
    """From a name, a policy file, an agent, or a class or function that makes one. `limit` is for its import."""
    if hasattr(agent, "predict") and not (hasattr(agent, "act") or inspect.isclass(agent)):
        return _stable(type(agent).__name__, StableAgent.of(agent), None)
    if not isinstance(agent, str | Path):
        return _users(getattr(agent, "__name__", type(agent).__name__), agent, None)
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
    return AgentSpec(text, build, listing.observation, checksum, True, listing.bound, tune if tunes else None, code)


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
    observation = getattr(maker, "observation", None)
    return AgentSpec(text, lambda env: _instance(plugins.load(reference), env, settings), observation, checksum)


def _users(name: str, agent: Any, checksum: str | None) -> AgentSpec:
    if not (callable(agent) or hasattr(agent, "act")):
        raise ValueError(f"{name} is no agent: it needs a method act(observation).")
    return AgentSpec(name, lambda env: _instance(agent, env, {}), getattr(agent, "observation", None), checksum)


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
