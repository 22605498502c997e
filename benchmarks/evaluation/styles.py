"""How well driving styles are recovered, and what they are worth to FVD's forecasts.

Run `python -m benchmarks.evaluation.styles TRAFFIC...`. It fits to the training split, and scores the test split.
"""

import itertools
import sys
from typing import NamedTuple, get_args

import numpy as np

import hetenv
from benchmarks.reports.tables import Table
from hetenv.forecasting.examples import Examples, examples
from hetenv.forecasting.fitting import calibration, clusters
from hetenv.forecasting.fvd import roll_out, steps_of
from hetenv.forecasting.history import Histories, Tracks
from hetenv.forecasting.learned import HORIZONS
from hetenv.forecasting.models import driver_table, load_drivers
from hetenv.forecasting.styles import Evidence, identify
from hetenv.forecasting.trails import Trails, trails_of
from hetenv.traffic.car_following import STYLES, Driver
from hetenv.traffic.recording import Recording

_FITTED, _SCORED = 10_000, 60_000  # rows
_DOUBTS, _MEMORIES = (0.03, 0.1, 0.3), (4.0, 30.0)  # tried for the online fit: shares of a parameter, and s


class StyleScores(NamedTuple):
    """By the name of each way to tell drivers apart."""

    recovered: dict[str, float]  # the share of rows with their true style; empty where that is unknown
    rmse: dict[str, float]  # of FVD after 5 s, m


def fitted_online(past: Trails, usual: Driver, doubt: float, memory: float) -> np.ndarray:
    """(vehicles, Driver): one Gauss-Newton step from the `usual` driver towards each vehicle's past accelerations.

    The prior of each parameter but `reach` has the relative spread `doubt`. Evidence fades over `memory` seconds.
    """
    speed, rise = np.abs(past.vx), np.tanh((past.spacing - usual.midpoint) / usual.reach)
    optimal, steepness = usual.max_speed * (rise + 1) / 2, usual.max_speed * (1 - rise**2) / 2 / usual.reach
    terms = [optimal - speed, past.leader_speed - speed, optimal, -steepness * usual.midpoint]
    slopes = np.stack(terms, axis=-1) * [usual.alpha, usual.kappa, usual.alpha, usual.alpha]  # per log of a parameter
    slopes, seconds, age = (slopes[:, 1:] + slopes[:, :-1]) / 2, np.diff(past.age), past.age[:, 1:]
    missed = -np.diff(speed) - seconds * slopes[..., :2].sum(axis=-1)
    weighted = slopes * (np.exp(-age / memory) * (age < age[:, -1:]))[..., None]  # a track's first speed is a guess
    normal = weighted.swapaxes(1, 2) @ (slopes * seconds[..., None]) + np.eye(len(terms)) / doubt**2
    step = np.linalg.solve(normal, weighted.swapaxes(1, 2) @ missed[..., None])[..., 0]
    return np.asarray(usual * np.exp(np.pad(step, ((0, 0), (0, 1))).clip(-1, 1)), np.float32)


def _rmse(data: Examples, style: np.ndarray, drivers: np.ndarray) -> float:
    x = roll_out(data.cars, style.astype(np.float32), drivers, steps_of(HORIZONS[-1:])).x[0]
    return float(np.sqrt(np.mean((x[data.scored] - data.x[-1]) ** 2)))


def score_styles(recording: Recording, seed: int = 0) -> StyleScores:
    """Compare one driver for all with styles by each kind of evidence, with the true ones, and with an online fit."""
    train, test, styles = examples(recording, "train", _FITTED), examples(recording, "test", _SCORED), {}
    for evidence in get_args(Evidence):
        features = clusters.style_data([recording], "train", evidence).features
        classifier = clusters.train_classifier(features, clusters.cluster(features, seed, [len(STYLES)]).labels, seed)
        styles[evidence] = identify(recording, clusters.as_forest(classifier), evidence)
    recovered = {}
    if len(recording.simulated_styles):
        true = recording.simulated_styles[recording.seen.id.astype(int)]
        commonest = np.full_like(true, np.bincount(true[train.rows].astype(int)).argmax())
        guesses = {"commonest": commonest, "shipped": identify(recording, load_drivers().forest), **styles}
        recovered = {name: float((guess == true)[test.rows].mean()) for name, guess in guesses.items()}
        styles["true"] = true

    unified = calibration.calibrate_unified([(train, np.zeros(len(train.rows), np.float32))], "rollout", seed)
    rmse = {"unified": _rmse(test, np.zeros(len(test.rows)), driver_table(unified))}
    for name, style in styles.items():
        drivers = calibration.calibrate_styles([(train, style[train.rows])], unified, "rollout", seed)
        rmse[name] = _rmse(test, style[test.rows], driver_table(*drivers))

    def online(data: Examples, tuning: tuple[float, ...]) -> float:
        past = trails_of(Histories(Tracks(recording), data.frames))
        return _rmse(data, np.arange(len(data.rows)), fitted_online(past, unified, *tuning))

    rmse["online"] = online(test, min(itertools.product(_DOUBTS, _MEMORIES), key=lambda each: online(train, each)))
    return StyleScores(recovered, rmse)


def described(scores: StyleScores) -> str:
    """As a table."""
    rows = [
        [
            name,
            f"{scores.recovered[name]:.0%}" if name in scores.recovered else "",
            f"{rmse:.2f} ({rmse / scores.rmse['unified'] - 1:+.1%})" if (rmse := scores.rmse.get(name)) else "",
        ]
        for name in scores.rmse | scores.recovered
    ]
    return str(Table(["Drivers", "True style", "FVD's RMSE at 5 s, m"], rows))


if __name__ == "__main__":
    for source in sys.argv[1:] or ["busy"]:
        print(source, described(score_styles(hetenv.load_traffic(source))), sep="\n", flush=True)
