"""The results of a sweep: those at each of its points, and a curve with its band per agent."""

import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from benchmarks.reports.grouped import GroupedResults
from benchmarks.reports.statistics import Interval
from benchmarks.results import Results, Row

if TYPE_CHECKING:
    from benchmarks.reports.pages import Block, Picture

_SUMMARY_COLUMNS = ("control", "measure", "mean", "low", "high")
_MOST_ROWS = 12  # of panels in one figure
_LOG_SPAN = 30  # positive values that span this factor get a logarithmic axis


def _cell(value: Any) -> Any:
    """A swept value in a table: a number or text as it is, and else as it would be typed."""
    is_plain = isinstance(value, int | float | str) and not isinstance(value, bool)
    return value if is_plain else "None" if value is None else json.dumps(value)


def _described(cells: Mapping[str, Any]) -> str:
    return ", ".join(str(value) if name == "traffic" else f"{name} = {value}" for name, value in cells.items())


class SweepResults(GroupedResults):
    """`at` gives the `Results` at one point. `points` lists the swept values of each, by name."""

    points: list[dict[str, Any]]

    def _divide(self, episodes: list[Row]) -> list[Row]:
        swept, taken = self.facts["sweep"], {*episodes[0], *_SUMMARY_COLUMNS}
        self.points = [dict(zip(swept, values, strict=True)) for values in itertools.product(*swept.values())]
        self._cells = [
            {f"sweep.{name}" if name in taken else name: _cell(value) for name, value in point.items()}
            for point in self.points
        ]
        shared = {name: value for name, value in self.facts.items() if name not in ("sweep", "points")}
        rows: list[list[Row]] = [[] for _ in self.points]
        for row in episodes:
            rows[row["point"]].append(row)
        self.members = [
            Results.of(shared | own, rows, self.folder) for own, rows in zip(self.facts["points"], rows, strict=True)
        ]
        return [cells | row for cells, own in zip(self._cells, self.members, strict=True) for row in own.episodes]

    def at(self, *values: Any) -> Results:
        """The results where the swept settings have these values, in the order that they were named."""
        wanted = json.loads(json.dumps(values, default=str))
        for point, results in zip(self.points, self.members, strict=True):
            if list(point.values()) == wanted:
                return results
        raise ValueError(f"The sweep has no point {wanted}. It swept {self.facts['sweep']}.")

    def groups(self) -> list[tuple[Row, Results]]:
        """Those of each point."""
        pairs = zip(self._cells, self.members, strict=True)
        return [(cells | inner, own) for cells, member in pairs for inner, own in member.groups()]

    @property
    def title(self) -> str:
        """What was flown and where, as far as all points agree, and what was swept."""
        titles = {member.title for member in self.members}
        flown = titles.pop() if len(titles) == 1 else self.each[0].facts["environment"]
        return f"{flown}, sweeping {' and '.join(self.facts['sweep'])}"

    @property
    def caveat(self) -> str:
        """That of the points. Where they differ, the exceptions come first."""
        where: dict[str, list[str]] = {}
        for cells, member in zip(self._cells, self.members, strict=True):
            where.setdefault(member.caveat, []).append(_described(cells))
        usual, *others = sorted(where, key=lambda caveat: -len(where[caveat]))
        exceptions = [f"At {'; '.join(where[caveat])}: {caveat}" for caveat in others]
        return "\n".join([*exceptions, f"Elsewhere: {usual}" if others else usual])

    def summary(self, *_: Any, **__: Any) -> NoReturn:
        """Refused, as are `interval` and `difference`: they belong to one point."""
        raise ValueError(f"This run is a sweep. Ask `at(value)` for the results at one of {self.facts['sweep']}.")

    interval = difference = summary

    def pictures(self) -> dict[str, "Picture"]:
        """The curves against the first swept setting: `sweep`, and if they need more room, `sweep-2` and so on."""
        lines: dict[str, list[Results]] = {}
        for cells, own in self.groups():
            lines.setdefault(_described(dict(list(cells.items())[1:])), []).append(own)
        rows = list(lines.items())
        return {
            f"sweep-{start // _MOST_ROWS + 1}" if start else "sweep": self._curves(rows[start : start + _MOST_ROWS])
            for start in range(0, len(rows), _MOST_ROWS)
        }

    def _curves(self, rows: list[tuple[str, list[Results]]]) -> "Picture":
        from benchmarks.reports.pages import LABEL_LENGTH, Picture, colour, look, panels, shortened

        (name, values), agents = next(iter(self.facts["sweep"].items())), list(self.labels)
        shown: dict[str, Callable[[Results], Mapping[str, Interval]]] = {
            self.measure_name: lambda own: {agent: own.interval(agent, self.main_measure) for agent in agents}
        }
        if len(agents) > 1:
            zero = {self.control: Interval(0.0, np.nan, np.nan)}
            shown[f"Less {shortened(self.control)}, paired"] = lambda own: own.against_control(self.main_measure) | zero
        if not all(row["success"] for row in self.episodes):
            shown["Success"] = lambda own: {agent: own.interval(agent, "success") for agent in agents}
        with look():
            figure, axes = panels(len(rows), len(shown), 2.8, width=7 if len(shown) < 3 else 10)
            for axis, ((where, line), (title, of)) in zip(axes, itertools.product(rows, shown.items()), strict=True):
                intervals = list(map(of, line))
                for index, agent in enumerate(agents):
                    draw_curve(axis, values, [own[agent] for own in intervals], colour(index))
                axis.set(xlabel=name, ylabel=title)
                axis.set_title(where[:LABEL_LENGTH], fontsize=9)
            labels = [shortened(label) for label in self.labels.values()]
            figure.legend(axes[0].lines, labels, loc="outside upper center", ncols=min(len(agents), 4))
        return Picture(figure, "Means, with 95% intervals at the points where the scenarios allow one.")

    def blocks(self, pictures: dict[str, "Picture"]) -> list["Block"]:
        """The curves, the joint table and the differences."""
        common = "Every point flies the same scenario numbers, so the points' errors are alike, and not independent."
        return [*pictures.values(), common, self.table(full=True), *self.caveat.split("\n"), *self.paired_blocks()]


def draw_curve(axis: Any, values: Sequence[Any], intervals: Sequence[Interval], colour: str) -> None:
    """One line through the means at the swept `values`, with its band. Values that are no numbers stand in order."""
    cells = list(map(_cell, values))
    are_numbers = not any(isinstance(cell, str) for cell in cells)
    places = np.array(cells if are_numbers else range(len(cells)), float)
    order = np.argsort(places)
    places, (mean, low, high) = places[order], np.array(intervals)[order].T
    axis.plot(places, mean, "o-" if are_numbers else "o:", color=colour, markersize=3.5, linewidth=1.3)
    axis.vlines(places, low, high, color=colour, alpha=0.4, linewidth=1)
    axis.fill_between(places, low, high, color=colour, alpha=0.13, linewidth=0)
    if not are_numbers:
        axis.set_xticks(places, [str(cell)[:14] for cell in cells])
    elif places[0] > 0 and places[-1] >= _LOG_SPAN * places[0]:
        axis.set_xscale("log")
        axis.xaxis.set_major_formatter("{x:g}")
