"""Read GeoTIFF, SRTM `.hgt` and ESRI ASCII."""

import contextlib
import math
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from hetenv import cache
from hetenv.extras import needs
from hetenv.terrain.elevation import FINEST, MAX_NODES, Georeference, TerrainError, check_heights, terrain_entry
from hetenv.terrain.options import TerrainOptions
from hetenv.terrain.readers import datums, frames, geokeys
from hetenv.terrain.readers.grids import HIGHEST, LOWEST, bare_ground, filled, raise_corners

with needs("terrain"):
    import rasterio
    import rasterio.windows

_UNIT_TAGS = ("unit", "units", "unittype", "z_unit", "z_units", "zunits", "vertical_unit", "vertical_units")
_PRJ_UNIT = re.compile(r"^zunits[ \t]+(?!no\b)(\S+)", re.IGNORECASE | re.MULTILINE)  # ArcInfo's, which GDAL skips
_HEADER = re.compile(r"\s*(ncols|nrows|[xy]ll|cellsize|nodata|d[xy])", re.IGNORECASE)
_NO_NUMBER = re.compile(r"[^\d\s.,e+-]+|(?<![\d.])e|[-.,](?=\s)(?<!\d\.)")
_VOIDS = (-32768, -32767, -9999)  # usual markers, which in a small unit could pass for heights
_BLOCK = 256  # rows converted at once
_MESH = 16  # nodes between those whose place is converted exactly


def read_raster(options: TerrainOptions, driver: str) -> cache.Entry:
    """Read a raster into the grids and facts of a `Terrain`. `driver` is GDAL's name of the format."""
    with opened(options, driver) as raster:
        if driver == "AAIGrid":
            _check_text(Path(options.path), raster.width * raster.height)
        return _read(raster, options)


@contextlib.contextmanager
def opened(options: TerrainOptions, driver: str) -> Iterator[Any]:
    """Open the file with rasterio. Its errors become `TerrainError`.

    Only `driver` is tried: others that GDAL has could make a file fetch more files, or reach the network.
    """
    try:
        # Unless it is asked to, GDAL leaves out the vertical system of a GeoTIFF 1.0.
        with warnings.catch_warnings(), rasterio.Env(PROJ_NETWORK="OFF", GTIFF_REPORT_COMPD_CS="YES"):
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(Path(options.path), driver=driver) as raster:
                yield raster
    except TerrainError:
        raise
    except Exception as error:  # the errors of rasterio and GDAL share no base class
        hint = " An SRTM tile is placed by its name, as in N44W072.hgt, and has 1201² or 3601² heights."
        raise TerrainError(
            f"It is damaged or cut short: {error.__cause__ or error}" + hint * (driver == "SRTMHGT")
        ) from None


