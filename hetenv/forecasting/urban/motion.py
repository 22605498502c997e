"""How each road user of a scene moves, from its own detections. Points and vectors are complex numbers, x + iy.

Nothing here depends on the direction or the origin of the axes.
"""

import enum
from typing import NamedTuple

import numpy as np

from hetenv.forecasting.history import History
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import clip, norm
from hetenv.traffic.kinds import BICYCLE, KINDS, PEDESTRIAN
from hetenv.traffic.recording import Detections

GROUPS = ("motor vehicles", "bicycles", "pedestrians")  # of kinds that move alike
_GROUP_OF_KIND = np.array([{BICYCLE: 1, PEDESTRIAN: 2}.get(kind, 0) for kind in range(len(KINDS))])
USUAL_SPEED = np.array([8.0, 4.0, 1.3])  # m/s, per group
STANDING = 0.3  # m/s, below which a road user stands
_PAST, _LONGEST_WAIT = 3.0, 60.0  # s of detections that give the velocities, and the wait
_SHORTEST_WINDOW = 0.4  # s, of the line that gives the velocity
_WINDOW, _AT_NOISE, _WINDOW_POWER = 0.8, 0.02, 0.4  # s at so many m of noise; this power balances noise and lag
_ACCELERATION = 1.0  # m/s²: a bend that this explains is not noise
_WAITING_ROOM = 1.0  # m that one who waits may shift
_BRISK = 2.0  # m/s


class Term(enum.IntEnum):
    """The columns of `Motion.terms`. All but the first fade out for those who stand."""

    VELOCITY = 0
    QUICK = 1  # the velocity over a shorter window, less the present one
    LATELY = 2  # the same over about 2 s
    LONGER = 3  # and over 3 s
    LATELY_SPEED = 4  # as those two, but the differences of the speeds, along the present direction
    LONGER_SPEED = 5
    DIRECTION = 6
    HASTE = 7  # along it, the speed above a brisk walk's


TERMS = len(Term)


class Motion(NamedTuple):
    """The present of some road users. Each array has one row per user."""

    group: np.ndarray  # int64, an index into GROUPS
    position: np.ndarray  # complex, m
    velocity: np.ndarray  # complex, m/s
    noise: np.ndarray  # the standard deviation of a detection's error along one axis, m
    doubt: np.ndarray  # the same of the velocity's, m/s
    wait: np.ndarray  # s for which it has stayed where it is
    terms: np.ndarray  # (users, TERMS) complex: the vectors of which its own forecast is a weighted sum, m/s

    def take(self, rows: np.ndarray) -> "Motion":
        """Only these users."""
        return Motion(*(column[rows] for column in self))


def motion_of(history: History) -> Motion:
    """The motion of a history's road users."""
    latest, since = history.tracks.samples(history.vehicles.id, history.frame)
    return _motion(history.tracks.detections, latest, since, _GROUP_OF_KIND[history.kind])


@inline
def size(vector: complex) -> float:
    """The length of a vector; faster than `abs`."""
    return norm(vector.real, vector.imag)


@inline
def _point(given: Detections, sample: int) -> complex:
    return complex(np.float64(given.x[sample]), np.float64(given.y[sample]))


@inline
def _noise(given: Detections, first: int, last: int) -> float:
    """From how far samples lie off the line between their neighbours, m."""
    total = 0.0
    for sample in range(first + 1, last):
        early, late = given.time[sample] - given.time[sample - 1], given.time[sample + 1] - given.time[sample]
        line = (_point(given, sample - 1) * late + _point(given, sample + 1) * early) * (1 / (early + late))
        total += max(size(_point(given, sample) - line) - _ACCELERATION * early * late / 2, 0.0)
    return total / (last - first - 1) / np.sqrt(0.75 * np.pi) if last - first > 1 else _AT_NOISE


@inline
def _line(given: Detections, first: int, last: int, seconds: float) -> tuple[complex, complex, float]:
    """The least-squares line of the last `seconds`: its end, its slope, and the slope's error per metre of noise.

    A sample counts less the older it is, down to nothing, so that a window may have any length.
    """
    if first == last:
        return _point(given, last), 0j, np.inf
    seconds = max(seconds, 1.5 * (given.time[last] - given.time[last - 1]))
    count = ages = squares = 0.0
    offsets = products = 0j
    for sample in range(last, first - 1, -1):
        age, offset = given.time[last] - given.time[sample], _point(given, sample) - _point(given, last)
        weight = min(4 * (1 - age / seconds), 1.0)
        if weight <= 0:
            break
        count, ages, squares = count + weight, ages + weight * age, squares + weight * age**2
        offsets, products = offsets + weight * offset, products + weight * age * offset
    scatter = squares - ages**2 / count
    slope = (offsets * (ages / count) - products) * (1 / scatter)
    return _point(given, last) + (offsets + slope * ages) * (1 / count), slope, 1 / np.sqrt(scatter)


@inline
def _wait(given: Detections, last: int, here: complex, room: float) -> float:
    sample = last
    while not given.first[sample] and given.time[last] - given.time[sample] < _LONGEST_WAIT:
        offset = _point(given, sample - 1) - here
        if offset.real**2 + offset.imag**2 > room**2:
            break
        sample -= 1
    return given.time[last] - given.time[sample]


@kernel
def _motion(given: Detections, latest: np.ndarray, since: np.ndarray, group: np.ndarray) -> Motion:
    users = len(latest)
    position, velocity = np.empty(users, np.complex128), np.empty(users, np.complex128)
    terms = np.empty((users, TERMS), np.complex128)
    out = Motion(group, position, velocity, np.empty(users), np.empty(users), np.empty(users), terms)
    for user in range(users):
        first = last = int(latest[user]) + 0  # the sum is an int64, as the loop below needs
        while not given.first[first] and given.time[last] - given.time[first] < _PAST:
            first -= 1
        noise = _noise(given, first, last)
        window = clip(_WINDOW * (noise / _AT_NOISE) ** _WINDOW_POWER, _SHORTEST_WINDOW, _PAST)
        end, slope, gain = _line(given, first, last, window)
        usual = USUAL_SPEED[group[user]]
        trust = 1 / (1 + (noise * gain / usual) ** 2) if first < last else 0.0
        now, speed = trust * slope, trust * size(slope)
        quick = trust * _line(given, first, last, window / 2)[1]
        lately = trust * _line(given, first, last, (window + _PAST) / 2)[1]
        longer = trust * _line(given, first, last, 2 * _PAST)[1]
        way, moving = now * (1 / (speed + STANDING)), speed / (speed + STANDING)
        row = terms[user]
        row[Term.VELOCITY], row[Term.QUICK] = now, moving * (quick - now)
        row[Term.LATELY], row[Term.LONGER] = moving * (lately - now), moving * (longer - now)
        row[Term.LATELY_SPEED], row[Term.LONGER_SPEED] = way * (size(lately) - speed), way * (size(longer) - speed)
        row[Term.DIRECTION], row[Term.HASTE] = way * moving, way * max(speed - _BRISK, 0.0)
        position[user], velocity[user] = end + now * since[user], now
        out.noise[user], out.doubt[user] = noise, usual * np.sqrt(1 - trust)
        out.wait[user] = _wait(given, last, end, _WAITING_ROOM + 3 * noise)
    return out
