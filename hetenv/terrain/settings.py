"""The settings of the terrain environment. Each is a keyword argument of `gym.make`."""

import math
from typing import Annotated, ClassVar, Literal, Self

import pydantic

from hetenv.core.entries import Entry
from hetenv.core.wind import FixedWind, MaxWind, max_wind_setting, wind_setting
from hetenv.settings import Settings, setting
from hetenv.terrain import layout
from hetenv.terrain.elevation import Terrain
from hetenv.traffic.recording import Split

Metres = Annotated[float, pydantic.Field(ge=-1e7, le=1e7)]
LEGAL_CEILING = 120.0  # m above ground
CLEARANCE, _CEILING, _REACH = 2.0, 15, 1.5  # scales, by default
_SPEED_AT_1_M, _FASTEST = 4, 12  # m/s: the default top speed at a scale of 1 m, and at most
_WIDEST_CLEARANCE = 30  # cells


class TerrainSettings(Settings):
    """The settings of `TerrainEnv`.

    A length left at None follows `scale`. The environment's own `settings` hold the values in use.
    """

    split: Split = setting("all", "The area that flights use")
    observation: Literal["vector", "grid", "scene"] = setting("vector", "The form of the observation")
    points: int = setting(4, "Inspection points of a scenario", ge=1, le=layout.POINT_SLOTS)
    route: tuple[tuple[Metres, Metres, Metres], ...] | None = setting(
        None,
        "Your own start and inspection points: (east, north, altitude) on the map, m",
        min_length=2,
        max_length=layout.MAX_POINTS + 1,
    )
    nearest: int = setting(32, "k: the obstacle points that are observed", ge=1, le=256)

    scale: float | None = setting(None, "The unit of lengths, m; None: the map's cell, from 1 to 10", ge=0.5, le=50)
    clearance: float | None = setting(None, "Safe distance from the surface, m; None: 2 scales", ge=0.5, le=200)
    ceiling: float | None = setting(
        None, "Greatest height above bare ground, m; None: 15 scales up to 120 m, and 120 m with `route`", ge=2, le=2000
    )
    reach: float | None = setting(None, "Distance at which a point is inspected, m; None: 1.5 scales", ge=0.1, le=200)
    max_speed: float | None = setting(None, "Top airspeed, m/s; None: 4 × √scale, at most 12", ge=0.5, le=40)
    max_turn: float = setting(math.pi / 4, "Greatest change of heading in a step, rad", ge=0.1, le=math.pi)
    max_climb: float = setting(
        0.61, "Steepest climb and descent, rad; it may change by as much in a step", ge=0.2, le=1.4
    )

    wind: FixedWind = wind_setting()
    max_wind: MaxWind = max_wind_setting(0.0)
    gust: float = setting(0.0, "Standard deviation of each step's unobserved gust, m/s", ge=0, le=6)
    sensor_noise: float = setting(0.0, "Standard deviation of observed obstacles' places, m", ge=0, le=50)
    movers: int = setting(0, "Moving obstacles: balls of 1 scale that fly to and fro across the route", ge=0, le=8)

    length_weight: float = setting(0.04, "Reward lost per scale flown", ge=0, le=1e6)
    cost_weight: float = setting(0.4, "Reward lost per step at the greatest nearness to an obstacle", ge=0, le=1e6)
    task_weight: float = setting(
        0.1, "Reward per scale by which the tour of the remaining points shortens", ge=0, le=1e6
    )
    smooth_weight: float = setting(0.02, "Reward lost per step and rad² of turning", ge=0, le=1e6)
    reward_terms: bool = setting(False, "Put each term of the reward into `info`, as `reward_progress` and so on")

    task_name: ClassVar[str] = "terrain"

    def entries(self) -> list[Entry]:
        """The entries of the `vector` observation."""
        return layout.vector_entries(self.nearest, self.movers)

    def over(self, terrain: Terrain) -> Self:
        """A copy with every None replaced by its default over `terrain`. Raises `ValueError` if values conflict."""
        scale = self.scale or terrain.scale
        ceiling = LEGAL_CEILING if self.route else min(_CEILING * scale, LEGAL_CEILING)
        usual = {
            "clearance": CLEARANCE * scale,
            "ceiling": ceiling,
            "reach": _REACH * scale,
            "max_speed": min(_SPEED_AT_1_M * scale**0.5, _FASTEST),
        }
        own = self.model_copy(
            update={name: getattr(self, name) or value for name, value in (usual | {"scale": scale}).items()}
        )
        assert own.clearance and own.ceiling and own.max_speed
        if own.ceiling < 2 * own.clearance + scale:
            raise ValueError(f"A ceiling of {own.ceiling:g} m leaves no room above a clearance of {own.clearance:g} m.")
        if own.clearance > (widest := _WIDEST_CLEARANCE * terrain.cell):
            raise ValueError(f"clearance may be at most {_WIDEST_CLEARANCE} of the map's cells, {widest:g} m.")
        if own.max_wind > own.max_speed / 2:
            raise ValueError(f"wind and max_wind may be at most half of max_speed, {own.max_speed:.3g} m/s here.")
        return own
