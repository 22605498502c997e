"""Score forecasters on a recording."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from hetenv import plugins
from hetenv.forecasting.examples import Examples, examples, of_scene
from hetenv.forecasting.forecast import Forecast, mean_positions
from hetenv.forecasting.history import Tracks
from hetenv.forecasting.interface import Forecasting, Spec
from hetenv.forecasting.learned import COVERAGE, HORIZONS
from hetenv.forecasting.models import Folder, load_drivers
from hetenv.forecasting.modes import region_levels
from hetenv.forecasting.predictors import FOR_ROADS, NAMES
from hetenv.forecasting.styles import identify
from hetenv.forecasting.urban.fitting import arrival_rates
from hetenv.traffic.recording import Recording, Split

_ROWS, _URBAN_ROWS = 100_000, 40_000
_NO_SPREAD = 1e-6  # m, in place of 0


class Scores(NamedTuple):
    """How well each forecaster did after 1 to 5 s, by its name."""

    rmse: dict[str, list[float]]  # of the mean position along the road, or in the plane of an urban scene, m
    coverage: dict[str, list[float]]  # the share of true positions inside its central 90% interval, or 90% region
    samples: int
    scene: str = "road"


def score_forecasts(
    recording: Recording,
    split: Split = "test",
    model: Folder = None,
    forecasters: Sequence[Spec] | Mapping[str, Spec] = (),
) -> Scores:
    """Score the built-in forecasters, with the models of the folder `model`, and your own `forecasters`.

    All are asked about the same frames of the split, and scored on the vehicles tracked for 1 s before and 5 s after.
    A mapping gives your forecasters their names. Urban scenes are scored in two dimensions, without the FVD
    forecasters. Of a recording with both, select the roads or the scenes.
    """
    own = forecasters if isinstance(forecasters, Mapping) else {plugins.name_of(one): one for one in forecasters}
    if len(own) < len(forecasters) or any(name in NAMES and spec != name for name, spec in own.items()):
        raise ValueError("Each forecaster needs a name of its own. Give it once, or name it in a dict.")
    scene = recording.parts[0].scene
    if others := [part.name for part in recording.parts if part.scene != scene]:
        raise ValueError(
            f"{recording.name} holds roads and urban scenes, whose errors differ in kind. "
            f"Select either {', '.join(others)} or the other parts."
        )
    built_in = {name: name for name in NAMES if scene == "road" or name not in FOR_ROADS}
    each = {name: Forecasting(spec, model) for name, spec in {**built_in, **own}.items()}
    data = examples(recording, split, _ROWS if scene == "road" else _URBAN_ROWS)
    tracks = Tracks(recording, identify(recording, load_drivers(model).forest) if scene == "road" else None)
    scores = Scores({}, {}, len(data.scored), scene)
    for name, forecasting in each.items():
        errors, levels = _compared(data, forecasting.over(tracks, data.frames, HORIZONS), scene)
        scores.rmse[name] = np.sqrt((errors**2).mean(axis=1)).round(4).tolist()
        scores.coverage[name] = (levels <= COVERAGE).mean(axis=1).round(4).tolist()
    return scores


def described_arrivals(recording: Recording, split: Split) -> str:
    """A sentence on how many road users newly appear in the urban scenes of a recording; "" if it has none."""
    if not (scenes := of_scene(recording, "urban")).parts:
        return ""
    rates = ", ".join(f"{kind} {rate:.1f}" for kind, rate in arrival_rates(scenes, split).items())
    return f"New road users per minute in {recording.label}, split {split}: {rates or 'none'}."


def _compared(data: Examples, forecasts: Iterable[Forecast], scene: str) -> tuple[np.ndarray, np.ndarray]:
    """(horizons, scored cars): the error of the mean, m, and the chance of the least region that holds the truth."""
    truth = np.full((len(data.x), len(data.rows), 2), np.nan)
    truth[:, data.scored] = np.stack([data.x, data.y], axis=-1)
    errors, levels, done = np.empty(truth.shape[:2]), np.empty(truth.shape[:2]), 0
    for forecast in forecasts:
        cars = slice(done, done := done + forecast.weights.shape[1])
        missed = mean_positions(forecast) - truth[:, cars]
        if scene == "urban":
            errors[:, cars], levels[:, cars] = np.linalg.norm(missed, axis=-1), region_levels(forecast, truth[:, cars])
            continue
        spread = np.maximum(np.sqrt(forecast.covariances[..., 0, 0]), _NO_SPREAD)
        below = ndtr((truth[:, cars, 0] - forecast.positions[..., 0]) / spread)
        errors[:, cars], levels[:, cars] = (
            missed[..., 0],
            np.abs(2 * (below * forecast.weights[:, None]).sum(axis=0) - 1),
        )
    return errors[:, data.scored], levels[:, data.scored]
