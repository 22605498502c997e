"""The harm of falls along all primitives at once: to the road users in view, by a quick forecast, and by the map.

Each loop over the primitives is plain float32 arithmetic, so that the processor takes many at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from hetenv.aircraft.fall import Arrival
from hetenv.jit.decorators import Record, inline, record_type
from hetenv.jit.maths import clip, f32, fmax, fmin, norm, normal_cdf, u64
from hetenv.jit.stack import on_stack
from hetenv.overflight.layout import VEHICLE_COLUMNS
from hetenv.risk.ground import AGES, FINEST_BLUR, GroundMap, Raster, between
from hetenv.risk.harm import HARM_PER_DEATH, Body, Target, impact_energy, severity, sweep
from hetenv.traffic.kinds import CAR, MOTORCYCLE, PEDESTRIAN, SIZES
from planners.mpc.fall_cost import approx_gaussian
from planners.primitives.library import COUNT

_X, _Y, _VX, _VY, _LENGTH, _WIDTH, _DIRECTION = range(VEHICLE_COLUMNS.index("x"), VEHICLE_COLUMNS.index("spacing"))
_SPACING, _LEADER_SPEED, _ACCELERATION, _SPEED_NEAR, _SPEED_FAR = map(
    VEHICLE_COLUMNS.index, ("spacing", "leader_speed", "acceleration", "road_speed_near", "road_speed_far")
)
_KIND = len(VEHICLE_COLUMNS)
# A road user's forecast. Along a road it follows its leader, the waves ahead, and its own acceleration.
USER = record_type(
    [
        *((name, np.float32) for name in ("x", "y", "vx", "vy", "following", "wave", "acceleration", "weight")),
        *((name, np.float32) for name in ("cos", "sin", "along", "across")),  # its heading; its box's variances, m²
    ]
)
_CLOSE, _CATCHING_UP = f32(20), f32(2.4)  # m within which a leader's speed is taken over in full, and in how many s
_WAVE, _NEAR_WAVE = f32(0.056), f32(0.65)  # 1/s: on the road's speed far ahead, less this share of that nearby
_SMEAR = f32(1 / 8)  # the variance of a place along a step, per step²: more than if even, so that steps join smoothly
_NEGLIGIBLE = f32(3)  # standard deviations
_LEAST_SPEED_VARIANCE = 4.0  # m²/s², of the vehicles that will come into view
_HAS_COURSE = f32(0.3)  # m/s
_USUAL_PEOPLE, _LEAST_USUAL = 1e-3, 0.01  # per m² of a scene; harm per second


class Ground(NamedTuple):
    """The static map, and what a fall from the cruise does there."""

    map: GroundMap
    band_harm: np.ndarray  # per second of falls on each band
    harm_by_kind: np.ndarray  # the same among one road user per m²
    arrival: Arrival
    uav: Body
    radius: float  # of perception, m
    noise: float  # of a detection, m


class Falls(NamedTuple):
    """Where and when each primitive's fall lands, as float32 columns: Gaussians as in `Impact`."""

    x: np.ndarray
    y: np.ndarray
    time: np.ndarray  # s from the decision
    xx: np.ndarray
    yy: np.ndarray
    xy: np.ndarray
    xt: np.ndarray
    tt: np.ndarray
    factor: np.ndarray  # its harm, as a multiple of that of a fall from the cruise


class View(NamedTuple):
    """The traffic that one flight sees."""

    users: np.ndarray  # USER
    part: int
    over_road: int
    seen: tuple[float, float]  # from and to which x a road is seen; the middle of what is seen of a scene
    speeds: tuple[float, float]  # mean vx of those who drive towards +x and −x
    speed_variance: float
    usual: float  # harm per second over the mission's carriageway, or over a scene's usual crowd
    busy: float  # the share of that which comes from those in view
    roadside: float  # harm per second
    edges: tuple[float, float]  # of all carriageways together


