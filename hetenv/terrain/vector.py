"""Terrain inspection as a native Gymnasium vector environment."""

from typing import Any

from gymnasium.vector import AutoresetMode

from hetenv.core.vector import BatchEnv
from hetenv.terrain.env import METADATA
from hetenv.terrain.settings import TerrainSettings
from hetenv.terrain.simulator import TerrainSimulator
from hetenv.terrain.sources import DEFAULT, Source, load_terrain


class TerrainVectorEnv(BatchEnv):
    metadata: dict[str, Any] = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def _new_simulator(self, count: int, repeat: int, terrain: Source = DEFAULT, **settings: Any) -> TerrainSimulator:
        checked = TerrainSettings(**settings)
        flights = TerrainSimulator(load_terrain(terrain), checked, count, repeat)
        self.metadata["render_fps"] = 1 / flights.world.limits.dt
        return flights
