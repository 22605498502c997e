"""The episodes of a run. What they add up to depends on the kind of task: see `benchmarks.reports`."""

import abc
import functools
import json
import math
import operator
import os
import pkgutil
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from benchmarks.evaluation import journal
from benchmarks.reports import tables, units
from benchmarks.reports.harm import CONTROL
from benchmarks.reports.statistics import Interval, share_interval
from benchmarks.reports.tables import Table
from hetenv import files
from hetenv.settings import unknown

if TYPE_CHECKING:
    import polars
    from matplotlib.figure import Figure

    from benchmarks.reports.pages import Block, Picture

_KINDS = {"road": "road:RoadResults", "fleet": "fleet:FleetResults", "terrain": "terrain:TerrainResults"}
_GROUPED = {"sweep": "sweep:SweepResults", "recordings": "several:SeveralResults"}  # by the fact that marks them
_TERRAIN_CONTROL = "astar"
_MOST_REASONS = 30  # rows in the report's table of failed missions
NOT_IN_TABLE = ("track", "tracks", "road_width_m", "falls", "traceback", "point")
_NO_MEASURES = ("scenario", "training_seed", "block", "start_time_s", "start_x_m", "start_y_m", "wind_x", "wind_y")
_SHARES = ("success", "collided", "feasible")  # 0 or 1 in each episode
_SIGNED = ("return",)
Row = dict[str, Any]


def _cell(value: Any, spec: str) -> str:
    return "none" if isinstance(value, float) and np.isnan(value) else format(value, spec)


def _without_maps(fact: Any) -> Any:
    """Those are pictures, and no use as text."""
    return {k: _without_maps(v) for k, v in fact.items() if k != "maps"} if isinstance(fact, dict) else fact


