"""What the last 20 s of the vehicles in view tell about each of them: inputs of the learned forecaster.

A disturbance in dense traffic travels upstream at about 5 m/s. So a speed that was measured ahead, moved back by that
much for each second of its age, is the speed that a vehicle will have when it gets there. In free flow
vehicles rather speed up or slow down at fixed places, so accelerations are also kept where they were measured.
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
_PASSED = np.array([-2, -0.5, 0.5, 1.5, 2.5, 3.5, 5, 8], np.float32)  # the same for accelerations at fixed places
_HALF_KNOWN, _SHRINKAGE = 2.0, 0.1  # weight at which a stretch counts as half known; added to it in the mean speed
_PARKED_FOR, _PARKED_WITHIN, _ROOM, _DRIVING_BY = 3.0, 1.5, 40.0, 10.0  # s, m, m and m/s
_FURTHER_LEADERS = 4
_MIDDLES = ((LAGS[[0, *_OWN_LAGS[:-1]]] + LAGS[list(_OWN_LAGS)]) * DT / 2).astype(np.float32)  # s ago, of those speeds
_ACCELERATIONS, _JERKS = 5, 6
_SMOOTH = 0.3  # m/s² of `Vehicles.jitter`, at which a jerk counts half
_ALONG = 1 + len(_OWN_LAGS) + len(_LEADER_LAGS) + len(_SPACING_LAGS) + 3 * _FURTHER_LEADERS
_CHANGES = _ACCELERATIONS + _JERKS + 1
_ACROSS = len(_SIDEWAYS_LAGS) + 2
# The features whose means over all vehicles of a direction are features too: two past speeds and two jerks.
_SHARED = np.array([3, 8, _ALONG + _ACCELERATIONS, _ALONG + _ACCELERATIONS + 1])
_WAVES, _PLACES, _COMMON = 4 * (len(_REACHED) - 1) + 4 * (len(_BESIDE) - 1), 2 * (len(_PASSED) - 1), len(_SHARED)
OWN_MOTION = np.r_[1:6, _ALONG : _ALONG + _ACCELERATIONS + _JERKS]  # the features of its last few seconds
FEATURES = _ALONG + _CHANGES + _ACROSS + _WAVES + _PLACES + _COMMON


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


def parked(cars: Vehicles, trails: Trails) -> np.ndarray:
    """Whether each has stood throughout its trail, for 3 s at least, although it has room or others drive by."""
    stood = (trails.age[:, -1] >= _PARKED_FOR) & (np.abs(trails.x[:, -1] - cars.x) < _PARKED_WITHIN)
    return np.asarray(stood & ((cars.spacing > _ROOM) | (cars.road_speed_near > _DRIVING_BY)))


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
    """Measurements of one direction, summed along the road. The last strip holds all lanes."""

    sums: np.ndarray  # (cells + 1, strips + 1, 2): weights, and weighted values, of all cells before this one
    first: float  # m in that direction, at which the first cell begins
    right: float  # m to its left, at which the first strip begins


@inline
def _add(field: _Field, along: float, left: float, weight: float, value: float) -> None:
    cells, strips, _ = field.sums.shape
    cell, strip = (along - field.first) * f32(1 / _CELL) + 1, (left - field.right) * f32(1 / _STRIP)
    if 1 <= cell < cells and 0 <= strip < strips - 1:
        for each in (int(strip), strips - 1):
            field.sums[int(cell), each, 0] += weight
            field.sums[int(cell), each, 1] += weight * value


@inline
def _stretches(
    field: _Field, course: tuple[float, float, float], times: np.ndarray, strips: range, out: np.ndarray
) -> None:
    """Per stretch between `times`: how well it is known, and by how much its mean exceeds a vehicle's own value.

    `course` is where the vehicle is in the field, how fast it moves through it, and that value.
    """
    (along, speed, own), before = course, (0.0, 0.0)
    for border in range(len(times)):
        reached = along + speed * times[border]
        cell = int(clip((reached - field.first) * f32(1 / _CELL) + f32(0.5), 0, len(field.sums) - 1))
        weights = values = 0.0
        for strip in strips:
            weights, values = weights + field.sums[cell, strip, 0], values + field.sums[cell, strip, 1]
        if border:
            weight = fmax(weights - before[0], 0.0)
            out[2 * border - 2] = weight / (weight + _HALF_KNOWN)
            out[2 * border - 1] = (values - before[1] - weight * own) / (weight + _SHRINKAGE)
        before = (weights, values)


@inline
def _measure(waves: _Field, places: _Field, trails: Trails, row: int, way: float, unlisted_leader: bool) -> None:
    """Add a vehicle's past speeds, each where its wave is now, and its past accelerations where they were."""
    for lag in range(len(LAGS)):
        seconds = trails.age[row, lag] - trails.age[row, max(lag - 1, 0)]
        if not lag or seconds:
            place, left = trails.x[row, lag] * way - f32(_WAVE_SPEED) * trails.age[row, lag], trails.y[row, lag] * way
            _add(waves, place, left, _WEIGHTS[lag], trails.vx[row, lag] * way)
            if unlisted_leader and trails.spacing[row, lag] < NO_LEADER:
                _add(waves, place + trails.spacing[row, lag], left, _WEIGHTS[lag], trails.leader_speed[row, lag])
        if seconds and trails.age[row, lag] < trails.age[row, -1]:  # the first speed of a track is a guess
            gained = (trails.vx[row, lag - 1] - trails.vx[row, lag]) * way
            middle = (trails.x[row, lag - 1] + trails.x[row, lag]) * way * f32(0.5)
            _add(places, middle, places.right, _WEIGHTS[lag], gained / seconds)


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
def _ahead(waves: _Field, places: _Field, cars: Vehicles, row: int, out: np.ndarray) -> None:
    """The speeds ahead in its own lane, in all lanes, and in those to its left and right; then the accelerations."""
    way, strips, column = cars.direction[row], waves.sums.shape[1] - 1, 0
    along, speed = cars.x[row] * way, cars.vx[row] * way
    strip, forward = (
        int(clip((cars.y[row] * way - waves.right) / _STRIP, _MARGIN, strips - _MARGIN - 1)),
        fmax(speed, f32(0)),
    )
    for times, first, count in (
        (_REACHED, strip - 1, 3),
        (_REACHED, strips, 1),
        (_BESIDE, strip + 2, 3),
        (_BESIDE, strip - 4, 3),
    ):
        _stretches(waves, (along, forward + f32(_WAVE_SPEED), speed), times, range(first, first + count), out[column:])
        column += 2 * (len(times) - 1)
    _stretches(places, (along, forward, f32(0)), _PASSED, range(1), out[column:])


