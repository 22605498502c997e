"""A flight as a few control knots, and the autopilot that flies them. Whatever they ask, it keeps the deadline."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.limits import Limits
from hetenv.aircraft.motion import BODY, FENCE, Vector, follow
from hetenv.jit.decorators import Record, inline, kernel, record_type
from hetenv.jit.maths import clip, fmax, fmin, norm
from hetenv.overflight.goals import is_line, is_region, is_steady, reach_at
from hetenv.overflight.mission import Mission
from hetenv.overflight.routes import Edges
from hetenv.traffic.recording import DT
from planners.scene import Fence, Road, Scene
from planners.steering import closing_speed

KNOT = 2.5  # s for which a control knot holds, where the work lies along a road
DETOURS = 4  # elsewhere each leg has so many knots that hold `until` a time, and one more; the last leg's come first
# What the autopilot aims for: a speed, a height, and a place counted from the present waypoint.
CONTROL_KNOT = record_type([(name, np.float64) for name in ("speed", "dx", "dy", "height", "until")])
PILOT = record_type(
    [
        *BODY,
        *FENCE,
        *((name, np.float64) for name in ("time", "slack", "hold_left")),  # s; the slack is the time to spare
        *((name, np.int64) for name in ("waypoint", "hurrying")),
    ]
)
SIDEWAYS = 4.0  # m/s, the fastest change of lane
_INSIDE = 0.1  # m that an aim keeps from the edges of a region
_SURE = 0.01  # m, against rounding
_CLEAR_OF_EDGE = 1.5  # m that a hurried aim keeps from them, since an edge is reached only slowly
_CLEAR_OF_ROAD = 5.0  # m
_HURRIED_SIDEWAYS = 1.0  # m/s
_LINE_MARGIN, _POINT_MARGIN, _HOLD_MARGIN = 0.25, 1.0, 1.5  # s that the estimate of the time needed adds
_BRAKING = 0.9  # of the top acceleration, for a stop at a goal
_WITHIN_LIMIT = 0.98  # of a goal's limits on height, view and speed
_LEVEL_OFF = 3.0  # radii from a goal at which it must be at rest: no more climbing
_TO_AN_END, _ANYWHERE, _NUDGE = 0.35, 0.3, 0.25  # shares of changes; and of its range, the most that a nudge moves
_FORESIGHT = 0.85  # of the way that a coarse step covers beyond a real one, by which it steers as the real ones would
_LEAD = 3.0  # s by which the impact point leads the UAV, roughly


class MissionState(NamedTuple):
    """The rest of a mission. Times count from its start."""

    start: Vector
    velocity: Vector
    time: float
    deadline: float
    hold_left: float  # s of holding that all goals still need
    waypoints: np.ndarray  # WAYPOINT records
    limits: Limits
    fence: Fence
    road: Road
    by_detours: int  # 1 if its plan is one of detours, or 0 if each knot holds for `KNOT` seconds

    @classmethod
    def of(cls, scene: Scene, mission: Mission) -> "MissionState":
        """From a scene. Of several lines in a row only the last is kept, since the others are passed on the way."""
        road = Edges(*scene.road[:2])
        table, last = mission.waypoint_table(scene.waypoints, road), mission.goal(0, road)
        lines = np.isinf(table["radius"]) & np.isinf(table["sight"])
        table = table[~(lines & np.append(lines[1:], False))]
        table["x_min"][0] += scene.unfilmed  # it goes on by as much, rather than count on catching up
        by_detours = mission.scene == "urban" or not (is_line(last) or is_region(last) or lines.any())
        clock, limits = (scene.time, scene.time + scene.time_left, scene.view_left), mission.aircraft.limits
        return cls(scene.position, scene.velocity, *clock, table, limits, scene.fence, scene.road, int(by_detours))

    @property
    def knots(self) -> int:
        """How many stretches of `KNOT` seconds reach to the deadline."""
        return int(self.deadline / KNOT + 1.01)


@inline
def changed(value: float, low: float, high: float, kind: float, draw: float) -> float:
    """A control's new value, by two uniform numbers: an end of its range, anywhere in it, or a nudge of any size."""
    if kind < _TO_AN_END:
        return low if draw < 0.5 else high
    if kind < _TO_AN_END + _ANYWHERE:
        return low + draw * (high - low)
    return clip(value + _NUDGE * (2 * draw - 1) ** 3 * (high - low), low, high)


