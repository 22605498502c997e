"""The episodes of a run, and what they add up to."""

import csv
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import journal
from benchmarks.statistics import Interval, by_blocks, worst_tenth
from benchmarks.tables import Table
from hetenv import files

FAILURES_PER_HOUR = 1e-3  # of power; an assumption that only scales the expected strikes
CROSSWINDS = {"under 0.75 m/s": (0.0, 0.75), "0.75 to 1.5 m/s": (0.75, 1.5), "over 1.5 m/s": (1.5, np.inf)}
_NOT_IN_TABLE = ("track", "road_width_m")


class Summary(NamedTuple):
    success: float
    exposure_s: Interval
    worst_tenth_s: float
    energy_exposure_js: float
    strikes_per_million: float  # flights
    duration_s: float
    acceleration_rms: float
    decide_ms: float
    mean_return: float


def as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    return (
        f"'{cell}"
        if isinstance(cell, str) and (cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in ("\t", "\r"))
        else cell
    )


class Results:
    """`episodes` holds a dict per agent and scenario, and `facts` what identifies the run. Printing gives the table."""

    def __init__(
        self, facts: dict[str, Any], episodes: list[dict[str, Any]], folder: Path | None = None, resumed: int = 0
    ) -> None:
        self.facts, self.folder, self.resumed = facts, folder, resumed
        self.labels: dict[str, str] = {agent["name"]: agent["label"] for agent in facts["agents"]}
        self.by_agent: dict[str, list[dict[str, Any]]] = {name: [] for name in self.labels}
        for row in sorted(episodes, key=lambda row: row["scenario"]):
            self.by_agent[row["agent"]].append(row)
        self.episodes = [row for rows in self.by_agent.values() for row in rows]

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Results":
        facts, episodes = journal.read_run(Path(folder))
        if len(episodes) < facts["episodes"] * len(facts["agents"]):
            raise ValueError(f"The run in {folder} was interrupted. Repeat its command to finish it.")
        return cls(facts, episodes, Path(folder))

    def column(self, agent: str, name: str) -> np.ndarray:
        """One agent's values, by scenario."""
        return np.array([row[name] for row in self.by_agent[agent]])

    def summary(self, agent: str) -> Summary:
        def mean(name: str) -> float:
            return float(self.column(agent, name).mean())

        exposure = self.column(agent, "exposure_s")
        interval = by_blocks(exposure, self.column(agent, "block"))
        return Summary(
            success=mean("success"),
            exposure_s=interval._replace(low=float(np.maximum(interval.low, 0.0))),
            worst_tenth_s=worst_tenth(exposure),
            energy_exposure_js=mean("energy_exposure_js"),
            strikes_per_million=interval.mean * FAILURES_PER_HOUR / 3600 * 1e6,
            duration_s=mean("duration_s"),
            acceleration_rms=mean("acceleration_rms"),
            decide_ms=mean("decide_ms"),
            mean_return=mean("return"),
        )

    def difference(self, agent: str, other: str, name: str = "exposure_s") -> Interval:
        """`agent` less `other`, paired by scenario."""
        return by_blocks(self.column(agent, name) - self.column(other, name), self.column(agent, "block"))

    @property
    def title(self) -> str:
        facts = self.facts
        parts = f", part {facts['parts'][0]}" if len(facts["parts"]) == 1 and facts["parts"] != ["1"] else ""
        return f"{facts['environment']} over {facts['traffic']}{parts}, split {facts['settings']['split']}"

    @property
    def caveat(self) -> str:
        return (
            f"{self.facts['episodes']} scenarios; "
            f"the traffic holds {self.facts['independent_missions']} independent missions."
        )

    def table(self, full: bool = False) -> Table:
        columns = {
            "Success": ("success", ".1%"),
            "Exposure, s [95%]": ("exposure_s", ".3f"),
            "Worst tenth, s": ("worst_tenth_s", ".3f"),
            **(
                {
                    "By energy, J·s": ("energy_exposure_js", ".0f"),
                    "Strikes per million flights": ("strikes_per_million", ".3f"),
                }
                if full
                else {}
            ),
            "Time, s": ("duration_s", ".1f"),
            **(
                {"RMS acceleration, m/s²": ("acceleration_rms", ".2f"), "Return": ("mean_return", ".2f")}
                if full
                else {}
            ),
            "Decide, ms": ("decide_ms", ".3f"),
        }
        summaries = {label: self.summary(name) for name, label in self.labels.items()}
        rows = [
            [label, *(format(getattr(s, field), spec) for field, spec in columns.values())]
            for label, s in summaries.items()
        ]
        return Table(["Agent", *columns], rows)

    def crosswind_table(self) -> Table:
        crosswind = np.abs(self.column(next(iter(self.labels)), "wind_y"))
        bands = {name: (low <= crosswind) & (crosswind < high) for name, (low, high) in CROSSWINDS.items()}
        bands = {name: band for name, band in bands.items() if band.any()}
        rows = [
            [label, *(f"{self.column(name, 'exposure_s')[band].mean():.3f}" for band in bands.values())]
            for name, label in self.labels.items()
        ]
        return Table(["Agent", *(f"{name} ({band.sum()} scenarios)" for name, band in bands.items())], rows)

    def save(self, folder: Path) -> None:
        """Write `episodes.csv` and `report.html`."""
        from benchmarks.report import write_report

        names = [name for name in self.episodes[0] if name not in _NOT_IN_TABLE]
        with (
            files.atomic(folder / journal.TABLE_FILE) as scratch,
            scratch.open("w", newline="", encoding="utf-8") as file,
        ):
            csv.writer(file).writerows([names, *([as_text(row[name]) for name in names] for row in self.episodes)])
        write_report(self, folder / journal.REPORT_FILE)

    def __str__(self) -> str:
        return f"{self.title}\n\n{self.table()}\n\n{self.caveat}"
