"""The built-in forecasters. Each predicts a few fixed times; `BuiltIn` makes a forecast for any times of that."""

import functools
from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np

from hetenv.forecasting.forecast import Forecast
from hetenv.forecasting.fvd import roll_out, steps_of
from hetenv.forecasting.history import History
from hetenv.forecasting.kalman import TunedKalman
from hetenv.forecasting.learned import HORIZONS, USUAL_SPREAD, Prediction, constant_velocity
from hetenv.forecasting.models import Folder, load_drivers, load_forecaster
from hetenv.forecasting.modes import Modes
from hetenv.forecasting.urban.model import plain_modes
from hetenv.forecasting.urban.sites import SceneForecaster
from hetenv.jit.decorators import inline, kernel

Name = Literal["constant-velocity", "unified-fvd", "personalized-fvd", "learned"]  # can do with the tracker's present
NAMES: tuple[str, ...] = (*get_args(Name), "kalman")
FOR_ROADS = ("unified-fvd", "personalized-fvd")  # over an urban scene, these are `constant-velocity`
Predictor = Callable[[History], Prediction | Modes]
_DRIFT_TIME = 1.5  # s: a vehicle drifts sideways by at most its lateral speed times this
_LATERAL_SPREAD, _LATERAL_GROWTH, _DRIFT_DOUBT = 0.1, 0.08, 0.5  # m, m/s, and the share of the drift
_LATE_GROWTH = 0.03  # 1/s: how the spread's growth itself grows past the last horizon


class BuiltIn:
    """The forecaster called `name`, one of `NAMES`, with the models of the folder `model`. It takes any times."""

    def __init__(self, name: str, model: Folder = None) -> None:
        self.needs_past = name == "kalman"
        self._predict: Any = TunedKalman() if self.needs_past else predictor(name, model)  # type: ignore[arg-type]
        self._over_scenes = SceneForecaster(model) if name == "learned" else None

    def __call__(self, history: History, times: np.ndarray) -> Forecast:
        """Modes with covariances, for float64 `times` in s.

        Where a predictor gives only x after 1 to 5 s, that is linear between whole seconds and then holds its last
        speed, and y drifts with a fading lateral speed.
        """
        cars = history.vehicles
        if history.scene == "urban":
            return self._in_the_plane(history).at(times)
        if self.needs_past:
            (x,), (vx,) = self._predict(history)
            ahead = _with_usual_spread((x + vx * HORIZONS[:, None]).astype(np.float32))
        else:
            ahead = self._predict(history)
        if isinstance(ahead, Modes):
            return ahead.at(times)
        return Forecast(*_at_times(cars.x, cars.y, cars.vy, ahead, times))

    def _in_the_plane(self, history: History) -> Modes:
        """Nobody follows a leader along x here, so the FVD forecasters hold each velocity."""
        if self._over_scenes:
            return self._over_scenes(history)
        cars = history.vehicles
        position, velocity = (
            self._predict(history) if self.needs_past else np.array([[cars.x, cars.y], [cars.vx, cars.vy]])
        )
        return plain_modes(position.T, velocity.T)


@inline
def lateral_spread(time: Any, drift: Any) -> Any:
    """The standard deviation of y, m, after `time` s, of a vehicle that is expected to drift `drift` m sideways."""
    return _LATERAL_SPREAD + _LATERAL_GROWTH * time + _DRIFT_DOUBT * abs(drift)


@inline
def extra_growth(late: Any) -> Any:
    """By how many seconds' worth of its last growth a spread outgrows a straight line, `late` s past its horizon."""
    return _LATE_GROWTH * late**2


@kernel
def _at_times(
    x: np.ndarray, y: np.ndarray, vy: np.ndarray, ahead: Prediction, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    positions = np.empty((1, len(times), len(x), 2), np.float32)
    covariances = np.zeros((1, len(times), len(x), 2, 2), np.float32)
    for moment, time in enumerate(times):
        second = min(int(time), len(HORIZONS) - 1)
        grown, drifted = time - second + extra_growth(max(time - HORIZONS[-1], 0.0)), time / (_DRIFT_TIME + time)
        for car in range(len(x)):
            start = ahead.x[second - 1, car] if second else x[car]
            spread = ahead.spread[second - 1, car] if second else np.float32(0)
            drift = vy[car] * _DRIFT_TIME * drifted
            positions[0, moment, car, 0] = start + (ahead.x[second, car] - start) * (time - second)
            positions[0, moment, car, 1] = y[car] + drift
            covariances[0, moment, car, 0, 0] = (spread + (ahead.spread[second, car] - spread) * grown) ** 2
            covariances[0, moment, car, 1, 1] = lateral_spread(time, drift) ** 2
    return positions, covariances, np.ones((1, len(x)), np.float32)


def predictor(name: Name, model: Folder = None) -> Predictor:
    """A function of the history of a road. Only `learned` knows its own spread."""
    if name == "learned":
        return load_forecaster(model).__call__
    if name == "constant-velocity":
        return _constant_velocity
    drivers = load_drivers(model)
    return functools.partial(_fvd, drivers.unified if name == "unified-fvd" else drivers.personalized)


def _with_usual_spread(x: np.ndarray) -> Prediction:
    return Prediction(x, np.repeat(USUAL_SPREAD, x.shape[1], axis=1))


def _constant_velocity(history: History) -> Prediction:
    return _with_usual_spread(constant_velocity(history.vehicles))


def _fvd(drivers: np.ndarray, history: History) -> Prediction:
    return _with_usual_spread(roll_out(history.vehicles, history.style, drivers, steps_of(HORIZONS)).x)
