"""What the fleet's kernels read beyond the road's `World`. Its flights are whole fleets, one after another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetenv.core.entries import scaling
from hetenv.highway.fleet.settings import MISSIONS, FleetSettings
from hetenv.jit.decorators import record_type
from hetenv.overflight.scenarios import Placement
from hetenv.overflight.world import State, World

# One UAV of a fleet: its mission, that mission's row of `start_ranges` and its routes, and its `meeting_distance`.
MEMBER = record_type(
    [*((name, np.int64) for name in ("mission", "range", "first_route", "variants")), ("lead", np.float64)]
)


class Spacing(NamedTuple):
    """The settings by which UAVs keep apart."""

    separation: float
    collision_distance: float
    separation_weight: float
    collision_weight: float
    neighbours: int


class Fleet(NamedTuple):
    """The one argument of the fleet's kernels."""

    road: World  # first, so that the kernels of single flights can be called with it
    spacing: Spacing
    members: np.ndarray  # MEMBER, per UAV
    start_ranges: np.ndarray  # as `Placement.start_ranges`
    scales: tuple[np.ndarray, np.ndarray]  # of `State.neighbours`

    @property
    def state(self) -> State:
        """All that changes."""
        return self.road.state


def distinct(each: Sequence[FleetSettings]) -> list[FleetSettings]:
    """The settings of each mission that the fleet flies, once."""
    return list({settings.mission: settings for settings in each}.values())


def build_fleet(road: World, each: Sequence[FleetSettings], placement: Placement) -> Fleet:
    """`each` holds the settings of every UAV."""
    settings, parts, members, first_route = each[0], placement.recording.parts, {}, 0
    for row, own in enumerate(distinct(each)):
        variants = len(own.routes_over(placement.recording, parts[0]))
        members[own.mission] = (MISSIONS.index(own.mission), row, first_route, variants, own.meeting_distance)
        first_route += variants * len(parts)
    return Fleet(
        road,
        Spacing(*(getattr(settings, name) for name in Spacing._fields)),
        np.array([members[own.mission] for own in each], MEMBER),
        np.ascontiguousarray(placement.start_ranges),
        scaling(settings.fleet_entries()),
    )
