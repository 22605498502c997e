"""Read lidar: LAS and LAZ."""

import contextlib
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hetenv import cache
from hetenv.extras import needs
from hetenv.terrain.elevation import FINEST, MAX_NODES, Georeference, TerrainError, terrain_entry
from hetenv.terrain.options import TerrainOptions
from hetenv.terrain.readers import datums, frames, geokeys
from hetenv.terrain.readers.grids import HIGHEST, LOWEST, bare_ground, raise_corners

with needs("terrain"):
    import laspy

MAX_POINTS = 500_000_000
_CHUNK = 2**25  # bytes
_GROUND, _NOISE = 2, (7, 18)  # ASPRS classes
_SPACINGS_PER_CELL = 1.3  # so that a node with no point around it means a hole, and not chance


def read_cloud(options: TerrainOptions) -> cache.Entry:
    """Read a LAS or LAZ file into the grids and facts of a `Terrain`."""
    with opened(options) as cloud:
        return _read(cloud, options)


@contextlib.contextmanager
def opened(options: TerrainOptions) -> Iterator[Any]:
    """Open the file with laspy. Its errors become `TerrainError`."""
    try:
        _check_counts(Path(options.path))
        # The parallel decoder's threads would not survive a fork.
        with laspy.open(options.path, laz_backend=laspy.LazBackend.Lazrs) as cloud:
            yield cloud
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


def _spacing(header: Any) -> float:
    return math.sqrt(np.prod(header.maxs[:2] - header.mins[:2]) / header.point_count)


def described(header: Any, options: TerrainOptions, notes: list[str]) -> frames.Description:
    """The place and units that laspy's `header` gives. What had to be assumed is added to `notes`."""
    bounds = (*header.mins[:2].tolist(), *header.maxs[:2].tolist())
    if not 0 < header.point_count <= MAX_POINTS or not (bounds[0] < bounds[2] < 1e10 and bounds[1] < bounds[3] < 1e10):
        raise TerrainError(
            f"It must hold from 1 to {MAX_POINTS:,} points over some area; it has {header.point_count:,}."
        )
    stated, vertical = geokeys.stated_system(header, options)
    crs = frames.system_of(stated, bounds, 20 * _spacing(header), options, notes)
    return frames.Description(crs, bounds, *datums.height_system(crs, vertical, options, True))


def good_points(cloud: Any, factor: float) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield chunks of the points that are not noise: x and y as in the file, z × `factor`, and a mask of the ground."""
    read, count = 0, cloud.header.point_count
    for points in cloud.chunk_iterator(_CHUNK // cloud.header.point_format.size):
        z, kind = np.asarray(points.z) * factor, np.asarray(points.classification)
        good = ~np.isin(kind, _NOISE) & (np.asarray(points.withheld) == 0) & (z > LOWEST) & (z < HIGHEST)
        yield np.asarray(points.x)[good], np.asarray(points.y)[good], z[good], kind[good] == _GROUND
        read += len(z)
    if read < count:
        raise TerrainError(f"It is cut short: it holds {read:,} of its {count:,} points.")


def _read(cloud: Any, options: TerrainOptions) -> cache.Entry:
    notes: list[str] = []
    source = described(cloud.header, options, notes)
    crs, bounds, spacing = source.crs, source.bounds, _spacing(cloud.header)
    plane = frames.plane_for(crs, bounds)
    cell = max(options.cell or round(_SPACINGS_PER_CELL * spacing * max(plane.stretch), 1), FINEST)
    side = 0.99 * math.sqrt(MAX_NODES) * cell
    part = frames.part_to_read(crs, bounds, (side / plane.stretch[0], side / plane.stretch[1]), options, notes)

    def in_plane(x: Any, y: Any) -> Any:
        return (x, y) if plane.own else frames.converted(crs, plane.crs, x, y)

    x, y = in_plane(np.array(part[0::2] * 2), np.repeat(part[1::2], 2))
    step, west, south = cell / plane.unit, float(x.min()), float(y.min())
    surface, ground = np.full((2, round(np.ptp(y) / step) + 1, round(np.ptp(x) / step) + 1), -np.inf, np.float32)
    kept, lowest = 0, np.inf
    for *places, z, is_ground in good_points(cloud, source.height_factor):
        x, y = in_plane(*places)
        for grid, chosen in ((surface, slice(None)), (ground, is_ground)):
            raise_corners(grid, (x[chosen] - west) / step, (y[chosen] - south) / step, z[chosen].astype(np.float32))
        kept, lowest = kept + len(z), min(lowest, z.min(initial=np.inf))
    surface[np.isinf(surface)] = np.nan
    facts = {"format": "LAS", "points": kept, "dropped_points": cloud.header.point_count - kept, "assumed": notes}
    facts |= source.facts(part)
    facts |= {"min_m": float(lowest)} if part == bounds and kept else {}
    georeference = Georeference(plane.crs, west, south, plane.unit, crs and crs.to_wkt())
    return terrain_entry(surface, bare_ground(surface, cell, ground), cell, georeference, facts)
