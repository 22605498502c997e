"""The chance that a UAV which lost power now would hit a vehicle, where vehicles really are when it lands."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.fall import FallTable, Impact, Launch, component, components, launch, overall
from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import inline
from hetenv.jit.maths import f32, first_at_least, fmax, fmin, normal_cdf, tally, u64
from hetenv.traffic.recording import DT, Footprints, Frames, Part

_FLOOR = 0.05**2  # m², keeps a fall without gusts from dividing by zero
_REACH = 4.5  # standard deviations, past which a vehicle is safe
_CHANCE_UNIT = 2.0**-29
_FAST = 35.0  # m/s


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


class StrikeModel(NamedTuple):
    fall: FallTable
    span: float  # of the UAV, m
    truth: Footprints
    frames: Frames


class Strike(NamedTuple):
    chance: float
    hit: Impact  # the whole footprint
    frame: int  # of the landing
    start: int  # the rows of `truth` that were near enough to count
    stop: int


@inline
def within(offset: float, half: float, variance: float) -> float:
    """The chance that a normal with mean 0 lies within `half` of `offset`."""
    scale = f32(1) / np.sqrt(variance + f32(_FLOOR))
    return normal_cdf((offset + half) * scale) - normal_cdf((offset - half) * scale)


@inline
def relative_variance(hit: Impact, vx: float) -> float:
    """Of the landing's x as a vehicle at `vx` sees it: landing later is like landing further back."""
    return fmax(hit.xx - f32(2) * vx * hit.xt + vx * vx * hit.tt, f32(0))


@inline
def _chance_of_hit(hit: Impact, x: float, y: float, vx: float, half_length: float, half_width: float) -> float:
    """That one Gaussian lands on a box which is at (x, y) at the Gaussian's mean time, and moves along x."""
    xy = hit.xy - vx * hit.yt
    # Landing within the box's width is like measuring y, which tells something of x.
    gain = xy / (hit.yy + half_width * half_width * f32(1 / 3) + f32(_FLOOR))
    along = within(x - hit.x - gain * (y - hit.y), half_length, fmax(relative_variance(hit, vx) - gain * xy, f32(0)))
    return along * within(y - hit.y, half_width, hit.yy)


@inline
def _on_vehicle(
    judge: StrikeModel, row: int, elapsed: float, moments: np.ndarray, start: Launch, whole: Impact
) -> float:
    """`row` tells where the vehicle is `elapsed` seconds from now."""
    cars, margin, at = judge.truth, f32(judge.span / 2), u64(row)
    x, y, vx, vy = cars.x[at], cars.y[at], cars.vx[at], cars.vy[at]
    half_length, half_width = f32(0.5) * cars.length[at] + margin, f32(0.5) * cars.width[at] + margin
    along, across = abs(x - whole.x) - half_length - 2, abs(y - whole.y) - half_width - 1
    total = np.int32(0)
    if along < _REACH * np.sqrt(relative_variance(whole, vx)) and across < _REACH * np.sqrt(whole.yy):
        for k in range(components(moments)):
            hit = component(moments, start, k)
            later = hit.time - elapsed
            chance = _chance_of_hit(hit, x + vx * later, y + vy * later, vx, half_length, half_width)
            total = tally(total, hit.share * chance, _CHANCE_UNIT)
    return total * _CHANCE_UNIT


@inline
def on_unobserved_road(hit: Impact, x_from: float, x_to: float, right_edge: float, left_edge: float) -> float:
    """The chance that one Gaussian lands on the carriageway outside the stretch from `x_from` to `x_to`."""
    outside = f32(1) - within(f32((x_from + x_to) / 2) - hit.x, f32((x_to - x_from) / 2), hit.xx)
    return outside * within(f32((right_edge + left_edge) / 2) - hit.y, f32((left_edge - right_edge) / 2), hit.yy)


@inline
def strike(
    judge: StrikeModel,
    ground: Ground,
    frame: int,
    flight: tuple[Vector, Vector, tuple[float, float]],
    moments: np.ndarray,
) -> Strike:
    """If power failed at `frame`.

    `flight` is the UAV's place, its velocity and the wind. `moments` is room for CELL float32.
    """
    start = launch(judge.fall, flight[0], flight[1], flight[2], moments)
    whole, cars = overall(moments, start), judge.truth
    landing = fmin(frame + int(whole.time / DT + 0.5), ground.last_frame)
    reach = _REACH * np.sqrt(fmax(relative_variance(whole, f32(_FAST)), relative_variance(whole, f32(-_FAST))))
    reach += (ground.longest + judge.span) / 2 + 2
    first, last = judge.frames.start[landing], judge.frames.start[landing + 1]
    low = first_at_least(cars.x, first, last, whole.x - reach)
    high = first_at_least(cars.x, first, last, whole.x + reach)

    chance = 0.0
    for row in range(low, high):
        chance += _on_vehicle(judge, row, f32((landing - frame) * DT), moments, start, whole)
    x_from, x_to = judge.frames.x_from[landing], judge.frames.x_to[landing]
    if fmin(whole.x - x_from, x_to - whole.x) < _REACH * np.sqrt(whole.xx) + 1:
        unobserved = np.int32(0)
        for k in range(components(moments)):
            hit = component(moments, start, k)
            share = hit.share * on_unobserved_road(hit, x_from, x_to, ground.right_edge, ground.left_edge)
            unobserved = tally(unobserved, share, _CHANCE_UNIT)
        chance += ground.cover * unobserved * _CHANCE_UNIT
    return Strike(fmin(fmax(chance, 0.0), 1.0), whole, landing, low, high)
