"""Registering environments with Gymnasium."""

from typing import Any

import gymnasium

ROAD_ENTRY_POINTS = ("hetenv.overflight.env:RoadEnv", "hetenv.overflight.env:RoadVectorEnv")  # they take `mission`


def register_env(env_id: str, single: str, vector: str, **settings: Any) -> None:
    """Register a single and a vector environment, each named as `module:Class`, with `settings` as their defaults."""
    # The environments check their own input and order of calls, for less than Gymnasium's wrappers cost.
    gymnasium.register(
        env_id, single, vector_entry_point=vector, order_enforce=False, disable_env_checker=True, kwargs=settings
    )


def register(env_id: str, mission: type, **settings: Any) -> None:
    """Make a subclass of `hetenv.Mission` available to `gym.make`, `gym.make_vec` and `benchmarks.evaluate`.

    Args:
        env_id: Its id, such as `"mine/Patrol-v0"`.
        mission: The class.
        settings: Defaults that differ from those of the class.
    """
    if not (isinstance(mission, type) and hasattr(mission, "routes_over")):
        raise ValueError(f"A mission must be a subclass of hetenv.Mission, not {mission!r:.60}.")
    register_env(env_id, *ROAD_ENTRY_POINTS, mission=mission, **settings)
