"""The scores of a run of the suite, as tables and files."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.evaluation import journal
from benchmarks.evaluation.workers import Row
from benchmarks.reports.statistics import Interval
from benchmarks.reports.tables import Table, columns_of, in_markdown, write_csv
from benchmarks.results import NOT_IN_TABLE
from benchmarks.suite.scenarios import PlacedTask
from benchmarks.suite.scoring import CONTROL, LEAST_ROOM, ORACLE, REFERENCES, Flights, Scale, Score, mean_score
from hetenv import files

_NONE = Score(Interval(math.nan, math.nan, math.nan), math.nan, math.nan, math.nan)


def _whole(value: float) -> str:
    return "none" if math.isnan(value) else str(round(value))


class Leaderboard:
    """Agents' scores over some tasks: `scores[agent][task]` is a `Score`, and `notes` say what to know of them.

    Args:
        title: What was flown.
        tasks: The tasks, each with equally many scenarios.
        labels: Each agent's name in tables, by its name in `rows`.
        rows: The episodes of the agents and the references. An agent has all of a task's, or none.
        whole: The name of the mean over the tasks. It is NaN for an agent that did not fly them all.
        fixed: Whether a task counts even if it does not qualify, as the standard tasks do.
    """

    def __init__(
        self,
        title: str,
        tasks: Sequence[PlacedTask],
        labels: Mapping[str, str],
        rows: Sequence[Row],
        whole: str,
        fixed: bool,
    ) -> None:
        self.title, self.tasks, self.labels, self.whole = title, tasks, labels, whole
        grouped: dict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in rows:
            grouped[row["agent"], row["traffic"]].append(row)
        self._flights = {key: Flights.of(own) for key, own in grouped.items()}
        self.scales = {
            task.name: Scale({name: self._flights[name, task.name] for name in REFERENCES}, task.units.labels)
            for task in tasks
        }
        self._counted = [task for task in tasks if fixed or self.scales[task.name].qualifies]
        self.scores = {agent: self._scores_of(agent) for agent in labels}
        self.notes = list(dict.fromkeys(note for task in tasks for note in self._notes_on(task, fixed)))

    def _scores_of(self, agent: str) -> dict[str, Score]:
        flown = {name: self._flights[agent, name] for name in self.scales if (agent, name) in self._flights}
        scores = {name: self.scales[name].score(flights) for name, flights in flown.items()}
        uncounted = flown.keys() - {task.name for task in self._counted}
        scores |= {name: scores[name]._replace(score=_NONE.score, worst_tenth=math.nan) for name in uncounted}
        return scores | {self.whole: self.mean_over(agent, self._counted)}

    def mean_over(self, agent: str, tasks: Sequence[PlacedTask]) -> Score:
        """An agent's mean over some of the tasks. It is all NaN unless the agent flew each of them."""
        if not tasks or any((agent, task.name) not in self._flights for task in tasks):
            return _NONE
        return mean_score(
            [self.scales[task.name] for task in tasks],
            [self._flights[agent, task.name] for task in tasks],
            [task.task.source.name for task in tasks],
        )

    def _notes_on(self, task: PlacedTask, fixed: bool) -> list[str]:
        scale, notes = self.scales[task.name], []
        if not scale.qualifies:
            notes.append(
                f"{task.name} does not qualify: {ORACLE} avoids {scale.room:.0%} of the harm of {CONTROL}, and must "
                f"clearly avoid some, and {LEAST_ROOM:.0%} on average. "
                + ("It counts all the same, as one of the fixed tasks." if fixed else "It has no score.")
            )
        if not (fixed and task.units.are_enough):
            notes.append(f"{task.task.source.name}: {task.units.note}")
        return notes

    def _flown_by(self, agent: str) -> list[PlacedTask]:
        return [task for task in self._counted if task.name in self.scores[agent]]

    @property
    def ranked(self) -> list[str]:
        """The agents, the best first. Those that flew fewer tasks come later."""

        def rank(agent: str) -> tuple[int, float]:
            flown = self._flown_by(agent)
            return len(flown), float(np.nan_to_num(self.mean_over(agent, flown).score.mean, nan=-math.inf))

        return sorted(self.scores, key=rank, reverse=True)

    def table(self) -> Table:
        """A row per agent: its score with the 95% interval, and its success, worst tenth and worst task.

        The last three are over the tasks that it flew. Among road tasks and others, a column has the roads' mean,
        so that an agent for roads alone can be compared.
        """
        roads = [task for task in self._counted if task.design.scene == "road"]
        parts = {"Roads alone": roads} if 0 < len(roads) < len(self._counted) else {}
        rows = []
        for agent in self.ranked:
            own, flown = self.scores[agent], self._flown_by(agent)
            mean, worst = (
                self.mean_over(agent, flown),
                min((own[task.name].score.mean for task in flown), default=math.nan),
            )
            rows.append(
                [
                    self.labels[agent],
                    f"{mean.score:z.1f}"
                    if len(flown) == len(self._counted)
                    else f"none: flew {len(flown)} of {len(self._counted)}",
                    *(f"{self.mean_over(agent, tasks).score:z.1f}" for tasks in parts.values()),
                    *(f"{mean.success:.1%}" if flown else "none", _whole(mean.worst_tenth), _whole(worst)),
                ]
            )
        return Table(["Agent", "Score", *parts, "Success", "Worst tenth", "Worst task"], rows)

    def by_task(self) -> Table:
        """A row per task, with each agent's score; and with its success where a mission failed."""

        def cell(own: Score | None) -> str:
            if own is None:
                return "not flown"
            return f"{own.score:z.0f}" + (f", {math.floor(100 * own.success)}% done" if own.success < 1 else "")

        agents = [agent for agent in self.ranked if agent not in (CONTROL, ORACLE)]
        rows = [[name, *(cell(self.scores[agent].get(name)) for agent in agents)] for name in self.scales]
        return Table(["Task", *(self.labels[agent] for agent in agents)], rows)

    def references(self) -> Table:
        """A row per task, with the mean harm that scores 0 and 100, and the share that lies between them."""
        rows = [
            [name, f"{scale.control.mean():.3g}", f"{scale.oracle.mean():.3g}", f"{scale.room:.0%}"]
            for name, scale in self.scales.items()
        ]
        return Table(["Task", f"Harm of {CONTROL}", f"Harm of {ORACLE}", "Avoided"], rows)

    def tables(self) -> list[Table]:
        """All three, but for one that would be empty."""
        return [table for table in (self.table(), self.by_task(), self.references()) if len(table.header) > 1]

    def rows(self) -> list[dict[str, Any]]:
        """Those of its CSV file."""
        return [
            {"agent": agent, "task": task, "score": own.score.mean, "low": own.score.low, "high": own.score.high}
            | {"success": own.success, "worst_tenth": own.worst_tenth, "harm": own.harm}
            for agent, scores in self.scores.items()
            for task, own in scores.items()
        ]


