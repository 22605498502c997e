"""Where the UAVs of a fleet start: clear of each other, over observed road, and near enough to meet."""

from typing import Any

from hetenv.highway.fleet.world import Fleet
from hetenv.jit.decorators import inline
from hetenv.jit.maths import clip, first_at_least, fmax, fmin, mix, u64, uniform
from hetenv.jit.pinned import first_field
from hetenv.overflight.kernel import begin, begin_at
from hetenv.overflight.scenarios import Scenario

_SPREAD, _SPREAD_PER_UAV = 40.0, 8.0  # m along the road, to either side
_CLEAR = 2.0  # separations between two starts
_ANY_HEIGHT, _ANYWHERE = 12, 40  # failed tries after which a start may leave its height, and then the observed road


@inline
def _is_clear(fleet: Fleet, first: int, stop: int, x: float, y: float, z: float) -> bool:
    for other in fleet.road.state.flights[first:stop]:
        if (other.x - x) ** 2 + (other.y - y) ** 2 + (other.z - z) ** 2 < (_CLEAR * fleet.spacing.separation) ** 2:
            return False
    return True


@inline
def spawn(pinned: Any, first: int, scenario: Scenario) -> None:
    """The first UAV flies `scenario` as it would alone. The others share its time and wind."""
    fleet, road = pinned[0], first_field(pinned)
    begin(road, first, scenario)
    frames, leader = fleet.road.starts.frame, fleet.members[0]
    start = fmin(first_at_least(frames, 0, len(frames), scenario.frame), len(frames) - 1)
    spread = _SPREAD + _SPREAD_PER_UAV * len(fleet.members)
    for uav in range(1, len(fleet.members)):
        member, seed, tries = fleet.members[uav], mix(mix(u64(scenario.number)) + u64(uav)), 0
        centre = scenario.x + leader.lead - member.lead
        x_from, x_to = fleet.start_ranges[0, member.range, start], fleet.start_ranges[1, member.range, start]
        low, high = clip(centre - spread, x_from, x_to), clip(centre + spread, x_from, x_to)
        while True:
            variant = int(uniform(seed, 4 * tries) * member.variants)
            number = member.first_route + scenario.route // leader.variants * member.variants + variant
            route, beyond = fleet.road.routes[number], 2.0 * fmax(tries - _ANYWHERE, 0)
            x = low - beyond + uniform(seed, 4 * tries + 1) * (high - low + 2 * beyond)
            y, z = route.points[0].y, route.points[0].z
            if route.start_speed:  # it is under way, so anywhere across its airspace
                y = route.y_min + uniform(seed, 4 * tries + 2) * (route.y_max - route.y_min)
            if tries >= _ANY_HEIGHT:
                z = route.z_min + uniform(seed, 4 * tries + 3) * (route.z_max - route.z_min)
            if _is_clear(fleet, first, first + uav, x, y, z):
                break
            tries += 1
        own = Scenario(scenario.number, scenario.frame, x, number, scenario.wind_x, scenario.wind_y)
        begin_at(road, first + uav, own, y, z)
