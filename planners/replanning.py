"""The shell of every planner that looks at the scene now and then, and follows its plan in between."""

import abc

import numpy as np

from hetenv.highway.settings import RoadSettings
from hetenv.traffic.recording import DT
from planners.scene import Observation, Scene, step_of
from planners.steering import to_action


class Replanner(abc.ABC):
    observation = "scene"

    def __init__(self, world: RoadSettings, period: float) -> None:
        if world.observation != "scene":
            raise ValueError(
                f"This planner needs an environment made with observation='scene', not {world.observation!r}."
            )
        self.world, self._period = world, round(period / DT)
        self.reset()

    def reset(self) -> None:
        self.plan: np.ndarray | None = None  # (points, 3) m, at 0.1 s from the last replanning on
        self.replans = 0
        self._actions, self._planned_at = np.empty((0, 3), np.float32), 0

    @abc.abstractmethod
    def replan(self, scene: Scene) -> np.ndarray:
        """Positions at 0.1 s, the present one first."""

    def act(self, observation: Observation) -> np.ndarray:
        step = step_of(observation)
        if not 0 <= step - self._planned_at < len(self._actions):
            self.plan, self._planned_at = self.replan(Scene.of(observation)), step
            flown = self.plan[: self._period + 1]
            self._actions = to_action((flown[1:] - flown[:-1]) / DT, self.world.aircraft)
            self.replans += 1
        return self._actions[step - self._planned_at].copy()
