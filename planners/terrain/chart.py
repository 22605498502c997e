"""The space in which a planner may draw straight legs."""

from typing import NamedTuple

from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import inline
from hetenv.terrain.airspace import Airspace, Limits, is_open
from hetenv.terrain.scenarios import Area

_STEEPEST, _INSIDE = 0.995, 0.05  # of the UAV's own; scales kept from the edge of the mission's area


class Chart(NamedTuple):
    airspace: Airspace
    area: Area
    gradient: float  # the steepest
    margin: float  # m, kept from the floor and the ceiling
    scale: float
    ceiling: float  # m above bare ground

    @classmethod
    def of(cls, airspace: Airspace, limits: Limits, ceiling: float, fence: list[float], margin: float) -> "Chart":
        edge = _INSIDE * limits.scale + max(margin, 0)
        area = Area(fence[0] + edge, fence[1] - edge, fence[2] + edge, fence[3] - edge)
        return cls(airspace, area, _STEEPEST * limits.gradient, float(margin), limits.scale, float(ceiling))


@inline
def holds(chart: Chart, place: Vector) -> bool:
    return chart.area.x_min <= place[0] <= chart.area.x_max and chart.area.y_min <= place[1] <= chart.area.y_max


@inline
def is_leg(chart: Chart, start: Vector, end: Vector) -> bool:
    """Whether the UAV can fly straight between two places of the map, with its clearance."""
    return is_open(chart.airspace, chart.airspace.floor, chart.gradient, start, end, chart.margin)
