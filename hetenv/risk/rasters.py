"""Make the raster of a ground map: a user's map of people, and a scene's mean traffic inside and beyond its area."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from hetenv import cache
from hetenv.risk.ground import AGES, FINEST_BLUR, Raster
from hetenv.traffic.kinds import CAR, MOTORCYCLE, PEDESTRIAN, SIZES
from hetenv.traffic.recording import Part, Recording

Extent = tuple[float, float, float, float]  # x from and to, y from and to, m
MOST_PEOPLE = 5e6  # per km²: a packed crowd
OUTDOORS = 0.1  # the share of them that no roof shelters
_MOST_CELLS = 1_500_000  # of all layers together
_FINEST = 1.0  # m, of a cell
_WIDEST_BLUR = 8.0  # m, the standard deviation of the last level
_OWN_BLUR = 1 / 12 + 1 / 6  # cells²: of a cell's extent, and of interpolating between cells
_LEAST_AREA = 4.0  # m² that a map must cover


def make_raster(
    recording: Recording,
    extent: Callable[[Part], Extent],
    roadsides: Callable[[Part], Sequence[tuple[float, float]]] | None,
    people: tuple[Path | None, float],
    span: float,
) -> Raster:
    """The raster over each part's `extent`.

    Args:
        recording: The traffic.
        extent: Where in a part falls can land.
        roadsides: The ranges of y beside a part's road. None for a scene, in which all is roadside that lies outside
            the observed area, and whose traffic is mapped too.
        people: The user's map, if any, and the people per m² wherever it has no value.
        span: The UAV's width, m.
    """
    (path, otherwise), firsts = people, [recording.site_of(part)[0] for part in recording.parts]
    if path and not path.is_file():
        raise FileNotFoundError(f"There is no ground map at {path}.")
    sites = list(dict.fromkeys(firsts))
    extents, sides = [extent(site) for site in sites], [roadsides(site) if roadsides else None for site in sites]
    layers = len(AGES) if roadsides is None and len(recording.truth.x) else 1
    length, width = (max(each[axis + 1] - each[axis] for each in extents) for axis in (0, 2))
    cell = max(_FINEST, math.sqrt(length * width * len(sites) * layers / _MOST_CELLS))

    def build() -> cache.Entry:
        along, across = (np.arange(int(size / cell) + 2) * cell for size in (length, width))
        places = [x + along + 1j * (y + across[:, None]) for x, _, y, _ in extents]
        residents = [np.full(places[0].shape, np.nan)] * len(sites)
        if path:
            from hetenv.risk.population import read_people

            in_file = [site.road_frame.to_file(own) for site, own in zip(sites, places, strict=True)]
            residents = read_people(path, in_file, cell, _LEAST_AREA, MOST_PEOPLE)
        grids = np.zeros((len(sites), layers, *places[0].shape, 2), np.float32)
        for grid, site, own, beside, values in zip(grids, sites, places, sides, residents, strict=True):
            grid[..., 0] = np.nan_to_num(values * (OUTDOORS / 1e6), nan=otherwise)
            if beside is not None:
                edges = own[:, 0].imag + np.array([[-cell], [cell]]) / 2
                grid *= np.sum([np.ptp(edges.clip(*side), axis=0) for side in beside], axis=0)[:, None, None] / cell
            elif layers > 1:
                _add_traffic(grid, recording, site, own, span)
        return cache.Entry({"levels": _blurred(grids.reshape(-1, *grids.shape[2:]), cell)})

    given = (path and cache.file_digest(path), otherwise, sides, extents, span)
    key = cache.digest(cache.code_digest(__name__), recording.key, recording.parts, *given)
    site = np.array([sites.index(first) for first in firsts])
    x, y = (cache.frozen(np.array(extents, float)[site, axis]) for axis in (0, 2))
    return Raster(cache.fetch(key, build).arrays["levels"], cache.frozen(site * layers), layers, x, y, cell)


def _add_traffic(layers: np.ndarray, recording: Recording, part: Part, places: np.ndarray, span: float) -> None:
    """Clear the observed area of residents, and add the scene's mean traffic to each layer."""
    from hetenv.traffic.area import Area, observed_area
    from hetenv.traffic.occupancy import mean_densities, onward_density, presence

    inside, users = observed_area(recording, part).holds(places.real, places.imag), presence(recording, part)
    grid = Area(inside, places[0, 0].real, places[0, 0].imag, places[0, 1].real - places[0, 0].real)
    layers[:, inside] = 0
    struck = np.where(users.kind == PEDESTRIAN, np.pi / 4, 1) * (users.area + span * users.girth + span**2)
    person, car = np.pi / 4 * np.prod(SIZES[PEDESTRIAN, :2] + span), np.prod(SIZES[CAR, :2] + span)
    for group, weight in enumerate(
        (struck / person * (users.kind >= MOTORCYCLE), struck / car * (users.kind < MOTORCYCLE))
    ):
        layers[..., group] += onward_density(users, weight, grid)
        layers[1:, ..., group] += mean_densities(users, weight, grid, AGES[1:])


def _blurred(grids: np.ndarray, cell: float) -> np.ndarray:
    """(layers, levels, y, x, 2) from (layers, y, x, 2)."""
    from scipy.ndimage import gaussian_filter

    count = 1 + max(math.ceil(math.log2((_WIDEST_BLUR / cell) ** 2 / FINEST_BLUR)), 0)
    levels = np.zeros((len(grids), count, *grids.shape[1:]), np.float32)
    for group in np.flatnonzero(grids.any(axis=(0, 1, 2))):
        grid = grids[..., group]
        for level, added in enumerate(np.diff(FINEST_BLUR * 2.0 ** np.arange(count), prepend=_OWN_BLUR)):
            levels[:, level, ..., group] = grid = gaussian_filter(grid, np.sqrt(added), mode="nearest", axes=(1, 2))
    return levels
