"""The whole fleet in one vector, for centralised critics."""

import numpy as np

from hetenv.core.entries import Entry, scaling, signed
from hetenv.core.episodes import FLYING
from hetenv.overflight.world import World

STATE = [
    signed("flying", "1, or 0 once its flight is over, as is all the rest then", "", 1),
    signed("x", "Along the road from the first UAV's start", "m", 1000),
    signed("y", "From the road's centre line", "m", 150),
    Entry("z", "Height", "m", 0, 300),
    *(signed(f"v{axis}", f"Velocity in {axis}", "m/s", 40) for axis in "xyz"),
    Entry("progress", "Share of its mission that is done", "", 0, 1),
]
_CENTRE, _FACTOR = scaling(STATE)


def fleet_state(road: World) -> np.ndarray:
    """Per UAV, the entries of STATE and then its flat observation; float32 in [−1, 1]."""
    flights, route = road.state.flights, road.routes[road.state.flights["route"][0]]
    place = (flights["x"] - flights["origin"][0], flights["y"] - (route["left_edge"] + route["right_edge"]) / 2)
    readings = np.column_stack([np.ones(len(flights)), *place, *(flights[entry.name] for entry in STATE[3:])])
    rows = np.hstack([((readings - _CENTRE) * _FACTOR).clip(-1, 1), road.state.vector], dtype=np.float32)
    return (rows * (flights["outcome"] == FLYING)[:, None]).ravel()
