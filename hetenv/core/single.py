"""One flight as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from hetenv.core.checks import action_space, checked_actions, checked_render_mode
from hetenv.core.episodes import BAD_ACTION, ending
from hetenv.core.simulator import BoundEnv, Observation, Simulator

_NUMBERS = (np.dtype(np.float32), np.dtype(np.float64))


class SingleEnv(BoundEnv, gymnasium.Env[Observation, np.ndarray]):
    simulator: Any
    _bound_names = ("_step", "_address", "_observation")
    index = 0  # of its flight among `flights`

    def __init__(self, flights: Simulator, render_mode: str | None) -> None:
        self.simulator, self.settings, self.render_mode = flights, flights.settings, checked_render_mode(render_mode)
        self.observation_space, self.action_space = flights.observation_space(), action_space()
        self._bind()

    def _bind(self) -> None:
        self._step = self.simulator.pinned.entry_point(self.simulator.kernels.step, 0, 0.0, 0.0, 0.0)
        self._address, self._observation = self.simulator.address, self.simulator.observer(0)

    @property
    def flight(self) -> dict[str, Any]:
        """The UAV's true state, in SI units: for logs and pictures, not for agents."""
        record = self.simulator.state.flights[0]
        return dict(zip(record.dtype.names, record.item(), strict=True))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        seed = int(seed) if isinstance(seed, np.integer) else seed
        super().reset(seed=seed)
        risk = self.simulator.reset(0, seed, options)
        return self._observation(), {"cost": 0.0, "risk": risk}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if type(action) is not np.ndarray or action.shape != (3,) or action.dtype not in _NUMBERS:
            action = checked_actions(action, (3,))
        first, second, third = action.tolist()
        outcome, reward, cost, risk = self._step(self._address, 0, first, second, third)
        if not outcome:
            return self._observation(), reward, False, False, {"cost": cost, "risk": risk}
        if outcome == BAD_ACTION:
            checked_actions(action, (3,))
            raise gymnasium.error.ResetNeeded("Call reset() before step(), and again after each episode's end.")
        return self._observation(), reward, True, False, {"cost": cost, "risk": risk, **ending(outcome)}

    def render(self) -> Any:
        return None if self.render_mode is None else self.simulator.viewer.draw(0)
