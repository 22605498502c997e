"""Options and output that several commands share."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from hetenv.traffic.recording import Recording

Env = Annotated[str, typer.Option(help="Inspection, Delivery or Emergency.")]
Traffic = Annotated[str, typer.Option(help="A file, a downloaded site, or built in: congested, light, case-1, case-2.")]
Select = Annotated[str | None, typer.Option(help="Sites, periods or runs of the file, separated by commas.")]
Split = Annotated[str, typer.Option(help="all, train or test.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of the environment.")
]
Columns = Annotated[
    list[str] | None, typer.Option("--column", metavar="ROLE=NAME", help="Which column of the file plays a role.")
]
Units = Annotated[
    list[str] | None, typer.Option("--unit", metavar="ROLE=UNIT", help="The unit of a column, or of `position`.")
]
Options = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="NAME=VALUE", help="Another option of the reader or the simulation."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what another run has written there.")]


def recording_of(
    traffic: str, select: str | None, columns: list[str] | None, units: list[str] | None, options: list[str] | None
) -> "Recording":
    from hetenv.settings import assignments
    from hetenv.traffic.sources import load_traffic

    named: dict[str, Any] = {"columns": assignments(columns, as_text=True), "units": assignments(units, as_text=True)}
    selection = None if select is None else list[str | int](select.split(","))
    return load_traffic(
        traffic, selection, **{name: value for name, value in named.items() if value} | assignments(options)
    )


def with_part(traffic: str, otherwise: str | None = None) -> tuple[str, str | None]:
    """Split FILE@PART."""
    file, at, part = traffic.rpartition("@")
    return (file, part) if at and not Path(traffic).exists() else (traffic, otherwise)


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of the work done and its total. The bar goes to standard error."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    bar = Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), refresh_per_second=4
    )
    task = bar.add_task(label)

    def update(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total)

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()