class Results(abc.ABC):
    """`episodes` holds a dict per agent and scenario, and `facts` what identifies the run. Printing gives the table.

    The training seeds of one method are one agent, whose episodes come seed after seed.
    """

    main_measure: str  # the column that agents are compared in
    measure_name: str  # what headings call that, with its unit

    def __init__(
        self, facts: dict[str, Any], episodes: list[Row], folder: Path | None = None, resumed: int = 0
    ) -> None:
        self.facts, self.folder, self.resumed = facts, folder, resumed
        self.seeds = Counter(agent["name"] for agent in facts["agents"])
        self.labels: dict[str, str] = {
            agent["name"]: agent["label"] + f" ({self.seeds[agent['name']]} seeds)" * (self.seeds[agent["name"]] > 1)
            for agent in facts["agents"]
        }
        place = {name: index for index, name in enumerate(facts.get("pooled", ()))}
        self.by_agent: dict[str, list[Row]] = {name: [] for name in self.labels}
        for row in sorted(
            episodes, key=lambda r: (r.get("training_seed", 0), place.get(r.get("traffic")), r["scenario"])
        ):
            self.by_agent[row["agent"]].append(row)
        self.episodes = [row for rows in self.by_agent.values() for row in rows]

    @staticmethod
    def of(facts: dict[str, Any], *arguments: Any, **keywords: Any) -> Any:
        """Results of the kind that `facts` names. The other arguments are the constructor's."""
        kind = next((kind for mark, kind in _GROUPED.items() if mark in facts), None) or _KINDS[facts["kind"]]
        return pkgutil.resolve_name(f"benchmarks.reports.{kind}")(facts, *arguments, **keywords)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Results":
        """The results that `hetenv bench` or `evaluate` wrote to `folder`. An unfinished run raises ValueError."""
        facts, episodes = journal.read_run(Path(folder))
        if facts.get("format") == journal.SUITE_FORMAT:
            raise ValueError(
                f"{folder} is of `hetenv suite`, which has no report. Read its scores.csv and episodes.csv."
            )
        tasks = sum(len(point.get("recordings", [None])) for point in facts.get("points", [facts]))
        if len(episodes) < facts["episodes"] * len(facts["agents"]) * tasks:
            raise ValueError(f"The run in {folder} was interrupted. Repeat its command to finish it.")
        return cls.of(facts, episodes, Path(folder))

    @property
    def each(self) -> list["Results"]:
        """The results over each recording of the run, at each point of its sweep; mostly just these."""
        return [self]

    def groups(self) -> list[tuple[Row, "Results"]]:
        """The results that `summary.csv` has rows for, each with the cells of its grouping columns."""
        return [({}, self)]

    @property
    def notes(self) -> list[str]:
        """A sentence for each source whose test split could not be used, and each policy outside its training range."""
        every = ([own.facts.get("split_note"), *own.facts.get("training_notes", ())] for own in self.each)
        return list(dict.fromkeys(note for notes in every for note in notes if note))

    def crashes(self) -> list[str]:
        """For each agent whose episodes over one source all ended in an error: that, and the first traceback."""
        return [
            f"Every episode of {name} failed in {results.title}. The first:\n"
            + (rows[0].get("traceback") or rows[0]["error"])
            for results in self.each
            for name, rows in results.by_agent.items()
            if all(row["error"] for row in rows)
        ]

    def column(self, agent: str, name: str) -> np.ndarray:
        """One agent's values, by scenario."""
        return np.array([row[name] for row in self.by_agent[agent]])

    def by_seed(self, agent: str, name: str) -> np.ndarray:
        """One agent's numbers, shape (training seeds, scenarios); NaN where an episode has none."""
        return self.column(agent, name).astype(float).reshape(self.seeds[agent], -1)

    def mean(self, agent: str, name: str) -> float:
        """One agent's mean of the column `name` of `episodes.csv`."""
        return float(self.column(agent, name).mean())

    @functools.cached_property
    def units(self) -> units.Units:
        """The independent units that the intervals rest on. Their `note` names them, or says why they are too few."""
        agent, rows = next(iter(self.by_agent.items()))
        rows = rows[: len(rows) // self.seeds[agent]]
        return units.over_terrain(rows) if self.facts["kind"] == "terrain" else units.over_traffic(rows, self.facts)

    def interval(self, agent: str, name: str | None = None) -> Interval:
        """One agent's mean of a column, by default the main measure, with its 95% interval if there is one."""
        values = self.by_seed(agent, name := name or self.main_measure)
        estimate = self.units.estimate(values)
        if name in _SHARES:
            return share_interval(estimate, values.size)
        least, most = -math.inf if name in _SIGNED else 0.0, 1.0 if name.endswith("_share") else math.inf
        return estimate.interval().clipped(least, most)

    def difference(self, agent: str, other: str, name: str | None = None, comparisons: int = 1) -> Interval:
        """`agent` less `other`, paired by scenario; by default in the task's main measure.

        The interval is widened so that so many `comparisons` all hold together with a chance of 95%.
        """
        name = name or self.main_measure
        return self.units.estimate(self.by_seed(agent, name), self.by_seed(other, name)).interval(comparisons)

    @property
    def control(self) -> str:
        """The agent that the others are compared with: `static-map` or `astar` if it flew, and else the first."""
        return next(agent for agent in (CONTROL, _TERRAIN_CONTROL, *self.labels) if agent in self.labels)

    def against_control(self, name: str | None = None) -> dict[str, Interval]:
        """Each other agent's `difference` from the control, corrected for their number."""
        others = [agent for agent in self.labels if agent != self.control]
        return {agent: self.difference(agent, self.control, name, len(others)) for agent in others}

    @property
    def pairing_note(self) -> str:
        """How the differences from the control are made."""
        others = len(self.labels) - 1
        corrected = f" The intervals are widened so that all {others} hold together with a chance of 95%."
        return f"Each agent less {self.labels[self.control]}, on common scenarios." + corrected * (others > 1)

    @property
    def measures(self) -> list[str]:
        """The columns of `episodes.csv` that say how a flight went, in numbers."""
        first = self.episodes[0]
        numbers = [name for name, value in first.items() if isinstance(value, int | float)]
        return [name for name in numbers if name not in (*_NO_MEASURES, *NOT_IN_TABLE)]

    def _columns(self, kind: str) -> dict[str, list[Any]]:
        if kind == "episodes":
            return {name: cells for name, cells in tables.columns_of(self.episodes).items() if name not in NOT_IN_TABLE}
        if kind == "summary":
            rows = [
                {**cells, "agent": agent, "measure": name, **own.interval(agent, name)._asdict()}
                for cells, own in self.groups()
                for agent in own.labels
                for name in own.measures
            ]
        elif kind == "differences":
            rows = [
                {**cells, "agent": agent, "control": own.control, "measure": name, **interval._asdict()}
                for cells, own in self.groups()
                for name in own.measures
                for agent, interval in own.against_control(name).items()
            ]
        else:
            raise ValueError(unknown("frame", kind, ("episodes", "summary", "differences")))
        return tables.columns_of(rows)

    def frame(self, kind: Literal["episodes", "summary", "differences"] = "episodes") -> "polars.DataFrame":
        """The CSV file of this name as a polars frame, with names as they were given. An empty cell is null."""
        import polars

        frame = polars.DataFrame(self._columns(kind), strict=False)
        return frame.cast({polars.Null: polars.Float64})

    @property
    @abc.abstractmethod
    def title(self) -> str:
        """What was flown, and where."""

    @property
    @abc.abstractmethod
    def caveat(self) -> str:
        """What to know before reading the table."""

    @abc.abstractmethod
    def summary(self, agent: str) -> Any:
        """A named tuple of the agent's means."""

    @abc.abstractmethod
    def columns(self, full: bool) -> dict[str, tuple[str, str]]:
        """Per heading of the table, the summary's field and its format."""

    @abc.abstractmethod
    def pictures(self) -> dict[str, "Picture"]:
        """The report's figures with their captions, by name."""

    @abc.abstractmethod
    def blocks(self, pictures: dict[str, "Picture"]) -> list["Block"]:
        """The body of the report."""

    @abc.abstractmethod
    def differences(self) -> Table:
        """A row per agent but the control, with its paired differences from that."""

    def figures(self) -> dict[str, "Figure"]:
        """The report's figures by name, to change and save with matplotlib."""
        return {name: picture.figure for name, picture in self.pictures().items()}

    def table(self, full: bool = False) -> Table:
        """A row of means per agent. `full` adds the columns that otherwise only the report shows."""
        columns, summaries = self.columns(full), [(label, self.summary(name)) for name, label in self.labels.items()]
        rows = [
            [label, *(_cell(operator.attrgetter(field)(s), spec) for field, spec in columns.values())]
            for label, s in summaries
        ]
        return Table(["Agent", *columns], rows)

    def paired_blocks(self) -> list["Block"]:
        """The report's section on the differences from the control."""
        from benchmarks.reports.pages import Heading

        return [Heading("Paired differences"), self.pairing_note, self.differences()] if len(self.labels) > 1 else []

    def save(self, folder: Path) -> None:
        """Write the CSV files, the table as Markdown and LaTeX, and `report.html`."""
        from benchmarks.reports.pages import Heading, write_page

        tables.write_csv(folder / journal.TABLE_FILE, self._columns("episodes"))
        tables.write_csv(folder / journal.SUMMARY_FILE, self._columns("summary"))
        if len(self.labels) > 1:
            tables.write_csv(folder / journal.DIFFERENCES_FILE, self._columns("differences"))
        table = self.table()
        files.write_text(folder / journal.MARKDOWN_FILE, table.markdown() + "\n")
        files.write_text(folder / journal.LATEX_FILE, table.latex() + "\n")
        reasons = Counter(
            (self.labels[row["agent"]], row["error"] or row["outcome"]) for row in self.episodes if not row["success"]
        )
        failures = Table(
            ["Agent", "Reason", "Episodes"], [[*key, str(count)] for key, count in reasons.most_common(_MOST_REASONS)]
        )
        facts = [
            [name, value if isinstance(value, str) else json.dumps(_without_maps(value), ensure_ascii=False)]
            for name, value in self.facts.items()
            if name not in ("format", "version", "points", "maps")
        ]
        ending: list[Block] = [Heading("Failed missions"), failures] if reasons else []
        ending += [Heading("What was run"), Table(["Fact", "Value"], facts)]
        write_page(folder / journal.REPORT_FILE, self.title, [*self.notes, *self.blocks(self.pictures()), *ending])

    def __str__(self) -> str:
        return "\n\n".join([self.title, str(self.table()), self.caveat, *self.notes])
