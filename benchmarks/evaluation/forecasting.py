"""Score the forecasters on a recording."""

from typing import NamedTuple

import numpy as np

from hetenv.forecasting import predictors
from hetenv.forecasting.examples import Examples, examples
from hetenv.forecasting.kalman import KalmanBaseline
from hetenv.forecasting.learned import INTERVAL
from hetenv.forecasting.models import Folder, load_drivers
from hetenv.forecasting.styles import identify
from hetenv.traffic.recording import Recording, Split
from hetenv.traffic.samples import TrafficError

_ROWS, _TUNING_ROWS = 100_000, 30_000


class Scores(NamedTuple):
    """How well each forecaster did."""

    rmse: dict[str, list[float]]  # of the position along the road at 1 to 5 s, m
    coverage: list[float]  # of the learned 90% interval
    samples: int


def rmse(data: Examples, x: np.ndarray) -> list[float]:
    """The error at each horizon, in m, of any forecast `x` of the shape (horizons, scored cars)."""
    return list(np.sqrt(((x - data.x).astype(float) ** 2).mean(axis=1)).round(4).tolist())


def coverage(data: Examples, x: np.ndarray, spread: np.ndarray) -> list[float]:
    """The share of the truth inside the 90% interval of a forecast `x`, whose `spread` has the same shape."""
    return list((np.abs(x - data.x) <= INTERVAL * spread).mean(axis=1).round(4).tolist())


def _kalman(recording: Recording, data: Examples) -> np.ndarray:
    try:
        training = examples(recording, "train", _TUNING_ROWS)
    except TrafficError:  # too short to have one: tuning on what is scored can only flatter the baseline
        training = data
    baseline = KalmanBaseline(recording)
    return baseline.forecast(data, baseline.tune(training))


def score_forecasts(recording: Recording, split: Split = "test", model: Folder = None) -> Scores:
    """Score the predictors of the folder `model` on a split, beside `kalman`, which is tuned on the training split."""
    data = examples(recording, split, _ROWS)
    style = identify(recording, load_drivers(model).forest)[data.rows]
    predictions = {
        name: predictors.predictor(name, model)(data.cars, style, data.frame_start) for name in predictors.NAMES[:-1]
    }
    forecasts = {str(name): prediction.x[:, data.scored] for name, prediction in predictions.items()}
    forecasts["kalman"] = _kalman(recording, data)
    covered = coverage(data, forecasts["learned"], predictions["learned"].spread[:, data.scored])
    return Scores({name: rmse(data, x) for name, x in forecasts.items()}, covered, len(data.scored))
