"""The judge: whom a UAV that lost power now would strike, where road users really are when it lands, and how badly."""

from typing import Any, NamedTuple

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
from hetenv.jit.stack import LENGTH, on_stack
from hetenv.risk.ground import (
    LEAST_VARIANCE,
    GroundMap,
    between,
    car_struck,
    density_under,
    landing_on,
    landing_share,
    person_struck,
    within,
)
from hetenv.risk.harm import HARM_PER_DEATH, PEOPLE, VEHICLES, Body, Target, impact_energy, severity, sweep, target_of
from hetenv.traffic.kinds import PEDESTRIAN
from hetenv.traffic.recording import DT, Footprints, Frames

_REACH = 4.5  # standard deviations, past which a road user is safe
_CHANCE_UNIT = 2.0**-29
_BLOCK = 16  # float32 that the processor takes at once
_FAST = 35.0  # m/s
_MARGINS = (2.0, 1.0)  # m along and across, for what a road user moves while the landings spread in time
_UNEXPLAINED = f32(0.1)  # of the variance of the velocity at impact, once the place of the impact is known
_CROWDING = f32(0.5)  # of the spreading over its height: a fall that enters at a side has had half of it
_ONE_GAUSSIAN = 9.0  # cells²: a footprint with less variance is too small for a raster to show its shape
_LEAST_SLANT = 0.01  # m/s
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


class _Users(NamedTuple):
    """Road users near a fall, as float32 columns."""

    x: np.ndarray
    y: np.ndarray
    vx: np.ndarray
    vy: np.ndarray
    length: np.ndarray
    width: np.ndarray
    height: np.ndarray
    kind: np.ndarray
    cos: np.ndarray  # of the box's long axis
    sin: np.ndarray


class _Meetings(NamedTuple):
    """How the falls that strike each of them arrive, and their `Sweep`, in the frame of its box."""

    vx: np.ndarray
    vy: np.ndarray
    half_length: np.ndarray
    half_width: np.ndarray
    dx: np.ndarray
    dy: np.ndarray
    filled: np.ndarray  # the chance of a strike, for a landing in that box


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
def _is_near(model: StrikeModel, at: int, whole: Impact) -> bool:
    cars, swept, none = model.truth, f32(_SWEPT) * model.uav.meets_heights, f32(0)
    half_length, half_width = (
        f32(0.5) * (cars.length[at] + model.uav.span),
        f32(0.5) * (cars.width[at] + model.uav.span),
    )
    heading = abs(cars.heading[at])
    turned = fmin(fmin(heading, abs(f32(np.pi) - heading)), f32(1)) * (half_length + swept + abs(cars.vy[at]))
    along = fmax(abs(cars.x[at] - whole.x) - half_length - swept - f32(_MARGINS[0]), none)
    across = fmax(abs(cars.y[at] - whole.y) - half_width - turned - f32(_MARGINS[1]), none)
    xx, yy = relative_variance(whole, cars.vx[at]) + f32(LEAST_VARIANCE), whole.yy + f32(LEAST_VARIANCE)
    return along * along * yy + across * across * xx < f32(_REACH**2) * xx * yy


@inline
def _velocity_at(cars: _Users, at: int, elapsed: float, fall: _Fall) -> tuple[float, float, float]:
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
def _gather(model: StrikeModel, row: int, arrival: Arrival, users: _Users, at: int) -> None:
    cars = model.truth
    users.x[at], users.y[at], users.vx[at], users.vy[at] = cars.x[row], cars.y[row], cars.vx[row], cars.vy[row]
    users.length[at], users.width[at] = cars.length[row], cars.width[row]
    users.cos[at], users.sin[at] = _axis(cars.heading[row])
    users.kind[at] = users.height[at] = 0
    if model.finds_harm:
        users.kind[at], users.height[at] = model.kinds[u64(cars.id[row])], model.heights[u64(cars.id[row])]
    if users.kind[at] == f32(PEDESTRIAN):  # who is round: a box fits best along the slant of the fall
        ux, uy = arrival.vx - cars.vx[row], arrival.vy - cars.vy[row]
        slant = np.sqrt(ux * ux + uy * uy)
        if slant > f32(_LEAST_SLANT):
            users.cos[at], users.sin[at] = ux / slant, uy / slant