@inline
def _set_user(user: Record, columns: np.ndarray, at: int, ground: Ground, over_road: int) -> None:
    vx, vy, kind, way = columns[_VX, at], columns[_VY, at], columns[_KIND, at], columns[_DIRECTION, at]
    size = (columns[_LENGTH, at], columns[_WIDTH, at], SIZES[int(kind), 2])
    target = Target(kind, *size, vx * f32(over_road), f32(0), f32(0))
    box, speed = sweep(target, ground.arrival, ground.uav), norm(vx, vy)
    user.weight = HARM_PER_DEATH * box.area * severity(kind, impact_energy(target, ground.arrival, ground.uav.mass))
    user.along, user.across = box.half_length**2 * f32(1 / 3), box.half_width**2 * f32(1 / 3)
    user.x, user.y, user.vx, user.vy, user.cos, user.sin = columns[_X, at], columns[_Y, at], vx, vy, 1, 0
    if over_road:
        exact = fmax(1 - 2 * ground.noise, 0.0)  # noise drowns what is seen of accelerations and lane changes
        user.following = (way * columns[_LEADER_SPEED, at] - vx) * _CLOSE / fmax(columns[_SPACING, at], _CLOSE)
        user.wave = _WAVE * (way * columns[_SPEED_FAR, at] - vx - _NEAR_WAVE * (way * columns[_SPEED_NEAR, at] - vx))
        user.acceleration, user.y = way * columns[_ACCELERATION, at] * exact, user.y + vy * exact
    elif speed > _HAS_COURSE:
        user.cos, user.sin = vx / speed, vy / speed
    else:  # which way it faces is not known
        user.along = user.across = (user.along + user.across) / 2


@inline
def view_of(ground: Ground, scene: Record, columns: np.ndarray, users: np.ndarray) -> View:
    """From a `scene` observation: its state, and its road users' `columns`. `users` is room for their forecasts."""
    part, count, bands = int(scene.site[0]), int(scene.counts[1]), ground.map.bands
    first, last = ground.map.first_band[part], ground.map.first_band[part + 1]
    right, left, x_from, x_to = scene.road[0], scene.road[1], np.float64(scene.road[2]), np.float64(scene.road[3])
    for at in range(count):
        _set_user(users[at], columns, at, ground, int(last > first))
    if last == first:
        middle, usual = (np.float64(scene.uav[0]), np.float64(scene.uav[1])), ground.harm_by_kind[PEDESTRIAN]
        return View(users[:count], part, 0, middle, (0.0, 0.0), 0.0, _USUAL_PEOPLE * usual, 0.0, 0.0, (0.0, 0.0))
    mapped = seen = roadside = forth = back = squares = 0.0
    low, high, forwards, backwards = np.inf, -np.inf, 1.0, 1.0  # the map's speeds count as one vehicle each
    for band in range(first, last):
        if bands.kind[band] == PEDESTRIAN:
            roadside = np.float64(ground.band_harm[band])
            continue
        low, high = fmin(low, np.float64(bands.right_edge[band])), fmax(high, np.float64(bands.left_edge[band]))
        if right < (bands.right_edge[band] + bands.left_edge[band]) / 2 < left:
            mapped += ground.band_harm[band] * (bands.left_edge[band] - bands.right_edge[band]) / (left - right)
        if bands.kind[band] < MOTORCYCLE:
            forth, back = fmax(forth, np.float64(bands.vx[band])), fmin(back, np.float64(bands.vx[band]))
    for at in range(count):
        user, ahead = users[at], columns[_DIRECTION, at] > 0
        seen += user.weight * (right <= user.y <= left) / ((left - right) * fmax(x_to - x_from, 1.0))
        forth, back = forth + user.vx * ahead, back + user.vx * (not ahead)
        forwards, backwards = forwards + ahead, backwards + (not ahead)
    speeds = (forth / forwards, back / backwards)
    for at in range(count):
        squares += (users[at].vx - speeds[int(columns[_DIRECTION, at] < 0)]) ** 2
    variance, usual = squares / fmax(count, 1) + _LEAST_SPEED_VARIANCE, (mapped + seen) / 2 + _LEAST_USUAL
    return View(
        users[:count], part, 1, (x_from, x_to), speeds, variance, usual, seen / 2 / usual, roadside, (low, high)
    )


