"""The heights along a path, from the terrain file itself. Nothing here reads the grid that flights are planned on."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage, spatial

from hetenv.extras import needs
from hetenv.terrain.elevation import DEGREES, Terrain
from hetenv.terrain.options import TerrainOptions
from hetenv.terrain.readers import clouds, frames, rasters
from hetenv.terrain.readers.grids import filled
from hetenv.terrain.sources import file_of

with needs("terrain"):
    import rasterio.windows

_BATCH, _BATCH_LENGTH = 128, 100.0  # places that are looked up together, and the metres that they may spread over
_SAMPLES_PER_CLEARANCE = 10  # of a raster's surface
_UNDER = 1.0  # m around a place in which lidar's points count as under it
_GROUND_REACH = 30.0  # m within which the nearest point of the ground class gives the ground
_GROUND_CELL = 0.25  # m: of the ground class, one point in each such square is kept


class Profile(NamedTuple):
    """Altitudes at each place, m in the file's datum. NaN where the file has no data."""

    ground: np.ndarray  # a raster's height, bilinear; of lidar, the ground class or else the lowest point
    surface: np.ndarray  # the same; of lidar, the highest point
    floor: np.ndarray  # the lowest from which the surface is a clearance away in every direction


def profile(terrain: Terrain, longitudes: np.ndarray, latitudes: np.ndarray, clearance: float) -> Profile:
    """Read the file's heights at places in WGS 84, with the floor for a `clearance` in m.

    `terrain` must come from a file, and have a place on the Earth.
    """
    options, plane = file_of(terrain), frames.centred_on(longitudes[0], latitudes[0])
    places = np.column_stack(frames.converted(DEGREES, plane, longitudes, latitudes))
    if terrain.notes["format"] == "LAS":
        return _of_cloud(options, plane, places, clearance, max(clearance, 2 * terrain.cell))
    with rasters.opened(options, terrain.notes["format"]) as raster:
        source = rasters.described(raster, options, [])
        parts = [_of_raster(raster, source, plane, batch, clearance) for batch in _batches(places)]
    return Profile(*np.concatenate(parts, axis=1))


def _batches(places: np.ndarray) -> Iterator[np.ndarray]:
    stretch = np.cumsum(np.hypot(*np.diff(places, axis=0, prepend=places[:1]).T)) // _BATCH_LENGTH
    for near in np.split(places, np.flatnonzero(np.diff(stretch)) + 1):
        yield from np.array_split(near, math.ceil(len(near) / _BATCH))


def _floor(points: np.ndarray, places: np.ndarray, surface: np.ndarray, clearance: float) -> np.ndarray:
    """Over `points`, (points, 3): the top of the highest ball of radius `clearance` around any of them."""
    (x, y, z), floor = np.ascontiguousarray(points.T), surface + clearance
    for index, (east, north) in enumerate(places):
        squared = clearance**2 - (x - east) ** 2 - (y - north) ** 2
        near = squared > 0
        floor[index] = (z[near] + np.sqrt(squared[near])).max(initial=floor[index])
    return floor


