"""`impact-mpc`: fly so that a fall would land between the vehicles."""

from typing import Any, Literal

import numpy as np

from hetenv.forecasting import predictors
from hetenv.overflight.mission import Mission
from hetenv.settings import Settings, setting
from hetenv.traffic.recording import DT
from planners.mpc.autopilot import CONTROL_KNOT, MissionState, path
from planners.mpc.belief import STRIPS, Belief, cover_by_strip, empty_belief, forecast_belief
from planners.mpc.optimiser import Prices, Problem, Workspace, improve
from planners.replanning import Replanner
from planners.scene import Scene

_FIRST_GUESS = 0.02  # share of the road under vehicles, until some have been seen
_EVEN_SHARE = 0.3  # of the mean traffic is spread evenly, whatever lanes it was seen in


class MpcSettings(Settings):
    """A price of 1 weighs as much as flying over the mean traffic."""

    forecast: predictors.Name | Literal["none"] = setting(
        "learned", "The forecaster; `none` knows only how busy each lane is"
    )
    period: float = setting(0.5, "Time between replans, s", ge=0.1, le=2)
    cooperate: bool = setting(True, "In a fleet, share plans and keep clear of the others'")
    doubt: float = setting(0.8, "Past 5 s, vehicles fade into mean traffic over this time ÷ the road's cover, s", gt=0)
    trials: int = setting(600, "Changes to the plan that each replan tries", ge=0, le=60_000)
    sideways_price: float = setting(0.06, "Against weaving: the price of 1 m/s² across the road, squared", ge=0, le=100)
    roughness_price: float = setting(0.006, "The same for acceleration in any direction", ge=0, le=100)
    time_price: float = setting(0.003, "The price of time itself", ge=0, le=100)


class ImpactMpc(Replanner):
    """Minimises the forecast exposure of the whole remaining mission. It keeps its plan and improves it as it flies."""

    def __init__(self, mission: Mission, **settings: Any) -> None:
        self.settings = own = MpcSettings(**settings)
        self._predict = None if own.forecast == "none" else predictors.predictor(own.forecast, mission.model)
        self.cooperates = own.cooperate
        self._fall = mission.fall_table().condensed()
        super().__init__(mission, own.period)

    def reset(self) -> None:
        super().reset()
        self._controls = np.empty(0, CONTROL_KNOT)
        self._area_seen, self._road_seen = np.zeros(STRIPS), 0.0

    def believe(self, scene: Scene) -> Belief:
        """Where it expects traffic to be over the rest of the mission. Each call also learns how busy each lane is."""
        cars, road, span = scene.cars, scene.road, self.mission.aircraft.span
        self._area_seen += cover_by_strip(cars, road, span)
        self._road_seen += road.x_to - road.x_from
        even = self._area_seen.mean() * _EVEN_SHARE + 100 * _FIRST_GUESS * (road.left_edge - road.right_edge) / STRIPS
        cover = (self._area_seen * (1 - _EVEN_SHARE) + even) / (self._road_seen + 100)
        if self._predict is None:
            return empty_belief(0, road, cover.astype(np.float32))
        ahead = self._predict(cars, scene.style, np.array([0, len(cars.x)]))
        # The denser the traffic, the sooner its waves undo a forecast.
        doubt = self.settings.doubt * (road.left_edge - road.right_edge) / cover.sum()
        return forecast_belief(cars, ahead, road, span, cover.astype(np.float32), doubt)

    def replan(self, scene: Scene) -> np.ndarray:
        state = MissionState.of(scene, self.mission)
        if len(self._controls) != state.knots:
            self._controls, self._workspace = np.zeros(state.knots, CONTROL_KNOT), Workspace.of(state.knots)
            self._controls["speed"], self._controls["height"] = self.mission.aircraft.max_speed, scene.position[2]
        belief, own, improved = self.believe(scene), self.settings, self._controls.copy()
        # Prices follow the traffic, so that the flight is as smooth over a jam as over an empty road.
        cover = float(belief.strip_cover.sum()) / (scene.road.left_edge - scene.road.right_edge)
        prices = Prices(cover * own.time_price, cover * own.sideways_price, cover * own.roughness_price)
        improve(
            Problem(state, belief, self._fall, scene.wind, prices, self.neighbours),
            improved,
            self._workspace,
            own.trials,
            round(scene.time / DT),
        )
        # The search flies in coarse steps. Its plan is adopted only if it also succeeds in the real ones.
        points, in_time = path(state, improved)
        if not in_time:
            kept_points, kept_in_time = path(state, self._controls)
            if kept_in_time:
                return kept_points
        self._controls = improved
        return points
