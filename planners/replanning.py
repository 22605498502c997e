"""The base of every planner that looks at the scene now and then, and follows its plan in between."""

import abc
from collections.abc import Callable
from typing import Any

import numpy as np

from hetenv.forecasting.forecast import Forecast
from hetenv.forecasting.history import History
from hetenv.forecasting.interface import Forecasting
from hetenv.highway.fleet.radio import Transceiver
from hetenv.highway.fleet.settings import FleetSettings
from hetenv.overflight.goals import Goal
from hetenv.overflight.mission import Mission
from hetenv.overflight.routes import Edges
from hetenv.traffic.recording import DT
from planners.agent import require_observation
from planners.avoidance import BUFFER, avoiding, sensed_uavs
from planners.cooperation import ALONE, MARGIN, evasion
from planners.link import Link
from planners.scene import Observation, Scene, step_of
from planners.steering import to_action

_IN_VIEW = 0.93  # of a goal's sight: the highest that it is watched from


def chosen_forecaster(settings: Any, mission: Mission) -> Any:
    """The `forecast` that a planner's `settings` were given; else the environment's, if set; else their default."""
    given = "forecast" in settings.model_fields_set
    return settings.forecast if given or mission.forecast is None else mission.forecast


class Replanner(abc.ABC):
    """An agent that calls `replan` every `period` seconds, and flies the positions that it returns in between."""

    observation = "scene"
    cooperates = False  # whether it uses a `Team`'s radio
    plans_to_the_end = True  # of the mission
    evades_for = 40  # steps ahead, in which a plan that comes too near another UAV is replaced by an evasion
    forecasting: Forecasting | None = None  # of a planner that calls `forecast`
    history_of: Callable[..., History] | None = None  # from `planners.make`, for that forecaster

    def __init__(self, mission: Mission, period: float) -> None:
        require_observation(mission, self.observation)
        self.mission, self._period = mission, round(period / DT)
        self.reset()

    def reset(self) -> None:
        """Forget the last episode."""
        self.plan: np.ndarray | None = None  # (points, 3) m, at 0.1 s from the last replanning on
        self.replans = 0
        self.link: Link | None = None
        self.neighbours = ALONE
        self._velocities, self._planned_at = np.empty((0, 3)), 0
        if self.forecasting:
            self.forecasting.reset()

    @abc.abstractmethod
    def replan(self, scene: Scene) -> np.ndarray:
        """Positions at 0.1 s, the present one first."""

    def forecast(self, scene: Scene, times: np.ndarray) -> Forecast:
        """What `forecasting` expects of the scene's road users after `times`, in s."""
        assert self.forecasting
        cars = scene.cars
        history = self.history_of(cars.id, cars.x) if self.history_of else History(cars, scene.style)
        return self.forecasting(history, times)

    def goals(self, scene: Scene) -> list[Goal]:
        """What the mission asks at each of the waypoints that remain."""
        return self.mission.goals(len(scene.waypoints), Edges(*scene.road[:2]))

    def ceiling(self, scene: Scene) -> float:
        """The greatest height from which the mission can be done, m."""
        return min(scene.fence.z_max, *(min(_IN_VIEW * goal.sight, goal.z_max - 1) for goal in self.goals(scene)))

    def connect(self, radio: Transceiver, observation: Observation) -> None:
        """Cooperate over `radio` for this episode. Until it has planned, it announces that it flies straight on."""
        if isinstance(self.mission, FleetSettings) and self.mission.uavs > 1:
            place, velocity, _ = observation["uav"].reshape(3, 3)
            self.link = Link(radio, self.mission.separation)
            self.link.announce(np.array([place, place + velocity * DT]), ends_mission=False)

    def _next_plan(self, observation: Observation) -> np.ndarray:
        scene = Scene.of(observation)
        if self.link is None:
            return self.replan(scene)
        self.neighbours = self.link.neighbours(scene.position, scene.velocity, sensed_uavs(observation))
        urgent = self.neighbours._replace(clearance=self.neighbours.clearance - MARGIN / 2)
        heights, limits = (scene.fence.z_min, self.ceiling(scene)), self.mission.aircraft.limits
        plan = evasion(urgent, self.replan(scene), self.evades_for, scene.velocity[2], heights, limits)
        self.link.announce(plan, self.plans_to_the_end)
        return plan

    def act(self, observation: Observation) -> np.ndarray:
        """The action for a `scene` observation."""
        step, aircraft = step_of(observation), self.mission.aircraft
        if not 0 <= step - self._planned_at < len(self._velocities):
            self.plan, self._planned_at = self._next_plan(observation), step
            self._velocities = np.diff(self.plan[: self._period + 1], axis=0) / DT
            self.replans += 1
        command = self._velocities[step - self._planned_at]
        if self.link:  # the others may not have heard of this plan
            velocity, distance = observation["uav"][3:6].astype(float), self.link.separation + BUFFER
            command = avoiding(command, velocity, sensed_uavs(observation), distance, aircraft.limits)
        return to_action(command, aircraft)
