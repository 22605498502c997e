"""What a planner believes of the ground to come, and the cost of a fall under that belief.

Costs count strikes of an ordinary car. Where the mission's cost is harm, a rider or a pedestrian counts as many.
"""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.fall import Arrival, Impact
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import clip, f32, fmax, fmin, tally, u64
from hetenv.risk.ground import (
    Bands,
    Raster,
    band_rates,
    between,
    landing_on,
    landing_share,
    people_under,
    person_struck,
)
from hetenv.risk.harm import Body, Target, impact_energy, severity, sweep
from hetenv.risk.strike import relative_variance

SLICE = 0.5  # s between slices
SLICES = 44  # as far ahead as single road users are followed
TIMES = np.arange(SLICES + 1) * SLICE  # s: those of the slices, and one more for the last velocity
_UNIT, _GROUND_UNIT = 2.0**-22, 2.0**-26  # of the sums of densities, and of costs
_BLOCK = 16  # slots that the processor takes at once
_SHORTEST_FALL = 3.0  # s
_FORECAST = 5.0  # s for which a forecast is trusted in full
_LEAST_SPEED_VARIANCE = 4.0  # m²/s², of the vehicles that will come into view
_INSIDE_ROAD = 1.0  # m that a forecast keeps from the edges
_NEGLIGIBLE = 4.0  # standard deviations


class Pricing(NamedTuple):
    """What turns a strike into a cost."""

    uav: Body
    by_harm: int  # 1, or 0 if every strike costs the same
    arrival: Arrival  # of a fall from the cruise, for which road users are weighed
    per_speed: float  # 1 / its speed through the air, s/m; float32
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


class Belief(NamedTuple):
    """Known road users as (slices, slots) float32 Gaussians, and a ground map for wherever they are not known."""

    x: np.ndarray
    y: np.ndarray
    vx: np.ndarray
    x_variance: np.ndarray  # of its place, and of a point on its box
    y_variance: np.ndarray
    weight: np.ndarray  # the area in which it is struck, m², times the cost of that; 0 in a free slot
    slots: np.ndarray  # (slices,): in use
    y_range: np.ndarray  # (2,): the lowest and highest y of all
    known_from: np.ndarray  # (2, slices): the stretch whose traffic is all known, of that towards +x and towards −x
    known_to: np.ndarray
    known_variance: np.ndarray  # of its ends
    trust: np.ndarray  # (slices,): the weight of the known road users against mean traffic
    bands: Bands
    band_chances: np.ndarray  # of a strike, for a landing on each band with the pricing's arrival
    raster: Raster
    part: int
    pricing: Pricing


