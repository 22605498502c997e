"""What the UAVs of one fleet do to each other in a step, and see of each other."""

import numpy as np

from hetenv.aircraft.motion import closest_approach
from hetenv.core.entries import SCENE, scale_into
from hetenv.core.episodes import COLLISION, DEADLINE, FLYING, SUCCESS
from hetenv.highway.fleet.settings import MISSIONS, NEIGHBOUR
from hetenv.highway.fleet.world import Fleet
from hetenv.jit.decorators import Record, inline
from hetenv.jit.maths import fmin
from hetenv.overflight.reward import COMPLETION
from hetenv.traffic.recording import DT

_MISSIONS, _COLUMNS = len(MISSIONS), len(NEIGHBOUR)


@inline
def _nearest_in_step(flights: np.ndarray, uav: int) -> float:
    """How near another UAV came to this one at any moment of the last step, m."""
    own, least = flights[uav], np.inf
    for index in range(len(flights)):
        other = flights[index]
        if other.airborne and index != uav:
            dx, dy, dz = other.x - own.x, other.y - own.y, other.z - own.z
            before = (dx - (other.vx - own.vx) * DT, dy - (other.vy - own.vy) * DT, dz - (other.vz - own.vz) * DT)
            least = fmin(least, closest_approach(before, (dx, dy, dz)))
    return np.sqrt(least)


@inline
def resolve_encounters(fleet: Fleet, flights: np.ndarray, uav: int) -> tuple[float, float]:
    """Count a loss of separation, or end the flight in a collision. Returns the reward's terms for these two."""
    own, spacing, nearest = flights[uav], fleet.spacing, _nearest_in_step(flights, uav)
    too_near = nearest < spacing.separation
    own.separation_losses += too_near and not own.too_near
    own.closest, own.too_near = fmin(own.closest, nearest), too_near
    lost = 0.0
    if nearest < spacing.collision_distance:
        lost += spacing.collision_weight + COMPLETION * (own.outcome == SUCCESS)
        lost += fleet.road.weights.cost * fleet.road.routes[own.route].failure_cost * (own.outcome != DEADLINE)
        own.outcome = COLLISION
    return -spacing.separation_weight * DT * too_near, -lost


@inline
def _squared_distance(own: Record, other: Record) -> float:
    return (other.x - own.x) ** 2 + (other.y - own.y) ** 2 + (other.z - own.z) ** 2


@inline
def observe_neighbours(fleet: Fleet, flights: np.ndarray, uav: int, out: np.ndarray) -> None:
    """Fill `out` with the UAV's mission and its nearest neighbours, as `FleetSettings.fleet_entries` lists them."""
    own, slots, count = flights[uav], fleet.spacing.neighbours, 0
    for entry in range(len(out)):
        out[entry] = 0
    out[fleet.members[uav].mission] = 1
    distances, indices = out[_MISSIONS : _MISSIONS + slots], out[_MISSIONS + slots :]  # until the values replace them
    reach = fleet.road.sensing.radius**2
    for index in range(len(flights)):
        distance = _squared_distance(own, flights[index])
        if distance < reach and index != uav and flights[index].outcome == FLYING:
            count = fmin(count + 1, slots)
            slot = count - 1
            while slot and distances[slot - 1] > distance:
                distances[slot], indices[slot] = distances[slot - 1], indices[slot - 1]
                slot -= 1
            distances[slot], indices[slot] = distance, index
            reach = distances[slots - 1] if count == slots else reach
    for slot in range(count):
        other = flights[int(indices[slot])]
        place = (other.x - own.x, other.y - own.y, other.z - own.z)
        values = (1.0, *place, other.vx - own.vx, other.vy - own.vy, other.vz - own.vz)
        for column in range(_COLUMNS):
            out[_MISSIONS + column * slots + slot] = values[column]
    if fleet.road.sensing.mode != SCENE:
        scale_into(out, out, fleet.scales)
