"""Export a path as a mission for a ground station, once it has been checked against the terrain file."""

import math
import os
import re
import warnings
from pathlib import Path

import numpy as np

from hetenv import files
from hetenv.terrain.elevation import ELLIPSOID, Terrain, TerrainError
from hetenv.terrain.heights import heights_at
from hetenv.terrain.mission_files import FRAMES, GEOJSON, WRITERS, Mission
from hetenv.terrain.places import to_degrees
from hetenv.terrain.settings import CLEARANCE, LEGAL_CEILING

_LEVEL = 1.5  # m by which the surface may stand above the ground at a take-off place
_NOT_SEA_LEVEL = re.compile(rf"(?i){ELLIPSOID}|\b(local|site|arbitrary|assumed)\b")


def check_export(terrain: Terrain, path: Path, altitude: str) -> None:
    """Raise if no mission over `terrain` can be written to `path` with such altitudes, whatever its waypoints."""
    if path.suffix.lower() not in WRITERS:
        raise ValueError(f"{path.name} must end in one of {', '.join(WRITERS)}.")
    if altitude not in FRAMES:
        raise ValueError(f"altitude must be relative or amsl, not {altitude!r}.")
    to_degrees(terrain, np.zeros((1, 2)))
    if terrain.position_error is None:
        raise TerrainError(
            f"The coordinate system of {terrain.name} has no datum with a known transform to WGS 84, so a mission "
            "could lie hundreds of metres off. Give the right system, as in --option crs=EPSG:28992."
        )
    if altitude == "amsl" and _NOT_SEA_LEVEL.search(datum := terrain.notes["height_datum"] or ""):
        raise TerrainError(
            f"The heights of {terrain.name} are above {datum}, not sea level, which can be 100 m from it. Export "
            "relative altitudes, or convert the file to a geoid's heights with gdalwarp or PDAL."
        )


def export_mission(
    terrain: Terrain,
    corners: np.ndarray,
    path: str | os.PathLike[str],
    speed: float,
    altitude: str = "relative",
    *,
    clearance: float | None = None,
    ceiling: float = LEGAL_CEILING,
) -> Mission:
    """Check a path against the file that `terrain` was read from, and write it as a mission, which is returned.

    The mission climbs straight up to the first corner, and ends hovering at the last.

    Args:
        terrain: From `load_terrain`. Its file must still be there, unchanged.
        corners: (corners, 3): east, north and altitude on the map, m, such as a planner's `first_plan`.
        path: Ends in `.plan`, `.waypoints`, `.txt`, `.wpl`, `.geojson` or `.json`.
        speed: Over the ground, m/s.
        altitude: `relative` to the ground at the first corner, or `amsl`. GeoJSON's are always absolute.
        clearance: The least distance from the surface, m; by default 2 of the terrain's scales.
        ceiling: The greatest height above the ground, m.

    Raises:
        TerrainError: The path breaks the clearance or the ceiling, or the file's place or datum is not known.
    """
    check_export(terrain, path := Path(path), altitude)
    from hetenv.terrain.verification import verified

    corners, clearance = np.array(corners, float), CLEARANCE * terrain.scale if clearance is None else clearance
    if corners.ndim != 2 or corners.shape[1] != 3 or len(corners) < 2 or not np.isfinite(corners).all():
        raise ValueError("corners must be two or more rows of finite east, north and altitude.")
    if not ((corners[:, :2] >= 0) & (corners[:, :2] <= terrain.size)).all():
        raise TerrainError(f"The path leaves {terrain.name}. Corners are metres from the map's south-west corner.")
    if not all(0 < value < math.inf for value in (speed, clearance, ceiling)):
        raise ValueError(f"speed, clearance and ceiling must be positive, not {speed}, {clearance} and {ceiling}.")
    mission = Mission(
        *verified(terrain, corners, clearance, ceiling),
        frame="absolute" if path.suffix.lower() in GEOJSON else altitude,
        speed=round(float(speed), 3),
        datum=terrain.notes["height_datum"] or "not named by the file",
    )
    surface, ground = (
        heights_at(grid, 1 / terrain.cell, *corners[:1, :2].T).item() for grid in (terrain.surface, terrain.ground)
    )
    if surface - ground > _LEVEL:
        warnings.warn(
            f"Something {surface - ground:.0f} m high stands at or beside the take-off place, and the mission climbs "
            "straight up. Start from open ground.",
            stacklevel=2,
        )
    files.write_text(path, WRITERS[path.suffix.lower()](mission))
    return mission
