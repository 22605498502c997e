"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtraError(ImportError):
    pass


@contextmanager
def needs(extra: str, caveat: str = "") -> Iterator[None]:
    """Around imports: a missing one names the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f'In hetenv\'s folder, run: pip install ".[{extra}]"'
        raise MissingExtraError(f"This needs {error.name}{caveat}. {remedy}") from None
