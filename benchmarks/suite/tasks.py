"""The suite's tasks, their held-out traffic, and training traffic of the same kind."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from hetenv import cache
from hetenv.settings import unknown
from hetenv.traffic import streets
from hetenv.traffic.presets import PRESETS
from hetenv.traffic.recording import Recording
from hetenv.traffic.sources import held_out_road, load_traffic
from hetenv.traffic.streets import scenes

VERSION = 1  # scores of different versions cannot be compared
DRAWS, FLIGHTS_PER_DRAW = 48, 2
MAX_SEED = 2**32
_MAP_DRAWS = 6
_ROAD = {"lanes": 4, "length": 480.0}
_ROADS: dict[str, dict[str, Any]] = {  # a draw lasts just longer than the longest mission over it
    "light": _ROAD | {"duration": 60.0},
    "busy": _ROAD | {"duration": 50.0},
    "stop-and-go": _ROAD | {"duration": 50.0, "oncoming": "none"},
}
_CALM = {"max_wind": 1.0, "gust": 1.0}
_RURAL = _CALM | {"roadside": "sparse"}


class SuiteTask(NamedTuple):
    """An environment with its settings, over one kind of built-in traffic."""

    name: str
    env: str
    traffic: str
    settings: Mapping[str, Any]

    @property
    def mission(self) -> str:
        """The name of its mission, in lower case."""
        return self.env.removeprefix("hetenv/").partition("-")[0].lower()

    @property
    def scene(self) -> str:
        """`road` or `urban`, as `Part.scene`."""
        return "road" if self.traffic in _ROADS else "urban"


TASKS = (  # the first of each mission is also flown over users' recordings
    SuiteTask("inspection-busy", "hetenv/Inspection-v1", "busy", {}),
    SuiteTask("inspection-light", "hetenv/Inspection-v1", "light", _CALM),
    SuiteTask("inspection-stop-and-go", "hetenv/Inspection-v1", "stop-and-go", _CALM),
    SuiteTask("inspection-noisy", "hetenv/Inspection-v1", "light", _CALM | {"position_noise": 1.0, "miss_rate": 0.2}),
    SuiteTask("emergency-light", "hetenv/Emergency-v1", "light", _RURAL | {"view_time": 20.0}),
    SuiteTask("delivery-busy", "hetenv/Delivery-v1", "busy", _RURAL | {"spare_time": 25.0}),
    SuiteTask(
        "delivery-stop-and-go", "hetenv/Delivery-v1", "stop-and-go", _RURAL | {"spare_time": 25.0, "oncoming": "none"}
    ),
    SuiteTask("transit", "hetenv/Transit-v0", "crossroads", {}),
    SuiteTask("drop", "hetenv/Drop-v0", "square", {}),
)


def tasks_named(names: str | Sequence[str] | None) -> list[SuiteTask]:
    """Those with these names or missions, in a list or between commas, in the suite's order. None: all."""
    if names is None:
        return list(TASKS)
    wanted = [name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names) if name.strip()]
    known = dict.fromkeys(name for task in TASKS for name in (task.name, task.mission))
    for name in (name for name in wanted if name not in known):
        raise ValueError(unknown("task", name, known))
    return [task for task in TASKS if task.name in wanted or task.mission in wanted]


def held_out_traffic(task: SuiteTask, seed: int = 0, draws: int = DRAWS) -> Recording:
    """What `task` is scored on: a `train` split for the static map, and `draws` parts as the `test` split.

    Fewer draws are the first of more. Each `seed` simulates other roads, and takes street scenes that seed 0 does not.
    """
    if not 0 <= seed <= MAX_SEED:
        raise ValueError(f"seed must be from 0 to 2**32, not {seed}.")
    if task.scene == "road":
        return held_out_road(task.traffic, **_ROADS[task.traffic], seed=seed, draws=draws, map_draws=_MAP_DRAWS)
    standard, spare = np.split(np.arange(streets.pool_size(task.traffic)), [DRAWS])
    chosen = np.random.default_rng(seed).permutation(spare) if seed else standard
    return streets.held_out(task.traffic, chosen[:draws].tolist())


def design_checksum(task: SuiteTask) -> str:
    """Of all that defines a task of the standard suite, short of code. It builds no traffic."""
    if task.scene == "road":
        return cache.digest(task, DRAWS, FLIGHTS_PER_DRAW, PRESETS[task.traffic], _ROADS[task.traffic], _MAP_DRAWS)
    return cache.digest(task, DRAWS, FLIGHTS_PER_DRAW, cache.file_digest(scenes.path_of(task.traffic)))


def training_keywords(task: str, seed: int = 0, draws: int = 20) -> dict[str, Any]:
    """For `gym.make` and `gym.make_vec`: the settings of a task, over traffic that is never scored on.

    A road is simulated `draws` times from `seed`. A street scene has one public recording, which these do not change.
    Both have a `train` split, which the result names, and a `test` split for validation. Its `id` is the environment's.
    """
    if task not in (named := {each.name: each for each in TASKS}):
        raise ValueError(unknown("task", task, named))
    own = named[task]
    options = _ROADS[own.traffic] | {"seed": seed, "draws": draws} if own.scene == "road" else {}
    return {"id": own.env, "traffic": load_traffic(own.traffic, **options), "split": "train", **own.settings}


def training_env(task: str, seed: int = 0, draws: int = 20, **settings: Any) -> gymnasium.Env:
    """The environment of `training_keywords`, with further `settings` in place of its own."""
    return gymnasium.make(**training_keywords(task, seed, draws) | settings)
