"""The part of `hetenv fly` that reads a user's points and exports the mission."""

from pathlib import Path
from typing import Any

from benchmarks.cli import options as shared


def terrain_with_route(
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


def check_exportable(cockpit: Any, path: Path, altitude: str) -> None:
    from hetenv.terrain.export import check_export

    check_export(cockpit.task.ground, path, altitude)
    if not getattr(cockpit.agent, "keeps_clearance", False):
        raise ValueError(f"{cockpit.name} does not promise to keep the clearance. Export from astar or rrt-star.")


def export(cockpit: Any, flown: Any, path: Path, altitude: str) -> None:
    from hetenv.terrain.export import export_mission

    if flown.outcome != "success":
        raise ValueError("The flight failed, so no mission was exported.")
    settings, corners = cockpit.env.settings, cockpit.agent.first_plan
    export_mission(cockpit.task.ground, corners, path, settings.max_speed, altitude)
    frame = "relative to the ground at the first point: take off there" if altitude == "relative" else "above sea level"
    print(f"Wrote {path}: {len(corners)} waypoints, {settings.clearance:g} m clear of the data; altitudes are {frame}.")
    print("Elevation data omits wires, masts and all that is new. A pilot must check the plan before it is flown.")
