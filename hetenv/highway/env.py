"""The road missions as Gymnasium environments."""

from typing import Any, ClassVar

import gymnasium
import numpy as np

from hetenv.highway import kernel, layout
from hetenv.highway.flights import (
    METADATA,
    Flights,
    Observation,
    action_space,
    checked_actions,
    checked_render_mode,
    ending,
)
from hetenv.highway.settings import DeliverySettings, EmergencySettings, InspectionSettings, RoadSettings
from hetenv.traffic.recording import Recording, Selection
from hetenv.traffic.sources import DEFAULT, Source, load_traffic

_NUMBERS = (np.dtype(np.float32), np.dtype(np.float64))


class RoadEnv(gymnasium.Env[Observation, np.ndarray]):
    """A UAV flies a mission over replayed traffic, in steps of 0.1 s.

    Action: the commanded velocity in x, y and z, as shares of the top speed and climb rate; clipped to [−1, 1].
    Observation: see `hetenv.highway.layout`.
    Reward: progress and success, less weighted cost, roughness and pushing at the fence.
    `info["cost"]`: the chance of striking a vehicle if power failed now, times the step; its sum is the exposure.
    `info["risk"]`: the fuzzy score.
    End: success or the deadline. Both terminate, since the time left is observed; nothing truncates.
    """

    metadata = dict(METADATA)  # noqa: RUF012
    settings_class: ClassVar[type[RoadSettings]]

    def __init__(
        self, traffic: Source = DEFAULT, select: Selection = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        self.settings = self.settings_class(**settings)
        self.render_mode = checked_render_mode(render_mode)
        self.flights = Flights(load_traffic(traffic, select), self.settings, 1)
        self.observation_space, self.action_space = layout.observation_space(self.settings), action_space()
        self._bind()

    def _bind(self) -> None:
        self._step = self.flights.pinned.entry_point(kernel.step, 0, 0.0, 0.0, 0.0)
        self._address, self._observation = self.flights.address, self.flights.observer(0)

    @property
    def recording(self) -> Recording:
        return self.flights.recording

    @property
    def flight(self) -> dict[str, Any]:
        """The UAV's true state and its exposure so far, in SI units: for logs and pictures, not for agents."""
        record = self.flights.state.flights[0]
        return dict(zip(record.dtype.names, record.item(), strict=True))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """`options`: `scenario` (a number), `start_time` (s), `start_x` (m) and `wind` (x and y, m/s)."""
        seed = int(seed) if isinstance(seed, np.integer) else seed
        super().reset(seed=seed)
        risk = self.flights.reset(0, seed, options)
        return self._observation(), {"cost": 0.0, "risk": risk}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if type(action) is not np.ndarray or action.shape != (3,) or action.dtype not in _NUMBERS:
            action = checked_actions(action, (3,))
        along, across, up = action.tolist()
        outcome, reward, cost, risk = self._step(self._address, 0, along, across, up)
        if not outcome:
            return self._observation(), reward, False, False, {"cost": cost, "risk": risk}
        if outcome == kernel.BAD_ACTION:
            checked_actions(action, (3,))
            raise gymnasium.error.ResetNeeded("Call reset() before step(), and again after each episode's end.")
        return self._observation(), reward, True, False, {"cost": cost, "risk": risk, **ending(outcome)}

    def render(self) -> Any:
        return None if self.render_mode is None else self.flights.viewer.draw(0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_step", "_address", "_observation")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()


class InspectionEnv(RoadEnv):
    """Fly along the road, above its carriageway, through gates that span it."""

    settings_class = InspectionSettings


class DeliveryEnv(RoadEnv):
    """Fly from beside the road to a point on its other side."""

    settings_class = DeliverySettings


class EmergencyEnv(RoadEnv):
    """Reach an incident on the road, and keep it in view from above the carriageway."""

    settings_class = EmergencySettings
