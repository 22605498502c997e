"""A flight as a few controls, and the autopilot that flies them. Whatever they are, it keeps the deadline."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.limits import Limits
from hetenv.aircraft.motion import BODY, FENCE, Vector, follow
from hetenv.highway.missions import Goal
from hetenv.jit.decorators import Record, inline, kernel
from hetenv.jit.maths import clip, fmax, fmin, norm
from hetenv.traffic.recording import DT
from planners.scene import Fence, Road, Scene
from planners.steering import closing_speed

KNOT = 2.5  # s for which an intention holds
CONTROL_KNOT = np.dtype([(name, np.float64) for name in ("speed", "dx", "dy", "height")])  # dx, dy: from the waypoint
PILOT = np.dtype(
    [*BODY, *FENCE, ("time", np.float64), ("view_left", np.float64), ("waypoint", np.int64), ("hurrying", np.int64)]
)
SIDEWAYS = 4.0  # m/s, the fastest change of lane
_INSIDE = 0.1  # m that an aim keeps from the edges of a view
_SURE = 0.01  # m, against rounding
_LEAD = 3.0  # s by which the impact point leads the UAV, roughly


class MissionState(NamedTuple):
    """The rest of a mission. Times count from its start."""

    start: Vector
    velocity: Vector
    time: float
    deadline: float
    view_left: float
    waypoints: np.ndarray
    goal: Goal
    limits: Limits
    fence: Fence
    road: Road

    @classmethod
    def of(cls, scene: Scene, goal: Goal, limits: Limits) -> "MissionState":
        waypoints = scene.waypoints[-1:] if goal.gates else scene.waypoints  # gates on the way are passed anyway
        clock = (scene.time, scene.time + scene.time_left, scene.view_left)
        return cls(scene.position, scene.velocity, *clock, waypoints, goal, limits, scene.fence, scene.road)

    @property
    def knots(self) -> int:
        return int(self.deadline / KNOT + 1.01)


@inline
def take_off(pilot: Record, state: MissionState) -> None:
    (pilot.x, pilot.y, pilot.z), (pilot.vx, pilot.vy, pilot.vz) = state.start, state.velocity
    pilot.x_min, pilot.x_max, pilot.y_min, pilot.y_max, pilot.z_min, pilot.z_max = state.fence
    pilot.time, pilot.view_left, pilot.waypoint, pilot.hurrying = state.time, state.view_left, 0, 0


@inline
def _view_radius(state: MissionState, height: float) -> float:
    """How far from the incident, horizontally, it is still in view."""
    return np.sqrt(fmax(state.goal.view_range**2 - height**2, 0.0))


@inline
def _watching(pilot: Record, state: MissionState) -> bool:
    return state.goal.view_steps > 0 and pilot.waypoint == len(state.waypoints) - 1


@inline
def _in_view(pilot: Record, state: MissionState, dx: float, dy: float) -> bool:
    above = state.road.right_edge + _SURE <= pilot.y <= state.road.left_edge - _SURE
    return above and norm(dx, dy) + _SURE <= _view_radius(state, pilot.z)


@inline
def _time_needed(pilot: Record, state: MissionState, dx: float, dy: float) -> float:
    """A cautious estimate for the rest of the mission, if the pilot hurries from now on."""
    top, push, points = state.limits.speed, state.limits.acceleration, state.waypoints
    if state.goal.gates:
        return dx / top + (top - pilot.vx) ** 2 / (2 * push * top) + 0.2 * abs(pilot.vy) * (top - pilot.vx) / top + 0.25
    if _watching(pilot, state) and _in_view(pilot, state, dx, dy):
        return 0.0  # its intention keeps it in view, and hurrying would not shorten the viewing
    distance = fmax(norm(dx, dy), 1e-6)
    closing, drifting = (pilot.vx * dx + pilot.vy * dy) / distance, abs(pilot.vx * dy - pilot.vy * dx) / distance
    needed = distance / top + (top - closing) ** 2 / (2 * push * top) + 0.6 * drifting / push + 1.0
    for leg in range(pilot.waypoint + 1, len(points)):
        needed += (
            norm(points[leg, 0] - points[leg - 1, 0], points[leg, 1] - points[leg - 1, 1]) / top + 1.3 * top / push
        )
    return needed + (pilot.view_left + 1.5 if state.goal.view_steps else 0.0)


@inline
def _road_ahead(pilot: Record, state: MissionState, target_y: float) -> bool:
    """Whether the impact point has yet to clear the road on the way to `target_y`."""
    landing = pilot.y + _LEAD * pilot.vy
    return landing < state.road.left_edge + 5 < target_y or landing > state.road.right_edge - 5 > target_y


@inline
def _command(pilot: Record, state: MissionState, wish: Record, dt: float) -> Vector:
    limits, road, point = state.limits, state.road, state.waypoints[pilot.waypoint]
    dx, dy, height = point[0] - pilot.x, point[1] - pilot.y, wish.height
    if pilot.time + dt + _time_needed(pilot, state, dx, dy) >= state.deadline:
        pilot.hurrying = 1
    speed = limits.speed if pilot.hurrying else wish.speed
    if state.goal.gates:
        lane = clip(point[1] + wish.dy, road.right_edge, road.left_edge)
        most = 1.0 if pilot.hurrying else SIDEWAYS
        return (
            speed,
            clip(closing_speed(lane - pilot.y, limits.acceleration), -most, most),
            closing_speed(height - pilot.z, limits.acceleration),
        )

    stops = pilot.waypoint < len(state.waypoints) - 1
    if _watching(pilot, state):
        height = fmin(height, fmin(fmax(point[2], pilot.z), state.goal.view_range - 2))
        aim_y = clip(point[1] + wish.dy, road.right_edge + _INSIDE, road.left_edge - _INSIDE)
        if pilot.hurrying and not _in_view(pilot, state, dx, dy):  # an edge is reached only slowly
            aim_y = clip(aim_y, road.right_edge + 1.5, road.left_edge - 1.5)
        reach = fmax(_view_radius(state, fmax(height, pilot.z)) - abs(aim_y - point[1]) - 1, 0.0)
        dx, dy, stops = dx + clip(wish.dx, -reach, reach), aim_y - pilot.y, True
        speed = wish.speed if _in_view(pilot, state, point[0] - pilot.x, point[1] - pilot.y) else speed
    elif not pilot.hurrying and _road_ahead(pilot, state, point[1]):
        dx, dy = dx + wish.dx, dy + wish.dy
        stops = stops or not _road_ahead(pilot, state, point[1] + wish.dy)  # it aims at a place to wait
    distance = fmax(norm(dx, dy), 1e-6)
    if stops:
        speed = fmin(speed, closing_speed(distance, limits.acceleration))
    else:  # slow enough to turn onto the point
        drifting = abs(pilot.vx * dy - pilot.vy * dx) / distance
        speed = fmin(speed, distance * limits.acceleration / fmax(drifting, 1e-6))
    return speed * dx / distance, speed * dy / distance, closing_speed(height - pilot.z, limits.acceleration)


@inline
def steer(pilot: Record, state: MissionState, controls: np.ndarray, dt: float) -> float:
    """Fly on for `dt`. Returns the part of it that the mission still took: less than `dt` once it is complete."""
    wish = controls[fmin(int(pilot.time / KNOT + 1e-6), len(controls) - 1)]
    follow(pilot, _command(pilot, state, wish, dt), state.limits, dt)
    pilot.time += dt
    point = state.waypoints[pilot.waypoint]
    dx, dy = point[0] - pilot.x, point[1] - pilot.y
    if state.goal.gates:
        return clip(dt + dx / fmax(pilot.vx, 1e-6), 0.0, dt)
    if _watching(pilot, state):
        pilot.view_left = pilot.view_left - dt if _in_view(pilot, state, dx, dy) else state.goal.view_steps * DT
        return clip(dt + pilot.view_left - 1e-6, 0.0, dt)
    # The nearest point of the step counts, since a coarse step can jump over the waypoint.
    back = clip(-(dx * pilot.vx + dy * pilot.vy) / fmax(pilot.vx**2 + pilot.vy**2, 1e-9), 0.0, dt - DT)
    if norm(dx + back * pilot.vx, dy + back * pilot.vy) <= state.goal.arrival_radius - _SURE:
        if pilot.waypoint == len(state.waypoints) - 1:
            return dt - back - 1e-6
        pilot.waypoint += 1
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
