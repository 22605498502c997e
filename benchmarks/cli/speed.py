"""`hetenv speed`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cli import options as shared


def speed(
    traffic: shared.Traffic = "congested",
    select: shared.Select = None,
    terrain: shared.Terrain = None,
    seconds: Annotated[
        float, typer.Option(min=0.001, max=60, help="Length of each of a measurement's five repeats.")
    ] = 0.2,
    peers: Annotated[bool, typer.Option(help="Time whichever peers are installed.")] = True,
    peer_python: Annotated[
        list[Path] | None, typer.Option(exists=True, help="Another Python that has a peer, such as pyfuzzylite.")
    ] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Time hetenv beside its peers, in one run."""
    from benchmarks.speed import comparison

    parts, pythons = shared.parts_of(select), (peer_python or []) if peers else None
    with shared.progress_bar("Timing") as progress:
        figures = comparison.measure(traffic, parts, terrain or "canyon", seconds, pythons, progress)
    print(json.dumps(figures, indent=1) if as_json else comparison.as_text(figures))
