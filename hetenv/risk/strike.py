"""The judge: whom a UAV that lost power now would strike, where road users really are when it lands, and how badly."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.fall import (
    Arrival,
    Drift,
    FallTable,
    Impact,
    Launch,
    arrival_of,
    component,
    components,
    drift_of,
    launch,
    overall,
)
from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import inline
from hetenv.jit.maths import f32, first_at_least, fmax, fmin, tally, u64
from hetenv.risk.ground import (
    LEAST_VARIANCE,
    GroundMap,
    between,
    landing_on,
    landing_share,
    people_under,
    person_struck,
    within,
)
from hetenv.risk.harm import HARM_PER_DEATH, PEOPLE, Body, Sweep, Target, impact_energy, severity, sweep, target_of
from hetenv.traffic.recording import DT, Footprints, Frames

_REACH = 4.5  # standard deviations, past which a road user is safe
_CHANCE_UNIT = 2.0**-29
_FAST = 35.0  # m/s
_MARGINS = (2.0, 1.0)  # m along and across, for what a road user moves while the landings spread in time
_UNEXPLAINED = f32(0.1)  # of the variance of the velocity at impact, once the place of the impact is known
_CROWDING = f32(0.5)  # of the spreading over its height: a fall that enters at a side has had half of it
_SWEPT = 5.0  # m along the road that the slant of a fall can add


class StrikeModel(NamedTuple):
    """All that judges a fall over a recording. `hetenv.risk.mapping.strike_model` makes one."""

    fall: FallTable
    uav: Body
    finds_harm: int  # 1, or 0 if only the chance of striking an outline on the ground is wanted
    truth: Footprints
    frames: Frames
    kinds: np.ndarray  # by id
    heights: np.ndarray  # by id, m
    ground: GroundMap
    longest: np.ndarray  # per part: its longest road user, m
    last_frame: np.ndarray  # per part


class Strike(NamedTuple):
    """What a fall would do."""

    chance: float  # of striking anything
    deaths: float  # expected
    hit: Impact  # the whole footprint
    arrival: Arrival
    frame: int  # of the landing
    start: int  # the rows of `truth` that were near enough to count
    stop: int


class _Fall(NamedTuple):
    moments: np.ndarray
    start: Launch
    whole: Impact
    arrival: Arrival
    drift: Drift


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
def _axis(heading: float) -> tuple[float, float]:
    """The cosine and sine of a box's long axis, which has no front."""
    if heading == 0 or abs(heading) == f32(np.pi):  # as nearly all on a road are
        return f32(1), f32(0)
    return np.cos(heading), np.sin(heading)


@inline
def _turned(x: float, y: float, axis: tuple[float, float]) -> tuple[float, float]:
    return x * axis[0] + y * axis[1], y * axis[0] - x * axis[1]


@inline
def _is_near(model: StrikeModel, at: int, whole: Impact, axis: tuple[float, float]) -> bool:
    cars, swept = model.truth, _SWEPT * model.uav.meets_heights
    half_length, half_width = (
        f32(0.5) * (cars.length[at] + model.uav.span),
        f32(0.5) * (cars.width[at] + model.uav.span),
    )
    turned = abs(axis[1]) * (half_length + swept + abs(cars.vy[at]))
    along = abs(cars.x[at] - whole.x) - half_length - swept - _MARGINS[0]
    across = abs(cars.y[at] - whole.y) - half_width - turned - _MARGINS[1]
    return along < _REACH * np.sqrt(relative_variance(whole, cars.vx[at])) and across < _REACH * np.sqrt(whole.yy)


