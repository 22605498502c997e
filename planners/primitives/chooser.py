"""From `scene` observations to a policy's input, and from its choice of a primitive to the action."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hetenv import cache
from hetenv.aircraft.descent import Moments
from hetenv.core.entries import flat, record_of
from hetenv.jit.pinned import Pinned
from hetenv.overflight.goals import WAYPOINT
from hetenv.overflight.layout import SCENE_GROUND, SCENE_STATE, VEHICLE_COLUMNS, scene_vehicle_entries
from hetenv.overflight.mission import Mission
from hetenv.overflight.routes import MAX_WAYPOINTS, Edges
from hetenv.risk.ground import GroundMap, band_rates
from hetenv.risk.harm import HARM_PER_DEATH, harm_by_kind
from planners.mpc.autopilot import CONTROL_KNOT, DETOURS, PILOT
from planners.primitives.harm import USER, Ground
from planners.primitives.layout import FLIGHT_FEATURES, PRIMITIVE_FEATURES
from planners.primitives.library import COUNT, LIBRARY
from planners.primitives.rollout import Flights, Work, describe
from planners.scene import Observation

_STATE = [*SCENE_STATE, *(entry for entry in SCENE_GROUND if entry.name in ("unfilmed", "site"))]


def _frozen(value: Any) -> Any:
    """A named tuple with all its arrays read-only: those of a copy are not, and would need another compilation."""
    if isinstance(value, tuple):
        return type(value)(*map(_frozen, value))
    return cache.frozen(value) if isinstance(value, np.ndarray) else value


def _new_flights(mission: Any, count: int) -> Flights:
    others = sum(entry.size for entry in mission.fleet_entries()) if hasattr(mission, "uavs") else 0
    return Flights(
        scene=np.zeros(count, record_of(_STATE)),
        vehicles=np.zeros((count, len(VEHICLE_COLUMNS) + 1, mission.scene_vehicles), np.float32),
        company=np.zeros((count, others), np.float32),
        chosen=np.full(count, -1),
        climb=np.full(count, -1, np.float32),
        own=np.zeros(count, FLIGHT_FEATURES),
        primitives=np.zeros((count, COUNT), PRIMITIVE_FEATURES),
        actions=np.zeros((count, COUNT, 3), np.float32),
    )


def _new_work(missions: Sequence[Mission], ground: GroundMap, count: int) -> Work:
    own, parts = missions[0], len(ground.first_band) - 1
    arrival, fall = own.cruise_arrival(), own.fall_table().condensed()
    band_harm = (HARM_PER_DEATH * band_rates(ground.bands, arrival, own.body)[1]).astype(np.float32)
    sensors = (float(own.perception_radius), float(own.position_noise))
    return Work(
        flights=_new_flights(own, count),
        library=LIBRARY,
        goals=np.zeros((len(missions), parts, MAX_WAYPOINTS), WAYPOINT),
        known_goals=np.zeros((len(missions), parts), int),
        ground=Ground(ground, band_harm, harm_by_kind(arrival, own.body), arrival, own.body, *sensors),
        fall=fall,
        cruise_fall=float(fall.footprint((0, 0, own.cruise_height), (own.aircraft.cruise_speed, 0, 0)).speed),
        limits=own.aircraft.limits,
        gust=float(own.gust),
        separation=float(getattr(own, "separation", 0)),
        waypoints=np.zeros(MAX_WAYPOINTS, WAYPOINT),
        controls=np.zeros((COUNT, MAX_WAYPOINTS * (DETOURS + 1)), CONTROL_KNOT),
        pilots=np.zeros(COUNT, PILOT),
        users=np.zeros(own.scene_vehicles, USER),
        moments=np.zeros(len(Moments._fields), np.float32),
    )


class Chooser:
    """For `count` flights, which take the `missions` in turn, over the static map `ground`."""

    def __init__(self, missions: Sequence[Mission], ground: GroundMap, count: int = 1) -> None:
        if not missions[0].observe_ground:
            raise ValueError("A policy on the `scene` observation needs the setting observe_ground, as in -v1.")
        self._missions, self._work = missions, _new_work(missions, _frozen(ground), count)
        flights, self._pinned = self._work.flights, Pinned(self._work)
        self._describe, self._rows = self._pinned.entry_point(describe, 0), np.arange(len(flights.scene))
        self._features = (flat(flights.own), flat(flights.primitives))
        keys = ([entry.name for entry in entries] for entries in (_STATE, scene_vehicle_entries(self._missions[0])))
        self._inputs = list(zip(keys, (flat(flights.scene), flat(flights.vehicles)), strict=True))
        self._inputs += [(["company"], flights.company)] * bool(flights.company.size)

    def __reduce__(self) -> tuple[Any, ...]:
        flights = self._work.flights
        return Chooser, (self._missions, self._work.ground.map, len(self._rows)), (flights.chosen, flights.climb)

    def __setstate__(self, last_choice: tuple[np.ndarray, np.ndarray]) -> None:
        self._work.flights.chosen[:], self._work.flights.climb[:] = last_choice

    def features(self, observation: Observation) -> np.ndarray:
        """(flights, `layout.WIDTH`) float32, from one flight's observation or a batch."""
        for keys, buffer in self._inputs:
            np.concatenate([observation[key] for key in keys], -1, buffer[0 if observation["uav"].ndim == 1 else ...])
        for features in self._features:
            features.fill(0)
        index = 0
        while (index := self._describe(self._pinned.address, index)) < len(self._rows):
            self._learn_goals(index)
        return np.concatenate(self._features, axis=1)

    def actions(self, choices: Any) -> np.ndarray:
        """(flights, 3): what flies these primitives of the last `features` for the next 0.5 s."""
        flights = self._work.flights
        flights.chosen[:], flights.climb[:] = choices, flights.primitives["climb"][self._rows, choices]
        return flights.actions[self._rows, choices]

    def _learn_goals(self, index: int) -> None:
        scene, mission = self._work.flights.scene[index], index % len(self._missions)
        left, part, road = int(scene["counts"][0]), int(scene["site"][0]), Edges(*scene["road"][:2].tolist())
        points = scene["route"].reshape(-1, 3)[:left]
        self._work.goals[mission, part, :left] = self._missions[mission].waypoint_table(points, road)[::-1]
        self._work.known_goals[mission, part] = left
