"""`fixed-offset`: the best flight that ignores traffic. Wind and route alone choose how it flies."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from hetenv.highway.missions import Goal, goal
from hetenv.highway.settings import RoadSettings
from hetenv.settings import Settings, setting
from planners.mpc.autopilot import CONTROL_KNOT, MissionState, path
from planners.replanning import Replanner
from planners.scene import Scene


class FlightProfile(NamedTuple):
    """One fixed way to fly. Each number is a share of its range."""

    side: float  # −1 the carriageway's right edge, 1 its left
    height: float  # 0 the floor, 1 the ceiling
    speed: float  # of the top speed
    shift: float  # Delivery: 0 flies direct, 1 crosses at right angles. Emergency: −1 to 1 along the road within view


class FixedSettings(Settings):
    tuned: tuple[tuple[FlightProfile, tuple[float, ...]], ...] | None = setting(
        None, "Manners, each with the coefficients of its exposure; `hetenv bench` fills this from the training split"
    )


def profiles(mission: Goal) -> list[FlightProfile]:
    """All that tuning tries."""
    heights = (0, 0.3, 0.6, 1)
    if mission.gates:
        grid: Any = itertools.product((-1, -0.4, 0.4, 1), heights, (0.85, 1), (0,))
    elif mission.view_steps:
        grid = itertools.product((-1, 1), heights[:3], (0.8, 1), (-1, 0, 1))
    else:
        grid = itertools.product((0,), heights, (0.8, 1), (0, 0.5, 1))
    return list(itertools.starmap(FlightProfile, grid))


def circumstances(scene: Scene) -> np.ndarray:
    """What a manner's exposure is regressed on: the crosswind, and the side that the flight comes from."""
    crosswind, side = scene.wind[1], np.sign(round(scene.position[1] - scene.waypoints[-1, 1], 3))
    return np.array([1, crosswind, crosswind**2, crosswind**3, side, side * crosswind])


def flight_path(scene: Scene, profile: FlightProfile, env_settings: RoadSettings) -> np.ndarray:
    """The whole flight, at 0.1 s."""
    state, road, (x, y, _) = (
        MissionState.of(scene, goal(env_settings), env_settings.aircraft.limits),
        scene.road,
        scene.waypoints[-1],
    )
    lane = (road.left_edge + road.right_edge + profile.side * (road.left_edge - road.right_edge)) / 2
    height = scene.fence.z_min + profile.height * (scene.fence.z_max - scene.fence.z_min)
    if state.goal.gates or state.goal.view_steps:
        dx, dy = profile.shift * state.goal.view_range, lane - y
    else:
        dx, dy = profile.shift * (scene.position[0] - x), 0.0
    controls = np.array([(profile.speed * env_settings.aircraft.max_speed, dx, dy, height)], CONTROL_KNOT)
    return path(state, controls)[0]


class FixedOffset(Replanner):
    """Untuned, it flies at top speed along the downwind edge: high in a crosswind, which carries a fall off."""

    def __init__(self, env_settings: RoadSettings, **settings: Any) -> None:
        self.settings = FixedSettings(**settings)
        for profile, coefficients in self.settings.tuned or ():
            if len(coefficients) != 6 or max(map(abs, profile)) > 1:
                raise ValueError("tuned: a manner is four numbers from −1 to 1, and has six coefficients.")
        super().__init__(env_settings, period=1e5)

    def profile(self, scene: Scene) -> FlightProfile:
        if self.settings.tuned:
            return min(self.settings.tuned, key=lambda entry: float(circumstances(scene) @ entry[1]))[0]
        crosswind, watching = scene.wind[1], bool(goal(self.env_settings).view_steps)
        return FlightProfile(1 if crosswind > 0 else -1, float(abs(crosswind) > 0.5 and not watching), 1, 1)

    def replan(self, scene: Scene) -> np.ndarray:
        return flight_path(scene, self.profile(scene), self.env_settings)
