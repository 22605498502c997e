"""The reward of one step."""

from typing import NamedTuple

from hetenv.compiled import Record, inline
from hetenv.highway.settings import RoadSettings
from hetenv.numerics import lesser
from hetenv.traffic.recording import DT

PROGRESS = 10.0  # over a whole mission
SUCCESS = 10.0
MISSED_DEADLINE = 5.0  # s of exposure that it is charged as, so that giving up never pays whatever cost_weight is


class Weights(NamedTuple):
    cost: float
    roughness: float
    fence: float
    time: float

    @classmethod
    def of(cls, settings: RoadSettings) -> "Weights":
        return cls(
            settings.cost_weight,
            settings.roughness_weight,
            settings.fence_weight,
            getattr(settings, "time_weight", 0.0),
        )


@inline
def reward(weights: Weights, flight: Record, gained: float, refused: float, succeeded: bool, late: bool) -> float:
    """`gained` is the step's share of the mission, and `refused` the commanded speed that the fence cut off, in m/s."""
    roughness = flight.ax**2 + flight.ay**2 + flight.az**2
    running = weights.roughness * roughness + weights.fence * lesser(refused, 1.0) + weights.time
    return (
        PROGRESS * gained + SUCCESS * succeeded - weights.cost * (flight.cost + MISSED_DEADLINE * late) - running * DT
    )
