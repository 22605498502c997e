"""Build quintic candidates, verify them against the limits and the traffic (Eq. 28), and cost them (Eq. 19–24)."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.limits import Limits
from hetenv.aircraft.motion import Vector
from hetenv.forecasting.fvd import Rollout
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import f32, fmax, fmin, u32, u64
from hetenv.traffic.recording import DT
from planners.sampling.adaptation import Maneuver, Samples, Weights
from planners.sampling.legs import Leg
from planners.scene import Fence

_TOLERANCE = 1.02  # a flight at a limit may start its next candidate there
_FENCE_SLACK = 0.01  # m: the same at the fence
_HUGE_BITS = 0x7F000000  # of a float32 above every squared distance


class Problem(NamedTuple):
    """What a candidate starts from, where it should end, and what limits and prices it; SI units."""

    position: Vector  # in the road's frame
    velocity: Vector
    acceleration: Vector
    leg: Leg
    limits: Limits
    fence: Fence
    weights: Weights
    soft_radius: float  # m: a vehicle nearer than this costs
    hard_radius: float  # m: and nearer than this, rules a candidate out


class Costs(NamedTuple):
    """The terms of Eq. 19 before their weights: Eq. 20–24, in that order."""

    task: float
    safe: float
    altitude: float
    efficiency: float
    smooth: float


class Choice(NamedTuple):
    """The best candidate of a search, and how many were tried and admitted."""

    maneuver: Maneuver
    costs: Costs
    total: float  # infinite if no candidate was admitted
    candidates: int
    admitted: int


class _Profiles(NamedTuple):
    """One axis of the candidates of one duration: (displacements, steps) float32, from the first step on."""

    place: np.ndarray
    speed: np.ndarray
    acceleration: np.ndarray
    jerk: np.ndarray  # (displacements,): its mean square


@inline
def _quintic(
    speed: float, acceleration: float, displacement: float, end_speed: float, duration: float
) -> tuple[float, ...]:
    """The coefficients of t to t⁵, for an end without acceleration."""
    short = displacement - speed * duration - acceleration * duration**2 / 2
    slow, hard = (end_speed - speed - acceleration * duration) * duration, -acceleration * duration**2
    return (
        speed,
        acceleration / 2,
        (10 * short - 4 * slow + hard / 2) / duration**3,
        (-15 * short + 7 * slow - hard) / duration**4,
        (6 * short - 3 * slow + hard / 2) / duration**5,
    )


@inline
def steps_in(duration: float) -> int:
    """The whole steps of 0.1 s in `duration` seconds, at least one."""
    return fmax(int(duration / DT + 1e-6), 1)


@kernel
def _profiles(
    speed: float, acceleration: float, displacements: np.ndarray, end_speed: float, duration: float
) -> _Profiles:
    shape = (len(displacements), steps_in(duration))
    out = _Profiles(
        np.empty(shape, np.float32),
        np.empty(shape, np.float32),
        np.empty(shape, np.float32),
        np.empty(shape[0], np.float32),
    )
    for k in range(shape[0]):
        c1, c2, c3, c4, c5 = _quintic(speed, acceleration, displacements[k], end_speed, duration)
        squares = 0.0
        for step in range(shape[1]):
            t = (step + 1) * DT
            out.place[k, step] = t * (c1 + t * (c2 + t * (c3 + t * (c4 + t * c5))))
            out.speed[k, step] = c1 + t * (2 * c2 + t * (3 * c3 + t * (4 * c4 + t * 5 * c5)))
            out.acceleration[k, step] = 2 * c2 + t * (6 * c3 + t * (12 * c4 + t * 20 * c5))
            squares += (6 * c3 + t * (24 * c4 + t * 60 * c5)) ** 2
        out.jerk[k] = squares / shape[1]
    return out


@kernel
def _axes(
    problem: Problem, duration: float, alongs: np.ndarray, asides: np.ndarray, ups: np.ndarray
) -> tuple[_Profiles, _Profiles, _Profiles]:
    (vx, vy, vz), (ax, ay, az), leg = problem.velocity, problem.acceleration, problem.leg
    return (
        _profiles(vx * leg.cos + vy * leg.sin, ax * leg.cos + ay * leg.sin, alongs, leg.end_speed, duration),
        _profiles(vy * leg.cos - vx * leg.sin, ay * leg.cos - ax * leg.sin, asides, 0.0, duration),
        _profiles(vz, az, ups, 0.0, duration),
    )


@inline
def _ground_track(
    problem: Problem, along: _Profiles, i: int, aside: _Profiles, j: int, x: np.ndarray, y: np.ndarray
) -> bool:
    """Fill `x` and `y`, from the UAV in the road's frame. Returns whether the track keeps the limits and the fence."""
    cos, sin, fence, (x0, y0, _) = f32(problem.leg.cos), f32(problem.leg.sin), problem.fence, problem.position
    speed, acceleration = (
        f32(problem.limits.speed * _TOLERANCE) ** 2,
        f32(problem.limits.acceleration * _TOLERANCE) ** 2,
    )
    faults = 0
    for step in range(along.place.shape[1]):
        x[step] = along.place[i, step] * cos - aside.place[j, step] * sin
        y[step] = along.place[i, step] * sin + aside.place[j, step] * cos
        too_fast = along.speed[i, step] ** 2 + aside.speed[j, step] ** 2 > speed
        too_hard = along.acceleration[i, step] ** 2 + aside.acceleration[j, step] ** 2 > acceleration
        outside_x = (x[step] < f32(fence.x_min - x0 - _FENCE_SLACK)) | (x[step] > f32(fence.x_max - x0 + _FENCE_SLACK))
        faults += (
            too_fast
            | too_hard
            | outside_x
            | (y[step] < f32(fence.y_min - y0 - _FENCE_SLACK))
            | (y[step] > f32(fence.y_max - y0 + _FENCE_SLACK))
        )
    return faults == 0


