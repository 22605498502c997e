"""The chance that a UAV which lost power now would hit a vehicle, where vehicles really are when it lands."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.fall import FallTable, Impact, Launch, component, components, launch, overall
from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import inline
from hetenv.jit.maths import f32, first_at_least, fmax, fmin, tally, u64
from hetenv.risk.ground import LEAST_VARIANCE, GroundMap, between, untracked_chance, within
from hetenv.traffic.recording import DT, Footprints, Frames, Recording

_REACH = 4.5  # standard deviations, past which a vehicle is safe
_CHANCE_UNIT = 2.0**-29
_FAST = 35.0  # m/s


class StrikeModel(NamedTuple):
    """All that judges a fall over a recording."""

    fall: FallTable
    span: float  # of the UAV, m
    truth: Footprints
    frames: Frames
    ground: GroundMap
    longest: np.ndarray  # per part: its longest road user, m
    last_frame: np.ndarray  # per part

    @classmethod
    def of(cls, recording: Recording, fall: FallTable, span: float) -> "StrikeModel":
        """For a UAV that falls as in `fall` and is `span` metres across. Parts are indexed as in the recording."""
        parts = recording.parts
        longest, last_frame = np.array([p.longest for p in parts]), np.array([p.span().stop - 1 for p in parts])
        return cls(fall, span, recording.truth, recording.truth_frames, GroundMap.of(parts, span), longest, last_frame)


class Strike(NamedTuple):
    """What a fall would do."""

    chance: float
    hit: Impact  # the whole footprint
    frame: int  # of the landing
    start: int  # the rows of `truth` that were near enough to count
    stop: int


@inline
def relative_variance(hit: Impact, vx: float) -> float:
    """Of the landing's x as a vehicle at `vx` sees it: landing later is like landing further back."""
    return fmax(hit.xx - f32(2) * vx * hit.xt + vx * vx * hit.tt, f32(0))


@inline
def _chance_of_hit(hit: Impact, x: float, y: float, vx: float, half_length: float, half_width: float) -> float:
    """That one Gaussian lands on a box which is at (x, y) at the Gaussian's mean time, and moves along x."""
    xy = hit.xy - vx * hit.yt
    # Landing within the box's width is like measuring y, which tells something of x.
    gain = xy / (hit.yy + half_width * half_width * f32(1 / 3) + f32(LEAST_VARIANCE))
    along = within(x - hit.x - gain * (y - hit.y), half_length, fmax(relative_variance(hit, vx) - gain * xy, f32(0)))
    return along * within(y - hit.y, half_width, hit.yy)


@inline
def _on_vehicle(
    model: StrikeModel, row: int, elapsed: float, moments: np.ndarray, start: Launch, whole: Impact
) -> float:
    """`row` tells where the vehicle is `elapsed` seconds from now."""
    cars, margin, at = model.truth, f32(model.span / 2), u64(row)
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
def strike(
    model: StrikeModel,
    part: int,
    frame: int,
    flight: tuple[Vector, Vector, tuple[float, float]],
    moments: np.ndarray,
) -> Strike:
    """If power failed at `frame`, over the recording's `part`.

    `flight` is the UAV's place, its velocity and the wind. `moments` is room for CELL float32.
    """
    start = launch(model.fall, flight[0], flight[1], flight[2], moments)
    whole, cars = overall(moments, start), model.truth
    landing = fmin(frame + int(whole.time / DT + 0.5), model.last_frame[part])
    reach = _REACH * np.sqrt(fmax(relative_variance(whole, f32(_FAST)), relative_variance(whole, f32(-_FAST))))
    reach += (model.longest[part] + model.span) / 2 + 2
    first, last = model.frames.start[landing], model.frames.start[landing + 1]
    low = first_at_least(cars.x, first, last, whole.x - reach)
    high = first_at_least(cars.x, first, last, whole.x + reach)

    chance = 0.0
    for row in range(low, high):
        chance += _on_vehicle(model, row, f32((landing - frame) * DT), moments, start, whole)
    x_from, x_to = model.frames.x_from[landing], model.frames.x_to[landing]
    if fmin(whole.x - x_from, x_to - whole.x) < _REACH * np.sqrt(whole.xx) + 1:
        unobserved = np.int32(0)
        for k in range(components(moments)):
            hit = component(moments, start, k)
            share = hit.share * untracked_chance(model.ground.bands[part], hit, between(x_from, x_to, hit.x, hit.xx))
            unobserved = tally(unobserved, share, _CHANCE_UNIT)
        chance += unobserved * _CHANCE_UNIT
    return Strike(fmin(fmax(chance, 0.0), 1.0), whole, landing, low, high)
