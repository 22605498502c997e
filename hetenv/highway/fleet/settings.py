"""A fleet's settings: those of its missions, and how its UAVs keep apart."""

import math
from collections.abc import Sequence
from typing import Any, Self

import pydantic

from hetenv.core.entries import Entry, signed
from hetenv.highway.missions import Delivery, Emergency, Inspection
from hetenv.overflight.mission import Mission
from hetenv.settings import setting, unknown
from hetenv.traffic.recording import DT

MAX_UAVS = 256
MISSIONS = ("inspection", "delivery", "emergency")
NEIGHBOUR = ("present", "dx", "dy", "dz", "dvx", "dvy", "dvz")


class FleetSettings(Mission):
    """What a fleet adds to the settings of each UAV's mission."""

    uavs: int = setting(4, "Size of the fleet", ge=1, le=MAX_UAVS)
    separation: float = setting(10.0, "Two UAVs nearer than this have lost separation, m", ge=0, le=50)
    collision_distance: float = setting(2.0, "Two UAVs nearer than this collide, m; 0: never", ge=0, le=50)
    separation_weight: float = setting(5.0, "Reward lost per second without separation", ge=0, le=1e6)
    collision_weight: float = setting(20.0, "Reward lost in a collision, beyond a failed mission's", ge=0, le=1e6)
    neighbours: int = setting(4, "How many other UAVs each one observes, the nearest first", ge=1, le=32)
    radio_delay: float = setting(0.0, "Time that a message takes, s; rounded up to whole steps", ge=0, le=10)
    radio_loss: float = setting(0.0, "The chance that a message does not reach a given UAV", ge=0, le=1)

    @property
    def radio_delay_steps(self) -> int:
        """The steps after which a message has arrived."""
        return math.ceil(round(self.radio_delay / DT, 6))

    @property
    def mission(self) -> str:
        return super().mission.removeprefix("fleet")

    @property
    def task_name(self) -> str:
        return "fleet" if self.uavs > 1 else self.mission

    def fleet_entries(self) -> list[Entry]:
        """What a UAV observes beyond what it would alone. In a fleet of one that is nothing."""
        slots, limits = self.neighbours, self.aircraft.limits
        entries = [
            Entry("mission", f"1 for its own of {', '.join(MISSIONS)}", "", 0, 1, len(MISSIONS)),
            signed("neighbour_present", "1 for each of the nearest UAVs in range; an empty slot is 0", "", 1, slots),
            signed("neighbour_dx", "Their places, from the UAV", "m", 80, slots),
            signed("neighbour_dy", "The same across the road", "m", 80, slots),
            signed("neighbour_dz", "The same upwards", "m", 30, slots),
            signed("neighbour_dvx", "Their velocities less the UAV's", "m/s", 2 * limits.speed, slots),
            signed("neighbour_dvy", "The same across the road", "m/s", 2 * limits.speed, slots),
            signed("neighbour_dvz", "The same upwards", "m/s", 2 * limits.climb, slots),
        ]
        return entries if self.uavs > 1 else []

    def entries(self) -> list[Entry]:
        return [*super().entries(), *self.fleet_entries()]

    @pydantic.model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.collision_distance > self.separation:
            raise ValueError(f"collision_distance {self.collision_distance:g} is above separation {self.separation:g}.")
        return self


class FleetInspection(FleetSettings, Inspection):
    """One UAV's inspection in a fleet."""


class FleetDelivery(FleetSettings, Delivery):
    """One UAV's delivery in a fleet."""


class FleetEmergency(FleetSettings, Emergency):
    """One UAV's emergency in a fleet."""


_KINDS: dict[str, Any] = dict(zip(MISSIONS, (FleetInspection, FleetDelivery, FleetEmergency), strict=True))


def mission_names(mission: str | Sequence[str]) -> list[str]:
    """From `mixed`, a name, or several in a list or between commas."""
    asked = mission.split(",") if isinstance(mission, str) else mission if isinstance(mission, Sequence) else [mission]
    names = [
        str(name).strip().lower().removeprefix("hetenv/").removesuffix("-v0").removesuffix("-v1") for name in asked
    ]
    if names == ["mixed"]:
        return list(MISSIONS)
    for name in names or [""]:
        if name not in MISSIONS:
            raise ValueError(unknown("mission", name, (*MISSIONS, "mixed")))
    return names


def setting_names(mission: str | Sequence[str]) -> list[str]:
    """All settings of a fleet that flies these missions."""
    return list(dict.fromkeys(name for each in mission_names(mission) for name in _KINDS[each].model_fields))


def settings_of_each(mission: str | Sequence[str], settings: dict[str, Any]) -> list[FleetSettings]:
    """Per UAV. They take the missions in turn, and each mission takes the settings that it knows."""
    kinds = [_KINDS[name] for name in mission_names(mission)]
    known = setting_names(mission)
    for name in settings.keys() - known:
        raise ValueError(unknown("setting", name, known))
    made = {kind: kind(**{name: settings[name] for name in settings.keys() & kind.model_fields}) for kind in kinds}
    return [made[kinds[uav % len(kinds)]] for uav in range(made[kinds[0]].uavs)]
