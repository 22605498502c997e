"""The paper's Algorithm 1: forecast, score the risk, raise the waypoint, sample, verify and choose."""

from typing import Any, NamedTuple

import numpy as np

from hetenv.highway.missions import goal
from hetenv.highway.settings import RoadSettings
from hetenv.traffic.fvd import Forecast
from hetenv.traffic.recording import DT
from planners.replanning import Replanner
from planners.sampling import adaptation
from planners.sampling.legs import geometric_guess, next_leg
from planners.sampling.outlook import Lookout, Outlook
from planners.sampling.search import Choice, Problem, search, trajectory
from planners.sampling.settings import SamplingSettings
from planners.scene import Scene
from planners.steering import towards

NODES = 8  # along a leg; the last is its target
_NODE_SHARES = np.arange(1, NODES + 1) / NODES


class Situation(NamedTuple):
    """All that one replanning knows before it guesses a manoeuvre."""

    scene: Scene
    forecast: Forecast
    outlook: Outlook
    problem: Problem
    sampling_risk: float


class SamplingPlanner(Replanner):
    """After each replanning, `situation` and `choice` tell why. `fallbacks` counts those that admitted no candidate."""

    def __init__(self, world: RoadSettings, **settings: Any) -> None:
        self.settings = SamplingSettings(**settings)
        if self.settings.freeze_all and self.settings.frozen_risk is None:
            raise ValueError("freeze_all needs frozen_risk.")
        self._lookout, self._goal = Lookout(world, self.settings.forecast == "personalized"), goal(world)
        super().__init__(world, self.settings.period)

    def reset(self) -> None:
        super().reset()
        self.fallbacks = 0
        self.situation: Situation | None = None
        self.choice: Choice | None = None

    def assess(self, scene: Scene) -> Situation:
        settings, aircraft = self.settings, self.world.aircraft
        leg, forecast = next_leg(scene, self._goal, aircraft), self._lookout.forecast(scene)
        nodes = np.outer(_NODE_SHARES, (*leg.to_road(leg.along, leg.aside), 0)) + (
            *scene.position[:2],
            leg.cruise_height,
        )
        outlook = self._lookout.assess(scene, forecast, nodes, _NODE_SHARES * (leg.along / aircraft.cruise_speed))
        frozen = settings.frozen_risk
        ceiling = (
            min(scene.fence.z_max, max(0.93 * self._goal.view_range, leg.cruise_height))
            if self._goal.view_steps
            else scene.fence.z_max
        )
        risk, waypoint_risk = (
            (frozen, frozen)
            if frozen is not None and settings.freeze_all
            else (outlook.risk, outlook.along_route.item(-1))
        )
        problem = Problem(
            scene.position,
            scene.velocity,
            scene.acceleration,
            leg._replace(height=adaptation.raised(leg.cruise_height, waypoint_risk, ceiling, settings)),
            aircraft.limits,
            scene.fence,
            adaptation.weights(risk if frozen is None else frozen, settings),
            settings.soft_radius,
            settings.hard_radius,
        )
        return Situation(scene, forecast, outlook, problem, risk)

    def choose(self, situation: Situation) -> Choice:
        scene, forecast, outlook, problem, risk = situation
        guess = geometric_guess(scene, problem.leg, self.world.aircraft)
        samples = adaptation.samples(guess, risk, outlook.neighbour_offset, self.settings)
        return search(problem, samples, forecast.x, scene.cars.y)

    def replan(self, scene: Scene) -> np.ndarray:
        self.situation = self.assess(scene)
        self.choice = self.choose(self.situation)
        if self.choice.admitted:
            return trajectory(self.situation.problem, self.choice.maneuver)
        self.fallbacks += 1
        return self._fallback(self.situation.problem)

    def _fallback(self, problem: Problem) -> np.ndarray:
        """Straight for the raised target, as fast as the deadline needs."""
        leg, aircraft = problem.leg, self.world.aircraft
        speed = max(aircraft.cruise_speed, leg.along / leg.latest)
        velocity = towards(
            *leg.to_road(leg.along, leg.aside), leg.height - problem.position[2], speed, not leg.end_speed, aircraft
        )
        return np.asarray(problem.position + np.outer(np.arange(self._period + 1) * DT, velocity))
