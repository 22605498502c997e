"""Drop samples whose place or time is a fault in the file."""

from collections import Counter

import numpy as np

from hetenv.traffic.pauses import stray_times
from hetenv.traffic.samples import JITTER, LONGEST_BRIDGE, Samples, TrafficError, impossible, in_order, track_breaks

IMPOSSIBLE = "impossible points dropped"
LONGEST_ROAD = 200_000.0  # m
_SWERVE = 10.0  # m/s², the hardest that a vehicle accelerates
_FRAGMENT = 3  # samples
_FEWEST_ROWS = 1000  # in whole tracks, to tell that fragments are the exception


def without_strays(samples: Samples, counts: Counter[str]) -> Samples:
    """The samples in order of id and time, without those that lie far from their track or from all traffic."""

    def drop(samples: Samples, stray: np.ndarray) -> Samples:
        counts[IMPOSSIBLE] += int(stray.sum())
        return samples.take(np.flatnonzero(~stray)) if stray.any() else samples

    near = np.logical_and(*(np.abs(axis - np.median(axis)) < LONGEST_ROAD for axis in (samples.x, samples.y)))
    if not near.any():
        raise TrafficError(f"The road is longer than the limit of {LONGEST_ROAD / 1000:.0f} km.")
    samples = drop(samples, ~near)
    samples = in_order(drop(samples, stray_times(samples.id, samples.time)), counts)
    samples = drop(samples, _spikes(samples))
    return drop(samples, _fragments(samples))


def _spikes(samples: Samples) -> np.ndarray:
    """Single samples far off the line between their two neighbours."""
    point, wait = samples.x + 1j * samples.y, np.diff(samples.time)
    inner = samples.id[2:] == samples.id[:-2]
    before, after, across = np.where(inner, wait[:-1], 1), np.where(inner, wait[1:], 1), point[2:] - point[:-2]
    off = np.zeros(len(point))
    off[1:-1] = np.abs(point[1:-1] - point[:-2] - across * (before / (before + after)))
    off[1:-1] *= inner & (off[1:-1] > JITTER + _SWERVE * before * after / 2)
    off[1:-1] *= ~impossible(np.abs(across), before + after)
    return (off > np.roll(off, 1)) & (off >= np.roll(off, -1))  # a spike also puts its neighbours off their lines


def _fragments(samples: Samples) -> np.ndarray:
    """A few samples cut off from the rest of their vehicle's track, or from the times of all tracks."""
    starts = np.flatnonzero(track_breaks(samples))
    sizes, ids = np.diff(np.r_[starts, len(samples.id)]), samples.id[starts]
    short, whole = sizes <= _FRAGMENT, sizes > 2 * _FRAGMENT
    if sizes[whole].sum() < max(_FEWEST_ROWS, 5 * sizes[short].sum()):
        return np.zeros(len(samples.id), bool)
    begin, end = samples.time[starts], samples.time[starts + sizes - 1]
    outside = (end < begin[~short].min() - LONGEST_BRIDGE) | (begin > end[~short].max() + LONGEST_BRIDGE)
    first, last = (samples.x[rows] + 1j * samples.y[rows] for rows in (starts, starts + sizes - 1))
    link, travel = first[1:] - last[:-1], (last - first)[1:] + (last - first)[:-1]
    goes_on = (ids[1:] == ids[:-1]) & ~impossible(np.abs(link), begin[1:] - end[:-1])
    goes_on &= np.abs(np.angle(link * travel.conj())) < np.pi / 4
    # A fragment belongs to a longer piece that it leads on to or from, as across a pause.
    continued = np.r_[False, goes_on & (np.diff(sizes) < 0)] | np.r_[goes_on & (np.diff(sizes) > 0), False]
    new_id = np.r_[True, ids[1:] != ids[:-1]]
    longest = np.maximum.reduceat(sizes, np.flatnonzero(new_id))[np.cumsum(new_id) - 1]
    return np.repeat(short & (outside | ((sizes < longest) & ~continued)), sizes)
