"""Terrain inspection as a Gymnasium environment, single and as a native vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from hetenv import cache
from hetenv.core.single import SingleEnv
from hetenv.core.vector import BatchEnv
from hetenv.settings import document
from hetenv.terrain.airspace import Airspace, Limits
from hetenv.terrain.elevation import Terrain
from hetenv.terrain.scenarios import Area
from hetenv.terrain.settings import TerrainSettings
from hetenv.terrain.simulator import TerrainSimulator
from hetenv.terrain.sources import DEFAULT, Source, load_terrain

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 2}  # an instance has its own step's rate


class OverTerrain:
    """The properties that the single and the vector terrain environment share."""

    simulator: Any

    @property
    def terrain(self) -> Terrain:
        """The map that was loaded."""
        return self.simulator.terrain

    @property
    def airspace(self) -> Airspace:
        """The static map, which planners may read."""
        return self.simulator.world.airspace

    @property
    def limits(self) -> Limits:
        """The UAV's limits over this map, with the duration of a step."""
        return self.simulator.world.limits


class TerrainEnv(OverTerrain, SingleEnv):
    """`hetenv/Terrain-v0`: a UAV passes near each inspection point, in any order, without touching the surface.

    x points east, y north and z up. Lengths follow the map's `scale`, and a step lasts as long as two scales take at
    top speed (`limits.dt`). `terrain` is anything that `hetenv.load_terrain` takes.

    Start: at rest and clear of the surface, with a random heading and mean wind. The scenario's points lie along a
        random flight, so they can be reached. The reset option `scenario` picks one by its number.
    Action: (3,) in [−1, 1], and clipped to it: the changes of airspeed (1 is half of `max_speed`), of heading
        (`max_turn`, to the left) and of climb angle (`max_climb`).
    Transition: the changes apply at once, and the UAV flies straight for the step, drifting with wind and gusts. A step
        that would pass the ceiling or leave the mission's area is not flown, and stops the UAV. A point is inspected
        when a step comes within `reach` of it.
    Observation: `vector` is float32 in [−1, 1]: the UAV's state, the next points, the room along a fan of rays, and the
        nearest obstacle points. `grid` is a dict of that state and an image of the surface. `scene` is a dict in SI
        units, for planners, which also read `airspace`. `hetenv.terrain.layout` lists every entry.
    Reward: +1 per point, and `task_weight` per scale by which the remaining straight tour shortens; a radian between
        the heading and the next point counts as 4 scales. Less `length_weight` per scale flown, `cost_weight` × the
        nearness, `smooth_weight` per rad² of turning, 0.02 per step, 0.2 for a stopped step, 3 at the deadline and 10
        for a collision.
    Cost: `info["risk"]` is the nearness to the surface, from 0 with full clearance to 1 on it. `info["cost"]` is that
        times the step's duration.
    End: `info["outcome"]` is `success` after the last point, `collision` if any part of a step comes within half a
        scale above the surface or touches a moving obstacle, or `deadline`. All terminate; nothing truncates.
    """

    metadata = dict(METADATA)  # noqa: RUF012

    def __init__(self, terrain: Source = DEFAULT, render_mode: str | None = None, **settings: Any) -> None:
        checked = TerrainSettings(**settings)
        super().__init__(TerrainSimulator(load_terrain(terrain), checked, 1), render_mode)
        self.metadata = METADATA | {"render_fps": 1 / self.simulator.world.limits.dt}

    @property
    def places(self) -> np.ndarray:
        """The start and the inspection points of the present scenario, (points + 1, 3) m."""
        return self.simulator.state.places[0].copy()


document(TerrainEnv, TerrainSettings)


class TerrainVectorEnv(OverTerrain, BatchEnv):
    """Many of `TerrainEnv` in one compiled call. It takes that class's keywords, and those of `BatchEnv`."""

    metadata: dict[str, Any] = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    @property
    def area(self) -> Area:
        """The part of the map that the split's flights use."""
        return self.simulator.world.area

    @property
    def tours(self) -> tuple[np.ndarray, np.ndarray]:
        """Each flight's start and points, (envs, places, 3) m, and their order: read-only, and updated in place.

        Row [env, 0] of the order begins with the start, and goes on with the points that are left.
        """
        return cache.frozen(self.simulator.state.places), cache.frozen(self.simulator.state.order)

    def _new_simulator(self, count: int, repeat: int, terrain: Source = DEFAULT, **settings: Any) -> TerrainSimulator:
        checked = TerrainSettings(**settings)
        simulator = TerrainSimulator(load_terrain(terrain), checked, count, repeat)
        self.metadata["render_fps"] = 1 / simulator.world.limits.dt
        return simulator