@inline
def _velocity_at(cars: Footprints, at: int, elapsed: float, fall: _Fall) -> tuple[float, float, float]:
    """The mean vx and vy of the falls that land on a road user, by regression on where they land as it sees that.

    Also the rate at which their spread grows, 1/s.
    """
    hit, drift, (_, _, _, _, wind_x, wind_y) = fall.whole, fall.drift, fall.start
    vx, vy, later = cars.vx[at], cars.vy[at], hit.time - elapsed
    dx, dy = cars.x[at] + vx * later - hit.x, cars.y[at] + vy * later - hit.y
    xx = relative_variance(hit, vx) + cars.length[at] ** 2 * f32(1 / 12)
    yy = fmax(hit.yy - f32(2) * vy * hit.yt + vy * vy * hit.tt, f32(0)) + cars.width[at] ** 2 * f32(1 / 12)
    xy = hit.xy - vx * hit.yt - vy * hit.xt + vx * vy * hit.tt
    ux_x, ux_y = drift.vx_x + drift.vx_t * (wind_x - vx), drift.vx_y + drift.vx_t * (wind_y - vy)
    uy_x, uy_y = drift.vx_y + drift.vy_t * (wind_x - vx), drift.vy_y + drift.vy_t * (wind_y - vy)
    inverse = f32(1) / fmax(xx * yy - xy * xy, f32(LEAST_VARIANCE))
    along, across = (yy * dx - xy * dy) * inverse, (xx * dy - xy * dx) * inverse
    spreading = (ux_x * yy + uy_y * xx - (ux_y + uy_x) * xy) * inverse
    return fall.arrival.vx + ux_x * along + ux_y * across, fall.arrival.vy + uy_x * along + uy_y * across, spreading


@inline
def _on_user(
    model: StrikeModel, at: int, elapsed: float, fall: _Fall, axis: tuple[float, float]
) -> tuple[float, float]:
    """The chance of striking the road user that row `at` has `elapsed` seconds from now, and of killing by that.

    It is worked out in the frame of the user's box.
    """
    cars, uav, (x, y, cos, sin, wind_x, wind_y) = model.truth, model.uav, fall.start
    place = _turned(x - cars.x[at], y - cars.y[at], axis)
    start = Launch(*(*place, *_turned(cos, sin, axis), *_turned(wind_x, wind_y, axis)))
    vx, vy = _turned(cars.vx[at], cars.vy[at], axis)
    target = Target(f32(0), cars.length[at], cars.width[at], f32(0), vx, vy, f32(0))
    box = Sweep(f32(1), f32(0.5) * (target.length + uav.span), f32(0.5) * (target.width + uav.span), f32(0), f32(0))
    filled, arrival = f32(1), fall.arrival
    if model.finds_harm:
        user = u64(cars.id[at])
        target = Target(f32(model.kinds[user]), target.length, target.width, model.heights[user], vx, vy, f32(0))
        ux, uy, spreading = _velocity_at(cars, at, elapsed, fall)
        arrival = Arrival(*(*_turned(ux, uy, axis), arrival.sink, _UNEXPLAINED * arrival.variance))
        box = sweep(target, arrival, uav)
        # Falls still spread out as they pass the user's height, so more of them meet it than its area would tell.
        crowded = f32(1) + _CROWDING * spreading * uav.meets_heights * target.height / arrival.sink
        filled = crowded * box.area / (f32(4) * box.half_length * box.half_width)
    total, by_speed, per_speed = np.int32(0), np.int32(0), f32(1) / fall.whole.speed
    for k in range(components(fall.moments)):
        hit = component(fall.moments, start, k)
        later = hit.time - elapsed
        chance = _chance_of_hit(hit, box.dx + vx * later, box.dy + vy * later, vx, box.half_length, box.half_width)
        total = tally(total, hit.share * chance, _CHANCE_UNIT)
        by_speed = tally(by_speed, hit.share * chance * hit.speed * per_speed, _CHANCE_UNIT)
    chance = total * _CHANCE_UNIT * filled
    if total <= 0 or not model.finds_harm:
        return chance, 0.0
    # Falls with little drag land further on and faster, so those that strike this user have a speed of their own.
    striking = Arrival(arrival.vx, arrival.vy, arrival.sink * f32(by_speed / total), arrival.variance)
    return chance, chance * severity(target.kind, impact_energy(target, striking, uav.mass))


@inline
def _book(totals: np.ndarray, target: int, chance: float, deaths: float) -> None:
    totals[0, target] += chance * DT
    totals[1, target] += deaths * HARM_PER_DEATH * DT


