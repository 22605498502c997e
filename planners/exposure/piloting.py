"""A flight as a few intentions, and the autopilot that flies them. Whatever they are, it keeps the deadline."""

from typing import NamedTuple

import numpy as np

from hetenv.compiled import Record, inline, kernel
from hetenv.flight.aircraft import Limits
from hetenv.flight.motion import BODY, FENCE, Vector, follow
from hetenv.highway.missions import Goal
from hetenv.numerics import clip, greater, lesser, norm
from hetenv.traffic.recording import DT
from planners.scene import Fence, Road, Scene
from planners.steering import closing_speed

KNOT = 2.5  # s for which an intention holds
INTENTION = np.dtype([(name, np.float64) for name in ("speed", "dx", "dy", "height")])  # dx, dy: from the waypoint
PILOT = np.dtype(
    [*BODY, *FENCE, ("time", np.float64), ("view_left", np.float64), ("waypoint", np.int64), ("hurrying", np.int64)]
)
SIDEWAYS = 4.0  # m/s, the fastest change of lane
_INSIDE = 0.1  # m that an aim keeps from the edges of a view
_SURE = 0.01  # m, against rounding
_LEAD = 3.0  # s by which the impact point leads the UAV, roughly


class Errand(NamedTuple):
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
    def of(cls, scene: Scene, goal: Goal, limits: Limits) -> "Errand":
        waypoints = scene.waypoints[-1:] if goal.gates else scene.waypoints  # gates on the way are passed anyway
        clock = (scene.time, scene.time + scene.time_left, scene.view_left)
        return cls(scene.position, scene.velocity, *clock, waypoints, goal, limits, scene.fence, scene.road)

    @property
    def knots(self) -> int:
        return int(self.deadline / KNOT + 1.01)


@inline
def take_off(pilot: Record, errand: Errand) -> None:
    (pilot.x, pilot.y, pilot.z), (pilot.vx, pilot.vy, pilot.vz) = errand.start, errand.velocity
    pilot.x_min, pilot.x_max, pilot.y_min, pilot.y_max, pilot.z_min, pilot.z_max = errand.fence
    pilot.time, pilot.view_left, pilot.waypoint, pilot.hurrying = errand.time, errand.view_left, 0, 0


@inline
def _view_radius(errand: Errand, height: float) -> float:
    """How far from the incident, horizontally, it is still in view."""
    return np.sqrt(greater(errand.goal.view_range**2 - height**2, 0.0))


@inline
def _watching(pilot: Record, errand: Errand) -> bool:
    return errand.goal.view_steps > 0 and pilot.waypoint == len(errand.waypoints) - 1


@inline
def _in_view(pilot: Record, errand: Errand, dx: float, dy: float) -> bool:
    above = errand.road.right_edge + _SURE <= pilot.y <= errand.road.left_edge - _SURE
    return above and norm(dx, dy) + _SURE <= _view_radius(errand, pilot.z)


@inline
def _time_needed(pilot: Record, errand: Errand, dx: float, dy: float) -> float:
    """A cautious estimate for the rest of the mission, if the pilot hurries from now on."""
    top, push, points = errand.limits.speed, errand.limits.acceleration, errand.waypoints
    if errand.goal.gates:
        return dx / top + (top - pilot.vx) ** 2 / (2 * push * top) + 0.2 * abs(pilot.vy) * (top - pilot.vx) / top + 0.25
    if _watching(pilot, errand) and _in_view(pilot, errand, dx, dy):
        return 0.0  # its intention keeps it in view, and hurrying would not shorten the viewing
    distance = greater(norm(dx, dy), 1e-6)
    closing, drifting = (pilot.vx * dx + pilot.vy * dy) / distance, abs(pilot.vx * dy - pilot.vy * dx) / distance
    needed = distance / top + (top - closing) ** 2 / (2 * push * top) + 0.6 * drifting / push + 1.0
    for leg in range(pilot.waypoint + 1, len(points)):
        needed += (
            norm(points[leg, 0] - points[leg - 1, 0], points[leg, 1] - points[leg - 1, 1]) / top + 1.3 * top / push
        )
    return needed + (pilot.view_left + 1.5 if errand.goal.view_steps else 0.0)


@inline
def _road_ahead(pilot: Record, errand: Errand, target_y: float) -> bool:
    """Whether the impact point has yet to clear the road on the way to `target_y`."""
    landing = pilot.y + _LEAD * pilot.vy
    return landing < errand.road.left_edge + 5 < target_y or landing > errand.road.right_edge - 5 > target_y


