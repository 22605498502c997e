"""Tasks with random roads, weather, aircraft and sensors, so that a policy can learn nothing by heart."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from benchmarks.evaluation.environments import default_traffic
from benchmarks.evaluation.task import Task
from hetenv.traffic.presets import PRESETS, SimulatedTraffic
from hetenv.traffic.sources import load_traffic
from hetenv.traffic.streets.scenes import SCENES

_ROADS = ("light", "busy", "stop-and-go", "light", "busy", "stop-and-go", "light", "congested")
_DRAWS: dict[str, Any] = {"draws": 3, "duration": 110.0, "length": 560.0}  # two to fit, and one to validate
_AIRCRAFT = (
    {"mass": 1.4, "frontal_area": 0.05, "span": 0.4, "cruise_speed": 12.0, "max_speed": 14.0, "max_acceleration": 4.0},
    {"mass": 8.0, "frontal_area": 0.22, "span": 1.1, "cruise_speed": 15.0, "max_speed": 18.0, "max_acceleration": 2.5},
)
_RANGES = {"deadline_factor": (1.1, 1.35), "view_time": (8.0, 24.0)}
_SPARE_TIME = (0.8, 1.8)  # times the mission's own
_FIRST_SEED = 2**31  # of the simulations: far from those that users choose


def _road(number: int, random: np.random.Generator) -> tuple[Any, str]:
    """A recording, and the setting `oncoming`. Where none is simulated, some may be assumed, as over real roads."""
    preset = _ROADS[number % len(_ROADS)]
    usual, side = (
        SimulatedTraffic(**PRESETS[preset]),
        str(random.choice(["left", "right", "none"], p=[0.6, 0.15, 0.25])),
    )
    options: dict[str, Any] = {
        "lanes": int(random.choice([2, 3, 4, 5, 6], p=[0.1, 0.2, 0.35, 0.25, 0.1])),
        "flow": round(usual.flow * random.uniform(*(0.4, 1.4) if preset == "light" else (0.8, 1.1))),
        "speed_limit": round(usual.speed_limit * random.uniform(0.75, 1.15)),
        "oncoming": side if random.random() < 0.7 else "none",
        "seed": _FIRST_SEED + int(random.integers(_FIRST_SEED)),
    }
    return load_traffic(preset, **_DRAWS, **options), side


def _conditions(random: np.random.Generator) -> dict[str, Any]:
    max_wind, gust = ((1.0, 1.0), (3.0, 2.0), (5.0, 1.5))[random.choice(3, p=[0.5, 0.4, 0.1])]
    noisy, aircraft = random.random() < 0.2, random.choice(3, p=[0.1, 0.1, 0.8])
    return (
        {"max_wind": max_wind, "gust": gust}
        | {"roadside": str(random.choice(["light", "sparse", "suburban"], p=[0.1, 0.4, 0.5]))}
        | ({"position_noise": round(random.uniform(0.3, 1.2), 1), "miss_rate": 0.2} if noisy else {})
        | ({"aircraft": _AIRCRAFT[aircraft]} if aircraft < len(_AIRCRAFT) else {})
    )


def varied_tasks(env: Any, count: int, seed: int, settings: Mapping[str, Any]) -> list[Task]:
    """`count` tasks of the environment `env`, which `settings` hold for. One seed gives all missions the same roads.

    Street scenes cannot be simulated without SUMO, so an urban mission takes the built-in ones in turn, its own most.
    """
    own = default_traffic(env)
    scenes, tasks = [own, own, *sorted(SCENES.keys() - {own})], []
    for number in range(count):
        random = np.random.default_rng([seed, number])
        traffic, side = (scenes[number % len(scenes)], None) if own in SCENES else _road(number, random)
        plain = Task.of(env, traffic, None, settings)
        drawn = _conditions(random) | {"oncoming": side}
        drawn |= {name: round(random.uniform(*bounds), 2) for name, bounds in _RANGES.items()}
        if spare_time := getattr(plain.make().settings, "spare_time", None):
            drawn["spare_time"] = round(spare_time * random.uniform(*_SPARE_TIME))
        known = {name: value for name, value in drawn.items() if name in plain.setting_names()}
        tasks.append(plain.changed(**known | dict(plain.settings)))
    return tasks
