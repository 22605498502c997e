"""The results of flights over a road or a street scene."""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from benchmarks.evaluation.measures.road import HIGH_SEVERITY, harm_columns
from benchmarks.reports import FAILURE_RATE, harm
from benchmarks.reports.harm import CONTROL
from benchmarks.reports.statistics import Interval, worst_tenth
from benchmarks.reports.tables import Table
from benchmarks.results import Results
from hetenv.risk.harm import TARGETS

if TYPE_CHECKING:
    from benchmarks.reports.pages import Block, Picture

CROSSWINDS = {"under 0.75 m/s": (0.0, 0.75), "0.75 to 1.5 m/s": (0.75, 1.5), "over 1.5 m/s": (1.5, np.inf)}
_DETAILS = ("energy_exposure_js", "strikes_per_million", "acceleration_rms", "mean_return")
_UNKNOWN = Interval(np.nan, np.nan, np.nan)


class Summary(NamedTuple):
    """One agent's means over all scenarios. `success` is a share, and `acceleration_rms` in m/s².

    The last four are NaN where the environment finds no harm, and `gain` where `static-map` did not fly.
    """

    success: float
    exposure_s: Interval
    worst_tenth_s: float
    energy_exposure_js: float
    strikes_per_million: float  # flights
    duration_s: float
    acceleration_rms: float
    decide_ms: float
    mean_return: float
    harm: Interval
    worst_tenth_harm: float
    deaths_per_hour: float  # of flight
    gain: float  # the harm of `static-map` over its own


