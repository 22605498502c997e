"""Write a path as a mission that a ground station opens: QGroundControl's `.plan`, `QGC WPL 110` or GeoJSON."""

import json
import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hetenv import files
from hetenv.terrain.ground import Terrain
from hetenv.terrain.heights import heights_at
from hetenv.terrain.places import to_degrees

FORMATS = (".plan", ".waypoints", ".txt", ".wpl", ".geojson", ".json")
_TAKE_OFF, _WAYPOINT = 22, 16  # MAVLink's commands
_FRAMES = {"relative": (3, 1), "amsl": (0, 2)}  # MAVLink's frame, and QGroundControl's altitude mode
_LEVEL = 1.5  # m by which the surface may stand above the ground at a take-off place


class Mission(NamedTuple):
    longitudes: list[float]
    latitudes: list[float]
    altitudes: list[float]  # m, in the terrain's datum
    home: float  # the ground's altitude under the first waypoint
    frame: str
    speed: float

    @property
    def items(self) -> list[tuple[int, float, float, float]]:
        """Command, latitude, longitude and the altitude in `frame`. It climbs straight up to the first waypoint."""
        base = self.home * (self.frame == "relative")
        places = [
            (lat, lon, round(z - base, 3))
            for lat, lon, z in zip(self.latitudes, self.longitudes, self.altitudes, strict=True)
        ]
        return [(_TAKE_OFF, *places[0]), *((_WAYPOINT, *place) for place in places)]


def check_export(terrain: Terrain, path: Path, altitude: str) -> None:
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"{path.name} must end in one of {', '.join(FORMATS)}.")
    if altitude not in _FRAMES:
        raise ValueError(f"altitude must be relative or amsl, not {altitude!r}.")
    to_degrees(terrain, np.zeros((1, 2)))


def export_mission(
    terrain: Terrain, corners: np.ndarray, path: str | os.PathLike[str], speed: float, altitude: str = "relative"
) -> None:
    """`corners` is (waypoints, 3) on the map. `altitude`: `relative` to the ground at the first one, or `amsl`.

    It ends hovering at the last waypoint, since a straight return could cross the terrain.
    """
    check_export(terrain, path := Path(path), altitude)
    surface, ground = (
        heights_at(grid, 1 / terrain.cell, *corners[:1, :2].T).item() for grid in (terrain.surface, terrain.ground)
    )
    if surface - ground > _LEVEL:
        warnings.warn(f"Something {surface - ground:.0f} m high stands at or beside the take-off place.", stacklevel=2)
    longitudes, latitudes = (np.round(degrees, 9).tolist() for degrees in to_degrees(terrain, corners))
    mission = Mission(
        longitudes, latitudes, corners[:, 2].round(3).tolist(), round(min(surface, ground), 3), altitude, speed
    )
    writer = {".plan": _plan, ".geojson": _geojson, ".json": _geojson}.get(path.suffix.lower())
    files.write_text(path, json.dumps(writer(mission), indent=1) if writer else _waypoint_list(mission))


def _plan(mission: Mission) -> dict[str, Any]:
    frame, mode = _FRAMES[mission.frame]
    items = [
        {
            "type": "SimpleItem",
            "doJumpId": number,
            "command": command,
            "frame": frame,
            "params": [0, 0, 0, None, latitude, longitude, altitude],
            "autoContinue": True,
            "Altitude": altitude,
            "AltitudeMode": mode,
            "AMSLAltAboveTerrain": None,
        }
        for number, (command, latitude, longitude, altitude) in enumerate(mission.items, 1)
    ]
    quadrotor = {"firmwareType": 0, "vehicleType": 2, "cruiseSpeed": mission.speed, "hoverSpeed": mission.speed}
    home = [mission.latitudes[0], mission.longitudes[0], mission.home]
    return {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "hetenv",
        "mission": {
            "version": 2,
            **quadrotor,
            "globalPlanAltitudeMode": mode,
            "plannedHomePosition": home,
            "items": items,
        },
        "geoFence": {"version": 2, "circles": [], "polygons": []},
        "rallyPoints": {"version": 2, "points": []},
    }


def _waypoint_list(mission: Mission) -> str:
    """Its first line is the home position, which is always above sea level."""
    rows = [(0, _WAYPOINT, mission.latitudes[0], mission.longitudes[0], mission.home)]
    rows += [(_FRAMES[mission.frame][0], *item) for item in mission.items]
    line = "{}\t{:d}\t{}\t{}\t0\t0\t0\t0\t{:.9f}\t{:.9f}\t{:.3f}\t1\n"
    return "QGC WPL 110\n" + "".join(line.format(number, number == 0, *row) for number, row in enumerate(rows))


def _geojson(mission: Mission) -> dict[str, Any]:
    line = {"type": "LineString", "coordinates": list(zip(*mission[:3], strict=True))}
    about = {"altitude": "metres in the terrain file's vertical datum, usually above sea level", "home_m": mission.home}
    return {"type": "FeatureCollection", "features": [{"type": "Feature", "geometry": line, "properties": about}]}
