"""The times at which traffic was not recorded."""

import numpy as np

from hetenv.traffic.flow import FEW, MOVE, Flow
from hetenv.traffic.recording import MAX_SPEED
from hetenv.traffic.samples import Samples

LONGEST_PAUSE = 600.0  # s without any vehicle; a longer one separates two periods
_SHORTEST_PAUSE = 1.0  # s; a shorter gap is a few dropped frames
_RED_LIGHT = 60.0  # s for which a busy road may really be empty
_MISSED = 12.0  # vehicles that should have come during a gap, past which it is no chance
_CUT_OFF = 5.0  # a track that ends or begins in mid-road tells as much as this many missed vehicles
_NEARBY = 20  # arrivals on either side of a gap, which give the flow at that time


def _periods(time: np.ndarray) -> np.ndarray:
    """Number each row's period of time, between gaps of `LONGEST_PAUSE`."""
    distinct = np.unique(time)
    return np.searchsorted(distinct[1:][np.diff(distinct) > LONGEST_PAUSE], time, side="right")


def _trackless(group: np.ndarray, ids: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Which rows are in a group where no vehicle is seen at three times, if such rows are the minority."""
    if not group.any():
        return np.zeros(len(group), bool)
    order = np.lexsort((time, ids, group))
    goes_on = (np.diff(group[order]) == 0) & (np.diff(ids[order]) == 0) & (np.diff(time[order]) > 0)
    stray = ~np.isin(group, np.unique(group[order[2:][goes_on[1:] & goes_on[:-1]]]))
    return stray & (stray.mean() < 0.5)


def absorb_strays(period: np.ndarray, ids: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Give the rows of any period that holds no track to a neighbouring one. `period` numbers each row's period."""
    sound = np.flatnonzero(~_trackless(period, ids, time))
    if len(sound) == len(period):
        return period
    return period[sound[np.maximum(np.searchsorted(sound, np.arange(len(period)), side="right") - 1, 0)]]


def period_of_rows(ids: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Number each row's period in order of time, given its vehicle and its time in seconds."""
    return absorb_strays(_periods(time), ids, time)


def stray_times(ids: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Which rows lie more than `LONGEST_PAUSE` from any track."""
    return _trackless(_periods(time), ids, time)


def find_pauses(samples: Samples, flow: Flow, period: float) -> np.ndarray:
    """(pauses, 2): the times of the samples before and after each pause, in seconds; ±inf at the recording's ends.

    A gap without traffic may be an empty road. It is a pause if tracks break off in mid-road, or if it is too long for
    the flow around it. `samples` are in the road's frame, ordered by id and time, and `period` seconds apart.
    """
    if flow.vehicles < FEW:
        return np.empty((0, 2))
    time, x = samples.time[~flow.idle], samples.x[~flow.idle]
    distinct, shortest = np.unique(time), max(_SHORTEST_PAUSE, 2.5 * period)
    gaps = np.flatnonzero(np.diff(distinct) > shortest)
    before, after = distinct[gaps], distinct[gaps + 1]
    paused = np.zeros(len(gaps), bool)
    if len(gaps):
        low, high = np.quantile(samples.x[flow.first], [0.05, 0.95])
        margin = min(MOVE + MAX_SPEED * period, (high - low) / 4)
        mid_road = np.sort(time[(low + margin < x) & (x < high - margin)])
        cut = np.diff(np.searchsorted(mid_road, [before - period / 2, after + period / 2]), axis=0)[0]
        arrivals = np.sort(samples.time[flow.first[np.r_[True, np.diff(flow.vehicle) > 0]]])
        missed = (after - before) * _flow_around(arrivals, before, after)
        paused = (cut >= FEW) | ((after - before > _RED_LIGHT) & (missed + _CUT_OFF * cut > _MISSED))
    lead = [(-np.inf, distinct[0])] * bool(distinct[0] - samples.time.min() > shortest)
    tail = [(distinct[-1], np.inf)] * bool(samples.time.max() - distinct[-1] > shortest)
    return np.array([*lead, *zip(before[paused], after[paused], strict=True), *tail]).reshape(-1, 2)


def find_scene_pauses(samples: Samples, period: float) -> np.ndarray:
    """As `find_pauses`, for an urban scene: there, several road users vanish at once and several appear at once."""
    time = np.sort(samples.time)
    gaps = np.flatnonzero(np.diff(time) > max(_SHORTEST_PAUSE, 2.5 * period))
    before, after = time[gaps], time[gaps + 1]
    vanish = gaps + 1 - np.searchsorted(time, before - period / 2)
    appear = np.searchsorted(time, after + period / 2) - gaps - 1
    missed = (after - before) * _flow_around(np.sort(samples.time[samples.firsts]), before, after)
    paused = (np.minimum(vanish, appear) >= FEW) | ((after - before > _RED_LIGHT) & (missed > _MISSED))
    return np.c_[before, after][paused]


def _flow_around(arrivals: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Vehicles per second around each gap."""
    at = np.searchsorted(arrivals, after)
    first, last = np.maximum(at - _NEARBY, 0), np.minimum(at + _NEARBY, len(arrivals) - 1)
    lasting = np.maximum(before - arrivals[first], 0) + np.maximum(arrivals[last] - after, 0)
    return (last - first) / np.maximum(lasting, _SHORTEST_PAUSE)
