"""The four forecasters behind one call."""

from collections.abc import Callable
from typing import Literal, get_args

import numpy as np

from hetenv.traffic.fvd import roll_out, steps_of
from hetenv.traffic.learned import HORIZONS, Prediction
from hetenv.traffic.models import Folder, load_drivers, load_forecaster
from hetenv.traffic.recording import Vehicles

Name = Literal["constant-velocity", "unified-fvd", "personalized-fvd", "learned"]
NAMES: tuple[Name, ...] = get_args(Name)
Predictor = Callable[[Vehicles, np.ndarray, np.ndarray], Prediction]
_SPREAD = (0.62 * HORIZONS**1.45).astype(np.float32)[:, None]  # m: about their error on the training recordings


def predictor(name: Name, model: Folder = None) -> Predictor:
    """A function of the cars, their styles and where each of their frames starts. Only `learned` knows its own spread."""
    if name == "learned":
        forecaster = load_forecaster(model)
        return lambda cars, style, frame_start: forecaster.of_frames(cars, frame_start)
    drivers, steps = load_drivers(model), steps_of(HORIZONS)

    def predict(cars: Vehicles, style: np.ndarray, frame_start: np.ndarray) -> Prediction:
        if name == "constant-velocity":
            x = cars.x + cars.vx * HORIZONS[:, None].astype(np.float32)
        else:
            x = roll_out(cars, style, drivers.unified if name == "unified-fvd" else drivers.personalized, steps).x
        return Prediction(x, np.repeat(_SPREAD, len(cars.x), axis=1))

    return predict
