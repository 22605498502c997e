"""Unpacking of gzip and zip, within the size limit."""

import contextlib
import gzip
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from hetenv.settings import unknown
from hetenv.traffic.samples import TrafficError

MAX_BYTES = 4 * 2**30  # unpacked; the whole NGSIM export is half of it
SIDE_TABLE = re.compile(r"(recording|tracks)Meta\.(csv|tsv|txt)(\.gz)?$", re.IGNORECASE)  # of highD and inD
_TABLES = (".csv", ".tsv", ".txt", ".parquet", ".xml")
_NOT_DATA = re.compile(r"__MACOSX|(^|/)(\.|readme|licen[cs]e)|/$", re.IGNORECASE)


def check_size(size: int) -> None:
    """Raise `TrafficError` if `size` bytes pass `MAX_BYTES`."""
    if size > MAX_BYTES:
        raise TrafficError(f"The data is larger than the limit of {MAX_BYTES / 2**30:g} GB. Cut it into periods.")


@contextlib.contextmanager
def unpacked(path: Path, member: str | None) -> Iterator[Path]:
    """Yield `path`, or a temporary copy of what is packed in it. `member` picks the file of a zip archive."""
    with path.open("rb") as file:
        magic = file.read(4)
    if not magic.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="hetenv-") as folder:
        copy = Path(folder) / "unpacked"
        try:
            with _stream(path, member, zipped=magic.startswith(b"PK")) as source, copy.open("wb") as target:
                while block := source.read(2**22):
                    check_size(target.tell() + len(block))
                    target.write(block)
        except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise TrafficError(f"The archive cannot be unpacked: {error}") from None
        yield copy


def members(path: Path) -> list[str]:
    """The names of the data files in a zip archive; none for any other file."""
    try:
        with zipfile.ZipFile(path) as archive:
            return [name for name in archive.namelist() if not _NOT_DATA.search(name)]
    except zipfile.BadZipFile:
        return []


def chosen(names: list[str], member: str | None) -> str:
    """The one of an archive's `names` that holds the tracks: `member`, or else its only table."""
    if "xl/workbook.xml" in names or "content.xml" in names:
        raise TrafficError("This is a spreadsheet workbook. Save it as CSV.")
    if member is not None:
        tables = [name for name in names if member in (name, PurePosixPath(name).name)]
        if not tables:
            raise TrafficError(unknown("member", member, names))
    else:
        tables = [name for name in names if name.lower().endswith(_TABLES) and not SIDE_TABLE.search(name)]
    if len(tables) != 1:
        raise TrafficError(
            f"Choose a file of the archive as member='NAME', or --option member=NAME: {', '.join(names[:20])}"
        )
    return tables[0]


def _stream(path: Path, member: str | None, zipped: bool) -> IO[bytes] | gzip.GzipFile:
    if not zipped:
        return gzip.open(path)
    with zipfile.ZipFile(path) as archive:
        name = chosen(members(path), member)
        check_size(archive.getinfo(name).file_size)
        return archive.open(name)
