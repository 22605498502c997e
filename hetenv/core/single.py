"""One flight as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from hetenv.core.checks import action_space, checked_actions, checked_render_mode
from hetenv.core.episodes import BAD_ACTION, ending
from hetenv.core.simulator import BoundEnv, Observation, Simulator

_NUMBERS = (np.dtype(np.float32), np.dtype(np.float64))


class SingleEnv(BoundEnv, gymnasium.Env[Observation, np.ndarray]):
    """The one flight of a `simulator`, with an action of three numbers in [−1, 1]."""

    _bound_names = ("_step", "_address", "_observation")
    index = 0  # of its row in `flight_states`

    def __init__(self, simulator: Simulator, render_mode: str | None) -> None:
        self.simulator, self.settings = simulator, simulator.settings
        self.observation_space, self.action_space = simulator.observation_space(), action_space()
        self.render_mode, self._shows_terms = checked_render_mode(render_mode), self.settings.reward_terms
        self._bind()

    def _bind(self) -> None:
        self._step = self.simulator.pinned.entry_point(self.simulator.kernels.step, 0, 0.0, 0.0, 0.0)
        self._address, self._observation = self.simulator.address, self.simulator.observer(0)

    @property
    def flight(self) -> dict[str, Any]:
        """The UAV's true state, in SI units: for logs and pictures, not for agents."""
        record = self.flight_states[0]
        return dict(zip(record.dtype.names, record.item(), strict=True))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start the next scenario, or the one that `options` ask for. `seed` fixes it and all that follow."""
        seed = int(seed) if isinstance(seed, np.integer) else seed
        super().reset(seed=seed)
        risk = self.simulator.reset(0, seed, options)
        return self._observation(), {"cost": 0.0, "risk": risk, **self._terms()}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Fly one step. An action with NaN or a wrong shape raises a ValueError and changes nothing."""
        if type(action) is not np.ndarray or action.shape != (3,) or action.dtype not in _NUMBERS:
            action = checked_actions(action, (3,))
        first, second, third = action.tolist()
        outcome, reward, cost, risk = self._step(self._address, 0, first, second, third)
        if not (outcome or self._shows_terms):
            return self._observation(), reward, False, False, {"cost": cost, "risk": risk}
        if outcome == BAD_ACTION:
            checked_actions(action, (3,))
            raise gymnasium.error.ResetNeeded("Call reset() before step(), and again after each episode's end.")
        info = {"cost": cost, "risk": risk, **self._terms(), **(ending(outcome) if outcome else {})}
        return self._observation(), reward, bool(outcome), False, info

    def _terms(self) -> dict[str, float]:
        return {key: term.item() for key, term in self.simulator.take_terms().items()} if self._shows_terms else {}

    def render(self) -> Any:
        """A picture of the flight, (544, 960, 3) uint8; None without a `render_mode`."""
        return None if self.render_mode is None else self.draw()
