"""Terrain for tests, as files in the formats that people have."""

import laspy
import numpy as np
import pyproj
import rasterio

UTM, EAST, NORTH = "EPSG:32611", 400_000.0, 3_800_000.0


def hills(east, north):
    """Heights as a function of UTM coordinates, m."""
    return 900 + 150 * np.sin((east - EAST) / 260) * np.cos((north - NORTH) / 330)


def write_raster(path, heights, transform, crs=UTM, unit=None, **profile):
    heights = np.asarray(heights).reshape(-1, *np.shape(heights)[-2:])
    shape = dict(zip(("count", "height", "width"), heights.shape, strict=True))
    with rasterio.open(
        path, "w", **{"driver": "GTiff"} | profile, dtype=heights.dtype, crs=crs, transform=transform, **shape
    ) as file:
        file.write(heights)
        if unit:
            file.units = [unit]
    return path


def hills_in(path, crs=UTM, cells=120, factor=1.0, turn=0.0, **profile):
    """The same 3 km of hills, sampled in any coordinate system."""
    (west, east), (south, north) = pyproj.Transformer.from_crs(UTM, crs, always_xy=True).transform(
        [EAST, EAST + 3000], [NORTH, NORTH + 3000]
    )
    transform = rasterio.Affine(
        (east - west) / cells, 0, west, 0, (south - north) / cells, north
    ) @ rasterio.Affine.rotation(turn)
    places = transform @ np.meshgrid(np.arange(cells) + 0.5, np.arange(cells) + 0.5)
    heights = hills(*pyproj.Transformer.from_crs(crs, UTM, always_xy=True).transform(*places)) / factor
    return write_raster(path, heights.astype(np.float32), transform, crs, **profile)


def write_cloud(path, points, kinds=2, crs=None):
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.offsets, header.scales = points.min(axis=0), [0.001] * 3
    if crs:
        header.add_crs(pyproj.CRS(crs))
    cloud = laspy.LasData(header)
    cloud.xyz, cloud.classification = points, np.broadcast_to(kinds, len(points))
    cloud.write(path)
    return path


def level(folder, *walls, side=160):
    """Level ground at 1 m, with `walls` (west, east, south, north, height), as a mapping for `terrain`."""
    heights = np.zeros((side, side), np.float32)
    for west, east, south, north, height in walls:
        heights[south : north + 1, west : east + 1] = height
    return write_raster(folder / "level.tif", heights[::-1], rasterio.Affine(1, 0, 5000, 0, -1, 5000), None)
