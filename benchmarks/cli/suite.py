"""`hetenv suite`."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cli import options as shared
from benchmarks.evaluation.time_limit import DEFAULT_TIMEOUT


def suite(
    agents: Annotated[
        list[str],
        typer.Option(help="As for `hetenv bench`. In a path, {mission} stands for each task's: runs/{mission}.onnx."),
    ],
    tasks: Annotated[
        str | None,
        typer.Option(help="Only these tasks or missions, between commas. Only all of them give the suite's score."),
    ] = None,
    traffic: Annotated[
        list[str] | None,
        typer.Option(help="A recording to score as a second table; repeat it for several. FILE@PART selects a part."),
    ] = None,
    standard: Annotated[bool, typer.Option(help="Without it, only the recordings of --traffic are flown.")] = True,
    seed: Annotated[
        int, typer.Option(min=0, help="0 is the standard suite. Another draws new traffic, and flies its references.")
    ] = 0,
    draws: Annotated[
        int | None, typer.Option(help="Fewer than the suite's give a quick look; their references are flown.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Folder for the results; by default a new one in results/.")] = None,
    overwrite: shared.Overwrite = False,
    jobs: Annotated[int, typer.Option(help="Local processes.")] = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    timeout: shared.Timeout = DEFAULT_TIMEOUT,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Score agents on the standard tasks, from static-map (0) to oracle (100); write scores.csv."""
    from benchmarks.evaluation.task import named_apart
    from benchmarks.suite.run import run_suite
    from benchmarks.suite.tasks import DRAWS

    if not traffic and (columns or units or options):
        raise ValueError("--column, --unit and --option are for the files of --traffic. The suite's own are fixed.")
    recordings = named_apart(shared.recordings_of(traffic or [], None, columns, units, options)[0], traffic or [])
    with shared.progress_bar("Flying") as progress:
        results = run_suite(
            ",".join(agents),
            tasks=tasks,
            traffic=recordings,
            standard=standard,
            seed=seed,
            draws=DRAWS if draws is None else draws,
            out=out or (lambda checksum: Path("results", f"suite-{checksum}")),
            overwrite=overwrite,
            jobs=jobs,
            scheduler=scheduler,
            timeout=timeout,
            progress=progress,
        )
    print(results, end="\n\n")
    if results.resumed:
        print(f"{results.resumed} episodes were kept from an earlier start of this run.")
    print(f"Wrote the scores, leaderboard.md and episodes.csv to {results.folder}")
    if results.crashes:
        typer.echo("\n".join(results.crashes), err=True)
        raise typer.Exit(1)
