"""Score forecasters on a recording."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from hetenv import plugins
from hetenv.forecasting.examples import examples, futures, of_scene
from hetenv.forecasting.forecast import Forecast, mean_positions
from hetenv.forecasting.history import Tracks
from hetenv.forecasting.interface import Forecasting, Spec
from hetenv.forecasting.learned import COVERAGE, HORIZONS, LONG_HORIZONS
from hetenv.forecasting.models import Folder, load_drivers
from hetenv.forecasting.modes import region_levels
from hetenv.forecasting.predictors import FOR_ROADS, NAMES
from hetenv.forecasting.styles import identify
from hetenv.forecasting.urban.fitting import arrival_rates
from hetenv.traffic.recording import Recording, Split
from hetenv.traffic.samples import LANE_WIDTH

_ROWS, _URBAN_ROWS = 100_000, 40_000
_NO_SPREAD = 1e-6  # m, in place of 0


class Scores(NamedTuple):
    """How well each forecaster did after each of the `times`, by its name."""

    rmse: dict[str, list[float]]  # of the mean position along or across the road, or in the plane of an urban scene, m
    coverage: dict[str, list[float]]  # the share of true positions inside its central 90% interval, or 90% region
    samples: int
    scene: str
    times: list[float]  # s
    lane_changes: dict[str, "LaneChanges"]  # only across a road


class LaneChanges(NamedTuple):
    """Of moves by over half a lane within 5 s. A forecaster foresees one if it gives that a chance above a half."""

    foreseen: float  # the share of the moves; NaN without any
    came_true: float  # the share of those that it foresaw
    brier_skill: float  # 1 − the squared error of its chances ÷ that of always giving their frequency


def score_forecasts(
    recording: Recording,
    split: Split = "test",
    model: Folder = None,
    forecasters: Sequence[Spec] | Mapping[str, Spec] = (),
    horizon: float = HORIZONS[-1],
    across: bool = False,
) -> Scores:
    """Score the built-in forecasters, with the models of the folder `model`, and your own `forecasters`.

    All are asked about the same frames of the split, and scored on the vehicles tracked for 1 s before and 5 s after.
    A mapping gives your forecasters their names. Urban scenes are scored in two dimensions, without the FVD
    forecasters. Of a recording with both, select the roads or the scenes. A `horizon` of up to 15 s adds later times,
    for the vehicles that are still tracked then. `across` scores y and lane changes in place of x.
    """
    if not HORIZONS[-1] <= horizon <= LONG_HORIZONS[-1]:
        raise ValueError(f"horizon must be from {HORIZONS[-1]:g} to {LONG_HORIZONS[-1]:g} s, not {horizon}.")
    own = forecasters if isinstance(forecasters, Mapping) else {plugins.name_of(one): one for one in forecasters}
    if len(own) < len(forecasters) or any(name in NAMES and spec != name for name, spec in own.items()):
        raise ValueError("Each forecaster needs a name of its own. Give it once, or name it in a dict.")
    scene = recording.parts[0].scene
    if others := [part.name for part in recording.parts if part.scene != scene]:
        raise ValueError(
            f"{recording.name} holds roads and urban scenes, whose errors differ in kind. "
            f"Select either {', '.join(others)} or the other parts."
        )
    if across and scene != "road":
        raise ValueError(f"{recording.name} is an urban scene, which is scored in the plane. Leave out `across`.")
    built_in = {name: name for name in NAMES if scene == "road" or name not in FOR_ROADS}
    each = {name: Forecasting(spec, model) for name, spec in {**built_in, **own}.items()}
    data = examples(recording, split, _ROWS if scene == "road" else _URBAN_ROWS)
    drivers = load_drivers(model)
    tracks = Tracks(recording, identify(recording, drivers.forest, drivers.evidence) if scene == "road" else None)
    times = LONG_HORIZONS[: np.searchsorted(LONG_HORIZONS, horizon, side="right")]
    truth = np.full((len(times), len(data.rows), 2), np.nan)
    truth[:, data.scored] = futures(recording, split, data, times)
    reached = np.isfinite(truth).any(axis=(1, 2))
    times, truth = times[reached], truth[reached]
    known, scores = np.isfinite(truth[..., 0]), Scores({}, {}, len(data.scored), scene, times.tolist(), {})
    for name, forecasting in each.items():
        forecasts = forecasting.over(tracks, data.frames, times)
        errors, levels, chances = _compared(forecasts, truth, data.cars.y, int(across) if scene == "road" else None)
        scores.rmse[name] = np.sqrt((errors**2).mean(axis=1, where=known)).round(4).tolist()
        scores.coverage[name] = (levels <= COVERAGE).mean(axis=1, where=known).round(4).tolist()
        if across:
            moved = np.abs(data.y[-1] - data.cars.y[data.scored]) > LANE_WIDTH / 2
            scores.lane_changes[name] = lane_changes(chances[len(HORIZONS) - 1, data.scored], moved)
    return scores


def lane_changes(chances: np.ndarray, moved: np.ndarray) -> LaneChanges:
    """How well these `chances` foretold who `moved`."""
    hits = np.sum(moved & (chances > 1 / 2))
    pairs = ((hits, moved.sum()), (hits, np.sum(chances > 1 / 2)), (np.mean((chances - moved) ** 2), moved.var()))
    foreseen, came_true, brier = (float(part / whole) if whole else np.nan for part, whole in pairs)
    return LaneChanges(foreseen, came_true, 1 - brier)


def described_arrivals(recording: Recording, split: Split) -> str:
    """A sentence on how many road users newly appear in the urban scenes of a recording; "" if it has none."""
    if not (scenes := of_scene(recording, "urban")).parts:
        return ""
    rates = ", ".join(f"{kind} {rate:.1f}" for kind, rate in arrival_rates(scenes, split).items())
    return f"New road users per minute in {recording.label}, split {split}: {rates or 'none'}."


def _compared(forecasts: Iterable[Forecast], truth: np.ndarray, y: np.ndarray, axis: int | None) -> np.ndarray:
    """Three arrays of the shape (times, cars), along one `axis` or else in the plane.

    They are the error of the mean, m; the chance of the least region that holds the truth; and, for the axis of y, the
    chance of being over half a lane from the present `y`.
    """
    (errors, levels, chances), done = (found := np.zeros((3, *truth.shape[:2]))), 0
    for forecast in forecasts:
        cars = slice(done, done := done + forecast.weights.shape[1])
        missed = mean_positions(forecast) - truth[:, cars]
        if axis is None:
            errors[:, cars], levels[:, cars] = np.linalg.norm(missed, axis=-1), region_levels(forecast, truth[:, cars])
            continue
        errors[:, cars] = missed[..., axis]
        levels[:, cars] = np.abs(2 * _below(forecast, axis, truth[:, cars, axis]) - 1)
        if axis:
            right, left = (_below(forecast, axis, y[cars] + side * LANE_WIDTH / 2) for side in (-1, 1))
            chances[:, cars] = 1 - left + right
    return found


def _below(forecast: Forecast, axis: int, bound: np.ndarray) -> np.ndarray:
    """(times, cars): the chance that a coordinate is below `bound`."""
    spread = np.maximum(np.sqrt(forecast.covariances[..., axis, axis]), _NO_SPREAD)
    return np.asarray((ndtr((bound - forecast.positions[..., axis]) / spread) * forecast.weights[:, None]).sum(axis=0))
