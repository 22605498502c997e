"""Terrain inspection as a native Gymnasium vector environment."""

from typing import Any

from gymnasium.vector import AutoresetMode

from hetenv.shells.vector import BatchEnv
from hetenv.terrain.env import METADATA
from hetenv.terrain.flights import TerrainFlights
from hetenv.terrain.settings import TerrainSettings
from hetenv.terrain.sources import DEFAULT, Source, load_terrain


class TerrainVectorEnv(BatchEnv):
    metadata: dict[str, Any] = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def _new_flights(self, count: int, repeat: int, terrain: Source = DEFAULT, **settings: Any) -> TerrainFlights:
        checked = TerrainSettings(**settings)
        flights = TerrainFlights(load_terrain(terrain), checked, count, repeat)
        self.metadata["render_fps"] = 1 / flights.world.limits.dt
        return flights
