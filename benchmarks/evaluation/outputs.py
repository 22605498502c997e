"""The one rule for what a command writes: never an input, nothing that exists unasked, and one writer at a time.

A command opens its inputs, then does its work inside `claim`. Its inputs are whatever files it has opened by then, so
they include the file behind a description, side files, models, and what a user's agent loads.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock

_records: list[set[str]] = []  # the paths opened in each `recording_inputs` that is under way


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _records:
        path, _, flags = arguments
        if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_CREAT):
            note_inputs([os.fsdecode(path)])


@functools.cache
def _listen() -> None:
    sys.addaudithook(_on_audit_event)


@contextlib.contextmanager
def recording_inputs() -> Iterator[None]:
    """A context, or decorator, in which every file that Python opens for reading counts as an input."""
    _listen()
    _records.append(set())
    try:
        yield
    finally:
        _records.pop()


def note_inputs(paths: Iterable[str | os.PathLike[str]]) -> None:
    """Count these as inputs too: files that were read earlier, or by a library that opens them itself."""
    for record in _records[-1:]:
        record.update(os.fspath(path) for path in paths)


def _identity(path: str | Path) -> tuple[int, int] | None:
    """What all names and links of one file share; None if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def refuse_inputs(outputs: Iterable[Path]) -> None:
    """Raise if one of `outputs` is an input, under whatever name."""
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    for source in sorted(set().union(*_records)) if existing else ():
        if (identity := _identity(source)) in existing:
            path = existing[identity]
            alias = "" if Path(source).absolute() == path.absolute() else f" (as {source})"
            raise FileExistsError(
                f"{path} is an input of this command{alias}, which it will never write over. Choose another output."
            )


@contextlib.contextmanager
def locked(path: Path, is_folder: bool = True) -> Iterator[None]:
    """A context in which no other run writes to this folder, or file. It leaves no lock and no empty folder behind."""
    lock = path / ".lock" if is_folder else path.with_name(f".{path.name}.lock")
    new_folders = [folder for folder in lock.parents if not folder.exists()]
    if not (nearest := lock.parents[len(new_folders)]).is_dir():
        raise NotADirectoryError(f"{nearest} is a file, and a folder is needed there. Choose another output.")
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        held = filelock.FileLock(lock).acquire(blocking=False)
    except filelock.Timeout:
        raise FileExistsError(f"Another run is writing to {path}. Wait for it, or choose another output.") from None
    except OSError as error:
        raise OSError(f"{path} cannot be written: {error.strerror}.") from None
    with held:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # at the first folder that holds something
                lock.unlink()
                for folder in new_folders:
                    folder.rmdir()


@contextlib.contextmanager
def claim(
    outputs: Iterable[Path | None], overwrite: bool, folder: Path | None = None, resumed: Iterable[Path] = ()
) -> Iterator[None]:
    """Check that a command may write `outputs`, and keep other runs from them until the context ends.

    None stands for an output that was not asked for. `overwrite` allows outputs that exist, but never an input.
    `folder` is locked as a whole, in place of each file. `resumed` are further outputs, which may exist because the
    caller itself decides whether to continue them.
    """
    fresh = [path for path in outputs if path is not None]
    every = [*fresh, *resumed]
    refuse_inputs(every)
    places = [os.path.realpath(path) for path in every]
    for path, place in zip(every, places, strict=True):
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder, and a file is to be written there. Choose another output.")
        if places.count(place) > 1:
            raise ValueError(f"Two outputs would both be written to {path}. Give each its own name.")
    with contextlib.ExitStack() as locks:
        for path in [folder] if folder else fresh:
            locks.enter_context(locked(path, is_folder=bool(folder)))
        for path in fresh:
            if os.path.lexists(path) and not overwrite:
                raise FileExistsError(f"{path} exists. Choose another output, or pass --overwrite.")
        yield
