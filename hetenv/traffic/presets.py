"""The settings of simulated traffic, and its two presets."""

from typing import Any, Self

import pydantic

from hetenv.settings import Settings, setting

MAX_LANE_KM_HOURS = 20.0  # about the row limit of a recording, when congested


class SimulatedTraffic(Settings):
    """The keywords of `load_traffic` for `congested` and `light`. The defaults are those of `congested`."""

    lanes: int = setting(5, "Lanes, all in one direction", ge=1, le=12)
    length: float = setting(640.0, "Observed length, m", ge=100, le=50_000)
    duration: float = setting(900.0, "Length in time, s", ge=1, le=36_000)
    flow: float = setting(1900.0, "Vehicles that arrive, per hour and lane; those without room wait", ge=20, le=3000)
    speed_limit: float = setting(29.0, "Top speed of a standard driver, m/s", ge=3, le=45)
    bottleneck_speed: float | None = setting(16.0, "Mean speed just past the road's end, m/s; None: free", ge=0.5)
    style_mix: tuple[pydantic.NonNegativeFloat, pydantic.NonNegativeFloat, pydantic.NonNegativeFloat] = setting(
        (0.343, 0.506, 0.151), "Shares of conservative, standard and aggressive drivers"
    )
    seed: int = setting(0, "Seed of the simulation", ge=0, le=2**32)

    @pydantic.model_validator(mode="after")
    def _feasible(self) -> Self:
        if not sum(self.style_mix):
            raise ValueError("style_mix needs a share above 0.")
        if self.lanes * self.length / 1000 * self.duration / 3600 > MAX_LANE_KM_HOURS:
            raise ValueError(f"lanes × length × duration passes the limit of {MAX_LANE_KM_HOURS:g} lane-km-hours.")
        return self


PRESETS: dict[str, dict[str, Any]] = {"congested": {}, "light": {"flow": 700.0, "bottleneck_speed": None}}
