"""Learning curves, as a table and a figure."""

from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.training.setup import Score
from hetenv import files

CURVE_FILES = _TABLE, _FIGURE = "curves.csv", "curves.png"
_PARTS = ("training", "validation")


class Point(NamedTuple):
    """How a policy did at one validation during its training."""

    steps: int
    seconds: float  # of processor time
    price: float  # the Lagrangian weight
    training: Score
    validation: Score

    @classmethod
    def of(cls, values: list[Any]) -> "Point":
        """From its values as a checkpoint stores them."""
        steps, seconds, price, training, validation = values
        return cls(steps, seconds, price, Score(*training), Score(*validation))


def write_curves(curve: list[Point], folder: Path, draw: bool) -> None:
    """Write the learning curves into `folder` as CSV, and with `draw` as a figure too."""
    header = [*Point._fields[:3], *(f"{part}_{name}" for part in _PARTS for name in Score._fields)]
    rows = [[str(p.steps), *(f"{value:.5g}" for value in (*p[1:3], *p.training, *p.validation))] for p in curve]
    files.write_text(folder / _TABLE, "".join(",".join(row) + "\n" for row in (header, *rows)))
    if draw:
        _draw(curve, folder / _FIGURE)


def _draw(curve: list[Point], path: Path) -> None:
    from benchmarks.reports.pages import look, panels, save_figure

    with look():
        figure, axes = panels(1, 3)
        for column, (axis, title) in enumerate(zip(axes, ("Return", "Success", "Cost of an episode"), strict=True)):
            for part in _PARTS:
                values = [getattr(point, part)[column] for point in curve]
                axis.plot([point.steps / 1e6 for point in curve], values, ".-", label=part)
            axis.set(title=title, xlabel="Million steps")
        axes[1].set_ylim(-0.03, 1.03)
        axes[2].set_ylim(bottom=0)
        axes[0].legend()
    save_figure(figure, path)
