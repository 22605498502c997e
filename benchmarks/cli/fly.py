"""`hetenv fly`."""

import itertools
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.cli import options as shared

_MOST_AGENTS = 4


def fly(
    env: shared.Env = None,
    agent: Annotated[
        str | None,
        typer.Option("--agent", "--agents", help="As in bench; a figure takes up to four."),
    ] = None,
    traffic: shared.AnyTraffic = None,
    terrain: shared.Terrain = None,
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
    points: Annotated[
        Path | None, typer.Option(help="For Terrain: a CSV of your start and points, as lat,lon or x,y, with height.")
    ] = None,
    export: Annotated[Path | None, typer.Option(help="Write the mission as .plan, .waypoints or .geojson.")] = None,
    altitude: Annotated[str, typer.Option(help="Of the export: relative to the take-off place, or amsl.")] = "relative",
    overwrite: shared.Overwrite = False,
    settings: shared.Settings = None,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Fly one episode as a video or figure, and write its track as CSV. Over terrain it can export the mission."""
    from benchmarks import flying
    from benchmarks.entrants import entrants
    from benchmarks.task import Task
    from benchmarks.workers import Cockpit

    over_terrain = shared.is_over_terrain(env, terrain)
    field = entrants(agent or ("astar" if over_terrain else "risk-adaptive"), over_terrain)
    if len(field) > (1 if export else _MOST_AGENTS):
        raise ValueError(f"A figure takes up to {_MOST_AGENTS} agents, and --export one.")
    out, *tracks = _files_for(out, len(field))
    for path in (out, *tracks, *([export] if export else [])):
        shared.refuse_to_replace(path, overwrite)
        if points and path.resolve() == points.resolve():
            raise FileExistsError(f"That would write over {points}. Choose another --out or --export.")
    chosen = shared.settings_of(settings, split=split, uavs=uavs)
    if over_terrain:
        ground = {"traffic": traffic, "select": select} | _terrain_with_route(terrain, options, points, chosen)
    elif points or export:
        raise ValueError("--points and --export are for --env Terrain.")
    else:
        ground = shared.ground_of(env, traffic, None, select, columns, units, options)
    task = Task.of(env, ground.pop("traffic"), ground.pop("select"), ground | chosen)
    cockpits = [Cockpit(task, entry) for entry in field]
    if export:
        _check_exportable(cockpits[0], export, altitude)
    placing = {"scenario": scenario, "start_time": start_time, "start_x": start_x}
    flights = flying.record(cockpits, {name: value for name, value in placing.items() if value is not None}, out)
    for cockpit, flown, track in zip(cockpits, flights, tracks, strict=True):
        flying.write_track(cockpit.env, flown, track)
        last = flown.states[-1]
        measured = f"{last['path']:.0f} m flown" if over_terrain else f"exposure {last['exposure'].mean():.3f} s"
        print(f"{cockpit.name} over {task.ground.label}: {flown.error or flown.outcome}, {measured}.")
    print(f"Wrote {out} and {', '.join(map(str, tracks))}")
    if export:
        _export(cockpits[0], flights[0], export, altitude)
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


def _terrain_with_route(
    terrain: str | None, options: list[str] | None, points: Path | None, settings: dict[str, Any]
) -> dict[str, Any]:
    if points is None:
        return {"terrain": shared.terrain_of(terrain, options)}
    from hetenv.terrain.places import route_of
    from hetenv.terrain.reading.points import read_points

    read = read_points(points)
    middle = [(column.min() + column.max()) / 2 for column in (read.x, read.y)]
    around = {"centre_degrees" if read.degrees else "centre": middle} if terrain and Path(terrain).is_file() else {}
    ground = shared.terrain_of(terrain, options, **around)
    return {"terrain": ground, "route": route_of(ground, read, settings)}


def _check_exportable(cockpit: Any, path: Path, altitude: str) -> None:
    from hetenv.terrain.export import check_export

    check_export(cockpit.task.ground, path, altitude)
    if not getattr(cockpit.agent, "keeps_clearance", False):
        raise ValueError(f"{cockpit.name} does not promise to keep the clearance. Export from astar or rrt-star.")


def _export(cockpit: Any, flown: Any, path: Path, altitude: str) -> None:
    from hetenv.terrain.export import export_mission

    if flown.outcome != "success":
        raise ValueError("The flight failed, so no mission was exported.")
    settings, corners = cockpit.env.settings, cockpit.agent.first_plan
    export_mission(cockpit.task.ground, corners, path, settings.max_speed, altitude)
    frame = "relative to the ground at the first point: take off there" if altitude == "relative" else "above sea level"
    print(f"Wrote {path}: {len(corners)} waypoints, {settings.clearance:g} m clear of the data; altitudes are {frame}.")
    print("Elevation data omits wires, masts and all that is new. A pilot must check the plan before it is flown.")
