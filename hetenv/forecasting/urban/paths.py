"""The tracks that a site has seen, and a grid that finds those which pass a place."""

from typing import NamedTuple

import numpy as np

from hetenv.forecasting.urban.motion import GROUPS, STANDING

PERIOD = 0.5  # s between the points of a path
_FINEST_CELL, _MOST_CELLS = 1.5, 400  # m, and cells along a side
_AROUND = 2  # cells to each side of a path, in which it is listed
_MOST_MOVING, _MOST_STANDING = 48, 32  # points that a cell lists per group; the nearest stay
_STANDING_EVERY = 4  # points


class Paths(NamedTuple):
    """Points of tracks, grouped by track and in time order. Each array has one entry per point."""

    group: np.ndarray  # int64; this and the next three are as in `Motion`
    position: np.ndarray
    velocity: np.ndarray
    wait: np.ndarray
    last: np.ndarray  # int64: the last point of its track


NO_PATHS = Paths(np.empty(0, np.int64), np.empty(0, complex), np.empty(0, complex), np.empty(0), np.empty(0, np.int64))


class PathGrid(NamedTuple):
    """Per cell and group, ascending points: of each track nearby its nearest, and some at which it stood."""

    origin: complex  # the corner of the first cell, m
    per_metre: complex  # turns an offset from there into a column + i × a row
    side: int  # cells
    start: np.ndarray  # list (row × side + column) × groups + group is points[start[list] : start[list + 1]]
    points: np.ndarray


def grid_of(paths: Paths) -> PathGrid:
    """The grid of `paths`. It is laid along them, so it turns and shifts with the scene."""
    if not len(paths.last):
        return PathGrid(0j, 0j, 0, np.zeros(1, np.int64), np.empty(0, np.int64))
    offset = paths.position - (centre := paths.position.mean())
    farthest = offset[np.abs(offset).argmax()]
    cell = max(_FINEST_CELL, 2 * abs(farthest) / _MOST_CELLS)
    half, per_metre = int(abs(farthest) / cell) + _AROUND + 1.5, np.exp(-1j * np.angle(farthest)) / cell
    side, place = int(2 * half), offset * per_metre + half * (1 + 1j)

    stands = np.abs(paths.velocity) < STANDING
    point = np.flatnonzero(~stands | ((paths.last - np.arange(len(stands))) % _STANDING_EVERY == 0))
    steps = np.arange(-_AROUND, _AROUND + 1)
    corner = (np.floor(place.real) + 1j * np.floor(place.imag))[point, None] + (steps + 1j * steps[:, None]).ravel()
    point, corner = np.repeat(point, len(steps) ** 2), corner.ravel()
    lists = (corner.imag * side + corner.real).astype(np.int64) * len(GROUPS) + paths.group[point]
    nearest_first = np.argsort(np.abs(corner + 0.5 + 0.5j - place[point]).round(2), kind="stable")
    point, lists = point[nearest_first], lists[nearest_first]

    visit = np.where(stands[point], len(stands) + point, paths.last[point])
    kept = np.sort(np.unique(lists * 2 * len(stands) + visit, return_index=True)[1])
    queue = 2 * lists[kept] + stands[point[kept]]
    kept, queue = kept[order := np.argsort(queue, kind="stable")], queue[order]
    kept = kept[
        np.arange(len(queue)) - np.searchsorted(queue, queue) < np.where(queue % 2, _MOST_STANDING, _MOST_MOVING)
    ]
    kept = kept[np.lexsort((point[kept], lists[kept]))]
    start = np.searchsorted(lists[kept], np.arange(side * side * len(GROUPS) + 1))
    return PathGrid(complex(centre - half * (1 + 1j) / per_metre), complex(per_metre), side, start, point[kept])