@kernel
def describe(cars: Vehicles, trails: Trails, frame_start: np.ndarray, features: np.ndarray) -> None:
    """Fill the last `FEATURES` columns of `features`, which hold zeros, for one view or many frames."""
    for frame in range(len(frame_start) - 1):
        start, stop = frame_start[frame], frame_start[frame + 1]
        for way in (f32(1), f32(-1)):
            count, first, last, right, left, cos, sin = _extent(cars, start, stop, way)
            if not count:
                continue
            cells = int((last - first + 1.5 * NO_LEADER) / _CELL) + 2
            strips, begin = int((left - right) / _STRIP) + 2 * _MARGIN + 1, f32(first - NO_LEADER / 2)
            waves = _Field(np.zeros((cells, strips + 1, 2)), begin, f32(right - (_MARGIN + 0.5) * _STRIP))
            places, common = _Field(np.zeros((cells, 2, 2)), begin, f32(0)), np.zeros(_COMMON)
            for row in range(start, stop):
                if cars.direction[row] == way:
                    out, leader = features[row, -FEATURES:], leader_of(cars, row, start, stop)
                    _measure(waves, places, trails, row, way, leader == row)
                    _along(cars, trails, row, start, stop, out)
                    _changes(cars, row, leader, out[1:], out[_ALONG:])
                    _across(trails, row, way, (count, cos, sin), out[_ALONG + _CHANGES :])
                    for index in range(_COMMON):
                        common[index] += out[_SHARED[index]] / count
            _accumulate(waves)
            _accumulate(places)
            for row in range(start, stop):
                if cars.direction[row] == way:
                    _ahead(waves, places, cars, row, features[row, -(_WAVES + _PLACES + _COMMON) :])
                    put(features[row, -_COMMON:], common)