@inline
def take_off(pilot: Record, state: MissionState) -> None:
    """Put a PILOT record where the UAV is."""
    (pilot.x, pilot.y, pilot.z), (pilot.vx, pilot.vy, pilot.vz) = state.start, state.velocity
    pilot.x_min, pilot.x_max, pilot.y_min, pilot.y_max, pilot.z_min, pilot.z_max = state.fence
    pilot.time, pilot.hold_left, pilot.waypoint, pilot.hurrying = state.time, state.hold_left, 0, 0


@inline
def _is_inside(pilot: Record, goal: Record) -> bool:
    dx, dy = goal.x - pilot.x, goal.y - pilot.y
    bounded = goal.y_min + _SURE <= pilot.y <= goal.y_max - _SURE and dx + goal.x_min + _SURE <= 0
    return bounded and pilot.z <= goal.z_max and norm(dx, dy) + _SURE <= reach_at(goal, pilot.z)


@inline
def _time_needed(pilot: Record, state: MissionState) -> float:
    """A cautious estimate for the rest of the mission, if the pilot hurries from now on."""
    top, acceleration, points = state.limits.speed, state.limits.acceleration, state.waypoints
    goal = points[pilot.waypoint]
    dx, dy = goal.x - pilot.x, goal.y - pilot.y
    if is_line(goal):
        slow = top - pilot.vx
        needed = (
            (dx + goal.x_min) / top
            + slow**2 / (2 * acceleration * top)
            + 0.2 * abs(pilot.vy) * slow / top
            + _LINE_MARGIN
        )
    elif is_region(goal) and _is_inside(pilot, goal):
        if pilot.waypoint == len(points) - 1:
            return 0.0  # its controls keep it there, and hurrying would not shorten the hold
        needed = 2 * fmax(norm(pilot.vx, pilot.vy) - goal.max_speed, 0.0) / acceleration
    else:
        distance = fmax(norm(dx, dy), 1e-6)
        closing, drifting = (pilot.vx * dx + pilot.vy * dy) / distance, abs(pilot.vx * dy - pilot.vy * dx) / distance
        needed = distance / top + (top - closing) ** 2 / (2 * acceleration * top) + 0.6 * drifting / acceleration
        needed += _POINT_MARGIN
    if (goal.max_speed < np.inf or points[len(points) - 1].max_speed < np.inf) and not (
        is_region(goal) and _is_inside(pilot, goal)
    ):
        fastest = fmin(top, np.sqrt(2 * acceleration * norm(dx, dy)) + norm(pilot.vx, pilot.vy))
        needed += fastest / (2 * _BRAKING * acceleration)
    if pilot.z > goal.z_max and not is_line(goal):
        climb = state.limits.climb
        needed = fmax(needed, (pilot.z - goal.z_max) / climb + (2 * climb + pilot.vz) / acceleration + _POINT_MARGIN)
    for leg in range(pilot.waypoint + 1, len(points)):
        length = norm(points[leg].x - points[leg - 1].x, points[leg].y - points[leg - 1].y)
        from_rest = points[leg - 1].max_speed < np.inf and leg == len(points) - 1 and points[leg].max_speed == np.inf
        needed += length / top + (0.5 if from_rest else 1.3) * top / acceleration  # else with a stop and a new start
    return needed + (pilot.hold_left + _HOLD_MARGIN if pilot.hold_left > 0 else 0.0)


@inline
def spare_time(pilot: Record, state: MissionState) -> float:
    """What would be left to the deadline if the pilot hurried from now on, s; below 0 if that may be missed."""
    return state.deadline - pilot.time - fmax(_time_needed(pilot, state), pilot.hold_left)


@inline
def _road_ahead(pilot: Record, road: Road, target_y: float) -> bool:
    """Whether the impact point has yet to clear the road on the way to `target_y`."""
    landing = pilot.y + _LEAD * pilot.vy
    return landing < road.left_edge + _CLEAR_OF_ROAD < target_y or landing > road.right_edge - _CLEAR_OF_ROAD > target_y


