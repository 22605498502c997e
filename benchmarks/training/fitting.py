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
from hetenv.forecasting.examples import of_scene
from hetenv.forecasting.fitting.calibration import Objective
from hetenv.forecasting.fitting.drivers import fit_drivers
from hetenv.forecasting.fitting.forecaster import fit_forecaster
from hetenv.forecasting.styles import Evidence
from hetenv.forecasting.urban import fitting as urban
from hetenv.forecasting.urban.model import UNFITTED
from hetenv.forecasting.urban.sites import save_sites
from hetenv.traffic.car_following import Driver
from hetenv.traffic.recording import Recording, Split, TrafficError


def wanted_files(recordings: Sequence[Recording], only: str | None) -> list[str]:
    """The names of the model files that these recordings give, or of `only` one: `drivers` or `forecaster`."""
    scenes = {part.scene for recording in recordings for part in recording.parts}
    if only == "drivers" and "road" not in scenes:
        raise ValueError("Driving styles and FVD are for roads, and this traffic is an urban scene. Leave out --only.")
    for_roads = [f"{name}.json" for name in ([only] if only else ["drivers", "forecaster"])]
    return for_roads * ("road" in scenes) + [models.PATHS_FILE] * ("urban" in scenes and only != "drivers")


def fit_models(
    folder: Path,
    wanted: Sequence[str],
    recordings: Sequence[Recording],
    choices: tuple[Split, Objective, int, Evidence],
    command: str,
    say: Callable[[str], None],
) -> None:
    """`wanted` holds names of model files, and `choices` the split, the objective, the seed and the evidence."""
    split, objective, seed, evidence = choices
    about: dict[str, Any] = {"command": command, "traffic": [[each.label, each.checksum] for each in recordings]}
    pending = folder / f".fitting-{cache.digest(project_checksum(), about)[:8]}"
    roads = [road for each in recordings if (road := of_scene(each, "road")).parts]
    with threadpool_limits(1):
        for name in wanted:
            if (pending / name).exists():
                say(f"{name} was kept from an earlier start.")
            elif name == models.DRIVERS_FILE:
                say("Fitting styles and FVD parameters…")
                drivers, facts = fit_drivers(roads, split, objective, seed, evidence)
                models.save_drivers(pending, drivers, about | facts)
            elif name == models.PATHS_FILE:
                say("Learning the site's paths…")
                _fit_paths(pending, [of_scene(each, "urban") for each in recordings], split, about)
            else:
                say("Training the forecaster…")
                models.save_forecaster(pending, fit_forecaster(roads, split, seed), about)
    for name in wanted:
        (pending / name).replace(folder / name)
    shutil.rmtree(pending)


def _fit_paths(folder: Path, recordings: Sequence[Recording], split: Split, about: dict[str, Any]) -> None:
    scenes = [
        urban.lessons_of(recording, part, split)
        for recording in recordings
        for part in recording.parts
        if part == recording.site_of(part)[0]
    ]
    if not (sites := urban.by_site([scene for scene in scenes if len(scene.judged(1))])):
        raise TrafficError(f"No road user in the {split} split is tracked for 6 s, as forecasts need.")
    fitted = [urban.fit_site(lessons) for lessons in sites]
    facts = [
        [len(set(lessons.last.tolist())), urban.error(UNFITTED, lessons), urban.error(site, lessons, own=True)]
        for site, lessons in zip(fitted, sites, strict=True)
    ]
    save_sites(folder, fitted, about | {"tracks, unfitted and fitted error": facts})


def described_paths(folder: Path) -> str:
    """The sites that were fitted into `folder`, as text for the terminal."""
    facts = json.loads((folder / models.PATHS_FILE).read_bytes())["about"]["tracks, unfitted and fitted error"]
    rows = [
        [str(site), str(tracks), f"{plain:.2f}", f"{own:.2f}"] for site, (tracks, plain, own) in enumerate(facts, 1)
    ]
    table = Table(["Site", "Tracks", "Unfitted", "Fitted"], rows)
    return f"{table}\nRMSE at 5 s in metres on the fitted tracks, each forecast without its own path."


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
