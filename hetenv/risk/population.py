"""Read a user's map of people per km², a GeoTIFF or GeoJSON polygons."""

import json
import math
import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hetenv.extras import needs

with needs("terrain"):
    import rasterio
    import rasterio.features
    from affine import Affine

MAX_GEOJSON_BYTES = 2**28
_MOST_SOURCE_CELLS = 25_000_000
_DENSITY = re.compile(r"dens|km", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(^|_|object|f)id$", re.IGNORECASE)
_Sampler = Callable[[np.ndarray, float], np.ndarray]  # points as x + iy, their spacing → values, NaN without data


def read_people(path: Path, grids: Sequence[np.ndarray], cell: float, least: float, most: float) -> list[np.ndarray]:
    """The file's values on each of `grids`, points x + iy that lie `cell` metres apart; NaN where it has none.

    Values above `most` are refused, as is a file that covers less than `least` m² of the grids.
    """
    sample = _polygons(path) if path.suffix.lower() in (".geojson", ".json") else _geotiff(path)
    each = [sample(points, cell) for points in grids]
    for values in each:
        if not (np.isnan(values) | ((values >= 0) & (values <= most))).all():
            raise ValueError(
                f"{path.name} holds values from {np.nanmin(values):g} to {np.nanmax(values):g}. They must be "
                f"people per km², from 0 to {most:,.0f}; mark cells without data as nodata."
            )
    if sum(np.count_nonzero(~np.isnan(values)) for values in each) * cell**2 < least:
        one, other = (f"({end.real:.0f}, {end.imag:.0f})" for end in grids[0][len(grids[0]) // 2, [0, -1]])
        raise ValueError(
            f"{path.name} covers none of the ground that is flown over, from {one} to {other}. "
            "Give it in metres, in the traffic's own coordinates, and not in degrees."
        )
    return each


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
