"""What a planner believes of the ground to come: where road users will be, and the mean traffic elsewhere.

Costs count strikes of an ordinary car. Where the mission's cost is harm, a rider or a pedestrian counts as many.
"""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.fall import Arrival
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import clip, f32, fmax, fmin, norm
from hetenv.risk.ground import (
    Bands,
    Raster,
    band_rates,
)
from hetenv.risk.harm import Body, Target, impact_energy, severity, sweep

SLICE = 0.5  # s between slices
BLOCK = 16  # slots that the processor takes at once
_SHORTEST_FALL = 3.0  # s
_FORECAST = 5.0  # s for which a forecast is trusted in full
_LEAST_SPEED_VARIANCE = 4.0  # m²/s², of the vehicles that will come into view
_INSIDE_ROAD = 1.0  # m that a forecast keeps from the edges
_LIKELY = 0.15  # of an even share: the least weight of a forecast's mode that is followed
_HAS_COURSE = 0.5  # m/s
NEGLIGIBLE = 4.0  # standard deviations


class Pricing(NamedTuple):
    """What turns a strike into a cost."""

    uav: Body
    by_harm: int  # 1, or 0 if every strike costs the same
    arrival: Arrival  # of a fall from the cruise, for which road users are weighed
    per_speed: float  # 1 / its speed through the air, s/m; float32
    per_person: float  # 1 / the cost of that fall among one person per m²; float32
    per_death: float  # 1 / the chance that striking an ordinary car kills; float32


class Reach(NamedTuple):
    """Where falls can land: the UAV's x and how it can change, and how far a fall carries. SI units."""

    x: float
    back: float  # top speeds in both directions
    forth: float
    x_min: float
    x_max: float
    x_due: float  # it cannot be behind this x, plus `forth` times the time flown, and still keep its deadline
    behind: float  # m from the UAV to a landing
    ahead: float


class Dodging(NamedTuple):
    """How much of what traffic costs later plans are expected to avoid, since they will know more."""

    patience: float  # s ahead from which half of what can be avoided is
    foresight: float  # s: half can be avoided for a fall that lasts so long, and more for a shorter one
    reserve: float  # s to spare with which half can be avoided


NO_DODGING = Dodging(np.inf, 1.0, 1.0)


class Belief(NamedTuple):
    """Known road users as (slices, slots) float32 Gaussians, and a ground map for wherever they are not known."""

    x: np.ndarray
    y: np.ndarray
    vx: np.ndarray
    vy: np.ndarray
    xx: np.ndarray  # the covariance of its place, and of a point on its box
    yy: np.ndarray
    xy: np.ndarray
    weight: np.ndarray  # the area in which it is struck, m², times the cost of that; 0 in a free slot
    slots: np.ndarray  # (slices,): in use
    y_range: np.ndarray  # (2,): the lowest and highest y of all
    known_from: np.ndarray  # (2, slices): the stretch whose traffic is all known, of that towards +x and towards −x
    known_to: np.ndarray
    known_variance: np.ndarray  # of its ends
    trust: np.ndarray  # (slices,): the weight of the known road users against mean traffic
    seen: np.ndarray  # (3,): over a scene, the x and y of the middle, and the radius, of the ground that is known
    dodging: Dodging
    bands: Bands
    band_chances: np.ndarray  # of a strike, for a landing on each band with the pricing's arrival
    raster: Raster
    part: int
    pricing: Pricing


