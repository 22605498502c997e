"""A learned policy, from the ONNX file that `hetenv train` wrote."""

from pathlib import Path
from typing import Any

import numpy as np

from hetenv.core.entries import Entry, scaling, spans
from hetenv.settings import Settings, setting
from planners.agent import require_observation
from planners.networks import SHIPPED, Network

KIND = "policy"


class PolicySettings(Settings):
    """The settings of a learned policy."""

    network: Path | None = setting(None, "A file that `hetenv train` wrote; None: the shipped one")


def layout_of(entries: list[Entry]) -> list[list[Any]]:
    """What a policy must know of its observation, as JSON."""
    return [[entry.name, entry.size, round(entry.low, 6), round(entry.high, 6)] for entry in entries]


class Policy:
    """It decides every `repeat` steps, as it did in training, and holds its action in between.

    It reads the observation's entries by name, in the bounds that it was trained with, so it flies in any environment
    that has them. `trained_with` holds the settings of the environment that it was trained in, as JSON.
    """

    observation = "vector"

    def __init__(self, env_settings: Any, algorithm: str = "", **settings: Any) -> None:
        self.settings = PolicySettings(**settings)
        path = self.settings.network or _shipped(algorithm, env_settings)
        require_observation(env_settings, self.observation)
        self.network = Network(path, KIND)
        self.trained_with = self.network.facts.get("settings")
        offered, places = {entry.name: entry for entry in env_settings.entries()}, spans(env_settings.entries())
        trained = [Entry(name, "", "", low, high, size) for name, size, low, high in self.network.facts["layout"]]
        for entry in trained:
            if entry.name not in offered or offered[entry.name].size != entry.size:
                found = f"has {offered[entry.name].size}" if entry.name in offered else "has none"
                raise ValueError(
                    f"{path.name} was trained in {self.network.facts['environment']} on another observation layout: "
                    f"it reads {entry.size} numbers of {entry.name}, and this environment {found}. "
                    "Use the settings that it was trained with, or train it again."
                )
        given = [offered[entry.name] for entry in trained]
        self._columns = np.r_[tuple(places[entry.name] for entry in trained)]
        (centre, factor), (own_centre, own_factor) = scaling(given), scaling(trained)
        same_bounds = layout_of(given) == layout_of(trained)
        self._rescaling = None if same_bounds else (own_factor / factor, (centre - own_centre) * own_factor)
        self._repeat = int(self.network.facts["repeat"])
        self.reset()

    def reset(self) -> None:
        """Forget the action that it holds."""
        self._steps = 0

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The action for a `vector` observation."""
        if self._steps % self._repeat == 0:
            inputs = np.asarray(observation, np.float32)[self._columns]
            if self._rescaling:
                inputs = np.clip(inputs * self._rescaling[0] + self._rescaling[1], -1, 1)
            self._action = self.network(observation=inputs[None])[0]
        self._steps += 1
        return self._action.copy()


def _shipped(algorithm: str, env_settings: Any) -> Path:
    """Over roads there is one for each version of the environment."""
    version = f"-v{env_settings.version}" if getattr(env_settings, "version", 0) else ""
    if not (path := SHIPPED / f"{algorithm}-{env_settings.task_name}{version}.onnx").is_file():
        raise ValueError(
            f"No {algorithm} policy ships for {env_settings.task_name}. `hetenv train {algorithm}` makes one."
        )
    return path
