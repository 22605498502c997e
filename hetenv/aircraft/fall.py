"""Where and when a UAV that loses power lands, from a table of falls."""

import functools
from typing import Any, NamedTuple

import numpy as np

from hetenv import cache
from hetenv.aircraft.descent import COMPONENTS, Moments, tabulate
from hetenv.aircraft.limits import Aircraft
from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import hot_kernel, inline
from hetenv.jit.maths import clip, f32, fmax, fmin, norm, u64

_MOMENTS = len(Moments._fields)
_SCATTER = 4.0  # standard deviations
CELL = _MOMENTS * COMPONENTS  # numbers that describe one fall


class Impact(NamedTuple):
    """A Gaussian in (x, y, time) over the ground, with its variances and covariances: one component, or the whole."""

    share: float
    x: float
    y: float
    time: float  # s from now
    speed: float
    xx: float
    yy: float
    xy: float
    xt: float
    yt: float
    tt: float


class Arrival(NamedTuple):
    """The UAV's velocity over the ground as it lands: float32, m/s."""

    vx: float  # these three are means
    vy: float
    sink: float
    variance: float  # of vx and of vy, from gusts and drag


class Drift(NamedTuple):
    """Falls that land further out also move faster that way: covariances of the velocity at impact, float32."""

    vx_x: float  # with the place in the mean wind's frame, m²/s
    vx_y: float  # and of vy with x
    vy_y: float
    vx_t: float  # with the time, m
    vy_t: float


class Launch(NamedTuple):
    """What turns `Moments` into an `Impact`, in float32."""

    x: float
    y: float
    cos: float  # of the airspeed's direction
    sin: float
    wind_x: float
    wind_y: float


class FallTable(NamedTuple):
    """`Moments` on a regular grid of (height, horizontal airspeed, climb rate)."""

    moments: np.ndarray  # (heights, airspeeds, climbs, CELL) float32
    arrivals: np.ndarray  # (heights, airspeeds, climbs, 6) float32: the fields of `descent.Velocity`
    lowest: float  # m
    height_step: float
    airspeed_step: float
    max_climb: float
    climb_step: float

    def footprint(self, place: Vector, velocity: Vector, wind: tuple[float, float] = (0.0, 0.0)) -> Impact:
        """The mean and covariance of the landing."""
        floats: Any = (tuple(map(float, values)) for values in (place, velocity, wind))
        return _footprint(self, np.empty(self.moments.shape[-1], np.float32), tuple(floats))

    def arrival(self, place: Vector, velocity: Vector, wind: tuple[float, float] = (0.0, 0.0)) -> Arrival:
        """How fast a fall from `place`, m, at `velocity` in this `wind`, m/s, meets the ground."""
        floats: Any = (tuple(map(float, values)) for values in (place, velocity, wind))
        return Arrival(*map(f32, _arrival(self, tuple(floats))))

    def condensed(self) -> "FallTable":
        """With one Gaussian per fall: rougher, but quick enough to plan with."""
        moments = np.empty((*self.moments.shape[:3], _MOMENTS), np.float32)
        _condense(self.moments.reshape(-1, CELL), moments.reshape(-1, _MOMENTS))
        return self._replace(moments=moments)

    def farthest(self, wind: float) -> float:
        """How far from the UAV any fall lands, with its scatter, in a mean wind of this speed: m, and m/s."""
        hit = self.footprint((0, 0, 1e4), (1e3, 0, self.max_climb))
        return hit.x + wind * hit.time + _SCATTER * float(np.sqrt(max(hit.xx, hit.yy)))

    @property
    def longest(self) -> float:
        """The longest mean fall, s."""
        return self.footprint((0, 0, 1e4), (1e3, 0, self.max_climb)).time


@functools.lru_cache(maxsize=8)
def fall_table(aircraft: Aircraft, gust: float, max_wind: float, lowest: float, highest: float) -> FallTable:
    """Tabulate falls from `lowest` to `highest` metres, for gusts of standard deviation `gust`, in m/s."""
    span = max(highest - lowest, 1.0)
    heights, height_step = np.linspace(
        lowest, lowest + span, min(2 + int(span / min(lowest / 6, 10)), 40), retstep=True
    )
    airspeeds, airspeed_step = np.linspace(0, aircraft.max_speed + max_wind, 14, retstep=True)
    climbs, climb_step = np.linspace(-aircraft.max_climb, aircraft.max_climb, 3, retstep=True)
    key = cache.digest(cache.code_digest(__name__), aircraft, gust, heights, airspeeds)
    entry = cache.fetch(key, lambda: cache.Entry(tabulate(aircraft, gust, heights, airspeeds, climbs)))
    steps = (lowest, height_step, airspeed_step, aircraft.max_climb, climb_step)
    return FallTable(entry.arrays["moments"], entry.arrays["arrivals"], *map(float, steps))


@inline
def _cell(position: float, size: int) -> tuple[Any, float]:
    position = clip(position, 0.0, size - 1.0)
    cell = fmin(int(position), size - 2)
    return u64(cell), f32(position - cell)


@inline
def _blend(low: float, high: float, share: float) -> float:
    return low + share * (high - low)


@inline
def _position(fall: FallTable, place: Vector, velocity: Vector, wind: tuple[float, float]) -> tuple[Any, Launch]:
    """The cell of the table that a fall lies in, with the share of each of its three sides."""
    air_x, air_y = velocity[0] - wind[0], velocity[1] - wind[1]
    airspeed, shape = norm(air_x, air_y), fall.moments.shape
    height = _cell((place[2] - fall.lowest) / fall.height_step, shape[0])
    climb = _cell((velocity[2] + fall.max_climb) / fall.climb_step, shape[2])
    cos, sin = air_x / airspeed if airspeed > 1e-6 else 1.0, air_y / fmax(airspeed, 1e-6)
    start = Launch(f32(place[0]), f32(place[1]), f32(cos), f32(sin), f32(wind[0]), f32(wind[1]))
    return (height, _cell(airspeed / fall.airspeed_step, shape[1]), climb), start


