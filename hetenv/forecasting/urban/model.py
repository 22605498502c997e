"""The learned forecaster for scenes: a road user's own motion, and what others did at its place before.

Its own motion gives one course. Each earlier track that passed the same place in the same way, an analogue, gives
another. The courses are grouped into three modes, and a wide one stands for all that none of them foresees.
"""

from typing import NamedTuple

import numpy as np

from hetenv.forecasting.modes import KNOTS, Modes
from hetenv.forecasting.urban.motion import GROUPS, STANDING, TERMS, USUAL_SPEED, Motion, Term, size
from hetenv.forecasting.urban.paths import NO_PATHS, PERIOD, PathGrid, Paths, grid_of
from hetenv.jit.decorators import inline, kernel

_KNOTS, _GROUPS = len(KNOTS), len(GROUPS)
_AT_5S, _AT_10S = np.searchsorted(KNOTS, [5, 10]).tolist()
_ANALOGUES = 12  # the most that count
_OWN_COURSES = 2  # it goes on, or it stops
_UNLIKE = 12.0  # the squared distance, in bandwidths, beyond which a track is no analogue
_SPEED_BAND, _WAIT_BAND = 0.25, 0.6  # the bandwidths of velocity and wait, as shares of their size
_SHORT_WAIT = 3.0  # s, added to waits that are compared
_TOGETHER = 10.0  # s within which two who pass a place may be companions, or wait for the same light
_PACE_POWER = 0.7  # an analogue is replayed at the ratio of the two speeds to this power
_OWN_TREND = 0.5  # the share of a road user's own change of velocity that is added to an analogue
_STOPS, _SURPRISE = 0.08, 0.2  # the weights of stopping, and of the wide mode where there is no analogue
_LEAST_SURPRISE = 0.4  # the share of that weight which no number of analogues removes
_LEAST_SPREAD = 0.03  # m
_DRIFT, _DRIFT_AT_REST, _ACROSS = 0.11, 0.025, 0.8  # of its speed and of the usual one; the spread across ÷ along
_PLAIN_DRIFT = 0.18  # the same for one mode that must hold it all
_SWERVE, _SWERVE_AT_REST = 0.35, 0.4  # the same two for the wide mode


def _lasting(seconds: float) -> np.ndarray:
    """Per knot, how far 1 m/s carries if it fades over so many seconds."""
    return np.asarray(-seconds * np.expm1(-KNOTS / seconds))


_HELD, _SETTLED, _BRAKED = _lasting(60.0), _lasting(1.5), _lasting(2.0)
_CHANGED = KNOTS - _SETTLED  # the same for 1 m/s that builds up over 1.5 s
_SWERVED = KNOTS - _lasting(1.0)
_DRIFTED = KNOTS * (KNOTS / 5) ** 0.15


class Tuning(NamedTuple):
    """How much analogues count."""

    reach: float = 1.25  # m, the bandwidth of the distance to one
    own_weight: float = 1.0  # of a road user's own course, where a perfect analogue has 1
    outlier: float = 3.0  # s; one that parts from it within 5 s by more than this × its speed counts less


class LeftOut(NamedTuple):
    """For forecasts of a site's own tracks: neither a user's track nor those beside it then may be its analogues."""

    points: np.ndarray  # per user, its point of the paths; empty if the users are new
    time: np.ndarray  # per point of the paths, s


_NONE_LEFT_OUT = LeftOut(np.empty(0, np.int64), np.empty(0))


class Site(NamedTuple):
    """A forecaster, with what it has learned of one site."""

    own: np.ndarray  # (groups, knots, TERMS), s: the weights of `Motion.terms` in a road user's own course
    scales: np.ndarray  # (2, knots): the factors on the spreads of those who move, and of those who stand
    tuning: Tuning
    paths: Paths
    grid: PathGrid

    def __call__(self, motion: Motion, left_out: LeftOut = _NONE_LEFT_OUT) -> Modes:
        """The forecast for these road users."""
        return Modes(*_forecast(self, motion, left_out))


def _plain_weights() -> np.ndarray:
    """Velocities slowly fade, high ones sooner. Wheels keep some acceleration, and walkers return to their pace."""
    own = np.zeros((_GROUPS, _KNOTS, TERMS))
    own[..., Term.VELOCITY], own[..., Term.QUICK], own[..., Term.HASTE] = _HELD, _SETTLED, -0.15 * _CHANGED
    own[:-1, :, Term.LATELY], own[-1, :, Term.LONGER_SPEED] = -0.5 * _CHANGED, 0.75 * _CHANGED
    return own


UNFITTED = Site(_plain_weights(), np.ones((2, _KNOTS)), Tuning(), NO_PATHS, grid_of(NO_PATHS))


def plain_modes(position: np.ndarray, velocity: np.ndarray) -> Modes:
    """One round mode for road users who hold their velocity. Both arguments are (users, 2), in m and m/s."""
    spread = plain_spread(KNOTS[:, None], np.hypot(*velocity.T))
    spreads = np.stack([spread, np.zeros_like(spread), spread], axis=1)
    arrays = ((position + velocity * KNOTS[:, None, None])[None], spreads[None], np.ones((1, len(position))))
    return Modes(*(np.ascontiguousarray(array, np.float32) for array in arrays))


