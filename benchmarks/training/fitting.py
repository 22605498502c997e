"""Fit the models of a folder. They appear there together, and one that is finished survives an interruption."""

import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.evaluation.journal import project_checksum
from benchmarks.reports.tables import Table
from hetenv import cache
from hetenv.forecasting import models
from hetenv.forecasting.fitting.calibration import Objective
from hetenv.forecasting.fitting.drivers import fit_drivers
from hetenv.forecasting.fitting.forecaster import fit_forecaster
from hetenv.traffic.car_following import Driver
from hetenv.traffic.recording import Recording, Split


def fit_models(
    folder: Path,
    wanted: Sequence[str],
    recordings: Sequence[Recording],
    choices: tuple[Split, Objective, int],
    command: str,
    say: Callable[[str], None],
) -> None:
    """`wanted` holds names of model files, and `choices` the split, the objective and the seed."""
    split, objective, seed = choices
    about: dict[str, Any] = {"command": command, "traffic": [[each.label, each.checksum] for each in recordings]}
    pending = folder / f".fitting-{cache.digest(project_checksum(), about)[:8]}"
    with threadpool_limits(1):
        for name in wanted:
            if (pending / name).exists():
                say(f"{name} was kept from an earlier start.")
            elif name == models.DRIVERS_FILE:
                say("Fitting styles and FVD parameters…")
                drivers, facts = fit_drivers(recordings, split, objective, seed)
                models.save_drivers(pending, drivers, about | facts)
            else:
                say("Training the forecaster…")
                models.save_forecaster(pending, fit_forecaster(recordings, split, seed), about)
    for name in wanted:
        (pending / name).replace(folder / name)
    shutil.rmtree(pending)


def described_drivers(folder: Path) -> str:
    """The drivers that were fitted into `folder`, as text for the terminal."""
    stored = json.loads((folder / models.DRIVERS_FILE).read_bytes())
    shares, bic = stored["about"]["shares"], stored["about"]["bic"]
    rows = [
        [style, f"{shares.get(style, 1):.0%}", *(f"{value:.3f}" for value in driver.values())]
        for style, driver in stored["fvd"].items()
    ]
    table = Table(["Style", "Share", *Driver._fields], rows)
    return f"{table}\nBIC is lowest at K = {min(bic, key=bic.get)}; three styles are kept."
