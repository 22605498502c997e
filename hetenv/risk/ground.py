"""The ground map: what a fall would strike wherever road users are not tracked one by one.

The judge and the planners read it through the functions here. `hetenv.risk.mapping` makes it.
"""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.fall import Arrival, Impact
from hetenv.jit.decorators import hot_kernel, inline, kernel
from hetenv.jit.maths import clip, f32, fmax, fmin, normal_cdf, u64
from hetenv.risk.harm import Body, Target, impact_energy, severity, sweep
from hetenv.traffic.kinds import CAR, MOTORCYCLE, PEDESTRIAN, SIZES

LEAST_VARIANCE = 0.05**2  # m², keeps a fall without gusts from dividing by zero
FAR = 1e4  # m: the outer edge of the roadside
FINEST_BLUR = 0.5  # cells²: the variance of a raster's first level, that of its cells and their interpolation included
_MOST_INTERVALS = 32
AGES = (
    0.0,
    1.5,
    3.0,
    4.5,
    6.5,
    9.0,
    13.0,
    np.inf,
)  # s: a scene's layers count the road users who appeared within these
_PERSON, _CAR = tuple(SIZES[PEDESTRIAN]), tuple(SIZES[CAR])
_CAR_SPEED_VARIANCE = 50.0  # m²/s², of the vehicles of a raster
_ROUND = 1.6  # the greatest ratio of a footprint's variances at which it is read as round


class Bands(NamedTuple):
    """Strips of ground along the road, each with one kind of user spread evenly over it: float32 columns.

    Each carriageway, the mission's first, has its strips of closed vehicles and then one band of riders over its whole
    width. The roadside's bands of pedestrians come last.
    """

    right_edge: np.ndarray  # y, m
    left_edge: np.ndarray
    density: np.ndarray  # users per m²
    tracked: np.ndarray  # 1 if its users are known one by one on the observed stretch, so it counts only beyond that
    direction: np.ndarray  # +1 or −1 on a carriageway, else 0
    kind: np.ndarray  # this and the rest are those of its mean `Target`
    length: np.ndarray
    width: np.ndarray
    height: np.ndarray
    vx: np.ndarray
    vx_variance: np.ndarray

    @property
    def carriageways(self) -> list[tuple[float, float]]:
        """The right and left edge of each, m."""
        whole = self.kind == MOTORCYCLE
        return list(zip(self.right_edge[whole].tolist(), self.left_edge[whole].tolist(), strict=True))


class Raster(NamedTuple):
    """People and cars per m² on a square grid, blurred ahead of time: each level has twice the last one's variance.

    A rider counts as several people and a bus as several cars, by the area in which they are struck. A part's first
    layer holds all who are not tracked. Over a scene, one more follows for each later entry of `AGES`: it adds the
    training split's mean of the tracked road users who appeared less than so long ago. So the layers tell where
    people newly appear, and the last is the whole mean traffic.
    """

    levels: np.ndarray  # (layers of all sites, levels, y, x, 2) float32; empty over a road without the user's map
    first_layer: np.ndarray  # per part
    layers: int  # of each part
    x: np.ndarray  # per part: of the first cell's centre, m
    y: np.ndarray
    cell: float  # m


class GroundMap(NamedTuple):
    """Of each part of a recording. The people beside the road are in the bands, or else in the raster."""

    bands: Bands
    first_band: np.ndarray  # (parts + 1,): part p has the bands first_band[p]:first_band[p + 1]
    raster: Raster

    def bands_of(self, part: int) -> Bands:
        """The bands of one part."""
        return Bands(*(column[self.first_band[part] : self.first_band[part + 1]] for column in self.bands))


@inline
def within(offset: float, half: float, variance: float) -> float:
    """The chance that a normal with mean 0 lies within `half` of `offset`."""
    scale = f32(1) / np.sqrt(variance + f32(LEAST_VARIANCE))
    return normal_cdf((offset + half) * scale) - normal_cdf((offset - half) * scale)


@inline
def between(low: float, high: float, mean: float, variance: float) -> float:
    """The chance that a normal lies between `low` and `high`."""
    scale = f32(1) / np.sqrt(variance + f32(LEAST_VARIANCE))
    return normal_cdf((f32(high) - mean) * scale) - normal_cdf((f32(low) - mean) * scale)


@inline
def landing_share(bands: Bands, band: int, hit: Impact, observed: float) -> float:
    """The share of one Gaussian that a band answers for. `observed` is its share on the observed stretch."""
    at = u64(band)
    return between(bands.right_edge[at], bands.left_edge[at], hit.y, hit.yy) * (f32(1) - bands.tracked[at] * observed)


@inline
def landing_on(bands: Bands, band: int, arrival: Arrival, uav: Body) -> tuple[float, float]:
    """For a fall that lands on a band: the chance of a strike, and the chance that a strike kills."""
    at = u64(band)
    size = (bands.length[at], bands.width[at], bands.height[at])
    target = Target(bands.kind[at], *size, bands.vx[at], f32(0), bands.vx_variance[at])
    chance = bands.density[at] * sweep(target, arrival, uav).area
    return chance, severity(target.kind, impact_energy(target, arrival, uav.mass))


@hot_kernel
def person_struck(arrival: Arrival, uav: Body) -> tuple[float, float]:
    """For a fall among people who stand: the area in which one is struck, m², and the chance that a strike kills."""
    length, width, height = _PERSON
    target = Target(f32(PEDESTRIAN), length, width, height, f32(0), f32(0), f32(0))
    return sweep(target, arrival, uav).area, severity(target.kind, impact_energy(target, arrival, uav.mass))


