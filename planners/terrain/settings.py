"""The settings of the terrain's path planners."""

from typing import Literal

from hetenv.settings import Settings, setting


class SearchSettings(Settings):
    """The settings of `astar`."""

    spacing: float = setting(
        1.0, "Between the lattice's columns, in scales; wider on legs over 100 scales", ge=0.25, le=10
    )
    rounds: int = setting(60, "Of shortening the path", ge=0, le=10_000)


class OmplSettings(Settings):
    """The settings of `rrt-star`."""

    planner: Literal["RRTstar", "BITstar"] = setting("RRTstar", "OMPL's planner")
    seconds: float = setting(0.5, "Processor time for a mission, shared among its legs, s", gt=0, le=3600)
    order: Literal["straight", "astar"] = setting("straight", "Whose order of the points it flies")


class SwarmSettings(Settings):
    """The settings of `swarm`."""

    waypoints: int = setting(3, "Per leg", ge=1, le=20)
    particles: int = setting(40, "Of the swarm", ge=5, le=10_000)
    generations: int = setting(40, "For each leg that cannot be flown straight", ge=1, le=100_000)