@inline
def _forecast(user: Record, time: float, over_road: int, noise: float) -> tuple[float, ...]:
    """Its x, y, vx and vy after `time`, and the xx, yy and xy of a point on its box."""
    if over_road:
        taken = time / (time + _CATCHING_UP)
        x = user.x + (user.vx + user.following * taken + user.wave * time) * time + f32(2) * user.acceleration * taken
        vx = user.vx + user.following * taken * (f32(2) - taken) + f32(2) * user.wave * time
        if vx * user.vx < 0:  # it has come to a halt
            x, vx = (x if (x - user.x) * user.vx > 0 else user.x), f32(0)
        along, across = f32(0.3) + time * (f32(0.09) * time + f32(0.4) * noise), f32(0.2) + f32(0.03) * time
        return x, user.y, vx, f32(0), user.along + along * along, user.across + across * across, f32(0)
    growth = time * (f32(1) + f32(0.08) * time)
    speed, least = user.vx * user.cos + user.vy * user.sin, f32(0.08) + f32(0.2) * noise
    along = user.along + (growth * (least + f32(0.1) * speed)) ** 2
    across = user.across + (growth * (least + f32(0.04) * speed)) ** 2
    xx, yy = along * user.cos**2 + across * user.sin**2, along * user.sin**2 + across * user.cos**2
    x, y = user.x + user.vx * time, user.y + user.vy * time
    return x, y, user.vx, user.vy, xx, yy, (along - across) * user.cos * user.sin


@inline
def on_users(view: View, noise: float, falls: Falls, swept: tuple[np.ndarray, ...], out: np.ndarray) -> None:
    """Add the mean harm per second to those in view. `swept` is how far the falls move in x, y and time in the step."""
    x_from = y_from = soonest = f32(np.inf)
    x_to = y_to = latest = f32(-np.inf)
    widest = f32(0)
    for k in range(COUNT):
        along, across = abs(swept[0][k]) / f32(2), abs(swept[1][k]) / f32(2)
        x_from, x_to = fmin(x_from, falls.x[k] - along), fmax(x_to, falls.x[k] + along)
        y_from, y_to = fmin(y_from, falls.y[k] - across), fmax(y_to, falls.y[k] + across)
        soonest, latest = fmin(soonest, falls.time[k] - swept[2][k]), fmax(latest, falls.time[k] + swept[2][k])
        widest = fmax(widest, fmax(falls.xx[k], falls.yy[k]))
    time, half = (soonest + latest) / f32(2), (latest - soonest) / f32(2)
    for at in range(len(view.users)):
        x, y, vx, vy, own_xx, own_yy, own_xy = _forecast(view.users[at], time, view.over_road, f32(noise))
        along = fmax(fmax(x_from - x, x - x_to) - abs(vx) * half, f32(0))
        across = fmax(fmax(y_from - y, y - y_to) - abs(vy) * half, f32(0))
        if along * along / (own_xx + widest) + across * across / (own_yy + widest) > _NEGLIGIBLE**2:
            continue
        weight = view.users[at].weight * f32(0.5 / np.pi)
        for k in range(COUNT):
            later = falls.time[k] - time
            dx, dy = x + vx * later - falls.x[k], y + vy * later - falls.y[k]
            ux, uy = swept[0][k] - vx * swept[2][k], swept[1][k] - vy * swept[2][k]
            xx = own_xx + falls.xx[k] + vx * (vx * falls.tt[k] - f32(2) * falls.xt[k]) + _SMEAR * ux * ux
            yy, xy = own_yy + falls.yy[k] + _SMEAR * uy * uy, own_xy + falls.xy[k] + _SMEAR * ux * uy
            inverse = f32(1) / fmax(xx * yy - xy * xy, f32(1e-2))
            squared = abs(dx * (dx * yy - f32(2) * dy * xy) + dy * dy * xx) * inverse
            out[k] += weight * falls.factor[k] * np.sqrt(inverse) * approx_gaussian(squared)


