"""What an agent is."""

from typing import Any, Protocol, runtime_checkable

import numpy as np


@runtime_checkable
class Agent(Protocol):
    """Anything with these two methods can be benchmarked.

    An agent may also have `observation`, the form that it needs (`vector` if it has none), and `plan`, (points, 3) in
    metres, which `hetenv fly` draws.
    """

    def reset(self) -> None:
        """Forget the last episode."""

    def act(self, observation: Any) -> np.ndarray:
        """The action for this observation."""


class ObservationError(ValueError):
    """An agent needs the observation `form`, and its environment has another."""

    form = "vector"


def require_observation(env_settings: Any, form: str) -> None:
    """`env_settings` is an environment's settings."""
    if env_settings.observation != form:
        error = ObservationError(
            f"This agent needs an environment made with observation={form!r}, not {env_settings.observation!r}."
        )
        error.form = form
        raise error
