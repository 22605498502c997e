"""What the last 20 s of the vehicles in view tell about each of them: inputs of the learned forecaster.

A disturbance in dense traffic travels upstream at about 5 m/s. So a speed that was measured ahead, moved back by that
much for each second of its age, is the speed that a vehicle will have when it gets there.
"""

from typing import NamedTuple

import numpy as np

from hetenv.forecasting.history import History
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import clip, f32, fmax, put
from hetenv.traffic.recording import DT, NO_LEADER, Vehicles
from hetenv.traffic.samples import LANE_WIDTH

LAGS = np.array([0, 2, 5, 10, 15, 20, 30, 40, 50, 60, 80, 100, 120, 140, 160, 180, 200])  # steps of 0.1 s
_OWN_LAGS = (1, 2, 3, 4, 5, 6, 7, 9, 11, 14)  # indices of those that describe a vehicle's own speed
_LEADER_LAGS, _SPACING_LAGS, _SIDEWAYS_LAGS = (2, 3, 4, 5, 6, 8), (3, 6, 10), (1, 2, 3, 5, 7, 10)
_WAVE_SPEED = 5.0  # m/s
_MEMORY = 12.0  # s over which a measured speed loses its weight
_WEIGHTS = (np.gradient(LAGS) * DT * np.exp(-LAGS * DT / _MEMORY)).astype(np.float32)
_WEIGHTS[0] = 1
_CELL, _STRIP, _MOST_STRIPS = 5.0, LANE_WIDTH / 3, 96  # m along the road and across it
_MARGIN = 4  # strips beside the outermost vehicles
_PER_LANE = 2 * np.pi / LANE_WIDTH  # rad/m
_REACHED = np.array([-1.5, 0.3, 1.6, 3, 4.5, 6, 8, 11, 15, 20], np.float32)  # s: the borders of the stretches ahead
_BESIDE = np.array([-1.0, 1.6, 6], np.float32)  # the same in the next lanes
_HALF_KNOWN, _SHRINKAGE = 2.0, 0.1  # weight at which a stretch counts as half known; added to it in the mean speed
_FURTHER_LEADERS = 4
_MIDDLES = ((LAGS[[0, *_OWN_LAGS[:-1]]] + LAGS[list(_OWN_LAGS)]) * DT / 2).astype(np.float32)  # s ago, of those speeds
_ACCELERATIONS, _JERKS = 5, 6
_SMOOTH = 0.3  # m/s² of `Vehicles.jitter`, at which a jerk counts half
_ALONG = 1 + len(_OWN_LAGS) + len(_LEADER_LAGS) + len(_SPACING_LAGS) + 3 * _FURTHER_LEADERS
_CHANGES = _ACCELERATIONS + _JERKS + 1
_ACROSS = len(_SIDEWAYS_LAGS) + 2
FEATURES = _ALONG + _CHANGES + _ACROSS + 4 * (len(_REACHED) - 1) + 4 * (len(_BESIDE) - 1)


class Trails(NamedTuple):
    """Each vehicle at the `LAGS`, or else at the nearest later time at which it was seen: (vehicles, lags) float32."""

    age: np.ndarray  # s
    x: np.ndarray  # this and the rest are as in `Vehicles`
    y: np.ndarray
    vx: np.ndarray
    spacing: np.ndarray
    leader_speed: np.ndarray


def trails_of(history: History) -> Trails:
    """The trails of a history's vehicles. Where it comes from no recording, they hold the present alone."""
    if history.part is None:
        return without_past(history.vehicles)
    return Trails(*history.tracks.earlier(history.vehicles.id, history.frame, LAGS, Trails._fields[1:]))


def without_past(cars: Vehicles) -> Trails:
    """The trails of vehicles that have only now been seen."""
    columns = (np.zeros_like(cars.x), *(getattr(cars, name) for name in Trails._fields[1:]))
    return Trails(*(np.repeat(column[:, None], len(LAGS), axis=1) for column in columns))


@inline
def leader_of(cars: Vehicles, row: int, start: int, stop: int) -> int:
    """The row of a vehicle's leader, or its own if that is not among the rows from `start` to `stop`."""
    other = row + int(cars.leader[row])
    return other if start <= other < stop else row


