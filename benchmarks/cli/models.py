"""`hetenv fit` and `hetenv forecast`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from benchmarks.cli import options as shared
from benchmarks.tables import Table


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
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Fit driving styles, FVD parameters and the forecaster to recordings."""
    from threadpoolctl import threadpool_limits

    from hetenv.traffic import models
    from hetenv.traffic.fitting.drivers import fit_drivers
    from hetenv.traffic.fitting.forecaster import fit_forecaster
    from hetenv.traffic.fvd import STYLES, Driver

    wanted = [only] if only else ["drivers", "forecaster"]
    for name in wanted:
        shared.refuse_to_replace(out / f"{name}.json", overwrite)
    recordings, named = shared.recordings_of(traffic or ["congested"], select, columns, units, options)
    command = f"hetenv fit {named} --split {split} --seed {seed} --objective {objective}" + (
        f" --only {only}" if only else ""
    )
    about = {"command": command, "traffic": {recording.label: recording.checksum for recording in recordings}}
    chosen: Any = split
    with threadpool_limits(1):
        if "drivers" in wanted:
            typer.echo("Fitting styles and FVD parameters…", err=True)
            drivers, facts = fit_drivers(recordings, chosen, objective, seed)
            models.save_drivers(out, drivers, about | facts)
            rows = zip(
                (*STYLES, "unified"),
                (*facts["shares"].values(), 1),
                (*drivers.personalized, drivers.unified[0]),
                strict=True,
            )
            print(
                Table(
                    ["Style", "Share", *Driver._fields],
                    [[name, f"{share:.0%}", *(f"{v:.3f}" for v in row)] for name, share, row in rows],
                )
            )
            print(f"BIC is lowest at K = {min(facts['bic'], key=facts['bic'].get)}; three styles are kept.")
        if "forecaster" in wanted:
            typer.echo("Training the forecaster…", err=True)
            models.save_forecaster(out, fit_forecaster(recordings, chosen, seed), about)
    print(f"Wrote {out}. Use it with --set model={out}")


def forecast(
    traffic: shared.Traffic = "congested",
    select: shared.Select = None,
    split: shared.Split = "test",
    model: Annotated[
        Path | None, typer.Option(help="A folder that `hetenv fit` wrote; by default the shipped models.")
    ] = None,
    as_json: shared.AsJson = False,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Score the forecasters: position RMSE at 1 to 5 s."""
    from benchmarks.forecasting import score_forecasts

    recording = shared.recording_of(traffic, select, columns, units, options)
    scores = score_forecasts(recording, split, model)  # type: ignore[arg-type]
    if as_json:
        print(json.dumps(scores.rmse))
        return
    base = scores.rmse["constant-velocity"][-1]
    rows = [
        [name, *(f"{value:.2f}" for value in rmse), f"{rmse[-1] / base - 1:+.1%}" if base else ""]
        for name, rmse in scores.rmse.items()
    ]
    rows.append(["learned: inside its 90% interval", *(f"{share:.1%}" for share in scores.coverage), ""])
    print(f"{recording.label}, split {split}: RMSE along the road in metres, over {scores.samples:,} forecasts.\n")
    print(Table(["Predictor", "1 s", "2 s", "3 s", "4 s", "5 s", "At 5 s"], rows))
