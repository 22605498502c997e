"""Find the table in a text, Parquet or SUMO file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import polars as pl

from hetenv.files import BLANKS, SEPARATORS, cells_of
from hetenv.traffic.reading.layouts import HEADERLESS, TRAFFIC, Layout, Reading, known_columns, recognise
from hetenv.traffic.reading.options import ReadOptions
from hetenv.traffic.samples import TrafficError

_HEAD_BYTES, _HEAD_LINES = 2**16, 60
_NUMBER = re.compile(r"[-+]?[\d.,\u00a0]+([eE][-+]?\d+)?|NA|")


class Table(NamedTuple):
    cells: pl.LazyFrame  # one column per role, as the file has it
    reading: Reading
    separator: str | None = None


def open_table(path: Path, options: ReadOptions, among: Sequence[Layout] = TRAFFIC) -> Table:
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
    header, separator, skip = _find_header(head.split(line_end)[:_HEAD_LINES], options, among)
    reading = recognise(header, options, among)
    by_line = separator == BLANKS
    frame = pl.scan_csv(
        path,
        has_header=False,
        skip_lines=skip,
        eol_char=line_end,
        separator="\x1f" if by_line else separator,
        quote_char=None if by_line else '"',
        schema=dict.fromkeys(map(str, range(1 if by_line else len(header))), pl.String),
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        encoding="utf8-lossy",
        glob=False,
    )
    places = {role: header.index(name) for role, name in reading.columns.items()}
    if not by_line:
        return Table(frame.select(**{role: pl.nth(place) for role, place in places.items()}), reading, separator)
    words = frame.select(pl.nth(0).str.replace_all(r"\s+", " ").str.strip_chars().str.split(" "))
    cells = {role: pl.nth(0).list.get(place, null_on_oob=True) for role, place in places.items()}
    return Table(words.select(**cells), reading, separator)


def _floating_car_data(path: Path) -> pl.LazyFrame:
    """SUMO's `--fcd-output` XML, under the names that SUMO gives the same data as CSV."""
    names = ["timestep_time", "vehicle_id", "vehicle_x", "vehicle_y", "vehicle_speed"]
    rows: list[tuple[str | None, ...]] = []
    blocks, time = [], None

    def element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal time
        if tag == "vehicle" and time is not None:
            rows.append((time, *map(attributes.get, ("id", "x", "y", "speed"))))
        elif tag == "timestep":
            time = attributes.get("time")

    parser = expat.ParserCreate()
    parser.StartElementHandler = element
    try:
        with path.open("rb") as file:
            while block := file.read(2**24):
                parser.Parse(block)
                blocks.append(pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row"))
                rows.clear()
            parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise TrafficError(f"The XML is broken or cut short: {error}") from None
    if time is None:
        raise TrafficError("This XML holds no SUMO floating-car data. Write that with `sumo --fcd-output FILE`.")
    return pl.concat(blocks).lazy()
