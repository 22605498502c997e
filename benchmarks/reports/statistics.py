"""Means with 95% intervals over independent units, such as draws of traffic or long blocks of time.

Episodes of one unit may depend on each other in any way. With fewer than `FEWEST_UNITS` units there is no interval.
Wherever `values` has the shape (training seeds, episodes), the interval includes the spread between the seeds.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

FEWEST_UNITS = 5
_MISS_RATE = 0.05


class Interval(NamedTuple):
    """A mean and its 95% interval, which is NaN where the data cannot give one."""

    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.mean):
            return "none"
        bounds = "no interval" if np.isnan(self.low) else f"{self.low:{spec}}, {self.high:{spec}}"
        return f"{self.mean:{spec}} [{bounds}]"

    @property
    def excludes_zero(self) -> bool:
        """Whether there is an interval, and it lies wholly above or below 0."""
        return bool(self.low > 0 or self.high < 0)

    def clipped(self, least: float = -math.inf, most: float = math.inf) -> "Interval":
        """With its bounds kept to the values that the measure can take."""
        return Interval(self.mean, *np.clip([self.low, self.high], least, most).tolist())


class Estimate(NamedTuple):
    """A mean with what is known of its error. `pooled` joins several, and `interval` gives its interval."""

    mean: float
    units: float = 0.0  # the effective number of independent ones
    variances: tuple[tuple[float, float], ...] = ()  # per independent source of error: its variance, degrees of freedom
    third_moment: float = 0.0  # of the error

    def interval(self, comparisons: int = 1) -> Interval:
        """Student's t with Welch's degrees of freedom, widened on the side of the skew by Johnson's (1978) term.

        So many `comparisons` all hold together with a chance of 95%, by Bonferroni's correction.
        """
        if round(self.units) < FEWEST_UNITS:
            return Interval(self.mean, math.nan, math.nan)
        variances, freedoms = np.array(self.variances).T
        if not (error := math.sqrt(variances.sum())):
            return Interval(self.mean, self.mean, self.mean)
        t = _student(1 / np.sum((variances / error**2) ** 2 / freedoms), comparisons)
        if freedoms.min() < 2:  # as with two seeds, where Welch's rule is too narrow: Banerjee's (1961) instead
            t = math.sqrt(variances @ [_student(freedom, comparisons) ** 2 for freedom in freedoms]) / error
        shift = self.third_moment / error**3 / 6 * (2 * _student(math.inf, comparisons) ** 2 + 1)
        return Interval(self.mean, self.mean - error * (t - min(shift, 0)), self.mean + error * (t + max(shift, 0)))


def _student(freedom: float, comparisons: int = 1) -> float:
    return float(stdtrit(freedom, 1 - _MISS_RATE / 2 / max(comparisons, 1)))


def effective_units(units: np.ndarray) -> float:
    """How many equally large units these are worth. `units`, shape (episodes,), labels each episode's unit."""
    sizes = np.unique(units, return_counts=True)[1]
    return float(sizes.sum() ** 2 / max(sizes @ sizes, 1))


def estimate(values: np.ndarray, units: np.ndarray | None = None, less: np.ndarray | None = None) -> Estimate:
    """The mean of `values`, or that of `values` minus `less` on the same episodes.

    Args:
        values: Shape (episodes,) or (training seeds, episodes). An episode with a NaN is left out.
        units: Shape (episodes,): a number or name for each episode's independent unit. None: each is its own.
        less: Another agent's values, with its own number of seeds.
    """
    sides = [np.atleast_2d(np.asarray(side, float)) for side in ([values] if less is None else [values, less])]
    known = np.isfinite(np.concatenate(sides)).all(axis=0)
    if not known.any():
        return Estimate(math.nan)
    sides = [side[:, known] for side in sides]
    each = sides[0].mean(axis=0) - sum(side.mean(axis=0) for side in sides[1:])
    index = np.arange(len(each)) if units is None else np.unique(np.asarray(units)[known], return_inverse=True)[1]
    mean, count, shares = float(each.mean()), effective_units(index), np.bincount(index) / len(each)
    if len(shares) < 2:
        return Estimate(mean)
    errors = np.bincount(index, each - mean) / len(each) / np.sqrt(1 - shares)  # unbiased also for unequal units
    traffic = Estimate(mean, count, ((float(errors @ errors), max(count - 1, 1)),), float(np.sum(errors**3)))
    return with_seeds(traffic, *(side.mean(axis=1) for side in sides))


