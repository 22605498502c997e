"""`hetenv data`."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchmarks.cli import options as shared
from benchmarks.evaluation import outputs
from benchmarks.reports.tables import Table

if TYPE_CHECKING:
    from hetenv.traffic.recording import Part, Recording

app = typer.Typer(
    help="Inspect traffic and terrain; compare and download traffic.", no_args_is_help=True, rich_markup_mode=None
)


def describe(recording: "Recording") -> dict[str, Any]:
    """What `hetenv data info` tells of a recording, as JSON."""
    from hetenv.traffic.area import observed_area
    from hetenv.traffic.recording import DT

    frames = recording.truth_frames
    areas = {part: observed_area(recording, part) for part in recording.parts if part.scene == "urban"}
    details: list[dict[str, Any]] = [
        {
            "name": part.name,
            "rows": part.rows,
            "vehicles": part.vehicles,
            "duration_s": round(part.recorded_frames * DT, 1),
            "rate_hz": float(f"{1 / part.sample_period:.3g}"),
            "mean_speed_mps": round(part.mean_speed, 3),
            "mean_at_once": round(part.mean_count, 1),
            "observed_m": round(float((frames.x_to - frames.x_from)[part.span()].sum()) / max(part.recorded_frames, 1)),
            "width_m": round(part.left_edge - part.right_edge, 1),
            "carriageways": [band._asdict() for band in part.carriageways],
            "scene": part.scene,
            "kinds": _kinds(recording, [part]),
            "observed_m2": round(areas[part].inside.sum() * areas[part].cell ** 2) if part in areas else None,
            "not_a_road": part.not_a_road or None,
            "heading_deg": round(math.degrees(part.road_frame.angle), 2),
            "pauses_s": [[round(frame * DT, 1) for frame in pause] for pause in part.pauses],
            "recorded_share": part.recorded_share and round(part.recorded_share, 3),
        }
        for part in recording.parts
    ]
    rows = sum(part.rows for part in recording.parts)
    return {
        "name": recording.name,
        "simulated": recording.simulated,
        "scene": "urban" if areas else "road",
        "kinds": _kinds(recording, recording.parts),
        "rows": rows,
        "vehicles": sum(part.vehicles for part in recording.parts),
        "mean_speed_mps": round(sum(part.mean_speed * part.rows for part in recording.parts) / rows, 3),
        "parts": len(details),
        "part_details": details,
        "missing_traffic": recording.missing_traffic or None,
        **recording.notes,
        "checksum": recording.checksum,
    }


def _kinds(recording: "Recording", parts: Sequence["Part"]) -> dict[str, int]:
    """The number of road users of each kind that occurs in these parts."""
    import numpy as np

    from hetenv.traffic.kinds import KINDS

    counts = sum(np.bincount(recording.kinds[recording.ids_of(part)], minlength=len(KINDS)) for part in parts)
    return {kind: int(count) for kind, count in zip(KINDS, np.ravel(counts), strict=True) if count}


def _part_table(details: list[dict[str, Any]]) -> Table:
    columns = {"Part": "name", "Scene": "scene", "Rows": "rows", "Road users": "vehicles", "Time, s": "duration_s"}
    columns |= {"Rate, Hz": "rate_hz", "Speed, m/s": "mean_speed_mps", "At once": "mean_at_once"}
    if all(part["scene"] == "urban" for part in details):
        columns |= {"Observed, m²": "observed_m2"}
    else:
        columns |= {"Observed, m": "observed_m", "Width, m": "width_m"}
    return Table(list(columns), [[str(part[key]) for key in columns.values()] for part in details])


def _part_sentence(part: "Part") -> str:
    if part.not_a_road:
        return f"Part {part.name} is an urban scene and not one road: {part.not_a_road}. Fly Transit or Drop over it."
    bands = (
        f"y = {right:.1f} to {left:.1f} m towards {'+' if way > 0 else '-'}x" for right, left, way in part.carriageways
    )
    turn = math.degrees(part.road_frame.angle)
    return f"Part {part.name}: traffic flows at {', and '.join(bands)}." + (
        f" The road's x runs at {turn:.1f} degrees to the file's." if turn else ""
    )


def _terrain_info(terrain: Any, plot: Path | None, as_json: bool) -> None:
    rows, columns = terrain.surface.shape
    size = {"width_m": columns * terrain.cell, "height_m": rows * terrain.cell, "cell_m": terrain.cell}
    facts = {"name": terrain.name, "simulated": terrain.simulated, **size, "scale_m": terrain.scale, **terrain.notes}
    facts = {name: round(value, 3) if name.endswith("_m") else value for name, value in facts.items()}
    if plot:
        from benchmarks.reports.flight_figures import map_figure
        from benchmarks.reports.pages import save_figure

        save_figure(map_figure(terrain), plot)
    if as_json:
        print(json.dumps(facts | {"checksum": terrain.checksum}, indent=1))
        return
    print(
        "{label}, {format}: {width_m:,.0f} × {height_m:,.0f} m in cells of {cell_m:.3g} m, from {min_m:,.1f} to "
        "{max_m:,.1f} m high.".format(label=terrain.label, **facts)
    )
    print(f"Coordinate system: {facts.get('crs') or 'none'}. Missions use a scale of {terrain.scale:g} m.")
    if "points" in facts:
        print(f"{facts['points']:,} points were kept, and {facts['dropped_points']:,} dropped as noise.")
    print(f"{facts['hole_share']:.1%} of the map has no data, and is not flown over.", *facts["assumed"], sep="\n")


@app.command()
def info(
    traffic: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A traffic or terrain file, a downloaded site or a built-in.")
    ],
    select: shared.Select = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the traffic or the map into this .png, .svg or .pdf file.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="Write the traffic's name and options to this .json file, to pass as --traffic.")
    ] = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.AsJson = False,
    columns: shared.Columns = None,
    units: shared.Units = None,
    options: shared.Options = None,
) -> None:
    """Tell what was read, dropped and repaired."""
    from hetenv.terrain.sources import is_terrain

    if is_terrain(traffic):
        shared.refuse_for_terrain(save=save, select=select, column=columns, unit=units)
        terrain = shared.terrain_of(traffic, options)
        with outputs.claim([plot], overwrite):
            _terrain_info(terrain, plot, as_json)
        return
    recording = shared.recording_of(traffic, select, columns, units, options)
    facts = describe(recording)
    with outputs.claim([save, plot], overwrite):
        if save:
            from hetenv.traffic.descriptions import save_description

            selected = {"select": shared.parts_of(select)} if select else {}
            save_description(save, traffic, shared.reading_of(columns, units, options) | selected)
            typer.echo(f"Wrote {save}. Use it as --traffic {save}", err=True)
        if plot:
            from benchmarks.reports.pages import save_figure
            from benchmarks.reports.traffic_figures import traffic_picture

            save_figure(traffic_picture(recording), plot)
    if as_json:
        print(json.dumps(facts, indent=1))
        return
    print(f"{recording.label}, layout {facts['layout']}: {facts['rows']:,} of {facts['rows_in_file']:,} rows, ", end="")
    print(f"{facts['vehicles']:,} road users, mean speed {facts['mean_speed_mps']:.1f} m/s.")
    print("By kind:", ", ".join(f"{kind} {count:,}" for kind, count in facts["kinds"].items()), end=".\n\n")
    print(_part_table(facts["part_details"]))
    print("", *map(_part_sentence, recording.parts), *filter(None, [recording.missing_traffic]), sep="\n")
    if "columns" in facts:
        roles = [[role, name, facts["units"].get(role, "")] for role, name in facts["columns"].items()]
        print(f"\n{Table(['Role', 'Column', 'Unit'], roles)}")
    repairs = [f"{count:>10,} {what}" for what, count in facts["repairs"].items()]
    print("", *(repairs or ["Nothing was dropped or repaired."]), sep="\n")


@app.command()
def compare(
    traffic: Annotated[list[str], typer.Argument(help="Files or built-in traffic; FILE@PART selects a part.")],
    plot: Annotated[Path, typer.Option(help="The .png, .svg or .pdf file to draw into.")],
    overwrite: shared.Overwrite = False,
) -> None:
    """Draw speeds, spacings, accelerations and waves of several recordings in one figure."""
    from benchmarks.reports.pages import save_figure
    from benchmarks.reports.traffic_figures import comparison

    recordings = shared.recordings_of(traffic)[0]
    with outputs.claim([plot], overwrite):
        save_figure(comparison(recordings), plot)
    print(f"Wrote {plot}")


@app.command()
def get(
    site: Annotated[str, typer.Argument(help="us-101, i-80, lankershim, peachtree, i-395 or foggy-bottom.")],
    url: Annotated[str | None, typer.Option(help="The Socrata resource, if not the publisher's.")] = None,
    app_token: Annotated[
        str | None, typer.Option(help="A Socrata app token. SOCRATA_APP_TOKEN keeps it out of your shell's history.")
    ] = None,
) -> None:
    """Download an NGSIM or TGSIM site from the U.S. DOT. An interrupted download resumes."""
    from hetenv.traffic.download import download
    from hetenv.traffic.sites import SITES

    site = site.lower()
    with shared.progress_bar("Rows") as progress:
        path = download(site, url, progress, app_token=app_token)
    print(f"{site} is in {path}. Use it as --traffic {site}. Credit: {SITES[site].credit}.")
