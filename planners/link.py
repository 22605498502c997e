"""A planner's use of the fleet's radio: it announces its plans, and turns what it hears into tracks to avoid."""

import math
from typing import NamedTuple

import numpy as np

from hetenv.aircraft.motion import Vector
from hetenv.highway.fleet.radio import Transceiver
from hetenv.traffic.recording import DT
from planners.cooperation import HORIZON, MARGIN, Neighbours

_RANGE = 300.0  # m, within which plans are heeded
_GONE = 1e6  # m: the height of a UAV that is not there
_LINGERING = 10  # steps for which a plan that ends the mission goes straight on
_SENSED_FOR = 50  # steps for which a sensed UAV is taken to fly straight on
_SAME_UAV = 2.0  # m between a sensed UAV and a plan, within which that plan accounts for it


class Plan(NamedTuple):
    """The message of the built-in planners: where the sender means to be, (points, 3) m, at 0.1 s from its sending."""

    points: np.ndarray


class Link:
    """Sends and reads plans over `radio`, in a fleet whose UAVs must stay `separation` metres apart."""

    def __init__(self, radio: Transceiver, separation: float) -> None:
        self._radio, self.separation = radio, separation

    def announce(self, plan: np.ndarray, ends_mission: bool) -> None:
        """Send `plan`, (points, 3) m from now on. Past its end it goes straight on: briefly if it ends the mission."""
        length = min(len(plan) + _LINGERING, 2 * HORIZON) if ends_mission else 2 * HORIZON
        onwards = plan[-1] + np.outer(np.arange(1, length - len(plan) + 1), plan[-1] - plan[-2])
        self._radio.send(Plan(np.concatenate([plan[:length], onwards])))

    def neighbours(self, position: Vector, velocity: Vector, sensed: np.ndarray) -> Neighbours:
        """What remains of the plans heard, and a straight track for each UAV in sight that follows none of them.

        `sensed` is (UAVs, 2, 3): the places and velocities of the UAVs that it observes, less its own.
        """
        messages = self._radio.receive().values()
        rests = (plan.points[round(age / DT) :] for plan, age in messages if isinstance(plan, Plan))
        paths = [rest for rest in rests if len(rest) and math.dist(rest[0], position) < _RANGE]
        announced = np.reshape([path[0] for path in paths], (-1, 3))
        for place, motion in sensed + np.array([position, velocity]):
            if not (np.linalg.norm(announced - place, axis=1) < _SAME_UAV).any():
                paths.append(place + np.outer(np.arange(_SENSED_FOR + 1) * DT, motion))
        tracks = np.full((HORIZON + 1, len(paths), 3), _GONE)
        for uav, path in enumerate(paths):
            tracks[: len(path), uav] = path[: HORIZON + 1]
        return Neighbours(tracks, self.separation + MARGIN)
