"""The results of one run over several recordings: a table and a section of the report for each."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from benchmarks.reports.tables import Table
from benchmarks.results import Results

if TYPE_CHECKING:
    from benchmarks.reports.pages import Block, Picture


class SeveralResults(Results):
    """`by_traffic` maps each recording's name to its own `Results`. `column` and `mean` run over all of them."""

    def __init__(
        self, facts: dict[str, Any], episodes: list[dict[str, Any]], folder: Path | None = None, resumed: int = 0
    ) -> None:
        super().__init__(facts, [], folder, resumed)
        shared = {name: value for name, value in facts.items() if name != "recordings"}
        self.by_traffic: dict[str, Results] = {
            name: Results.of(shared | own, [row for row in episodes if row["traffic"] == name], folder)
            for name, own in facts["recordings"].items()
        }
        self.episodes = [row for results in self.each for row in results.episodes]
        for row in self.episodes:
            self.by_agent[row["agent"]].append(row)

    @property
    def each(self) -> list[Results]:
        """The results over each recording, in the order that they were given."""
        return list(self.by_traffic.values())

    @property
    def title(self) -> str:
        """The environment and the number of recordings."""
        return f"{self.each[0].facts['environment']} over {len(self.each)} recordings"

    @property
    def caveat(self) -> str:
        """That of each recording, after its name."""
        return " ".join(f"{name}: {results.caveat}" for name, results in self.by_traffic.items())

    def summary(self, *_: Any, **__: Any) -> NoReturn:
        """Refused, as is `difference`: an interval belongs to one recording."""
        raise ValueError(f"This run has several recordings. Ask `by_traffic[name]`, of {', '.join(self.by_traffic)}.")

    difference = summary

    def columns(self, full: bool) -> dict[str, tuple[str, str]]:
        """Those of one recording's table."""
        return self.each[0].columns(full)

    def table(self, full: bool = False) -> Table:
        """A row per recording and agent. `full` adds the details."""
        rows = [[name, *row] for name, results in self.by_traffic.items() for row in results.table(full).rows]
        return Table(["Traffic", "Agent", *self.columns(full)], rows)

    def pictures(self) -> dict[str, "Picture"]:
        """Named as those of one recording, and numbered from 1: `comparison-2`."""
        return {
            f"{name}-{number}": picture
            for number, results in enumerate(self.each, 1)
            for name, picture in results.pictures().items()
        }

    def blocks(self, pictures: dict[str, "Picture"]) -> list["Block"]:
        """The joint table, then each recording's own report."""
        from benchmarks.reports.pages import Heading

        blocks: list[Block] = [self.table()]
        for number, results in enumerate(self.each, 1):
            ending = f"-{number}"
            own = {name.removesuffix(ending): picture for name, picture in pictures.items() if name.endswith(ending)}
            blocks += [Heading(results.title), *results.blocks(own)]
        return blocks

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.each))
