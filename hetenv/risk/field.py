"""The look-ahead risk field (Eq. 11)."""

import numpy as np

from hetenv.forecasting.fvd import Rollout
from hetenv.jit.decorators import inline
from hetenv.jit.maths import f32, fmin
from hetenv.risk.features import Probe, View, conflict_angle, features_at, mean_relative_speed
from hetenv.risk.model import RiskModel, risk_score


@inline
def risk_field(
    model: RiskModel,
    view: View,
    forecast: Rollout,
    weight: float,
    probe: Probe,
    grid: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    """Fill flat `out`, by rows of y, with the field at `grid`: x offsets and y offsets from the probe.

    `forecast` has the rows of `view`. Its first time is the field's own; the later ones share `weight`, the paper's λ.
    """
    along, across = grid
    times = len(forecast.x)
    angle = conflict_angle(probe.vx, probe.vy, 1.0, 0.0)  # forecasts keep to the road's direction
    for point in range(len(out)):
        out[point] = 0
    for time in range(times):
        x, y, vx = forecast.x[time], forecast.y[fmin(time, len(forecast.y) - 1)], forecast.vx[time]
        then = View(x, y, vx, view.style, view.start, view.stop, view.lane_km, view.radius)
        relative_speed = mean_relative_speed(then, probe.vx, probe.vy)
        share = f32(weight / (times - 1) if time else 1 - weight)
        for j in range(len(across)):
            for i in range(len(along)):
                features = features_at(
                    then, probe.x + along[i], probe.y + across[j], probe.height, relative_speed, angle
                )
                out[j * len(along) + i] += share * risk_score(model, features)
