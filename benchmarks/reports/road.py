"""The results of flights over a road."""

import functools
import itertools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from benchmarks.reports.statistics import Interval, by_blocks, worst_tenth
from benchmarks.reports.tables import Table
from benchmarks.results import Results

if TYPE_CHECKING:
    from benchmarks.reports.pages import Block, Picture

FAILURES_PER_HOUR = 1e-3  # of power; an assumption that only scales the expected strikes
CROSSWINDS = {"under 0.75 m/s": (0.0, 0.75), "0.75 to 1.5 m/s": (0.75, 1.5), "over 1.5 m/s": (1.5, np.inf)}
_DETAILS = ("energy_exposure_js", "strikes_per_million", "acceleration_rms", "mean_return")


class Summary(NamedTuple):
    """One agent's means over all scenarios. `success` is a share, and `acceleration_rms` in m/s²."""

    success: float
    exposure_s: Interval
    worst_tenth_s: float
    energy_exposure_js: float
    strikes_per_million: float  # flights
    duration_s: float
    acceleration_rms: float
    decide_ms: float
    mean_return: float


class RoadResults(Results):
    """The results of a run of single UAVs over one recording."""

    main_measure, completion = "exposure_s", "success"

    def summary(self, agent: str) -> Any:
        """The agent's `Summary`."""
        mean = functools.partial(self.mean, agent)
        exposure = self.column(agent, "exposure_s")
        interval = by_blocks(exposure, self.column(agent, "block"))
        return Summary(
            success=mean(self.completion),
            exposure_s=interval._replace(low=float(np.maximum(interval.low, 0.0))),
            worst_tenth_s=worst_tenth(exposure),
            energy_exposure_js=mean("energy_exposure_js"),
            strikes_per_million=interval.mean * FAILURES_PER_HOUR / 3600 * 1e6,
            duration_s=mean("duration_s"),
            acceleration_rms=mean("acceleration_rms"),
            decide_ms=mean("decide_ms"),
            mean_return=mean("return"),
        )

    @property
    def title(self) -> str:
        """The environment, the traffic and the split."""
        facts = self.facts
        parts = f", part {facts['parts'][0]}" if len(facts["parts"]) == 1 and facts["parts"] != ["1"] else ""
        return f"{facts['environment']} over {facts['traffic']}{parts}, split {facts['settings']['split']}"

    @property
    def caveat(self) -> str:
        """How many independent missions stand behind the figures, and what traffic is missing."""
        return (
            f"{self.facts['episodes']} scenarios; "
            f"the traffic holds {self.facts['independent_missions']} independent missions. "
            f"{self.facts.get('missing_traffic', '')}"
        ).rstrip()

    def columns(self, full: bool) -> dict[str, tuple[str, str]]:
        """Per heading of the table, the summary's field and its format. `full` adds the details."""
        every = {
            "Success": ("success", ".1%"),
            "Exposure, s [95%]": ("exposure_s", ".3f"),
            "Worst tenth, s": ("worst_tenth_s", ".3f"),
            "By energy, J·s": ("energy_exposure_js", ".0f"),
            "Strikes per million flights": ("strikes_per_million", ".3f"),
            "Time, s": ("duration_s", ".1f"),
            "RMS acceleration, m/s²": ("acceleration_rms", ".2f"),
            "Return": ("mean_return", ".2f"),
            "Decide, ms": ("decide_ms", ".3f"),
        }
        return {title: column for title, column in every.items() if full or column[0] not in _DETAILS}

    def crosswind_table(self) -> Table:
        """Each agent's mean exposure, s, in each band of `CROSSWINDS` that has scenarios."""
        crosswind = np.abs(self.column(next(iter(self.labels)), "wind_y"))
        bands = {name: (low <= crosswind) & (crosswind < high) for name, (low, high) in CROSSWINDS.items()}
        bands = {name: band for name, band in bands.items() if band.any()}
        rows = [
            [label, *(f"{self.column(name, 'exposure_s')[band].mean():.3f}" for band in bands.values())]
            for name, label in self.labels.items()
        ]
        return Table(["Agent", *(f"{name} ({band.sum()} scenarios)" for name, band in bands.items())], rows)

    def pictures(self) -> dict[str, "Picture"]:
        """The comparison of the agents, exposure against time, and the worst flights."""
        from benchmarks.reports.pages import side_by_side
        from benchmarks.reports.road_figures import against_time, worst_flights

        first, *others = self.labels
        measures = {"Exposure, s": [self.summary(name).exposure_s for name in self.labels]}
        if others:
            measures["Less the first agent's, paired, s"] = [self.difference(name, first) for name in self.labels]
        comparison = side_by_side(self.labels.values(), measures)
        return {"comparison": comparison, "time": against_time(self), "worst": worst_flights(self)}

    def blocks(self, pictures: dict[str, "Picture"]) -> list["Block"]:
        """The body of the report."""
        from benchmarks.reports.pages import Heading

        return [
            f"{self.caveat} Exposure is the chance of striking a vehicle if power failed, summed over a flight's time. "
            "It leaves out people and property beside the road, drivers' reactions and parachutes. A failed mission "
            "is charged its own exposure plus that of flying straight. Strikes assume one power failure in "
            f"{1 / FAILURES_PER_HOUR:,.0f} flight hours. An agent marked as a bound is told the future.",
            self.table(full=True),
            pictures["comparison"],
            *self._differences(),
            Heading("Exposure by crosswind"),
            "A crosswind lets a UAV at the downwind edge shed exposure whatever the traffic does. Means, in seconds.",
            self.crosswind_table(),
            Heading("Exposure against time"),
            pictures["time"],
            Heading("The worst episodes"),
            pictures["worst"],
        ]

    def _differences(self) -> list["Block"]:
        from benchmarks.reports.pages import Heading

        rows = []
        for other, agent in itertools.combinations(self.labels, 2):
            exposure, base = self.difference(agent, other), self.column(other, "exposure_s").mean()
            clear = "" if np.isnan(exposure.low) else "yes" if exposure.low > 0 or exposure.high < 0 else "no"
            change = f"{exposure.mean / base:+.1%}" if base else ""
            rows.append(
                [
                    self.labels[agent],
                    self.labels[other],
                    f"{exposure:+.3f}",
                    change,
                    clear,
                    f"{self.difference(agent, other, 'duration_s'):+.1f}",
                ]
            )
        method = (
            "On common scenarios, with 95% intervals from resampling blocks of time, "
            "since overlapping flights see the same traffic."
        )
        header = ["Agent", "Less", "Exposure, s [95%]", "Change", "Interval excludes 0", "Time, s [95%]"]
        return [Heading("Paired differences"), method, Table(header, rows)] if rows else []
