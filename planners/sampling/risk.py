"""The planner's own view of risk, from the scene and its own forecasts."""

from typing import NamedTuple

import numpy as np

from hetenv.forecasting.fvd import Rollout, steps_of
from hetenv.jit.decorators import kernel
from hetenv.jit.maths import fmin, u32
from hetenv.overflight.mission import Mission
from hetenv.risk.features import Probe, View, lane_km, nearest_key, present_features, row_of
from hetenv.risk.field import risk_field
from hetenv.risk.model import RiskModel, risk_score
from planners.scene import Road, Scene


class RiskEstimate(NamedTuple):
    """The risk scores, from 0 to 1, that one replanning works with."""

    risk: float  # Eq. 10, here and now
    neighbour_offset: float  # the nearest vehicle's lateral distance, m
    along_route: np.ndarray  # Eq. 12 at each of the points asked for


class _RiskSettings(NamedTuple):
    risk_model: RiskModel
    radius: float
    field_weight: float
    field_steps: np.ndarray


@kernel
def _assess(
    settings: _RiskSettings,
    probe: Probe,
    road: Road,
    cars: tuple[np.ndarray, ...],
    forecast: Rollout,
    points: np.ndarray,
    arrivals: np.ndarray,
) -> RiskEstimate:
    x, y, vx, vy, style = cars
    view = View(x, y, vx, style, 0, len(x), lane_km(probe.x, settings.radius, road), settings.radius)
    risk = risk_score(settings.risk_model, present_features(view, vy, probe))
    offset = abs(y[row_of(view, nearest_key(view, probe.x, probe.y, u32(0)))] - probe.y) if len(x) else settings.radius
    shape, here = (len(settings.field_steps), len(x)), (np.zeros(1), np.zeros(1))
    then = Rollout(np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, np.float32))
    along_route = np.empty(len(points), np.float32)
    for point in range(len(points)):
        for time in range(shape[0]):
            step = min(arrivals[point] + settings.field_steps[time], len(forecast.x) - 1)
            for car in range(len(x)):
                then.x[time, car], then.vx[time, car] = forecast.x[step, car], forecast.vx[step, car]
                then.y[time, car] = forecast.y[fmin(step, len(forecast.y) - 1), car]
        there = Probe(points[point, 0], points[point, 1], points[point, 2], probe.vx, probe.vy)
        risk_field(settings.risk_model, view, then, settings.field_weight, there, here, along_route[point : point + 1])
    return RiskEstimate(np.float64(risk), np.float64(offset), along_route)


class RiskEstimator:
    """Scores scenes with the risk model and the field's settings of the environment `mission`."""

    def __init__(self, mission: Mission) -> None:
        self._settings = _RiskSettings(
            mission.load_risk_model(),
            mission.perception_radius,
            mission.field_weight,
            steps_of((0, *mission.field_times)),
        )

    def assess(self, scene: Scene, forecast: Rollout, points: np.ndarray, arrival_times: np.ndarray) -> RiskEstimate:
        """The risk here and at `points`, (points, 3) m, where the UAV expects to be after `arrival_times`, in s.

        `forecast` has a row for every 0.1 s from now.
        """
        cars = scene.cars
        columns, probe = (cars.x, cars.y, cars.vx, cars.vy, scene.style), Probe(*scene.position, *scene.velocity[:2])
        road = scene.road._replace(right_edge=0.0, left_edge=scene.road_width)  # density is over all lanes in view
        return _assess(self._settings, probe, road, columns, forecast, points, steps_of(arrival_times))
