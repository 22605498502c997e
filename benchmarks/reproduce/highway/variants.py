"""Where the paper's planner and its two variants differ: the figure of a sweep that docs/papers.md describes.

Run `python -m benchmarks.reproduce.highway.variants RESULTS FIGURE.png` on the folder of that sweep.
"""

import sys
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.reports.pages import colour, look, panels, save_figure
from benchmarks.reports.statistics import Interval, mean_interval
from benchmarks.reports.sweep import draw_curve
from benchmarks.reproduce.highway.scenarios import LEVELS, level_of
from benchmarks.results import Results

_PLANNER, _VARIANTS = "risk-adaptive", ("risk-blind", "unified-fvd")
_MEASURES = {"exposure_s": "Exposure, %", "mean_height_m": "Mean height, m", "duration_s": "Mission time, s"}
_FACTORS = {"cruise_height": "Cruise height, m", "flow": "Vehicles per hour and lane", "level": "Risk level"}


def _gaps(own: Results, variant: str, measure: str) -> np.ndarray:
    """Exposure grows fiftyfold with the flow, so it is taken as a share of the planner's mean at that point."""
    gaps = own.column(variant, measure) - own.column(_PLANNER, measure)
    return 100 * gaps / own.mean(_PLANNER, measure) if measure == "exposure_s" else gaps


def curves(sweep: Any) -> dict[tuple[str, str, str], dict[Any, Interval]]:
    """Per measure, factor and variant: the variant less the planner at each of the factor's values, over all else.

    A scenario's level is that of the mean risk score of `straight`, which no planner can change. Draws of one number
    share their random numbers at all points, so together they are one unit.
    """
    episodes = sweep.facts["episodes"]
    factors = {name: np.repeat([point[name] for point in sweep.points], episodes) for name in sweep.facts["sweep"]}
    factors["level"], draws = level_of(sweep.column("straight", "mean_risk")), sweep.column("straight", "part")
    found = {}
    for measure in _MEASURES:
        for variant in _VARIANTS:
            gaps = np.concatenate([_gaps(own, variant, measure) for own in sweep.members])
            for name, values in factors.items():
                found[measure, name, variant] = {
                    LEVELS[value] if name == "level" else value: mean_interval(
                        gaps[values == value], draws[values == value], len(_VARIANTS)
                    )
                    for value in np.unique(values).tolist()
                }
    return found


@look()
def figure(sweep: Any) -> Figure:
    """The `curves`, a row per measure and a column per factor."""
    drawn, axes = panels(len(_MEASURES), len(_FACTORS), 1.9, width=8, sharex="col", sharey="row")
    grid = axes.reshape(len(_MEASURES), -1)
    for (measure, factor, variant), curve in curves(sweep).items():
        axis = grid[list(_MEASURES).index(measure), list(_FACTORS).index(factor)]
        draw_curve(axis, list(curve), list(curve.values()), colour(1 + _VARIANTS.index(variant)))
        axis.set(xlabel=_FACTORS[factor], ylabel=_MEASURES[measure])
    drawn.legend(axes[0].lines, [f"{name} less {_PLANNER}" for name in _VARIANTS], loc="outside upper center", ncols=2)
    for axis in axes:
        axis.axhline(0, color="#999999", linewidth=0.7, zorder=0)
        axis.label_outer()
    return drawn


if __name__ == "__main__":
    save_figure(figure(Results.load(sys.argv[1])), sys.argv[2])
