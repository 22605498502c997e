"""`fixed-offset`: the best flight that ignores traffic. Wind and route alone choose how it flies."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from hetenv.highway.missions import Goal, goal
from hetenv.highway.settings import RoadSettings
from hetenv.settings import Settings, setting
from planners.exposure.piloting import INTENTION, Errand, path
from planners.replanning import Replanner
from planners.scene import Scene


class Manner(NamedTuple):
    """One fixed way to fly. Each number is a share of its range."""

    side: float  # −1 the carriageway's right edge, 1 its left
    height: float  # 0 the floor, 1 the ceiling
    speed: float  # of the top speed
    shift: float  # Delivery: 0 flies direct, 1 crosses at right angles. Emergency: −1 to 1 along the road within view


class FixedSettings(Settings):
    tuned: tuple[tuple[Manner, tuple[float, ...]], ...] | None = setting(
        None, "Manners, each with the coefficients of its exposure; `hetenv bench` fills this from the training split"
    )


def manners(mission: Goal) -> list[Manner]:
    """All that tuning tries."""
    heights = (0, 0.3, 0.6, 1)
    if mission.gates:
        grid: Any = itertools.product((-1, -0.4, 0.4, 1), heights, (0.85, 1), (0,))
    elif mission.view_steps:
        grid = itertools.product((-1, 1), heights[:3], (0.8, 1), (-1, 0, 1))
    else:
        grid = itertools.product((0,), heights, (0.8, 1), (0, 0.5, 1))
    return list(itertools.starmap(Manner, grid))


def circumstances(scene: Scene) -> np.ndarray:
    """What a manner's exposure is regressed on: the crosswind, and the side that the flight comes from."""
    crosswind, side = scene.wind[1], np.sign(round(scene.position[1] - scene.waypoints[-1, 1], 3))
    return np.array([1, crosswind, crosswind**2, crosswind**3, side, side * crosswind])


def flight_path(scene: Scene, manner: Manner, world: RoadSettings) -> np.ndarray:
    """The whole flight, at 0.1 s."""
    errand, road, (x, y, _) = Errand.of(scene, goal(world), world.aircraft.limits), scene.road, scene.waypoints[-1]
    lane = (road.left_edge + road.right_edge + manner.side * (road.left_edge - road.right_edge)) / 2
    height = scene.fence.z_min + manner.height * (scene.fence.z_max - scene.fence.z_min)
    if errand.goal.gates or errand.goal.view_steps:
        dx, dy = manner.shift * errand.goal.view_range, lane - y
    else:
        dx, dy = manner.shift * (scene.position[0] - x), 0.0
    intentions = np.array([(manner.speed * world.aircraft.max_speed, dx, dy, height)], INTENTION)
    return path(errand, intentions)[0]


class FixedOffset(Replanner):
    """Untuned, it flies at top speed along the downwind edge: high in a crosswind, which carries a fall off."""

    def __init__(self, world: RoadSettings, **settings: Any) -> None:
        self.settings = FixedSettings(**settings)
        for manner, coefficients in self.settings.tuned or ():
            if len(coefficients) != 6 or max(map(abs, manner)) > 1:
                raise ValueError("tuned: a manner is four numbers from −1 to 1, and has six coefficients.")
        super().__init__(world, period=1e5)

    def manner(self, scene: Scene) -> Manner:
        if self.settings.tuned:
            return min(self.settings.tuned, key=lambda entry: float(circumstances(scene) @ entry[1]))[0]
        crosswind, watching = scene.wind[1], bool(goal(self.world).view_steps)
        return Manner(1 if crosswind > 0 else -1, float(abs(crosswind) > 0.5 and not watching), 1, 1)

    def replan(self, scene: Scene) -> np.ndarray:
        return flight_path(scene, self.manner(scene), self.world)
