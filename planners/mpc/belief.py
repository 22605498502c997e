"""What a planner believes about the road to come, and the chance of a strike under that belief."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.fall import Impact
from hetenv.forecasting.learned import HORIZONS, Prediction
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import clip, f32, fmax, fmin, tally, u64
from hetenv.risk.ground import within
from hetenv.risk.strike import relative_variance
from hetenv.traffic.recording import Vehicles
from planners.scene import Road

SLICE = 0.5  # s between slices
SLICES = 44  # as far ahead as single vehicles are followed
STRIPS = 16  # across the carriageway
_UNIT = 2.0**-22  # of the sums of densities
_BLOCK = 16  # slots that the processor takes at once


class Belief(NamedTuple):
    """Known vehicles as (slices, slots) float32 Gaussians, and mean traffic for the road where they are not known."""

    x: np.ndarray
    y: np.ndarray
    vx: np.ndarray
    x_variance: np.ndarray  # of its place, and of a point on its box
    y_variance: np.ndarray
    area: np.ndarray  # of its box, grown by the UAV's span; 0 in a free slot
    slots: np.ndarray  # (slices,): in use, in whole blocks
    known_from: np.ndarray  # (slices,): the stretch whose vehicles are all known
    known_to: np.ndarray
    known_variance: np.ndarray  # of its ends
    trust: np.ndarray  # (slices,): the weight of the known vehicles against mean traffic
    strip_y: np.ndarray  # (STRIPS,)
    strip_cover: np.ndarray  # area of vehicles per metre of road, m


@kernel
def empty_belief(slots: int, road: Road, strip_cover: np.ndarray) -> Belief:
    shape, single = (SLICES, (slots + _BLOCK - 1) // _BLOCK * _BLOCK), np.float32
    zeros, ones = np.zeros((4, *shape), single), np.ones((2, *shape), single)
    known = np.zeros((3, SLICES), single)
    strip_y = (road.right_edge + (np.arange(STRIPS) + 0.5) * (road.left_edge - road.right_edge) / STRIPS).astype(single)
    used = np.zeros(SLICES, np.int64)
    return Belief(
        zeros[0],
        zeros[1],
        zeros[2],
        ones[0],
        ones[1],
        zeros[3],
        used,
        known[0],
        known[1],
        known[2],
        np.ones(SLICES, single),
        strip_y,
        strip_cover,
    )


@inline
def place(
    belief: Belief,
    at: tuple[int, int],
    state: tuple[float, ...],
    size: tuple[float, float],
    spread: tuple[float, float],
) -> None:
    """Put a vehicle with `state` (x, y, vx) into the slice and slot `at`."""
    belief.x[at], belief.y[at], belief.vx[at] = state
    belief.x_variance[at] = spread[0] ** 2 + size[0] ** 2 / 12
    belief.y_variance[at] = spread[1] ** 2 + size[1] ** 2 / 12
    belief.area[at] = size[0] * size[1]
    belief.slots[at[0]] = (at[1] + _BLOCK) // _BLOCK * _BLOCK


@kernel
def forecast_belief(
    cars: Vehicles, ahead: Prediction, road: Road, span: float, strip_cover: np.ndarray, doubt: float
) -> Belief:
    """Beyond the forecast's 5 s, vehicles hold its last speed, and give way to mean traffic over `doubt` seconds."""
    belief, last = empty_belief(len(cars.x), road, strip_cover), len(HORIZONS) - 1
    mean_vx = spread_vx = 0.0
    for car in range(len(cars.x)):
        size = (np.float64(cars.length[car] + span), np.float64(cars.width[car] + span))
        for moment in range(SLICES):
            time = moment * SLICE
            second = min(int(time), last)
            x = ahead.x[second - 1, car] if second else cars.x[car]
            spread = ahead.spread[second - 1, car] if second else np.float32(0)
            vx = ahead.x[second, car] - x
            growth = ahead.spread[second, car] - spread
            late = max(time - HORIZONS[last], 0.0)
            drift = cars.vy[car] * 1.5 * time / (1.5 + time)
            y = clip(cars.y[car] + drift, min(road.right_edge + 1, cars.y[car]), max(road.left_edge - 1, cars.y[car]))
            spreads = (spread + growth * (time - second + 0.03 * late**2), 0.1 + 0.08 * time + 0.5 * abs(drift))
            place(belief, (moment, car), (x + vx * (time - second), y, np.float64(vx)), size, spreads)
        mean_vx += belief.vx[-1, car] / len(cars.x)
        spread_vx += belief.vx[-1, car] ** 2 / len(cars.x)
    for moment in range(SLICES):
        time = moment * SLICE
        belief.known_from[moment], belief.known_to[moment] = road.x_from + mean_vx * time, road.x_to + mean_vx * time
        belief.known_variance[moment] = (max(spread_vx - mean_vx**2, 0.0) + 4) * time**2
        belief.trust[moment] = np.exp(-max(time - HORIZONS[last], 0.0) / doubt)
    return belief


@kernel
def cover_by_strip(cars: Vehicles, road: Road, span: float) -> np.ndarray:
    """The area of these vehicles in each strip, m²."""
    areas = np.zeros(STRIPS)
    for car in range(len(cars.x)):
        strip = int((cars.y[car] - road.right_edge) / (road.left_edge - road.right_edge) * STRIPS)
        areas[min(max(strip, 0), STRIPS - 1)] += (cars.length[car] + span) * (cars.width[car] + span)
    return areas


@inline
def approx_gaussian(squared: float) -> float:
    """exp(−squared / 2), roughly, with tails a little heavier: real landings and forecast errors have them too."""
    root = f32(1) / (f32(1) + squared * f32(1 / 32) + squared * squared * f32(1 / 4096))
    root *= root
    root *= root
    root *= root
    return root * root


@inline
def expected_chance(belief: Belief, hit: Impact, delay: float) -> float:
    """Of a strike, if power fails `delay` seconds after the belief's time with the footprint `hit`."""
    time = delay + hit.time
    moment, total, known = u64(fmin(int(time / SLICE + 0.5), SLICES - 1)), np.int32(0), f32(0)
    if time < SLICES * SLICE:
        later = f32(time - moment * SLICE)
        for slot in range(belief.slots[moment]):
            vx = belief.vx[moment, slot]
            dx, dy = belief.x[moment, slot] + vx * later - hit.x, belief.y[moment, slot] - hit.y
            xx = relative_variance(hit, vx) + belief.x_variance[moment, slot]
            yy = hit.yy + belief.y_variance[moment, slot]
            inverse = f32(1) / (xx * yy)
            bell = approx_gaussian((dx * dx * yy + dy * dy * xx) * inverse)
            total = tally(total, belief.area[moment, slot] * np.sqrt(inverse) * bell, _UNIT)
        low, high = belief.known_from[moment], belief.known_to[moment]
        known = within(
            f32(0.5) * (low + high) - hit.x,
            f32(0.5) * fmax(high - low, f32(0)),
            hit.xx + belief.known_variance[moment],
        )
    mean, inverse = np.int32(0), f32(1) / (hit.yy + f32(1))
    for strip in range(len(belief.strip_y)):
        aside = belief.strip_y[strip] - hit.y
        mean = tally(mean, belief.strip_cover[strip] * approx_gaussian(aside * aside * inverse), _UNIT)
    trust = belief.trust[moment]
    return _UNIT * (trust * total / (2 * np.pi) + (1 - trust * known) * mean * np.sqrt(inverse / (2 * np.pi)))
