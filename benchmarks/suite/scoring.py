"""From harm to scores: 0 at the control, 100 at the oracle."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.reports.statistics import Interval, estimate, mean_interval, ratio_estimate, worst_tenth

CONTROL, ORACLE, STRAIGHT = REFERENCES = ("static-map", "oracle", "straight")
LEAST_ROOM = 0.25  # of the control's harm, which the oracle must avoid


class Flights(NamedTuple):
    """One agent's episodes of one task. Both arrays have the shape (training seeds, scenarios)."""

    harm: np.ndarray
    success: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, Any]]) -> "Flights":
        """From rows of the results, in any order."""
        rows = sorted(rows, key=lambda row: (row.get("training_seed") or 0, row["scenario"]))
        scenarios = len({row["scenario"] for row in rows})
        return cls(*(np.array([row[name] for row in rows], float).reshape(-1, scenarios) for name in cls._fields))


class Score(NamedTuple):
    """An agent's result in one task, or their mean. What cannot be given is NaN."""

    score: Interval
    success: float  # the share of its missions
    worst_tenth: float  # as `score`, between the means of each agent's own worst tenth of episodes
    harm: float  # the mean that the score is made from


class Scale:
    """What a task's `references`, by name, make of an agent's harm. `units` labels each scenario's independent unit."""

    def __init__(self, references: Mapping[str, Flights], units: np.ndarray) -> None:
        self.units = units
        self.ceiling = max(float(references[name].harm.max()) for name in REFERENCES)
        self.control, self.oracle = (self.charged(references[name])[0] for name in (CONTROL, ORACLE))

    def charged(self, flights: Flights) -> np.ndarray:
        """Harm as it is scored. No success costs more than the references' worst episode, and no failure less.

        So turning a success into a failure never lowers it, however bad that success would have been.
        """
        return np.where(flights.success, np.minimum(flights.harm, self.ceiling), np.maximum(flights.harm, self.ceiling))

    @property
    def room(self) -> Interval:
        """The share of the control's harm that the oracle avoids."""
        if not self.control.any():
            return Interval(0.0, math.nan, math.nan)
        return ratio_estimate(self.control - self.oracle, self.control, self.units).interval().clipped(most=1)

    @property
    def qualifies(self) -> bool:
        """Whether the oracle is `LEAST_ROOM` below the control, and clearly below it where an interval can tell."""
        return self.room.mean >= LEAST_ROOM and not mean_interval(self.control - self.oracle, self.units).low <= 0

    def contributions(self, flights: Flights) -> np.ndarray:
        """Per episode, numbers whose mean is the score and whose spread is its error, to first order."""
        gain, gap = self.control - self.charged(flights), self.control - self.oracle
        score = gain.mean() / gap.mean()
        return 100 * (score + (gain - score * gap) / gap.mean())

    def score(self, flights: Flights) -> Score:
        """100 × (control − agent) ÷ (control − oracle), each a mean over the task; NaN unless the oracle is better."""
        charged, success = self.charged(flights), float(flights.success.mean())
        if self.room.mean <= 0:
            return Score(Interval(math.nan, math.nan, math.nan), success, math.nan, float(charged.mean()))
        control, oracle = worst_tenth(self.control), worst_tenth(self.oracle)
        own = float(np.mean(list(map(worst_tenth, charged))))
        tail = 100 * (control - own) / (control - oracle) if oracle < control else math.nan
        score = ratio_estimate(100 * (self.control - charged), self.control - self.oracle, self.units).interval()
        return Score(score, success, tail, float(charged.mean()))


def mean_score(scales: Sequence[Scale], flights: Sequence[Flights], recordings: Sequence[str]) -> Score:
    """The mean over tasks with equally many scenarios. Those over one of the `recordings` share their units.

    It has an interval only if every task has one.
    """
    scores = [scale.score(own) for scale, own in zip(scales, flights, strict=True)]
    mean = float(np.mean([each.score.mean for each in scores]))
    interval = Interval(mean, math.nan, math.nan)
    if not any(math.isnan(each.score.low) for each in scores):
        errors = [scale.contributions(own) for scale, own in zip(scales, flights, strict=True)]
        units = [f"{name}/{unit}" for name, scale in zip(recordings, scales, strict=True) for unit in scale.units]
        # That tasks differ from each other is no error: they are fixed.
        interval = estimate(np.hstack([mean + each - each.mean() for each in errors]), np.array(units)).interval()
        interval = interval._replace(mean=mean)
    success, tail = np.mean([(each.success, each.worst_tenth) for each in scores], axis=0).tolist()
    return Score(interval, success, tail, math.nan)
