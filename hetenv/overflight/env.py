"""Any mission over traffic as a Gymnasium environment, single or vector."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.vector import AutoresetMode

from hetenv.core.single import SingleEnv
from hetenv.core.vector import BatchEnv
from hetenv.forecasting.history import History
from hetenv.overflight.mission import Mission
from hetenv.overflight.routes import Edges
from hetenv.overflight.scenarios import Placement
from hetenv.overflight.simulator import RoadSimulator
from hetenv.risk.ground import GroundMap
from hetenv.risk.strike import StrikeModel
from hetenv.settings import document
from hetenv.traffic.recording import DT, Recording, Selection
from hetenv.traffic.sources import Source

METADATA = {"render_modes": ["rgb_array"], "render_fps": round(1 / DT)}


class OverTraffic:
    """What an environment over traffic tells those who measure or draw its flights.

    Only `ground_map`, `history` and `history_of` are for agents.
    """

    simulator: Any

    @property
    def recording(self) -> Recording:
        """The traffic that is replayed."""
        return self.simulator.recording

    @property
    def placement(self) -> Placement:
        """Where the scenarios lie in the recording."""
        return self.simulator.placement

    @property
    def strike_model(self) -> StrikeModel:
        """The judge of all flights, which holds where every road user will be."""
        return self.simulator.road.strike_model

    @property
    def ground_map(self) -> GroundMap:
        """The static map, which agents may read: the roadside, and the mean traffic of the training split."""
        return self.simulator.ground_map

    @property
    def models_checksum(self) -> str:
        """Of the fitted models and the risk model in use."""
        return self.simulator.models_checksum

    def history(self, observation: Mapping[str, np.ndarray], index: int | None = None) -> History:
        """The last 3 s of the road users in the present `scene` observation, as a forecaster takes them.

        In a vector environment or a fleet, `observation` is that of the one UAV numbered `index`.
        """
        if not isinstance(observation, Mapping) or "vehicle_id" not in observation:
            raise ValueError("A history needs an environment made with observation='scene'.")
        count = int(observation["counts"][1])
        return self.history_of(observation["vehicle_id"][:count], observation["vehicle_x"][:count], index)

    def history_of(self, ids: np.ndarray, x: np.ndarray, index: int | None = None) -> History:
        """The same from the filled slots of the observation's `vehicle_id` and `vehicle_x`."""
        flight = self.simulator.state.flights[getattr(self, "index", 0) if index is None else index]
        radius = self.simulator.settings.perception_radius
        return self.simulator.tracks.observed(ids, x, flight["frame"], (flight["x"] - radius, flight["x"] + radius))

    def road_of(self, state: Any) -> Edges:
        """The carriageway of a flight, from any of its `flight_states`."""
        route = self.simulator.road.routes[state["route"]]
        return Edges(*(float(route[name]) for name in Edges._fields))

    def seen_in(self, frames: np.ndarray) -> dict[str, np.ndarray]:
        """The `x` and `y`, m, and the `style` of all vehicles that agents could see in these frames, as flat arrays."""
        traffic = self.simulator.road.traffic
        rows = traffic.frames.rows(frames)
        return {name: getattr(traffic, name)[rows] for name in ("x", "y", "style")}


class RoadEnv(OverTraffic, SingleEnv):
    """A UAV flies a mission over replayed traffic, in steps of 0.1 s. z is up; a road runs along x.

    Action: shape (3,), the commanded velocity in x, y and z as shares of the top speed and climb rate, clipped to
        [−1, 1]. The UAV follows it within its limits of acceleration, and brakes for the fence around its airspace.
    Observation: `vector`, floats in [−1, 1] on the UAV, its route, the wind, where a fall would land, and the ground
        and traffic there; `grid`, an image of the risk field, or of a scene's harm, beside that state;
        or `scene`, every vehicle in range, in SI units. It uses only the past.
        `env.settings.entries()` names each number of the `vector`.
    Reward: 10 for progress over the whole mission and 10 for success, less `cost_weight` times the cost, and times
        `failure_cost` at the deadline. `-v0` adds the other terms of `hetenv.overflight.reward.Terms`.
    Info: `cost`, 100 times the expected deaths if power failed now, times the step, whose sum is the flight's harm
        (in `-v0` the chance of a strike, times the step); `risk`, the risk score; at the end `is_success`, `outcome`.
    End: success or the deadline. Both terminate, since the time left is observed; nothing truncates.
    Reset options: `scenario` (a number), `start_time` (s), `start_x` (m) and `wind` (x and y, m/s).

    Args:
        traffic: A file, a built-in's name, a mapping with options, or a `Recording`. None: `congested` for a road,
            `crossroads` for Transit and `square` for Drop.
        select: The parts of it to fly over; None: all.
        render_mode: `"rgb_array"` or None.
    """

    metadata = dict(METADATA)  # noqa: RUF012
    mission: ClassVar[type[Mission]]

    def __init_subclass__(cls) -> None:
        if "mission" in vars(cls):
            document(cls, cls.mission, RoadEnv.__doc__)

    def __init__(
        self,
        traffic: Source | None = None,
        select: Selection = None,
        render_mode: str | None = None,
        mission: type[Mission] | None = None,
        **settings: Any,
    ) -> None:
        checked = (mission or self.mission)(**settings)
        super().__init__(RoadSimulator(checked.load_traffic(traffic, select), checked, 1), render_mode)


class RoadVectorEnv(OverTraffic, BatchEnv):
    """Many of `RoadEnv` in one compiled call. It takes that class's keywords, and those of `BatchEnv`."""

    metadata: dict[str, Any] = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    mission: ClassVar[type[Mission]]

    def _new_simulator(
        self,
        count: int,
        repeat: int,
        traffic: Source | None = None,
        select: Selection = None,
        mission: Any = None,
        **settings: Any,
    ) -> RoadSimulator:
        checked = (mission or self.mission)(**settings)
        return RoadSimulator(checked.load_traffic(traffic, select), checked, count, repeat)
