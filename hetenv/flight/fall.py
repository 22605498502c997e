"""Where and when a UAV that loses power lands: quadratic drag through wind, integrated once and tabulated.

The drag coefficient is normal and one horizontal gust, normal in each axis, lasts the whole fall. Landings are skewed
in the drag coefficient, so they are tabulated as a mixture of `COMPONENTS` Gaussians in place and time.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from hetenv import cache
from hetenv.compiled import inline, kernel
from hetenv.flight.aircraft import Aircraft
from hetenv.flight.motion import Vector
from hetenv.numerics import clip, f32, greater, lesser, norm, u64

GRAVITY = 9.81  # m/s²
AIR_DENSITY = 1.225  # kg/m³

# Three overlapping normals, in standard deviations of the drag coefficient, whose sum has its first five moments.
COMPONENTS = 3
_WIDTH = 0.6
_CENTRES = np.sqrt(3 * (1 - _WIDTH**2)) * np.array([-1.0, 0.0, 1.0])
SHARES = (1 / 6, 2 / 3, 1 / 6)
_NODES, _NODE_SHARES = np.sqrt(3) * np.array([-1.0, 0.0, 1.0]), np.array(SHARES)  # Gauss–Hermite


class Moments(NamedTuple):
    """One component in the frame of the mean wind: `along` is the direction of the UAV's airspeed."""

    time: float  # s
    along: float  # m
    time_variance: float
    along_variance: float
    across_variance: float
    along_time: float  # covariance, m·s
    speed: float  # at impact, through the air, m/s


class Impact(NamedTuple):
    """One component over the ground: a Gaussian in (x, y, time), with its variances and covariances."""

    x: float
    y: float
    time: float
    xx: float
    yy: float
    xy: float
    xt: float
    yt: float
    tt: float
    speed: float


class FallTable(NamedTuple):
    """`Moments` on a regular grid of (height, horizontal airspeed, climb rate)."""

    moments: np.ndarray  # (heights, airspeeds, climbs, components × moments) float32
    lowest: float  # m
    height_step: float
    airspeed_step: float
    max_climb: float
    climb_step: float

    @property
    def longest(self) -> float:
        """The longest mean fall of any component, s."""
        return float(self.moments[..., ::_MOMENTS].max())

    def typical(self, height: float, airspeed: float) -> tuple[float, float]:
        """The time (s) and throw (m) from level flight in still air."""
        _, hit, _ = footprint(self, (0.0, 0.0, float(height)), (float(airspeed), 0.0, 0.0), (0.0, 0.0))
        return hit.time, hit.x


_MOMENTS = len(Moments._fields)


@inline
def _drag(forward: float, up: float, beta: float) -> tuple[float, float]:
    braking = beta * norm(forward, up)
    return -braking * forward, -braking * up - GRAVITY


@kernel
def descend(heights: np.ndarray, airspeeds: np.ndarray, climbs: np.ndarray, betas: np.ndarray) -> np.ndarray:
    """Falls through still air, by the midpoint rule: (3, falls, heights) of time (s), throw (m) and impact speed (m/s).

    `heights` ascend. A fall has an airspeed, a climb rate and beta = ρ Cd A / 2m, in 1/m.
    """
    dt = 0.05
    landed = np.empty((3, len(betas), len(heights)))
    for fall in range(len(betas)):
        forward, up, beta = airspeeds[fall], climbs[fall], betas[fall]
        time = throw = drop = 0.0
        level = 0
        while level < len(heights):
            push_forward, push_up = _drag(forward, up, beta)
            mid_forward, mid_up = forward + push_forward * dt / 2, up + push_up * dt / 2
            push_forward, push_up = _drag(mid_forward, mid_up, beta)
            while level < len(heights) and drop - mid_up * dt >= heights[level]:
                rest = (heights[level] - drop) / -mid_up
                landed[0, fall, level] = time + rest
                landed[1, fall, level] = throw + mid_forward * rest
                landed[2, fall, level] = norm(forward + push_forward * rest, up + push_up * rest)
                level += 1
            time, throw, drop = time + dt, throw + mid_forward * dt, drop - mid_up * dt
            forward, up = forward + push_forward * dt, up + push_up * dt
    return landed


def _tabulate(aircraft: Aircraft, gust: float, heights: np.ndarray, airspeeds: np.ndarray, climbs: np.ndarray) -> Any:
    airspeed, climb, centre, node, gust_along, gust_across = np.meshgrid(
        airspeeds, climbs, _CENTRES, _NODES, gust * _NODES, gust * _NODES, indexing="ij"
    )
    drag = aircraft.drag + aircraft.drag_spread * (centre + _WIDTH * node)
    beta = AIR_DENSITY * drag * aircraft.frontal_area / (2 * aircraft.mass)
    through_air = np.maximum(np.hypot(airspeed - gust_along, gust_across), 1e-9)
    landed = descend(heights, through_air.ravel(), climb.ravel(), beta.ravel())
    time, throw, speed = np.moveaxis(landed, -1, 1).reshape(3, len(heights), *beta.shape)
    along = throw * (airspeed - gust_along) / through_air + gust_along * time
    across = -throw * gust_across / through_air + gust_across * time

    def mean(values: np.ndarray) -> Any:
        return values @ _NODE_SHARES @ _NODE_SHARES @ _NODE_SHARES

    moments = Moments(
        time=mean(time),
        along=mean(along),
        time_variance=mean(time**2) - mean(time) ** 2,
        along_variance=mean(along**2) - mean(along) ** 2,
        across_variance=mean(across**2),
        along_time=mean(along * time) - mean(along) * mean(time),
        speed=mean(speed),
    )
    return np.stack(moments, axis=-1).reshape(len(heights), len(airspeeds), len(climbs), -1).astype(np.float32)


