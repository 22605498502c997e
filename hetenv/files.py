"""Writing files atomically, and splitting lines of text into cells."""

import csv
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

BLANKS = " "
SEPARATORS = (",", ";", "\t", "|", BLANKS)
SUMMARY_LABEL = r"(?i)^((grand |sub)?totals?|sum|mean|average):?$"  # of a row that a spreadsheet adds


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write `text` as UTF-8, atomically. Missing folders are created."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def cells_of(line: str, separator: str) -> list[str]:
    """Split one line of a table at `separator`, minding quotes. A line that is not CSV has no cells."""
    if separator == BLANKS:
        return [cell.strip('"') for cell in line.split()]
    with suppress(csv.Error):
        return [cell.strip() for cell in next(csv.reader([line.strip("\r")], delimiter=separator))]
    return []
