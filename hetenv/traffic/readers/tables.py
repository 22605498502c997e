"""Find the table in a text, Parquet or SUMO file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from hetenv.files import BLANKS, SEPARATORS, cells_of
from hetenv.traffic.readers.layouts import ETH_HEADER, ETH_SHORT_HEADER, HEADERLESS, PNEUMA, SDD_HEADER, TRAFFIC, Layout
from hetenv.traffic.readers.options import ReadOptions
from hetenv.traffic.readers.recognition import Reading, known_columns, layout_of, recognise
from hetenv.traffic.readers.side_files import xml_blocks
from hetenv.traffic.readers.units import plain
from hetenv.traffic.samples import TrafficError

_HEAD_BYTES, _HEAD_LINES = 2**16, 60
SURPLUS = "surplus"  # the column that marks rows with more cells than the header
_SPARE_COLUMNS = 3  # beyond the header's, in which surplus cells are sought
_NUMBER = re.compile(r"[-+]?[\d.,\u00a0]+([eE][-+]?\d+)?|NA|")
_FLAG, _ZERO = re.compile(r"[01]([.,]0*)?"), re.compile(r"[-+]?0([.,]0*)?([eE][-+]?\d+)?")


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
        "track. Give every column a name, and put cells that hold the separator in quotes."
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
    for cells, separator, number in tries if among == TRAFFIC else ():
        if names := _scene_header(cells, options):
            return names, separator, number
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
        eth = " If they are ETH's frame, id, x and y, state --option layout=ETH." * (
            len(cells) == len(ETH_SHORT_HEADER)
        )
        raise TrafficError(
            f"There is no header, and {len(cells)} columns are not NGSIM's 18 or 24, nor Stanford Drone's or ETH's. "
            f"Add a header row.{eth}"
        )
    return HEADERLESS[len(cells)], separator, number


def _scene_header(cells: list[str], options: ReadOptions) -> list[str] | None:
    """The column names, if these are the cells of a row of Stanford Drone, ETH or UCY, which have no header."""
    cells = cells[: max((place + 1 for place, cell in enumerate(cells) if cell), default=0)]
    numbers = [bool(_NUMBER.fullmatch(cell)) and bool(cell) for cell in cells]
    if numbers == [True] * (len(SDD_HEADER) - 1) + [False] and all(map(_FLAG.fullmatch, cells[6:9])):
        return SDD_HEADER
    said = plain(options.layout or "") == "eth"
    if numbers == [True] * len(ETH_HEADER) and (said or all(map(_ZERO.fullmatch, cells[3::3]))):  # z and its speed
        return ETH_HEADER
    return ETH_SHORT_HEADER if said and numbers == [True] * len(ETH_SHORT_HEADER) else None


def _unfolded(lines: pl.LazyFrame, header: list[str], separator: str, reading: Reading) -> pl.LazyFrame:
    """One row per sample, from pNEUMA's line per track, in which the fields from the latitude on repeat."""
    fixed = header.index(reading.columns["y"])
    repeated = sum(map(bool, header[fixed:]))
    cells = pl.nth(0).str.split(separator)
    places = {role: header.index(name) for role, name in reading.columns.items()}
    samples = pl.nth(0).list.slice(fixed, (pl.nth(0).list.len().cast(pl.Int64) - fixed).clip(0) // repeated * repeated)
    once = {role: pl.nth(0).list.get(place, null_on_oob=True) for role, place in places.items() if place < fixed}
    each = {
        role: samples.list.gather_every(repeated, place - fixed) for role, place in places.items() if place >= fixed
    }
    rows = lines.select(cells).select(**once, **each).explode(list(each), empty_as_null=False)
    rows = rows.select(pl.all().str.strip_chars(' \t\r"'))
    return rows.filter(pl.any_horizontal(pl.col(list(each)) != ""))


def _text_table(path: Path, head: str, options: ReadOptions, among: Sequence[Layout]) -> Table:
    line_end = "\n" if "\n" in head else "\r"
    lines = head.split(line_end)[:_HEAD_LINES]
    header, separator, skip = _find_header(lines, options, among)
    first = [cells for line in lines[skip:] if any(cells := cells_of(line, separator))]
    by_track = layout_of(header, options, among) is PNEUMA
    if first and all(any(cells[len(header) :]) for cells in first) and not by_track:
        raise surplus_cells("The first rows have")
    skipped = sum(any(cells := cells_of(line, separator)) and cells != header for line in lines[:skip])
    reading = recognise(header, options, among)
    by_line = separator == BLANKS or by_track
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
    if by_track:
        return Table(_unfolded(frame, header, separator, reading), reading, separator, skipped)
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
    wanted = ("id", "x", "y", "angle", "speed", "type")
    names = ["timestep_time", *(f"vehicle_{name}" for name in wanted)]
    rows: list[tuple[str | None, ...]] = []
    blocks, time = [], None

    def element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal time
        if tag == "vehicle" and time is not None:
            rows.append((time, *map(attributes.get, wanted)))
        elif tag == "person" and time is not None:
            person = {"id": f"person {attributes.get('id')}", "type": "DEFAULT_PEDTYPE"}
            rows.append((time, *map((attributes | person).get, wanted)))
        elif tag == "timestep":
            time = attributes.get("time")

    for _ in xml_blocks(path, element):
        blocks.append(pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row"))
        rows.clear()
    if time is None:
        raise TrafficError("This XML holds no SUMO floating-car data. Write that with `sumo --fcd-output FILE`.")
    return pl.concat(blocks).lazy()