@functools.lru_cache(maxsize=8)
def fall_table(aircraft: Aircraft, gust: float, max_wind: float, lowest: float, highest: float) -> FallTable:
    """Tabulate falls from `lowest` to `highest` metres, for gusts of standard deviation `gust`, in m/s."""
    heights, height_step = np.linspace(lowest, max(highest, lowest + 1), 15, retstep=True)
    airspeeds, airspeed_step = np.linspace(0, aircraft.max_speed + max_wind, 14, retstep=True)
    climbs, climb_step = np.linspace(-aircraft.max_climb, aircraft.max_climb, 5, retstep=True)
    key = cache.digest(cache.code_digest(__name__), aircraft, gust, heights, airspeeds)
    entry = cache.fetch(key, lambda: cache.Entry({"moments": _tabulate(aircraft, gust, heights, airspeeds, climbs)}))
    steps = (lowest, height_step, airspeed_step, aircraft.max_climb, climb_step)
    return FallTable(entry.arrays["moments"], *map(float, steps))


@inline
def _cell(position: float, size: int) -> tuple[Any, float]:
    position = clip(position, 0.0, size - 1.0)
    cell = lesser(int(position), size - 2)
    return u64(cell), f32(position - cell)


@inline
def _blend(low: float, high: float, share: float) -> float:
    return low + share * (high - low)


@inline
def _look_up(table: np.ndarray, cells: Any, column: int) -> float:
    (h, up), (a, fast), (c, rising) = cells
    one, k = u64(1), u64(column)
    low_slow = _blend(table[h, a, c, k], table[h, a, c + one, k], rising)
    low_fast = _blend(table[h, a + one, c, k], table[h, a + one, c + one, k], rising)
    high_slow = _blend(table[h + one, a, c, k], table[h + one, a, c + one, k], rising)
    high_fast = _blend(table[h + one, a + one, c, k], table[h + one, a + one, c + one, k], rising)
    return _blend(_blend(low_slow, low_fast, fast), _blend(high_slow, high_fast, fast), up)


@inline
def _moments(fall: FallTable, height: float, airspeed: float, climb: float, component: int) -> Moments:
    table, first = fall.moments, component * _MOMENTS
    cells = (
        _cell((height - fall.lowest) / fall.height_step, table.shape[0]),
        _cell(airspeed / fall.airspeed_step, table.shape[1]),
        _cell((climb + fall.max_climb) / fall.climb_step, table.shape[2]),
    )
    return Moments(
        _look_up(table, cells, first),
        _look_up(table, cells, first + 1),
        _look_up(table, cells, first + 2),
        _look_up(table, cells, first + 3),
        _look_up(table, cells, first + 4),
        _look_up(table, cells, first + 5),
        _look_up(table, cells, first + 6),
    )


@inline
def impact(fall: FallTable, place: Vector, velocity: Vector, wind: tuple[float, float], component: int) -> Impact:
    """One component of where (road frame, m) and when (s from now) the UAV would land."""
    wind_x, wind_y = f32(wind[0]), f32(wind[1])
    air_x, air_y = f32(velocity[0]) - wind_x, f32(velocity[1]) - wind_y
    airspeed = norm(air_x, air_y)
    cos = air_x / airspeed if airspeed > f32(1e-6) else f32(1)
    sin = air_y / greater(airspeed, f32(1e-6))
    m = _moments(fall, place[2], airspeed, velocity[2], component)
    along, across, tt = m.along_variance, m.across_variance, m.time_variance
    air_xt, air_yt = cos * m.along_time, sin * m.along_time
    xt, yt = air_xt + wind_x * tt, air_yt + wind_y * tt
    return Impact(
        x=f32(place[0]) + cos * m.along + wind_x * m.time,
        y=f32(place[1]) + sin * m.along + wind_y * m.time,
        time=m.time,
        xx=cos * cos * along + sin * sin * across + wind_x * (air_xt + xt),
        yy=sin * sin * along + cos * cos * across + wind_y * (air_yt + yt),
        xy=cos * sin * (along - across) + wind_x * yt + wind_y * air_xt,
        xt=xt,
        yt=yt,
        tt=tt,
        speed=m.speed,
    )


@inline
def impacts(
    fall: FallTable, place: Vector, velocity: Vector, wind: tuple[float, float]
) -> tuple[Impact, Impact, Impact]:
    """All components, from the least drag to the most. They weigh SHARES."""
    return (
        impact(fall, place, velocity, wind, 0),
        impact(fall, place, velocity, wind, 1),
        impact(fall, place, velocity, wind, 2),
    )


@kernel
def footprint(
    fall: FallTable, place: Vector, velocity: Vector, wind: tuple[float, float]
) -> tuple[Impact, Impact, Impact]:
    """`impacts`, for Python."""
    return impacts(fall, place, velocity, wind)
