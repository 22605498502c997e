"""The two missions over streets and squares."""

import math
from typing import ClassVar, Self

import numpy as np
import pydantic

from hetenv.overflight.goals import Goal
from hetenv.overflight.mission import MAX_HEIGHT, SHORTEST_DISTANCE
from hetenv.overflight.routes import Edges
from hetenv.settings import setting
from hetenv.traffic.recording import DT, Part, Recording
from hetenv.urban.places import crossings, walked_spots
from hetenv.urban.scene_mission import SceneMission

_ROUTES = 48  # per site
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
HEIGHT_TOLERANCE = 1.0  # m above `drop_height`
STEADY = 1.0  # m/s, while a parcel is lowered


class Transit(SceneMission):
    """Cross the scene by any route, and stop on its other side."""

    default_traffic: ClassVar[str] = "crossroads"

    distance: float = setting(150.0, "The greatest length of a default route, m", ge=SHORTEST_DISTANCE, le=2000)
    spare_time: float = setting(20.0, "The deadline less the time of a direct flight, s", ge=1, le=600)
    arrival_speed: float | None = setting(
        0.5, "The speed below which it is at rest, m/s; None: it need not stop", ge=0.1
    )

    def plans(self, recording: Recording, part: Part) -> list[list[tuple[float, float]]]:
        ends = crossings(recording, part, _ROUTES, (SHORTEST_DISTANCE, self.distance))
        return [[(point.real, point.imag) for point in pair] for pair in ends.tolist()]

    def goal(self, remaining: int, road: Edges) -> Goal:
        return Goal(radius=self.arrival_radius, max_speed=math.inf if remaining else self.arrival_speed or math.inf)


class Drop(SceneMission):
    """Come to a spot where people walk, hold low above it to lower a parcel, and leave."""

    default_legs: ClassVar[int] = 2

    cruise_height: float = setting(20.0, "Height at which it comes and leaves, m")
    min_height: float = setting(5.0, "Floor of the airspace, m", ge=5)
    max_height: float = setting(40.0, "Ceiling of the airspace, m", le=MAX_HEIGHT)
    spare_time: float = setting(30.0, "The deadline less the time of a direct flight and the hold, s", ge=1, le=600)
    approach: float = setting(
        30.0, "Distance from the start to the spot, and from there to the exit, m", ge=10, le=1000
    )
    drop_height: float = setting(6.0, "Height of the hold, m; up to 1 m more will do")
    drop_radius: float = setting(1.0, "Greatest horizontal distance from the spot in the hold, m", ge=0.3, le=20)
    drop_time: float = setting(5.0, "How long the hold must last without a break, s", ge=DT, le=120)

    def plans(self, recording: Recording, part: Part) -> list[list[tuple[float, ...]]]:
        spots, courses = walked_spots(recording, part, _ROUTES)
        turns = np.exp(1j * _GOLDEN_ANGLE * np.arange(_ROUTES))
        starts, exits = spots + self.approach * courses * turns, spots + self.approach * courses * turns**3
        return [
            [(start.real, start.imag), (spot.real, spot.imag, self.drop_height), (end.real, end.imag)]
            for start, spot, end in zip(starts.tolist(), spots.tolist(), exits.tolist(), strict=True)
        ]

    def goal(self, remaining: int, road: Edges) -> Goal:
        if remaining != 1:
            return super().goal(remaining, road)
        highest = self.drop_height + HEIGHT_TOLERANCE
        return Goal(radius=self.drop_radius, hold=self.drop_time, z_max=highest, max_speed=STEADY)

    @pydantic.model_validator(mode="after")
    def _can_drop(self) -> Self:
        self._check_heights([self.drop_height])
        if self.waypoints and (len(self.waypoints) < 3 or self.waypoints[-2][2] > self.drop_height + HEIGHT_TOLERANCE):
            raise ValueError(
                "waypoints: a drop needs a start, a spot and an exit. The spot is the last but one, at drop_height."
            )
        return self
