"""Local search: mutate some control knots, simulate the flight, and keep the change if the cost falls."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.descent import Moments
from hetenv.aircraft.fall import FallTable, Impact, arrival_of, launch, overall
from hetenv.jit.decorators import Record, hot_kernel, inline
from hetenv.jit.maths import f32, fmax, fmin, uniform
from hetenv.overflight.goals import is_line
from hetenv.traffic.recording import DT
from planners.cooperation import Neighbours, intrusion
from planners.mpc.autopilot import CONTROL_KNOT, KNOT, PILOT, MissionState, changed, steer, take_off
from planners.mpc.belief import Belief
from planners.mpc.detours import change_detours
from planners.mpc.fall_cost import expected_cost

_FINE, _COARSE, _FINE_FOR = 0.5, 1.0, 7.0  # s: the step near and far ahead, and where they meet
_IN_TRANSIT = 1 / 6  # of the price of roughness: a brisk run-up is what makes a crossing short
_TOO_NEAR = 6.0  # cost per second and share of the clearance, now; it fades with the time ahead
_SPEED, _HEIGHT, _ALONG = 0.35, 0.55, 0.8  # the shares of changes to each, added up; the rest go across
_LASTING, _TWOFOLD, _LONGEST_RUN = 0.35, 0.3, 5  # shares of changes that hold to the end and that are two; knots
_FADING = 0.3  # 1/s², of the cost of coming too near
_THROWN = 0.8  # of a fall's time: how much further it carries per m/s
_SMEAR = 1 / 9  # the variance of a moment within a step, per step²: a little more than if it were even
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
    pilots: np.ndarray  # the first flies; the others hold the best plan's state as each stretch begins
    trial_pilots: np.ndarray
    costs: np.ndarray  # (2, stretches): spent by then, by the best plan and by the trial
    moments: np.ndarray

    @classmethod
    def of(cls, knots: int, stretches: int) -> "Workspace":
        """For a plan of so many control knots, which lasts so many stretches of `KNOT` seconds."""
        pilots, moments = np.zeros(stretches + 1, PILOT), np.zeros(len(Moments._fields), np.float32)
        return cls(np.zeros(knots, CONTROL_KNOT), pilots, pilots.copy(), np.zeros((2, stretches)), moments)


@inline
def _knot(time: float, knots: int) -> int:
    return fmin(int(time / KNOT + 1e-6), knots - 1)


@inline
def _smeared(hit: Impact, pilot: Record, dt: float) -> Impact:
    """Of a fall at any moment within `dt`, so that nothing slips through between two steps."""
    variance, carried = f32(_SMEAR * dt * dt), _THROWN * hit.time
    vx, vy = f32(pilot.vx + carried * pilot.ax), f32(pilot.vy + carried * pilot.ay)
    xt, yt = vx * variance, vy * variance
    spread = (hit.xx + vx * xt, hit.yy + vy * yt, hit.xy + vx * yt, hit.xt + xt, hit.yt + yt, hit.tt + variance)
    return Impact(*hit[:5], *spread)


@inline
def running_cost(problem: Problem, pilot: Record, dt: float, back: float, moments: np.ndarray) -> float:
    """Per second, over a step of `dt` whose middle was `back` seconds ago. `moments` is room for one Gaussian's."""
    state, bend = problem.state, back * back / 2
    place = (
        pilot.x - pilot.vx * back + pilot.ax * bend,
        pilot.y - pilot.vy * back + pilot.ay * bend,
        pilot.z - pilot.vz * back + pilot.az * bend,
    )
    velocity = (pilot.vx - pilot.ax * back, pilot.vy - pilot.ay * back, pilot.vz - pilot.az * back)
    hit = _smeared(overall(moments, launch(problem.fall, place, velocity, problem.wind, moments)), pilot, dt)
    pricing = problem.belief.pricing
    arrival = arrival_of(problem.fall, place, velocity, problem.wind) if pricing.by_harm else pricing.arrival
    fall = expected_cost(problem.belief, hit, arrival, pilot.time - back - state.time, pilot.slack)
    prices, last = problem.prices, state.waypoints[len(state.waypoints) - 1]
    roughness = prices.roughness * (pilot.ax**2 + pilot.ay**2 + pilot.az**2)
    if -np.inf < last.y_min <= pilot.y <= last.y_max:  # it works above the road
        return fall + prices.second + roughness + prices.sideways * pilot.ay**2
    return fall + prices.second + roughness * _IN_TRANSIT


@inline
def _fly_trial(problem: Problem, workspace: Workspace, first: int, bound: float) -> tuple[float, int]:
    """The cost of `workspace.trial`, which equals the best plan before knot `first`, and the knot in which it ends."""
    state, knots = problem.state, workspace.costs.shape[1]
    workspace.trial_pilots[0] = workspace.pilots[first + 1]
    pilot, cost, knot = workspace.trial_pilots[0], workspace.costs[0, first], first
    while cost < bound:
        if _knot(pilot.time, knots) > knot:
            knot += 1
            workspace.trial_pilots[knot + 1], workspace.costs[1, knot] = pilot, cost
        dt = _FINE if pilot.time - state.time < _FINE_FOR or not is_line(state.waypoints[pilot.waypoint]) else _COARSE
        before, ahead = (pilot.x, pilot.y, pilot.z), pilot.time - state.time
        flown = steer(pilot, state, workspace.trial, dt)
        cost += flown * running_cost(problem, pilot, dt, (dt - DT) / 2, workspace.moments)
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
            speed = changed(speed, 0.0, state.limits.speed, kind, draw)
        elif which < _HEIGHT:
            height = changed(height, fence.z_min, fence.z_max, kind, draw)
        elif which < _ALONG and not is_line(point):
            dx = changed(dx, fence.x_min - point.x, fence.x_max - point.x, kind, draw)
        else:
            dy = changed(dy, y_min - point.y, y_max - point.y, kind, draw)
        changes = (speed != old.speed, dx != old.dx, dy != old.dy, height != old.height)
        for knot in range(first, stop):
            wish = trial[knot]
            wish.speed, wish.dx = speed if changes[0] else wish.speed, dx if changes[1] else wish.dx
            wish.dy, wish.height = dy if changes[2] else wish.dy, height if changes[3] else wish.height
    return first


@hot_kernel
def improve(problem: Problem, controls: np.ndarray, workspace: Workspace, trials: int, seed: int) -> float:
    """Try `trials` changes to `controls`, CONTROL_KNOT records, and keep the best in place. Returns its cost."""
    state = problem.state
    now = _knot(state.time, workspace.costs.shape[1])
    take_off(workspace.pilots[now + 1], state)
    workspace.costs[0, now], lowest, last, first = 0.0, np.inf, now, now
    for attempt in range(trials + 1):
        for knot in range(len(controls)):
            workspace.trial[knot] = controls[knot]
        if attempt and not state.by_detours:
            first = _mutate(state, workspace.trial, now, last, seed * 65536 + attempt)
        elif attempt:
            first = change_detours(
                state, (workspace.trial, controls), workspace.pilots, (now, last), seed * 65536 + attempt
            )
        cost, end = _fly_trial(problem, workspace, first, lowest)
        if cost < lowest:
            lowest, last = cost, end
            for knot in range(len(controls)):
                controls[knot] = workspace.trial[knot]
            for knot in range(first + 1, end + 1):
                workspace.pilots[knot + 1], workspace.costs[0, knot] = (
                    workspace.trial_pilots[knot + 1],
                    workspace.costs[1, knot],
                )
    return lowest
