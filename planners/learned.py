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


class _Entries:
    """Takes a policy's input from the `vector` observation: by name, and in the bounds that it was trained with."""

    def __init__(self, name: str, facts: dict[str, Any], env_settings: Any) -> None:
        offered, places = {entry.name: entry for entry in env_settings.entries()}, spans(env_settings.entries())
        trained = [Entry(name, "", "", low, high, size) for name, size, low, high in facts["layout"]]
        for entry in trained:
            if entry.name not in offered or offered[entry.name].size != entry.size:
                found = f"has {offered[entry.name].size}" if entry.name in offered else "has none"
                raise ValueError(
                    f"{name} was trained in {facts['environment']} on another observation layout: "
                    f"it reads {entry.size} numbers of {entry.name}, and this environment {found}. "
                    "Use the settings that it was trained with, or train it again."
                )
        given = [offered[entry.name] for entry in trained]
        self._columns = np.r_[tuple(places[entry.name] for entry in trained)]
        (centre, factor), (own_centre, own_factor) = scaling(given), scaling(trained)
        same_bounds = layout_of(given) == layout_of(trained)
        self._rescaling = None if same_bounds else (own_factor / factor, (centre - own_centre) * own_factor)

    def features(self, observation: np.ndarray) -> np.ndarray:
        inputs = np.asarray(observation, np.float32)[self._columns]
        return (np.clip(inputs * self._rescaling[0] + self._rescaling[1], -1, 1) if self._rescaling else inputs)[None]

    def actions(self, outputs: np.ndarray) -> np.ndarray:
        return outputs


def _chooser(name: str, facts: dict[str, Any], env_settings: Any, ground: Any) -> Any:
    from planners.primitives.chooser import Chooser
    from planners.primitives.layout import VERSION

    if ground is None:
        raise ValueError(f"{name} was trained in {facts['environment']}, and flies over traffic only.")
    if facts["primitives"] != VERSION:
        raise ValueError(f"{name} chooses among primitives of version {facts['primitives']}; upgrade hetenv to fly it.")
    return Chooser([env_settings], ground)


class Policy:
    """It decides every `repeat` steps, as it did in training, and holds its action in between.

    Its file tells which `observation` it needs. On the `vector` it gives the action itself, and flies wherever it finds
    its entries. On the `scene` it chooses among motion primitives, for which it reads the static map `ground`.
    `trained_with` holds the settings of its first training task, as JSON, and `varied` all values of those that
    differed in the others.
    """

    def __init__(self, env_settings: Any, ground: Any = None, algorithm: str = "", **settings: Any) -> None:
        self.settings = PolicySettings(**settings)
        path = self.settings.network or _shipped(algorithm, env_settings)
        self.network = Network(path, KIND)
        facts = self.network.facts
        self.observation, self.trained_with = "scene" if "primitives" in facts else "vector", facts.get("settings")
        if "primitives" in facts:
            self._reader = _chooser(path.name, facts, env_settings, ground)
        require_observation(env_settings, self.observation)
        if "primitives" not in facts:
            self._reader = _Entries(path.name, facts, env_settings)
        self.varied, self._repeat = facts.get("varied", {}), int(facts["repeat"])
        self.reset()

    def reset(self) -> None:
        """Forget the action that it holds."""
        self._steps = 0

    def act(self, observation: Any) -> np.ndarray:
        """The action for an observation of its form."""
        if self._steps % self._repeat == 0:
            self._action = self._reader.actions(self.network(observation=self._reader.features(observation)))[0]
        self._steps += 1
        return self._action.copy()


def _shipped(algorithm: str, env_settings: Any) -> Path:
    """The one for the environment's form of observation, or else for the other. The `vector` has one per version."""
    stem, version = f"{algorithm}-{env_settings.task_name}", getattr(env_settings, "version", 0)
    names = [f"{stem}-v{version}" if version else stem]
    if getattr(env_settings, "observe_ground", False):
        names.insert(env_settings.observation != "scene", f"{stem}-scene")
    for name in names:
        if (path := SHIPPED / f"{name}.onnx").is_file():
            return path
    raise ValueError(f"No {algorithm} policy ships for {env_settings.task_name}. `hetenv train {algorithm}` makes one.")