def ratio_estimate(above: np.ndarray, below: np.ndarray, units: np.ndarray | None = None) -> Estimate:
    """The mean of `above` over that of `below`, on the same episodes, by the delta method.

    `above` and `units` are as the `values` and `units` of `estimate`. `below`, shape (episodes,), must have a mean
    that is clearly not 0.
    """
    ratio = np.mean(above) / np.mean(below)
    return estimate(ratio + (np.asarray(above) - ratio * np.asarray(below)) / np.mean(below), units)


def pooled(estimates: Sequence[Estimate]) -> Estimate:
    """The plain mean of estimates that share no unit and no training seed. Each must be worth two units."""
    count, mean = len(estimates), float(np.mean([each.mean for each in estimates]))
    if any(round(each.units) < 2 for each in estimates):
        return Estimate(mean)
    return Estimate(
        mean,
        1 + sum(each.units - 1 for each in estimates),
        tuple((variance / count**2, freedom) for each in estimates for variance, freedom in each.variances),
        sum(each.third_moment for each in estimates) / count**3,
    )


def with_seeds(traffic: Estimate, *seed_means: np.ndarray) -> Estimate:
    """Add the spread between training seeds to an estimate that was made from values averaged over them.

    Each of `seed_means`, shape (training seeds,), holds one method's mean per seed.
    """
    spreads = ((float(np.var(means, ddof=1)) / len(means), len(means) - 1.0) for means in seed_means if len(means) > 1)
    return traffic._replace(variances=(*traffic.variances, *spreads)) if traffic.variances else traffic


def mean_interval(values: np.ndarray, units: np.ndarray | None = None, comparisons: int = 1) -> Interval:
    """The mean of `values` with its interval. The arguments are those of `estimate` and `Estimate.interval`."""
    return estimate(values, units).interval(comparisons)


def difference_interval(
    values: np.ndarray, others: np.ndarray, units: np.ndarray | None = None, comparisons: int = 1
) -> Interval:
    """The mean of `values` minus `others`, paired by episode, with its interval. See `mean_interval`."""
    return estimate(values, units, less=others).interval(comparisons)


def share_interval(share: Estimate, episodes: int) -> Interval:
    """Jeffreys' interval for the mean of so many `episodes` of 0 or 1, at the sample size that its error implies.

    If all episodes agree, only the units count: 20 draws without a failure do not prove that none can happen.
    """
    if np.isnan(share.interval().low):
        return share.interval()
    mean, variance = min(max(share.mean, 0.0), 1.0), sum(variance for variance, _ in share.variances)
    size = min(mean * (1 - mean) / variance, episodes) if variance and 0 < mean < 1 else share.units
    size *= (_student(episodes - 1) / _student(share.units - 1)) ** 2
    low, high = betaincinv(size * mean + 0.5, size * (1 - mean) + 0.5, [_MISS_RATE / 2, 1 - _MISS_RATE / 2]).tolist()
    return Interval(share.mean, min(low, mean), max(high, mean))


def across_seeds(values: np.ndarray) -> Interval:
    """Student's t over one value per training seed, of those that are known."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return Interval(float(values[0]) if len(values) else np.nan, np.nan, np.nan)
    mean, half = float(values.mean()), float(_student(len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values)))
    return Interval(mean, mean - half, mean + half)


def worst_tenth(values: np.ndarray) -> float:
    """The mean of the highest tenth."""
    return float(np.sort(values)[-int(np.ceil(len(values) / 10)) :].mean())
