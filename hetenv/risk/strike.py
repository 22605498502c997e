"""The chance that a UAV which lost power now would hit a vehicle, where vehicles really are when it lands."""

from typing import NamedTuple

import numpy as np

from hetenv.compiled import inline
from hetenv.flight.fall import COMPONENTS, SHARES, FallTable, Impact, impacts
from hetenv.flight.motion import Vector
from hetenv.numerics import f32, first_at_least, greater, lesser, normal_cdf, u64
from hetenv.traffic.recording import DT, Footprints, Frames, Part

_FLOOR = 0.05**2  # m², keeps a fall without gusts from dividing by zero
_BLOCK = 16  # rows that the processor takes at once


class Ground(NamedTuple):
    """What the judge knows of one part of a recording."""

    right_edge: float
    left_edge: float
    cover: float  # the mean chance that an impact on the carriageway hits a vehicle
    longest: float  # vehicle, m
    last_frame: int

    @classmethod
    def of(cls, part: Part, span: float) -> "Ground":
        grown = (1 + span / part.mean_length) * (1 + span / part.mean_width)
        return cls(part.right_edge, part.left_edge, min(part.cover * grown, 1.0), part.longest, part.span().stop - 1)


class Judge(NamedTuple):
    fall: FallTable
    span: float  # of the UAV, m
    truth: Footprints
    frames: Frames


@inline
def within(offset: float, half: float, variance: float) -> float:
    """The chance that a normal with mean 0 lies within `half` of `offset`."""
    scale = f32(1) / np.sqrt(variance + f32(_FLOOR))
    return normal_cdf((offset + half) * scale) - normal_cdf((offset - half) * scale)


@inline
def chance_of_hit(hit: Impact, x: float, y: float, vx: float, half_length: float, half_width: float) -> float:
    """That one component lands on a box which is at (x, y) at the component's mean time, and moves along x."""
    xx, xy, yy = hit.xx - f32(2) * vx * hit.xt + vx * vx * hit.tt, hit.xy - vx * hit.yt, hit.yy
    # Landing within the box's width is like measuring y, which tells something of x.
    gain = xy / (yy + half_width * half_width / f32(3) + f32(_FLOOR))
    along = within(x - hit.x - gain * (y - hit.y), half_length, greater(xx - gain * xy, f32(0)))
    return along * within(y - hit.y, half_width, yy)


@inline
def _on_vehicles(judge: Judge, hit: Impact, later: float, start: int, stop: int) -> float:
    cars, margin, total = judge.truth, f32(judge.span / 2), f32(0)
    # Whole blocks, with the surplus masked, are faster than a loop's odd end.
    count = lesser((stop - start + _BLOCK - 1) // _BLOCK * _BLOCK, len(cars.x))
    first = lesser(start, len(cars.x) - count)
    skipped, wanted = np.int32(start - first), np.int32(stop - first)
    for offset in range(count):
        row = u64(first + offset)
        x, y = cars.x[row] + cars.vx[row] * later, cars.y[row] + cars.vy[row] * later
        chance = chance_of_hit(
            hit, x, y, cars.vx[row], f32(0.5) * cars.length[row] + margin, f32(0.5) * cars.width[row] + margin
        )
        total += chance * f32((np.int32(offset) >= skipped) & (np.int32(offset) < wanted))
    return total


@inline
def on_unobserved_road(hit: Impact, x_from: float, x_to: float, right_edge: float, left_edge: float) -> float:
    """The chance that one component lands on the carriageway outside the stretch from `x_from` to `x_to`."""
    if hit.x > x_from and hit.x < x_to and lesser(hit.x - x_from, x_to - hit.x) ** 2 > 25 * hit.xx:
        return f32(0)
    outside = f32(1) - within(f32((x_from + x_to) / 2) - hit.x, f32((x_to - x_from) / 2), hit.xx)
    return outside * within(f32((right_edge + left_edge) / 2) - hit.y, f32((left_edge - right_edge) / 2), hit.yy)


@inline
def strike(
    judge: Judge, ground: Ground, frame: int, place: Vector, velocity: Vector, wind: tuple[float, float]
) -> tuple[float, float]:
    """The chance of a strike if power failed at `frame`, and the speed of the impact in m/s."""
    hits = impacts(judge.fall, place, velocity, wind)
    light, middle, heavy = hits  # in drag
    landing = lesser(frame + int(middle.time / DT + 0.5), ground.last_frame)
    elapsed = f32((landing - frame) * DT)
    # Vehicles at 35 m/s move between the components' times.
    spread = abs(light.x - heavy.x) / 2 + 35 * abs(light.time - heavy.time) / 2
    reach = spread + 4 * np.sqrt(heavy.xx) + (ground.longest + judge.span) / 2
    first, last = judge.frames.start[landing], judge.frames.start[landing + 1]
    start = first_at_least(judge.truth.x, first, last, middle.x - reach)
    stop = first_at_least(judge.truth.x, first, last, middle.x + reach)
    x_from, x_to = judge.frames.x_from[landing], judge.frames.x_to[landing]

    chance = 0.0
    for component in range(COMPONENTS):
        hit = hits[component]
        unobserved = on_unobserved_road(hit, x_from, x_to, ground.right_edge, ground.left_edge)
        chance += SHARES[component] * (
            _on_vehicles(judge, hit, hit.time - elapsed, start, stop) + ground.cover * unobserved
        )
    return lesser(greater(chance, 0.0), 1.0), middle.speed
