"""The settings of the road environments. Each is a keyword argument of `gym.make`."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

import pydantic

from hetenv.aircraft.limits import Aircraft
from hetenv.core.entries import Entry
from hetenv.risk.features import MAX_IN_VIEW
from hetenv.settings import Settings, setting
from hetenv.traffic.recording import DT, Split

MAX_WAYPOINTS = 16
MAX_HEIGHT = 300.0  # m
SHORTEST_DISTANCE = 30  # m
Seconds = Annotated[float, pydantic.Field(ge=DT, le=15)]
Metres = Annotated[float, pydantic.Field(ge=-20_000, le=20_000)]


class RoadSettings(Settings):
    mission: ClassVar[str]

    split: Split = setting("all", "The times of each part that flights use")
    observation: Literal["vector", "grid", "scene"] = setting("vector", "The form of the observation")
    aircraft: Aircraft = setting(Aircraft(), "The UAV, as an `Aircraft` or a dict of its settings")
    waypoints: tuple[tuple[Metres, Metres, Metres], ...] | None = setting(
        None,
        "Your own route, the start first: (x from the start, y from the road's centre line, height), m",
        min_length=2,
        max_length=MAX_WAYPOINTS,
    )
    cruise_height: float = setting(90.0, "Height of the default route, m")
    min_height: float = setting(50.0, "Floor of the airspace, m", ge=10)
    max_height: float = setting(120.0, "Ceiling of the airspace, m", le=MAX_HEIGHT)
    max_wind: float = setting(3.0, "The mean wind is uniform up to this speed, from any direction, m/s", ge=0, le=15)
    gust: float = setting(2.0, "Standard deviation of a fall's gust in each horizontal axis, m/s", ge=0, le=6)

    perception_radius: float = setting(150.0, "How far the UAV sees, horizontally, m", ge=30, le=500)
    position_noise: float = setting(0.0, "Standard deviation of a detection's x and y, m", ge=0, le=3)
    miss_rate: float = setting(0.0, "Chance that a vehicle is missed in a step", ge=0, le=0.9)
    model: Path | None = setting(None, "A folder that `hetenv fit` wrote; None: the shipped models")
    rules: str | Path = setting("principles", "The fuzzy rule base: `principles`, `learned` or a file")
    field_times: tuple[Seconds, ...] = setting(
        (1.0, 3.0, 5.0), "Times ahead that the field samples, s", min_length=1, max_length=10
    )
    field_weight: float = setting(0.5, "Weight of those times against the present: Eq. 11's λ", ge=0, le=1)
    field_period: Seconds = setting(0.5, "Time between refreshes of the field, s")
    grid_cell: float = setting(4.0, "Side of a cell of the `grid` observation, m", ge=0.5, le=25)
    scene_vehicles: int = setting(160, "Slots of the `scene` observation; the nearest are kept", ge=1, le=MAX_IN_VIEW)

    cost_weight: float = setting(5.0, "Reward lost per second of exposure", ge=0, le=1e6)
    roughness_weight: float = setting(0.003, "Reward lost per second and (m/s²)² of acceleration", ge=0, le=1e6)
    fence_weight: float = setting(2.0, "Reward lost per second of pushing at the fence by 3 m/s or more", ge=0, le=1e6)
    lateness_weight: float = setting(
        3.0, "Reward lost per second that the spare time sinks below 2.5 s, or 4.5 s without gates", ge=0, le=1e6
    )

    @property
    def task_name(self) -> str:
        return self.mission

    def entries(self) -> list[Entry]:
        """Of the `vector` observation."""
        from hetenv.overflight.layout import vector_entries

        return vector_entries(self)

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        for height in [point[2] for point in self.waypoints] if self.waypoints else [self.cruise_height]:
            if not self.min_height <= height <= self.max_height:
                raise ValueError(
                    f"The route's height of {height:g} m is outside the airspace, from min_height {self.min_height:g} "
                    f"to max_height {self.max_height:g}."
                )
        if sorted(set(self.field_times)) != list(self.field_times):
            raise ValueError("field_times must ascend.")
        return self


class InspectionSettings(RoadSettings):
    mission = "inspection"

    distance: float = setting(380.0, "Length of the default route, m", ge=SHORTEST_DISTANCE, le=20_000)
    deadline_factor: float = setting(1.2, "The deadline as a multiple of the time at cruise speed", ge=1, le=10)


class DeliverySettings(RoadSettings):
    mission = "delivery"

    spare_time: float = setting(15.0, "The deadline less the time of a direct flight, s", ge=1, le=600)
    arrival_radius: float = setting(5.0, "Horizontal distance at which a waypoint is reached, m", ge=2, le=50)


class EmergencySettings(DeliverySettings):
    mission = "emergency"

    spare_time: float = setting(10.0, "The deadline less the time of a direct flight and the viewing, s", ge=1, le=600)
    view_range: float = setting(100.0, "Longest line of sight to the incident, m", ge=20, le=500)
    view_time: float = setting(10.0, "How long the incident must stay in view without a break, s", ge=DT, le=600)
    time_weight: float = setting(0.2, "Reward lost per second", ge=0, le=1e6)
