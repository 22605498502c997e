"""Read lidar: LAS and LAZ."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np

from hetenv import cache
from hetenv.extras import needs
from hetenv.terrain.ground import FINEST, MAX_NODES, Placing, TerrainError, stored
from hetenv.terrain.options import TerrainOptions
from hetenv.terrain.reading import frames
from hetenv.terrain.reading.grids import HIGHEST, LOWEST, bare_ground, raise_corners

with needs("terrain"):
    import laspy

MAX_POINTS = 500_000_000
_CHUNK = 2**25  # bytes
_GROUND, _NOISE = 2, (7, 18)  # ASPRS classes
_SPACINGS_PER_CELL = 1.3  # so that a node with no point around it means a hole, and not chance
_VERTICAL_UNIT_KEY, _VERTICAL_UNITS = 4099, {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}  # GeoTIFF's


def read_cloud(options: TerrainOptions) -> cache.Entry:
    try:
        _check_counts(Path(options.path))
        # The parallel decoder's threads would not survive a fork.
        with laspy.open(options.path, laz_backend=laspy.LazBackend.Lazrs) as cloud:
            return _read(cloud, options)
    except TerrainError:
        raise
    except Exception as error:  # the errors of laspy and its decoder share no base class
        raise TerrainError(f"It is damaged or cut short: {error}") from None


def _check_counts(path: Path) -> None:
    """laspy makes as many records as a header claims, until memory runs out."""
    with path.open("rb") as file:
        header, size = file.read(247), path.stat().st_size
    points_at, records = struct.unpack_from("<II", header, 96)
    extended_at, extended = struct.unpack_from("<QI", header, 235) if header[25] >= 4 else (0, 0)
    if points_at > size or 54 * records > points_at or (extended and extended_at + 60 * extended > size):
        raise ValueError("its header claims more than the file holds")


def _stated_height_unit(header: Any) -> float | None:
    keys = (key for record in header.vlrs for key in getattr(record, "geo_keys", ()))
    return next((_VERTICAL_UNITS.get(key.value_offset) for key in keys if key.id == _VERTICAL_UNIT_KEY), None)


def _read(cloud: Any, options: TerrainOptions) -> cache.Entry:
    header, notes = cloud.header, list[str]()
    bounds = (*header.mins[:2].tolist(), *header.maxs[:2].tolist())
    if not 0 < header.point_count <= MAX_POINTS or not (bounds[0] < bounds[2] < 1e10 and bounds[1] < bounds[3] < 1e10):
        raise TerrainError(
            f"It must hold from 1 to {MAX_POINTS:,} points over some area; it has {header.point_count:,}."
        )
    spacing = math.sqrt((bounds[2] - bounds[0]) * (bounds[3] - bounds[1]) / header.point_count)
    crs = frames.system_of(None if options.crs else header.parse_crs(), bounds, 20 * spacing, options, notes)
    factor, plane = frames.height_factor(crs, _stated_height_unit(header), options, True), frames.plane_for(crs, bounds)
    cell = max(options.cell or round(_SPACINGS_PER_CELL * spacing * max(plane.stretch), 1), FINEST)
    side = 0.99 * math.sqrt(MAX_NODES) * cell
    part = frames.part_to_read(crs, bounds, (side / plane.stretch[0], side / plane.stretch[1]), options, notes)

    def in_plane(x: Any, y: Any) -> Any:
        return (x, y) if plane.own else frames.converted(crs, plane.crs, x, y)

    x, y = in_plane(np.array(part[0::2] * 2), np.repeat(part[1::2], 2))
    step, west, south = cell / plane.unit, float(x.min()), float(y.min())
    surface, ground = np.full((2, round(np.ptp(y) / step) + 1, round(np.ptp(x) / step) + 1), -np.inf, np.float32)
    read, kept, lowest = 0, 0, np.inf
    for points in cloud.chunk_iterator(_CHUNK // header.point_format.size):
        (x, y), z = in_plane(np.asarray(points.x), np.asarray(points.y)), np.asarray(points.z) * factor
        kind = np.asarray(points.classification)
        good = ~np.isin(kind, _NOISE) & (np.asarray(points.withheld) == 0) & (z > LOWEST) & (z < HIGHEST)
        for grid, chosen in ((surface, good), (ground, good & (kind == _GROUND))):
            raise_corners(grid, (x[chosen] - west) / step, (y[chosen] - south) / step, z[chosen].astype(np.float32))
        read, kept, lowest = read + len(z), kept + int(good.sum()), min(lowest, z.min(initial=np.inf, where=good))
    if read < header.point_count:
        raise TerrainError(f"It is cut short: it holds {read:,} of its {header.point_count:,} points.")
    surface[np.isinf(surface)] = np.nan
    facts = {"format": "LAS", "crs": crs and crs.name, "points": kept, "dropped_points": read - kept, "assumed": notes}
    facts |= {"min_m": float(lowest)} if part == bounds and kept else {}
    placing = Placing(plane.crs, west, south, plane.unit, crs and crs.to_wkt())
    return stored(surface, bare_ground(surface, cell, ground), cell, placing, facts)
