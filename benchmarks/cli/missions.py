"""The part of `hetenv fly` that reads a user's points and exports the mission."""

from pathlib import Path
from typing import Any

from benchmarks.cli import options as shared


def terrain_with_route(
    terrain: str | None, options: list[str] | None, points: Path | None, settings: dict[str, Any]
) -> dict[str, Any]:
    """The environment's `terrain`, and its `route` if there is a file of `points`."""
    if points is None:
        return {"terrain": shared.terrain_of(terrain, options)}
    import numpy as np

    from hetenv.terrain.places import refined, route_of
    from hetenv.terrain.readers.points import read_points

    read = read_points(points)
    x = np.unwrap(read.x, period=360) if read.degrees else read.x
    middle = [(column.min() + column.max()) / 2 for column in (x, read.y)]
    around = {"centre_degrees" if read.degrees else "centre": middle} if terrain and Path(terrain).is_file() else {}
    surface = refined(shared.terrain_of(terrain, options, **around), read, settings)
    return {"terrain": surface, "route": route_of(surface, read, settings)}


def check_exportable(runner: Any, path: Path, altitude: str) -> None:
    """Raise before the flight if its mission could not be exported."""
    from hetenv.terrain.export import check_export

    check_export(runner.task.source, path, altitude)
    if not getattr(runner.agent, "keeps_clearance", False):
        raise ValueError(f"{runner.name} does not promise to keep the clearance. Export from astar or rrt-star.")


def export(runner: Any, flown: Any, path: Path, altitude: str) -> None:
    """Write the mission that was `flown`, and say what its check found."""
    from hetenv.terrain.export import export_mission

    if flown.outcome != "success":
        raise ValueError("The flight failed, so no mission was exported.")
    terrain, own = runner.task.source, runner.env.settings
    limits = {"clearance": own.clearance, "ceiling": own.ceiling}
    mission = export_mission(terrain, runner.agent.first_plan, path, own.max_speed, altitude, **limits)
    frame = {
        "relative": "relative to the ground at the first point: take off there",
        "amsl": "the file's own heights, written as above sea level",
        "absolute": "absolute: the file's own heights",
    }[mission.frame]
    print(f"Wrote {path}: {len(mission.waypoints)} waypoints at {mission.speed:g} m/s; altitudes are {frame}.")
    print(
        f"Checked against {terrain.name}: {own.clearance + terrain.position_error:g} m clear of the data, and "
        f"{mission.heights[0]:.1f} to {mission.heights[1]:.1f} m above ground. "
        f"Home is at {mission.home:.1f} m (datum: {mission.datum})."
    )
    if terrain.position_error:
        print(f"The transform to WGS 84 has a stated error of {terrain.position_error:g} m; the clearance includes it.")
    if mission.moved:
        print(f"To fit the file, the flown path was raised or lowered by up to {mission.moved:.1f} m.")
    for note in terrain.notes["assumed"]:
        print(f"{terrain.name}: {note}")
    print("Elevation data omits wires, masts and all that is new. A pilot must check the plan before it is flown.")