@inline
def _target(users: _Users, at: int) -> Target:
    """In the frame of its box."""
    vx, vy = _turned(users.vx[at], users.vy[at], (users.cos[at], users.sin[at]))
    return Target(users.kind[at], users.length[at], users.width[at], users.height[at], vx, vy, f32(0))


@inline
def _meet(users: _Users, at: int, elapsed: float, fall: _Fall, uav: Body, out: _Meetings) -> None:
    target, (ux, uy, spreading) = _target(users, at), _velocity_at(users, at, elapsed, fall)
    out.vx[at], out.vy[at] = _turned(ux, uy, (users.cos[at], users.sin[at]))
    sink = fall.arrival.sink
    box = sweep(target, Arrival(out.vx[at], out.vy[at], sink, _UNEXPLAINED * fall.arrival.variance), uav)
    # A pedestrian is round: a box of the same area is struck as surely by a fall that is aimed at its middle.
    filled = box.area / (f32(4) * box.half_length * box.half_width)
    scale = np.sqrt(filled) if target.kind == f32(PEDESTRIAN) else f32(1)
    out.half_length[at], out.half_width[at] = scale * box.half_length, scale * box.half_width
    out.dx[at], out.dy[at] = box.dx, box.dy
    # Falls still spread out as they pass the user's height, so more of them meet it than its area would tell.
    crowded = f32(1) + _CROWDING * spreading * uav.meets_heights * target.height / sink
    out.filled[at] = crowded * box.area / (f32(4) * out.half_length[at] * out.half_width[at])


@inline
def _turn_fall(fall: _Fall, axis: tuple[float, float], out: Any) -> None:
    """Fill `out`, an `Impact` of columns, with the fall's Gaussians: from below the UAV, in the frame of `axis`."""
    _, _, cos, sin, wind_x, wind_y = fall.start
    start = Launch(*(f32(0), f32(0), *_turned(cos, sin, axis), *_turned(wind_x, wind_y, axis)))
    for k in range(components(fall.moments)):
        hit = component(fall.moments, start, k)
        out.share[k], out.x[k], out.y[k], out.time[k], out.speed[k] = hit[:5]
        out.xx[k], out.yy[k], out.xy[k], out.xt[k], out.yt[k], out.tt[k] = hit[5:]


@inline
def _landings_in(users: _Users, met: _Meetings, at: int, elapsed: float, fall: _Fall, hits: Any) -> tuple[float, float]:
    """The chance of landing in a user's swept box; and the same weighted by speed, as a share of the mean speed."""
    target, per_speed = _target(users, at), f32(1) / fall.whole.speed
    x, y = _turned(users.x[at] - fall.start[0], users.y[at] - fall.start[1], (users.cos[at], users.sin[at]))
    x, y = x + met.dx[at] - target.vx * elapsed, y + met.dy[at] - target.vy * elapsed
    total = by_speed = np.int32(0)
    for k in range(components(fall.moments)):
        means = (hits.share[k], hits.x[k], hits.y[k], hits.time[k], hits.speed[k])
        hit = Impact(*means, hits.xx[k], hits.yy[k], hits.xy[k], hits.xt[k], hits.yt[k], hits.tt[k])
        place = (x + target.vx * hit.time, y + target.vy * hit.time)
        chance = hit.share * _chance_of_hit(hit, *place, target.vx, met.half_length[at], met.half_width[at])
        total = tally(total, chance, _CHANCE_UNIT)
        by_speed = tally(by_speed, chance * hit.speed * per_speed, _CHANCE_UNIT)
    return f32(total) * f32(_CHANCE_UNIT), f32(by_speed) * f32(_CHANCE_UNIT)