class RoadResults(Results):
    """The results of a run of single UAVs over one recording."""

    completion = "success"

    @property
    def by_harm(self) -> bool:
        """Whether the flights are judged by harm, and not by exposure."""
        return self.facts["settings"].get("cost") == "harm"

    @property
    def over_scene(self) -> bool:
        """Whether the flights are over a street scene, and not along a road."""
        return "maps" in self.facts

    @property
    def main_measure(self) -> str:  # type: ignore[override]
        """The column that agents are compared in."""
        return "harm" if self.by_harm else "exposure_s"

    @property
    def measure_name(self) -> str:  # type: ignore[override]
        """What headings call that, with its unit."""
        return "Harm" if self.by_harm else "Exposure, s"

    @property
    def failure_rate(self) -> float:
        """Of power, per flight hour."""
        return float(self.facts.get("failure_rate", FAILURE_RATE))

    def summary(self, agent: str) -> Any:
        """The agent's `Summary`."""
        mean, finds_harm = functools.partial(self.mean, agent), self.by_agent[agent][0].get("harm") is not None
        exposure, interval = self.column(agent, "exposure_s"), self.interval(agent, "exposure_s")
        own = self.interval(agent, "harm") if finds_harm else _UNKNOWN
        control = self.mean(CONTROL, "harm") if finds_harm and CONTROL in self.labels else np.nan
        return Summary(
            success=mean(self.completion),
            exposure_s=interval,
            worst_tenth_s=worst_tenth(exposure),
            energy_exposure_js=mean("energy_exposure_js"),
            strikes_per_million=interval.mean * self.failure_rate / 3600 * 1e6,
            duration_s=mean("duration_s"),
            acceleration_rms=mean("acceleration_rms"),
            decide_ms=mean("decide_ms"),
            mean_return=mean("return"),
            harm=own,
            worst_tenth_harm=worst_tenth(self.column(agent, "harm")) if finds_harm else np.nan,
            deaths_per_hour=harm.deaths_per_hour(own.mean, mean("duration_s"), self.failure_rate),
            gain=harm.gain(control, own.mean),
        )

    @property
    def title(self) -> str:
        """The environment, the traffic and the split."""
        facts = self.facts
        parts = f", part {facts['parts'][0]}" if len(facts["parts"]) == 1 and facts["parts"] != ["1"] else ""
        return f"{facts['environment']} over {facts['traffic']}{parts}, split {facts['settings']['split']}"

    @property
    def caveat(self) -> str:
        """What the intervals rest on, and what traffic is missing."""
        return f"{self.facts['episodes']} scenarios. {self.units.note} {self.facts.get('missing_traffic', '')}".rstrip()

    def columns(self, full: bool) -> dict[str, tuple[str, str]]:
        """Per heading of the table, the summary's field and its format. `full` adds the details."""
        of_harm = {
            "Harm [95%]": ("harm", ".3f"),
            "Worst tenth": ("worst_tenth_harm", ".3f"),
            **({f"Gain over {CONTROL}, ×": ("gain", ".2f")} if CONTROL in self.labels else {}),
            "Exposure, s": ("exposure_s.mean", ".3f"),
            "Deaths per flight hour": ("deaths_per_hour", ".1e"),
        }
        of_exposure = {"Exposure, s [95%]": ("exposure_s", ".3f"), "Worst tenth, s": ("worst_tenth_s", ".3f")}
        every = {
            "Success": ("success", ".1%"),
            **(of_harm if self.by_harm else of_exposure),
            "By energy, J·s": ("energy_exposure_js", ".0f"),
            "Strikes per million flights": ("strikes_per_million", ".3f"),
            "Time, s": ("duration_s", ".1f"),
            "RMS acceleration, m/s²": ("acceleration_rms", ".2f"),
            "Return": ("mean_return", ".2f"),
            "Decide, ms": ("decide_ms", ".3f"),
        }
        hidden = ("energy_exposure_js", "strikes_per_million") * self.by_harm if full else _DETAILS
        return {title: column for title, column in every.items() if column[0] not in hidden}

    def _harm_means(self) -> dict[str, dict[str, float]]:
        names = list(harm_columns(np.zeros((2, len(TARGETS)))))
        return {label: {name: self.mean(agent, name) for name in names} for agent, label in self.labels.items()}

    @property
    def harm_notes(self) -> str:
        """How to read deaths and gains, and whether the ranking rests on the severity of striking a vehicle."""
        credit = f"SORA credits watching the ground with a gain of {harm.SORA_CREDIT} ×"
        credit += "." if CONTROL in self.labels else f"; fly `{CONTROL}` too, to see the gains here."
        ranking = f" {harm.ranking_note(self._harm_means(), HIGH_SEVERITY)}" * (len(self.labels) > 1)
        return (
            f"Deaths assume {self.failure_rate:g} power failures per flight hour; SORA's target is "
            f"{harm.SORA_TARGET:.0e} deaths. {credit}{ranking}"
        )

    def crosswind_table(self) -> Table:
        """Each agent's mean in the main measure, in each band of `CROSSWINDS` that has scenarios."""
        crosswind = np.abs(self.by_seed(self.control, "wind_y")[0])
        bands = {name: (low <= crosswind) & (crosswind < high) for name, (low, high) in CROSSWINDS.items()}
        bands = {name: band for name, band in bands.items() if band.any()}
        rows = [
            [label, *(f"{self.by_seed(name, self.main_measure)[:, band].mean():.3f}" for band in bands.values())]
            for name, label in self.labels.items()
        ]
        return Table(["Agent", *(f"{name} ({band.sum()} scenarios)" for name, band in bands.items())], rows)

    def comparison(self) -> "Picture":
        """The agents' means in the main measure, and their differences from the control."""
        from benchmarks.reports.pages import shortened, side_by_side

        measures = {self.measure_name: [self.interval(name) for name in self.labels]}
        if gaps := self.against_control():
            whose = f"{shortened(self.control)}'s"
            measures[f"Less {whose}, paired"] = [gaps.get(name, Interval(0.0, 0.0, 0.0)) for name in self.labels]
        return side_by_side(self.labels.values(), measures)

    def pictures(self) -> dict[str, "Picture"]:
        """The comparison of the agents, their cost against time, and the worst flights."""
        from benchmarks.reports.road_figures import against_time, worst_flights
        from benchmarks.reports.scene_figures import worst_over_scene

        worst = worst_over_scene(self) if self.over_scene else worst_flights(self)
        return {"comparison": self.comparison(), "time": against_time(self), "worst": worst}

    def blocks(self, pictures: dict[str, "Picture"]) -> list["Block"]:
        """The body of the report."""
        from benchmarks.reports.pages import Heading

        word = self.measure_name.partition(",")[0]
        meaning = (
            "Harm is 100 times the expected deaths if power failed, summed over a flight's seconds, and exposure the "
            "same sum of the chance of striking anything. Severity is far less certain than that chance. Both leave "
            "out secondary crashes, drivers' reactions, property and parachutes."
            if self.by_harm
            else "Exposure is the chance of a strike if power failed, summed over a flight's time. "
            + "In the -v0 environments it counts the recorded road alone, and all else is free. "
            * (not self.over_scene)
            + f"Strikes assume one power failure in {1 / self.failure_rate:,.0f} flight hours."
        )
        by_wind: list[Block] = [
            Heading(f"{word} by crosswind"),
            "A crosswind carries a fall from the downwind edge off the road, whatever the traffic does.",
            self.crosswind_table(),
        ]
        struck: list[Block] = []
        if self.by_harm:
            split = harm.split_table(self._harm_means())
            struck = [Heading("What would be struck"), "Mean harm, with the exposure in brackets.", split]
        return [
            f"{self.caveat} {meaning} A failed mission is charged its own {word.lower()} plus that of flying "
            "straight. An agent marked as a bound is told the future.",
            self.table(full=True),
            *([self.harm_notes] if self.by_harm else []),
            pictures["comparison"],
            *struck,
            *self.paired_blocks(),
            *([] if self.over_scene else by_wind),
            Heading(f"{word} against time"),
            pictures["time"],
            Heading("The worst episodes"),
            pictures["worst"],
        ]

    def differences(self) -> Table:
        """A row per agent but the control, with its paired differences from that in the main measure and in time."""
        base, times = self.mean(self.control, self.main_measure), self.against_control("duration_s")
        rows = [
            [
                self.labels[agent],
                f"{gap:+.3f}",
                f"{gap.mean / base:+.1%}" if base else "",
                "" if np.isnan(gap.low) else "yes" if gap.excludes_zero else "no",
                f"{times[agent]:+.1f}",
            ]
            for agent, gap in self.against_control().items()
        ]
        return Table(["Agent", f"{self.measure_name} [95%]", "Change", "Interval excludes 0", "Time, s [95%]"], rows)

    def __str__(self) -> str:
        return super().__str__() + (f"\n{self.harm_notes}" if self.by_harm else "")