@inline
def _aim_within(pilot: Record, goal: Record, knot: Record) -> Vector:
    """The x, y and height in a goal's region that come nearest to what the knot asks."""
    height = fmin(fmin(knot.height, goal.z_max - _INSIDE), fmin(fmax(goal.z, pilot.z), goal.sight - 2))
    reach = fmin(reach_at(goal, height), reach_at(goal, pilot.z))
    keep = _CLEAR_OF_EDGE if pilot.hurrying and not _is_inside(pilot, goal) else _INSIDE
    reach = fmax(reach - 1, 0.6 * reach)
    y = clip(goal.y + clip(knot.dy, -reach, reach), goal.y_min + keep, goal.y_max - keep)
    along = fmax(reach - abs(y - goal.y), 0.0)
    return goal.x + fmax(clip(knot.dx, -along, along), goal.x_min + _INSIDE), y, height


@inline
def _along_road(pilot: Record, goal: Record, wish: Vector, limits: Limits) -> Vector:
    """The velocity for a `wish` of speed, y and height, with the whole road in the steady view of any camera."""
    view, farthest = _WITHIN_LIMIT * goal.cone, fmax(pilot.y - goal.y_min, goal.y_max - pilot.y)
    lane, height = clip(wish[1], goal.y_min, goal.y_max), fmin(wish[2], goal.z_max - _INSIDE)
    if view < np.inf:
        needed = (fmax(farthest, fmax(lane - goal.y_min, goal.y_max - lane)) + _CLEAR_OF_EDGE) / view
        height = fmin(fmax(height, needed), goal.z_max - _INSIDE)
        lane = clip(lane, goal.y_max - view * pilot.z, goal.y_min + view * pilot.z)
    most = fmin(_HURRIED_SIDEWAYS if pilot.hurrying else SIDEWAYS, _WITHIN_LIMIT * goal.max_sideways)
    sideways = clip(closing_speed(lane - pilot.y, limits.acceleration), -most, most)
    return wish[0], sideways, closing_speed(height - pilot.z, limits.acceleration)


@inline
def _command(pilot: Record, state: MissionState, knot: Record, dt: float) -> Vector:
    limits, goal = state.limits, state.waypoints[pilot.waypoint]
    speed = limits.speed if pilot.hurrying else knot.speed
    if is_line(goal):
        return _along_road(pilot, goal, (speed, goal.y + knot.dy, knot.height), limits)

    (x, y, height), stops = (goal.x, goal.y, knot.height), pilot.waypoint < len(state.waypoints) - 1
    if state.by_detours and knot.until < np.inf:
        x, y, stops = x + knot.dx, y + knot.dy, True
    elif is_region(goal):
        (x, y, height), stops = _aim_within(pilot, goal, knot), True
        speed = knot.speed if _is_inside(pilot, goal) else speed
    elif not state.by_detours and not pilot.hurrying and _road_ahead(pilot, state.road, goal.y):
        x, y = x + knot.dx, y + knot.dy
        stops = stops or not _road_ahead(pilot, state.road, y)  # it aims at a place to wait
    early = _FORESIGHT * (dt - DT)
    dx, dy = x - pilot.x - pilot.vx * early * stops, y - pilot.y - pilot.vy * early * stops
    distance, speed_now = fmax(norm(dx, dy), 1e-6), norm(pilot.vx, pilot.vy)
    if stops:
        speed = fmin(speed, closing_speed(distance, limits.acceleration))
    elif goal.max_speed < np.inf and x == goal.x and y == goal.y:
        speed = fmin(
            speed, np.sqrt(2 * _BRAKING * limits.acceleration * fmax(distance - goal.radius / 2 - speed_now * dt, 0.0))
        )
        height = pilot.z if distance < _LEVEL_OFF * goal.radius else height
    else:  # slow enough to turn onto the point
        drifting = abs(pilot.vx * dy - pilot.vy * dx) / distance
        speed = fmin(speed, distance * limits.acceleration / fmax(drifting, 1e-6))
    if goal.max_sideways < np.inf and _is_inside(pilot, goal):
        speed = fmin(speed, _WITHIN_LIMIT * goal.max_sideways * distance / fmax(abs(dy), 1e-6))
    return (
        speed * dx / distance,
        speed * dy / distance,
        closing_speed(height - pilot.z - pilot.vz * early, limits.acceleration),
    )


