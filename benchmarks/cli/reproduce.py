"""`hetenv reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cli import options as shared
from benchmarks.evaluation import outputs

app = typer.Typer(help="Redo a paper's experiments.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def highway(
    traffic: shared.Traffic = "congested",
    select: shared.Select = None,
    out: Annotated[Path, typer.Option(help="The folder for report.html.")] = Path("results/highway"),
    retrain: Annotated[
        bool, typer.Option(help="Train the eight networks again, which takes torch and 20 minutes.")
    ] = False,
    overwrite: shared.Overwrite = False,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Redo the highway paper's section 4 into one HTML page, its printed values beside ours."""
    from benchmarks.reproduce.highway.network import STORED
    from benchmarks.reproduce.highway.page import reproduce

    recording = shared.recording_of(traffic, select, columns, units, options)
    written = [out / "report.html", out / STORED.name if retrain else None]
    with outputs.claim(written, overwrite, out), shared.progress_bar("Experiments") as progress:
        claims = reproduce(recording, out, retrain, progress)
    print(f"{claims}\n\nWrote {out / 'report.html'}")


@app.command()
def terrain(
    out: Annotated[Path, typer.Option(help="The folder for report.html.")] = Path("results/terrain"),
    retrain: Annotated[
        bool, typer.Option(help="Train all 24 runs again, which takes torch and over 3 hours. It resumes.")
    ] = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Redo the terrain paper's experiments into one HTML page, its printed values beside ours."""
    from benchmarks.reproduce.terrain.page import reproduce
    from benchmarks.reproduce.terrain.runs import STORED

    written = [out / "report.html", out / STORED.name if retrain else None]
    with outputs.claim(written, overwrite, out), shared.progress_bar("Runs") as progress:
        claims = reproduce(out, retrain, progress)
    print(f"{claims}\n\nWrote {out / 'report.html'}")
