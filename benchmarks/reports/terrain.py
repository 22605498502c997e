"""The results of flights over terrain, in the measures of the terrain paper."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from benchmarks.reports.statistics import Interval
from benchmarks.reports.tables import Table
from benchmarks.results import Results

if TYPE_CHECKING:
    from benchmarks.reports.pages import Block, Picture


class Summary(NamedTuple):
    """One agent's means over all scenarios. The first three are shares of them."""

    success: float
    collisions: float
    feasible: float
    path_m: float  # of completed missions, as is the next
    over_reference: Interval
    plan_s: float
    least_clearance_m: float
    mean_return: float


class TerrainResults(Results):
    """The results of a run over one map."""

    main_measure, measure_name = "return", "Return"

    @property
    def title(self) -> str:
        """The environment, the map and the split."""
        return f"{self.facts['environment']} over {self.facts['terrain']}, split {self.facts['settings']['split']}"

    @property
    def caveat(self) -> str:
        """What the intervals rest on."""
        return f"{self.facts['episodes']} scenarios. {self.units.note} Lengths are of completed missions."

    def excess(self, agent: str) -> np.ndarray:
        """Per episode, the length over the reference as a share of it; NaN where the mission failed."""
        over = self.column(agent, "path_m") / self.column(agent, "reference_m").astype(float) - 1
        return np.where(self.column(agent, "success"), over, np.nan)

    def _excess_interval(self, *agents: str, comparisons: int = 1) -> Interval:
        """Of one agent's excess, or of its difference from a second's."""
        sides = (self.excess(agent).reshape(self.seeds[agent], -1) for agent in agents)
        return self.units.estimate(*sides).interval(comparisons)

    def summary(self, agent: str) -> Summary:
        """The agent's `Summary`."""
        paths = self.column(agent, "path_m")[self.column(agent, "success") == 1]
        return Summary(
            success=self.mean(agent, "success"),
            collisions=self.mean(agent, "collided"),
            feasible=self.mean(agent, "feasible"),
            path_m=float(paths.mean()) if len(paths) else np.nan,
            over_reference=self._excess_interval(agent),
            plan_s=self.mean(agent, "plan_s"),
            least_clearance_m=self.mean(agent, "least_height_m"),
            mean_return=self.mean(agent, "return"),
        )

    def columns(self, full: bool) -> dict[str, tuple[str, str]]:
        """Per heading of the table, the summary's field and its format."""
        return {
            "Success": ("success", ".1%"),
            "Collisions": ("collisions", ".1%"),
            "Feasible": ("feasible", ".1%"),
            "Path, m": ("path_m", ".1f"),
            "Over reference [95%]": ("over_reference", "+.2%"),
            "Computation, s": ("plan_s", ".4f"),
        } | (
            {"Lowest over the surface, m": ("least_clearance_m", ".1f"), "Return": ("mean_return", ".2f")}
            if full
            else {}
        )

    def pictures(self) -> dict[str, "Picture"]:
        """The report's figures, by name."""
        from benchmarks.reports.pages import side_by_side

        measures = {
            "Completed, %": [self.interval(name, "success") for name in self.labels],
            "Collisions, %": [self.interval(name, "collided") for name in self.labels],
            "Over the reference, %": [self._excess_interval(name) for name in self.labels],
        }
        measures = {title: [Interval(*(100 * np.array(own))) for own in each] for title, each in measures.items()}
        return {"comparison": side_by_side(self.labels.values(), measures), "lengths": self._lengths()}

    def differences(self) -> Table:
        """A row per agent but the control: its length less that one's, where both completed, and its return."""
        gaps = self.against_control()
        rows = [
            [
                self.labels[agent],
                f"{self._excess_interval(agent, self.control, comparisons=len(gaps)):+.2%}",
                f"{gap:+.2f}",
            ]
            for agent, gap in gaps.items()
        ]
        return Table(["Agent", "Length, where both completed [95%]", "Return [95%]"], rows)

    def blocks(self, pictures: dict[str, "Picture"]) -> list["Block"]:
        """The body of the report."""
        from benchmarks.reports.pages import Heading

        return [
            f"{self.caveat} The reference is the shortest path that a slow, fine search finds with full clearance; a "
            "flight that gives up clearance can be shorter. A flight is feasible if it completes its mission and is "
            "never stopped by the ceiling or the edge of its area. Computation is the agent's time per mission.",
            self.table(full=True),
            pictures["comparison"],
            *self.paired_blocks(),
            Heading("Lengths, and the first scenarios"),
            pictures["lengths"],
        ]

    def _lengths(self) -> "Picture":
        from benchmarks.reports.pages import Picture, colour, look, panels

        with look():
            figure, (spread, *maps) = panels(1, 1 + min(self.facts["episodes"], 2), 3.4)
            for index, name in enumerate(self.labels):
                over = np.sort(100 * self.excess(name))
                spread.step(over, np.arange(1, len(over) + 1) / len(over), color=colour(index), where="post")
                for axis, row in zip(maps, self.by_agent[name], strict=False):
                    x, y = np.array(row["track"][:2])
                    axis.plot(x - x[0], y - y[0], color=colour(index), linewidth=1)
                    axis.plot(x[-1] - x[0], y[-1] - y[0], "o" if row["success"] else "x", color=colour(index))
                    axis.set(
                        title=f"Scenario {row['scenario']}", aspect="equal", adjustable="datalim", xlabel="East, m"
                    )
            spread.legend(spread.lines, [label[:30] for label in self.labels.values()])
            spread.set(
                xlabel="Length over the reference, %", ylabel="Share of scenarios completed within it", ylim=(0, 1.02)
            )
        return Picture(figure, "Tracks are in metres from the start. A cross ends a failed mission.")
