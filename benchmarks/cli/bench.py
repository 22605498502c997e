"""`hetenv bench` and `hetenv figures`."""

import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from benchmarks.cli import options as shared
from benchmarks.evaluation import outputs
from benchmarks.evaluation.time_limit import DEFAULT_TIMEOUT
from benchmarks.reports import FAILURE_RATE


def bench(
    env: shared.Env = None,
    agents: Annotated[
        list[str] | None,
        typer.Option(
            help="Names, .onnx files, file.py:Class or module:Class, between commas. AGENT+key=value sets one. "
            "NAME=AGENT names one; those with one NAME, or NAME=runs/*.onnx, are a method's training seeds."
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
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B,C",
            help="Fly at each value of a setting of the environment, the traffic or the agents; repeat it for a grid.",
        ),
    ] = None,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Run agents on the same scenarios; write episodes.csv, summary.csv and report.html."""
    from benchmarks.evaluation.environments import default_traffic, usual_agents
    from benchmarks.evaluation.plan import with_options
    from benchmarks.evaluation.run import ResultsWarning, evaluate
    from hetenv.settings import merged

    reading, chosen = shared.reading_of(columns, units, options), shared.settings_of(settings, split=split, uavs=uavs)
    over_terrain = shared.is_over_terrain(env, terrain or any(text.startswith("terrain=") for text in sweep or ()))
    if over_terrain:
        shared.refuse_for_terrain(column=columns, unit=units)
        named = {"terrain": {"path": terrain} | reading} if terrain or reading else {}
        source: dict[str, Any] = {"traffic": traffic[0] if traffic else None, "select": select, **named}
    elif traffic:
        files = [shared.file_and_parts(name, select) for name in traffic]
        source = {"traffic": [{"path": file, "select": shared.parts_of(parts), **reading} for file, parts in files]}
    else:
        own = [with_options(default_traffic(env, chosen), reading)] if reading else None
        source = {"traffic": own, "select": shared.parts_of(select)}
    usual = ["straight", "astar"] if over_terrain else usual_agents(env)
    with shared.progress_bar("Flying") as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", ResultsWarning)  # they are printed below
        results = evaluate(
            ",".join(agents or usual),
            env,
            sweep=sweep,
            episodes=episodes,
            seed=seed,
            out=out or (lambda checksum: Path("results", f"bench-{checksum}")),
            overwrite=overwrite,
            jobs=jobs,
            scheduler=scheduler,
            timeout=timeout,
            failure_rate=failure_rate,
            progress=progress,
            **merged(source, chosen),
        )
    print(results)
    for name, rows in results.by_agent.items():
        if errors := [row["error"] for row in rows if row["error"]]:
            print(f"{name} failed in {len(errors)} episodes, first with {errors[0]!r}.")
    if results.resumed:
        print(f"{results.resumed} episodes were kept from an earlier start of this run.")
    print(f"Wrote episodes.csv, summary.csv and report.html to {results.folder}")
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
