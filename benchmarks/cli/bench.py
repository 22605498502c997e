"""`hetenv bench` and `hetenv figures`."""

import warnings
from pathlib import Path
from typing import Annotated, Literal

import typer

from benchmarks.cli import options as shared
from benchmarks.evaluation import outputs
from benchmarks.evaluation.time_limit import DEFAULT_TIMEOUT
from benchmarks.reports import FAILURE_RATE

_ROAD_AGENTS = "straight,risk-adaptive,risk-blind,unified-fvd,static-map,impact-mpc"


def bench(
    env: shared.Env = None,
    agents: Annotated[
        list[str] | None,
        typer.Option(
            help="Names, .onnx files, file.py:Class or module:Class, between commas; NAME+key=value sets one."
        ),
    ] = None,
    traffic: shared.Recordings = None,
    terrain: shared.Terrain = None,
    select: shared.Select = None,
    uavs: shared.Uavs = None,
    split: shared.HeldOutSplit = None,
    episodes: Annotated[int, typer.Option(help="Scenarios per agent.")] = 100,
    seed: shared.Seed = 0,
    out: Annotated[Path | None, typer.Option(help="Folder for the results; by default a new one in results/.")] = None,
    overwrite: shared.Overwrite = False,
    jobs: Annotated[int, typer.Option(help="Local processes.")] = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    timeout: shared.Timeout = DEFAULT_TIMEOUT,
    failure_rate: shared.FailureRate = FAILURE_RATE,
    settings: shared.Settings = None,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Run agents on the same scenarios; write episodes.csv and report.html."""
    from benchmarks.evaluation.run import ResultsWarning, evaluate
    from benchmarks.evaluation.task import named_apart
    from hetenv.settings import merged

    if traffic and not shared.is_over_terrain(env, terrain):
        source = {"traffic": named_apart(shared.recordings_of(traffic, select, columns, units, options)[0], traffic)}
    else:
        source = shared.source_of(env, traffic[0] if traffic else None, terrain, select, columns, units, options)
    usual = "straight,astar" if "terrain" in source else _ROAD_AGENTS
    with shared.progress_bar("Flying") as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", ResultsWarning)  # they are printed below
        results = evaluate(
            ",".join(agents or [usual]),
            env,
            episodes=episodes,
            seed=seed,
            out=out or (lambda checksum: Path("results", f"bench-{checksum}")),
            overwrite=overwrite,
            jobs=jobs,
            scheduler=scheduler,
            timeout=timeout,
            failure_rate=failure_rate,
            progress=progress,
            **merged(source, shared.settings_of(settings, split=split, uavs=uavs)),
        )
    print(results)
    for name, rows in results.by_agent.items():
        if errors := [row["error"] for row in rows if row["error"]]:
            print(f"{name} failed in {len(errors)} episodes, first with {errors[0]!r}.")
    if results.resumed:
        print(f"{results.resumed} episodes were kept from an earlier start of this run.")
    print(f"Wrote episodes.csv and report.html to {results.folder}")
    if crashes := results.crashes():
        typer.echo("\n".join(crashes), err=True)
        raise typer.Exit(1)


def figures(
    results: Annotated[Path, typer.Argument(help="A folder that `hetenv bench` wrote.")],
    kind: Annotated[Literal["pdf", "svg", "png"], typer.Option("--format", help="Of the files.")] = "pdf",
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a report's figures as files of their own, for a paper."""
    from benchmarks.evaluation.journal import FIGURE_FILE
    from benchmarks.reports.pages import save_figure
    from benchmarks.results import Results

    named = Results.load(results).figures()
    drawn = {results / FIGURE_FILE.format(name=name, kind=kind): figure for name, figure in named.items()}
    with outputs.claim(drawn, overwrite, results):
        for path, figure in drawn.items():
            save_figure(figure, path)
            print(f"Wrote {path}")
