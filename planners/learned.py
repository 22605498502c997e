"""A learned policy, from the ONNX file that `hetenv train` wrote."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from hetenv.core.entries import Entry
from hetenv.settings import Settings, setting
from planners.agent import require_observation
from planners.networks import SHIPPED, Network

KIND = "policy"


class PolicySettings(Settings):
    network: Path | None = setting(None, "A file that `hetenv train` wrote; None: the shipped one")


def layout_of(entries: list[Entry]) -> list[list[Any]]:
    """What a policy must know of its observation, as JSON."""
    return [[entry.name, entry.size, round(entry.low, 6), round(entry.high, 6)] for entry in entries]


def _described(entry: list[Any] | None) -> str:
    return "nothing" if entry is None else "{} ({} from {:g} to {:g})".format(*entry)


class Policy:
    """It decides every `repeat` steps, as it did in training, and holds its action in between."""

    observation = "vector"

    def __init__(self, env_settings: Any, algorithm: str = "", **settings: Any) -> None:
        path = PolicySettings(**settings).network or _shipped(algorithm, env_settings.task_name)
        require_observation(env_settings, self.observation)
        self.network = Network(path, KIND)
        expected, offered = self.network.facts["layout"], layout_of(env_settings.entries())
        if offered[len(expected) :] and offered[len(expected)][0] == "mission":  # trained alone: blind to the fleet
            offered = offered[: len(expected)]
        self._width = sum(size for _, size, _, _ in expected)
        for trained, given in itertools.zip_longest(expected, offered):
            if trained != given:
                raise ValueError(
                    f"{path.name} was trained in {self.network.facts['environment']} on another observation layout: "
                    f"it expects {_described(trained)} where this environment has {_described(given)}. "
                    "Use the settings that it was trained with, or train it again."
                )
        self._repeat = int(self.network.facts["repeat"])
        self.reset()

    def reset(self) -> None:
        self._steps = 0

    def act(self, observation: np.ndarray) -> np.ndarray:
        if self._steps % self._repeat == 0:
            self._action = self.network(observation=np.asarray(observation, np.float32)[None, : self._width])[0]
        self._steps += 1
        return self._action.copy()


def _shipped(algorithm: str, task: str) -> Path:
    if not (path := SHIPPED / f"{algorithm}-{task}.onnx").is_file():
        raise ValueError(f"No {algorithm} policy ships for {task}. `hetenv train {algorithm}` makes one.")
    return path
