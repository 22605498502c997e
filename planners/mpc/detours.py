"""Control knots for a flight from point to point, and how the search changes them.

Each leg of the route has a few detours: places to head for, and wait at, until a given time. Then the UAV heads for
the leg's waypoint. So one change moves the moment at which it crosses a street or goes in for a drop.
"""

import numpy as np

from hetenv.jit.decorators import Record, inline
from hetenv.jit.maths import fmax, fmin, uniform
from planners.mpc.autopilot import CONTROL_KNOT, DETOURS, KNOT, MissionState, changed, detour_at

_TICK = 0.5  # s: detours end at multiples of this, as the search's steps do
_PRESENT_LEG = 0.75  # the share of changes that are made to it
_RETIME, _ADD, _MOVE, _HEIGHT, _SPEED = 0.25, 0.45, 0.72, 0.83, 0.95  # shares of changes, added up; the rest remove one
_LEAST_MOVE = 0.3  # m
_BESIDE_WAYPOINT = 10.0  # m, within which it may wait to go in
_SIDES = (0.0, -0.15, 0.15, -0.35, 0.35, -0.6, 0.6)  # of a leg's length, by which the first plans go round


def direct_plan(state: MissionState, height: float) -> np.ndarray:
    """The CONTROL_KNOT records of a flight without detours, at top speed and `height`, m."""
    plan = np.zeros((len(state.waypoints), DETOURS + 1), CONTROL_KNOT)
    plan["speed"], plan["height"], plan["until"][:, DETOURS] = state.limits.speed, height, np.inf
    return plan.ravel()


def first_plans(state: MissionState) -> list[list[np.ndarray]]:
    """Plans to start a search from, in groups: each goes round to one side, at several heights."""
    goal, fence = state.waypoints[0], state.fence
    leg, groups = complex(goal["x"] - state.start[0], goal["y"] - state.start[1]), []
    for side in _SIDES:
        groups.append([direct_plan(state, height) for height in (fence.z_min, state.start[2], fence.z_max)])
        for plan in groups[-1] if side else ():
            offset, detour = leg * complex(-0.4, side), plan[-DETOURS - 1]
            seconds = abs(leg + offset) / state.limits.speed + state.limits.speed / state.limits.acceleration / 4
            detour["dx"], detour["dy"], detour["until"] = offset.real, offset.imag, _ticked(state.time + seconds)
    return groups


@inline
def _ticked(time: float) -> float:
    return np.floor(time / _TICK + 0.5) * _TICK


@inline
def _begins(plan: np.ndarray, first: int, until: float, otherwise: float) -> float:
    """When the knot that ends at `until` takes over, in the leg whose knots begin at `first`."""
    for slot in range(first, first + DETOURS):
        otherwise = fmax(otherwise, plan[slot].until) if plan[slot].until < until else otherwise
    return otherwise


@inline
def _delay(plan: np.ndarray, first: int, after: float, seconds: float) -> None:
    """Put off the end of each detour that ends from `after` on, in this leg and in the later ones."""
    for slot in range(first + DETOURS):
        plan[slot].until += seconds * (plan[slot].until >= after)


@inline
def _pick(plan: np.ndarray, first: int, now: float, draw: float, in_use: bool) -> int:
    """A random detour of a leg that is still to end, or one that is not. Failing that, the leg's last knot."""
    for turn in range(DETOURS):
        slot = first + (int(draw * DETOURS) + turn) % DETOURS
        if (plan[slot].until > now) == in_use:
            return slot
    return first + DETOURS


@inline
def _shift(knot: Record, farthest: float, seed: int) -> None:
    distance, angle = _LEAST_MOVE * (farthest / _LEAST_MOVE) ** uniform(seed, 5), 2 * np.pi * uniform(seed, 6)
    knot.dx, knot.dy = knot.dx + distance * np.cos(angle), knot.dy + distance * np.sin(angle)


@inline
def _differs_from(plan: np.ndarray, other: np.ndarray, first: int, time: float) -> float:
    """The first moment from `time` on at which two plans ask different things of a leg; infinite if there is none."""
    while time < np.inf:
        one, two = plan[detour_at(plan, first, time)], other[detour_at(other, first, time)]
        if (one.speed, one.dx, one.dy, one.height) != (two.speed, two.dx, two.dy, two.height):
            break
        if (one.until < np.inf) != (two.until < np.inf):
            break
        time = fmin(one.until, two.until)
    return time


