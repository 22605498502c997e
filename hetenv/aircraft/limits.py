"""What kind of UAV flies."""

from typing import NamedTuple, Self

import pydantic

from hetenv.settings import Settings, setting


class Limits(NamedTuple):
    """What kernels need to know of the aircraft's performance."""

    speed: float  # m/s, horizontal
    climb: float  # m/s, up and down
    acceleration: float  # m/s², horizontal and vertical each


class Aircraft(Settings):
    """A multirotor. Speeds are over the ground."""

    mass: float = setting(3.0, "Mass, kg", ge=0.2, le=200)
    frontal_area: float = setting(0.1, "Frontal area, m²", ge=0.005, le=5)
    span: float = setting(0.6, "Width across, m", ge=0, le=5)
    drag: float = setting(0.8, "Mean drag coefficient in a fall", ge=0.1, le=2)
    drag_spread: float = setting(0.2, "Its standard deviation", ge=0, le=0.6)
    cruise_speed: float = setting(14.0, "Cruise speed, m/s", ge=2, le=40)
    max_speed: float = setting(16.0, "Top horizontal speed, m/s", ge=2, le=40)
    max_climb: float = setting(3.0, "Top speed up and down, m/s", ge=0.5, le=10)
    max_acceleration: float = setting(3.0, "Top acceleration, horizontal and vertical each, m/s²", ge=0.5, le=15)

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.cruise_speed > self.max_speed:
            raise ValueError(f"cruise_speed {self.cruise_speed} is above max_speed {self.max_speed}.")
        if self.drag_spread > self.drag / 3:
            raise ValueError("drag_spread may be at most a third of drag, so that drag stays positive.")
        if self.drag * self.frontal_area / self.mass > 0.5:
            raise ValueError("This frontal_area and mass describe a parachute, which is not modelled.")
        return self

    @property
    def limits(self) -> Limits:
        """Its top speeds and acceleration."""
        return Limits(self.max_speed, self.max_climb, self.max_acceleration)
