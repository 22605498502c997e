"""What `impact-mpc`, `static-map` and `oracle` share: a plan of control knots that each replan improves."""

import abc
import math

import numpy as np

from hetenv.jit.maths import f32
from hetenv.overflight.goals import is_line
from hetenv.overflight.mission import Mission
from hetenv.risk.ground import Bands, GroundMap, mean_rates
from hetenv.risk.harm import Target, impact_energy, severity
from hetenv.settings import Settings, setting
from hetenv.traffic.kinds import CAR
from hetenv.traffic.recording import DT
from planners.mpc.autopilot import CONTROL_KNOT, MissionState, path
from planners.mpc.belief import NO_DODGING, Belief, Dodging, Pricing, Reach, empty_belief
from planners.mpc.detours import direct_plan, first_plans
from planners.mpc.fall_cost import raster_prices
from planners.mpc.fixed import controls_of, profiles
from planners.mpc.optimiser import Prices, Problem, Workspace, improve
from planners.replanning import Replanner
from planners.scene import Scene

_AGAINST_WEAVING = {"sideways_price": 0.06, "roughness_price": 0.006}  # where no camera limits the speed sideways
_FOR_SMOOTHNESS = {"sideways_price": 0.0, "roughness_price": 0.001}
_ASTRAY = 0.02  # m from a path, at which the UAV has left it
_SCATTER = 3.0  # standard deviations of a landing
_SCENE_TRAFFIC = 1e-3  # people per m², which prices follow over a scene
_LEAST_TRAFFIC = 1e-3  # the cost of a fall on the road that prices follow, however empty it is


class SearchSettings(Settings):
    """A price of 1 weighs as much as flying over the mean traffic."""

    period: float = setting(0.5, "Time between replans, s", ge=0.1, le=2)
    cooperate: bool = setting(True, "In a fleet, share plans and keep clear of the others'")
    trials: int = setting(150, "Changes to the plan that each replan tries", ge=0, le=60_000)
    starts: int = setting(3, "The first replan searches from so many unlike plans", ge=1, le=36)
    first_trials: int = setting(200, "Changes that it tries from each", ge=0, le=60_000)
    sideways_price: float | None = setting(
        None, "The price of 1 m/s² across the road, squared; None: 0, or 0.06 if the cost is exposure", ge=0, le=100
    )
    roughness_price: float | None = setting(
        None, "The same in any direction; None: 0.001, or 0.006 if the cost is exposure", ge=0, le=100
    )
    time_price: float = setting(0.003, "The price of time itself", ge=0, le=100)


