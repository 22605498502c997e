"""The results of fleets: those of flights over a road, per UAV, and how well the UAVs kept apart."""

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks.reports.road import RoadResults

if TYPE_CHECKING:
    from benchmarks.reports.pages import Block, Picture


class FleetResults(RoadResults):
    """The results of a run of fleets."""

    completion = "completed_share"

    @property
    def title(self) -> str:
        """The fleet, then what and where it flew."""
        missions = self.facts["missions"]
        return f"{len(missions)} UAVs ({', '.join(dict.fromkeys(missions))}) in {super().title}"

    @property
    def caveat(self) -> str:
        """What to know before reading the table."""
        return f"{super().caveat} Losses and collisions are shares of scenarios; all else is per UAV."

    def summary(self, agent: str) -> Any:
        """The means of `RoadResults`, and the shares of scenarios with lost separation and with collisions."""
        return SimpleNamespace(
            **super().summary(agent)._asdict(),
            separation_lost=float(np.mean(self.column(agent, "separation_losses") > 0)),
            collided=float(np.mean(self.column(agent, "collided_uavs") > 0)),
        )

    def columns(self, full: bool) -> dict[str, tuple[str, str]]:
        """Those of `RoadResults`, with lost separation and collisions."""
        first, *rest = super().columns(full).items()
        return dict(
            [first, ("Separation lost", ("separation_lost", ".1%")), ("Collisions", ("collided", ".1%")), *rest]
        )

    def pictures(self) -> dict[str, "Picture"]:
        """Those of `RoadResults`, and the closest approaches."""
        from benchmarks.reports.pages import LABEL_LENGTH, Picture, look, panels

        with look():
            figure, (axis,) = panels(1, 1)
            for name in self.labels:
                axis.ecdf(self.column(name, "closest_m"))
            axis.legend(axis.lines[:], [label[:LABEL_LENGTH] for label in self.labels.values()])
            for limit in ("collision_distance", "separation"):
                axis.axvline(self.facts["settings"][limit], color="#999999", linestyle=":")
            axis.set(
                xlabel="Closest approach of any two UAVs, m",
                ylabel="Share of scenarios",
                xlim=(0, 3 * max(self.facts["settings"]["separation"], 5)),
            )
        caption = "The share of scenarios in which two UAVs came this near. Dotted: a collision, and the separation."
        return super().pictures() | {"separation": Picture(figure, caption)}

    def blocks(self, pictures: dict[str, "Picture"]) -> list["Block"]:
        """The report of `RoadResults`, with a section on separation."""
        from benchmarks.reports.pages import Heading

        return [*super().blocks(pictures), Heading("Separation"), pictures["separation"]]
