"""The paper's Algorithm 1: forecast, score the risk, raise the waypoint, guess, sample, verify and choose."""

import math
from collections import deque
from typing import Any

import numpy as np

from hetenv.forecasting.forecast import mean_positions
from hetenv.forecasting.fvd import Rollout, roll_out, steps_of
from hetenv.forecasting.interface import Forecasting
from hetenv.forecasting.models import load_drivers
from hetenv.overflight.mission import Mission
from hetenv.overflight.routes import Edges
from hetenv.traffic.recording import DT
from planners.networks import SHIPPED, Network
from planners.replanning import Replanner, chosen_forecaster
from planners.sampling import adaptation
from planners.sampling.adaptation import SHORTEST_MANEUVER, Maneuver
from planners.sampling.guidance import HISTORY, HISTORY_EVERY, NODE_SHARES, Situation, network_inputs, wide_search
from planners.sampling.legs import LONGEST, geometric_guess, next_leg
from planners.sampling.risk import RiskEstimator
from planners.sampling.search import Choice, Problem, search, trajectory
from planners.sampling.settings import SamplingSettings
from planners.scene import Observation, Scene
from planners.steering import towards

_FVD = ("personalized", "unified", "personalized-fvd", "unified-fvd")  # rolled out here, at every 0.1 s
_BRAKING, _WELL_WITHIN = 0.8, 0.9  # shares of the greatest acceleration, and of a goal's radius


def _refuse_low_holds(mission: Mission) -> None:
    legs = len(mission.waypoints) - 1 if mission.waypoints else mission.default_legs
    if any(goal.hold and goal.z_max < mission.max_height for goal in mission.goals(legs, Edges(0.0, 0.0))):
        raise ValueError(
            f"The sampling planners answer risk by climbing, so they cannot fly the low hold of {mission.mission}. "
            "Fly them on Transit, or use impact-mpc."
        )


