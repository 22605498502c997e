"""Read a user's map of people per km², a GeoTIFF or GeoJSON polygons, into the raster of a ground map."""

import json
import math
import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from hetenv import cache
from hetenv.extras import needs
from hetenv.risk.ground import FINEST_BLUR, Raster
from hetenv.traffic.road_frame import RoadFrame

with needs("terrain"):
    import rasterio
    import rasterio.features
    from affine import Affine

MAX_GEOJSON_BYTES = 2**28
_MOST_CELLS, _MOST_SOURCE_CELLS = 1_500_000, 25_000_000
_FINEST = 1.0  # m, of a cell
_WIDEST_BLUR = 8.0  # m, the standard deviation of the last level
_OWN_BLUR = 1 / 12 + 1 / 6  # cells²: of a cell's extent, and of interpolating between cells
_LEAST_AREA = 4.0  # m² that a map must cover
_DENSITY = re.compile(r"dens|km", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(^|_|object|f)id$", re.IGNORECASE)
# A part's frame, the extent (x from and to, y from and to) in which falls land, and the y ranges of its roadsides.
Site = tuple[RoadFrame, tuple[float, float, float, float], list[tuple[float, float]]]
_Sampler = Callable[[np.ndarray, float], np.ndarray]  # points as x + iy, their spacing → values, NaN without data


def read_raster(path: Path, sites: Sequence[Site], otherwise: float, factor: float, most: float) -> Raster:
    """The file's values times `factor` on each site's roadsides, and `otherwise` where it has none.

    Values above `most` are refused, as is a file that covers none of any site.
    """
    if not path.is_file():
        raise FileNotFoundError(f"There is no ground map at {path}.")
    length, width = (max(site[1][axis + 1] - site[1][axis] for site in sites) for axis in (0, 2))
    cell = max(_FINEST, math.sqrt(length * width * len(sites) / _MOST_CELLS))

    def build() -> cache.Entry:
        sample = _polygons(path) if path.suffix.lower() in (".geojson", ".json") else _geotiff(path)
        along, across = (np.arange(int(size / cell) + 2) * cell for size in (length, width))
        grids, covered = [], 0
        for frame, (x, _, y, _), roadsides in sites:
            values = sample(frame.to_file(x + along + 1j * (y + across[:, None])), cell)
            if not (np.isnan(values) | ((values >= 0) & (values <= most))).all():
                raise ValueError(
                    f"{path.name} holds values from {np.nanmin(values):g} to {np.nanmax(values):g}. They must be "
                    f"people per km², from 0 to {most:,.0f}; mark cells without data as nodata."
                )
            covered += int(np.count_nonzero(~np.isnan(values)))
            edges = np.array([y + across - cell / 2, y + across + cell / 2])
            beside = np.sum([np.ptp(edges.clip(*side), axis=0) for side in roadsides], axis=0)
            grids.append(_blurred(np.nan_to_num(values * factor, nan=otherwise) * (beside / cell)[:, None], cell))
        if covered * cell**2 < _LEAST_AREA:
            raise ValueError(_misses(path, sites[0]))
        return cache.Entry({"levels": np.array(grids)})

    key = cache.digest(cache.code_digest(__name__), cache.file_digest(path), sites, otherwise, factor)
    x, y = (cache.frozen(np.array([site[1][axis] for site in sites], float)) for axis in (0, 2))
    return Raster(cache.fetch(key, build).arrays["levels"], x, y, cell)


def _misses(path: Path, site: Site) -> str:
    frame, (x_from, x_to, y_from, y_to), _ = site
    ends = frame.to_file(np.array([x_from, x_to]) + 0.5j * (y_from + y_to))
    one, other = (f"({end.real:.0f}, {end.imag:.0f})" for end in ends)
    return (
        f"{path.name} covers none of the ground that is flown over, from {one} to {other}. "
        "Give it in metres, in the traffic's own coordinates, and not in degrees."
    )


def _blurred(grid: np.ndarray, cell: float) -> np.ndarray:
    count = 1 + max(math.ceil(math.log2((_WIDEST_BLUR / cell) ** 2 / FINEST_BLUR)), 0)
    spreads = np.sqrt(FINEST_BLUR * 2.0 ** np.arange(count) - _OWN_BLUR)
    return np.array([gaussian_filter(grid.astype(np.float32), spread, mode="nearest") for spread in spreads])


def _look_up(grid: np.ndarray, transform: Affine, points: np.ndarray) -> np.ndarray:
    columns, rows = np.floor(~transform @ (points.real, points.imag)).astype(np.int64)
    inside = (rows >= 0) & (rows < grid.shape[0]) & (columns >= 0) & (columns < grid.shape[1])
    return np.where(inside, grid[rows * inside, columns * inside], np.nan)


def _geotiff(path: Path) -> _Sampler:
    def sample(points: np.ndarray, spacing: float) -> np.ndarray:
        try:
            with warnings.catch_warnings(action="error", category=rasterio.errors.NotGeoreferencedWarning):
                file = rasterio.open(path, driver="GTiff")
        except (rasterio.errors.RasterioError, Warning) as error:
            raise ValueError(f"{path.name} is neither a GeoTIFF with a position nor named .geojson: {error}") from None
        with file:
            if file.count != 1 or (file.crs and file.crs.is_geographic):
                raise ValueError(f"{path.name} must have one band, and lie in the traffic's metres, not in degrees.")
            columns, rows = ~file.transform @ (points.real, points.imag)
            spans = [
                np.clip([np.floor(a.min()), np.ceil(a.max())], 0, size)
                for a, size in zip((rows, columns), file.shape, strict=True)
            ]
            window = rasterio.windows.Window.from_slices(*(span.astype(int).tolist() for span in spans))
            if not window.width or not window.height:
                return np.full(points.shape, np.nan)
            coarser = max(spacing / min(file.res), math.sqrt(window.width * window.height / _MOST_SOURCE_CELLS), 1)
            shape = (math.ceil(window.height / coarser), math.ceil(window.width / coarser))
            grid = file.read(
                1, window=window, out_shape=shape, masked=True, resampling=rasterio.enums.Resampling.average
            )
            scale = Affine.scale(window.width / shape[1], window.height / shape[0])
            values = grid.astype(float).filled(np.nan) * file.scales[0] + file.offsets[0]
            return _look_up(values, file.window_transform(window) @ scale, points)

    return sample


def _density_name(path: Path, properties: list[dict[str, Any]]) -> str:
    numbers = {name for each in properties for name, v in each.items() if type(v) in (int, float)}
    numbers = {name for name in numbers if not _IDENTIFIER.search(name)}
    names = sorted({name for name in numbers if _DENSITY.search(name) and "area" not in name.lower()} or numbers)
    if len(names) != 1:
        raise ValueError(
            f"{path.name}: give each polygon its people per km² as a number in the property `density`. "
            f"It has {'several numbers that could be that: ' + ', '.join(names) if names else 'no such number'}."
        )
    return names[0]


def _polygons(path: Path) -> _Sampler:
    """Where polygons overlap, the densest counts."""
    if path.stat().st_size > MAX_GEOJSON_BYTES:
        raise ValueError(f"{path.name} is larger than the limit of {MAX_GEOJSON_BYTES // 2**20} MB.")
    try:
        document = json.loads(path.read_bytes())
        features = document.get("features", [document])
        properties = [dict(feature["properties"] or {}) for feature in features]
        polygonal = [feature["geometry"]["type"] in ("Polygon", "MultiPolygon") for feature in features]
        polygonal = [
            ok and rasterio.features.is_valid_geom(f["geometry"]) for ok, f in zip(polygonal, features, strict=True)
        ]
    except (ValueError, TypeError, KeyError, AttributeError, IndexError, RecursionError) as error:
        raise ValueError(f"{path.name} is not a GeoJSON collection of features: {error!r}") from None
    name = _density_name(path, properties)
    for number, (ok, own) in enumerate(zip(polygonal, properties, strict=True), start=1):
        if not ok or type(own.get(name)) not in (int, float):
            raise ValueError(f"{path.name}: feature {number} must be a polygon with a number in `{name}`.")
    shapes = sorted(
        ((f["geometry"], own[name]) for f, own in zip(features, properties, strict=True)), key=lambda s: s[1]
    )

    def sample(points: np.ndarray, spacing: float) -> np.ndarray:
        length, width = np.ptp(points.real) + spacing, np.ptp(points.imag) + spacing
        cell = max(spacing / 2, math.sqrt(length * width / _MOST_SOURCE_CELLS))
        transform = Affine(cell, 0, points.real.min() - cell / 2, 0, cell, points.imag.min() - cell / 2)
        shape = (int(width / cell) + 2, int(length / cell) + 2)
        grid = rasterio.features.rasterize(shapes, shape, np.nan, transform=transform, dtype="float32")
        return _look_up(grid, transform, points)

    return sample
