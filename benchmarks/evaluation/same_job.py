"""Take a user's own flight for a mission, and let the control fly that from the same start."""

import contextlib
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium
import numpy as np

import planners
from benchmarks.evaluation.episodes import fly
from benchmarks.reports.harm import CONTROL
from hetenv.traffic.recording import DT
from hetenv.urban.missions import HEIGHT_TOLERANCE, STEADY, Drop, Transit

if TYPE_CHECKING:
    from benchmarks.evaluation.assessing import Assessment

_ON_EDGE = 0.01  # m
_LOW = Transit.model_fields["min_height"].default  # m
_USUAL_HOLD = Drop.model_fields["drop_time"].default  # s
_LOG_SLACK = 0.8  # of a hold's time, which will do in a track whose speeds come from its positions
_SHIFTS = [shift for shift in range(-16, 17, 4) if shift]  # s


class ControlFlights(NamedTuple):
    """What `static-map` does on the same job."""

    mission: str  # that the user's flight is taken for
    by_target: np.ndarray  # (2, targets): the mean exposure and harm
    starts: int  # how many flights that is the mean of


def low_hold(places: np.ndarray, seconds: float = _USUAL_HOLD, below: float = _LOW) -> np.ndarray | None:
    """The mean place of the last hold of so many `seconds` `below` this height, m, in (steps, 3) places; or None.

    Standing at the start or at the end of the flight is no hold.
    """
    steady = (np.linalg.norm(np.diff(places, axis=0), axis=1) <= STEADY * DT) & (places[1:, 2] < below)
    runs = np.flatnonzero(np.diff(np.r_[False, steady, False])).reshape(-1, 2)
    steps = max(round(_LOG_SLACK * seconds / DT), 1)
    ends = [stop for start, stop in runs if stop - start >= steps and start > 0 and stop < len(steady)]
    return np.median(places[ends[-1] - steps : ends[-1] + 1], axis=0) if ends else None


def _over_road(result: "Assessment", places: np.ndarray) -> tuple[str, dict[str, Any]]:
    (right, left), (x, y, z) = result.carriageways[0], places.T
    above = np.abs(y - np.clip(y, right, left)) <= _ON_EDGE
    name = "Inspection" if above.all() else "Emergency" if above[-1] else "Delivery"
    across = np.where(above, np.clip(y, right + _ON_EDGE, left - _ON_EDGE), y) - (right + left) / 2
    return f"{name}-v1", {"waypoints": [(0, across[0], z[0]), (x[-1] - x[0], across[-1], z[0])]}


def _over_scene(result: "Assessment", places: np.ndarray) -> tuple[str, dict[str, Any]]:
    own, points, settings = result.settings, places[[0, -1]], {}
    points[:, 2] = places[0, 2]
    if isinstance(own, Drop) and not own.waypoints:
        if (spot := low_hold(places, own.drop_time, max(_LOW, own.drop_height + HEIGHT_TOLERANCE))) is None:
            raise ValueError(f"The flight never holds low for {own.drop_time:g} s, as a Drop does.")
        spot[2] = settings["drop_height"] = max(own.drop_height, spot[2] - HEIGHT_TOLERANCE)
        points = np.insert(points, 1, spot, axis=0)
    in_file = result.recording.parts[0].road_frame.to_file(points[:, 0] + 1j * points[:, 1])
    waypoints = own.waypoints or np.c_[in_file.real, in_file.imag, points[:, 2]].tolist()
    return f"{type(own).__name__}-v0", settings | {"waypoints": waypoints}


def control_flight(result: "Assessment") -> ControlFlights:
    """Fly `static-map` from the same start to the same end, or raise a ValueError that tells why it cannot.

    A flight that stays above the carriageway is an Inspection, one that ends there an Emergency, and any other a
    Delivery. Over a scene, its settings name the mission. There, whether one blind flight meets a person is mostly
    luck, so it is also flown from earlier and later starts.
    """
    own, places, wind = result.settings, np.r_[[result.start], result.place], result.wind.mean()
    places[0, 2] = round(places[0, 2], 3)
    env_id, job = (_over_road if own.scene == "road" else _over_scene)(result, places)
    settings = {key: getattr(own, key) for key in own.model_fields_set} | job
    settings |= {"observation": "scene", "split": "all", "max_wind": max(own.max_wind, abs(wind))}
    env = gymnasium.make(f"hetenv/{env_id}", traffic=result.recording, **settings).unwrapped
    name = env_id.partition("-")[0]
    options = {"wind": (wind.real, wind.imag)} | ({"start_x": places[0, 0]} if own.scene == "road" else {})
    agent, start = planners.make(CONTROL, env), result.time[0] - DT
    flights = [fly(env, agent, options | {"start_time": start})]
    for shift in _SHIFTS if own.scene == "urban" and len(result.recording.truth.x) else ():
        with contextlib.suppress(ValueError):  # the recording begins later, or ends earlier
            flights.append(fly(env, agent, options | {"start_time": start + shift}))
    if any(flown.outcome != "success" for flown in flights):
        raise ValueError(f"It does not complete the {name}.")
    return ControlFlights(name, np.mean([flown.states[-1]["by_target"] for flown in flights], axis=0), len(flights))