@inline
def _on_users(
    model: StrikeModel, rows: np.ndarray, count: int, elapsed: float, fall: _Fall, totals: np.ndarray
) -> tuple[float, float]:
    """The chance of striking those that the first `count` of `rows` have `elapsed` seconds from now, and the deaths.

    Each stage is a loop of its own over whole blocks, so that the processor takes a block of road users at once.
    """
    uav, blocks = model.uav, (count + _BLOCK - 1) & -_BLOCK
    users, met = _Users(*on_stack(10, f32)), _Meetings(*on_stack(7, f32))
    landed, by_speed, lethal = on_stack(3, f32)
    for at in range(blocks):
        _gather(model, u64(rows[fmin(at, count - 1)]), fall.arrival, users, at)
        landed[at] = by_speed[at] = 0
    for at in range(blocks):
        _meet(users, at, elapsed, fall, uav, met)
    hits = Impact(*on_stack(11, f32))
    for at in range(count):
        if not at or users.sin[at] != users.sin[at - 1] or users.cos[at] != users.cos[at - 1]:
            _turn_fall(fall, (users.cos[at], users.sin[at]), hits)
        landed[at], by_speed[at] = _landings_in(users, met, at, elapsed, fall, hits)
    for at in range(blocks * model.finds_harm):
        # Falls with little drag land further on and faster, so those that strike a user have a speed of their own.
        sink = fall.arrival.sink * by_speed[at] / fmax(landed[at], f32(_CHANCE_UNIT))
        arrival = Arrival(met.vx[at], met.vy[at], sink, _UNEXPLAINED * fall.arrival.variance)
        lethal[at] = severity(users.kind[at], impact_energy(_target(users, at), arrival, uav.mass))
    chance = deaths = 0.0
    for at in range(count):
        struck = np.float64(landed[at]) * met.filled[at]
        chance += struck
        if model.finds_harm:
            way = np.pi / 2 - abs(model.truth.heading[u64(rows[at])]) if len(model.ground.bands.kind) else 0.0
            _book(totals, target_of(users.kind[at], way), struck, struck * lethal[at])
            deaths += struck * lethal[at]
    return chance, deaths


@inline
def _book(totals: np.ndarray, target: int, chance: float, deaths: float) -> None:
    totals[0, target] += chance * DT
    totals[1, target] += deaths * HARM_PER_DEATH * DT


@inline
def _on_raster(model: StrikeModel, part: int, fall: _Fall) -> tuple[float, float]:
    """The untracked people and cars per m² under a fall."""
    raster, hit, people, cars = model.ground.raster, fall.whole, f32(0), f32(0)
    if hit.xx + hit.yy < _ONE_GAUSSIAN * raster.cell**2:
        return density_under(raster, (part, 0), (hit.x, hit.y), (hit.xx, hit.yy, hit.xy))
    for k in range(components(fall.moments)):
        hit = component(fall.moments, fall.start, k)
        under = density_under(raster, (part, 0), (hit.x, hit.y), (hit.xx, hit.yy, hit.xy))
        people, cars = people + hit.share * under[0], cars + hit.share * under[1]
    return people, cars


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
        people, cars = _on_raster(model, part, fall)
        area, lethal = person_struck(fall.arrival, model.uav)
        _book(totals, PEOPLE, people * area, people * area * lethal)
        chance, deaths = chance + people * area, deaths + people * area * lethal
        if cars:
            area, lethal = car_struck(fall.arrival, model.uav)
            _book(totals, VEHICLES, cars * area, cars * area * lethal)
            chance, deaths = chance + cars * area, deaths + cars * area * lethal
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
    (near,), (is_near,) = on_stack(1, np.int64), on_stack(1, np.int32)
    for first in range(low, high, LENGTH):
        count, rows = 0, fmin(high - first, LENGTH)
        for row in range(rows):
            is_near[row] = _is_near(model, u64(first + row), whole)
        for row in range(rows):
            near[u64(count)] = first + row
            count += is_near[row]
        struck, killed = _on_users(model, near, count, f32((landing - frame) * DT), fall, totals)
        chance, deaths = chance + struck, deaths + killed
    return Strike(
        fmin(fmax(chance, 0.0), 1.0), fmax(deaths, 0.0) * model.finds_harm, whole, arrival, landing, low, high
    )
