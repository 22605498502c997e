"""`static-map`, the control: the best flight on a map of mean harm. It knows the wind, and sees no vehicle."""

from typing import Any

import numpy as np

from hetenv.overflight.mission import Mission
from hetenv.risk.ground import GroundMap
from hetenv.settings import setting
from hetenv.traffic.recording import DT
from planners.mpc.autopilot import path
from planners.mpc.belief import Belief
from planners.mpc.polish import polished
from planners.mpc.search import SearchPlanner, SearchSettings
from planners.scene import Scene


class StaticSettings(SearchSettings):
    """The settings of `static-map`. A price of 1 weighs as much as flying over the mean traffic."""

    trials: int = setting(300, "In a fleet: changes to the plan that each later replan tries", ge=0, le=60_000)
    roughness_price: float | None = setting(1e-4, "The price of 1 m/s² in any direction, squared", ge=0, le=100)
    time_price: float = setting(0.0, "The price of time itself", ge=0, le=100)
    starts: int = setting(6, "The first replan searches from so many unlike plans", ge=1, le=36)
    first_trials: int = setting(800, "Changes to the control knots that it tries from each", ge=0, le=60_000)
    polish_trials: int = setting(30_000, "The most free changes that it then tries to those paths", ge=0, le=1_000_000)


class StaticMap(SearchPlanner):
    """The search of `impact-mpc`, on the roadside and each lane's mean traffic in the training split.

    As nothing new is learnt in flight, it plans once and at length, and then polishes the paths freely.
    """

    settings: StaticSettings

    def __init__(self, mission: Mission, ground: GroundMap, **settings: Any) -> None:
        super().__init__(mission, ground, StaticSettings(**settings))

    def believe(self, scene: Scene) -> Belief:
        return self.belief_on(self.ground.bands_of(scene.part), scene)

    def replan(self, scene: Scene) -> np.ndarray:
        if self.link:  # it must answer the plans of others
            return super().replan(scene)
        if (rest := self.rest_of_path(scene)) is not None:
            return rest
        problem = self.problem(scene)
        plans = self.first_search(problem, self.first_controls(problem, scene), scene)
        paths = [points for points, in_time in (path(problem.state, plan) for plan in plans) if in_time]
        if not paths:
            return super().replan(scene)
        self.path, self.path_step = polished(problem, paths, self.settings.polish_trials), round(scene.time / DT)
        return self.path