def _check_text(path: Path, expected: int) -> None:
    """GDAL reads a word or a missing value as 0, and lets a spare one shift all the rest."""
    found = 0
    with path.open(encoding="utf-8", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if not found and _HEADER.match(line):
                continue
            if odd := _NO_NUMBER.search(line.lower().replace("nan", "0")):
                raise TerrainError(f"Line {number} holds {odd[0]!r:.30}. Heights must be numbers between blanks.")
            found += len(line.split())
    if found != expected:
        raise TerrainError(f"It is damaged or cut short: it holds {found:,} heights, and its header says {expected:,}.")


def _bounds(transform: Any, shape: tuple[int, ...]) -> frames.Bounds:
    x, y = transform @ np.array([[0, shape[1], 0, shape[1]], [0, 0, shape[0], shape[0]]])
    return float(x.min()), float(y.min()), float(x.max()), float(y.max())


def _pixel(transform: Any) -> tuple[float, float]:
    return math.hypot(transform.a, transform.d), math.hypot(transform.b, transform.e)


def _unit_name(raster: Any, path: Path) -> str:
    """Of the heights, as the altitude_range, the metadata or the `.prj` gives it; else empty."""
    tags = (value for name, value in (raster.tags() | raster.tags(1)).items() if name.lower() in _UNIT_TAGS)
    prj = path.with_suffix(".prj")
    in_prj = _PRJ_UNIT.findall(prj.read_text(errors="replace")) if prj.is_file() else []
    return raster.units[0] or next(tags, "") or "".join(in_prj[:1])


def described(raster: Any, options: TerrainOptions, notes: list[str]) -> frames.Description:
    """The place and units of an open raster. What had to be assumed is added to `notes`."""
    if raster.count > 2 or "complex" in raster.dtypes[0] or raster.colorinterp[0].name == "palette":
        raise TerrainError(
            f"It is a picture or has {raster.count} bands. Give a raster with one altitude_range of heights."
        )
    transform = raster.transform
    if transform.is_identity or transform.is_degenerate:
        if not options.cell:
            raise TerrainError("It does not say how large its cells are. Give the option cell, in metres.")
        transform = rasterio.Affine(options.cell, 0, 0, 0, -options.cell, options.cell * raster.height)
    bounds, stated = _bounds(transform, raster.shape), frames.parsed(raster.crs.to_wkt()) if raster.crs else None
    crs = frames.system_of(stated, bounds, max(_pixel(transform)), options, notes)
    unit = datums.unit_named(_unit_name(raster, Path(options.path)), options)
    vertical = datums.agreed(unit, datums.vertical_of(stated))
    if raster.driver == "GTiff":
        keyed = datums.unit_named(geokeys.vertical_unit_code(Path(options.path)), options)
        vertical = datums.agreed(keyed, vertical) if keyed and keyed != 1 else vertical
    if raster.driver == "SRTMHGT":
        vertical = vertical._replace(datum="EGM96 height")
    return frames.Description(crs, bounds, *datums.height_system(crs, vertical, options, False), transform)


def heights_in(raster: Any, window: Any, factor: float) -> np.ndarray:
    """(rows, columns) of a window, m, with NaN for holes. `factor` is metres per unit."""
    heights = raster.read(1, window=window, masked=True, out_dtype=np.float32).filled(np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        metres = (heights * raster.scales[0] + raster.offsets[0]) * factor
    metres[~((metres > LOWEST) & (metres < HIGHEST)) | np.isin(heights, _VOIDS)] = np.nan
    return metres


def _read(raster: Any, options: TerrainOptions) -> cache.Entry:
    notes: list[str] = []
    source = described(raster, options, notes)
    crs, bounds, transform, pixel = source.crs, source.bounds, source.transform, _pixel(source.transform)
    side = 0.99 * math.sqrt(MAX_NODES)
    west, south, east, north = frames.part_to_read(crs, bounds, (side * pixel[0], side * pixel[1]), options, notes)
    columns, rows = ~transform @ np.array([[west, east, west, east], [south, south, north, north]])
    spans = [
        (max(round(at.min()), 0), min(round(at.max()), most))
        for at, most in zip((rows, columns), raster.shape, strict=True)
    ]
    window = rasterio.windows.Window.from_slices(*spans)
    heights = heights_in(raster, window, source.height_factor)
    check_heights(heights)
    corner = rasterio.Affine.translation(window.col_off, window.row_off)
    surface, cell, georeference = _in_true_metres(heights, transform @ corner, crs, options.cell or math.inf)
    facts = {"min_m": float(np.nanmin(heights)), "max_m": float(np.nanmax(heights)), "format": raster.driver}
    facts |= source.facts((west, south, east, north)) | {"assumed": notes, "resampled": surface.base is not heights}
    return terrain_entry(surface, bare_ground(surface, cell), cell, georeference, facts)


def _in_true_metres(
    heights: np.ndarray, transform: Any, crs: Any, coarsest: float
) -> tuple[np.ndarray, float, Georeference]:
    """The surface, its cell and its place. If it has to be resampled, `coarsest` bounds the cell, m."""
    bounds = _bounds(transform, heights.shape)
    plane, file_crs = frames.plane_for(crs, bounds), crs and crs.to_wkt()
    sides = np.multiply(_pixel(transform), plane.stretch)
    upright = transform.is_rectilinear and transform.a > 0 > transform.e
    if plane.own and upright and math.isclose(transform.a, -transform.e, rel_tol=1e-6) and sides[0] > 0.9 * FINEST:
        x, y = transform @ (0.5, len(heights) - 0.5)
        return heights[::-1], transform.a * plane.unit, Georeference(plane.crs, x, y, plane.unit, file_crs)

    def to_plane(rows: Any, columns: Any) -> Any:
        x, y = transform @ (columns + 0.5, rows + 0.5)
        return (x, y) if plane.own else frames.converted(crs, plane.crs, x, y)

    x, y = to_plane(*np.meshgrid(*(np.linspace(0, size - 1, 9) for size in heights.shape)))
    cell = max(min(float(sides.min()), coarsest), FINEST, plane.unit * math.sqrt(np.ptp(x) * np.ptp(y) / MAX_NODES))
    step, west, south = cell / plane.unit, float(x.min()), float(y.min())
    shape = (int(np.ptp(y) / step) + 1, int(np.ptp(x) / step) + 1)

    def to_file(rows: Any, columns: Any) -> Any:
        x, y = west + columns * step, south + rows * step
        column, row = ~transform @ ((x, y) if plane.own else frames.into_file(plane.crs, crs, x, y, bounds))
        return row - 0.5, column - 0.5

    def to_grid(rows: Any, columns: Any) -> Any:
        x, y = to_plane(rows, columns)
        return (y - south) / step, (x - west) / step

    if cell < sides.min():  # the slope from a hole's neighbour towards it is not known either
        heights = np.where(ndimage.maximum_filter(np.isnan(heights), 3), np.float32(np.nan), heights)
    return (
        _resampled(heights, shape, to_file, to_grid),
        cell,
        Georeference(plane.crs, west, south, plane.unit, file_crs),
    )


def _mapped_blocks(shape: tuple[int, ...], mapping: Any) -> Any:
    """Yields some rows of a grid, and where `mapping` takes their nodes."""
    mesh = np.array(mapping(*np.mgrid[0 : shape[0] + _MESH : _MESH, 0 : shape[1] + _MESH : _MESH].astype(float)))
    for first in range(0, shape[0], _BLOCK):
        rows = slice(first, min(first + _BLOCK, shape[0]))
        places = np.mgrid[rows, : shape[1]] / _MESH
        yield rows, np.array([ndimage.map_coordinates(axis, places, order=1, mode="nearest") for axis in mesh])


def _resampled(heights: np.ndarray, shape: tuple[int, int], to_file: Any, to_grid: Any) -> np.ndarray:
    """Bilinear, then raised wherever that cut a peak off. Holes, and all outside the file, stay holes."""
    whole, surface, shortfall = filled(heights), np.empty(shape, np.float32), np.zeros(shape, np.float32)
    for rows, places in _mapped_blocks(shape, to_file):
        surface[rows] = ndimage.map_coordinates(whole, places, order=1, mode="nearest")
        nearest = ndimage.map_coordinates(heights, places, order=0, mode="grid-constant", cval=np.nan)
        shortfall[rows][np.isnan(nearest)] = np.inf
    for rows, places in _mapped_blocks(heights.shape, to_grid):
        short = heights[rows] - ndimage.map_coordinates(surface, places, order=1, mode="nearest")
        raise_corners(
            shortfall, places[1].ravel(), places[0].ravel(), np.nan_to_num(short, nan=np.inf, posinf=np.inf).ravel()
        )
    return np.where(np.isfinite(shortfall), surface + shortfall, np.float32(np.nan))