@inline
def _climb(problem: Problem, up: _Profiles, k: int, squared_height: np.ndarray) -> float:
    """Fill `squared_height`. Returns Eq. 22, or infinity beyond the limits."""
    limits, fence, faults, deviation = problem.limits, problem.fence, 0, f32(0)
    for step in range(up.place.shape[1]):
        z = f32(problem.position[2]) + up.place[k, step]
        squared_height[step] = z * z
        deviation += (z - f32(problem.leg.cruise_height)) ** 2
        beyond = (abs(up.speed[k, step]) > f32(limits.climb * _TOLERANCE)) | (
            abs(up.acceleration[k, step]) > f32(limits.acceleration * _TOLERANCE)
        )
        faults += beyond | (z < f32(fence.z_min - _FENCE_SLACK)) | (z > f32(fence.z_max + _FENCE_SLACK))
    return np.inf if faults else deviation / up.place.shape[1]


@inline
def _least_sum(first: np.ndarray, second: np.ndarray, steps: int) -> float:
    least = u32(_HUGE_BITS)  # positive floats order as their bits do, and a minimum of integers vectorises
    for step in range(steps):
        least = fmin(least, f32(first[step] + second[step]).view(np.uint32))
    return u32(least).view(np.float32)


@inline
def _within_reach(
    car_x: np.ndarray, car_y: np.ndarray, x: np.ndarray, y: np.ndarray, steps: int, reach: float, out: np.ndarray
) -> int:
    """Count the vehicles that come within √`reach`, and put their squared horizontal distances into rows of `out`."""
    count = 0
    for car in range(len(car_y)):
        near, row, track, aside = 0, out[count], car_x[car], car_y[car]
        if len(aside) == 1:  # two loops, since only plain ones vectorise
            kept = aside[0]
            for step in range(steps):
                row[step] = (track[step] - x[step]) ** 2 + (kept - y[step]) ** 2
                near += row[step] < f32(reach)
        else:
            for step in range(steps):
                row[step] = (track[step] - x[step]) ** 2 + (aside[step] - y[step]) ** 2
                near += row[step] < f32(reach)
        count += near > 0
    return count


@inline
def _safety(problem: Problem, distances: np.ndarray, count: int, squared_height: np.ndarray, steps: int) -> float:
    """Eq. 21, or infinity if Eq. 28 fails."""
    cost = 0.0
    for car in range(count):
        distance = np.sqrt(_least_sum(distances[car], squared_height, steps))
        cost += np.inf if distance < problem.hard_radius else fmax(problem.soft_radius - distance, 0.0) ** 2
    return cost


