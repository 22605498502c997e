"""The text of a mission that a ground station opens: QGroundControl's `.plan`, `QGC WPL 110` or GeoJSON."""

import json
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

FRAMES = {"relative": (3, 1), "amsl": (0, 2)}  # MAVLink's frame, and QGroundControl's altitude mode
_WAYPOINT, _TAKE_OFF, _CHANGE_SPEED = 16, 22, 178  # MAVLink's commands
_NO_PLACE = 2  # the frame of a command that has none
_GROUND_SPEED, _SAME_THROTTLE = 1, -1
_OWN_YAW = math.nan  # the autopilot's choice; PX4 reads 0 as north


class Mission(NamedTuple):
    """What was written, and what the check against the terrain file found. Lengths are in metres."""

    waypoints: np.ndarray  # (waypoints, 3): longitude and latitude in WGS 84, and altitude in the file's datum
    home: float  # the ground's altitude under the first
    heights: tuple[float, float]  # above the ground along the legs, least and greatest
    moved: float  # by which the path was raised or lowered to fit the file, at most
    frame: str  # of the written altitudes: relative, amsl, or absolute in GeoJSON
    speed: float  # m/s
    datum: str  # of the file's heights, in words


def _items(mission: Mission) -> list[tuple[int, int, list[float]]]:
    """Frame, command and seven parameters. It climbs straight up, and then sets the speed, which a take-off resets."""
    frame, base = FRAMES[mission.frame][0], mission.home * (mission.frame == "relative")
    places = [[0, 0, 0, _OWN_YAW, lat, lon, round(z - base, 3)] for lon, lat, z in mission.waypoints.tolist()]
    speed = (_NO_PLACE, _CHANGE_SPEED, [_GROUND_SPEED, mission.speed, _SAME_THROTTLE, 0, 0, 0, 0])
    return [(frame, _TAKE_OFF, places[0]), speed, *((frame, _WAYPOINT, place) for place in places)]


def _home(mission: Mission) -> list[float]:
    longitude, latitude, _ = mission.waypoints[0].tolist()
    return [latitude, longitude, mission.home]


def _plan(mission: Mission) -> str:
    mode, items = FRAMES[mission.frame][1], list[dict[str, Any]]()
    for number, (frame, command, parameters) in enumerate(_items(mission), 1):
        item = {"type": "SimpleItem", "doJumpId": number, "command": command, "frame": frame, "autoContinue": True}
        altitude = {"Altitude": parameters[-1], "AltitudeMode": mode, "AMSLAltAboveTerrain": None}
        values = [None if math.isnan(value) else value for value in parameters]
        items.append({**item, "params": values, **({} if frame == _NO_PLACE else altitude)})
    quadrotor = {"firmwareType": 0, "vehicleType": 2, "cruiseSpeed": mission.speed, "hoverSpeed": mission.speed}
    flight = {"globalPlanAltitudeMode": mode, "plannedHomePosition": _home(mission), "items": items}
    plan = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "hetenv",
        "mission": {"version": 2, **quadrotor, **flight},
        "geoFence": {"version": 2, "circles": [], "polygons": []},
        "rallyPoints": {"version": 2, "points": []},
    }
    return json.dumps(plan, indent=1)


def _waypoint_list(mission: Mission) -> str:
    """Its first line is the home position, whose altitude is never relative."""
    rows = [(FRAMES["amsl"][0], _WAYPOINT, [0, 0, 0, 0, *_home(mission)]), *_items(mission)]
    line = "{}\t{:d}\t{}\t{}\t{:g}\t{:g}\t{:g}\t{:g}\t{:.8f}\t{:.8f}\t{:.3f}\t1\n"
    lines = (line.format(number, number == 0, *kind, *values) for number, (*kind, values) in enumerate(rows))
    return "QGC WPL 110\n" + "".join(lines).replace("nan", "NaN")  # Mission Planner's spelling


def _geojson(mission: Mission) -> str:
    line = {"type": "LineString", "coordinates": mission.waypoints.tolist()}
    about = {"altitude": "absolute, m", "datum": mission.datum, "home_m": mission.home, "speed_m_s": mission.speed}
    features = [{"type": "Feature", "geometry": line, "properties": about}]
    return json.dumps({"type": "FeatureCollection", "features": features}, indent=1)


GEOJSON = (".geojson", ".json")
WRITERS: dict[str, Callable[[Mission], str]] = {
    ".plan": _plan,
    **dict.fromkeys((".waypoints", ".txt", ".wpl"), _waypoint_list),
    **dict.fromkeys(GEOJSON, _geojson),
}