@inline
def change_detours(
    state: MissionState, plans: tuple[np.ndarray, np.ndarray], pilots: np.ndarray, span: tuple[int, int], seed: int
) -> int:
    """Change the first of two equal `plans` at random. Returns the first stretch of `KNOT` s that it may fly otherwise.

    `pilots[k + 1]` is where the plan has the UAV as stretch k begins, for the stretches from and to those of `span`.
    """
    (plan, before), (now, last), legs, fence = plans, span, len(state.waypoints), state.fence
    leg = 0 if uniform(seed, 0) < _PRESENT_LEG else int(uniform(seed, 1) * legs)
    first, goal, start, end = (legs - 1 - leg) * (DETOURS + 1), state.waypoints[leg], now, now
    unhurried = now  # once it hurries, each leg's last knot holds whatever the detours say
    for stretch in range(now, last + 1):
        start = stretch if pilots[stretch + 1].waypoint < leg else start
        end = stretch if pilots[stretch + 1].waypoint <= leg else end
        unhurried = unhurried if pilots[stretch + 1].hurrying else stretch
    since, which, kind, draw = pilots[start + 1].time, uniform(seed, 2), uniform(seed, 3), uniform(seed, 4)
    slot, farthest = _pick(plan, first, since, uniform(seed, 7), True), (fence.x_max - fence.x_min) / 3
    spare = fmax(state.deadline - (last + 1) * KNOT, KNOT)
    if _RETIME <= which < _ADD or (slot == first + DETOURS and which < _MOVE and kind < 0.8):
        free, at = _pick(plan, first, since, draw, False), pilots[start + int(uniform(seed, 8) * (end + 1 - start)) + 1]
        slot = free if free < first + DETOURS else slot
        knot, waits = plan[slot], uniform(seed, 9) < 0.5
        knot.until = 0.0
        if goal.hold > 0 and kind < 0.5:
            knot.dx, knot.dy, knot.height = 0.0, 0.0, fence.z_min
            until = _ticked(fmax(_begins(plan, first, np.inf, since), at.time) + _TICK + draw * spare)
            _shift(knot, _BESIDE_WAYPOINT, seed)
        else:
            knot.dx, knot.dy, knot.height = at.x - goal.x, at.y - goal.y, at.z if kind < 0.8 else fence.z_min
            until = _ticked(at.time + _TICK + draw * draw * spare * waits)
            _shift(knot, farthest, seed)
        _delay(plan, first, at.time + _TICK, fmax(until - _ticked(at.time) - _TICK, 0.0))
        knot.until, knot.speed = until, state.limits.speed
    elif slot < first + DETOURS and (which < _RETIME or which >= _SPEED):
        old, begins = plan[slot].until, _begins(plan, first, plan[slot].until, since)
        nudged = old + np.copysign(_TICK * 8 ** uniform(seed, 5), draw - 0.5)
        new = _ticked(fmax(nudged if kind < 0.6 else begins + draw * (old + spare - begins), begins))
        new = _ticked(begins) if which >= _SPEED else new
        if uniform(seed, 6) < 0.7:
            _delay(plan, first, old + _TICK / 2, new - old)
        plan[slot].until = new if new > begins else 0.0
    else:
        slot = slot if uniform(seed, 8) < 0.7 else first + DETOURS
        knot = plan[slot]
        if which < _MOVE:
            knot.dx, knot.dy = (knot.dx, knot.dy) if slot < first + DETOURS else (0.0, 0.0)
            _shift(knot, farthest if slot < first + DETOURS else fmin(goal.radius, farthest), seed)
        elif which < _HEIGHT:
            knot.height = changed(knot.height, fence.z_min, fence.z_max, kind, draw)
        else:
            knot.speed = changed(knot.speed, 0.0, state.limits.speed, kind, draw)
    return fmax(int(fmin(_differs_from(plan, before, first, since) / KNOT + 1e-6, fmin(end, unhurried))), now)