def empty_belief(slots: int, bands: Bands, raster: Raster, part: int, pricing: Pricing) -> Belief:
    """With room for `slots` road users in each slice, and none known."""
    shape = (SLICES, -(-slots // _BLOCK) * _BLOCK)
    x, y, vx, weight = np.zeros((4, *shape), np.float32)
    x_variance, y_variance = np.ones((2, *shape), np.float32)
    known_from, known_to, known_variance = np.zeros((3, 2, SLICES), np.float32)
    users = (x, y, vx, x_variance, y_variance, weight, np.zeros(SLICES, np.int64), np.array([np.inf, -np.inf]))
    padded = np.zeros((len(bands), -(-len(bands.kind) // _BLOCK) * _BLOCK), np.float32)  # empty bands fill a block
    padded[:, : len(bands.kind)] = bands
    bands, trust = Bands(*padded), np.ones(SLICES, np.float32)
    chances = band_rates(bands, pricing.arrival, pricing.uav)[0].astype(np.float32)
    return Belief(*users, known_from, known_to, known_variance, trust, bands, chances, raster, part, pricing)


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
    belief: Belief, moment: int, state: tuple[float, ...], box: tuple[float, ...], variance: tuple[float, float]
) -> None:
    """Put a road user with `state` (x, y, vx) and the `box` that `weighed` gives into a slice, if that has room."""
    at = (moment, belief.slots[moment])
    if at[1] < belief.x.shape[1]:
        belief.x[at], belief.y[at], belief.vx[at], belief.weight[at] = state[0], state[1], state[2], box[0]
        belief.x_variance[at], belief.y_variance[at] = variance[0] + box[1] ** 2 / 12, variance[1] + box[2] ** 2 / 12
        belief.y_range[0], belief.y_range[1] = fmin(belief.y_range[0], state[1]), fmax(belief.y_range[1], state[1])
        belief.slots[moment] += 1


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


@kernel
def add_forecast(belief: Belief, users: tuple[np.ndarray, ...], forecast: tuple[np.ndarray, ...], reach: Reach) -> None:
    """Add the road users that a fall can reach.

    `users` is their y, vx, length, width, height and kind; `forecast` the arrays of a `hetenv.Forecast` at TIMES.
    """
    (y_now, vx_now, length, width, height, kind), (positions, covariances, weights) = users, forecast
    for user in range(len(y_now)):
        target = Target(kind[user], length[user], width[user], height[user], vx_now[user], f32(0), f32(0))
        (weight, box_length, box_width), (low, high) = (
            weighed(belief.pricing, target),
            _carriageway_at(belief.bands, y_now[user]),
        )
        for mode in range(len(weights)):
            box = (weight * weights[mode, user], box_length, box_width)
            for moment in range(SLICES):
                x, y, (x_from, x_to) = (
                    positions[mode, moment, user, 0],
                    positions[mode, moment, user, 1],
                    landings(reach, moment),
                )
                variance = (covariances[mode, moment, user, 0, 0], covariances[mode, moment, user, 1, 1])
                if fmax(x_from - x, x - x_to) < 2 * np.sqrt(variance[0]):
                    vx = (positions[mode, moment + 1, user, 0] - x) / SLICE
                    add_user(belief, moment, (np.float64(x), np.float64(clip(y, low, high)), vx), box, variance)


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
        for moment in range(SLICES):
            time = moment * SLICE
            belief.known_from[way, moment], belief.known_to[way, moment] = seen[0] + mean * time, seen[1] + mean * time
            belief.known_variance[way, moment] = variance * time**2
            belief.trust[moment] = np.exp(-fmax(time - _FORECAST, 0.0) / doubt)


@inline
def approx_gaussian(squared: float) -> float:
    """exp(−squared / 2), roughly, with tails a little heavier: real landings and forecast errors have them too."""
    root = f32(1) / (f32(1) + squared * f32(1 / 32) + squared * squared * f32(1 / 4096))
    root *= root
    root *= root
    root *= root
    return root * root


@inline
def _on_users(belief: Belief, hit: Impact, moment: int, later: float) -> float:
    total = np.int32(0)
    for slot in range((belief.slots[moment] + _BLOCK - 1) & -_BLOCK):
        vx = belief.vx[moment, slot]
        dx, dy = belief.x[moment, slot] + vx * later - hit.x, belief.y[moment, slot] - hit.y
        xx = relative_variance(hit, vx) + belief.x_variance[moment, slot]
        yy = hit.yy + belief.y_variance[moment, slot]
        inverse = f32(1) / (xx * yy)
        density = np.sqrt(inverse) * approx_gaussian((dx * dx * yy + dy * dy * xx) * inverse)
        total = tally(total, belief.weight[moment, slot] * density, _UNIT)
    return total * (_UNIT / (2 * np.pi))


@inline
def _known_share(belief: Belief, hit: Impact, way: int, moment: int) -> float:
    low, high = belief.known_from[way, moment], belief.known_to[way, moment]
    return belief.trust[moment] * between(low, fmax(high, low), hit.x, hit.xx + belief.known_variance[way, moment])


@inline
def _on_ground(belief: Belief, hit: Impact, arrival: Arrival, known: tuple[float, float]) -> float:
    bands, pricing, total = belief.bands, belief.pricing, np.int32(0)
    for band in range(len(bands.kind)):
        share = landing_share(bands, band, hit, known[1] if bands.direction[u64(band)] < f32(0) else known[0])
        if pricing.by_harm:
            chance, lethal = landing_on(bands, band, arrival, pricing.uav)
            total = tally(total, share * chance * (lethal * pricing.per_death), _GROUND_UNIT)
        else:
            total = tally(total, share * belief.band_chances[u64(band)], _GROUND_UNIT)
    cost = total * _GROUND_UNIT
    if len(belief.raster.levels):
        area, lethal = person_struck(arrival, pricing.uav)
        people = people_under(belief.raster, belief.part, (hit.x, hit.y), (hit.xx, hit.yy, hit.xy))
        cost += people * area * (lethal * pricing.per_death if pricing.by_harm else 1.0)
    return cost


@inline
def expected_cost(belief: Belief, hit: Impact, arrival: Arrival, delay: float) -> float:
    """Of a fall with the footprint `hit`, if power fails `delay` seconds after the belief's time."""
    time, pricing = delay + hit.time, belief.pricing
    if time >= SLICES * SLICE:
        return _on_ground(belief, hit, arrival, (f32(0), f32(0)))
    moment = u64(fmin(int(time / SLICE + 0.5), SLICES - 1))
    cost = _on_ground(
        belief, hit, arrival, (_known_share(belief, hit, 0, moment), _known_share(belief, hit, 1, moment))
    )
    aside = fmax(belief.y_range[0] - hit.y, hit.y - belief.y_range[1]) - _INSIDE_ROAD
    if aside > 0 and aside * aside > _NEGLIGIBLE**2 * hit.yy:
        return cost
    # In a closed vehicle, severity grows about as the speed of the fall does.
    faster = hit.speed * pricing.per_speed if pricing.by_harm else f32(1)
    return cost + belief.trust[moment] * faster * _on_users(belief, hit, moment, f32(time - moment * SLICE))
