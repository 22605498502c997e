"""Local search: mutate some control knots, simulate the flight, and keep the change if the cost falls."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.descent import Moments
from hetenv.aircraft.fall import FallTable, arrival_of, launch, overall
from hetenv.jit.decorators import Record, hot_kernel, inline
from hetenv.jit.maths import clip, fmax, fmin, uniform
from hetenv.overflight.goals import is_line
from hetenv.traffic.recording import DT
from planners.cooperation import Neighbours, intrusion
from planners.mpc.autopilot import CONTROL_KNOT, KNOT, PILOT, MissionState, steer, take_off
from planners.mpc.belief import Belief, expected_cost

_FINE, _COARSE, _FINE_FOR = 0.5, 1.0, 7.0  # s: the step near and far ahead, and where they meet
_IN_TRANSIT = 1 / 6  # of the price of roughness: a brisk run-up is what makes a crossing short
_TOO_NEAR = 6.0  # cost per second and share of the clearance, now; it fades with the time ahead
_TO_AN_END, _ANYWHERE, _NUDGE = 0.35, 0.3, 0.25  # shares of the changes; and of its range, the most that a nudge moves
_SPEED, _HEIGHT, _ALONG = 0.35, 0.55, 0.8  # the shares of changes to each, added up; the rest go across
_LASTING, _TWOFOLD, _LONGEST_RUN = 0.35, 0.3, 5  # shares of changes that hold to the end and that are two; knots
_FADING = 0.3  # 1/s², of the cost of coming too near
_FAILED = 1000.0  # the cost of missing the deadline


class Prices(NamedTuple):
    """What else counts, in the belief's unit of cost."""

    second: float
    sideways: float  # per second and (m/s²)² across the road, while working above it
    roughness: float  # per second and (m/s²)² in any direction


class Problem(NamedTuple):
    """All that the cost of a flight depends on."""

    state: MissionState
    belief: Belief
    fall: FallTable  # condensed
    wind: tuple[float, float]
    prices: Prices
    neighbours: Neighbours


class Workspace(NamedTuple):
    """Arrays that the search reuses."""

    trial: np.ndarray
    pilots: np.ndarray  # the first flies; the others hold the best plan's state as each knot begins
    trial_pilots: np.ndarray
    costs: np.ndarray  # (2, knots): spent by then, by the best plan and by the trial
    moments: np.ndarray

    @classmethod
    def of(cls, knots: int) -> "Workspace":
        """For a plan of so many control knots."""
        pilots, moments = np.zeros(knots + 1, PILOT), np.zeros(len(Moments._fields), np.float32)
        return cls(np.zeros(knots, CONTROL_KNOT), pilots, pilots.copy(), np.zeros((2, knots)), moments)


@inline
def _knot(time: float, knots: int) -> int:
    return fmin(int(time / KNOT + 1e-6), knots - 1)


@inline
def running_cost(problem: Problem, pilot: Record, dt: float, moments: np.ndarray) -> float:
    """Per second, at the middle of the step of `dt` that was just flown. `moments` is room for one Gaussian's."""
    back, state = dt / 2, problem.state
    place = (pilot.x - pilot.vx * back, pilot.y - pilot.vy * back, pilot.z - pilot.vz * back)
    velocity = (pilot.vx - pilot.ax * back, pilot.vy - pilot.ay * back, pilot.vz - pilot.az * back)
    hit = overall(moments, launch(problem.fall, place, velocity, problem.wind, moments))
    pricing = problem.belief.pricing
    arrival = arrival_of(problem.fall, place, velocity, problem.wind) if pricing.by_harm else pricing.arrival
    fall = expected_cost(problem.belief, hit, arrival, pilot.time - back - state.time)
    prices, last = problem.prices, state.waypoints[len(state.waypoints) - 1]
    roughness = prices.roughness * (pilot.ax**2 + pilot.ay**2 + pilot.az**2)
    if -np.inf < last.y_min <= pilot.y <= last.y_max:  # it works above the road
        return fall + prices.second + roughness + prices.sideways * pilot.ay**2
    return fall + prices.second + roughness * _IN_TRANSIT


