"""UAVs over highways, streets and terrain. Importing it registers the Gymnasium and PettingZoo environments."""

import pkgutil
import warnings
from typing import TYPE_CHECKING, Any

import pettingzoo

from hetenv import packages
from hetenv.core.registry import register, register_env

if TYPE_CHECKING:
    from hetenv.aircraft.limits import Aircraft
    from hetenv.aircraft.motion import Fence
    from hetenv.forecasting.forecast import Forecast
    from hetenv.forecasting.history import History
    from hetenv.forecasting.interface import Forecasting
    from hetenv.highway.fleet.env import FleetAecEnv as aec_env
    from hetenv.highway.fleet.env import FleetEnv as parallel_env
    from hetenv.overflight.goals import Goal
    from hetenv.overflight.mission import Mission, WaypointMission
    from hetenv.overflight.routes import Route
    from hetenv.settings import setting
    from hetenv.terrain.elevation import Terrain, TerrainError
    from hetenv.terrain.sources import load_terrain
    from hetenv.traffic.recording import Recording
    from hetenv.traffic.samples import TrafficError
    from hetenv.traffic.sources import load_traffic
    from hetenv.urban.scene_mission import SceneMission

__version__ = "0.1.0"
__all__ = [
    "Aircraft",
    "Fence",
    "Forecast",
    "Forecasting",
    "Goal",
    "History",
    "Mission",
    "Recording",
    "Route",
    "SceneMission",
    "Terrain",
    "TerrainError",
    "TrafficError",
    "WaypointMission",
    "aec_env",
    "load_terrain",
    "load_traffic",
    "parallel_env",
    "register",
    "setting",
]
_HOMES = {
    "Aircraft": "hetenv.aircraft.limits:Aircraft",
    "Fence": "hetenv.aircraft.motion:Fence",
    "Forecast": "hetenv.forecasting.forecast:Forecast",
    "Forecasting": "hetenv.forecasting.interface:Forecasting",
    "Goal": "hetenv.overflight.goals:Goal",
    "History": "hetenv.forecasting.history:History",
    "Mission": "hetenv.overflight.mission:Mission",
    "Recording": "hetenv.traffic.recording:Recording",
    "Route": "hetenv.overflight.routes:Route",
    "SceneMission": "hetenv.urban.scene_mission:SceneMission",
    "Terrain": "hetenv.terrain.elevation:Terrain",
    "TerrainError": "hetenv.terrain.elevation:TerrainError",
    "TrafficError": "hetenv.traffic.samples:TrafficError",
    "WaypointMission": "hetenv.overflight.mission:WaypointMission",
    "aec_env": "hetenv.highway.fleet.env:FleetAecEnv",
    "load_terrain": "hetenv.terrain.sources:load_terrain",
    "load_traffic": "hetenv.traffic.sources:load_traffic",
    "parallel_env": "hetenv.highway.fleet.env:FleetEnv",
    "setting": "hetenv.settings:setting",
}

for _version, _settings in enumerate(({"version": 0}, {})):
    for _name in ("Inspection", "Delivery", "Emergency"):
        _home = f"hetenv.highway.env:{_name}"
        register_env(f"hetenv/{_name}-v{_version}", f"{_home}Env", f"{_home}VectorEnv", **_settings)
    for _kind in ("parallel", "aec"):
        pettingzoo.register(_kind, f"hetenv/Fleet-v{_version}", _HOMES[f"{_kind}_env"], kwargs=_settings)
for _name in ("Transit", "Drop"):
    register_env(f"hetenv/{_name}-v0", f"hetenv.urban.env:{_name}Env", f"hetenv.urban.env:{_name}VectorEnv")
register_env("hetenv/Terrain-v0", "hetenv.terrain.env:TerrainEnv", "hetenv.terrain.env:TerrainVectorEnv")
if _hidden := packages.hidden():  # `import benchmarks` would find the user's, where no code of ours could explain
    warnings.warn(_hidden, stacklevel=2)


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import hetenv` does not wait for numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'hetenv' has no attribute {name!r}")
    return pkgutil.resolve_name(_HOMES[name])
