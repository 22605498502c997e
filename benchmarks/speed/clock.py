"""The one way that everything is timed."""

import statistics
import time
from collections.abc import Callable

_REPEATS = 5


def rate(work: Callable[[], object], units: float, seconds: float) -> float:
    """Units per second of wall time: the median of five repeats, after one call to warm up."""
    work()
    rates = []
    for _ in range(_REPEATS):
        calls, began = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - began) < seconds or not calls:
            work()
            calls += 1
        rates.append(calls * units / elapsed)
    return statistics.median(rates)
