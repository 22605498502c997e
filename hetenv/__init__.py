"""UAVs over highway traffic and terrain. Importing this package registers its Gymnasium and PettingZoo environments."""

import pkgutil
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

if TYPE_CHECKING:
    from hetenv.highway.fleet.env import FleetAecEnv as aec_env
    from hetenv.highway.fleet.env import FleetEnv as parallel_env
    from hetenv.terrain.ground import Terrain, TerrainError
    from hetenv.terrain.sources import load_terrain
    from hetenv.traffic.recording import Recording
    from hetenv.traffic.samples import TrafficError
    from hetenv.traffic.sources import load_traffic

__version__ = "0.1.0"
__all__ = [
    "Recording",
    "Terrain",
    "TerrainError",
    "TrafficError",
    "aec_env",
    "load_terrain",
    "load_traffic",
    "parallel_env",
]
_HOMES = {
    "Recording": "hetenv.traffic.recording:Recording",
    "Terrain": "hetenv.terrain.ground:Terrain",
    "TerrainError": "hetenv.terrain.ground:TerrainError",
    "TrafficError": "hetenv.traffic.samples:TrafficError",
    "aec_env": "hetenv.highway.fleet.env:FleetAecEnv",
    "load_terrain": "hetenv.terrain.sources:load_terrain",
    "load_traffic": "hetenv.traffic.sources:load_traffic",
    "parallel_env": "hetenv.highway.fleet.env:FleetEnv",
}

for _name, _task in {
    "Inspection": "highway",
    "Delivery": "highway",
    "Emergency": "highway",
    "Terrain": "terrain",
}.items():
    # The environments check their own input and order of calls, for less than Gymnasium's wrappers cost.
    gymnasium.register(
        f"hetenv/{_name}-v0",
        entry_point=f"hetenv.{_task}.env:{_name}Env",
        vector_entry_point=f"hetenv.{_task}.vector:{_name}VectorEnv",
        order_enforce=False,
        disable_env_checker=True,
    )
pettingzoo.register("parallel", "hetenv/Fleet-v0", _HOMES["parallel_env"])
pettingzoo.register("aec", "hetenv/Fleet-v0", _HOMES["aec_env"])


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import hetenv` does not wait for numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'hetenv' has no attribute {name!r}")
    return pkgutil.resolve_name(_HOMES[name])
