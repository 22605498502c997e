"""Score forecasters on a recording."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from hetenv import plugins
from hetenv.forecasting.examples import Examples, examples
from hetenv.forecasting.forecast import Forecast, mean_positions
from hetenv.forecasting.history import Tracks
from hetenv.forecasting.interface import Forecasting, Spec
from hetenv.forecasting.learned import COVERAGE, HORIZONS
from hetenv.forecasting.models import Folder, load_drivers
from hetenv.forecasting.predictors import NAMES
from hetenv.forecasting.styles import identify
from hetenv.traffic.recording import Recording, Split

_ROWS = 100_000
_NO_SPREAD = 1e-6  # m, in place of 0


class Scores(NamedTuple):
    """How well each forecaster did after 1 to 5 s, by its name."""

    rmse: dict[str, list[float]]  # of the mean position along the road, m
    coverage: dict[str, list[float]]  # the share of true positions inside its central 90% interval
    samples: int


def score_forecasts(
    recording: Recording,
    split: Split = "test",
    model: Folder = None,
    forecasters: Sequence[Spec] | Mapping[str, Spec] = (),
) -> Scores:
    """Score the built-in forecasters, with the models of the folder `model`, and your own `forecasters`.

    All are asked about the same frames of the split, and scored on the vehicles tracked for 1 s before and 5 s after.
    A mapping gives your forecasters their names.
    """
    own = forecasters if isinstance(forecasters, Mapping) else {plugins.name_of(one): one for one in forecasters}
    if len(own) < len(forecasters) or any(name in NAMES and spec != name for name, spec in own.items()):
        raise ValueError("Each forecaster needs a name of its own. Give it once, or name it in a dict.")
    each = {name: Forecasting(spec, model) for name, spec in {**{name: name for name in NAMES}, **own}.items()}
    data = examples(recording, split, _ROWS)
    tracks = Tracks(recording, identify(recording, load_drivers(model).forest))
    scores = Scores({}, {}, len(data.scored))
    for name, forecasting in each.items():
        errors, ranks = _compared(data, forecasting.over(tracks, data.frames, HORIZONS))
        scores.rmse[name] = np.sqrt((errors**2).mean(axis=1)).round(4).tolist()
        scores.coverage[name] = (np.abs(ranks - 0.5) <= COVERAGE / 2).mean(axis=1).round(4).tolist()
    return scores


def _compared(data: Examples, forecasts: Iterable[Forecast]) -> tuple[np.ndarray, np.ndarray]:
    """(horizons, scored cars): the error of the mean x, m, and the forecast's chance of an x below the true one."""
    truth = np.full((len(HORIZONS), len(data.rows)), np.nan)
    truth[:, data.scored] = data.x
    errors, ranks, done = np.empty_like(truth), np.empty_like(truth), 0
    for forecast in forecasts:
        cars = slice(done, done := done + forecast.weights.shape[1])
        errors[:, cars] = mean_positions(forecast)[..., 0] - truth[:, cars]
        spread = np.maximum(np.sqrt(forecast.covariances[..., 0, 0]), _NO_SPREAD)
        below = ndtr((truth[:, cars] - forecast.positions[..., 0]) / spread)
        ranks[:, cars] = (below * forecast.weights[:, None]).sum(axis=0)
    return errors[:, data.scored], ranks[:, data.scored]
