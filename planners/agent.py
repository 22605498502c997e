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


def require_observation(env_settings: Any, form: str) -> None:
    """`env_settings` is an environment's settings."""
    if env_settings.observation != form:
        raise ValueError(
            f"This agent needs an environment made with observation={form!r}, not {env_settings.observation!r}."
        )
