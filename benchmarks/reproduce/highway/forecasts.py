"""Section 4.2.2: personalized against unified FVD."""

from typing import get_args

import numpy as np

from benchmarks.reports.pages import Block, Heading
from benchmarks.reports.tables import Table
from benchmarks.reproduce.section import Claim, Section
from hetenv.forecasting.examples import Examples, examples
from hetenv.forecasting.fitting import calibration, clusters
from hetenv.forecasting.fitting.drivers import fit_fvd
from hetenv.forecasting.fvd import roll_out, steps_of
from hetenv.forecasting.learned import HORIZONS
from hetenv.forecasting.styles import identify
from hetenv.traffic.car_following import STYLES, Driver
from hetenv.traffic.recording import Recording

_PAPER = (
    ("0.31, 0.18", "−9.5%, −6.1%, −6.8%"),
    ("near 0.394, 0.274", "similar"),
    ("0.53, 0.33", "−13.2%, −9.0%, −11.3%"),
)
_ROWS = 100_000
_CLEAR_GAIN = 0.03  # the share by which an error must fall for the claim to hold
_TITLES = {"acceleration": "Eq. 7, the error of the acceleration", "rollout": "the error of the whole rollout"}


def _errors(data: Examples, style: np.ndarray, drivers: np.ndarray, mine: np.ndarray) -> np.ndarray:
    """MSEa, and RMSEv and RMSEx over 1 to 5 s."""
    forecast = roll_out(data.cars, style, drivers, steps_of(HORIZONS))
    rmse = [
        np.sqrt(((ours[:, data.scored] - real)[:, mine] ** 2).mean())
        for ours, real in ((forecast.vx, data.vx), (forecast.x, data.x))
    ]
    return np.array([calibration.squared_errors(data, style, drivers, "acceleration")[mine].mean(), *rmse])


def section(recording: Recording) -> Section:
    """Fit styles and drivers to the recording's training split by both objectives, and score them on its test split."""
    features = clusters.style_data([recording], "train").features
    forest = clusters.as_forest(clusters.train_classifier(features, clusters.cluster(features, 0).labels, 0))
    data = examples(recording, "test", _ROWS)
    style = identify(recording, forest)[data.rows]
    blocks: list[Block] = [
        Heading("Forecasts"),
        "Errors on the test split; RMSEv and RMSEx pool 1 to 5 s. Changes are personalized against unified.",
    ]
    claims = []
    for objective in get_args(calibration.Objective):
        model, rows, gains = fit_fvd([recording], "train", forest, objective, 0), [], {}
        for index, name in enumerate(STYLES):
            if not (mine := style[data.scored] == index).any():
                continue
            unified, own = (_errors(data, style, drivers, mine) for drivers in (model.unified, model.personalized))
            gains[name], driver = own[-1] / unified[-1] - 1, Driver(*model.personalized[index])
            pairs = (f"{before:.2f} → {after:.2f}" for before, after in zip(unified, own, strict=True))
            changes = ", ".join(f"{change:+.1%}" for change in own / unified - 1)
            rows.append(
                [name, f"{driver.alpha:.3f}, {driver.kappa:.3f}", _PAPER[index][0], *pairs, changes, _PAPER[index][1]]
            )
        common = Driver(*model.unified[0])
        blocks += [
            f"Fitted to {_TITLES[objective]}. Unified α, κ = {common.alpha:.3f}, {common.kappa:.3f} (the paper: "
            "0.394, 0.274).",
            Table(
                ["Style", "α, κ", "α, κ, paper", "MSEa, m²/s⁴", "RMSEv, m/s", "RMSEx, m", "Change", "Change, paper"],
                rows,
            ),
        ]
        outer = [gains.get(name, np.nan) for name in STYLES[::2]]
        ours = ", ".join(f"{gain:+.1%}" for gain in outer)
        claims.append(
            Claim(
                f"Personalizing cuts RMSEx for conservative and aggressive drivers ({objective} fit)",
                "−6.8%, −11.3%",
                ours,
                bool(np.max(outer) < -_CLEAR_GAIN),
            )
        )
    alphas, kappas = model.personalized[:, :2].T
    rising = bool((np.diff(alphas) > 0).all() and (np.diff(kappas) > 0).all())
    claims.append(
        Claim(
            "α and κ rise with aggressiveness (Eq. 7 fit)",
            "α 0.31 to 0.53",
            f"α {', '.join(f'{a:.3f}' for a in alphas)}",
            rising,
        )
    )
    return Section(blocks, claims)
