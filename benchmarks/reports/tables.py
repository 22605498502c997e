"""A table of text, for the terminal, the docs and web pages alike."""

from collections.abc import Sequence
from typing import NamedTuple


class Table(NamedTuple):
    """A header and rows of text cells. Printing it gives Markdown."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __str__(self) -> str:
        """As aligned Markdown, which also reads well in a terminal."""
        lines = [
            ["".join(c if c.isprintable() else " " for c in cell).replace("|", "\\|") for cell in row]
            for row in (self.header, *self.rows)
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
