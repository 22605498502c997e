"""Self-contained HTML pages of text, tables and figures, and the figures' common look."""

import base64
import io
import os
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from benchmarks.reports.statistics import Interval
from benchmarks.reports.tables import Table
from hetenv import files

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31", "#999999")
_LOOK: Any = {
    "text.parse_math": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}
_FILE_DPI, _PAGE_DPI = 130, 110
ROAD_COLOUR = "#e3e4e6"
LABEL_LENGTH = 40  # characters of a name that a figure shows


class Heading(NamedTuple):
    """The title of a section of a page."""

    text: str


class Picture(NamedTuple):
    """A figure with its caption."""

    figure: Figure
    caption: str


Block = str | Heading | Table | Picture


def look() -> Any:
    """A context, or decorator, to draw figures in. Users' names stay plain text there."""
    return mpl.rc_context(_LOOK)


def panels(rows: int, columns: int, height: float = 3.0, width: float = 10.0, **options: Any) -> tuple[Figure, Any]:
    """A figure and its flat list of axes. `height` is a row's, in inches."""
    figure = Figure(figsize=(width, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def colour(index: int) -> str:
    """The colour of an agent or series, by its place in the list."""
    return COLOURS[index % len(COLOURS)]


def shortened(label: str) -> str:
    """A name that fits a figure. It keeps its end, where the names of files and settings differ."""
    return label if len(label) <= 32 else f"{label[:15]}…{label[-16:]}"


@look()
def side_by_side(labels: Iterable[str], measures: Mapping[str, Sequence[Interval]]) -> Picture:
    """The agents' means, at a printed page's width. `measures` gives each panel a title and an interval per agent."""
    names = list(map(shortened, labels))
    figure, axes = panels(1, len(measures), 0.8 + 0.26 * len(names), width=7, sharey=True)
    for axis, (title, intervals) in zip(axes, measures.items(), strict=True):
        for row, (mean, low, high) in enumerate(intervals):
            axis.plot([low, high], [row, row], color=colour(row))
            axis.plot(mean, row, "o", color=colour(row), markersize=4.5)
        axis.set_xlabel(textwrap.fill(title, 90 // len(measures)))  # matplotlib's own wrapping parses $ signs
        axis.grid(axis="x", color="#e4e4e4")
    axes[0].set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))
    return Picture(figure, "Means, with 95% intervals where the scenarios allow one.")


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure atomically, in the format that the ending of `path` names."""
    with files.atomic(path) as scratch, look():
        figure.savefig(scratch, format=Path(path).suffix[1:], dpi=_FILE_DPI)


def _embedded(figure: Figure) -> str:
    image = io.BytesIO()
    with look():
        figure.savefig(image, format="png", dpi=_PAGE_DPI)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def write_page(path: str | os.PathLike[str], title: str, blocks: list[Block]) -> None:
    """Write one HTML file with its figures inside. A block that is text becomes a paragraph, and is escaped."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader("benchmarks.reports"), autoescape=True, trim_blocks=True)
    templates.filters["embedded"] = _embedded
    page = templates.get_template("page.html").render(title=title, blocks=[(type(b).__name__, b) for b in blocks])
    files.write_text(path, page)
