"""The agents of a run side by side, at the width of a printed page."""

from collections.abc import Iterable, Mapping, Sequence

from benchmarks.reports.pages import Picture, colour, look, panels
from benchmarks.reports.statistics import Interval


@look()
def side_by_side(labels: Iterable[str], measures: Mapping[str, Sequence[Interval]]) -> Picture:
    """`measures` gives each panel its title, and an interval per agent."""
    names = [label if len(label) <= 32 else f"{label[:15]}…{label[-16:]}" for label in labels]
    figure, axes = panels(1, len(measures), 0.8 + 0.26 * len(names), width=7, sharey=True)
    for axis, (title, intervals) in zip(axes, measures.items(), strict=True):
        for row, (mean, low, high) in enumerate(intervals):
            axis.plot([low, high], [row, row], color=colour(row))
            axis.plot(mean, row, "o", color=colour(row), markersize=4.5)
        axis.set_xlabel(title, wrap=True)
        axis.grid(axis="x", color="#e4e4e4")
    axes[0].set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))
    return Picture(figure, "Means, with 95% intervals where the scenarios allow one.")
