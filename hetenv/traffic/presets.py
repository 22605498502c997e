"""The settings of simulated traffic, and its two presets."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import pydantic

from hetenv.settings import Settings, setting

MEDIAN = 3.0  # m between two carriageways, simulated or assumed
MAX_LANE_KM_HOURS = 20.0  # about the row limit of a recording, when congested


class SimulatedTraffic(Settings):
    """The keywords of `load_traffic` for `congested` and `light`. The defaults are those of `congested`."""

    lanes: int = setting(5, "Lanes of each direction", ge=1, le=12)
    length: float = setting(640.0, "Observed length, m", ge=100, le=50_000)
    duration: float = setting(900.0, "Length in time, s", ge=1, le=36_000)
    flow: float = setting(1900.0, "Vehicles that arrive, per hour and lane; those without room wait", ge=20, le=3000)
    speed_limit: float = setting(29.0, "Top speed of a standard driver, m/s", ge=3, le=45)
    bottleneck_speed: float | None = setting(16.0, "Mean speed just past the road's end, m/s; None: free", ge=0.5)
    style_mix: tuple[pydantic.NonNegativeFloat, pydantic.NonNegativeFloat, pydantic.NonNegativeFloat] = setting(
        (0.343, 0.506, 0.151), "Shares of conservative, standard and aggressive drivers"
    )
    oncoming: Literal["left", "right", "none"] = setting(
        "left", "The side of a second carriageway, as wide and as busy"
    )
    motorcycle_share: float = setting(0.02, "Of the vehicles; 4% are trucks", ge=0, le=0.9)
    seed: int = setting(0, "Seed of the simulation", ge=0, le=2**32)

    @pydantic.model_validator(mode="after")
    def _feasible(self) -> Self:
        if not sum(self.style_mix):
            raise ValueError("style_mix needs a share above 0.")
        lanes = self.lanes * (1 + (self.oncoming != "none"))
        if lanes * self.length / 1000 * self.duration / 3600 > MAX_LANE_KM_HOURS:
            raise ValueError(
                f"lanes × length × duration passes the limit of {MAX_LANE_KM_HOURS:g} lane-km-hours, oncoming lanes "
                "included."
            )
        return self

    def adapted(self, wishes: Mapping[str, Any]) -> Self:
        """With those of an environment's `wishes` in place of the settings that were left at their defaults."""
        fields = type(self).model_fields
        return type(self)(**dict(self) | {k: v for k, v in wishes.items() if getattr(self, k) == fields[k].default})


PRESETS: dict[str, dict[str, Any]] = {"congested": {}, "light": {"flow": 700.0, "bottleneck_speed": None}}
