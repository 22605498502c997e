"""The free space in which a planner may draw straight legs."""

from typing import NamedTuple

from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import inline
from hetenv.terrain.airspace import Airspace, Limits, is_open
from hetenv.terrain.scenarios import Area

_STEEPEST, _INSIDE = 0.995, 0.05  # of the UAV's own; scales kept from the edge of the mission's area


class FreeSpace(NamedTuple):
    """Where a path may run: within `area`, between the airspace's floor and ceiling, and no steeper than `gradient`."""

    airspace: Airspace
    area: Area
    gradient: float  # the steepest
    margin: float  # m, kept from the floor and the ceiling
    scale: float
    ceiling: float  # m above bare ground

    @classmethod
    def of(cls, airspace: Airspace, limits: Limits, ceiling: float, fence: list[float], margin: float) -> "FreeSpace":
        """The free space of a UAV with `limits` inside `fence`: the lowest and highest x, then y, m.

        `ceiling` is the setting, in m above bare ground. `margin` is kept from floor, ceiling and fence, m.
        """
        edge = _INSIDE * limits.scale + max(margin, 0)
        area = Area(fence[0] + edge, fence[1] - edge, fence[2] + edge, fence[3] - edge)
        return cls(airspace, area, _STEEPEST * limits.gradient, float(margin), limits.scale, float(ceiling))


@inline
def in_area(space: FreeSpace, place: Vector) -> bool:
    """Whether `place` lies within the area, whatever its altitude."""
    return space.area.x_min <= place[0] <= space.area.x_max and space.area.y_min <= place[1] <= space.area.y_max


@inline
def is_flyable(space: FreeSpace, start: Vector, end: Vector) -> bool:
    """Whether the UAV can fly straight between two places of the map, with its clearance."""
    return is_open(space.airspace, space.airspace.floor, space.gradient, start, end, space.margin)
