"""The mean traffic of a scene on a grid: where road users are, where they newly appear, and where they go on."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from hetenv.traffic.area import Area, sampled_frames
from hetenv.traffic.recording import DT, Part, Recording

_EVERY = 2  # frames
_BANDWIDTHS = (0.5, 0.8, 1.2, 1.8, 2.7, 4.0, 6.0)  # m, of the smoothing
_EVEN_SHARE = 0.02  # of the traffic is spread evenly: ground on which nobody was seen is not known to stay empty
_AT_BORDER = 6.0  # m inside the observed area, within which a track's end is a crossing of its border
_COURSE = 10  # samples at a track's end that give its course
_WALKING = 0.5  # m/s
_SLOWEST_PASSAGE = 1.0  # m/s
_OUTSIDE_BANDWIDTH = 2.0  # m
_RAY_CELLS = 2**21  # that are traced at once


class Presence(NamedTuple):
    """Where road users were in a site's training split, five times a second, ordered by user and then by time."""

    id: np.ndarray
    x: np.ndarray  # m
    y: np.ndarray
    vx: np.ndarray  # m/s
    vy: np.ndarray
    area: np.ndarray  # of its box, m²
    girth: np.ndarray  # its length and width, added up, m
    kind: np.ndarray
    moment: np.ndarray  # the number of the sampled frame
    age: np.ndarray  # s since it appeared; infinite if it was there when the recording began
    last: np.ndarray  # bool: it is not seen again, though the recording goes on
    moments: int


def presence(recording: Recording, part: Part) -> Presence:
    """That of the site which `part` shows. A site without a training split has none."""
    frames, truth = sampled_frames(recording.site_of(part), "train", _EVERY), recording.truth
    rows = recording.truth_frames.rows(frames)
    moment = np.repeat(np.arange(len(frames)), np.diff(recording.truth_frames.start)[frames])
    order = np.argsort(truth.id[rows], kind="stable")
    rows, moment = rows[order], moment[order]
    ids = truth.id[rows].astype(np.int64)
    first, last = np.diff(ids, prepend=-1) != 0, np.diff(ids, append=-1) != 0
    broken = np.diff(frames, prepend=-2 * _EVERY, append=-1) != _EVERY  # before each sampled frame, and after the last
    born = moment[first][np.cumsum(first) - 1]
    age = np.where(broken[born], np.inf, (frames[moment] - frames[born] + _EVERY / 2) * DT)
    length, width = truth.length[rows], truth.width[rows]
    motion = (column[rows] for column in (truth.x, truth.y, truth.vx, truth.vy))
    sizes = (length * width, length + width, recording.kinds[ids])
    return Presence(ids, *motion, *sizes, moment, age, last & ~broken[moment + 1], max(len(frames), 1))  # type: ignore[call-arg]


def _counted(grid: Area, x: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weights per m² of each cell."""
    cells = np.ravel_multi_index(grid.cells(x, y), grid.inside.shape)
    return np.bincount(cells, weight, grid.inside.size).reshape(grid.inside.shape).astype(np.float32) / grid.cell**2


def _smoothed(grid: Area, density: np.ndarray, bandwidth: float) -> np.ndarray:
    """Each cell's share is spread over the observed cells around it."""
    spread = bandwidth / grid.cell
    room = ndimage.gaussian_filter(grid.inside.astype(np.float32), spread)
    return np.asarray(ndimage.gaussian_filter(density / np.maximum(room, 1e-3), spread) * grid.inside)


def mean_densities(users: Presence, weight: np.ndarray, grid: Area, ages: tuple[float, ...]) -> np.ndarray:
    """(ages, y, x): the mean `weight` per m² of the users who appeared less than each of `ages` seconds ago.

    The last age stands for all users. The smoothing is that by which each half of the time predicts the other best.
    """
    weight = weight * grid.holds(users.x, users.y) / users.moments

    def counted(chosen: np.ndarray) -> np.ndarray:
        return _counted(grid, users.x[chosen], users.y[chosen], weight[chosen])

    def error(bandwidth: float) -> float:
        first, second = (_smoothed(grid, half, bandwidth) for half in halves)
        return float((first * (first - 2 * halves[1]) + second * (second - 2 * halves[0])).sum(dtype=float))

    if not weight.any():
        return np.zeros((len(ages), *grid.inside.shape), np.float32)
    halves = [counted((2 * users.moment < users.moments) == early) for early in (True, False)]
    bandwidth, even = min(_BANDWIDTHS, key=error), grid.inside / np.float32(grid.inside.sum())
    each = [counted(users.age < age) for age in ages[:-1]] + [halves[0] + halves[1]]
    return np.array([(1 - _EVEN_SHARE) * _smoothed(grid, d, bandwidth) + _EVEN_SHARE * d.sum() * even for d in each])


def onward_density(users: Presence, weight: np.ndarray, grid: Area) -> np.ndarray:
    """(y, x): the mean `weight` per m² outside the observed area, if all who cross its border keep their course."""
    first = np.diff(users.id, prepend=-1) != 0
    track, starts = np.cumsum(first) - 1, np.flatnonzero(first)
    speed = np.hypot(users.vx, users.vy)
    moving = speed > _WALKING
    pace = np.maximum(np.bincount(track, speed * moving) / np.maximum(np.bincount(track, moving), 1), _SLOWEST_PASSAGE)
    entries, exits = np.flatnonzero(first & np.isfinite(users.age)), np.flatnonzero(users.last)
    stops = np.r_[starts[1:], len(track)] - 1
    ends = np.r_[entries, exits]
    inner = np.r_[
        np.minimum(entries + _COURSE, stops[track[entries]]), np.maximum(exits - _COURSE, starts[track[exits]])
    ]
    places = users.x + 1j * users.y
    course, depth = places[ends] - places[inner], ndimage.distance_transform_edt(grid.inside, sampling=grid.cell)
    crosses = np.abs(course) > _WALKING * np.maximum(np.abs(ends - inner), 1) * _EVERY * DT
    crosses &= depth[grid.cells(users.x[ends], users.y[ends])] <= _AT_BORDER + grid.cell
    ends, course = ends[crosses], course[crosses] / np.abs(course[crosses])
    shares = weight[ends] * grid.cell / pace[track[ends]] / (users.moments * _EVERY * DT)  # of the time, per cell

    (rows, columns), density = grid.inside.shape, np.zeros(grid.inside.shape, np.float32)
    steps = np.arange(np.hypot(rows, columns)) * grid.cell
    for some in np.array_split(np.arange(len(ends)), 1 + len(ends) * len(steps) // _RAY_CELLS):
        rays = places[ends[some], None] + course[some, None] * steps
        cells = (rays - complex(grid.x, grid.y)) / grid.cell + (0.5 + 0.5j)
        on_grid = (cells.real > 0) & (cells.real < columns) & (cells.imag > 0) & (cells.imag < rows)
        density += _counted(grid, rays.real[on_grid], rays.imag[on_grid], (shares[some, None] * on_grid)[on_grid])
    return np.asarray(ndimage.gaussian_filter(density, _OUTSIDE_BANDWIDTH / grid.cell) * ~grid.inside)
