"""The `scene` observation with names."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hetenv.aircraft.motion import Fence, Vector
from hetenv.overflight.layout import BEHAVIOUR
from hetenv.traffic.recording import DT, Vehicles

Observation = Mapping[str, np.ndarray]
_VEHICLE_KEYS = tuple(f"vehicle_{name}" for name in Vehicles._fields if name not in BEHAVIOUR)


class Road(NamedTuple):
    """The mission's carriageway, m."""

    right_edge: float
    left_edge: float
    x_from: float  # of the observed stretch, as far as it lies in range
    x_to: float


class Scene(NamedTuple):
    """SI units, in the road's frame."""

    position: Vector
    velocity: Vector
    acceleration: Vector
    wind: tuple[float, float]
    time: float  # flown
    time_left: float
    view_left: float
    waypoints: np.ndarray  # (still to reach, 3)
    fence: Fence
    road: Road
    cars: Vehicles
    style: np.ndarray
    kind: np.ndarray  # indices into `hetenv.traffic.kinds.KINDS`; all cars unless the ground is observed
    part: int  # of the environment's `ground_map`
    road_width: float  # of all recorded carriageways
    unfilmed: float  # road behind the UAV that its camera has yet to film

    @classmethod
    def of(cls, observation: Observation) -> "Scene":
        """From one environment's `scene` observation."""
        waypoints, cars = map(int, observation["counts"].tolist())
        time, time_left, view_left = observation["clock"].tolist()
        position, velocity, acceleration = map(tuple, observation["uav"].reshape(3, 3).tolist())
        behaviour = observation["vehicle_behaviour"].reshape(len(BEHAVIOUR), -1)[:, :cars]
        road = Road(*observation["road"].tolist())
        part, road_width, unfilmed, kind = 0, road.left_edge - road.right_edge, 0.0, np.zeros(cars, np.float32)
        if "site" in observation:
            (part, road_width), unfilmed = observation["site"].tolist(), observation["unfilmed"].item()
            kind = observation["vehicle_kind"][:cars]
        return cls(
            position=position,
            velocity=velocity,
            acceleration=acceleration,
            wind=tuple(observation["wind"].tolist()),
            time=round(time, 1),
            time_left=round(time_left, 1),
            view_left=view_left,
            waypoints=observation["route"].reshape(-1, 3)[:waypoints].astype(float),
            fence=Fence(*observation["fence"].tolist()),
            road=road,
            cars=Vehicles(*(observation[key][:cars] for key in _VEHICLE_KEYS), *behaviour),
            style=observation["vehicle_style"][:cars],
            kind=kind,
            part=int(part),
            road_width=road_width,
            unfilmed=unfilmed,
        )


def step_of(observation: Observation) -> int:
    """Steps flown in this episode."""
    return round(observation["clock"].item(0) / DT)
