"""`hetenv fly`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.cli import options as shared


def fly(
    env: shared.Env = None,
    agent: Annotated[
        str | None, typer.Option("--agent", "--agents", help="As in bench; risk-adaptive or astar.")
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
    for path in (out, out.with_suffix(".csv"), *([export] if export else [])):
        shared.refuse_to_replace(path, overwrite)
        if points and path.resolve() == points.resolve():
            raise FileExistsError(f"That would write over {points}. Choose another --out or --export.")
    chosen = shared.settings_of(settings, split=split, uavs=uavs)
    if shared.is_over_terrain(env, terrain):
        ground = {"traffic": traffic, "select": select} | _terrain_with_route(terrain, options, points, chosen)
    elif points or export:
        raise ValueError("--points and --export are for --env Terrain.")
    else:
        ground = shared.ground_of(env, traffic, None, select, columns, units, options)
    task = Task.of(env, ground.pop("traffic"), ground.pop("select"), ground | chosen)
    cockpit = Cockpit(
        task, entrant(agent or ("astar" if "terrain" in ground else "risk-adaptive"), "terrain" in ground)
    )
    if export:
        _check_exportable(cockpit, export, altitude)
    placing = {"scenario": scenario, "start_time": start_time, "start_x": start_x}
    flown = flying.record(cockpit, {name: value for name, value in placing.items() if value is not None}, out)
    flying.write_track(cockpit.env, flown, out.with_suffix(".csv"))
    last = flown.states[-1]
    measured = f"{last['path']:.0f} m flown" if "terrain" in ground else f"exposure {last['exposure'].mean():.3f} s"
    print(f"{cockpit.name} over {task.ground.label}: {flown.error or flown.outcome}, {measured}.")
    print(f"Wrote {out} and {out.with_suffix('.csv')}")
    if export:
        _export(cockpit, flown, export, altitude)
    raise typer.Exit(bool(flown.error))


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
