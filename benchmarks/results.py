"""The episodes of a run. What they add up to depends on the kind of task: see `benchmarks.reports`."""

import abc
import csv
import json
import operator
import os
import pkgutil
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks.evaluation import journal
from benchmarks.reports.statistics import Interval, mean_interval
from benchmarks.reports.tables import Table
from hetenv import files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from benchmarks.reports.pages import Block, Picture

_KINDS = {"road": "road:RoadResults", "fleet": "fleet:FleetResults", "terrain": "terrain:TerrainResults"}
_MOST_REASONS = 30  # rows in the report's table of failed missions
_NOT_IN_TABLE = ("track", "tracks", "road_width_m", "traceback")


def as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    return (
        f"'{cell}"
        if isinstance(cell, str) and (cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in ("\t", "\r"))
        else cell
    )


def _cell(value: Any, spec: str) -> str:
    return "none" if isinstance(value, float) and np.isnan(value) else format(value, spec)


class Results(abc.ABC):
    """`episodes` holds a dict per agent and scenario, and `facts` what identifies the run. Printing gives the table."""

    main_measure: str

    def __init__(
        self, facts: dict[str, Any], episodes: list[dict[str, Any]], folder: Path | None = None, resumed: int = 0
    ) -> None:
        self.facts, self.folder, self.resumed = facts, folder, resumed
        self.labels: dict[str, str] = {agent["name"]: agent["label"] for agent in facts["agents"]}
        self.by_agent: dict[str, list[dict[str, Any]]] = {name: [] for name in self.labels}
        for row in sorted(episodes, key=lambda row: row["scenario"]):
            self.by_agent[row["agent"]].append(row)
        self.episodes = [row for rows in self.by_agent.values() for row in rows]

    @staticmethod
    def of(facts: dict[str, Any], *arguments: Any, **keywords: Any) -> Any:
        """Results of the kind that `facts` names. The other arguments are the constructor's."""
        kind = "several:SeveralResults" if "recordings" in facts else _KINDS[facts["kind"]]
        return pkgutil.resolve_name(f"benchmarks.reports.{kind}")(facts, *arguments, **keywords)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Results":
        """The results that `hetenv bench` or `evaluate` wrote to `folder`. An unfinished run raises ValueError."""
        facts, episodes = journal.read_run(Path(folder))
        if len(episodes) < facts["episodes"] * len(facts["agents"]) * len(facts.get("recordings", [None])):
            raise ValueError(f"The run in {folder} was interrupted. Repeat its command to finish it.")
        return cls.of(facts, episodes, Path(folder))

    @property
    def each(self) -> list["Results"]:
        """The results over each recording of the run; mostly just these."""
        return [self]

    @property
    def split_notes(self) -> list[str]:
        """A sentence for each recording or map whose test split, the default, could not be used."""
        return [results.facts["split_note"] for results in self.each if "split_note" in results.facts]

    def crashes(self) -> list[str]:
        """For each agent whose episodes over one source all ended in an error: that, and the first traceback."""
        return [
            f"Every episode of {name} failed in {results.title}. The first:\n"
            + rows[0].get("traceback", rows[0]["error"])
            for results in self.each
            for name, rows in results.by_agent.items()
            if all(row["error"] for row in rows)
        ]

    def column(self, agent: str, name: str) -> np.ndarray:
        """One agent's values, by scenario."""
        return np.array([row[name] for row in self.by_agent[agent]])

    def mean(self, agent: str, name: str) -> float:
        """One agent's mean of the column `name` of `episodes.csv`."""
        return float(self.column(agent, name).mean())

    def difference(self, agent: str, other: str, name: str | None = None) -> Interval:
        """`agent` less `other`, paired by scenario; by default in the task's main measure."""
        differences = self.column(agent, name or self.main_measure) - self.column(other, name or self.main_measure)
        return mean_interval(differences, self.column(agent, "block"))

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

    def figures(self) -> dict[str, "Figure"]:
        """The report's figures by name, to change and save with matplotlib."""
        return {name: picture.figure for name, picture in self.pictures().items()}

    def table(self, full: bool = False) -> Table:
        """A row of means per agent. `full` adds the columns that otherwise only the report shows."""
        columns, summaries = self.columns(full), {label: self.summary(name) for name, label in self.labels.items()}
        rows = [
            [label, *(_cell(operator.attrgetter(field)(s), spec) for field, spec in columns.values())]
            for label, s in summaries.items()
        ]
        return Table(["Agent", *columns], rows)

    def save(self, folder: Path) -> None:
        """Write `episodes.csv` and `report.html`."""
        from benchmarks.reports.pages import Heading, write_page

        names = [name for name in self.episodes[0] if name not in _NOT_IN_TABLE]
        with (
            files.atomic(folder / journal.TABLE_FILE) as scratch,
            scratch.open("w", newline="", encoding="utf-8") as file,
        ):
            csv.writer(file).writerows([names, *([as_text(row[name]) for name in names] for row in self.episodes)])
        reasons = Counter(
            (self.labels[row["agent"]], row["error"] or row["outcome"]) for row in self.episodes if not row["success"]
        )
        failures = Table(
            ["Agent", "Reason", "Episodes"], [[*key, str(count)] for key, count in reasons.most_common(_MOST_REASONS)]
        )
        facts = [
            [name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)]
            for name, value in self.facts.items()
            if name not in ("format", "version")
        ]
        ending: list[Block] = [Heading("Failed missions"), failures] if reasons else []
        ending += [Heading("What was run"), Table(["Fact", "Value"], facts)]
        write_page(
            folder / journal.REPORT_FILE, self.title, [*self.split_notes, *self.blocks(self.pictures()), *ending]
        )

    def __str__(self) -> str:
        return "\n\n".join([self.title, str(self.table()), self.caveat, *self.split_notes])
