"""Terrain inspection as a Gymnasium environment."""

from typing import Any

import numpy as np

from hetenv.core.single import SingleEnv
from hetenv.settings import document
from hetenv.terrain.airspace import Airspace, Limits
from hetenv.terrain.ground import Terrain
from hetenv.terrain.settings import TerrainSettings
from hetenv.terrain.simulator import TerrainSimulator
from hetenv.terrain.sources import DEFAULT, Source, load_terrain

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 2}  # an instance has its own step's rate


class OverTerrain:
    """What the single and the vector environment tell of their map."""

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
        """Those of the UAV over this map, with the duration of a step."""
        return self.simulator.world.limits


class TerrainEnv(OverTerrain, SingleEnv):
    """A UAV passes near each inspection point, in any order, without touching the surface.

    Action: the changes of airspeed, heading and climb angle, as shares of the greatest; clipped to [−1, 1].
    Observation: see `hetenv.terrain.layout`.
    Reward: the shortening of the remaining tour and each point, less length, nearness, turning and time.
    `info["risk"]`: nearness, from 0 with full clearance to 1 on the surface. `info["cost"]` is that times the step.
    A step that would pass the ceiling or leave the mission's area is not flown, and stops the UAV.
    End: success, a collision anywhere along a step, or the deadline. All terminate; nothing truncates.
    Reset option: `scenario` (a number).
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