class SamplingPlanner(Replanner):
    """The highway paper's planner: it samples quintic manoeuvres around a guess, with weights that follow the risk.

    `mission` is an environment's settings, and `settings` are those of `SamplingSettings`. After each replanning,
    `situation` and `choice` tell why it flies as it does. `fallbacks` counts those that admitted no candidate.
    """

    plans_to_the_end, evades_for = False, 80

    def __init__(self, mission: Mission, **settings: Any) -> None:
        self.settings = SamplingSettings(**settings)
        if mission.scene != "road":
            _refuse_low_holds(mission)
            self.settings = self.settings.over_scene(mission.cruise_height)
        if self.settings.freeze_all and self.settings.frozen_risk is None:
            raise ValueError("freeze_all needs frozen_risk.")
        self._estimator, forecaster = RiskEstimator(mission), chosen_forecaster(self.settings, mission)
        self._steps = np.arange(steps_of(max(2 * LONGEST, LONGEST + mission.field_times[-1])) + 1)
        if forecaster not in _FVD:
            self.forecasting = Forecasting(forecaster, mission.model, spread=False)
        elif mission.scene == "road":
            self._drivers = getattr(load_drivers(mission.model), forecaster.removesuffix("-fvd"))
        else:  # nobody has a leader to follow
            self.forecasting = Forecasting("constant-velocity", mission.model, spread=False)
        self.cooperates = self.settings.cooperate
        guided = self.settings.guidance == "network"
        self._network = Network(self.settings.network or SHIPPED / "maneuver.onnx", "maneuver") if guided else None
        super().__init__(mission, self.settings.period)
        self._times = np.arange(max(self._period, self.evades_for) + 1) * DT  # of a path that is no manoeuvre

    def reset(self) -> None:
        """Forget the last episode."""
        super().reset()
        self.fallbacks = 0
        self.past: deque[np.ndarray] = deque(maxlen=HISTORY * HISTORY_EVERY)
        self.situation: Situation | None = None
        self.choice: Choice | None = None

    def act(self, observation: Observation) -> np.ndarray:
        """The action for a `scene` observation."""
        action = super().act(observation)
        self.past.append(observation["uav"].copy())
        return action

    def _rollout(self, scene: Scene) -> Rollout:
        """The mean forecast at every 0.1 s, for longer than any manoeuvre."""
        if self.forecasting is None:
            return roll_out(scene.cars, scene.style, self._drivers, self._steps)
        x, y = np.ascontiguousarray(mean_positions(self.forecast(scene, self._steps * DT)).transpose(2, 0, 1))
        return Rollout(x, np.r_[scene.cars.vx[None], np.diff(x, axis=0) / np.float32(DT)], y)

    def assess(self, scene: Scene) -> Situation:
        """Forecast the traffic, score the risk, raise the next waypoint and set the weights."""
        settings, aircraft, frozen = self.settings, self.mission.aircraft, self.settings.frozen_risk
        leg, forecast = next_leg(scene, self.goals(scene), aircraft), self._rollout(scene)
        below = np.array([*scene.position[:2], leg.cruise_height])
        nodes = below + np.outer(NODE_SHARES, (*leg.to_road(leg.along, leg.aside), 0))
        estimate = self._estimator.assess(scene, forecast, nodes, NODE_SHARES * (leg.along / aircraft.cruise_speed))
        risk, waypoint_risk = estimate.risk, estimate.along_route.item(-1)
        if frozen is not None and settings.freeze_all:
            risk = waypoint_risk = frozen
        ceiling = max(self.ceiling(scene), leg.cruise_height)
        leg = leg._replace(height=adaptation.raised(leg.cruise_height, waypoint_risk, ceiling, settings))
        weights = adaptation.weights(risk if frozen is None else frozen, settings)
        state = (scene.position, scene.velocity, scene.acceleration)
        radii = (settings.soft_radius, settings.hard_radius)
        problem = Problem(*state, leg, aircraft.limits, scene.fence, weights, *radii)
        return Situation(scene, forecast, estimate, problem, risk, geometric_guess(scene, leg, aircraft))

    def guess(self, situation: Situation) -> Maneuver:
        """The manoeuvre to sample around: geometry's, with the network's correction if there is one."""
        if self._network is None:
            return situation.geometric
        history, nodes = network_inputs(situation, self.past)
        correction = self._network(history=history[None], nodes=nodes[None])[0]
        duration, *displacement = (situation.geometric + correction).tolist()
        return Maneuver(max(min(duration, situation.problem.leg.latest), SHORTEST_MANEUVER), *displacement)

    def choose(self, situation: Situation) -> Choice:
        """The cheapest of the candidates that keep the limits and clear the traffic."""
        if self.settings.guidance == "wide":
            return wide_search(situation, self.mission.aircraft)
        choice = self._search_around(self.guess(situation), situation)
        if not choice.admitted and self._network:  # far from its training, geometry may still be right
            second = self._search_around(situation.geometric, situation)
            choice = second._replace(candidates=choice.candidates + second.candidates)
        return choice

    def _search_around(self, guess: Maneuver, situation: Situation) -> Choice:
        samples = adaptation.samples(guess, situation.sampling_risk, situation.estimate.neighbour_offset, self.settings)
        return search(situation.problem, samples, situation.forecast)

    def replan(self, scene: Scene) -> np.ndarray:
        """Positions at 0.1 s, the present one first: (points, 3), m."""
        self.situation = self.assess(scene)
        self.choice = self.choose(self.situation)
        if (stopping := self._stop_at_goal(scene)) is not None:
            return stopping
        if self.choice.admitted:
            return trajectory(self.situation.problem, self.choice.maneuver)
        self.fallbacks += 1
        return self._fallback(self.situation.problem)

    def _stop_at_goal(self, scene: Scene) -> np.ndarray | None:
        """Brake, if the goal needs rest and that ends within it. Manoeuvres would keep chasing the raised height."""
        goal, velocity = self.goals(scene)[0], np.array(scene.velocity)
        if math.isinf(goal.max_speed) or math.isinf(goal.radius):
            return None
        duration = max(math.hypot(*velocity) / (_BRAKING * self.mission.aircraft.max_acceleration), DT)
        times = np.minimum(self._times, duration)
        points = scene.position + np.outer(times - times**2 / (2 * duration), velocity)
        return points if math.dist(points[-1, :2], scene.waypoints[0, :2]) < _WELL_WITHIN * goal.radius else None

    def _fallback(self, problem: Problem) -> np.ndarray:
        """Straight for the raised target, as fast as the deadline needs."""
        leg, aircraft = problem.leg, self.mission.aircraft
        offset = (*leg.to_road(leg.along, leg.aside), leg.height - problem.position[2])
        velocity = towards(*offset, max(aircraft.cruise_speed, leg.along / leg.latest), not leg.end_speed, aircraft)
        return np.asarray(problem.position + np.outer(self._times, velocity))
