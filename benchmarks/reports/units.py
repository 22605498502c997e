"""Which episodes of a run are independent of each other: the units that its intervals rest on."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from benchmarks.reports import statistics
from benchmarks.reports.statistics import FEWEST_UNITS, Estimate

_OLD_BLOCKS = 3  # results without `block_s` have blocks of one mission's length; so many of them outlast a wave


class Units(Protocol):
    """The independent units of one agent's scenarios."""

    @property
    def note(self) -> str:
        """What the intervals rest on, or why there are none and what to do."""

    def estimate(self, values: np.ndarray, less: np.ndarray | None = None) -> Estimate:
        """The mean of `values`, shape (training seeds, scenarios), or of their paired difference from `less`."""


class Labelled(NamedTuple):
    """Units that are given by a label per scenario."""

    labels: np.ndarray
    kind: str  # in the plural
    remedy: str = ""  # if they are too few

    @property
    def are_enough(self) -> bool:
        """For an interval."""
        return round(statistics.effective_units(self.labels)) >= FEWEST_UNITS

    @property
    def note(self) -> str:
        """What the intervals rest on, or why there are none and what to do."""
        count, worth = len(np.unique(self.labels)), round(statistics.effective_units(self.labels))
        if self.are_enough:
            return f"Intervals are 95%, over {count} independent {self.kind}."
        held = f"{count}" if count < FEWEST_UNITS else f"{count}, so unequal that they are worth {worth}"
        return f"No intervals: they need {FEWEST_UNITS} independent {self.kind}, and these flights have {held}. " + (
            "Fly more episodes." if len(self.labels) < max(2 * count, FEWEST_UNITS) else self.remedy
        )

    def estimate(self, values: np.ndarray, less: np.ndarray | None = None) -> Estimate:
        """As `Units.estimate`."""
        return statistics.estimate(values, self.labels, less)


class Pooled(NamedTuple):
    """A few recordings with equally many scenarios, one after another. Each has its own mean and its own units."""

    each: Sequence[Units]
    scenarios: int  # of all together

    @property
    def note(self) -> str:
        """What the intervals rest on, or why there are none and what to do."""
        if np.isnan(self.estimate(np.zeros((1, self.scenarios))).interval().low):
            return (
                f"No pooled intervals: they need {FEWEST_UNITS} recordings, or several independent parts or blocks "
                "of time in each. Add recordings, or give longer ones."
            )
        return (
            "Pooled intervals are 95%, over the parts or blocks of time within each recording. They hold for this mix "
            f"of traffic; with {FEWEST_UNITS} recordings or more they would hold for others of their kind."
        )

    def estimate(self, values: np.ndarray, less: np.ndarray | None = None) -> Estimate:
        """As `Units.estimate`."""
        sides = [values] if less is None else [values, less]
        pieces = [np.split(side.mean(axis=0, keepdims=True), len(self.each), axis=1) for side in sides]
        traffic = statistics.pooled([units.estimate(*own) for units, *own in zip(self.each, *pieces, strict=True)])
        return statistics.with_seeds(traffic, *(side.mean(axis=1) for side in sides))


def over_recordings(each: Sequence[Units], scenarios: int) -> Units:
    """Those of several recordings with so many `scenarios` each: the recordings themselves, if they are enough."""
    whole = Labelled(np.repeat(np.arange(len(each)), scenarios), "recordings")
    return whole if whole.are_enough else Pooled(each, len(each) * scenarios)


def over_traffic(rows: Sequence[Mapping[str, Any]], facts: Mapping[str, Any]) -> Units:
    """Those of one agent's `rows` over one recording: its parts if they are enough, and else blocks of time."""
    simulated = facts.get("takes_draws", False)
    parts = Labelled(np.array([row.get("part", "") for row in rows]), "draws of traffic" if simulated else "parts")
    if parts.are_enough:
        return parts
    blocks = np.array([row["block"] for row in rows])
    if "block_s" not in facts:
        return Labelled(
            blocks // _OLD_BLOCKS, f"blocks of {_OLD_BLOCKS} missions' time", "Give more or longer traffic."
        )
    if simulated:
        remedy = f"Simulate more: --option draws=40 --option duration={10 * math.ceil(facts['mission_s'] / 10 + 2)}."
    else:
        remedy = "Give more or longer recordings"
        remedy += (
            ", or --split all if no agent was trained on this one." if facts["settings"]["split"] != "all" else "."
        )
    return Labelled(blocks, f"blocks of {facts['block_s']:.0f} s", remedy)


def over_terrain(rows: Sequence[Mapping[str, Any]]) -> Units:
    """Those of one agent's `rows` over one map: the areas that they start in."""
    remedy = "Give a larger map, or --split all if no agent was trained on this one."
    return Labelled(np.array([row["block"] for row in rows]), "areas of the map", remedy)
