"""What results keep of a street scene, so that their report needs no recording: its map, and some road users."""

import base64
import zlib
from typing import Any

import numpy as np

from hetenv.risk.harm_map import HarmMap
from hetenv.traffic.recording import DT, Recording

_CELLS, _MOST_SITES = 160, 12
_MOST_USERS = 60  # kept with each episode


def users_near(recording: Recording, frame: int, place: complex, most: int | None = None) -> list[list[float]]:
    """The columns x, y, length, width, heading and kind of the `most` road users nearest to `place`, x + iy in m."""
    truth, rows = recording.truth, recording.truth_frames.rows(np.array([frame]))
    rows = rows[np.argsort(np.abs(truth.x[rows] + 1j * truth.y[rows] - place))[:most]]
    boxes = (column[rows].astype(float) for column in (truth.x, truth.y, truth.length, truth.width, truth.heading))
    return [*(column.round(2).tolist() for column in boxes), recording.kinds[truth.id[rows].astype(int)].tolist()]


def falls(recording: Recording, states: np.ndarray, coarse: np.ndarray, most: int | None = _MOST_USERS) -> Any:
    """As JSON: the mean impact points of the `coarse` states; that of the costliest of all; and who is then near it."""
    worst = states[states["cost"].argmax()]
    landing = min(worst["frame"] + round(worst["fall_time"] / DT), recording.parts[worst["part"]].span()[-1])
    place = complex(worst["impact_x"], worst["impact_y"])
    return {
        "impacts": [coarse[name].round(2).tolist() for name in ("impact_x", "impact_y")],
        "worst": [round(place.real, 2), round(place.imag, 2)],
        "users": users_near(recording, landing, place, most),
    }


def packed_maps(env: Any) -> list[dict[str, Any]]:
    """As JSON: the `HarmMap` of each of the first sites that `env` flies over, with the names of its `parts`."""
    raster, sites = env.ground_map.raster, dict[int, list[int]]()
    for index in np.unique(env.placement.starts.part).tolist():
        sites.setdefault(int(raster.first_layer[index]), []).append(index)
    packed = []
    for parts in list(sites.values())[:_MOST_SITES]:
        shades, extent, top = HarmMap.of(raster, parts[0], env.settings, _CELLS)
        names, text = (
            [env.recording.parts[index].name for index in parts],
            base64.b64encode(zlib.compress(shades.tobytes())),
        )
        packed.append(
            {"parts": names, "extent": list(extent), "top": top, "rows": len(shades), "shades": text.decode()}
        )
    return packed


def unpacked(site: dict[str, Any]) -> HarmMap:
    """From one of `packed_maps`."""
    shades = np.frombuffer(zlib.decompress(base64.b64decode(site["shades"])), np.uint8)
    return HarmMap(shades.reshape(site["rows"], -1), tuple(site["extent"]), site["top"])