@kernel
def _by_vehicle(coordinate: np.ndarray, origin: float) -> np.ndarray:
    """(vehicles, steps) from `origin`: the rows of a forecast after the present one, or its only row."""
    first = min(len(coordinate) - 1, 1)
    out = np.empty((coordinate.shape[1], len(coordinate) - first), np.float32)
    for car in range(out.shape[0]):
        for step in range(out.shape[1]):
            out[car, step] = coordinate[u64(step + first), car] - origin
    return out


@kernel
def search(problem: Problem, samples: Samples, forecast: Rollout) -> Choice:
    """Try every combination of `samples`. `forecast` has a row for every 0.1 s from now; longer durations fail."""
    leg, weights, (x0, y0, z0) = problem.leg, problem.weights, problem.position
    most, cars = len(forecast.x) - 1, forecast.x.shape[1]
    car_x, cars_aside = _by_vehicle(forecast.x, x0), _by_vehicle(forecast.y, y0)
    x = np.empty(most, np.float32)
    y = np.empty(most, np.float32)
    distances = np.empty((cars + 1, most), np.float32)
    squared_heights, altitude = np.empty((len(samples.ups), most), np.float32), np.empty(len(samples.ups))
    best, best_costs, lowest, admitted = Maneuver(0.0, 0.0, 0.0, 0.0), Costs(0.0, 0.0, 0.0, 0.0, 0.0), np.inf, 0

    for duration in samples.durations:
        steps = steps_in(duration)
        if duration > leg.latest + 1e-9 or steps > most:
            continue
        along, aside, up = _axes(problem, duration, samples.alongs, samples.asides, samples.ups)
        floor = np.inf
        for k in range(len(samples.ups)):
            altitude[k] = _climb(problem, up, k, squared_heights[k])
            for step in range(steps if altitude[k] < np.inf else 0):
                floor = fmin(floor, squared_heights[k, step])
        reach = fmax(problem.soft_radius, problem.hard_radius) ** 2 - floor
        for i in range(len(samples.alongs)):
            for j in range(len(samples.asides)):
                if not _ground_track(problem, along, i, aside, j, x, y):
                    continue
                count = _within_reach(car_x, cars_aside, x, y, steps, reach, distances) if reach > 0 else 0
                for k in range(len(samples.ups)):
                    safe = (
                        _safety(problem, distances, count, squared_heights[k], steps)
                        if altitude[k] < np.inf
                        else np.inf
                    )
                    if safe == np.inf:
                        continue
                    admitted += 1
                    maneuver = Maneuver(duration, samples.alongs[i], samples.asides[j], samples.ups[k])
                    task = (
                        (maneuver.along - leg.along) ** 2
                        + (maneuver.aside - leg.aside) ** 2
                        + (z0 + maneuver.up - leg.height) ** 2
                    )
                    costs = Costs(
                        task, safe, altitude[k], duration, np.float64(along.jerk[i] + aside.jerk[j] + up.jerk[k])
                    )
                    total = 0.0
                    for term in range(len(costs)):
                        total += weights[term] * costs[term]
                    if total < lowest:
                        best, best_costs, lowest = maneuver, costs, total
    candidates = len(samples.durations) * len(samples.alongs) * len(samples.asides) * len(samples.ups)
    return Choice(best, best_costs, lowest, candidates, admitted)


@kernel
def trajectory(problem: Problem, maneuver: Maneuver) -> np.ndarray:
    """(steps + 1, 3) positions in the road's frame, the present one first."""
    along, aside, up = _axes(
        problem, maneuver.duration, np.full(1, maneuver.along), np.full(1, maneuver.aside), np.full(1, maneuver.up)
    )
    steps, (x0, y0, z0) = along.place.shape[1], problem.position
    x, y, points = np.empty(steps, np.float32), np.empty(steps, np.float32), np.empty((steps + 1, 3))
    _ground_track(problem, along, 0, aside, 0, x, y)
    points[0, 0], points[0, 1], points[0, 2] = x0, y0, z0
    for step in range(steps):
        points[step + 1, 0] = x0 + x[step]
        points[step + 1, 1] = y0 + y[step]
        points[step + 1, 2] = z0 + up.place[0, step]
    return points
