"""Agents for hetenv's environments. They see observations and settings, and nothing else."""

import importlib
from pathlib import Path
from typing import Any, NamedTuple

from hetenv import cache
from hetenv.settings import unknown
from planners.agent import Agent

__all__ = ["AGENTS", "Agent", "checksum", "listing", "make"]


class Listing(NamedTuple):
    module: str
    kind: str
    preset: dict[str, Any]
    observation: str | None = "scene"  # None: any
    bound: bool = False  # it is given the recording, so it shows what is possible and is no contestant


_SAMPLING = ("planners.sampling.planner", "SamplingPlanner")
_LEARNED = ("planners.learned", "Policy")
AGENTS = {
    "straight": Listing("planners.straight", "Straight", {}, observation=None),
    "fixed-offset": Listing("planners.exposure.fixed", "FixedOffset", {}),
    "risk-adaptive": Listing(*_SAMPLING, {}),
    "risk-blind": Listing(*_SAMPLING, {"frozen_risk": 0.47}),
    "unified-fvd": Listing(*_SAMPLING, {"forecast": "unified"}),
    "impact-mpc": Listing("planners.exposure.mpc", "ImpactMpc", {}),
    "oracle": Listing("planners.exposure.oracle", "Oracle", {}, bound=True),
    "ppo": Listing(*_LEARNED, {"algorithm": "ppo"}, observation="vector"),
    "sac": Listing(*_LEARNED, {"algorithm": "sac"}, observation="vector"),
}


def listing(name: str) -> Listing:
    if name not in AGENTS:
        raise ValueError(unknown("agent", name, AGENTS))
    return AGENTS[name]


def make(name: str, env: Any, **settings: Any) -> Agent:
    """The agent called `name`, for the environment `env`. `settings` change the agent's own.

    For a fleet it is a `Team`, which takes and gives dicts.
    """
    entry = listing(name)
    if seats := getattr(env.unwrapped, "seats", None):
        from planners.team import Team

        members = {uav: make(name, seat, **settings) for uav, seat in seats.items()}
        return Team(members, env.unwrapped.settings.separation)  # type: ignore[return-value]
    kind = getattr(importlib.import_module(entry.module), entry.kind)
    return kind(env.unwrapped if entry.bound else env.unwrapped.settings, **entry.preset | settings)


def checksum(name: str) -> str:
    """Of an agent's code, its preset and the shipped weights."""
    shipped = map(cache.file_digest, sorted(Path(__file__).parent.glob("data/*")))
    return cache.digest(cache.code_digest(listing(name).module), listing(name), *shipped)
