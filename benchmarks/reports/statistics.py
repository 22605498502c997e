"""Means with honest intervals."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

_RESAMPLES = 2000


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


def by_blocks(values: np.ndarray, blocks: np.ndarray) -> Interval:
    """Episodes that overlap in time see the same traffic, so whole blocks of time are resampled.

    A percentile interval is too narrow with a handful of blocks; this one is the resampled spread times Student's t.
    """
    index = np.unique(blocks, return_inverse=True)[1]
    sums, sizes, mean = np.bincount(index, values), np.bincount(index), float(np.mean(values))
    if (count := len(sums)) < 2:
        return Interval(mean, np.nan, np.nan)
    picks = np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
    spread = np.std(sums[picks].sum(axis=1) / sizes[picks].sum(axis=1)) * np.sqrt(count / (count - 1))
    half = float(stdtrit(count - 1, 0.975) * spread)
    return Interval(mean, mean - half, mean + half)


def across_seeds(values: np.ndarray) -> Interval:
    """Student's t, of the values that are known."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return Interval(float(values[0]) if len(values) else np.nan, np.nan, np.nan)
    mean = float(values.mean())
    half = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))
    return Interval(mean, mean - half, mean + half)


def worst_tenth(values: np.ndarray) -> float:
    """The mean of the highest tenth."""
    return float(np.sort(values)[-int(np.ceil(len(values) / 10)) :].mean())
