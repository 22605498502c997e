"""The planner's own view of risk, from the scene and its own forecasts."""

from typing import NamedTuple

import numpy as np

from hetenv.forecasting.fvd import Rollout, roll_out, steps_of
from hetenv.forecasting.models import load_drivers
from hetenv.jit.decorators import kernel
from hetenv.jit.maths import u32
from hetenv.overflight.mission import Mission
from hetenv.risk.features import Probe, View, lane_km, nearest_key, present_features, row_of
from hetenv.risk.field import risk_field
from hetenv.risk.model import RiskModel, risk_score
from planners.sampling.legs import LONGEST
from planners.scene import Road, Scene


class Outlook(NamedTuple):
    risk: float  # Eq. 10, here and now
    neighbour_offset: float  # the nearest vehicle's lateral distance, m
    along_route: np.ndarray  # Eq. 12 at each of the points asked for


class _Sight(NamedTuple):
    risk_model: RiskModel
    radius: float
    field_weight: float
    field_steps: np.ndarray


@kernel
def _assess(
    sight: _Sight,
    probe: Probe,
    road: Road,
    cars: tuple[np.ndarray, ...],
    forecast: Rollout,
    points: np.ndarray,
    arrivals: np.ndarray,
) -> Outlook:
    x, y, vx, vy, style = cars
    view = View(x, y, vx, style, 0, len(x), lane_km(probe.x, sight.radius, road), sight.radius)
    risk = risk_score(sight.risk_model, present_features(view, vy, probe))
    offset = abs(y[row_of(view, nearest_key(view, probe.x, probe.y, u32(0)))] - probe.y) if len(x) else sight.radius
    shape, here = (len(sight.field_steps), len(x)), (np.zeros(1), np.zeros(1))
    then = Rollout(np.empty(shape, np.float32), np.empty(shape, np.float32), forecast.y)
    along_route = np.empty(len(points), np.float32)
    for point in range(len(points)):
        for time in range(shape[0]):
            step = min(arrivals[point] + sight.field_steps[time], len(forecast.x) - 1)
            for car in range(len(x)):
                then.x[time, car], then.vx[time, car] = forecast.x[step, car], forecast.vx[step, car]
        there = Probe(points[point, 0], points[point, 1], points[point, 2], probe.vx, probe.vy)
        risk_field(sight.risk_model, view, then, sight.field_weight, there, here, along_route[point : point + 1])
    return Outlook(np.float64(risk), np.float64(offset), along_route)


class Lookout:
    def __init__(self, mission: Mission, personalized: bool) -> None:
        model = load_drivers(mission.model)
        self._drivers = model.personalized if personalized else model.unified
        self._sight = _Sight(
            mission.load_risk_model(),
            mission.perception_radius,
            mission.field_weight,
            steps_of((0, *mission.field_times)),
        )
        self._steps = np.arange(steps_of(max(2 * LONGEST, LONGEST + mission.field_times[-1])) + 1)

    def forecast(self, scene: Scene) -> Rollout:
        """At every 0.1 s, for longer than any manoeuvre."""
        return roll_out(scene.cars, scene.style, self._drivers, self._steps)

    def assess(self, scene: Scene, forecast: Rollout, points: np.ndarray, arrival_times: np.ndarray) -> Outlook:
        """`points` is (points, 3), and `arrival_times` says when the UAV expects to be at each, in s from now."""
        cars = scene.cars
        columns, probe = (cars.x, cars.y, cars.vx, cars.vy, scene.style), Probe(*scene.position, *scene.velocity[:2])
        return _assess(self._sight, probe, scene.road, columns, forecast, points, steps_of(arrival_times))
