"""The expected cost of one fall under a planner's belief."""

import numpy as np

from hetenv.aircraft.fall import Arrival, Impact
from hetenv.jit.decorators import inline
from hetenv.jit.maths import f32, fmax, tally, u64
from hetenv.risk.ground import (
    AGES,
    between,
    car_struck,
    density_under,
    landing_on,
    landing_share,
    person_struck,
)
from hetenv.risk.strike import relative_variance
from planners.mpc.belief import BLOCK, NEGLIGIBLE, SLICE, Belief, Dodging, Pricing

_UNIT, _GROUND_UNIT = 2.0**-19, 2.0**-26  # of the sums of densities, and of costs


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
    for slot in range((belief.slots[moment] + BLOCK - 1) & -BLOCK):
        at = (moment, u64(slot))
        vx, vy = belief.vx[at], belief.vy[at]
        dx, dy = belief.x[at] + vx * later - hit.x, belief.y[at] + vy * later - hit.y
        xx = relative_variance(hit, vx) + belief.xx[at]
        yy = fmax(hit.yy + vy * (vy * hit.tt - f32(2) * hit.yt), f32(0)) + belief.yy[at]
        xy = hit.xy - vy * hit.xt + vx * (vy * hit.tt - hit.yt) + belief.xy[at]
        inverse = f32(1) / fmax(xx * yy - xy * xy, f32(1e-4))
        density = np.sqrt(inverse) * approx_gaussian(abs(dx * (dx * yy - f32(2) * dy * xy) + dy * dy * xx) * inverse)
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
    return total * _GROUND_UNIT


@inline
def _on_raster(belief: Belief, hit: Impact, layer: int, prices: tuple[float, float]) -> float:
    people, cars = density_under(belief.raster, (belief.part, layer), (hit.x, hit.y), (hit.xx, hit.yy, hit.xy))
    return people * prices[0] + cars * prices[1]


@inline
def raster_prices(pricing: Pricing, arrival: Arrival) -> tuple[float, float]:
    """The cost of a fall among one person, and one car, per m²."""
    (person, deadly), (car, lethal) = person_struck(arrival, pricing.uav), car_struck(arrival, pricing.uav)
    return (person * deadly * pricing.per_death, car * lethal * pricing.per_death) if pricing.by_harm else (person, car)


@inline
def _over_road(belief: Belief, hit: Impact, arrival: Arrival, time: float, left: float) -> float:
    pricing, moment = belief.pricing, u64(int(time / SLICE + 0.5))
    cost = _on_raster(belief, hit, 0, raster_prices(pricing, arrival)) if len(belief.raster.levels) else 0.0
    if moment >= len(belief.slots):
        return cost + _on_ground(belief, hit, arrival, (f32(1) - left, f32(1) - left))
    onward, oncoming = f32(1) - _known_share(belief, hit, 0, moment), f32(1) - _known_share(belief, hit, 1, moment)
    cost += _on_ground(belief, hit, arrival, (f32(1) - left * onward, f32(1) - left * oncoming))
    aside = fmax(belief.y_range[0] - hit.y, hit.y - belief.y_range[1])
    if aside > 0 and aside * aside > NEGLIGIBLE**2 * hit.yy:
        return cost
    # In a closed vehicle, severity grows about as the speed of the fall does.
    faster = hit.speed * pricing.per_speed if pricing.by_harm else f32(1)
    return cost + left * belief.trust[moment] * faster * _on_users(belief, hit, moment, f32(time - moment * SLICE))


@inline
def _over_scene(belief: Belief, hit: Impact, arrival: Arrival, time: float, left: float) -> float:
    """Those who are known, those who will have appeared by then, and the mean traffic as far as that is not trusted."""
    prices, moment, last = (
        raster_prices(belief.pricing, arrival),
        u64(int(time / SLICE + 0.5)),
        belief.raster.layers - 1,
    )
    in_range = (hit.x - belief.seen[0]) ** 2 + (hit.y - belief.seen[1]) ** 2 <= belief.seen[2] ** 2
    trust = belief.trust[moment] if moment < len(belief.slots) and in_range else f32(0)
    cost = (1 - trust) * _on_raster(belief, hit, last, prices) if trust < 1 else 0.0
    if trust:
        layer = 0
        while belief.seen[2] < np.inf and layer < last - 1 and AGES[layer] + AGES[layer + 1] < 2 * time:
            layer += 1
        known = prices[0] * belief.pricing.per_person * _on_users(belief, hit, moment, f32(time - moment * SLICE))
        cost += trust * (known + _on_raster(belief, hit, layer, prices))
    return left * cost + (1 - left) * _on_raster(belief, hit, 0, prices) if left < 1 else cost


@inline
def _not_dodged(dodging: Dodging, delay: float, fall_time: float, slack: float) -> float:
    """The share of the cost of tracked traffic that later plans will not avoid.

    Those can avoid the more, the later the fall, the shorter it lasts, and the more time the mission has to spare. So
    the planner goes low and keeps time in hand, although no forecast yet shows the gap that this will let it use.
    """
    soon = 1 / (1 + (fall_time / dodging.foresight) ** 4)
    return f32(1 - soon * delay * slack / ((delay + dodging.patience) * (slack + dodging.reserve)))


@inline
def expected_cost(belief: Belief, hit: Impact, arrival: Arrival, delay: float, slack: float = 0.0) -> float:
    """Of a fall with the footprint `hit`, if power fails `delay` seconds after the belief's time.

    `slack` is the time that the mission then has to spare, s.
    """
    time, left = delay + hit.time, _not_dodged(belief.dodging, delay, hit.time, slack)
    if len(belief.bands.kind):
        return _over_road(belief, hit, arrival, time, left)
    return _over_scene(belief, hit, arrival, time, left)
