"""Find the table in a text, Parquet or SUMO file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from hetenv.files import BLANKS, SEPARATORS, cells_of
from hetenv.traffic.readers.layouts import HEADERLESS, TRAFFIC, Layout
from hetenv.traffic.readers.options import ReadOptions
from hetenv.traffic.readers.recognition import Reading, known_columns, recognise
from hetenv.traffic.readers.side_files import xml_blocks
from hetenv.traffic.samples import TrafficError

_HEAD_BYTES, _HEAD_LINES = 2**16, 60
SURPLUS = "surplus"  # the column that marks rows with more cells than the header
_SPARE_COLUMNS = 3  # beyond the header's, in which surplus cells are sought
_NUMBER = re.compile(r"[-+]?[\d.,\u00a0]+([eE][-+]?\d+)?|NA|")


class Table(NamedTuple):
    """A file's cells, not yet read, and how to read them."""

    cells: pl.LazyFrame  # one column per role, as the file has it; and for text, `SURPLUS`
    reading: Reading
    separator: str | None = None
    skipped: int = 0  # lines above the header that are not empty


def surplus_cells(which: str) -> TrafficError:
    """The error for rows that are longer than the header. `which` names them, with a verb."""
    return TrafficError(
        f"{which} more cells than the header has names. Each row must be one sample of one road user: not a whole "
        "track, as pNEUMA's are. Give every column a name, and put cells that hold the separator in quotes."
    )


def open_table(path: Path, options: ReadOptions, among: Sequence[Layout] = TRAFFIC) -> Table:
    """Open an unpacked file as one of the layouts `among`."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return _by_name(pl.scan_parquet(path, glob=False), options, among)
    text = head.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise TrafficError("The file is empty.")
    if text.startswith("version https://git-lfs"):
        raise TrafficError("This is a Git LFS pointer, not the data. Fetch the real file with `git lfs pull`.")
    if "\0" in text:
        raise TrafficError("This is neither UTF-8 text nor Parquet. Save it as CSV in UTF-8.")
    if text.lstrip().startswith("<"):
        return _by_name(_floating_car_data(path), options, among)
    return _text_table(path, text, options, among)


def _by_name(frame: pl.LazyFrame, options: ReadOptions, among: Sequence[Layout]) -> Table:
    reading = recognise(frame.collect_schema().names(), options, among)
    columns = {role: pl.nth(frame.collect_schema().names().index(name)) for role, name in reading.columns.items()}
    return Table(frame.select(**columns), reading)


def _find_header(lines: list[str], options: ReadOptions, among: Sequence[Layout]) -> tuple[list[str], str, int]:
    """The column names, the separator and the number of lines before the data."""
    tries = [(cells_of(line, mark), mark, number) for number, line in enumerate(lines) for mark in SEPARATORS]
    header, separator, number = max(tries, key=lambda attempt: known_columns(attempt[0], options, among))
    if known_columns(header, options, among) >= 3:
        return header, separator, number + 1
    numeric = [attempt for attempt in tries if any(attempt[0]) and all(map(_NUMBER.fullmatch, attempt[0]))]
    cells, separator, number = max(numeric or tries, key=lambda attempt: len(attempt[0]))
    above = [
        names
        for names, mark, line in tries
        if mark == separator and line < number and 2 * sum(map(bool, names)) > len(cells)
    ]
    if not numeric and 2 * sum(bool(cell and _NUMBER.fullmatch(cell)) for cell in cells) > len(cells) and not above:
        raise TrafficError("There is no header. Add a row that names the columns.")
    if not numeric or above:
        return (above or [cells])[0], separator, number + (not numeric)  # `recognise` says what is missing
    while not cells[-1] and len(cells) not in HEADERLESS:
        cells.pop()
    if among != TRAFFIC:
        raise TrafficError(f"There is no header. Add one: {separator.join(among[-1].required)}")
    if len(cells) not in HEADERLESS:
        raise TrafficError(f"There is no header, and {len(cells)} columns are not NGSIM's 18 or 24. Add a header row.")
    return HEADERLESS[len(cells)], separator, number


def _text_table(path: Path, head: str, options: ReadOptions, among: Sequence[Layout]) -> Table:
    line_end = "\n" if "\n" in head else "\r"
    lines = head.split(line_end)[:_HEAD_LINES]
    header, separator, skip = _find_header(lines, options, among)
    first = [cells for line in lines[skip:] if any(cells := cells_of(line, separator))]
    if first and all(any(cells[len(header) :]) for cells in first):
        raise surplus_cells("The first rows have")
    skipped = sum(any(cells := cells_of(line, separator)) and cells != header for line in lines[:skip])
    reading = recognise(header, options, among)
    by_line = separator == BLANKS
    frame = pl.scan_csv(
        path,
        has_header=False,
        skip_lines=skip,
        eol_char=line_end,
        separator="\x1f" if by_line else separator,
        quote_char=None if by_line else '"',
        schema=dict.fromkeys(map(str, range(1 if by_line else len(header) + _SPARE_COLUMNS)), pl.String),
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        encoding="utf8-lossy",
        glob=False,
    )
    places = {role: header.index(name) for role, name in reading.columns.items()}
    if by_line:
        frame = frame.select(pl.nth(0).str.replace_all(r"\s+", " ").str.strip_chars().str.split(" "))

    def cell(place: int) -> pl.Expr:
        return pl.col("0").list.get(place, null_on_oob=True) if by_line else pl.col(str(place))

    spare = (cell(len(header) + place).str.contains(r"\S") for place in range(_SPARE_COLUMNS))
    columns = {role: cell(place) for role, place in places.items()} | {
        SURPLUS: pl.any_horizontal(spare).fill_null(False)
    }
    return Table(frame.select(**columns), reading, separator, skipped)


def _floating_car_data(path: Path) -> pl.LazyFrame:
    """SUMO's `--fcd-output` XML, under the names that SUMO gives the same data as CSV."""
    wanted = ("id", "x", "y", "speed", "type")
    names = ["timestep_time", *(f"vehicle_{name}" for name in wanted)]
    rows: list[tuple[str | None, ...]] = []
    blocks, time = [], None

    def element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal time
        if tag == "vehicle" and time is not None:
            rows.append((time, *map(attributes.get, wanted)))
        elif tag in ("person", "container") and time is not None:
            rows.append((time, *map((attributes | {"type": "DEFAULT_PEDTYPE"}).get, wanted)))
        elif tag == "timestep":
            time = attributes.get("time")

    for _ in xml_blocks(path, element):
        blocks.append(pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row"))
        rows.clear()
    if time is None:
        raise TrafficError("This XML holds no SUMO floating-car data. Write that with `sumo --fcd-output FILE`.")
    return pl.concat(blocks).lazy()