@hot_kernel
def car_struck(arrival: Arrival, uav: Body) -> tuple[float, float]:
    """The same among the cars of a raster, which drive at town speeds."""
    length, width, height = _CAR
    target = Target(f32(CAR), length, width, height, f32(0), f32(0), f32(_CAR_SPEED_VARIANCE))
    return sweep(target, arrival, uav).area, severity(target.kind, impact_energy(target, arrival, uav.mass))


@kernel
def band_rates(bands: Bands, arrival: Arrival, uav: Body) -> np.ndarray:
    """(2, bands): the chance of a strike, and the expected deaths, of a fall that lands on each band."""
    rates = np.empty((2, len(bands.kind)))
    for band in range(len(bands.kind)):
        chance, lethal = landing_on(bands, band, arrival, uav)
        rates[0, band], rates[1, band] = chance, chance * lethal
    return rates


def mean_rates(bands: Bands, arrival: Arrival, uav: Body) -> tuple[float, float]:
    """The same for a fall anywhere on the mission's carriageway. `bands` are those of one part."""
    if not (bands.kind == MOTORCYCLE).any():  # a scene has no carriageway
        return 0.0, 0.0
    own = slice(int((bands.kind == MOTORCYCLE).argmax()) + 1)
    widths = (bands.left_edge - bands.right_edge)[own]
    chance, deaths = band_rates(bands, arrival, uav)[:, own] @ widths / widths[-1]
    return float(chance), float(deaths)


@inline
def _add(total: tuple[float, float], weight: float, level: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """`total`, plus `weight` times the people and cars at a place that is counted in cells."""
    x, y = clip(x, f32(0), f32(level.shape[1] - 1.001)), clip(y, f32(0), f32(level.shape[0] - 1.001))
    i, j, one = u64(x), u64(y), u64(1)
    right, above = x - f32(i), weight * (y - f32(j))
    a, b, c, d = (weight - above) * (f32(1) - right), (weight - above) * right, above * (f32(1) - right), above * right
    people = a * level[j, i, 0] + b * level[j, i + one, 0] + c * level[j + one, i, 0] + d * level[j + one, i + one, 0]
    cars = a * level[j, i, 1] + b * level[j, i + one, 1] + c * level[j + one, i, 1] + d * level[j + one, i + one, 1]
    return total[0] + people, total[1] + cars


@inline
def _level_below(raster: Raster, variance: float) -> tuple[int, float]:
    level, blur = 0, f32(FINEST_BLUR)
    while f32(2) * blur <= variance and level < raster.levels.shape[1] - 1:
        level, blur = level + 1, f32(2) * blur
    return level, blur


@hot_kernel
def density_under(
    raster: Raster, at: tuple[int, int], mean: tuple[float, float], spread: tuple[float, float, float]
) -> tuple[float, float]:
    """People and cars per m², in one of a part's layers, under a Gaussian with the covariances xx, yy and xy.

    `at` is the part and the layer. Beyond its edges the raster goes on.
    """
    per_cell, half, total = f32(1 / raster.cell), f32(0.5), (f32(0), f32(0))
    xx, yy, xy = f32(spread[0]) * per_cell**2, f32(spread[1]) * per_cell**2, f32(spread[2]) * per_cell**2
    x, y = f32(mean[0] - raster.x[u64(at[0])]) * per_cell, f32(mean[1] - raster.y[u64(at[0])]) * per_cell
    levels = raster.levels[u64(raster.first_layer[u64(at[0])] + at[1])]
    middle, root = half * (xx + yy), np.sqrt(half * half * (xx - yy) * (xx - yy) + xy * xy)
    major, minor = middle + root, fmax(middle - root, f32(FINEST_BLUR))
    level, blur = _level_below(raster, middle)
    if major <= f32(_ROUND) * minor and level < len(levels) - 1:
        coarser = fmax(middle / blur - f32(1), f32(0))
        return _add(_add(total, f32(1) - coarser, levels[u64(level)], x, y), coarser, levels[u64(level + 1)], x, y)

    # What the level's blur lacks is made up by binomial weights on a lattice along the Gaussian's axes.
    level, blur = _level_below(raster, minor)
    ex, ey = (major - yy + f32(1e-9), xy) if xx >= yy else (xy, major - xx + f32(1e-9))
    length, lacking, grid = np.sqrt(ex * ex + ey * ey), fmax(major - blur, f32(0)), levels[u64(level)]
    intervals = fmin(2 + int(lacking / blur), _MOST_INTERVALS)
    along, across = f32(2) * np.sqrt(lacking / f32(intervals)) / length, np.sqrt(f32(3) * (minor - blur)) / length
    weight = f32(1) / f32(1 << intervals)
    for point in range(intervals + 1):
        step = (f32(point) - half * f32(intervals)) * along
        px, py = x + step * ex, y + step * ey
        total = _add(total, weight * f32(2 / 3) if across else weight, grid, px, py)
        if across:
            total = _add(total, weight * f32(1 / 6), grid, px - across * ey, py + across * ex)
            total = _add(total, weight * f32(1 / 6), grid, px + across * ey, py - across * ex)
        weight *= f32(intervals - point) / f32(point + 1)
    return total