@inline
def _on_ground(model: StrikeModel, part: int, landing: int, fall: _Fall, totals: np.ndarray) -> tuple[float, float]:
    """The same for all that the ground map holds."""
    bands, whole, chance, deaths = model.ground.bands, fall.whole, 0.0, 0.0
    x_from, x_to = model.frames.x_from[landing], model.frames.x_to[landing]
    all_observed = fmin(whole.x - x_from, x_to - whole.x) >= _REACH * np.sqrt(whole.xx) + 1
    for band in range(model.ground.first_band[part], model.ground.first_band[part + 1]):
        aside = fmax(bands.right_edge[band] - whole.y, whole.y - bands.left_edge[band])
        if (all_observed and bands.tracked[band]) or not bands.density[band] or aside > _REACH * np.sqrt(whole.yy) + 1:
            continue
        share = np.int32(0)
        for k in range(components(fall.moments)):
            hit = component(fall.moments, fall.start, k)
            observed = f32(1) if all_observed else between(x_from, x_to, hit.x, hit.xx)
            share = tally(share, hit.share * landing_share(bands, band, hit, observed), _CHANCE_UNIT)
        struck, lethal = landing_on(bands, band, fall.arrival, model.uav)
        struck, target = struck * share * _CHANCE_UNIT, target_of(bands.kind[band], bands.direction[band])
        _book(totals, target, struck, struck * lethal)
        chance, deaths = chance + struck, deaths + struck * lethal
    if len(model.ground.raster.levels):
        people = 0.0
        for k in range(components(fall.moments)):
            hit = component(fall.moments, fall.start, k)
            people += hit.share * people_under(model.ground.raster, part, (hit.x, hit.y), (hit.xx, hit.yy, hit.xy))
        area, lethal = person_struck(fall.arrival, model.uav)
        _book(totals, PEOPLE, people * area, people * area * lethal)
        chance, deaths = chance + people * area, deaths + people * area * lethal
    return chance, deaths


@inline
def strike(
    model: StrikeModel,
    at: tuple[int, int],
    flight: tuple[Vector, Vector, tuple[float, float]],
    moments: np.ndarray,
    totals: np.ndarray,
) -> Strike:
    """If power failed `at` a part and frame of the recording.

    `flight` is the UAV's place, its velocity and the wind. `moments` is room for CELL float32. One step's exposure and
    harm are added to the two rows of `totals`, by `harm.TARGETS`; these mean something only if the model finds harm.
    """
    (part, frame), cars = at, model.truth
    start = launch(model.fall, flight[0], flight[1], flight[2], moments)
    whole = overall(moments, start)
    arrival = Arrival(f32(0), f32(0), whole.speed, f32(0))
    drift = Drift(f32(0), f32(0), f32(0), f32(0), f32(0))
    if model.finds_harm:
        arrival, drift = arrival_of(model.fall, *flight), drift_of(model.fall, *flight)
    landing = fmin(frame + int(whole.time / DT + 0.5), model.last_frame[part])
    reach = _REACH * np.sqrt(fmax(relative_variance(whole, f32(_FAST)), relative_variance(whole, f32(-_FAST))))
    reach += (model.longest[part] + model.uav.span) / 2 + _MARGINS[0] + _SWEPT * model.uav.meets_heights
    first, last = model.frames.start[landing], model.frames.start[landing + 1]
    low = first_at_least(cars.x, first, last, whole.x - reach)
    high = first_at_least(cars.x, first, last, whole.x + reach)

    fall = _Fall(moments, start, whole, arrival, drift)
    chance, deaths = _on_ground(model, part, landing, fall, totals)
    for row in range(u64(low), u64(high)):
        axis = _axis(cars.heading[row])
        if _is_near(model, row, whole, axis):
            struck, killed = _on_user(model, row, f32((landing - frame) * DT), fall, axis)
            if model.finds_harm:
                _book(
                    totals,
                    target_of(model.kinds[u64(cars.id[row])], np.pi / 2 - abs(cars.heading[row])),
                    struck,
                    killed,
                )
            chance, deaths = chance + struck, deaths + killed
    return Strike(
        fmin(fmax(chance, 0.0), 1.0), fmax(deaths, 0.0) * model.finds_harm, whole, arrival, landing, low, high
    )