@inline
def _work_on(pilot: Record, goal: Record, dt: float) -> float:
    """The part of the step just flown that the goal still took: less than `dt` once it is done."""
    dx, dy = goal.x - pilot.x, goal.y - pilot.y
    if is_line(goal):
        return clip(dt + (dx + goal.x_min) / fmax(pilot.vx, 1e-6), 0.0, dt)
    if is_region(goal):
        if not (_is_inside(pilot, goal) and is_steady(goal, pilot)):
            pilot.hold_left = (goal.hold_steps + goal.hold_steps_after) * DT
            return dt
        pilot.hold_left -= dt
        return clip(dt + pilot.hold_left - goal.hold_steps_after * DT - 1e-6, 0.0, dt)
    if not is_steady(goal, pilot):
        return dt
    # The nearest point of the step counts, since a coarse step can jump over the waypoint.
    back = clip(-(dx * pilot.vx + dy * pilot.vy) / fmax(pilot.vx**2 + pilot.vy**2, 1e-9), 0.0, dt - DT)
    return dt - back - 1e-6 if norm(dx + back * pilot.vx, dy + back * pilot.vy) <= goal.radius - _SURE else dt


@inline
def detour_at(controls: np.ndarray, first: int, time: float) -> int:
    """The knot that holds at `time`, of the leg whose knots begin at `first`: the next to end."""
    present = first + DETOURS
    for slot in range(first, first + DETOURS):
        present = slot if time + 1e-6 < controls[slot].until < controls[present].until else present
    return present


@inline
def _present_knot(pilot: Record, state: MissionState, controls: np.ndarray) -> int:
    if not state.by_detours:
        return fmin(int(pilot.time / KNOT + 1e-6), len(controls) - 1)
    first = (len(state.waypoints) - 1 - pilot.waypoint) * (DETOURS + 1)
    return first + DETOURS if pilot.hurrying else detour_at(controls, first, pilot.time)


@inline
def steer(pilot: Record, state: MissionState, controls: np.ndarray, dt: float) -> float:
    """Fly on for `dt`. Returns the part of it that the mission still took: less than `dt` once it is complete."""
    spare = state.deadline - (pilot.time + dt + _time_needed(pilot, state))
    pilot.hurrying |= spare <= 0
    pilot.slack = 0.0 if pilot.hurrying else spare
    knot, goal = controls[_present_knot(pilot, state, controls)], state.waypoints[pilot.waypoint]
    follow(pilot, _command(pilot, state, knot, dt), state.limits, dt)
    lag = dt * (dt - DT) / 2  # real steps reach the new velocity only by and by
    pilot.x, pilot.y, pilot.z = pilot.x - pilot.ax * lag, pilot.y - pilot.ay * lag, pilot.z - pilot.az * lag
    pilot.time += dt
    taken = _work_on(pilot, goal, dt)
    if pilot.waypoint == len(state.waypoints) - 1:
        return taken
    if taken < dt:
        pilot.waypoint, pilot.hold_left = pilot.waypoint + 1, goal.hold_steps_after * DT
    return dt


@kernel
def path(state: MissionState, controls: np.ndarray) -> tuple[np.ndarray, bool]:
    """(steps + 1, 3) positions at 0.1 s from now to just past the mission's end, and whether that is in time."""
    most = round((state.deadline - state.time) / DT)
    pilots, points = np.zeros(1, PILOT), np.empty((most + 3, 3))
    pilot, end = pilots[0], most
    take_off(pilot, state)
    for step in range(most + 3):
        points[step, 0], points[step, 1], points[step, 2] = pilot.x, pilot.y, pilot.z
        if steer(pilot, state, controls, DT) < DT:
            end = min(end, step)
        if step == end + 2:
            break
    return points[: end + 3], end < most
