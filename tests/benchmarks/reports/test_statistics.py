"""Intervals over arrays: against scipy, and their coverage."""

import numpy as np
import pytest
import scipy.stats

from benchmarks.reports import statistics
from benchmarks.reports.statistics import difference_interval, estimate, mean_interval


def coverage(interval_of, truth, runs=600):
    random = np.random.default_rng(0)
    _, low, high = np.array([interval_of(random) for _ in range(runs)]).T
    return np.mean((low <= truth) & (truth <= high))


def test_equal_units_without_skew_give_students_interval_of_their_means():
    means = np.array([-3.0, -1, -0.5, 0.5, 1, 3]) + 7
    values, units = np.repeat(means, 2) + np.tile([-1, 1], 6), np.repeat(list("abcdef"), 2)
    for comparisons in (1, 4):
        expected = scipy.stats.ttest_1samp(means, 0).confidence_interval(1 - 0.05 / comparisons)
        assert mean_interval(values, units, comparisons) == pytest.approx((7, *expected))
    assert difference_interval(values + np.arange(12), np.arange(12), units) == pytest.approx(
        mean_interval(values, units)
    )
    assert statistics.worst_tenth(np.arange(20)) == 18.5


def test_too_few_units_give_no_interval():
    values = np.arange(100.0)
    for units in (np.zeros(100), np.arange(100) // 25, np.minimum(np.arange(100), 9)):
        assert np.isnan(mean_interval(values, units)[1:]).all()
    assert mean_interval(np.r_[np.nan, values]) == mean_interval(values) and np.isnan(mean_interval([np.nan]).mean)


@pytest.mark.parametrize(("sizes", "given"), [((18, 1, 1), False), ((20,), False), ((15, 5), True), ((10, 10), True)])
def test_pooling_with_a_short_recording_gives_a_sane_interval_or_none(sizes, given):
    random = np.random.default_rng(0)
    short = estimate(random.normal(size=20), np.repeat(np.arange(len(sizes)), sizes))
    _, low, high = statistics.pooled([short, estimate(random.normal(size=20))]).interval()
    assert 0 < high - low < 10 if given else np.isnan(low)


UNEQUAL = np.repeat(np.arange(8), [4, 4, 6, 8, 8, 10, 14, 18])
CASES = {
    "unequal units": (lambda r: mean_interval(r.normal(size=8)[UNEQUAL] + r.normal(size=72), UNEQUAL), 0),
    "skewed": (lambda r: mean_interval(r.exponential(size=30)), 1),
    "two seeds": (lambda r: mean_interval(2 * r.normal(size=(2, 1)) + r.normal(size=25)), 0),
    "three seeds": (lambda r: mean_interval(r.normal(size=(3, 1)) / 2 + r.normal(size=25)), 0),
    "seeds of both": (lambda r: difference_interval(*(r.normal(size=(2, 4, 1)) + r.normal(size=(2, 1, 25)))), 0),
    "pooled": (
        lambda r: statistics.pooled([estimate(r.normal(size=4)), estimate(r.normal(10, 2, size=6))]).interval(),
        5,
    ),
    "ratio": (
        lambda r: statistics.ratio_estimate(*(r.gamma(4, size=40) + r.normal([[-1], [2]], size=(2, 40)))).interval(),
        0.5,
    ),
    "share": (lambda r: statistics.share_interval(estimate(r.random(200) < 0.7, np.arange(200) // 5), 200), 0.7),
}


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover(case):
    assert 0.92 <= coverage(*CASES[case]) <= 0.98


def test_no_failure_in_a_few_draws_is_no_proof():
    mean, low, high = statistics.share_interval(estimate(np.ones(100), np.arange(100) // 10), 100)
    assert mean == high == 1 and 0.6 < low < 0.9
