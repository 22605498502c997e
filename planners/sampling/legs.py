"""The stretch of route that the next manoeuvre flies, and the manoeuvre that its geometry suggests."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from hetenv.aircraft.limits import Aircraft
from hetenv.overflight.goals import Goal, is_line, is_region
from planners.sampling.adaptation import Maneuver
from planners.scene import Scene

SHORTEST, LONGEST = 3.0, 10.0  # s at cruise speed, of a leg
_SLOWEST = 1.12  # times the usual duration
_MARGIN = 0.3  # s kept from the deadline


class Leg(NamedTuple):
    """Its frame has its origin below the UAV and its first axis along (cos, sin)."""

    cos: float
    sin: float
    along: float  # the target, m
    aside: float
    cruise_height: float  # of the route there
    height: float  # of the target, once raised
    end_speed: float
    latest: float  # s by which the target must be reached

    def to_road(self, along: float, aside: float) -> tuple[float, float]:
        """The x and y of an offset in the leg's frame."""
        return along * self.cos - aside * self.sin, along * self.sin + aside * self.cos


def next_leg(scene: Scene, goals: Sequence[Goal], aircraft: Aircraft) -> Leg:
    """Towards the next waypoint. `goals` are those of all that remain."""
    leg = _leg_ahead(scene, goals, aircraft)
    # At high risk Eq. 26 makes time nearly free, so without a bound the planner would dawdle.
    return leg._replace(latest=min(leg.latest, _SLOWEST * _usual_duration(scene, leg, aircraft), 2 * LONGEST))


def _leg_ahead(scene: Scene, goals: Sequence[Goal], aircraft: Aircraft) -> Leg:
    cruise, (x, y, _), points = aircraft.cruise_speed, scene.position, scene.waypoints
    shortest, longest = SHORTEST * cruise, LONGEST * cruise
    if lines := len(list(itertools.takewhile(is_line, goals))):
        points = points[:lines]
        # A gate that is too near to manoeuvre for is passed anyway. After the last, the route goes straight on.
        far = points[points[:, 0] - x >= shortest]
        target_x, target_y, height = far[0].tolist() if len(far) else (points[-1] + (longest - shortest, 0, 0)).tolist()
        along, to_finish = min(target_x - x, longest), points[-1, 0] + scene.unfilmed - x
        spare = scene.time_left - _MARGIN
        latest = (
            spare - (to_finish - along) / cruise
            if along <= to_finish
            else max(spare, 0.1) * along / max(to_finish, 1e-3)
        )
        return Leg(
            1.0, 0.0, along, target_y - y, height, height, cruise, max(latest, 1.03 * along / aircraft.max_speed)
        )

    target_x, target_y, height = points[0].tolist()
    distance, bearing = math.hypot(target_x - x, target_y - y), math.atan2(target_y - y, target_x - x)
    braking = 1.2 * cruise**2 / aircraft.max_acceleration
    stops = (is_region(goals[0]) or goals[0].max_speed < math.inf or len(points) > 1) and distance < braking
    along = distance if stops else min(max(distance, shortest), longest)
    return Leg(math.cos(bearing), math.sin(bearing), along, 0.0, height, height, 0.0 if stops else cruise, math.inf)


def _usual_duration(scene: Scene, leg: Leg, aircraft: Aircraft) -> float:
    """What a quintic takes without passing cruise speed or the acceleration limit."""
    cruise, speed = aircraft.cruise_speed, scene.velocity[0] * leg.cos + scene.velocity[1] * leg.sin
    slow_start, slow_end = 1 - min(max(speed / cruise, 0.0), 1.0), 1 - leg.end_speed / cruise
    mean_speed = cruise * (1 - 0.36 * (slow_start + slow_end) + 0.25 * slow_start * slow_end)
    return max(leg.along / mean_speed, 1.6 * abs(leg.end_speed - speed) / aircraft.max_acceleration, SHORTEST)


def geometric_guess(scene: Scene, leg: Leg, aircraft: Aircraft) -> Maneuver:
    """Go to the target in the usual time, and climb as far as that allows."""
    duration = min(_usual_duration(scene, leg, aircraft), leg.latest)
    most = min(aircraft.max_climb * duration / 2, aircraft.max_acceleration * duration**2 / 6)
    return Maneuver(duration, leg.along, leg.aside, min(max(leg.height - scene.position[2], -most), most))
