"""`fixed-offset`: one lane, height and speed for the whole flight, which wind and route alone choose."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from hetenv.overflight.goals import Goal, is_line, is_region
from hetenv.overflight.mission import Mission
from hetenv.overflight.routes import Edges
from hetenv.settings import Settings, setting
from planners.mpc.autopilot import CONTROL_KNOT, MissionState, path
from planners.replanning import Replanner
from planners.scene import Scene


class FlightProfile(NamedTuple):
    """One fixed way to fly. Each number is a share of its range."""

    side: float  # −1 the carriageway's right edge, 1 its left
    height: float  # 0 the floor, 1 the ceiling
    speed: float  # of the top speed
    shift: float  # to a point: 0 flies direct, 1 crosses at right angles. In a region: −1 to 1 along the road


class FixedSettings(Settings):
    """The settings of `fixed-offset`."""

    tuned: tuple[tuple[FlightProfile, tuple[float, ...]], ...] | None = setting(
        None,
        "Profiles, each with the coefficients of its cost; `hetenv bench` fills this from the training split",
    )


def profiles(goal: Goal) -> list[FlightProfile]:
    """All that tuning tries, for a mission that ends with `goal`."""
    heights = (0, 0.3, 0.6, 1)
    if is_line(goal):
        grid: Any = itertools.product((-1, -0.4, 0.4, 1), heights, (0.85, 1), (0,))
    elif is_region(goal):
        grid = itertools.product((-1, 1), heights[:3], (0.8, 1), (-1, 0, 1))
    else:
        grid = itertools.product((0,), heights, (0.8, 1), (0, 0.5, 1))
    return list(itertools.starmap(FlightProfile, grid))


def circumstances(scene: Scene) -> np.ndarray:
    """What a profile's cost is regressed on: the crosswind, and the side that the flight comes from."""
    crosswind, side = scene.wind[1], np.sign(round(scene.position[1] - scene.waypoints[-1, 1], 3))
    return np.array([1, crosswind, crosswind**2, crosswind**3, side, side * crosswind])


def controls_of(scene: Scene, profile: FlightProfile, mission: Mission) -> np.ndarray:
    """The one CONTROL_KNOT, shape (1,), that flies a profile."""
    road, (x, y, _) = scene.road, scene.waypoints[-1]
    goal = mission.goal(0, Edges(*road[:2]))
    lane = (road.left_edge + road.right_edge + profile.side * (road.left_edge - road.right_edge)) / 2
    height = scene.fence.z_min + profile.height * (scene.fence.z_max - scene.fence.z_min)
    if is_line(goal):
        dx, dy = 0.0, lane - y
    elif is_region(goal):
        dx, dy = profile.shift * min(goal.sight, goal.radius, goal.cone * height), lane - y
    else:
        dx, dy = profile.shift * (scene.position[0] - x), 0.0
    return np.array([(profile.speed * mission.aircraft.max_speed, dx, dy, height, np.inf)], CONTROL_KNOT)


def flight_path(scene: Scene, profile: FlightProfile, mission: Mission) -> np.ndarray:
    """The positions of the whole flight at 0.1 s, (steps, 3) m."""
    return path(MissionState.of(scene, mission)._replace(by_detours=0), controls_of(scene, profile, mission))[0]


class FixedOffset(Replanner):
    """Untuned, it flies at top speed along the downwind edge: high in a crosswind, which carries a fall off."""

    def __init__(self, mission: Mission, **settings: Any) -> None:
        if mission.scene != "road":
            raise ValueError("fixed-offset keeps to a lane, and a street scene has none. Its control is static-map.")
        self.settings = FixedSettings(**settings)
        for profile, coefficients in self.settings.tuned or ():
            if len(coefficients) != 6 or max(map(abs, profile)) > 1:
                raise ValueError("tuned: a profile is four numbers from −1 to 1, and has six coefficients.")
        super().__init__(mission, period=1e5)

    def profile(self, scene: Scene) -> FlightProfile:
        """The one with the least predicted cost, for this wind and route."""
        if self.settings.tuned:
            return min(self.settings.tuned, key=lambda entry: float(circumstances(scene) @ entry[1]))[0]
        crosswind, watching = scene.wind[1], is_region(self.goals(scene)[-1])
        return FlightProfile(1 if crosswind > 0 else -1, float(abs(crosswind) > 0.5 and not watching), 1, 1)

    def replan(self, scene: Scene) -> np.ndarray:
        return flight_path(scene, self.profile(scene), self.mission)
