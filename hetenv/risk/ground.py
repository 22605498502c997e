"""The ground map: what a fall would strike wherever road users are not tracked one by one.

The judge and the planners read it through the functions here. `hetenv.risk.mapping` makes it.
"""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.fall import Arrival, Impact
from hetenv.jit.decorators import hot_kernel, inline, kernel
from hetenv.jit.maths import clip, f32, fmax, fmin, normal_cdf, u64
from hetenv.risk.harm import Body, Target, impact_energy, severity, sweep
from hetenv.traffic.kinds import MOTORCYCLE, PEDESTRIAN, SIZES

LEAST_VARIANCE = 0.05**2  # m², keeps a fall without gusts from dividing by zero
FAR = 1e4  # m: the outer edge of the roadside
FINEST_BLUR = 0.5  # cells²: the variance of a raster's first level, that of its cells and their interpolation included
_MOST_INTERVALS = 32
_PERSON = tuple(SIZES[PEDESTRIAN])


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
    """People per m² on a square grid, blurred ahead of time: each level has twice the variance of the one before."""

    levels: np.ndarray  # (parts, levels, y, x) float32; empty where the user gave no map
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
    own = slice(int((bands.kind == MOTORCYCLE).argmax()) + 1)
    widths = (bands.left_edge - bands.right_edge)[own]
    chance, deaths = band_rates(bands, arrival, uav)[:, own] @ widths / widths[-1]
    return float(chance), float(deaths)


@inline
def _bilinear(level: np.ndarray, x: float, y: float) -> float:
    x, y = clip(x, 0.0, level.shape[1] - 1.001), clip(y, 0.0, level.shape[0] - 1.001)
    i, j, one = u64(x), u64(y), u64(1)
    right, up = x - int(x), y - int(y)
    below = level[j, i] + right * (level[j, i + one] - level[j, i])
    above = level[j + one, i] + right * (level[j + one, i + one] - level[j + one, i])
    return below + up * (above - below)


@hot_kernel
def people_under(raster: Raster, part: int, mean: tuple[float, float], spread: tuple[float, float, float]) -> float:
    """People per m² under a Gaussian with the covariances xx, yy and xy. Beyond its edges the raster goes on."""
    xx, yy, xy = spread[0] / raster.cell**2, spread[1] / raster.cell**2, spread[2] / raster.cell**2
    root = np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    major, minor = (xx + yy) / 2 + root, (xx + yy) / 2 - root
    ex, ey = (major - yy + 1e-9, xy) if xx >= yy else (xy, major - xx + 1e-9)
    length = np.sqrt(ex * ex + ey * ey)
    level, blur = 0, FINEST_BLUR
    while 2 * blur <= minor and level < raster.levels.shape[1] - 1:
        level, blur = level + 1, 2 * blur
    # What the level's blur lacks is made up by binomial weights on a lattice along the Gaussian's axes.
    intervals = fmin(2 + int(fmax(major - blur, 0.0) / blur), _MOST_INTERVALS)
    along, across = (
        2 * np.sqrt(fmax(major - blur, 0.0) / intervals) / length,
        np.sqrt(3 * fmax(minor - blur, 0.0)) / length,
    )
    x, y, grid = (
        (mean[0] - raster.x[part]) / raster.cell,
        (mean[1] - raster.y[part]) / raster.cell,
        raster.levels[part, level],
    )
    total, weight = 0.0, 0.5**intervals
    for point in range(intervals + 1):
        px, py = x + (point - intervals / 2) * along * ex, y + (point - intervals / 2) * along * ey
        aside = _bilinear(grid, px - across * ey, py + across * ex) + _bilinear(
            grid, px + across * ey, py - across * ex
        )
        total += weight * (4 * _bilinear(grid, px, py) + aside) / 6
        weight *= (intervals - point) / (point + 1)
    return f32(total)
