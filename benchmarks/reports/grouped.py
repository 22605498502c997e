"""Results that are made of other results, with a joint table."""

import abc
from pathlib import Path
from typing import Any

from benchmarks.reports.tables import Table
from benchmarks.results import Results, Row


class GroupedResults(Results):
    """A subclass makes its `members` from the episodes, and names them in `groups`."""

    members: list[Results]

    def __init__(
        self, facts: dict[str, Any], episodes: list[Row], folder: Path | None = None, resumed: int = 0
    ) -> None:
        super().__init__(facts, [], folder, resumed)
        self.episodes = self._divide(episodes)
        self.main_measure, self.measure_name = self.members[0].main_measure, self.members[0].measure_name
        for row in self.episodes:
            self.by_agent[row["agent"]].append(row)

    @abc.abstractmethod
    def _divide(self, episodes: list[Row]) -> list[Row]:
        """Make the members, and return the episodes in their order."""

    @property
    def each(self) -> list[Results]:
        """The results over each recording, at each point of a sweep, in the order that they were given."""
        return [own for member in self.members for own in member.each]

    def columns(self, full: bool) -> dict[str, tuple[str, str]]:
        """Those of the first member's table."""
        return self.members[0].columns(full)

    def _joined(self, tables: list[Table]) -> Table:
        """The table of each of `groups`, after its grouping columns. A column that one lacks is empty there."""
        groups = [cells for cells, _ in self.groups()]
        header = list(dict.fromkeys(title for table in tables for title in table.header))
        rows = [
            [*map(str, cells.values()), *(dict(zip(table.header, row, strict=True)).get(title, "") for title in header)]
            for cells, table in zip(groups, tables, strict=True)
            for row in table.rows
        ]
        return Table(["Traffic" if name == "traffic" else name for name in groups[0]] + header, rows)

    def table(self, full: bool = False) -> Table:
        """A row per group and agent. `full` adds the details."""
        return self._joined([own.table(full) for _, own in self.groups()])

    def differences(self) -> Table:
        """A row per group and agent but the control, with its paired differences from that."""
        return self._joined([own.differences() for _, own in self.groups()])