@inline
def _on_bands(ground: Ground, view: View, falls: Falls, dy: np.ndarray, out: tuple[np.ndarray, np.ndarray]) -> None:
    (unknown, mean), bands, (scale, forth, back, below) = out, ground.map.bands, on_stack(4, f32)
    (x_from, x_to), variance, edge = (f32(view.seen[0]), f32(view.seen[1])), f32(view.speed_variance), f32(np.nan)
    for k in range(COUNT):
        scale[k], time = f32(1) / np.sqrt(falls.yy[k] + _SMEAR * dy[k] * dy[k] + f32(0.3)), falls.time[k]
        spread = falls.xx[k] + variance * time * time
        forth[k] = f32(1) - between(x_from, x_to, falls.x[k] - f32(view.speeds[0]) * time, spread)
        back[k] = f32(1) - between(x_from, x_to, falls.x[k] - f32(view.speeds[1]) * time, spread)
    for band in range(ground.map.first_band[view.part], ground.map.first_band[view.part + 1]):
        for k in range(COUNT if bands.right_edge[band] != edge else 0):  # neighbours share an edge
            below[k] = normal_cdf((bands.right_edge[band] - falls.y[k]) * scale[k])
        edge, harm, tracked = bands.left_edge[band], ground.band_harm[band], bands.tracked[band]
        forwards, in_vehicles = bands.direction[band] > 0, bands.kind[band] < MOTORCYCLE
        for k in range(COUNT):
            above = normal_cdf((edge - falls.y[k]) * scale[k])
            share = harm * fmax(above - below[k], f32(0)) * (falls.factor[k] if in_vehicles else f32(1))
            mean[k], below[k] = mean[k] + share, above
            unknown[k] += share * (f32(1) - tracked + tracked * (forth[k] if forwards else back[k]))


@inline
def _cell_under(raster: Raster, part: int, x: float, y: float, variance: float) -> tuple[Any, Any, Any]:
    """The nearest level, row and column. This is rougher than `density_under`, and ten times as quick."""
    per_cell, level, blur = 1 / raster.cell, 0, FINEST_BLUR * np.sqrt(2) * raster.cell**2
    for _ in range(raster.levels.shape[1] - 1):
        level, blur = level + (variance > blur), 2 * blur
    row = clip(int((y - raster.y[part]) * per_cell + 0.5), 0, raster.levels.shape[2] - 1)
    column = clip(int((x - raster.x[part]) * per_cell + 0.5), 0, raster.levels.shape[3] - 1)
    return u64(level), u64(row), u64(column)


@inline
def _on_layer(ground: Ground, layer: int, cell: tuple[Any, Any, Any]) -> float:
    levels, at = ground.map.raster.levels, (u64(layer), cell[0], cell[1], cell[2])
    people, cars = levels[at][0], levels[at][1]
    return people * ground.harm_by_kind[PEDESTRIAN] + cars * ground.harm_by_kind[CAR]


@inline
def on_map(
    ground: Ground, view: View, falls: Falls, swept: tuple[np.ndarray, ...], out: tuple[np.ndarray, np.ndarray]
) -> None:
    """Add the mean harm per second to the two of `out`: to all who are not in view, and to the map's whole traffic."""
    if view.over_road:
        _on_bands(ground, view, falls, swept[1], out)
    raster, last, layer = ground.map.raster, ground.map.raster.layers - 1, 0
    while layer < last - 1 and AGES[layer] + AGES[layer + 1] < 2 * falls.time[0]:
        layer += 1
    for k in range(COUNT * (last >= 0)):
        x, y, factor = falls.x[k], falls.y[k], f32(1) if view.over_road else falls.factor[k]
        variance = (falls.xx[k] + falls.yy[k] + _SMEAR / f32(2) * (swept[0][k] ** 2 + swept[1][k] ** 2)) / f32(2)
        first, cell = raster.first_layer[view.part], _cell_under(raster, view.part, x, y, variance)
        mean = factor * _on_layer(ground, first + last, cell)
        in_range = last > 0 and (x - view.seen[0]) ** 2 + (y - view.seen[1]) ** 2 < ground.radius**2
        out[0][k] += factor * _on_layer(ground, first + layer, cell) if in_range else mean
        out[1][k] += mean
