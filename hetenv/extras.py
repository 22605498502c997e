"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message gives the command that installs it."""


def _remedy(extra: str) -> str:
    """Whoever installed a wheel has no clone, so the extra's packages are named too."""
    from importlib import metadata

    from packaging.requirements import Requirement

    remedy = f'In a clone of hetenv, run: pip install ".[{extra}]"'
    with suppress(metadata.PackageNotFoundError):
        wanted = (line for line in metadata.requires("hetenv") or () if f'extra == "{extra}"' in line)
        here = (line for line in wanted if (marker := Requirement(line).marker) and marker.evaluate({"extra": extra}))
        remedy += "\nAnywhere else: pip install " + " ".join(f'"{line.partition(";")[0]}"' for line in here)
    return remedy


@contextmanager
def needs(extra: str, caveat: str = "") -> Iterator[None]:
    """Wrap imports from the optional `extra`: a missing one raises `MissingExtraError`, with `caveat` in its text."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"This needs {error.name}{caveat}. {_remedy(extra)}") from None
