"""Terrain for tests, as files in the formats that people have."""

import json

import laspy
import numpy as np
import pyproj
import rasterio
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct
from pymavlink import mavwp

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


def write_cloud(path, points, kinds=2, crs=None, keys=None):
    """`keys` are GeoTIFF's, by number, as LAS 1.2 holds them."""
    header = laspy.LasHeader(version="1.2" if keys else "1.4", point_format=1 if keys else 6)
    if keys:
        directory = GeoKeyDirectoryVlr()
        directory.geo_keys = [GeoKeyEntryStruct(id=key, count=1, value_offset=value) for key, value in keys.items()]
        directory.geo_keys_header.number_of_keys = len(keys)
        header.vlrs.append(directory)
    header.offsets, header.scales = points.min(axis=0), [0.001] * 3
    if crs:
        header.add_crs(pyproj.CRS(crs))
    cloud = laspy.LasData(header)
    cloud.xyz, cloud.classification = points, np.broadcast_to(kinds, len(points))
    cloud.write(path)
    return path


def read_mission(path):
    """(longitude, latitude, absolute altitude) of each waypoint, the altitude of home, and the speed."""
    if path.suffix == ".geojson":
        (feature,) = json.loads(path.read_text())["features"]
        return np.array(feature["geometry"]["coordinates"]), *map(feature["properties"].get, ("home_m", "speed_m_s"))
    if path.suffix == ".plan":
        mission = json.loads(path.read_text())["mission"]
        home = mission["plannedHomePosition"][2]
        items = [(item["command"], item["frame"], *item["params"]) for item in mission["items"]]
    else:
        loader = mavwp.MAVWPLoader()
        loader.load(str(path))
        home = loader.wp(0).z
        items = [
            (w.command, w.frame, w.param1, w.param2, w.param3, w.param4, w.x, w.y, w.z) for w in loader.wpoints[1:]
        ]
    assert [item[0] for item in items] == [22, 178] + [16] * (len(items) - 2)
    speed = items.pop(1)[3]
    assert np.isnan(np.array([item[5] for item in items], float)).all()  # the yaw
    return np.array([(lon, lat, z + {0: 0, 3: home}[frame]) for _, frame, *_, lat, lon, z in items]), home, speed


def level(folder, *walls, side=160):
    """Level ground at 1 m, with `walls` (west, east, south, north, height), as a mapping for `terrain`."""
    heights = np.zeros((side, side), np.float32)
    for west, east, south, north, height in walls:
        heights[south : north + 1, west : east + 1] = height
    return write_raster(folder / "level.tif", heights[::-1], rasterio.Affine(1, 0, 5000, 0, -1, 5000), None)