class SearchPlanner(Replanner):
    """Minimises the expected cost of the whole remaining mission, under the belief that a subclass forms."""

    def __init__(self, mission: Mission, ground: GroundMap, settings: SearchSettings) -> None:
        self.settings, self.ground, self.cooperates = settings, ground, settings.cooperate
        self._fall, aircraft = mission.fall_table().condensed(), mission.aircraft
        defaults = _FOR_SMOOTHNESS if mission.cost == "harm" else _AGAINST_WEAVING
        chosen = {
            name: usual if getattr(settings, name) is None else getattr(settings, name)
            for name, usual in defaults.items()
        }
        self._prices = np.array([settings.time_price, chosen["sideways_price"], chosen["roughness_price"]])
        self.longest_fall = self._fall.footprint(
            (0, 0, mission.max_height), (aircraft.max_speed, 0, aircraft.max_climb)
        )
        super().__init__(mission, settings.period)

    def reset(self) -> None:
        super().reset()
        self.controls, self._layout = np.empty(0, CONTROL_KNOT), (0, 0)
        self._pricing: Pricing | None = None
        self.path, self.path_step = np.empty((0, 3)), 0  # the last flight found to be in time, and its first step

    @abc.abstractmethod
    def believe(self, scene: Scene) -> Belief:
        """What it expects a fall to meet over the rest of the mission."""

    def pricing(self, scene: Scene) -> Pricing:
        """For this episode's wind."""
        if self._pricing is None:
            mission, arrival = self.mission, self.mission.cruise_arrival(scene.wind)
            speed = self._fall.footprint((0, 0, mission.cruise_height), (mission.aircraft.cruise_speed, 0, 0)).speed
            with np.errstate(all="ignore"):
                lethal = severity(CAR, impact_energy(Target(*map(f32, (CAR, *[0] * 6))), arrival, mission.body.mass))
            self._pricing = Pricing(
                mission.body, int(mission.cost == "harm"), arrival, f32(1 / speed), f32(1), f32(1 / lethal)
            )
            self._pricing = self._pricing._replace(per_person=f32(1 / raster_prices(self._pricing, arrival)[0]))
        return self._pricing

    def belief_on(
        self, bands: Bands, scene: Scene, shape: tuple[int, int] = (0, 0), dodging: Dodging = NO_DODGING
    ) -> Belief:
        """That of a ground map with these `bands`, with room for so many slices and known road users, by `shape`."""
        return empty_belief(shape, bands, self.ground.raster, scene.part, self.pricing(scene), dodging)

    def reach(self, scene: Scene) -> Reach:
        """Where its falls can land from now on."""
        top, fall, (x, _, _) = self.mission.aircraft.max_speed, self.longest_fall, scene.position
        drift, scatter = scene.wind[0] * fall.time, _SCATTER * math.sqrt(fall.xx)
        throw, bounds = fall.x + scatter, (scene.fence.x_min, scene.fence.x_max)
        if all(map(is_line, self.goals(scene))):  # then it never flies back
            due = scene.waypoints[-1, 0] - top * scene.time_left
            return Reach(x, 0.0, top, *bounds, float(due), scatter - min(drift, 0), throw + max(drift, 0))
        return Reach(x, top, top, *bounds, -math.inf, throw - min(drift, 0), throw + max(drift, 0))

    def search(self, problem: Problem, controls: np.ndarray, scene: Scene) -> np.ndarray:
        """Better control knots than `controls`, which it leaves as they are."""
        if not self.replans:
            return self.first_search(problem, controls, scene)[0]
        improved = controls.copy()
        improve(problem, improved, self.workspace, self.settings.trials, round(scene.time / DT))
        return improved

    def first_search(self, problem: Problem, controls: np.ndarray, scene: Scene) -> list[np.ndarray]:
        """Plans from several starts, the best first: a local search cannot leave one side of a road for the other."""

        def cost(plan: np.ndarray, trials: int = 0, seed: int = 0) -> float:
            return improve(problem, plan, self.workspace, trials, seed)

        if not problem.state.by_detours:
            kinds: dict[tuple[float, float], list[np.ndarray]] = {(0, 0): [controls.copy()]}
            for profile in profiles(self.goals(scene)[-1]):
                plan = controls_of(scene, profile, self.mission).repeat(len(controls))
                kinds.setdefault((profile.side, profile.shift), []).append(plan)
        groups = first_plans(problem.state) if problem.state.by_detours else kinds.values()
        plans = sorted((min(group, key=cost) for group in groups), key=cost)[: self.settings.starts]
        costs = [cost(plan, self.settings.first_trials, -1 - number) for number, plan in enumerate(plans)]
        return [plans[index] for index in np.argsort(costs)]

    def problem(self, scene: Scene) -> Problem:
        """All that the cost of a flight from here depends on."""
        state, belief = MissionState.of(scene, self.mission), self.believe(scene)
        # Prices follow the traffic, so that the flight is as smooth over a jam as over an empty road.
        chance, deaths = mean_rates(belief.bands, belief.pricing.arrival, belief.pricing.uav)
        usual = max(deaths * float(belief.pricing.per_death) if belief.pricing.by_harm else chance, _LEAST_TRAFFIC)
        usual = usual if self.mission.scene == "road" else _SCENE_TRAFFIC / float(belief.pricing.per_person)
        prices = Prices(*(usual * self._prices).tolist())
        return Problem(state, belief, self._fall, scene.wind, prices, self.neighbours)

    def first_controls(self, problem: Problem, scene: Scene) -> np.ndarray:
        """Begin a plan, and return it: the route as given, at top speed and the present height."""
        state = problem.state
        self.controls = direct_plan(state, 0) if state.by_detours else np.zeros(state.knots, CONTROL_KNOT)
        self.controls["speed"], self.controls["height"] = self.mission.aircraft.max_speed, scene.position[2]
        self.workspace, self._layout = Workspace.of(len(self.controls), state.knots), (state.knots, state.by_detours)
        return self.controls

    def rest_of_path(self, scene: Scene) -> np.ndarray | None:
        """What is left of `path`, if the UAV is still on it."""
        rest = self.path[round(scene.time / DT) - self.path_step :]
        return rest if len(rest) > 1 and math.dist(rest[0], scene.position) < _ASTRAY else None

    def replan(self, scene: Scene) -> np.ndarray:
        problem = self.problem(scene)
        state = problem.state
        if self._layout != (state.knots, state.by_detours):
            self.first_controls(problem, scene)
        improved = self.search(problem, self.controls, scene)
        # The search flies in coarse steps. Its plan is adopted only if it also succeeds in the real ones.
        for controls in (improved, self.controls):
            points, in_time = path(state, controls)
            if in_time:
                self.controls, self.path, self.path_step = controls, points, round(scene.time / DT)
                return points
        if (rest := self.rest_of_path(scene)) is not None:  # it may have begun to hurry sooner than it now would
            return rest
        self.controls = improved
        return path(state, improved)[0]
