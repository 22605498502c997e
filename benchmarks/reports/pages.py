"""Self-contained HTML pages of text, tables and figures, and the figures' common look."""

import base64
import io
import os
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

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
ROAD_COLOUR = "#e3e4e6"
LABEL_LENGTH = 40  # characters of a name that a figure shows


class Heading(NamedTuple):
    text: str


class Picture(NamedTuple):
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
    return COLOURS[index % len(COLOURS)]


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    with files.atomic(path) as scratch, look():
        figure.savefig(scratch, format=Path(path).suffix[1:], dpi=130)


def _embedded(figure: Figure) -> str:
    image = io.BytesIO()
    with look():
        figure.savefig(image, format="png", dpi=110)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def write_page(path: str | os.PathLike[str], title: str, blocks: list[Block]) -> None:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("benchmarks.reports"), autoescape=True, trim_blocks=True)
    templates.filters["embedded"] = _embedded
    page = templates.get_template("page.html").render(title=title, blocks=[(type(b).__name__, b) for b in blocks])
    files.write_text(path, page)
