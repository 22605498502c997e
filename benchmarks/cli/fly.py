"""`hetenv fly`."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cli import options as shared


def fly(
    env: shared.Env = "Inspection",
    agent: Annotated[str, typer.Option("--agent", "--agents", help="As in `hetenv bench`.")] = "risk-adaptive",
    traffic: shared.Traffic = "congested",
    select: shared.Select = None,
    uavs: shared.Uavs = None,
    split: shared.Split = "all",
    scenario: Annotated[int, typer.Option("--scenario", "--seed", help="Its number, as in episodes.csv.")] = 0,
    start_time: Annotated[float | None, typer.Option(help="Seconds into the recording.")] = None,
    start_x: Annotated[float | None, typer.Option(help="Metres along the road.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="A .mp4, .gif, .png, .svg or .pdf file; the track goes beside it. By default a new flight.mp4."
        ),
    ] = None,
    overwrite: shared.Overwrite = False,
    settings: shared.Settings = None,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Fly one episode as a video or figure, and write its track as CSV."""
    import itertools

    from benchmarks import flying
    from benchmarks.entrants import entrant
    from benchmarks.task import Task
    from benchmarks.workers import Cockpit

    if out is None or out.is_dir() or not out.suffix:
        names = (
            Path(out or "", f"flight-{number}.mp4" if number > 1 else "flight.mp4") for number in itertools.count(1)
        )
        out = next(name for name in names if not (name.exists() or name.with_suffix(".csv").exists()))
    for path in (out, out.with_suffix(".csv")):
        shared.refuse_to_replace(path, overwrite)
    task = Task.of(
        env,
        shared.recording_of(traffic, select, columns, units, options),
        None,
        shared.settings_of(settings, split=split, uavs=uavs),
    )
    cockpit = Cockpit(task, entrant(agent))
    flown = flying.record(cockpit, {"scenario": scenario, "start_time": start_time, "start_x": start_x}, out)
    flying.write_track(cockpit.env, flown, out.with_suffix(".csv"))
    print(
        f"{agent} over {task.ground.label}: {flown.error or flown.outcome}, "
        f"exposure {flown.states['exposure'][-1]:.3f} s."
    )
    print(f"Wrote {out} and {out.with_suffix('.csv')}")
    raise typer.Exit(bool(flown.error))
