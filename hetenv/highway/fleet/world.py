"""What the fleet's kernels read beyond the road's `World`. Its flights are whole fleets, one after another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetenv.core.entries import scaling
from hetenv.highway.fleet.settings import MISSIONS, FleetSettings
from hetenv.highway.missions import routes
from hetenv.overflight.scenarios import Placement
from hetenv.overflight.world import State, World

SEAT = np.dtype([*((name, np.int64) for name in ("mission", "room", "first_route", "variants")), ("lead", np.float64)])
_LEAD = {"inspection": 150.0, "delivery": 0.0, "emergency": 150.0}  # m from a start to where the missions meet


class Spacing(NamedTuple):
    separation: float
    collision_distance: float
    separation_weight: float
    collision_weight: float
    neighbours: int


class Fleet(NamedTuple):
    road: World  # first, so that the kernels of single flights can be called with it
    spacing: Spacing
    seats: np.ndarray  # SEAT, per UAV
    rooms: np.ndarray  # as `Placement.rooms`
    scales: tuple[np.ndarray, np.ndarray]  # of `State.company`

    @property
    def state(self) -> State:
        return self.road.state


def distinct(each: Sequence[FleetSettings]) -> list[FleetSettings]:
    return list({settings.mission: settings for settings in each}.values())


def build_fleet(road: World, each: Sequence[FleetSettings], placement: Placement) -> Fleet:
    settings, parts, seats, first_route = each[0], placement.recording.parts, {}, 0
    for room, own in enumerate(distinct(each)):
        variants = len(routes(own, parts[0]))
        seats[own.mission] = (MISSIONS.index(own.mission), room, first_route, variants, _LEAD[own.mission])
        first_route += variants * len(parts)
    return Fleet(
        road,
        Spacing(*(getattr(settings, name) for name in Spacing._fields)),
        np.array([seats[own.mission] for own in each], SEAT),
        np.ascontiguousarray(placement.rooms),
        scaling(settings.fleet_entries()),
    )
