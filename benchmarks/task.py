"""A task: one mission over one recording, with its settings and its suite of scenarios."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import gymnasium

import hetenv
from hetenv.highway.env import RoadEnv
from hetenv.settings import unknown
from hetenv.traffic.recording import Recording, Selection
from hetenv.traffic.sources import Source, load_traffic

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
    """The scenario numbers of a run. A longer run begins with a shorter one, and seeds share no scenario."""
    if not 1 <= episodes <= MAX_EPISODES or not 0 <= seed <= MAX_SEED:
        raise ValueError(
            f"episodes must be from 1 to {MAX_EPISODES:,} and seed from 0 to 2**40, not {episodes} and {seed}."
        )
    return range(seed * MAX_EPISODES, seed * MAX_EPISODES + episodes)


@dataclasses.dataclass(frozen=True)
class Task:
    env_id: str
    recording: Recording
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, env: str, traffic: Source, select: Selection, settings: Mapping[str, Any]) -> "Task":
        return cls(env_id(env), load_traffic(traffic, select), dict(settings))

    def make(self, observation: str | None = None) -> RoadEnv:
        settings = {**self.settings, "observation": observation} if observation else self.settings
        return gymnasium.make(self.env_id, traffic=self.recording, **settings).unwrapped  # type: ignore[return-value]

    def facts(self) -> dict[str, Any]:
        """What identifies the task, as JSON."""
        env = self.make()
        return {
            "hetenv": hetenv.__version__,
            "environment": self.env_id,
            "suite_version": SUITE_VERSION,
            "traffic": self.recording.label,
            "traffic_checksum": self.recording.checksum,
            "parts": [part.name for part in self.recording.parts],
            "models_checksum": env.flights.models_checksum,
            "independent_missions": env.flights.placement.independent_missions,
            "settings": env.settings.model_dump(mode="json"),
        }
