"""The sampling planner's settings. The paper prints few of them; docs/papers.md says where each comes from."""

from pathlib import Path
from typing import Any, Literal, Self

from hetenv.forecasting.interface import setting_type
from hetenv.settings import Settings, setting

Forecaster: Any = setting_type("personalized", "unified")
_HIGHWAY_HEIGHT, _SCALED = 90.0, ("soft_radius", "hard_radius", "max_raise")


class SamplingSettings(Settings):
    """What `risk-adaptive`, `risk-blind` and `unified-fvd` can be set to. Equations are the highway paper's."""

    forecast: Forecaster = setting("personalized", "FVD's parameters, `personalized` or `unified`, or any forecaster")
    frozen_risk: float | None = setting(None, "If set, the risk score at which the weights stay", ge=0, le=1)
    freeze_all: bool = setting(False, "Use `frozen_risk` in sampling and waypoint raising too")
    guidance: Literal["network", "geometry", "wide"] = setting(
        "network", "What guesses the manoeuvre; `wide` searches without a guess"
    )
    network: Path | None = setting(None, "A file that `hetenv train maneuver` wrote; None: the shipped one")
    period: float = setting(0.5, "Time between replans, s", ge=0.1, le=2)
    cooperate: bool = setting(True, "In a fleet, share plans and keep clear of the others'")

    raise_threshold: float = setting(0.3, "Eq. 13's R_th", ge=0, lt=1)
    max_raise: float = setting(39.0, "Eq. 13's Δh_max, m", ge=0, le=250)

    durations: int = setting(5, "Eq. 15's N_T", ge=1, le=51)
    laterals: int = setting(5, "Eq. 16's N_d", ge=1, le=51)
    verticals: int = setting(7, "Number of heights in Eq. 18", ge=1, le=51)
    duration_spread: float = setting(0.12, "Eq. 15's δT at low risk; it halves at high risk", ge=0, le=0.9)
    lateral_margin: float = setting(3.0, "Eq. 17's d_safe, m", ge=0, le=50)
    vertical_spread: float = setting(
        1.5, "Eq. 18's δz−, m; δz+ grows from it to three times as much with risk", ge=0, le=50
    )

    soft_radius: float = setting(92.0, "Eq. 21's d_safe, m", ge=0, le=500)
    hard_radius: float = setting(45.0, "Eq. 28's d_safe, m", ge=0, le=500)
    task_weight: float = setting(10.0, "Eq. 19's w_task", ge=0, le=1e6)
    smooth_weight: float = setting(50.0, "Eq. 19's w_smooth", ge=0, le=1e6)
    safe_base: float = setting(1.5, "Eq. 25's W_safe,base", ge=0, le=1e6)
    safe_max: float = setting(4.5, "Eq. 25's W_safe,max", ge=0, le=1e6)
    efficiency_base: float = setting(0.8, "Eq. 26's W_eff,base", ge=0, le=1e6)
    altitude_base: float = setting(1.0, "Eq. 27's W_alt,base", ge=0, le=1e6)
    steepness: float = setting(12.0, "Eq. 25's k", ge=0, le=100)
    risk_midpoint: float = setting(0.3, "Eq. 25's R_mid", ge=0, le=1)

    def over_scene(self, cruise_height: float) -> Self:
        """With the defaults for a street scene that is flown over at this height, m. What the user set is kept.

        The lengths that were chosen for a highway's 90 m shrink in proportion, or no candidate would clear the
        traffic. The shipped network has only seen highways, so geometry guesses.
        """
        scaled = {name: getattr(self, name) * cruise_height / _HIGHWAY_HEIGHT for name in _SCALED}
        defaults = scaled | ({} if self.network else {"guidance": "geometry"})
        return self.model_copy(update={name: defaults[name] for name in defaults.keys() - self.model_fields_set})