def empty_belief(
    shape: tuple[int, int], bands: Bands, raster: Raster, part: int, pricing: Pricing, dodging: Dodging = NO_DODGING
) -> Belief:
    """With room for so many slices and road users in each, by `shape`, and none known."""
    slices, slots = shape[0], -(-shape[1] // BLOCK) * BLOCK
    x, y, vx, vy, xy, weight = np.zeros((6, slices, slots), np.float32)
    xx, yy = np.ones((2, slices, slots), np.float32)
    known_from, known_to, known_variance = np.zeros((3, 2, slices), np.float32)
    users = (x, y, vx, vy, xx, yy, xy, weight, np.zeros(slices, np.int64), np.array([np.inf, -np.inf]))
    padded = np.zeros((len(bands), -(-len(bands.kind) // BLOCK) * BLOCK), np.float32)  # empty bands fill a block
    padded[:, : len(bands.kind)] = bands
    bands, trust = Bands(*padded), np.ones(slices, np.float32)
    chances = band_rates(bands, pricing.arrival, pricing.uav)[0].astype(np.float32)
    known = (known_from, known_to, known_variance, trust, np.array([0, 0, np.inf]), dodging)
    return Belief(*users, *known, bands, chances, raster, part, pricing)


@inline
def landings(reach: Reach, moment: int) -> tuple[float, float]:
    """From and to which x falls can land at the time of a slice."""
    flown = fmax(moment * SLICE - _SHORTEST_FALL, 0.0)
    overdue = reach.x_due + reach.forth * (moment * SLICE - 3 * _SHORTEST_FALL)
    lowest = fmax(fmax(reach.x - reach.back * flown, reach.x_min), overdue)
    return lowest - reach.behind, fmin(reach.x + reach.forth * flown, reach.x_max) + reach.ahead


@inline
def weighed(pricing: Pricing, target: Target) -> tuple[float, float, float]:
    """A road user's weight in a belief, and the length and width of the box in which it is struck, m."""
    box = sweep(target, pricing.arrival, pricing.uav)
    lethal = severity(target.kind, impact_energy(target, pricing.arrival, pricing.uav.mass)) * pricing.per_death
    return box.area * (lethal if pricing.by_harm else f32(1)), 2 * box.half_length, 2 * box.half_width


@inline
def add_user(
    belief: Belief, moment: int, state: tuple[float, ...], box: tuple[float, ...], covariance: tuple[float, ...]
) -> None:
    """Put a road user into a slice, if that has room.

    `state` is its x, y, vx and vy; `box` what `weighed` gives, and the cosine and sine of its heading; `covariance`
    the xx, yy and xy of its place.
    """
    at, (weight, length, width, cos, sin) = (moment, belief.slots[moment]), box
    if at[1] < belief.x.shape[1]:
        belief.x[at], belief.y[at], belief.vx[at], belief.vy[at] = state
        belief.xx[at] = covariance[0] + ((length * cos) ** 2 + (width * sin) ** 2) / 12
        belief.yy[at] = covariance[1] + ((length * sin) ** 2 + (width * cos) ** 2) / 12
        belief.xy[at], belief.weight[at] = covariance[2] + (length**2 - width**2) * cos * sin / 12, weight
        margin = NEGLIGIBLE / 2 * np.sqrt(belief.yy[at])
        belief.y_range[0] = fmin(belief.y_range[0], state[1] - margin)
        belief.y_range[1] = fmax(belief.y_range[1], state[1] + margin)
        belief.slots[moment] += 1


@inline
def _is_tracked(belief: Belief, x: float, y: float) -> bool:
    """Whether a road user there would be known one by one. Beyond a scene's observed area the map counts it."""
    raster, part = belief.raster, belief.part
    if len(belief.bands.kind):
        return True
    i, j = int((x - raster.x[part]) / raster.cell + 0.5), int((y - raster.y[part]) / raster.cell + 0.5)
    if not (0 <= i < raster.levels.shape[3] and 0 <= j < raster.levels.shape[2]):
        return False
    first, last = raster.first_layer[part], raster.first_layer[part] + raster.layers - 1
    untracked, whole = raster.levels[first, 0, j, i], raster.levels[last, 0, j, i]
    return whole[0] + whole[1] > untracked[0] + untracked[1]


@inline
def _carriageway_at(bands: Bands, y: float) -> tuple[float, float]:
    """The y between which a vehicle at `y` will stay: its carriageway, or anywhere if it is on none."""
    low, high = np.inf, -np.inf
    for band in range(len(bands.kind)):
        if bands.tracked[band] and bands.right_edge[band] - _INSIDE_ROAD <= y <= bands.left_edge[band] + _INSIDE_ROAD:
            low, high = (
                fmin(low, bands.right_edge[band] + _INSIDE_ROAD),
                fmax(high, bands.left_edge[band] - _INSIDE_ROAD),
            )
    return (fmin(low, y), fmax(high, y)) if low < np.inf else (-np.inf, np.inf)


def likely_modes(weights: np.ndarray) -> int:
    """How many of a forecast's modes `add_forecast` follows, for all road users together."""
    return int(np.count_nonzero(weights.astype(float) * len(weights) >= _LIKELY))


@kernel
def add_forecast(belief: Belief, users: tuple[np.ndarray, ...], forecast: tuple[np.ndarray, ...], reach: Reach) -> None:
    """Add the road users that a fall can reach.

    `users` is their y, vx, length, width, height and kind; `forecast` the arrays of a `hetenv.Forecast` at the times
    of the slices, and one more.
    """
    (y_now, vx_now, length, width, height, kind), (positions, covariances, weights) = users, forecast
    over_road = len(belief.bands.kind) > 0
    for user in range(len(y_now)):
        target = Target(
            kind[user], length[user], width[user], height[user], vx_now[user] * f32(over_road), f32(0), f32(0)
        )
        weight, box_length, box_width = weighed(belief.pricing, target)
        (low, high), likely = _carriageway_at(belief.bands, y_now[user]), 0.0
        for mode in range(len(weights)):
            likely += weights[mode, user] * (weights[mode, user] * len(weights) >= _LIKELY)
        for mode in range(len(weights)):
            share, cos, sin = weight * weights[mode, user] / likely, 1.0, 0.0
            for moment in range(len(belief.slots) * (weights[mode, user] * len(weights) >= _LIKELY)):
                x, y = np.float64(positions[mode, moment, user, 0]), np.float64(positions[mode, moment, user, 1])
                vx, vy = (
                    (positions[mode, moment + 1, user, 0] - x) / SLICE,
                    (positions[mode, moment + 1, user, 1] - y) / SLICE,
                )
                spread, (x_from, x_to), speed = covariances[mode, moment, user], landings(reach, moment), norm(vx, vy)
                if speed > _HAS_COURSE and not over_road:
                    cos, sin = vx / speed, vy / speed
                if fmax(x_from - x, x - x_to) < 2 * np.sqrt(spread[0, 0]) and _is_tracked(belief, x, y):
                    box, covariance = (
                        (share, box_length, box_width, cos, sin),
                        (spread[0, 0], spread[1, 1], spread[0, 1]),
                    )
                    add_user(belief, moment, (x, clip(y, low, high), vx, vy), box, covariance)


@kernel
def set_known(
    belief: Belief, seen: tuple[float, float], last_vx: np.ndarray, direction: np.ndarray, doubt: float
) -> None:
    """The stretch of x that is `seen` moves on with its traffic, and past 5 s trust fades over `doubt` seconds.

    `last_vx` is each road user's speed at the end of its forecast, and `direction` its way along x, ±1.
    """
    for way in range(2):
        count = total = squares = 0.0
        for user in range(len(last_vx)):
            if (direction[user] < 0) == way:
                count, total, squares = count + 1, total + last_vx[user], squares + last_vx[user] ** 2
        mean = total / fmax(count, 1.0)
        variance = fmax(squares / fmax(count, 1.0) - mean**2, 0.0) + _LEAST_SPEED_VARIANCE
        for moment in range(len(belief.slots)):
            time = moment * SLICE
            belief.known_from[way, moment], belief.known_to[way, moment] = seen[0] + mean * time, seen[1] + mean * time
            belief.known_variance[way, moment] = variance * time**2
            belief.trust[moment] = np.exp(-fmax(time - _FORECAST, 0.0) / doubt)