def _of_raster(raster: Any, source: frames.Description, plane: str, places: np.ndarray, clearance: float) -> Profile:
    def in_pixels(xy: np.ndarray) -> np.ndarray:
        """(2, places): rows and columns, whole at the middle of a pixel."""
        in_file = frames.into_file(plane, source.crs, xy[:, 0], xy[:, 1], source.bounds)
        return np.array(~source.transform @ in_file)[::-1] - 0.5

    def in_plane(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.column_stack(frames.converted(source.crs, plane, *source.transform @ (columns + 0.5, rows + 0.5)))

    (west, south), (east, north) = places.min(axis=0) - clearance, places.max(axis=0) + clearance
    box = in_pixels(np.array([(west, south), (west, north), (east, south), (east, north)]))
    first = np.floor(box.min(axis=1)).clip(0)
    last = np.minimum(np.ceil(box.max(axis=1)), np.subtract(raster.shape, 1))
    if not (first <= last).all():
        return Profile(*np.full((3, len(places)), np.nan))
    window = rasterio.windows.Window.from_slices(*np.array([first, last + 1], int).T.tolist())
    heights = rasters.heights_in(raster, window, source.height_factor).astype(float)
    whole, at = filled(heights), in_pixels(places) - first[:, None]
    known = ndimage.map_coordinates(heights, at, order=0, mode="grid-constant", cval=np.nan)
    surface = np.where(np.isnan(known), np.nan, ndimage.map_coordinates(whole, at, order=1, mode="nearest"))

    # Each pixel is divided evenly, so that the samples hold every peak and ridge of the bilinear surface.
    corner, *neighbours = in_plane(*(first[:, None] + [[0, 1, 0], [0, 0, 1]]))
    parts = np.ceil(np.linalg.norm(neighbours - corner, axis=1) * _SAMPLES_PER_CLEARANCE / clearance)
    axes = (
        np.arange(math.floor(max(span.min(), low) * count), math.ceil(min(span.max(), high) * count) + 1) / count
        for span, low, high, count in zip(box, first, last, parts, strict=True)
    )
    lattice = np.reshape(np.meshgrid(*axes), (2, -1))
    z = ndimage.map_coordinates(whole, lattice - first[:, None], order=1, mode="nearest")
    return Profile(surface, surface, _floor(np.c_[in_plane(*lattice), z], places, surface, clearance))


def _near_path(options: TerrainOptions, plane: str, places: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Lidar's points within `reach` of `places`, and its ground within _GROUND_REACH; each (points, 3)."""
    path, widest, every, ground = spatial.KDTree(places), max(reach, _GROUND_REACH), [], []
    (west, south), (east, north) = places.min(axis=0) - 2 * widest, places.max(axis=0) + 2 * widest
    with clouds.opened(options) as cloud:
        source = clouds.described(cloud.header, options, [])
        box_x, box_y = frames.into_file(
            plane, source.crs, np.array([west, east] * 2), np.repeat([south, north], 2), source.bounds
        )
        for x, y, z, is_ground in clouds.good_points(cloud, source.height_factor):
            inside = (x >= box_x.min()) & (x <= box_x.max()) & (y >= box_y.min()) & (y <= box_y.max())
            points = np.column_stack([*frames.converted(source.crs, plane, x[inside], y[inside]), z[inside]])
            every.append(points[path.query(points[:, :2], distance_upper_bound=reach)[0] < reach])
            low = points[is_ground[inside]]
            low = low[np.unique((low[:, :2] // _GROUND_CELL) @ (1, 1j), return_index=True)[1]]
            ground.append(low[path.query(low[:, :2], distance_upper_bound=_GROUND_REACH)[0] < _GROUND_REACH])
    return np.concatenate(every), np.concatenate(ground)


def _of_cloud(options: TerrainOptions, plane: str, places: np.ndarray, clearance: float, reach: float) -> Profile:
    """A place with no point within `reach` has no data."""
    points, classed = _near_path(options, plane, places, reach)
    tree, (ground, surface) = spatial.KDTree(points[:, :2]), np.full((2, len(places)), np.nan)
    nearest = tree.query(places, distance_upper_bound=reach)[0]
    for index in np.flatnonzero(nearest < reach):
        under = points[tree.query_ball_point(places[index], max(_UNDER, 1.001 * nearest[index])), 2]
        ground[index], surface[index] = under.min(), under.max()
    away, which = spatial.KDTree(classed[:, :2]).query(places, distance_upper_bound=_GROUND_REACH)
    found = (away < _GROUND_REACH) & (nearest < reach)
    ground[found] = classed[which[found], 2]
    floors, done = [], 0
    for batch in _batches(places):
        around = tree.query_ball_point(batch.mean(axis=0), np.hypot(*np.ptp(batch, axis=0)) + clearance)
        floors.append(_floor(points[around], batch, ground[done : done + len(batch)], clearance))
        done += len(batch)
    return Profile(ground, surface, np.concatenate(floors))
