"""Straighten a curved road: from map coordinates to distance along it and distance to its left."""

from collections import Counter

import numpy as np
from scipy.interpolate import BSpline, make_smoothing_spline
from scipy.ndimage import median_filter

from hetenv.traffic.samples import LANE_WIDTH, Samples, TrafficError

_BIN = 20.0  # m along the road
_FAR = 100_000.0  # m from the origin, past which float32 would blur positions
_FIT_ROWS = 200_000
_MOST_BINS = 10_000
STRAY = 1.5 * LANE_WIDTH  # m from the middle of its lane, past which a point is impossible


def placed(samples: Samples, curved: bool, counts: Counter[str]) -> Samples:
    samples = _near_origin(samples, counts)
    return straighten(samples, counts) if curved else samples


def _near_origin(samples: Samples, counts: Counter[str]) -> Samples:
    for axis in ("x", "y"):
        if abs(middle := float(np.median(getattr(samples, axis)))) > _FAR:
            shift = round(middle, -3)
            counts[f"rows moved by {-shift:,.0f} m in {axis}"] += len(samples.id)
            setattr(samples, axis, getattr(samples, axis) - shift)
    possible = (np.abs(samples.x) < 2 * _FAR) & (np.abs(samples.y) < 2 * _FAR)
    if not possible.any():
        raise TrafficError(f"The road is longer than the limit of {2 * _FAR / 1000:.0f} km.")
    counts["impossible points dropped"] += int((~possible).sum())
    return samples if possible.all() else samples.take(np.flatnonzero(possible))


def straighten(samples: Samples, counts: Counter[str]) -> Samples:
    """The road may bend but not turn back. x then runs the way that most traffic drives."""
    order = np.lexsort((samples.time, samples.id))
    points = samples.x + 1j * samples.y
    steps = np.diff(points[order]) * (np.diff(samples.id[order]) == 0) * (np.abs(np.diff(points[order])) < 100)
    axis = np.exp(0.5j * np.angle((steps**2 / np.maximum(np.abs(steps), 1e-9)).sum()))  # both directions count alike
    axis = np.copysign(1, (steps / axis).real.sum() + 1e-9) * (1 if abs(axis.imag) < 1e-4 else axis)
    along, aside = (points / axis).real, (points / axis).imag
    if np.ptp(along) > _BIN * _MOST_BINS:
        raise TrafficError(f"The road is longer than the limit of {_BIN * _MOST_BINS / 1000:.0f} km.")
    if np.abs(along).max() <= 180 and np.ptp(along) < 1 and np.ptp(aside) < 1:
        raise TrafficError("The positions look like degrees of longitude and latitude. Give them in metres.")

    # Rows are fitted as offsets from their lane, or at least from their own vehicle's line, since a bin's mix of
    # lanes changes along the road.
    known_lanes = samples.lane is not None and not np.isnan(samples.lane).any()
    group = np.unique(np.asarray(samples.lane if known_lanes else samples.id), return_inverse=True)[1]
    fit = order[:: len(order) // _FIT_ROWS + 1]
    curve, offsets = _fit(along[fit], aside[fit], group[fit], int(group.max()) + 1)
    samples.x, y = _project(curve, along, aside)
    samples.y = y + float(np.median(curve(along[fit]))) * (np.ptp(curve(along[fit])) < 1)  # a straight road stays put
    if not known_lanes:
        return samples
    possible = np.abs(y - offsets[group]) < STRAY
    counts["impossible points dropped"] += int((~possible).sum())
    return samples.take(np.flatnonzero(possible))


def _medians(group: np.ndarray, values: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's median (0 if it is empty) and size."""
    sizes = np.bincount(group, minlength=groups)
    middle = np.minimum(np.cumsum(sizes) - (sizes + 1) // 2, len(values) - 1)
    return values[np.lexsort((values, group))][middle] * (sizes > 0), sizes


def _fit(along: np.ndarray, aside: np.ndarray, group: np.ndarray, groups: int) -> tuple[BSpline, np.ndarray]:
    bins = ((along - along.min()) / min(_BIN, np.ptp(along) / 8 + 1e-6)).astype(int)
    place, sizes = _medians(bins, along, bins.max() + 1)
    used = sizes > 0
    offsets = np.zeros(groups)
    curve = BSpline([0, 1], [np.median(aside)], 0)
    if used.sum() < 5:
        return BSpline([0, 0, 1, 1], [np.median(aside)] * 2, 1), _medians(group, aside - np.median(aside), groups)[0]
    centred = aside
    for _ in range(5):
        middle = curve(place[used]) + _medians(bins, centred - curve(along), len(place))[0][used]
        trust = np.sqrt(np.minimum(sizes[used] / np.median(sizes[used]), 1.0))
        trust[(np.abs(middle - median_filter(middle, 5, mode="nearest")) > STRAY) | (trust < 0.1)] = 1e-4
        curve = make_smoothing_spline(place[used], middle, trust, lam=_BIN**3)
        slant = np.hypot(1, curve(along, 1))
        offsets = _medians(group, (aside - curve(along)) / slant, groups)[0]
        centred = aside - offsets[group] * slant
    return curve, offsets


def _project(curve: BSpline, along: np.ndarray, aside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    foot = along.copy()
    for _ in range(3):
        slope = curve(foot, 1)
        foot += (along - foot + slope * (aside - curve(foot))) / (1 + slope**2)
    grid = np.arange(along.min() - 100, along.max() + 100)
    detour = np.cumsum(np.hypot(1, curve(grid, 1)) - 1)
    slope = curve(foot, 1)
    return foot + np.interp(foot, grid, detour), (aside - curve(foot) - slope * (along - foot)) / np.hypot(1, slope)
