"""UAVs over real highway traffic. Importing this package registers its Gymnasium environments."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from hetenv.traffic.recording import Recording
    from hetenv.traffic.samples import TrafficError
    from hetenv.traffic.sources import load_traffic

__version__ = "0.1.0"
__all__ = ["Recording", "TrafficError", "load_traffic"]
_HOMES = {
    "Recording": "hetenv.traffic.recording",
    "TrafficError": "hetenv.traffic.samples",
    "load_traffic": "hetenv.traffic.sources",
}

for _mission in ("Inspection", "Delivery", "Emergency"):
    # The environments check their own input and order of calls, for less than Gymnasium's wrappers cost.
    gymnasium.register(
        f"hetenv/{_mission}-v0",
        entry_point=f"hetenv.highway.env:{_mission}Env",
        vector_entry_point=f"hetenv.highway.vector:{_mission}VectorEnv",
        order_enforce=False,
        disable_env_checker=True,
    )


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import hetenv` does not wait for numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'hetenv' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
