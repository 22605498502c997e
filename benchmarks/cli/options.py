"""Options and output that several commands share."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from hetenv.traffic.recording import Recording

_NO_SETTINGS = {"env", "agents", "traffic", "select", "episodes", "seed", "out", "overwrite", "jobs", "timeout"}
_NO_SETTINGS |= {"sweep"}

Env = Annotated[
    str | None,
    typer.Option(
        help="Inspection (the default), Delivery, Emergency, Transit, Drop or Terrain, the newest unless -vN "
        "follows; or your own, as file.py:Class, module:Class or module:id."
    ),
]
Terrain = Annotated[str | None, typer.Option(help="For Terrain: a file, or built in: canyon (the default), suburb.")]
Terrains = Annotated[list[str] | None, typer.Option(help="For Terrain: a file or a built-in; repeat it for several.")]
Traffic = Annotated[str, typer.Option(help="A file, a downloaded site, or built in, as congested, crossroads, square.")]
AnyTraffic = Annotated[
    str | None,
    typer.Option(
        help="A file, a downloaded site, or built in: congested, light, crossroads, square and others. "
        "By default the mission's own."
    ),
]
Recordings = Annotated[
    list[str] | None, typer.Option(help="A recording; repeat it for several. FILE@PART selects a part.")
]
Select = Annotated[str | None, typer.Option(help="Sites, periods or runs of the file, separated by commas.")]
Split = Annotated[str, typer.Option(help="all, train or test.")]
HeldOutSplit = Annotated[
    str | None, typer.Option(help="all, train or test. By default test, wherever that holds a mission.")
]
Timeout = Annotated[
    float,
    typer.Option(help="Seconds that one call of your own agent may take before its episode fails; inf: no limit."),
]
Uavs = Annotated[
    int | None, typer.Option(help="Fly a fleet; --env may then be `mixed`, or missions separated by commas.")
]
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
Device = Annotated[str, typer.Option(help="A torch device, such as cpu or cuda.")]
FailureRate = Annotated[float, typer.Option(help="Power failures per flight hour, to turn harm into deaths.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist. An input is never replaced.")]


def parts_of(select: str | None) -> list[str | int] | None:
    """The parts that `--select` names; None: all."""
    return None if select is None else list(select.split(","))


def reading_of(columns: list[str] | None, units: list[str] | None, options: list[str] | None) -> dict[str, Any]:
    """`--column`, `--unit` and `--option` as keywords of `load_traffic`."""
    from hetenv.settings import assignments, merged

    named: dict[str, Any] = {"columns": assignments(columns, as_text=True), "units": assignments(units, as_text=True)}
    return merged({name: value for name, value in named.items() if value}, assignments(options))


def recording_of(traffic: "str | Recording", select: str | None, *reading: list[str] | None) -> "Recording":
    """The recording that `--traffic` and `--select` name. `reading` is the columns, units and options."""
    from hetenv.traffic.sources import load_traffic

    return load_traffic(traffic, parts_of(select), **reading_of(*reading))


def file_and_parts(name: str, select: str | None) -> tuple[str, str | None]:
    """From FILE@PART; or from FILE, with the parts of `--select`."""
    file, at, part = name.rpartition("@")
    return (file, part) if at and not Path(name).exists() else (name, select)


def recordings_of(
    names: list[str],
    select: str | None = None,
    columns: list[str] | None = None,
    units: list[str] | None = None,
    options: list[str] | None = None,
) -> tuple[list["Recording"], str]:
    """Each may be FILE@PART. Also returns them as options without their folders, for a model to say how it was made."""
    recordings, named = [], []
    for name in names:
        file, chosen = file_and_parts(name, select)
        recordings.append(recording_of(file, chosen, columns, units, options))
        named.append(f"--traffic {Path(file).name}" + (f"@{chosen}" if chosen else ""))
    return recordings, " ".join(named)


def is_over_terrain(env: str | None, terrain: object) -> bool:
    """Whether `--env` or `--terrain` asks for a flight over terrain."""
    from benchmarks.evaluation import environments

    return bool(terrain) or environments.is_over_terrain(env)


def terrain_of(terrain: str | None, options: list[str] | None, **more: Any) -> Any:
    """The `Terrain` that `--terrain` and `--option` name. `more` are further keywords of `load_terrain`."""
    from hetenv.settings import assignments
    from hetenv.terrain.sources import DEFAULT, load_terrain

    return load_terrain(terrain or DEFAULT, **more | assignments(options))


def settings_of(pairs: list[str] | None, **options: Any) -> dict[str, Any]:
    """Those of `--set`, and the options that stand for a setting, if they were given."""
    from hetenv.settings import assignments, merged

    chosen = assignments(pairs)
    for name in chosen.keys() & _NO_SETTINGS:
        raise ValueError(f"{name} is no setting of the environment. Give it as --{name}, not with --set.")
    return merged({name: value for name, value in options.items() if value is not None}, chosen)


def refuse_for_terrain(**options: Any) -> None:
    """Raise if one of these options, which only traffic has, was given."""
    for name in (name for name, value in options.items() if value):
        raise ValueError(f"--{name} is for traffic. Leave it out over terrain.")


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
