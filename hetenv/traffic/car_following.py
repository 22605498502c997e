"""The Full Velocity Difference model of car following (Eq. 5–6), which both simulates and forecasts traffic."""

from typing import NamedTuple

from hetenv.jit.decorators import inline
from hetenv.jit.maths import f32, tanh

STYLES = ("conservative", "standard", "aggressive")
DEFAULT_STYLE = STYLES.index("standard")


class Driver(NamedTuple):
    """FVD parameters: of one driver, or as columns for many."""

    alpha: float  # speed recovery, 1/s
    kappa: float  # response to the speed difference, 1/s
    max_speed: float  # m/s
    midpoint: float  # the paper's s0: the spacing at which the optimal speed is half of max_speed, m
    reach: float  # the paper's d_crit, m


@inline
def acceleration(driver: Driver, spacing: float, speed: float, leader_speed: float) -> float:
    """The FVD acceleration (Eq. 5–6) in m/s², from the front-to-front `spacing` in m and the speeds in m/s."""
    optimal = f32(0.5) * driver.max_speed * (tanh((spacing - driver.midpoint) / driver.reach) + f32(1))
    return driver.alpha * (optimal - speed) + driver.kappa * (leader_speed - speed)
