"""The forecasters that need only the present frame, behind one call."""

import functools
from collections.abc import Callable
from typing import Literal, get_args

import numpy as np

from hetenv.forecasting.fvd import roll_out, steps_of
from hetenv.forecasting.learned import HORIZONS, USUAL_SPREAD, Forecaster, Prediction, constant_velocity
from hetenv.forecasting.models import Folder, load_drivers, load_forecaster
from hetenv.traffic.recording import Vehicles

Name = Literal["constant-velocity", "unified-fvd", "personalized-fvd", "learned"]
NAMES: tuple[Name, ...] = get_args(Name)
Predictor = Callable[[Vehicles, np.ndarray, np.ndarray], Prediction]


def predictor(name: Name, model: Folder = None) -> Predictor:
    """A function of the cars, their styles and where each frame starts. Only `learned` knows its own spread."""
    if name == "learned":
        return functools.partial(_learned, load_forecaster(model))
    if name == "constant-velocity":
        return _constant_velocity
    drivers = load_drivers(model)
    return functools.partial(_fvd, drivers.unified if name == "unified-fvd" else drivers.personalized)


def _with_usual_spread(x: np.ndarray) -> Prediction:
    return Prediction(x, np.repeat(USUAL_SPREAD, x.shape[1], axis=1))


def _constant_velocity(cars: Vehicles, style: np.ndarray, frame_start: np.ndarray) -> Prediction:
    return _with_usual_spread(constant_velocity(cars))


def _fvd(drivers: np.ndarray, cars: Vehicles, style: np.ndarray, frame_start: np.ndarray) -> Prediction:
    return _with_usual_spread(roll_out(cars, style, drivers, steps_of(HORIZONS)).x)


def _learned(forecaster: Forecaster, cars: Vehicles, style: np.ndarray, frame_start: np.ndarray) -> Prediction:
    return forecaster.of_frames(cars, frame_start)
