"""Large files to time the readers with. They hold simulated traffic and generated ground."""

from pathlib import Path

import numpy as np
import polars as pl

import hetenv
from hetenv.extras import needs

with needs("terrain"):
    import laspy
    import rasterio

_CRS, _EAST, _NORTH = "EPSG:32611", 400_000.0, 3_800_000.0


def write_traffic(path: Path, periods: int) -> None:
    """Each period has about 1.2 million rows, as one of NGSIM's."""
    with path.open("wb") as file:
        for period in range(periods):
            recording = hetenv.load_traffic(seed=period + 1, oncoming="none")
            truth, time = recording.truth, recording.truth_frames.of_rows() / 10
            columns = {name: getattr(truth, name) for name in ("x", "y", "length", "width")}
            table = pl.DataFrame({"period": period + 1, "id": truth.id.astype(int), "time": time, **columns})
            table.sort("id", "time").write_csv(file, include_header=not period, float_precision=3)


def _tiled(name: str, side: int) -> np.ndarray:
    surface = hetenv.load_terrain(name).surface
    return np.pad(surface, (0, max(side - len(surface), 0)), "symmetric")[:side, :side]


def write_raster(path: Path, cells: int) -> None:
    """Write a square GeoTIFF of about `cells` cells of 15 m, tiled from the built-in canyon."""
    side, corner = round(cells**0.5), rasterio.Affine(15, 0, _EAST, 0, -15, _NORTH)
    with rasterio.open(path, "w", "GTiff", side, side, 1, _CRS, corner, "float32") as raster:
        raster.write(_tiled("canyon", side), 1)


def write_cloud(path: Path, points: int) -> None:
    """With four points to the square metre."""
    side = round((points / 4) ** 0.5)
    x, y = np.random.default_rng(0).uniform(0, side - 1, (2, points))
    z = _tiled("suburb", side)[y.astype(int), x.astype(int)]
    header = laspy.LasHeader(point_format=0)
    header.offsets = [_EAST, _NORTH, 0]
    cloud = laspy.LasData(header)
    cloud.xyz = np.c_[x + _EAST, y + _NORTH, z][np.isfinite(z)]
    cloud.write(path)
