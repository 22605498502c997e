"""The mean wind of a scenario: its settings, and how it is drawn."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
import pydantic

from hetenv.jit.decorators import inline
from hetenv.settings import setting

STRONGEST = 15.0  # m/s
Wind = float | tuple[float, float] | None


def _speed(wind: Wind) -> float:
    return math.hypot(*wind) if isinstance(wind, tuple) else wind or 0.0


def _checked(wind: Wind) -> Wind:
    if not 0 <= _speed(wind) <= STRONGEST:
        raise ValueError(f"its speed must be from 0 to {STRONGEST:g} m/s, not {_speed(wind):g}.")
    return wind


FixedWind = Annotated[Wind, pydantic.AfterValidator(_checked)]
MaxWind = Annotated[float, pydantic.AfterValidator(lambda most, known: max(most, _speed(known.data.get("wind"))))]


def wind_setting() -> Any:
    """Declare `wind`, of the type `FixedWind`. It must come before `max_wind`."""
    return setting(None, "A fixed mean wind: a speed, from any direction, or (x, y), m/s. It raises `max_wind` to fit")


def max_wind_setting(default: float) -> Any:
    """Declare `max_wind`, of the type `MaxWind`."""
    meaning = "Without `wind`, the mean wind is uniform up to this speed, from any direction, m/s"
    return setting(default, meaning, ge=0, le=STRONGEST, validate_default=True)


class WindRange(NamedTuple):
    """The uniform ranges of the wind's speed, m/s, and of its bearing, rad anticlockwise from +x."""

    least: float
    most: float
    bearing: float = 0.0
    arc: float = 2 * np.pi

    @classmethod
    def of(cls, wind: Wind, max_wind: float) -> "WindRange":
        """From the settings of these names."""
        if wind is None:
            return cls(0.0, float(max_wind))
        speed = float(_speed(wind))
        return cls(speed, speed, math.atan2(wind[1], wind[0]), 0.0) if isinstance(wind, tuple) else cls(speed, speed)


@inline
def draw_wind(winds: WindRange, first: float, second: float) -> tuple[float, float]:
    """The speed and the bearing, from two uniform numbers in [0, 1)."""
    return winds.least + (winds.most - winds.least) * first, winds.bearing + winds.arc * second
