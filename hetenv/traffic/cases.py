"""The paper's two case studies (section 4.5.2) as scripted traffic: six vehicles on three lanes of 3.75 m.

The paper gives styles, lanes, speeds and the times of the lane changes. The starting places are ours.
"""

from typing import NamedTuple

import numpy as np

from hetenv.traffic.car_following import STYLES
from hetenv.traffic.recording import DT, Carriageway
from hetenv.traffic.samples import Samples

_LANE = 3.75  # m
_DURATION = 75.0  # s
_LANE_CHANGE = 4  # s
_OBSERVED = (-300.0, 2200.0)  # x, m
_SWAY_RATE = 0.7  # rad/s
_SWAY = {"conservative": 0.05, "standard": 0.45, "aggressive": 0.25}  # m


class _Script(NamedTuple):
    style: str
    lane: int  # 1 to 3
    x: float  # at time 0, relative to the UAV's start
    speed: float
    changes_at: float | None = None  # s
    to_lane: int = 0


CASES = {
    "case-1": (
        _Script("conservative", 1, -40, 21.0),
        _Script("conservative", 1, -130, 21.0),
        _Script("conservative", 2, -70, 22.0),
        _Script("conservative", 2, -160, 22.0),
        _Script("conservative", 3, -100, 23.0),
        _Script("conservative", 3, -190, 23.0),
    ),
    "case-2": (
        _Script("conservative", 1, 20, 22.0),
        _Script("aggressive", 1, -150, 28.0, changes_at=10.0, to_lane=2),
        _Script("standard", 2, -30, 25.0),
        _Script("aggressive", 2, -220, 28.0, changes_at=15.0, to_lane=3),
        _Script("conservative", 3, 45, 22.0),
        _Script("standard", 3, -60, 25.0),
    ),
}


def case_study(name: str) -> Samples:
    """The samples of `case-1` or `case-2`, at 10 Hz, with each vehicle's style."""
    time = np.arange(round(_DURATION / DT)) * DT
    tracks = []
    for number, script in enumerate(CASES[name]):
        lane = np.full(len(time), float(script.lane))
        if script.changes_at is not None:
            done = np.clip((time - script.changes_at) / _LANE_CHANGE, 0, 1)
            lane += (script.to_lane - script.lane) * done**2 * (3 - 2 * done)
        y = (0.5 - lane) * _LANE + _SWAY[script.style] * np.sin(_SWAY_RATE * time + 2 * number)
        constants = (np.full(len(time), value) for value in (number, script.speed, STYLES.index(script.style)))
        tracks.append((time, script.x + script.speed * time, y, *constants))
    times, x, y, ids, speed, style = np.concatenate(tracks, axis=1)
    road = (*_OBSERVED, (Carriageway(-3 * _LANE, 0.0, 1),))
    return Samples("1", ids.astype(int), times, x, y, speed=speed, style=style, road=road)