@inline
def _along(cars: Vehicles, trails: Trails, row: int, start: int, stop: int, out: np.ndarray) -> None:
    """Its own, its leader's and the further leaders' speeds, each less its present speed, and the spacings."""
    way, age = cars.direction[row], trails.age[row]
    speed, later, column = cars.vx[row] * way, 0, 1
    out[0] = np.sqrt(age[-1])
    for lag in _OWN_LAGS:
        if age[lag] > age[later]:
            out[column] = (trails.x[row, later] - trails.x[row, lag]) * way / (age[lag] - age[later]) - speed
        elif later:
            out[column] = out[column - 1]
        later, column = lag, column + 1
    for lag in _LEADER_LAGS:
        out[column], column = trails.leader_speed[row, lag] - speed, column + 1
    for lag in _SPACING_LAGS:
        before, now = trails.spacing[row, lag], cars.spacing[row]
        out[column], column = (before - now) / (before + now + f32(1)), column + 1
    ahead = row
    for _ in range(_FURTHER_LEADERS):
        if leader_of(cars, ahead, start, stop) == ahead:
            break
        ahead = leader_of(cars, ahead, start, stop)
        out[column] = f32(1) / (f32(1) + abs(cars.x[ahead] - cars.x[row]) / f32(NO_LEADER))
        out[column + 1], out[column + 2] = cars.vx[ahead] * way - speed, cars.acceleration[ahead]
        column += 3


@inline
def _changes(cars: Vehicles, row: int, leader: int, speeds: np.ndarray, out: np.ndarray) -> None:
    """The accelerations between its past `speeds`; jerks, as far as its track is smooth; and how fast it closes in."""
    for step in range(_ACCELERATIONS):
        out[step] = (speeds[step + 1] - speeds[step + 2]) / (_MIDDLES[step + 2] - _MIDDLES[step + 1])
    smooth, now = f32(1) / (f32(1) + (cars.jitter[row] / f32(_SMOOTH)) ** 2), cars.acceleration_now[row]
    leaders = (cars.acceleration_now[leader] - cars.acceleration[leader]) * f32(leader != row)
    lately = cars.acceleration[row]
    put(out, (now, now - lately, lately - out[0], out[0] - out[1], out[1] - out[2], leaders), _ACCELERATIONS)
    for column in range(_ACCELERATIONS, _ACCELERATIONS + _JERKS):
        out[column] *= smooth
    closing = cars.vx[row] * cars.direction[row] - cars.leader_speed[row]
    out[_CHANGES - 1] = closing / (cars.spacing[row] + f32(1))


class _Field(NamedTuple):
    """Measured speeds of one direction, summed along the road. The last strip holds all lanes."""

    sums: np.ndarray  # (cells + 1, strips + 1, 2): weights, and weighted speeds, of all cells before this one
    first: float  # m in that direction, at which the first cell begins
    right: float  # m to its left, at which the first strip begins


@inline
def _add(field: _Field, along: float, left: float, weight: float, speed: float) -> None:
    cells, strips, _ = field.sums.shape
    cell, strip = (along - field.first) * f32(1 / _CELL) + 1, (left - field.right) * f32(1 / _STRIP)
    if 1 <= cell < cells and 0 <= strip < strips - 1:
        for each in (int(strip), strips - 1):
            field.sums[int(cell), each, 0] += weight
            field.sums[int(cell), each, 1] += weight * speed


@inline
def _stretches(field: _Field, along: float, speed: float, times: np.ndarray, strips: range, out: np.ndarray) -> None:
    """Per stretch between `times`: how well its speed is known, and by how much that exceeds `speed`."""
    before = (0.0, 0.0)
    for border in range(len(times)):
        reached = along + (fmax(speed, f32(0)) + f32(_WAVE_SPEED)) * times[border]
        cell = int(clip((reached - field.first) * f32(1 / _CELL) + f32(0.5), 0, len(field.sums) - 1))
        weights = speeds = 0.0
        for strip in strips:
            weights, speeds = weights + field.sums[cell, strip, 0], speeds + field.sums[cell, strip, 1]
        if border:
            weight = fmax(weights - before[0], 0.0)
            out[2 * border - 2] = weight / (weight + f32(_HALF_KNOWN))
            out[2 * border - 1] = (speeds - before[1] - weight * speed) / (weight + f32(_SHRINKAGE))
        before = (weights, speeds)


@inline
def _measure(field: _Field, cars: Vehicles, trails: Trails, row: int, unlisted_leader: bool) -> None:
    """Add a vehicle's past speeds to the field, each where its wave is now."""
    way = cars.direction[row]
    for lag in range(len(LAGS)):
        if not lag or trails.age[row, lag] > trails.age[row, lag - 1]:
            place, left = trails.x[row, lag] * way - f32(_WAVE_SPEED) * trails.age[row, lag], trails.y[row, lag] * way
            _add(field, place, left, _WEIGHTS[lag], trails.vx[row, lag] * way)
            if unlisted_leader and trails.spacing[row, lag] < NO_LEADER:
                _add(field, place + trails.spacing[row, lag], left, _WEIGHTS[lag], trails.leader_speed[row, lag])


