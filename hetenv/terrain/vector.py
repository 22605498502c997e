"""Terrain inspection as a native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from hetenv import cache
from hetenv.core.vector import BatchEnv
from hetenv.terrain.env import METADATA, OverTerrain
from hetenv.terrain.scenarios import Area
from hetenv.terrain.settings import TerrainSettings
from hetenv.terrain.simulator import TerrainSimulator
from hetenv.terrain.sources import DEFAULT, Source, load_terrain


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
        flights = TerrainSimulator(load_terrain(terrain), checked, count, repeat)
        self.metadata["render_fps"] = 1 / flights.world.limits.dt
        return flights
