"""`hetenv data simulate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.cli import options as shared
from benchmarks.evaluation import outputs


def simulate(
    source: Annotated[
        str,
        typer.Argument(
            metavar="MAP", help="crossroads, square, a SUMO network (.net.xml) or an OpenStreetMap extract (.osm)."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The .csv or .parquet file to write, to pass as --traffic.")],
    seed: Annotated[int | None, typer.Option(min=0, help="Seed; 1 by default. The built-in recordings have 0.")] = None,
    duration: Annotated[float | None, typer.Option(help="Seconds after the warm-up; 1200 by default.")] = None,
    demand: Annotated[float | None, typer.Option(help="A factor on all flows.")] = None,
    flow: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND=NUMBER", help="Trips per hour of a kind: car, bus, bicycle or pedestrian."),
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(
            metavar="WEST,SOUTH,EAST,NORTH",
            help="The observed area: in degrees on a georeferenced map, else in metres. By default, all.",
        ),
    ] = None,
    pack: Annotated[
        bool, typer.Option("--pack", help="For maintainers: write a built-in scene's .npz file, as it ships.")
    ] = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Simulate cars, buses, cyclists and pedestrians with SUMO. Needs the extra `sumo`."""
    import numpy as np

    from hetenv.settings import assignments
    from hetenv.traffic.kinds import KINDS
    from hetenv.traffic.streets import scenes, simulation, table

    if window is not None and window.count(",") != 3:
        raise ValueError(f"--window takes four numbers, as WEST,SOUTH,EAST,NORTH, and not {window!r}.")
    given: dict[str, Any] = {"seed": seed, "duration": duration, "demand": demand}
    given |= {"flow": assignments(map(str.lower, flow)) if flow else None, "window": window and window.split(",")}
    given = {name: value for name, value in given.items() if value is not None}
    if pack and (given or source not in scenes.SCENES or out.suffix != ".npz"):
        raise ValueError(f"--pack takes {' or '.join(scenes.SCENES)}, an --out that ends in .npz, and no other choice.")
    if not pack and out.suffix.lower() not in table.SUFFIXES:
        raise ValueError(f"--out must end in {' or '.join(table.SUFFIXES)}, and is {out}.")
    traffic = simulation.StreetTraffic(**given)
    outputs.note_inputs([Path(source).expanduser()])
    with outputs.claim([out], overwrite):
        if pack:
            with shared.progress_bar("Runs") as progress:
                simulation.pack(source, out, progress)
            print(f"Wrote {out}.")
            return
        tracks, network = simulation.simulate(source, traffic)
        table.write_table(out, tracks, network)
    kinds = np.asarray(tracks.kind)[np.unique(tracks.id, return_index=True)[1]]
    counts = ", ".join(f"{kind} {count:,}" for kind, count in zip(KINDS, np.bincount(kinds), strict=False) if count)
    print(f"Simulated {traffic.duration:g} s. Road users: {counts}.\nWrote {out}. Use it as --traffic {out}")
