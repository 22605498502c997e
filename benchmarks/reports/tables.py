"""Tables for the terminal, the docs, web pages, papers and spreadsheets. In all of them, users' names stay text."""

import csv
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_MARKDOWN = re.compile(r"[\\`*_<>&~|$]|(?<=\])[(\[]")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*"}  # after a line's end, they would be its arguments
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
    | {"×": r"$\times$", "²": "$^2$", "·": r"$\cdot$", "−": "$-$"}
)
_MINUS, _LIGATURE = re.compile(r"(?<![\w\-])-(?=\d)"), re.compile(r"-(?=-)")


def in_markdown(text: str) -> str:
    """With all escaped that Markdown could take for emphasis, a link, mathematics or HTML."""
    return _MARKDOWN.sub(r"\\\g<0>", text)


def _in_latex(cell: str) -> str:
    return _LIGATURE.sub("-{}", _MINUS.sub("−", cell).translate(_LATEX))


class Table(NamedTuple):
    """A header and rows of text cells. Printing it gives aligned Markdown, which also reads well in a terminal."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def _aligned(self, escape: Callable[[str], str]) -> list[list[str]]:
        lines = [
            [escape("".join(c if c.isprintable() else " " for c in cell)) for cell in row]
            for row in (self.header, *self.rows)
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return [list(map(str.ljust, line, widths)) for line in lines]

    def _piped(self, escape: Callable[[str], str]) -> str:
        header, *rows = self._aligned(escape)
        return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["-" * len(cell) for cell in header], *rows))

    def __str__(self) -> str:
        return self._piped(lambda cell: cell.replace("|", "\\|"))

    def markdown(self) -> str:
        """As Markdown in which no cell can become emphasis, a link, mathematics or HTML."""
        return self._piped(in_markdown)

    def latex(self) -> str:
        """As a LaTeX `tabular` that needs no package. Columns of numbers are set to the right."""
        header, *rows = (f"{' & '.join(line)} \\\\" for line in self._aligned(_in_latex))
        sides = "".join(
            "r" if all(re.match(r"[+-]?\d|none$|$", row[column]) for row in self.rows) else "l"
            for column in range(len(self.header))
        )
        return "\n".join(
            [rf"\begin{{tabular}}{{{sides}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        )


def as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    return (
        f"'{cell}"
        if isinstance(cell, str) and (cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in ("\t", "\r"))
        else cell
    )


def _known(cell: Any) -> Any:
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def columns_of(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Every column that one of the `rows` has. What a row lacks, or has as NaN, is None."""
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, rows)) for name in keys)
    return {name: [_known(row.get(name)) for row in rows] for name in names}


def write_csv(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    """Write `columns` atomically. None is an empty cell, and text that a spreadsheet would run gets an apostrophe."""
    from hetenv import files  # here, so that `--help` does not wait for numpy

    with files.atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(as_text, row) for row in (columns, *zip(*columns.values(), strict=True)))
