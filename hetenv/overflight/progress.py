"""How far a flight has come on its route."""

from hetenv.jit.decorators import Record, inline
from hetenv.jit.maths import fmax, norm
from hetenv.traffic.recording import DT


@inline
def _to_waypoint(flight: Record, route: Record) -> float:
    point = route.points[flight.waypoint]
    dx = flight.origin + point.x - flight.x
    return dx if route.gates else norm(dx, point.y - flight.y)


@inline
def _off_view(flight: Record, route: Record) -> float:
    """How far the UAV is from having the incident in view, m; 0 if it has."""
    too_far = norm(_to_waypoint(flight, route), flight.z) - route.view_range
    return norm(fmax(too_far, 0.0), fmax(fmax(route.right_edge - flight.y, flight.y - route.left_edge), 0.0))


@inline
def advance(flight: Record, route: Record) -> bool:
    """Tick off the waypoint if it is reached. Returns whether the mission is complete."""
    last = flight.waypoint == route.count - 1
    if last and route.view_steps:
        flight.viewed = flight.viewed + 1 if _off_view(flight, route) == 0 else 0
        return flight.viewed >= route.view_steps
    reached = _to_waypoint(flight, route) <= route.arrival_radius
    flight.waypoint += reached and not last
    return reached and last


@inline
def time_needed(flight: Record, route: Record, cruise_speed: float) -> float:
    """For the rest of the mission at cruise speed, s."""
    if route.view_steps and flight.waypoint == route.count - 1:
        distance = _off_view(flight, route)
    else:
        distance = _to_waypoint(flight, route) + route.points[flight.waypoint].beyond
    return distance / cruise_speed + (route.view_steps - flight.viewed) * DT