@inline
def _interpolated(table: np.ndarray, position: Any, k: int) -> float:
    ((h, up), (a, fast), (c, rising)), one = position, u64(1)
    low_slow = _blend(table[h, a, c, k], table[h, a, c + one, k], rising)
    low_fast = _blend(table[h, a + one, c, k], table[h, a + one, c + one, k], rising)
    high_slow = _blend(table[h + one, a, c, k], table[h + one, a, c + one, k], rising)
    high_fast = _blend(table[h + one, a + one, c, k], table[h + one, a + one, c + one, k], rising)
    return _blend(_blend(low_slow, low_fast, fast), _blend(high_slow, high_fast, fast), up)


@inline
def launch(fall: FallTable, place: Vector, velocity: Vector, wind: tuple[float, float], moments: np.ndarray) -> Launch:
    """Fill `moments`, CELL float32, for a fall from `place` (road frame, m) at `velocity`."""
    position, start = _position(fall, place, velocity, wind)
    for k in range(len(moments)):
        moments[k] = _interpolated(fall.moments, position, k)
    return start


@inline
def arrival_of(fall: FallTable, place: Vector, velocity: Vector, wind: tuple[float, float]) -> Arrival:
    """`FallTable.arrival`, for kernels."""
    position, start = _position(fall, place, velocity, wind)
    along, sink = _interpolated(fall.arrivals, position, 0), _interpolated(fall.arrivals, position, 1)
    vx, vy = start.cos * along + start.wind_x, start.sin * along + start.wind_y
    return Arrival(vx, vy, sink, _interpolated(fall.arrivals, position, 2))


@inline
def drift_of(fall: FallTable, place: Vector, velocity: Vector, wind: tuple[float, float]) -> Drift:
    """Of a fall from `place` at `velocity`."""
    position, (_, _, cos, sin, _, _) = _position(fall, place, velocity, wind)
    along, across = _interpolated(fall.arrivals, position, 3), _interpolated(fall.arrivals, position, 4)
    time = _interpolated(fall.arrivals, position, 5)
    xx, yy = cos * cos * along + sin * sin * across, sin * sin * along + cos * cos * across
    return Drift(xx, cos * sin * (along - across), yy, cos * time, sin * time)


@inline
def components(moments: np.ndarray) -> int:
    """How many Gaussians the `moments` of one fall describe."""
    return len(moments) // _MOMENTS


@inline
def _component(moments: np.ndarray, k: int) -> Moments:
    step = components(moments)
    means = (moments[k], moments[k + step], moments[k + 2 * step], moments[k + 3 * step])
    return Moments(*means, moments[k + 4 * step], moments[k + 5 * step], moments[k + 6 * step], moments[k + 7 * step])


@inline
def _over_ground(m: Moments, start: Launch) -> Impact:
    x, y, cos, sin, wind_x, wind_y = start
    along, across, tt = m.along_variance, m.across_variance, m.time_variance
    air_xt, air_yt = cos * m.along_time, sin * m.along_time
    xt, yt = air_xt + wind_x * tt, air_yt + wind_y * tt
    return Impact(
        share=m.share,
        x=x + cos * m.along + wind_x * m.time,
        y=y + sin * m.along + wind_y * m.time,
        time=m.time,
        speed=m.speed,
        xx=cos * cos * along + sin * sin * across + wind_x * (air_xt + xt),
        yy=sin * sin * along + cos * cos * across + wind_y * (air_yt + yt),
        xy=cos * sin * (along - across) + wind_x * yt + wind_y * air_xt,
        xt=xt,
        yt=yt,
        tt=tt,
    )


@inline
def component(moments: np.ndarray, start: Launch, k: int) -> Impact:
    """Gaussian `k` of a fall, over the ground."""
    return _over_ground(_component(moments, k), start)


@inline
def _merged(moments: np.ndarray) -> Moments:
    time = along = speed = tt = aa = cc = at = f32(0)
    for k in range(components(moments)):
        m = _component(moments, k)
        time, along, speed = time + m.share * m.time, along + m.share * m.along, speed + m.share * m.speed
        tt += m.share * (m.time_variance + m.time * m.time)
        aa += m.share * (m.along_variance + m.along * m.along)
        cc += m.share * m.across_variance
        at += m.share * (m.along_time + m.along * m.time)
    spreads = (fmax(tt - time * time, f32(0)), fmax(aa - along * along, f32(0)), cc, at - along * time)
    return Moments(f32(1), time, along, speed, *spreads)


@inline
def overall(moments: np.ndarray, start: Launch) -> Impact:
    """The whole mixture's mean and covariance."""
    return _over_ground(_merged(moments) if components(moments) > 1 else _component(moments, 0), start)


@hot_kernel
def _condense(cells: np.ndarray, out: np.ndarray) -> None:
    for cell in range(len(cells)):
        for column, value in enumerate(_merged(cells[cell])):
            out[cell, column] = value


@hot_kernel
def _footprint(fall: FallTable, moments: np.ndarray, flight: Any) -> Impact:
    place, velocity, wind = flight
    return overall(moments, launch(fall, place, velocity, wind, moments))


@hot_kernel
def _arrival(fall: FallTable, flight: Any) -> Arrival:
    place, velocity, wind = flight
    return arrival_of(fall, place, velocity, wind)