def plain_spread(seconds: np.ndarray, speed: np.ndarray | float) -> np.ndarray:
    """About the error along one axis, m, of holding a velocity of this `speed` in m/s for so many `seconds`."""
    return np.asarray(_PLAIN_DRIFT * (speed + 2 * STANDING) * seconds * (seconds / 5) ** 0.3)


@inline
def _squared(vector: complex) -> float:
    return vector.real**2 + vector.imag**2


@inline
def _unlikeness(site: Site, motion: Motion, user: int, point: int) -> tuple[float, float]:
    """The squared distance in bandwidths from a user to a path near a point, and the points from there to beside it."""
    paths, velocity = site.paths, motion.velocity[user]
    offset, other = motion.position[user] - paths.position[point], paths.velocity[point]
    later = (offset.real * other.real + offset.imag * other.imag) / (_squared(other) + STANDING**2)
    later = min(max(later, -1.0), 1.0)
    band = _SPEED_BAND**2 * ((_squared(velocity) + _squared(other)) / 2 + 2 * STANDING**2) + motion.doubt[user] ** 2
    waits = (motion.wait[user] - paths.wait[point]) / (motion.wait[user] + paths.wait[point] + 2 * _SHORT_WAIT)
    place = _squared(offset - other * later) / site.tuning.reach**2
    return place + _squared(velocity - other) / band + (2 * waits / _WAIT_BAND) ** 2, later / PERIOD


@inline
def _find_analogues(
    site: Site, motion: Motion, user: int, left_out: LeftOut, points: np.ndarray, far: np.ndarray
) -> int:
    """Put the most alike point of the most alike tracks into `points`, and their unlikeness into `far`."""
    grid, last, count = site.grid, site.paths.last, 0
    place = (motion.position[user] - grid.origin) * grid.per_metre
    if not (0 <= place.real < grid.side and 0 <= place.imag < grid.side):
        return 0
    cell = (int(place.imag) * grid.side + int(place.real)) * _GROUPS + motion.group[user]
    best, least, stop = 0, _UNLIKE, grid.start[cell + 1]
    for entry in range(grid.start[cell], stop):
        point = grid.points[entry]
        distance = _unlikeness(site, motion, user, point)[0]
        if distance < least:
            best, least = point, distance
        if entry + 1 < stop and grid.points[entry + 1] <= last[point]:
            continue
        if least < _UNLIKE and len(left_out.points):
            own = left_out.points[user]
            if last[own] == last[best] or abs(left_out.time[own] - left_out.time[best]) < _TOGETHER:
                least = _UNLIKE
        if least < _UNLIKE and (count < _ANALOGUES or least < far[count - 1]):
            slot, count = min(count, _ANALOGUES - 1), min(count + 1, _ANALOGUES)
            while slot and far[slot - 1] > least:
                points[slot], far[slot], slot = points[slot - 1], far[slot - 1], slot - 1
            points[slot], far[slot] = best, least
        least = _UNLIKE
    return count


@inline
def _along(paths: Paths, point: int, steps: float) -> complex:
    """Where a path is `steps` points after `point`. Past its end it holds its velocity."""
    last, whole = paths.last[point], point + int(steps)
    if steps < 0:
        return paths.position[point] + paths.velocity[point] * (steps * PERIOD)
    if whole >= last:
        return paths.position[last] + paths.velocity[last] * ((point + steps - last) * PERIOD)
    return paths.position[whole] + (paths.position[whole + 1] - paths.position[whole]) * (steps - int(steps))


@inline
def _replay(site: Site, motion: Motion, user: int, point: int, own: np.ndarray, course: np.ndarray) -> None:
    """Write into `course` how far a user would get by each knot if it did as the analogue at `point`."""
    velocity, other = motion.velocity[user], site.paths.velocity[point]
    trust = 1 - (motion.doubt[user] / USUAL_SPEED[motion.group[user]]) ** 2
    pace = ((size(velocity) + STANDING) / (size(other) + STANDING)) ** (_PACE_POWER * trust)
    beside = _unlikeness(site, motion, user, point)[1]
    start, difference = _along(site.paths, point, beside), trust * (velocity - pace * other)
    for knot in range(_KNOTS):
        moved = _along(site.paths, point, beside + pace * KNOTS[knot] / PERIOD) - start
        course[knot] = moved + difference * _SETTLED[knot] + _OWN_TREND * (own[knot] - velocity * _HELD[knot])


@inline
def _group(
    courses: np.ndarray, weight: np.ndarray, count: int, modes: int, mode_of: np.ndarray, gap: np.ndarray
) -> None:
    """Give each course the mode of its nearest seed. The heaviest is the first seed, then the worst served."""
    for course in range(count):
        gap[course], mode_of[course] = 1e12, 0
    for mode in range(modes):
        seed = 0
        for course in range(count):
            seed = course if weight[course] * gap[course] > weight[seed] * gap[seed] else seed
        for course in range(count):
            early = _squared(courses[course, _AT_5S] - courses[seed, _AT_5S])
            distance = 4 * early + _squared(courses[course, _AT_10S] - courses[seed, _AT_10S])
            if distance < gap[course]:
                gap[course], mode_of[course] = distance, mode


