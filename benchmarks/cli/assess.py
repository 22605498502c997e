"""`hetenv assess`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cli import options as shared
from benchmarks.evaluation import outputs


def assess(
    flight: Annotated[
        Path,
        typer.Argument(help="A table of time, x, y and z: seconds into the recording, and its file's x and y."),
    ],
    traffic: shared.Traffic = "congested",
    select: shared.Select = None,
    wind: Annotated[
        tuple[float, float] | None,
        typer.Option(help="The mean wind in x and y, m/s; by default the table's wind_x and wind_y, or none."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option("--plot", "--out", help="Draw where the exposure arose into this .png, .svg or .pdf file."),
    ] = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.AsJson = False,
    settings: shared.Settings = None,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Score your own track, and show where its exposure arose."""
    from benchmarks.evaluation import assessing
    from hetenv.overflight.mission import RoadSettings
    from hetenv.settings import assignments

    track, recording = assessing.read_flight(flight), shared.recording_of(traffic, select, columns, units, options)
    if wind:
        track.wind[:] = complex(*wind)
    wind = wind or (float(track.wind.real.mean()), float(track.wind.imag.mean()))
    with outputs.claim([plot], overwrite):
        result = assessing.assess(track, recording, RoadSettings(**assignments(settings)))
        if plot:
            from benchmarks.reports.pages import save_figure

            save_figure(assessing.figure_of(result, f"{flight.name} over {recording.label}"), plot)
    if result.nearest:
        typer.echo(f"The flight is never above the observed road: at best {result.nearest:.1f} m from it.", err=True)
    duration, unobserved = float(track.time[-1] - track.time[0]), float(result.unobserved.mean())
    if as_json:
        figures = {"exposure_s": result.exposure, "duration_s": duration, "peak_chance": float(result.chance.max())}
        figures["nearest_to_road_m"] = result.nearest
        print(json.dumps({**figures, "unobserved_share": unobserved, "wind": wind, "simulated": recording.simulated}))
        return
    print(f"{flight.name} over {recording.label}, wind {wind[0]:.1f}, {wind[1]:.1f} m/s: ", end="")
    print(f"exposure {result.exposure:.4f} s in {duration:.1f} s of flight. The worst stretches:\n")
    print(assessing.worst_stretches(result))
    if unobserved:
        print(f"\n{unobserved:.0%} of the flight is over unobserved road, and is charged the mean cover there.")
