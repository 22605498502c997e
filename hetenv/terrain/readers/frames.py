"""Coordinate systems: which one a file is in, and a plane in which its ground has true metres."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from hetenv.extras import needs
from hetenv.terrain.elevation import DEGREES, TerrainError
from hetenv.terrain.options import TerrainOptions
from hetenv.terrain.readers.datums import position_error

with needs("terrain"):
    import pyproj

Bounds = tuple[float, float, float, float]  # west, south, east, north
_TRUE_ENOUGH = 0.002  # by how much a plane's scale may vary over the file


def parsed(crs: Any) -> Any:
    """The pyproj coordinate system for an EPSG code, WKT or the like. Raises `TerrainError` if it is unknown."""
    try:
        return pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError:
        raise TerrainError(f"{str(crs)[:80]!r} is no known coordinate system. Give one like crs=EPSG:32611.") from None


@functools.lru_cache(maxsize=16)
def _transformer(source: Any, target: Any) -> Any:
    return pyproj.Transformer.from_crs(parsed(source).to_2d(), parsed(target).to_2d(), always_xy=True)


def converted(source: Any, target: Any, x: Any, y: Any) -> tuple[Any, Any]:
    """Transform `x` and `y` from the system `source` to `target`.

    East or longitude comes first; failures are infinite.
    """
    try:
        return _transformer(source, target).transform(x, y)
    except pyproj.exceptions.ProjError as error:
        raise TerrainError(f"The coordinate system has no place on the Earth ({error}). Give the option crs.") from None


def into_file(source: Any, crs: Any, x: Any, y: Any, bounds: Bounds) -> tuple[Any, Any]:
    """`converted` into a file's system, with longitudes counted as within its `bounds`: some run from 0 to 360."""
    x, y = converted(source, crs, x, y)
    if not crs.is_geographic:
        return x, y
    circle = round(2 * math.pi / crs.axis_info[0].unit_conversion_factor, 6)
    return x + circle * np.round(((bounds[0] + bounds[2]) / 2 - x) / circle), y


def centred_on(longitude: float, latitude: float) -> str:
    """The PROJ string of an azimuthal equidistant plane, in true metres around a place in WGS 84."""
    return f"+proj=aeqd +lon_0={longitude:.8f} +lat_0={latitude:.8f} +datum=WGS84"


def system_of(stated: Any, bounds: Bounds, spacing: float, options: TerrainOptions, notes: list[str]) -> Any:
    """The file's coordinate system; None for metres that have no place. `spacing` is between its samples."""
    if options.crs or stated:
        return parsed(options.crs or stated)
    could_be_degrees = -180.01 <= bounds[0] <= bounds[2] <= 360.01 and -90.01 <= bounds[1] <= bounds[3] <= 90.01
    if could_be_degrees and spacing < 0.01:
        notes.append("It names no coordinate system; its coordinates were taken as degrees (WGS 84).")
        return parsed(DEGREES)
    if could_be_degrees and spacing < 0.1 and not options.cell:
        raise TerrainError("It names no coordinate system, and could be in degrees or in metres. Give the option crs.")
    notes.append("It names no coordinate system; its coordinates were taken as metres. The option crs places it.")
    return None


class Description(NamedTuple):
    """A file's coordinate system, extent, and unit and datum of heights."""

    crs: Any  # pyproj's; None for metres that have no place
    bounds: Bounds
    height_factor: float  # metres of altitude per unit
    height_datum: str | None
    transform: Any = None  # from a raster's columns and rows to x and y

    def facts(self, part: Bounds) -> dict[str, Any]:
        """The entries for `Terrain.notes` when this `part` of the file is read."""
        error = position_error(self.crs, (part[0] + part[2]) / 2, (part[1] + part[3]) / 2)
        name = self.crs and self.crs.name
        return {"crs": name, "height_datum": self.height_datum, "position_error": error, "window": list(part)}


class Plane(NamedTuple):
    """The projection in which a terrain's grid is square."""

    crs: str | None
    unit: float  # true metres per unit
    own: bool  # it is the file's system
    stretch: tuple[float, float]  # true metres per unit of the file's x and y, at its middle


def plane_for(crs: Any, bounds: Bounds) -> Plane:
    """Choose the grid's projection: the file's own `crs` if its scale is even over `bounds`, else one centred there."""
    if crs is None or crs.is_engineering:
        unit = crs.axis_info[0].unit_conversion_factor if crs else 1.0
        return Plane(None, unit, True, (unit, unit))
    west, south, east, north = bounds
    x, y = np.array([[(west + east) / 2, west, east, west, east], [(south + north) / 2, south, south, north, north]])
    nudge, geod = max(east - west, north - south) * 1e-4, pyproj.Geod(ellps="WGS84")
    here, eastwards, northwards = (
        converted(crs, DEGREES, x + dx, y + dy) for dx, dy in ((0, 0), (nudge, 0), (0, nudge))
    )
    stretches = np.array([geod.inv(*here, *there)[2] for there in (eastwards, northwards)]) / nudge
    if not (stretches > 0).all() or not np.isfinite(stretches).all():
        raise TerrainError(f"Its coordinates lie outside {crs.name}. Give the right system as the option crs.")
    stretch = (float(stretches[0, 0]), float(stretches[1, 0]))
    if not crs.is_geographic and np.ptp(stretches) < _TRUE_ENOUGH * stretch[0]:
        return Plane(crs.to_wkt(), math.sqrt(stretch[0] * stretch[1]), True, stretch)
    return Plane(centred_on(here[0][0], here[1][0]), 1.0, False, stretch)


def part_to_read(
    crs: Any, bounds: Bounds, most: tuple[float, float], options: TerrainOptions, notes: list[str]
) -> Bounds:
    """The bounds to read, in the file's coordinates: the option `window`, or all, or a square within the size limit.

    `most` is the width and height of that square. If the file is cut to it, a sentence is added to `notes`.
    """
    west, south, east, north = options.window or bounds
    west, south, east, north = max(west, bounds[0]), max(south, bounds[1]), min(east, bounds[2]), min(north, bounds[3])
    if not (west < east and south < north):
        raise TerrainError(
            "The window holds none of it: it reaches from {:.8g}, {:.8g} to {:.8g}, {:.8g}.".format(*bounds)
        )
    if (east - west) * (north - south) <= most[0] * most[1]:
        return west, south, east, north
    if options.window:
        raise TerrainError(f"The window is past the limit of {most[0]:.6g} × {most[1]:.6g} in the file's coordinates.")
    x, y = options.centre or ((west + east) / 2, (south + north) / 2)
    if options.centre_degrees and crs:
        x, y = into_file(DEGREES, crs, *options.centre_degrees, bounds)
    left, low = (
        min(max(at - size / 2, a), max(b - size, a))
        for at, size, a, b in ((x, most[0], west, east), (y, most[1], south, north))
    )
    part = (left, low, min(left + most[0], east), min(low + most[1], north))
    notes.append(
        "It is past the limit of size, so only the window [{:.8g}, {:.8g}, {:.8g}, {:.8g}] was read.".format(*part)
    )
    return part
