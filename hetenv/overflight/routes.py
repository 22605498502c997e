"""A mission's routes: as it declares them, and as the table that kernels read."""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.motion import FENCE, Fence
from hetenv.jit.decorators import record_type
from hetenv.overflight.goals import WAYPOINT
from hetenv.traffic.recording import DT

MAX_WAYPOINTS = 16


class Edges(NamedTuple):
    """The y of the edges of the carriageway that a mission is flown over, m."""

    right_edge: float
    left_edge: float
    beyond_right: float = 0.0
    """How far other carriageways reach beyond the right edge, m."""
    beyond_left: float = 0.0
    """And beyond the left."""

    @property
    def centre(self) -> float:
        """The y of its centre line, m."""
        return (self.right_edge + self.left_edge) / 2

    @property
    def width(self) -> float:
        """From edge to edge, m."""
        return self.left_edge - self.right_edge


class Route(NamedTuple):
    """One way that a scenario can go. x counts from the flight's start, and y is the road's."""

    points: np.ndarray
    """(waypoints, 3), m, the start first."""
    fence: Fence
    """The airspace, which the UAV cannot leave."""
    direct_time: float
    """Of a flight at cruise speed, holding included, s."""
    deadline: float
    """s."""
    start_speed: float = 0.0
    """Along the road, m/s."""
    time_weight: float = 0.0
    """Reward lost per second."""
    weaving_weight: float = 0.0
    """Cost per second, unit of the road's vehicle cover and (m/s²)² across the road."""

    @property
    def deadline_steps(self) -> int:
        """The deadline, rounded up to whole steps."""
        return int(np.ceil(self.deadline / DT - 1e-9))


# A route over one part of a recording. `sight` is the least of its goals', and `points[0]` is the start. The recorded
# carriageways lie from `tracked_right` to `tracked_left`, and are `tracked_width` wide without their medians.
ROUTE = record_type(
    [
        *FENCE,
        *((name, np.float64) for name in (*Edges._fields, "start_speed", "time_weight", "weaving_weight", "sight")),
        *((name, np.float64) for name in ("tracked_right", "tracked_left", "tracked_width", "failure_cost")),
        *((name, np.int64) for name in ("part", "deadline", "count", "hold_steps")),
        ("points", WAYPOINT, MAX_WAYPOINTS),
    ]
)


def route_record(route: Route, waypoints: np.ndarray, road: Edges, **others: float) -> np.ndarray:
    """A ROUTE record, shape (1,). `waypoints` are the WAYPOINT records after the start; `others` the other fields."""
    record = np.zeros(1, ROUTE)
    values = route.fence._asdict() | road._asdict() | others | {"count": len(route.points)}
    values |= {name: getattr(route, name) for name in ("start_speed", "time_weight", "weaving_weight")}
    values |= {"deadline": route.deadline_steps, "sight": waypoints["sight"].min()}
    for name, value in (values | {"hold_steps": waypoints["hold_steps"].sum()}).items():
        record[name] = value
    record["points"][0, 1 : len(route.points)] = waypoints
    for axis, value in zip("xyz", route.points[0], strict=True):
        record["points"][axis][0, 0] = value
    return record
