"""Improve a whole path freely: bend it or change its pace somewhere, fly it by the mission's own rules, keep the best.

Control knots can say only what the autopilot understands. This finds the rest: swings, run-ups and late braking.
"""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.descent import Moments
from hetenv.aircraft.motion import BODY, FENCE, follow
from hetenv.jit.decorators import inline, kernel, record_type
from hetenv.jit.maths import clip, fmax, fmin, uniform
from hetenv.overflight.goals import advance, is_line
from hetenv.traffic.recording import DT
from planners.mpc.autopilot import MissionState
from planners.mpc.optimiser import Problem, running_cost

_FLIGHT = record_type(
    [
        *BODY,
        *FENCE,
        *((name, np.float64) for name in ("origin", "unfilmed", "to_goal", "time", "slack", "cost")),
        *((name, np.int64) for name in ("waypoint", "held")),
    ]
)
_MOMENTS = len(Moments._fields)
_EVERY = 3  # steps between those whose cost is worked out
_GAIN = 1.5  # 1/s, with which a flight returns to its path
_NARROWEST, _WIDEST = 8.0, 100.0  # steps, of half a change
_SMALLEST, _LARGEST = 0.03, 4.0  # m/s, of the speed that a change adds
_LASTING = 0.4  # the share of changes that hold to the end
_ROUND, _ROUNDS_AHEAD, _SETTLED = 400, 5, 1e-3  # trials; rounds that a gain is expected to last; the least gain
_MARGIN, _WITHIN = 0.03, 0.985  # m, and the share of other limits, that a path keeps from a goal's


class _Route(NamedTuple):
    points: np.ndarray
    count: int  # type: ignore[assignment]


def _with_margins(state: MissionState) -> _Route:
    goals = state.waypoints.copy()
    regions = np.isfinite(goals["radius"]) | np.isfinite(goals["sight"])
    for name in ("radius", "sight", "z_max"):
        goals[name] -= _MARGIN
    for name in ("cone", "max_speed", "max_sideways"):
        goals[name] *= _WITHIN
    goals["x_min"] += _MARGIN
    goals["y_min"] += _MARGIN * regions
    goals["y_max"] -= _MARGIN * regions
    return _Route(goals, len(goals))


@inline
def _change(best: np.ndarray, trial: np.ndarray, end: int, seed: int) -> int:
    """Fill the path `trial` with a smooth change of the flight `best`. Returns the first step that differs."""
    half = _NARROWEST * (_WIDEST / _NARROWEST) ** uniform(seed, 0)
    first = int(fmax((end + half) * uniform(seed, 1) - half, 0.0)) // _EVERY * _EVERY
    size = _SMALLEST * (_LARGEST / _SMALLEST) ** uniform(seed, 2) * half * DT * (1 if uniform(seed, 3) < 0.5 else -1)
    lasting, axis, last = uniform(seed, 4) < _LASTING, int(4 * uniform(seed, 5)), len(trial) - 1
    for step in range(first, len(trial)):
        phase = (step - first) / half
        rise = clip(phase if lasting or phase < 1 else 2 - phase, 0.0, 1.0)
        offset = size * rise * rise * (3 - 2 * rise)
        at = clip(step + offset * (axis == 3), 0.0, last - 1e-9)  # the fourth axis is time
        before, after, share = best[int(at)], best[int(at) + 1], at - int(at)
        trial[step, 0] = before.x + share * (after.x - before.x) + offset * (axis == 0)
        trial[step, 1] = before.y + share * (after.y - before.y) + offset * (axis == 1)
        trial[step, 2] = before.z + share * (after.z - before.z) + offset * (axis == 2)
    return first


@inline
def _fly(
    problem: Problem, route: _Route, path: np.ndarray, flight: np.ndarray, span: tuple[int, float], moments: np.ndarray
) -> int:
    """Follow `path` from the step `span[0]` on. Returns the step that completes the mission for less than `span[1]`.

    It is 0 if there is none.
    """
    limits, rate = problem.state.limits, 0.0
    for step in range(span[0], len(flight) - 2):
        flight[step + 1] = flight[step]
        uav, here, there = flight[step + 1], path[step], path[step + 1]
        vx = (there[0] - here[0]) / DT + _GAIN * (here[0] - uav.x)
        vy = (there[1] - here[1]) / DT + _GAIN * (here[1] - uav.y)
        follow(uav, (vx, vy, (there[2] - here[2]) / DT + _GAIN * (here[2] - uav.z)), limits, DT)
        uav.time += DT
        if step % _EVERY == 0:
            rate = running_cost(problem, uav, _EVERY * DT, 0.0, moments)
        uav.cost += rate * DT
        if uav.cost >= span[1]:
            return 0
        if advance(uav, route, limits.speed):
            return step + 1
    return 0


@kernel
def _polish(problem: Problem, route: _Route, path: np.ndarray, trials: int, seed: int) -> tuple[float, np.ndarray]:
    state, steps = problem.state, round((problem.state.deadline - problem.state.time) / DT) + 2
    best, flight, trial = np.zeros(steps, _FLIGHT), np.zeros(steps, _FLIGHT), np.empty((steps, 3))
    moments, start, end = np.zeros(_MOMENTS, np.float32), best[0], 0
    (start.x, start.y, start.z), (start.vx, start.vy, start.vz), start.time = state.start, state.velocity, state.time
    start.x_min, start.x_max, start.y_min, start.y_max, start.z_min, start.z_max = state.fence
    goes_on = is_line(route.points[route.count - 1])
    for step in range(steps):
        for axis in range(3):
            onwards = (path[-1, axis] - path[-2, axis]) * fmax(step + 1 - len(path), 0) * goes_on
            trial[step, axis] = path[fmin(step, len(path) - 1), axis] + onwards
    for attempt in range(trials + 1):
        first = _change(best, trial, end, seed * trials + attempt) if attempt else 0
        flight[first] = best[first]
        done = _fly(problem, route, trial, flight, (first, best[end].cost if end else np.inf), moments)
        if done:
            end, last = done, flight[done]
            for step in range(first, steps):
                best[step] = flight[fmin(step, end)]
                best[step].x += last.vx * DT * fmax(step - end, 0) * goes_on
        elif not attempt:
            return np.inf, path
    points = np.empty((end + 2, 3))
    for step in range(end + 2):
        points[step, 0], points[step, 1], points[step, 2] = best[step].x, best[step].y, best[step].z
    return best[end].cost, points


def polished(problem: Problem, paths: list[np.ndarray], trials: int) -> np.ndarray:
    """The best path that grows from any of `paths`, each (steps, 3) m at 0.1 s; the first if none does the mission.

    Round by round it changes those that may still become the best, until they stop improving or `trials` are spent.
    """
    route = _with_margins(problem.state)
    costs, paths = (
        list(column) for column in zip(*(_polish(problem, route, path, 0, 0) for path in paths), strict=True)
    )
    gains = np.where(np.isfinite(costs), 1.0, 0.0)  # per round and as shares, lately
    for round_ in range(trials // _ROUND):
        prospects = np.where(gains > _SETTLED, costs * (1 - np.minimum(_ROUNDS_AHEAD * gains, 1 - _SETTLED)), np.inf)
        if prospects[index := int(prospects.argmin())] >= min(costs):
            break
        cost, path = _polish(problem, route, paths[index], _ROUND, round_)
        gain = max(1 - cost / max(costs[index], 1e-12), 0.0)
        gains[index] = gain if gains[index] == 1 else (gains[index] + gain) / 2
        if gain:
            costs[index], paths[index] = cost, path
    return paths[int(np.argmin(costs))]