@inline
def _fly_trial(problem: Problem, workspace: Workspace, first: int, bound: float) -> tuple[float, int]:
    """The cost of `workspace.trial`, which equals the best plan before knot `first`, and the knot in which it ends."""
    state, knots = problem.state, len(workspace.trial)
    workspace.trial_pilots[0] = workspace.pilots[first + 1]
    pilot, cost, knot = workspace.trial_pilots[0], workspace.costs[0, first], first
    while cost < bound:
        if _knot(pilot.time, knots) > knot:
            knot += 1
            workspace.trial_pilots[knot + 1], workspace.costs[1, knot] = pilot, cost
        dt = _FINE if pilot.time - state.time < _FINE_FOR or not is_line(state.waypoints[pilot.waypoint]) else _COARSE
        before, ahead = (pilot.x, pilot.y, pilot.z), pilot.time - state.time
        flown = steer(pilot, state, workspace.trial, dt)
        cost += flown * running_cost(problem, pilot, dt, workspace.moments)
        if problem.neighbours.tracks.size:
            steps = (int(ahead / DT + 0.5), int((ahead + dt) / DT + 0.5))
            near = intrusion(problem.neighbours, steps[0], steps[1], before, (pilot.x, pilot.y, pilot.z))
            cost += dt * near * _TOO_NEAR / (1 + _FADING * ahead * ahead)
        if pilot.time - dt + flown > state.deadline:
            return cost + _FAILED, knot
        if flown < dt:
            break
    return cost, knot


@inline
def _changed(value: float, low: float, high: float, kind: float, draw: float) -> float:
    """An end of the range, anywhere in it, or a nudge of any size."""
    if kind < _TO_AN_END:
        return low if draw < 0.5 else high
    if kind < _TO_AN_END + _ANYWHERE:
        return low + draw * (high - low)
    return clip(value + _NUDGE * (2 * draw - 1) ** 3 * (high - low), low, high)


@inline
def _mutate(state: MissionState, trial: np.ndarray, now: int, last: int, seed: int) -> int:
    """Give a run of knots one new value, now and then two. Returns the first knot changed."""
    fence, point, end = state.fence, state.waypoints[0], state.waypoints[len(state.waypoints) - 1]
    y_min, y_max = fmax(end.y_min, fence.y_min), fmin(end.y_max, fence.y_max)
    first = now + int(uniform(seed, 0) ** 2 * (last + 1 - now))
    stop = (
        len(trial)
        if uniform(seed, 1) < _LASTING
        else fmin(first + 1 + int(uniform(seed, 2) ** 2 * _LONGEST_RUN), len(trial))
    )
    for change in range(1 + (uniform(seed, 3) < _TWOFOLD)):
        which, kind, draw = uniform(seed, 4 + 3 * change), uniform(seed, 5 + 3 * change), uniform(seed, 6 + 3 * change)
        old = trial[first]
        speed, dx, dy, height = old.speed, old.dx, old.dy, old.height
        if which < _SPEED:
            speed = _changed(speed, 0.0, state.limits.speed, kind, draw)
        elif which < _HEIGHT:
            height = _changed(height, fence.z_min, fence.z_max, kind, draw)
        elif which < _ALONG and not is_line(point):
            dx = _changed(dx, fence.x_min - point.x, fence.x_max - point.x, kind, draw)
        else:
            dy = _changed(dy, y_min - point.y, y_max - point.y, kind, draw)
        changes = (speed != old.speed, dx != old.dx, dy != old.dy, height != old.height)
        for knot in range(first, stop):
            wish = trial[knot]
            wish.speed, wish.dx = speed if changes[0] else wish.speed, dx if changes[1] else wish.dx
            wish.dy, wish.height = dy if changes[2] else wish.dy, height if changes[3] else wish.height
    return first


@hot_kernel
def improve(problem: Problem, controls: np.ndarray, workspace: Workspace, trials: int, seed: int) -> float:
    """Try `trials` changes to `controls`, CONTROL_KNOT records, and keep the best in place. Returns its cost."""
    state, knots = problem.state, len(controls)
    now = _knot(state.time, knots)
    take_off(workspace.pilots[now + 1], state)
    workspace.costs[0, now], lowest, last = 0.0, np.inf, now
    for attempt in range(trials + 1):
        for knot in range(now, knots):
            workspace.trial[knot] = controls[knot]
        first = _mutate(state, workspace.trial, now, last, seed * 65536 + attempt) if attempt else now
        cost, end = _fly_trial(problem, workspace, first, lowest)
        if cost < lowest:
            lowest, last = cost, end
            for knot in range(first, knots):
                controls[knot] = workspace.trial[knot]
            for knot in range(first + 1, end + 1):
                workspace.pilots[knot + 1], workspace.costs[0, knot] = (
                    workspace.trial_pilots[knot + 1],
                    workspace.costs[1, knot],
                )
    return lowest
