"""`hetenv fly`."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cli import missions
from benchmarks.cli import options as shared
from benchmarks.evaluation import outputs
from benchmarks.evaluation.time_limit import DEFAULT_TIMEOUT

_MOST_AGENTS = 4


def fly(
    env: shared.Env = None,
    agent: Annotated[
        list[str] | None,
        typer.Option("--agent", "--agents", help="As in bench; a figure takes up to four."),
    ] = None,
    traffic: shared.AnyTraffic = None,
    terrain: shared.Terrain = None,
    select: shared.Select = None,
    uavs: shared.Uavs = None,
    split: shared.HeldOutSplit = None,
    scenario: Annotated[int, typer.Option("--scenario", "--seed", help="Its number, as in episodes.csv.")] = 0,
    start_time: Annotated[float | None, typer.Option(help="Seconds into the recording.")] = None,
    start_x: Annotated[float | None, typer.Option(help="Metres along the road.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="A .mp4, .gif, .png, .svg or .pdf file; the track goes beside it. By default a new flight.mp4."
        ),
    ] = None,
    points: Annotated[
        Path | None, typer.Option(help="For Terrain: a CSV of your start and points, as lat,lon or x,y, with height.")
    ] = None,
    export: Annotated[Path | None, typer.Option(help="Write the mission as .plan, .waypoints or .geojson.")] = None,
    altitude: Annotated[str, typer.Option(help="Of the export: relative to the take-off place, or amsl.")] = "relative",
    overwrite: shared.Overwrite = False,
    timeout: shared.Timeout = DEFAULT_TIMEOUT,
    settings: shared.Settings = None,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Fly one episode as a video or figure, and write its track as CSV. Over terrain it can export the mission."""
    from benchmarks.evaluation import flying
    from benchmarks.evaluation.agents import agent_specs
    from benchmarks.evaluation.environments import default_traffic, scene_mission
    from benchmarks.evaluation.task import Task
    from benchmarks.evaluation.workers import EpisodeRunner
    from hetenv.settings import merged

    over_terrain = shared.is_over_terrain(env, terrain)
    usual = "astar" if over_terrain else "impact-mpc" if scene_mission(env) else "risk-adaptive"
    specs = agent_specs(",".join(agent or [usual]), over_terrain, timeout)
    if len(specs) > (1 if export else _MOST_AGENTS):
        raise ValueError(f"A figure takes up to {_MOST_AGENTS} agents, and --export one.")
    out, *tracks = _files_for(out, len(specs))
    chosen = shared.settings_of(settings, split=split, uavs=uavs)
    if start_time is not None or start_x is not None:  # a start of the user's own may lie in any split
        chosen.setdefault("split", "all")
    if over_terrain:
        shared.refuse_for_terrain(column=columns, unit=units)
        source = {"traffic": traffic, "select": select} | missions.terrain_with_route(terrain, options, points, chosen)
    elif points or export:
        raise ValueError("--points and --export are for --env Terrain.")
    else:
        named = traffic or default_traffic(env, chosen)
        source = {"traffic": shared.recording_of(named, select, columns, units, options), "select": None}
    task = Task.of(env, source.pop("traffic"), source.pop("select"), merged(source, chosen)).held_out()
    runners = [EpisodeRunner(task, spec, timeout) for spec in specs]
    with outputs.claim([out, *tracks, export], overwrite):
        if export:
            missions.check_exportable(runners[0], export, altitude)
        placing = {"scenario": scenario, "start_time": start_time, "start_x": start_x}
        flights = flying.record(runners, {name: value for name, value in placing.items() if value is not None}, out)
        outputs.refuse_inputs([*tracks, *([export] if export else [])])  # an agent may have opened more in flight
        for spec, runner, flown, track in zip(specs, runners, flights, tracks, strict=True):
            flying.write_track(runner.env, flown, track)
            last = flown.states[-1]
            measured = f"{last['path']:.0f} m flown" if over_terrain else f"exposure {last['exposure'].mean():.3f} s"
            if not over_terrain and runner.env.settings.finds_harm:
                measured = f"harm {last['harm'].mean():.3f}, {measured}"
            where = f"{task.source.label}, split {task.settings['split']}"
            print(f"{runner.name} over {where}: {flown.error or flown.outcome}, {measured}.")
            typer.echo("" if spec.built_in else flown.traceback, err=True, nl=False)
        print(f"Wrote {out} and {', '.join(map(str, tracks))}")
        if export:
            missions.export(runners[0], flights[0], export, altitude)
    raise typer.Exit(any(flown.error for flown in flights))


def _files_for(out: Path | None, agents: int) -> list[Path]:
    """The video or figure, then each agent's track. In a folder they get names that are new."""

    def with_tracks(path: Path) -> list[Path]:
        endings = [".csv"] if agents == 1 else [f".{number + 1}.csv" for number in range(agents)]
        return [path, *map(path.with_suffix, endings)]

    if out and out.suffix and not out.is_dir():
        return with_tracks(out)
    stems = itertools.chain(["flight"], (f"flight-{number}" for number in itertools.count(2)))
    choices = (with_tracks(Path(out or "", stem + (".mp4" if agents == 1 else ".png"))) for stem in stems)
    return next(paths for paths in choices if not any(map(Path.exists, paths)))
