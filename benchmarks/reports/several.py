"""The results of one run over several recordings: each apart, and all pooled."""

from typing import TYPE_CHECKING, Any

from benchmarks.reports import units
from benchmarks.reports.grouped import GroupedResults
from benchmarks.reports.road import RoadResults
from benchmarks.results import Results, Row

if TYPE_CHECKING:
    from benchmarks.reports.pages import Block, Picture

POOLED = "all"  # in place of a recording's name


class SeveralResults(GroupedResults):
    """`by_traffic` maps each recording's name to its own `Results`. All else is of the recordings pooled."""

    by_traffic: dict[str, Results]
    pooled: RoadResults  # in which each recording has the same weight

    def _divide(self, episodes: list[Row]) -> list[Row]:
        recordings: dict[str, Any] = self.facts["recordings"]
        shared = {name: value for name, value in self.facts.items() if name != "recordings"}
        rows: dict[str, list[Row]] = {name: [] for name in recordings}
        for row in episodes:
            rows[row["traffic"]].append(row)
        self.by_traffic = {name: Results.of(shared | own, rows[name], self.folder) for name, own in recordings.items()}
        self.members = list(self.by_traffic.values())
        self.pooled = Results.of(self.members[0].facts | {"pooled": list(recordings)}, episodes, self.folder)
        self.units = self.pooled.units = units.over_recordings([own.units for own in self.members], shared["episodes"])
        return [row for own in self.members for row in own.episodes]

    def groups(self) -> list[tuple[Row, Results]]:
        """Each recording, and then all pooled."""
        return [({"traffic": name}, own) for name, own in (*self.by_traffic.items(), (POOLED, self.pooled))]

    @property
    def title(self) -> str:
        """The environment and the number of recordings."""
        return f"{self.each[0].facts['environment']} over {len(self.each)} recordings"

    @property
    def caveat(self) -> str:
        """That of each recording, after its name, and that of them all."""
        return "\n".join([*(f"{name}: {own.caveat}" for name, own in self.by_traffic.items()), self.units.note])

    def summary(self, agent: str) -> Any:
        """The agent's means over all recordings."""
        return self.pooled.summary(agent)

    def by_seed(self, agent: str, name: str) -> Any:
        """One agent's numbers, shape (training seeds, scenarios of one recording after another)."""
        return self.pooled.by_seed(agent, name)

    def pictures(self) -> dict[str, "Picture"]:
        """The pooled comparison; and the figures of each recording, numbered from 1, as in `comparison-2`."""
        return {"comparison": self.pooled.comparison()} | {
            f"{name}-{number}": picture
            for number, results in enumerate(self.each, 1)
            for name, picture in results.pictures().items()
        }

    def blocks(self, pictures: dict[str, "Picture"]) -> list["Block"]:
        """The joint table and differences, then each recording's own report."""
        from benchmarks.reports.pages import Heading

        pooling = (
            f"The rows of `{POOLED}`, and the figure below, give each recording the same weight. {self.units.note}"
        )
        blocks: list[Block] = [self.table(), pooling, pictures["comparison"], *self.paired_blocks()]
        for number, results in enumerate(self.each, 1):
            ending = f"-{number}"
            own = {name.removesuffix(ending): picture for name, picture in pictures.items() if name.endswith(ending)}
            blocks += [Heading(results.title), *results.blocks(own)]
        return blocks

    def __str__(self) -> str:
        return "\n\n".join([*map(str, self.each), f"{self.title}, pooled", str(self.pooled.table()), self.units.note])
