"""The small files that go with a file of tracks: highD's and inD's two tables, and SUMO's route files."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from xml.parsers import expat

from hetenv.files import SEPARATORS, cells_of
from hetenv.traffic.readers import containers
from hetenv.traffic.readers.layouts import FRAME_NAMES, TIME_NAMES
from hetenv.traffic.readers.options import ReadOptions
from hetenv.traffic.readers.units import name_and_unit
from hetenv.traffic.samples import TrafficError

_TRACKS = re.compile(r"(.*)tracks\.(csv|tsv|txt|parquet)(\.gz|\.zip)?", re.IGNORECASE)
_HEAD_LINES = 10  # among which a table's header is sought


@dataclasses.dataclass
class SideFacts:
    """The frame rate, classes and vehicle types that side files state."""

    frame_rate: float | None = None  # Hz
    classes: dict[str, str] = dataclasses.field(default_factory=dict)  # track id: its class, as the file spells it
    types: dict[str, dict[str, str]] = dataclasses.field(default_factory=dict)  # SUMO's vType id: its attributes
    tracks: list[Path] = dataclasses.field(default_factory=list)  # further files that are none of these


def _beside(tracks: str, names: Iterable[str]) -> list[str]:
    """Those of `names` that are `NN_recordingMeta` or `NN_tracksMeta` to the `NN_tracks` named `tracks`."""
    match = _TRACKS.fullmatch(tracks)
    return sorted(
        n
        for n in names
        if match and n.lower().startswith(match[1].lower()) and containers.SIDE_TABLE.fullmatch(n, len(match[1]))
    )


def further_files(options: ReadOptions) -> list[Path]:
    """The files that are read besides `options.path`: those beside it by their names, and those given as `with`."""
    path = Path(options.path)
    given = [Path(name) for name in options.with_]
    for file in given:
        if not file.is_file():
            raise FileNotFoundError(f"There is no file at {file}, which was given as `with`.")
        containers.check_size(file.stat().st_size)
    names = (file.name for file in path.parent.iterdir() if file.is_file()) if _TRACKS.fullmatch(path.name) else ()
    return list(dict.fromkeys([*(path.with_name(name) for name in _beside(path.name, names)), *given]))


def read_side_files(options: ReadOptions) -> SideFacts:
    """Read the further files, and the side files that lie beside the tracks within a zip archive."""
    path, facts = Path(options.path), SideFacts()
    members = containers.members(path)
    packed = _beside(containers.chosen(members, options.member), members) if members else []
    for file, member in [*((path, name) for name in packed), *((file, None) for file in further_files(options))]:
        try:
            with containers.unpacked(file, member) as content:
                known = _read(content, facts)
            if not known and (member or str(file) not in options.with_ or file.samefile(path)):
                raise TrafficError(
                    "It is neither further tracks, nor SUMO's routes, nor a table with `frameRate`, "
                    "nor one of ids and their `class`."
                )
            facts.tracks += [] if known else [file]
        except TrafficError as error:
            raise TrafficError(f"Side file {PurePosixPath(member or file.name).name}: {error}") from None
    return facts


def _read(path: Path, facts: SideFacts) -> bool:
    """Add what the file states to `facts`, and tell whether it is a side file at all."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read()
    if text.lstrip().startswith("<"):
        if "<timestep" in text:
            return False
        facts.types |= _vehicle_types(path)
        return True
    lines = text.splitlines()
    for number, line in enumerate(lines[:_HEAD_LINES]):
        for separator in SEPARATORS:
            header = [name_and_unit(cell)[0] for cell in cells_of(line, separator)]
            rows = (dict(zip(header, cells_of(row, separator), strict=False)) for row in lines[number + 1 :])
            if "framerate" in header:
                facts.frame_rate = _frame_rate(rows)
                return True
            key = next((name for name in ("trackid", "id") if name in header), None)
            if key and "class" in header and not {*header} & {*FRAME_NAMES.split(), *TIME_NAMES.split(), "x"}:
                facts.classes |= {row[key]: row["class"] for row in rows if row.get(key) and row.get("class")}
                return True
    return False


def _frame_rate(rows: Iterator[dict[str, str]]) -> float:
    rates = {row["framerate"].replace(",", ".") for row in rows if row.get("framerate")}
    if len(rates) != 1 or not re.fullmatch(r"[1-9]\d{0,2}(\.\d*)?", min(rates)):
        raise TrafficError(f"`frameRate` must be one number of frames a second, not {sorted(rates)!r:.60}.")
    return float(min(rates))


def _vehicle_types(path: Path) -> dict[str, dict[str, str]]:
    types = {}

    def element(tag: str, attributes: dict[str, str]) -> None:
        if tag == "vType" and "id" in attributes:
            types[attributes["id"]] = attributes

    for _ in xml_blocks(path, element):
        pass
    return types


def xml_blocks(path: Path, element: Callable[[str, dict[str, str]], None]) -> Iterator[None]:
    """Call `element` with each tag and its attributes, and yield after each block of the file."""
    parser = expat.ParserCreate()
    parser.StartElementHandler = element
    try:
        with path.open("rb") as file:
            while block := file.read(2**24):
                parser.Parse(block)
                yield
            parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise TrafficError(f"The XML is broken or cut short: {error}") from None
