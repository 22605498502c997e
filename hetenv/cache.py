"""The disposable disk cache: checksummed arrays that every process maps from one file."""

import atexit
import contextlib
import functools
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs
import xxhash

MAX_BYTES = 10 * 2**30
_ROOT = Path(__file__).parent.parent
_PACKAGES = ("hetenv", "planners", "benchmarks")
# Parsing every module would slow each start. A line of text that looks like an import does no harm.
_IMPORT = re.compile(r"\n *(?:from ([\w.]+) )?import (\([^)]*|.*)")
_NOT_RUN = re.compile(r"\nif TYPE_CHECKING:(?:\n(?: .*)?(?=\n))*")


class Entry(NamedTuple):
    """What the cache stores under one key: named arrays, and facts about them."""

    arrays: dict[str, np.ndarray]
    facts: Any = None  # anything that JSON can hold


@functools.cache
def folder() -> Path:
    """`HETENV_CACHE`, else the user's cache folder, else a private one among the temporary files."""
    preferred = Path(os.environ.get("HETENV_CACHE") or platformdirs.user_cache_dir("hetenv")).absolute()
    with contextlib.suppress(OSError):
        preferred.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=preferred).close()
        return preferred
    with contextlib.suppress(OSError, AttributeError):
        # Compiled code is loaded from here, so nobody else may be able to write to it.
        private = Path(tempfile.gettempdir()) / f"hetenv-{os.getuid()}"
        private.mkdir(mode=0o700, exist_ok=True)
        status = private.lstat()
        if status.st_uid == os.getuid() and status.st_mode & 0o777 == 0o700:
            return private
    throwaway = tempfile.mkdtemp(prefix="hetenv-")
    atexit.register(shutil.rmtree, throwaway, ignore_errors=True)
    return Path(throwaway)


def digest(*things: Any) -> str:
    """A checksum of arrays and of anything with a faithful `repr`."""
    checksum = xxhash.xxh3_128()
    for thing in things:
        if isinstance(thing, np.ndarray):
            checksum.update(repr((thing.dtype, thing.shape)).encode())
            checksum.update(np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data)
        else:
            checksum.update(repr(thing).encode())
    return checksum.hexdigest()


def file_digest(path: Path) -> str:
    """A checksum of a file's content."""
    checksum = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum.update(block)
    return checksum.hexdigest()


@functools.cache
def _files(package: str) -> dict[str, Path]:
    """The source of each module and package in `package`, by its dotted name."""
    place = _ROOT.joinpath(*package.split("."))
    paths = {path.stem: path for path in place.glob("*.py")}
    paths |= {path.parent.name: path for path in place.glob("*/__init__.py")}
    return {f"{package}.{name}".lstrip("."): path for name, path in paths.items()}


@functools.cache
def _source(module: str) -> tuple[str, tuple[str, ...]]:
    """A module's checksum, and the names in this project that it imports. Those that are no modules have no text."""
    parent = module.rpartition(".")[0]
    path = _files(parent).get(module)
    text = path.read_text(encoding="utf-8") if path else ""
    imports = [parent]  # whose `__init__.py` runs first
    for package, listed in _IMPORT.findall("\n" + _NOT_RUN.sub("", re.sub("#.*", "", text))):
        names = [words[0] for item in listed.lstrip("(").split(",") if (words := item.split())]
        imports += [package, *(f"{package}.{name}" for name in names)] if package else names
    return digest(text), tuple(name for name in imports if name.partition(".")[0] in _PACKAGES)


@functools.cache
def code_digest(module: str) -> str:
    """A checksum of a module and all project code that it imports, so that no edit meets a stale cache.

    Imports for type checkers alone never run, and do not count.
    """
    found, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in found:
            found[name], imports = _source(name)
            waiting.extend(imports)
    return digest(sorted(found.items()))


def fetch(key: str, build: Callable[[], Entry]) -> Entry:
    """The read-only entry stored under `key`; built and stored first if it is missing or damaged."""
    place = folder() / "arrays" / key
    if (entry := _open(place)) is not None:
        return entry
    entry = build()
    with contextlib.suppress(OSError):  # on a full disk the entry lives in memory
        _store(place, entry)
        _evict(place)
        return Entry(_mapped(place, list(entry.arrays)), entry.facts)
    return in_memory(entry)


def in_memory(entry: Entry) -> Entry:
    """`entry`, read-only as `fetch` gives it, without storing it."""
    return Entry({name: frozen(array) for name, array in entry.arrays.items()}, entry.facts)


def frozen(array: np.ndarray) -> np.ndarray:
    """A contiguous, read-only view."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _checksum(entry: Entry) -> str:
    return digest(json.dumps(entry.facts), list(entry.arrays), *entry.arrays.values())


def _mapped(place: Path, names: list[str]) -> dict[str, np.ndarray]:
    return {name: np.asarray(np.load(place / f"{name}.npy", mmap_mode="r")) for name in names}


def _open(place: Path) -> Entry | None:
    try:
        manifest = json.loads((place / "manifest.json").read_bytes())
        entry = Entry(_mapped(place, manifest["arrays"]), manifest["facts"])
        if _checksum(entry) != manifest["checksum"]:
            return None
    except Exception:  # damage can surface as almost any error of the parsers
        return None
    with contextlib.suppress(OSError):
        os.utime(place)
    return entry


def _store(place: Path, entry: Entry) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=place.parent, prefix="partial-") as scratch:
        whole = Path(scratch) / "entry"
        whole.mkdir()
        for name, array in entry.arrays.items():
            np.save(whole / f"{name}.npy", np.ascontiguousarray(array))
        manifest = {"arrays": list(entry.arrays), "facts": entry.facts, "checksum": _checksum(entry)}
        (whole / "manifest.json").write_text(json.dumps(manifest))
        if place.exists():
            place.rename(Path(scratch) / "replaced")
        whole.rename(place)


def _evict(keep: Path) -> None:
    """Remove the entries used longest ago once all together pass `MAX_BYTES`."""
    total = 0
    for place in sorted(keep.parent.iterdir(), key=lambda place: -place.stat().st_mtime):
        total += sum(file.stat().st_size for file in place.rglob("*.npy"))
        if total > MAX_BYTES and place != keep:
            shutil.rmtree(place, ignore_errors=True)