@inline
def _command(pilot: Record, errand: Errand, wish: Record, dt: float) -> Vector:
    limits, road, point = errand.limits, errand.road, errand.waypoints[pilot.waypoint]
    dx, dy, height = point[0] - pilot.x, point[1] - pilot.y, wish.height
    if pilot.time + dt + _time_needed(pilot, errand, dx, dy) >= errand.deadline:
        pilot.hurrying = 1
    speed = limits.speed if pilot.hurrying else wish.speed
    if errand.goal.gates:
        lane = clip(point[1] + wish.dy, road.right_edge, road.left_edge)
        most = 1.0 if pilot.hurrying else SIDEWAYS
        return (
            speed,
            clip(closing_speed(lane - pilot.y, limits.acceleration), -most, most),
            closing_speed(height - pilot.z, limits.acceleration),
        )

    stops = pilot.waypoint < len(errand.waypoints) - 1
    if _watching(pilot, errand):
        height = lesser(height, lesser(greater(point[2], pilot.z), errand.goal.view_range - 2))
        aim_y = clip(point[1] + wish.dy, road.right_edge + _INSIDE, road.left_edge - _INSIDE)
        if pilot.hurrying and not _in_view(pilot, errand, dx, dy):  # an edge is reached only slowly
            aim_y = clip(aim_y, road.right_edge + 1.5, road.left_edge - 1.5)
        reach = greater(_view_radius(errand, greater(height, pilot.z)) - abs(aim_y - point[1]) - 1, 0.0)
        dx, dy, stops = dx + clip(wish.dx, -reach, reach), aim_y - pilot.y, True
        speed = wish.speed if _in_view(pilot, errand, point[0] - pilot.x, point[1] - pilot.y) else speed
    elif not pilot.hurrying and _road_ahead(pilot, errand, point[1]):
        dx, dy = dx + wish.dx, dy + wish.dy
        stops = stops or not _road_ahead(pilot, errand, point[1] + wish.dy)  # it aims at a place to wait
    distance = greater(norm(dx, dy), 1e-6)
    if stops:
        speed = lesser(speed, closing_speed(distance, limits.acceleration))
    else:  # slow enough to turn onto the point
        drifting = abs(pilot.vx * dy - pilot.vy * dx) / distance
        speed = lesser(speed, distance * limits.acceleration / greater(drifting, 1e-6))
    return speed * dx / distance, speed * dy / distance, closing_speed(height - pilot.z, limits.acceleration)


@inline
def steer(pilot: Record, errand: Errand, intentions: np.ndarray, dt: float) -> float:
    """Fly on for `dt`. Returns the part of it that the mission still took: less than `dt` once it is complete."""
    wish = intentions[lesser(int(pilot.time / KNOT + 1e-6), len(intentions) - 1)]
    follow(pilot, _command(pilot, errand, wish, dt), errand.limits, dt)
    pilot.time += dt
    point = errand.waypoints[pilot.waypoint]
    dx, dy = point[0] - pilot.x, point[1] - pilot.y
    if errand.goal.gates:
        return clip(dt + dx / greater(pilot.vx, 1e-6), 0.0, dt)
    if _watching(pilot, errand):
        pilot.view_left = pilot.view_left - dt if _in_view(pilot, errand, dx, dy) else errand.goal.view_steps * DT
        return clip(dt + pilot.view_left - 1e-6, 0.0, dt)
    # The nearest point of the step counts, since a coarse step can jump over the waypoint.
    back = clip(-(dx * pilot.vx + dy * pilot.vy) / greater(pilot.vx**2 + pilot.vy**2, 1e-9), 0.0, dt - DT)
    if norm(dx + back * pilot.vx, dy + back * pilot.vy) <= errand.goal.arrival_radius - _SURE:
        if pilot.waypoint == len(errand.waypoints) - 1:
            return dt - back - 1e-6
        pilot.waypoint += 1
    return dt


@kernel
def path(errand: Errand, intentions: np.ndarray) -> tuple[np.ndarray, bool]:
    """(steps + 1, 3) positions at 0.1 s from now to just past the mission's end, and whether that is in time."""
    most = round((errand.deadline - errand.time) / DT)
    pilots, points = np.zeros(1, PILOT), np.empty((most + 3, 3))
    pilot, end = pilots[0], most
    take_off(pilot, errand)
    for step in range(most + 3):
        points[step, 0], points[step, 1], points[step, 2] = pilot.x, pilot.y, pilot.z
        if steer(pilot, errand, intentions, DT) < DT:
            end = min(end, step)
        if step == end + 2:
            break
    return points[: end + 3], end < most