class SuiteResults(NamedTuple):
    """What `run_suite` found. Printing it gives the leaderboards."""

    standard: Leaderboard
    recorded: Leaderboard  # over the user's recordings. Either may have no tasks
    episodes: list[Row]  # with the shipped ones of the references; `traffic` names the task
    notes: list[str]  # on what could not be flown
    crashes: list[str]  # for each agent whose episodes of a task all ended in an error: that, and a traceback
    folder: Path | None
    resumed: int  # episodes that were kept from an earlier start

    def _blocks(self) -> list[Any]:
        boards = [board for board in (self.standard, self.recorded) if board.tasks]
        return [*(block for board in boards for block in (board.title, *board.tables(), *board.notes)), *self.notes]

    def save(self, folder: Path) -> None:
        """Write the scores, the leaderboard, and last of all the episodes, which mark the run as finished."""
        for name, board in ((journal.SCORES_FILE, self.standard), (journal.RECORDED_SCORES_FILE, self.recorded)):
            if board.tasks:
                write_csv(folder / name, columns_of(board.rows()))
        blocks = (block.markdown() if isinstance(block, Table) else in_markdown(block) for block in self._blocks())
        files.write_text(folder / journal.LEADERBOARD_FILE, "\n\n".join(blocks) + "\n")
        ordered = sorted(self.episodes, key=lambda row: (row["agent"], row["traffic"], *journal.key_of(row)[-2:]))
        columns = columns_of([{"agent": row["agent"], "task": row["traffic"]} | row for row in ordered])
        write_csv(
            folder / journal.TABLE_FILE, {k: v for k, v in columns.items() if k not in (*NOT_IN_TABLE, "traffic")}
        )

    def __str__(self) -> str:
        return "\n\n".join(map(str, self._blocks()))
