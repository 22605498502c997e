"""Fit the whole driver model: styles, their classifier and FVD parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hetenv.forecasting.examples import examples
from hetenv.forecasting.fitting import calibration, clusters
from hetenv.forecasting.models import DriverModel, driver_table
from hetenv.forecasting.styles import Evidence, Forest, identify
from hetenv.traffic.car_following import STYLES
from hetenv.traffic.recording import Recording, Split

_ROWS = 25_000  # per recording


def fit_fvd(
    recordings: Sequence[Recording],
    split: Split,
    forest: Forest,
    objective: calibration.Objective,
    seed: int,
    evidence: Evidence = "window",
) -> DriverModel:
    """Calibrate the unified driver, and one for each style that `forest` tells, on a split of the recordings."""
    chosen = [examples(recording, split, _ROWS) for recording in recordings]
    data = [
        (some, identify(recording, forest, evidence)[some.rows])
        for recording, some in zip(recordings, chosen, strict=True)
    ]
    unified = calibration.calibrate_unified(data, objective, seed)
    personalized = calibration.calibrate_styles(data, unified, objective, seed)
    return DriverModel(forest, driver_table(*personalized), driver_table(*[unified] * len(STYLES)), evidence)


def fit_drivers(
    recordings: Sequence[Recording],
    split: Split = "train",
    objective: calibration.Objective = "rollout",
    seed: int = 0,
    evidence: Evidence = "window",
) -> tuple[DriverModel, dict[str, Any]]:
    """Fit styles and FVD drivers to a split of the recordings. Returns the model, and facts about the fit."""
    features = clusters.style_data(recordings, split, evidence).features
    found = clusters.cluster(features, seed)
    forest = clusters.as_forest(clusters.train_classifier(features, found.labels, seed))
    shares = np.bincount(found.labels, minlength=len(STYLES)) / len(features)
    facts = {
        "objective": objective,
        "windows": len(features),
        "bic": {count: round(bic, 1) for count, bic in found.bic.items()},
        "shares": dict(zip(STYLES, shares.round(3).tolist(), strict=True)),
        "aggressiveness": dict(zip(STYLES, np.round(found.aggressiveness, 3).tolist(), strict=True)),
    }
    return fit_fvd(recordings, split, forest, objective, seed, evidence), facts
