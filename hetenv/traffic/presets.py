"""The settings of simulated traffic, and its presets."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self

import pydantic

from hetenv.settings import Settings, setting
from hetenv.traffic.recording import TRAIN_SHARE

MEDIAN = 3.0  # m between two carriageways, simulated or assumed
MAX_LANE_KM_HOURS = 20.0  # about the row limit of a recording, when congested
# A simulation's seed holds the setting `seed` in its lowest bits, and above them each of these in bits of its own.
ONCOMING_SEED, _DRAW_SEED, _HELD_OUT_SEED = 2**36, 2**37, 2**56


class Draw(NamedTuple):
    """One run of the simulation, which becomes one part."""

    seed: int
    split: str  # as in `Part`


class SimulatedTraffic(Settings):
    """The keywords of `load_traffic` for a simulated road. The defaults are those of `congested`."""

    lanes: int = setting(5, "Lanes of each direction", ge=1, le=12)
    length: float = setting(640.0, "Observed length, m", ge=100, le=50_000)
    duration: float = setting(900.0, "Length in time of each draw, s", ge=1, le=36_000)
    flow: float = setting(1900.0, "Vehicles that arrive, per hour and lane; those without room wait", ge=20, le=3000)
    speed_limit: float = setting(29.0, "Top speed of a standard driver, m/s", ge=3, le=45)
    bottleneck_speed: float | None = setting(16.0, "Mean speed just past the road's end, m/s; None: free", ge=0.5)
    wave_period: float = setting(70.0, "Mean time between the bottleneck's chokes, s", ge=20, le=1000)
    wave_depth: float = setting(
        1.0, "How hard it chokes. 0: never; 1: to 10–80% of its mean speed; more: at times to a halt", ge=0, le=2
    )
    damping: float = setting(
        1.0, "Factor on drivers' response to the leader's speed. Below about 2.5, waves grow as they travel", ge=1, le=5
    )
    headway_drift: float = setting(
        0.0, "Standard deviation of the slow changes in the spacing that a driver keeps, as a share of it", ge=0, le=0.3
    )
    style_mix: tuple[pydantic.NonNegativeFloat, pydantic.NonNegativeFloat, pydantic.NonNegativeFloat] = setting(
        (0.343, 0.506, 0.151), "Shares of conservative, standard and aggressive drivers"
    )
    oncoming: Literal["left", "right", "none"] = setting(
        "left", "The side of a second carriageway, as wide and as busy"
    )
    motorcycle_share: float = setting(0.02, "Of the vehicles; 4% are trucks", ge=0, le=0.9)
    seed: int = setting(0, "Seed of the simulation", ge=0, le=2**32)
    draws: int | None = setting(
        None,
        "Independent runs, each a part. The first 70% are the `train` split and the rest `test`. None: one run, split "
        "by time",
        ge=1,
        le=2000,
    )

    @pydantic.model_validator(mode="after")
    def _feasible(self) -> Self:
        if not sum(self.style_mix):
            raise ValueError("style_mix needs a share above 0.")
        lanes = self.lanes * (1 + (self.oncoming != "none"))
        if lanes * self.length / 1000 * self.duration / 3600 * len(self.each_draw()) > MAX_LANE_KM_HOURS:
            raise ValueError(
                f"lanes × length × duration × draws passes the limit of {MAX_LANE_KM_HOURS:g} lane-km-hours, oncoming "
                "lanes included."
            )
        return self

    def each_draw(self) -> list[Draw]:
        """The runs to simulate. A draw's seed does not depend on how many there are."""
        if self.draws is None:
            return [Draw(self.seed, "")]
        train = max(round(TRAIN_SHARE * self.draws), 1)
        return [Draw(self.seed + (n + 1) * _DRAW_SEED, "train" if n < train else "test") for n in range(self.draws)]

    def adapted(self, wishes: Mapping[str, Any]) -> Self:
        """With those of an environment's `wishes` in place of the settings that were left at their defaults."""
        fields = type(self).model_fields
        return type(self)(**dict(self) | {k: v for k, v in wishes.items() if getattr(self, k) == fields[k].default})


class HeldOutTraffic(SimulatedTraffic):
    """Draws for scoring, from seeds that no `SimulatedTraffic` has. All `draws` are the `test` split."""

    map_draws: int = setting(8, "Further draws before them, as the `train` split that static maps are made from", ge=1)

    def each_draw(self) -> list[Draw]:
        splits = ["train"] * self.map_draws + ["test"] * (self.draws or 1)
        return [Draw(self.seed + n * _DRAW_SEED + _HELD_OUT_SEED, split) for n, split in enumerate(splits)]


PRESETS: dict[str, dict[str, Any]] = {
    "congested": {},
    "light": {"flow": 700.0, "bottleneck_speed": None},
    "busy": {
        "flow": 1500.0,
        "speed_limit": 23.0,
        "bottleneck_speed": 18.0,
        "wave_depth": 0.6,
        "damping": 2.8,
        "headway_drift": 0.15,
    },
    "stop-and-go": {
        "bottleneck_speed": 12.0,
        "wave_period": 110.0,
        "wave_depth": 1.6,
        "damping": 3.0,
        "headway_drift": 0.12,
    },
}
