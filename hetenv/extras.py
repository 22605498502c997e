"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtraError(ImportError):
    pass


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Around imports: a missing one names the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'This needs {error.name}. In hetenv\'s folder, run: pip install ".[{extra}]"'
        ) from None
