"""A scene in which nobody is tracked, for a flight over a map alone."""

import functools
import math

import numpy as np

from hetenv import cache
from hetenv.traffic.recording import DT, Detections, Footprints, Part, Recording, Vehicles
from hetenv.traffic.road_frame import RoadFrame

_FLIGHTS = 4  # that fit into it one after another, so that one fits into its test split
_SPLIT_GAPS = 40.0  # s more
_MANY_FLIGHTS, _LONG = 100, 20_000.0  # for which a benchmark gives intervals, up to so many seconds


def empty_scene(origin: tuple[float, ...], seconds: float) -> Recording:
    """A recording without road users, in whose splits a flight of `seconds` fits. Its frame is centred on `origin`."""
    duration = max(_FLIGHTS * seconds + _SPLIT_GAPS, min(_MANY_FLIGHTS * seconds, _LONG))
    frames, frame = math.ceil(duration / DT), RoadFrame((origin[0], origin[1]))
    nobody = (0, 0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    part = Part("1", 0, frames, -1.0, 1.0, *nobody, DT, not_a_road="it has no traffic", road_frame=frame)
    arrays: dict[str, np.ndarray] = {"seen": np.zeros((len(Vehicles._fields), 0), np.float32)}
    arrays["truth"] = np.zeros((len(Footprints._fields), 0), np.float32)
    for table in ("seen", "truth"):
        arrays[f"{table}_start"], arrays[f"{table}_stretch"] = np.zeros(frames + 1, int), np.zeros((2, frames), "f4")
    types = dict(zip((f"detection_{name}" for name in Detections._fields), ("f8", "f4", "f4", "?", "i2"), strict=True))
    types |= {"by_vehicle": "i4", "kinds": "i1", "heights": "f4", "stated_styles": "f4", "simulated_styles": "f4"}
    arrays |= {name: np.zeros(0, kind) for name, kind in types.items()}
    notes: dict[str, object] = {"layout": "built-in", "rows_in_file": 0, "repairs": {}, "files": []}
    checksum, frozen = cache.digest(part), {name: cache.frozen(array) for name, array in arrays.items()}
    reload = functools.partial(empty_scene, origin, seconds)
    return Recording("no traffic", False, checksum, checksum, (part,), notes, frozen, reload)