@inline
def _accumulate(field: _Field) -> None:
    for cell in range(1, len(field.sums)):
        for strip in range(field.sums.shape[1]):
            field.sums[cell, strip, 0] += field.sums[cell - 1, strip, 0]
            field.sums[cell, strip, 1] += field.sums[cell - 1, strip, 1]


@inline
def _extent(cars: Vehicles, start: int, stop: int, way: float) -> tuple[float, ...]:
    """Of those who drive this `way`: their number, their range along and to the left, and the sum of their phases."""
    count = middle = cos = sin = 0.0
    first, last, right, left = np.inf, -np.inf, np.inf, -np.inf
    for row in range(start, stop):
        if cars.direction[row] == way:
            along, aside = cars.x[row] * way, cars.y[row] * way
            first, last, right, left = min(first, along), max(last, along), min(right, aside), max(left, aside)
            count, middle = count + 1, middle + aside
            cos, sin = cos + np.cos(aside * _PER_LANE), sin + np.sin(aside * _PER_LANE)
    right = max(right, middle / max(count, 1) - _MOST_STRIPS * _STRIP / 2)
    return count, first, last, right, min(left, right + _MOST_STRIPS * _STRIP), cos, sin


@inline
def _across(trails: Trails, row: int, way: float, lanes: tuple[float, float, float], out: np.ndarray) -> None:
    """Its past moves to the left, and how far it is off the middle of the lanes that the others keep to.

    A vehicle's phase is an angle that turns once per lane. `lanes` is the number of vehicles and the sum of theirs.
    """
    column = later = 0
    for lag in _SIDEWAYS_LAGS:
        out[column], later, column = (trails.y[row, later] - trails.y[row, lag]) * way, lag, column + 1
    (count, cos, sin), phase = lanes, trails.y[row, 0] * way * _PER_LANE
    out[column] = (np.cos(phase) * cos + np.sin(phase) * sin - 1) / count
    out[column + 1] = (np.sin(phase) * cos - np.cos(phase) * sin) / count


@inline
def _ahead(field: _Field, cars: Vehicles, row: int, out: np.ndarray) -> None:
    """The stretches ahead in its own lane, in all lanes, and in those to its left and its right."""
    way, strips, column = cars.direction[row], field.sums.shape[1] - 1, 0
    strip = int(clip((cars.y[row] * way - field.right) / _STRIP, _MARGIN, strips - _MARGIN - 1))
    for times, first, count in (
        (_REACHED, strip - 1, 3),
        (_REACHED, strips, 1),
        (_BESIDE, strip + 2, 3),
        (_BESIDE, strip - 4, 3),
    ):
        _stretches(field, cars.x[row] * way, cars.vx[row] * way, times, range(first, first + count), out[column:])
        column += 2 * (len(times) - 1)


@kernel
def describe(cars: Vehicles, trails: Trails, frame_start: np.ndarray, features: np.ndarray) -> None:
    """Fill the last `FEATURES` columns of `features`, which hold zeros, for one view or many frames."""
    for frame in range(len(frame_start) - 1):
        start, stop = frame_start[frame], frame_start[frame + 1]
        for way in (f32(1), f32(-1)):
            count, first, last, right, left, cos, sin = _extent(cars, start, stop, way)
            if not count:
                continue
            cells, strips = (
                int((last - first + 1.5 * NO_LEADER) / _CELL),
                int((left - right) / _STRIP) + 2 * _MARGIN + 1,
            )
            sums = np.zeros((cells + 2, strips + 1, 2))
            field = _Field(sums, f32(first - NO_LEADER / 2), f32(right - (_MARGIN + 0.5) * _STRIP))
            for row in range(start, stop):
                if cars.direction[row] == way:
                    _measure(field, cars, trails, row, leader_of(cars, row, start, stop) == row)
            _accumulate(field)
            for row in range(start, stop):
                if cars.direction[row] == way:
                    out = features[row, -FEATURES:]
                    _along(cars, trails, row, start, stop, out)
                    _changes(cars, row, leader_of(cars, row, start, stop), out[1:], out[_ALONG:])
                    _across(trails, row, way, (count, cos, sin), out[_ALONG + _CHANGES :])
                    _ahead(field, cars, row, out[_ALONG + _CHANGES + _ACROSS :])
