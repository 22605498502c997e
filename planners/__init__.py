"""Agents for hetenv's environments. They see observations, settings and the static map, and nothing else."""

import importlib
from pathlib import Path
from typing import Any, NamedTuple

from hetenv import cache
from hetenv.settings import unknown
from planners.agent import Agent

__all__ = ["AGENTS", "TERRAIN_AGENTS", "Agent", "checksum", "listing", "make"]


class Listing(NamedTuple):
    """Where a built-in agent's class is, the settings that make it this agent, and what it is built with."""

    module: str
    kind: str
    preset: dict[str, Any]
    observation: str | None = "scene"  # None: any
    bound: bool = False  # it is given the recording, so it shows what is possible and is no contestant
    reads_map: bool = False


_SAMPLING = ("planners.sampling.planner", "SamplingPlanner")
_LEARNED = ("planners.learned", "Policy")
AGENTS = {
    "straight": Listing("planners.straight", "Straight", {}, observation=None),
    "fixed-offset": Listing("planners.mpc.fixed", "FixedOffset", {}),
    "risk-adaptive": Listing(*_SAMPLING, {}),
    "risk-blind": Listing(*_SAMPLING, {"frozen_risk": 0.47}),
    "unified-fvd": Listing(*_SAMPLING, {"forecast": "unified"}),
    "static-map": Listing("planners.mpc.static", "StaticMap", {}, reads_map=True),
    "impact-mpc": Listing("planners.mpc.planner", "ImpactMpc", {}, reads_map=True),
    "oracle": Listing("planners.mpc.oracle", "Oracle", {}, bound=True),
    "ppo": Listing(*_LEARNED, {"algorithm": "ppo"}, reads_map=True),
    "sac": Listing(*_LEARNED, {"algorithm": "sac"}, observation="vector"),
}
TERRAIN_AGENTS = {
    "straight": Listing("planners.terrain.astar", "Straight", {}, reads_map=True),
    "astar": Listing("planners.terrain.astar", "AStar", {}, reads_map=True),
    "rrt-star": Listing("planners.terrain.rrt", "Ompl", {}, reads_map=True),
    "swarm": Listing("planners.terrain.swarm", "Swarm", {}, reads_map=True),
    **{name: Listing(*_LEARNED, {"algorithm": name}, "vector") for name in ("pgd", "ddpg", "td3", "sac", "ppo")},
}


def listing(name: str, terrain: bool = False) -> Listing:
    """That of the agent called `name`, over roads or over terrain; or an error that names the known ones."""
    agents, others = (TERRAIN_AGENTS, AGENTS) if terrain else (AGENTS, TERRAIN_AGENTS)
    if name not in agents:
        elsewhere = f"{name} does not fly over {'terrain' if terrain else 'roads'}. " * (name in others)
        raise ValueError(elsewhere + unknown("agent", name, agents))
    return agents[name]


def make(name: str, env: Any, **settings: Any) -> Agent:
    """The agent called `name`, for the environment `env`. `settings` change the agent's own.

    For a fleet it is a `Team`, which takes and gives dicts.
    """
    over_terrain = getattr(env.unwrapped, "airspace", None) is not None
    entry = listing(name, over_terrain)
    if views := getattr(env.unwrapped, "agent_views", None):
        from planners.team import Team

        members = {uav: make(name, view, **settings) for uav, view in views.items()}
        return Team(members, env)  # type: ignore[return-value]
    kind = getattr(importlib.import_module(entry.module), entry.kind)
    given = [
        env.unwrapped if entry.bound else env.unwrapped.settings,
        *([env.unwrapped.airspace if over_terrain else env.unwrapped.ground_map] if entry.reads_map else []),
    ]
    agent = kind(*given, **entry.preset | settings)
    if getattr(agent, "forecasting", None):
        agent.history_of = env.unwrapped.history_of
    return agent


def checksum(entry: Listing) -> str:
    """Of an agent's code, its preset and the shipped weights."""
    shipped = map(cache.file_digest, sorted(Path(__file__).parent.glob("data/*")))
    return cache.digest(cache.code_digest(entry.module), entry, *shipped)
