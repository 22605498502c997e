"""From the ways that users name an environment to its Gymnasium spec."""

import dataclasses
import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
import pettingzoo
from gymnasium.envs.registration import EnvSpec, get_env_id, load_env_creator, parse_env_id

import hetenv
from hetenv import plugins
from hetenv.core.registry import ROAD_ENTRY_POINTS
from hetenv.settings import unknown
from hetenv.traffic.sources import DEFAULT

_OURS = "hetenv/"
_VERSION = re.compile(r"-v(\d+)$", re.IGNORECASE)
_FLEET_NAMES = ("fleet", "mixed")


def registered_id(name: str, ids: Iterable[str]) -> str:
    """The one of `ids` that `name` means. Letter case and `hetenv/` are optional; without `-vN` it is the newest."""
    known: dict[str, str] = {}
    for each in sorted(ids, key=lambda each: (each.startswith(_OURS), parse_env_id(each)[2] or 0)):  # the last wins
        namespace, short, version = parse_env_id(each)
        forms = ((space, short, number) for space in (namespace, None) for number in (version, None))
        known |= {get_env_id(*form).lower(): each for form in forms}
    if (wanted := name.strip().lower()) not in known:
        ours = [key for key, each in known.items() if each.startswith(_OURS) and "/" not in key]
        raise ValueError(unknown("environment", name, ours) + " Name your own as path/to/file.py:Class or module:id.")
    return known[wanted]


def spec_of(env: Any) -> EnvSpec:
    """From an id, a spec, a mission's or environment's class, or `file.py:Class`, `module:Class` or `module:id`."""
    if isinstance(env, str):
        source, _, name = env.rpartition(":")
        if source and hasattr(module := plugins.module(source), name):
            return spec_of(getattr(module, name))
        return gymnasium.spec(name if name in gymnasium.registry else registered_id(name, gymnasium.registry))
    if isinstance(env, EnvSpec):
        return env
    if inspect.isclass(env) and issubclass(env, hetenv.Mission):
        return mission_spec(env.__name__, env)
    if not callable(env):
        raise ValueError(f"env must be an id, or the class of a mission or an environment, not {env!r:.60}.")
    return EnvSpec(re.sub(r"\W", "", plugins.name_of(env)), env)


def mission_spec(env_id: str, mission: type) -> EnvSpec:
    """The spec that `hetenv.register` would give a subclass of `hetenv.Mission`."""
    if missing := sorted(getattr(mission, "__abstractmethods__", ())):
        raise ValueError(f"The mission {mission.__name__} must define {' and '.join(missing)}.")
    single, vector = ROAD_ENTRY_POINTS
    return EnvSpec(env_id, single, vector_entry_point=vector, kwargs={"mission": mission})


def is_built_in(spec: EnvSpec) -> bool:
    """Whether the spec is one of hetenv's own, with no code of a user's in it."""
    homes = [spec.entry_point, *(value.__module__ for value in spec.kwargs.values() if callable(value))]
    plain = spec.namespace == "hetenv" and not (spec.additional_wrappers or spec.max_episode_steps)
    return plain and all(isinstance(home, str) and home.startswith("hetenv.") for home in homes)


def bare(spec: EnvSpec) -> EnvSpec:
    """`spec` without Gymnasium's own wrappers, and with its entry point as an object, which can go to workers."""
    named = spec.entry_point
    entry_point: Any = load_env_creator(named) if isinstance(named, str) else named
    return dataclasses.replace(
        spec, entry_point=entry_point, order_enforce=False, disable_env_checker=True, additional_wrappers=()
    )


def _class_of(env: Any) -> Any:
    """The environment's class, or where a function makes it, one that it made."""
    spec = bare(spec_of(env))
    is_class = inspect.isclass(spec.entry_point) and issubclass(spec.entry_point, gymnasium.Env)
    return spec.entry_point if is_class else gymnasium.make(spec).unwrapped


def is_over_terrain(env: Any) -> bool:
    """Whether the environment that `env` names flies over terrain."""
    return env is not None and not names_fleet(env) and hasattr(_class_of(env), "airspace")


def scene_mission(env: Any) -> Any:
    """The class of the mission that `env` names if that flies over a street scene, and otherwise None."""
    if not env or names_fleet(env):
        return None
    if (mission := spec_of(env).kwargs.get("mission")) is None:
        made = _class_of(env)
        mission = getattr(made, "mission", None) if inspect.isclass(made) else type(getattr(made, "settings", None))
    return mission if getattr(mission, "scene", None) == "urban" else None


def default_traffic(env: Any, settings: Mapping[str, Any] | None = None) -> Any:
    """The traffic that the environment was registered with, or else its mission's own under these `settings`."""
    registered = spec_of(env).kwargs if env and not names_fleet(env) else {}
    if registered.get("traffic") is not None or not (mission := scene_mission(env)):
        return registered.get("traffic") or DEFAULT
    given = {**registered, **(settings or {})}
    own = mission(**{name: given[name] for name in given.keys() & mission.model_fields})
    return own.traffic_if_unnamed()


def usual_agents(env: Any) -> list[str]:
    """The names of those that `hetenv bench` flies over traffic unless told otherwise."""
    if scene_mission(env):
        return ["straight", "static-map", "impact-mpc"]
    return ["straight", "risk-adaptive", "risk-blind", "unified-fvd", "static-map", "impact-mpc"]


def _short(name: str) -> str:
    return _VERSION.sub("", name.strip().lower().removeprefix(_OURS))


def names_fleet(env: Any) -> bool:
    """Whether `env` can only mean a fleet: `Fleet`, `mixed`, or several missions between commas."""
    return isinstance(env, str) and ":" not in env and ("," in env or _short(env) in _FLEET_NAMES)


def fleet_of(env: Any, settings: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The id of the fleet that `env` names, and the settings that this name stands for."""
    if not isinstance(env, str) or ":" in env:
        raise ValueError("A fleet flies the built-in missions only. Leave out uavs to fly your own.")
    names, ids = env.split(","), [each for each in pettingzoo.parallel_registry if each.startswith(f"{_OURS}Fleet-")]
    if {"transit", "drop"} & set(map(_short, names)):
        raise ValueError("A fleet flies over a road. Transit and Drop are for one UAV: leave out uavs.")
    versions = {found[1] for name in names if (found := _VERSION.search(name.strip()))}
    versions |= {str(settings["version"])} if "version" in settings else set()
    if len(versions) > 1:
        raise ValueError(f"A fleet has one version, but {' and '.join(sorted(versions))} were asked for.")
    env_id = registered_id("Fleet" + "".join(f"-v{version}" for version in versions), ids)
    missions = {} if _short(env) == "fleet" else {"mission": ",".join(map(_short, names))}
    return env_id, missions | ({"version": parse_env_id(env_id)[2]} if len(ids) > 1 else {})
