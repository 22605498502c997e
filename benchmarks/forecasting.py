"""Score the forecasters on a recording."""

from typing import NamedTuple

import numpy as np

from hetenv.traffic import predictors
from hetenv.traffic.examples import examples
from hetenv.traffic.learned import INTERVAL
from hetenv.traffic.models import Folder, load_drivers
from hetenv.traffic.recording import Recording, Split
from hetenv.traffic.styles import identify

_ROWS = 100_000


class Scores(NamedTuple):
    rmse: dict[str, list[float]]  # of the position along the road at 1 to 5 s, m
    coverage: list[float]  # of the learned 90% interval
    samples: int


def score_forecasts(recording: Recording, split: Split = "test", model: Folder = None) -> Scores:
    data = examples(recording, split, _ROWS)
    style = identify(recording, load_drivers(model).forest)[data.rows]
    predictions = {
        name: predictors.predictor(name, model)(data.cars, style, data.frame_start) for name in predictors.NAMES
    }
    errors = {name: (p.x[:, data.scored] - data.x).astype(float) for name, p in predictions.items()}
    covered = np.abs(errors["learned"]) <= INTERVAL * predictions["learned"].spread[:, data.scored]
    rmse: dict[str, list[float]] = {
        name: np.sqrt((error**2).mean(axis=1)).round(4).tolist() for name, error in errors.items()
    }
    return Scores(rmse, covered.mean(axis=1).round(4).tolist(), len(data.scored))