@inline
def _put_spread(spreads: np.ndarray, user: int, mean_variance: float, stretch: complex, scale: float) -> None:
    """Of the covariance whose xx and yy are `mean_variance` ± `stretch.real`, and whose xy is `stretch.imag`."""
    root = np.sqrt(max(mean_variance**2 - _squared(stretch), 0.0))
    factor = scale / np.sqrt(2 * (mean_variance + root))
    spreads[0, user] = (mean_variance + root + stretch.real) * factor
    spreads[1, user] = stretch.imag * factor
    spreads[2, user] = (mean_variance + root - stretch.real) * factor


@kernel
def _forecast(site: Site, motion: Motion, left_out: LeftOut) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    users, most, wide = len(motion.group), _OWN_COURSES + _ANALOGUES, 3 if site.grid.side else _OWN_COURSES
    centres = np.empty((wide + 1, _KNOTS, users, 2), np.float32)
    spreads, weights = np.empty((wide + 1, _KNOTS, 3, users), np.float32), np.empty((wide + 1, users), np.float32)
    own, courses, weight = np.empty(_KNOTS, np.complex128), np.empty((most, _KNOTS), np.complex128), np.empty(most)
    points, far, mode_of, gap = np.empty(most, np.int64), np.empty(most), np.empty(most, np.int64), np.empty(most)
    mass, lengths = np.empty(wide + 1), np.empty(wide + 1)
    sums, squares = np.empty(wide + 1, np.complex128), np.empty(wide + 1, np.complex128)
    for user in range(users):
        group, velocity, speed = motion.group[user], motion.velocity[user], size(motion.velocity[user])
        for knot in range(_KNOTS):
            own[knot] = 0
            for term in range(TERMS):
                own[knot] += site.own[group, knot, term] * motion.terms[user, term]
            lost = velocity * (_HELD[knot] - _BRAKED[knot])
            courses[0, knot], courses[1, knot] = own[knot] + _STOPS * lost, own[knot] - (1 - _STOPS) * lost
        weight[0], weight[1] = (1 - _STOPS) * site.tuning.own_weight, _STOPS * site.tuning.own_weight
        count = _OWN_COURSES + _find_analogues(site, motion, user, left_out, points, far)
        for course in range(_OWN_COURSES, count):
            _replay(site, motion, user, points[course - _OWN_COURSES], own, courses[course])
            usual_parting = site.tuning.outlier * (speed + motion.doubt[user] + 2 * STANDING)
            parting = max(size(courses[course, _AT_5S] - own[_AT_5S]) / usual_parting, 1.0)
            weight[course] = np.exp(-far[course - _OWN_COURSES] / 2) / parting
        _group(courses, weight, count, wide, mode_of, gap)

        mass[:] = 0
        for course in range(count):
            mass[mode_of[course]] += weight[course]
            mass[wide] += weight[course]
        surprise = _SURPRISE * (_LEAST_SURPRISE + (1 - _LEAST_SURPRISE) * site.tuning.own_weight / mass[wide])
        for mode in range(wide + 1):
            weights[mode, user] = surprise if mode == wide else (1 - surprise) * mass[mode] / mass[wide]
        lengthwise = velocity * velocity * (1 / (speed**2 + STANDING**2))
        drift = _DRIFT * speed + _DRIFT_AT_REST * USUAL_SPEED[group]
        swerve = max(_SWERVE * speed, _SWERVE_AT_REST * USUAL_SPEED[group])
        for knot in range(_KNOTS):
            sums[:], squares[:], lengths[:] = 0, 0, 0
            for course in range(count):
                offset = courses[course, knot] - own[knot]
                weighted = weight[course] * offset
                for mode in (mode_of[course], wide):
                    sums[mode] += weighted
                    squares[mode] += weighted * offset
                    lengths[mode] += weight[course] * _squared(offset)
            scale = site.scales[int(speed < STANDING), knot] if knot else 1.0
            wide_scale = max(scale, np.sqrt(scale))  # what a site has not yet shown can still happen
            unknown = _LEAST_SPREAD**2 + motion.noise[user] ** 2 + (motion.doubt[user] * KNOTS[knot]) ** 2
            along = (drift * _DRIFTED[knot]) ** 2 / 2
            for mode in range(wide + 1):
                share = 1 / mass[mode] if mass[mode] else 0.0
                mean = sums[mode] * share
                variance = unknown + along * (1 + _ACROSS**2) + (lengths[mode] * share - _squared(mean)) / 2
                variance += (swerve * _SWERVED[knot]) ** 2 * (mode == wide)
                stretch = lengthwise * (along * (1 - _ACROSS**2)) + (squares[mode] * share - mean * mean) * 0.5
                centre = motion.position[user] + own[knot] + mean
                centres[mode, knot, user, 0], centres[mode, knot, user, 1] = centre.real, centre.imag
                _put_spread(spreads[mode, knot], user, variance, stretch, scale if mode < wide else wide_scale)
    return centres, spreads, weights
