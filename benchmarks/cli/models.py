"""`hetenv fit` and `hetenv forecast`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from benchmarks.cli import options as shared
from benchmarks.evaluation import outputs
from benchmarks.reports.tables import Table


def fit(
    traffic: shared.Recordings = None,
    out: Annotated[Path, typer.Option(help="The folder to write; pass it on as the setting `model`.")] = Path("model"),
    select: shared.Select = None,
    split: shared.Split = "train",
    only: Annotated[
        Literal["drivers", "forecaster"] | None, typer.Option(help="Fit just styles and FVD, or just the forecaster.")
    ] = None,
    objective: Annotated[
        Literal["rollout", "acceleration"], typer.Option(help="Of FVD's calibration; `acceleration` is Eq. 7.")
    ] = "rollout",
    evidence: Annotated[
        Literal["window", "track"], typer.Option(help="Cluster styles by windows of 3 s, or by their mean so far.")
    ] = "window",
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Fit driving styles, FVD and the forecaster to roads, or learn an urban site's paths. It resumes if repeated."""
    from benchmarks.evaluation.forecasting import described_arrivals
    from benchmarks.training.fitting import described_drivers, described_paths, fit_models, wanted_files

    recordings, named = shared.recordings_of(traffic or ["congested"], select, columns, units, options)
    wanted = wanted_files(recordings, only)
    command = f"hetenv fit {named} --split {split} --seed {seed} --objective {objective}"
    command += f" --only {only}" if only else ""
    command += f" --evidence {evidence}" if evidence != "window" else ""
    choices: Any = (split, objective, seed, evidence)
    with outputs.claim([out / name for name in wanted], overwrite, out):
        fit_models(out, wanted, recordings, choices, command, lambda line: typer.echo(line, err=True))
        if "drivers.json" in wanted:
            print(described_drivers(out))
        if "paths.json" in wanted:
            print(
                described_paths(out),
                *filter(None, (described_arrivals(each, choices[0]) for each in recordings)),
                sep="\n",
            )
    print(f"Wrote {out}. Use it with --set model={out}")


def forecast(
    traffic: shared.Traffic = "congested",
    select: shared.Select = None,
    split: shared.Split = "test",
    model: Annotated[
        Path | None, typer.Option(help="A folder that `hetenv fit` wrote; by default the shipped models.")
    ] = None,
    forecaster: Annotated[
        list[str] | None, typer.Option(help="Score your own too: path/to/file.py:name or module:name. May repeat.")
    ] = None,
    horizon: Annotated[float, typer.Option(help="How far ahead to score, from 5 to 15 s.")] = 5.0,
    across: Annotated[bool, typer.Option(help="Score positions across the road, and lane changes.")] = False,
    as_json: shared.AsJson = False,
    coverage: Annotated[bool, typer.Option(help="With --json, print the coverage in place of the errors.")] = False,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Score forecasters: the RMSE of positions from 1 s ahead on, and how often their 90% intervals hold."""
    from benchmarks.evaluation.forecasting import described_arrivals, score_forecasts

    recording = shared.recording_of(traffic, select, columns, units, options)
    scores = score_forecasts(recording, split, model, forecaster or (), horizon, across)  # type: ignore[arg-type]
    if as_json:
        print(json.dumps(scores.coverage if coverage else scores.rmse))
        return
    base = scores.rmse["constant-velocity"][-1]
    rows = [
        [name, *(f"{value:.2f}" for value in rmse), f"{rmse[-1] / base - 1:+.1%}" if base else ""]
        for name, rmse in scores.rmse.items()
    ]
    covered = [[name, *(f"{share:.1%}" for share in shares)] for name, shares in scores.coverage.items()]
    where, region = ("in the plane", "region") if scores.scene == "urban" else ("along the road", "interval")
    where, times = "across the road" if across else where, [f"{time:g} s" for time in scores.times]
    print(f"{recording.label}, split {split}: RMSE {where} in metres, over {scores.samples:,} forecasts.\n")
    print(Table(["Predictor", *times, f"At {times[-1]}"], rows))
    print(f"\nCalibration: the share of true positions inside each one's 90% {region}.\n")
    print(Table(["Predictor", *times], covered))
    if across:
        rows = [
            [name, *(f"{share:.0%}".replace("nan%", "") for share in each)]
            for name, each in scores.lane_changes.items()
        ]
        print("\nMoves by over half a lane within 5 s. One counts as foreseen if it was given a chance above 50%.\n")
        print(Table(["Predictor", "Foreseen", "Came true", "Brier skill"], rows))
    if arrivals := described_arrivals(recording, split):  # type: ignore[arg-type]
        print(f"\n{arrivals}")
