"""Mamdani inference with the centroid (Eq. 9–10), exact and without a loop over rules.

Each input has three triangular sets that sum to 1, so an input point lies in a cell whose 64 corners are the only rules
that fire. A cell stores, per output set, a 64-bit mask of the corners that conclude it.
"""

from typing import Any, NamedTuple

import numpy as np

from hetenv import cache
from hetenv.jit.decorators import hot_kernel, inline
from hetenv.jit.maths import clip, f32, fmax, fmin, u64

INPUTS, SETS, LEVELS = 6, 3, 5
_CORNERS = (np.arange(2**INPUTS)[:, None] >> np.arange(INPUTS)) & 1  # (corner, input): 1 where it takes the upper set
_BITS = np.uint64(1) << np.arange(2**INPUTS, dtype=np.uint64)
_UPPER = tuple(np.uint64(_BITS[column == 1].sum()) for column in _CORNERS.T)
_ALL = ~np.uint64(0)


class Engine(NamedTuple):
    """A rule base in the form that `infer` reads."""

    middle: np.ndarray  # (inputs,) float32: the peak of each input's middle set
    slopes: np.ndarray  # (inputs, 2) float32: 1 / the distance to the lower and the upper peak
    masks: np.ndarray  # (cells, levels) uint64


def engine(peaks: np.ndarray, levels: np.ndarray) -> Engine:
    """Build an `Engine` from each input's three ascending `peaks`, (6, 3), and each rule's output set.

    `levels` holds those sets, from 0 to 4, in the shape 3 × … × 3.
    """
    rules = levels[tuple(np.moveaxis(_CORNERS[:, None] + _CORNERS[None], -1, 0))]  # (cell, corner)
    masks = np.stack([((rules == level) * _BITS).sum(axis=1) for level in range(LEVELS)], axis=1)
    return Engine(*map(cache.frozen, (peaks[:, 1].astype(np.float32), (1 / np.diff(peaks)).astype(np.float32), masks)))


@inline
def _fuzzify(rules: Engine, values: Any, i: int) -> tuple[Any, float, Any]:
    """The input's bit of the cell number, its weaker membership, and the corners that take its stronger set."""
    offset = f32(values[i]) - rules.middle[i]
    above = offset >= f32(0)
    upper = clip(offset * rules.slopes[i, u64(above)] + f32(not above), f32(0), f32(1))
    return u64(above) << u64(i), fmin(upper, f32(1) - upper), _UPPER[i] if upper >= f32(0.5) else ~_UPPER[i]


@inline
def _at_least(inputs: Any, strength: float) -> Any:
    """The corners that fire with `strength` or more: those that take no set whose membership is weaker."""
    corners = _ALL
    for _, weak, strong_side in inputs:
        corners &= strong_side if weak < strength else _ALL
    return corners


@inline
def _raised(heights: Any, masks: np.ndarray, corners: Any, strength: float) -> tuple[float, ...]:
    """Eq. 9: each output set is cut at the strongest rule that concludes it."""
    return (
        fmax(heights[0], strength if masks[0] & corners else f32(0)),
        fmax(heights[1], strength if masks[1] & corners else f32(0)),
        fmax(heights[2], strength if masks[2] & corners else f32(0)),
        fmax(heights[3], strength if masks[3] & corners else f32(0)),
        fmax(heights[4], strength if masks[4] & corners else f32(0)),
    )


@inline
def _centroid(heights: Any) -> float:
    """Eq. 10 in closed form, for five cut triangles with peaks at 0, ¼, … 1. Lengths are in quarters until the end."""
    area = moment = f32(0)
    for level in range(LEVELS):
        cut = heights[level] * (f32(2) - heights[level]) * f32(0.5 if level in (0, LEVELS - 1) else 1)
        area, moment = area + cut, moment + cut * f32(level)
    for level in range(LEVELS - 1):
        lower = fmin(heights[level], heights[level + 1])
        overlap = lower * (f32(1) - lower)
        area, moment = area - overlap, moment - overlap * f32(level + 0.5)
    first, last = f32(1) - heights[0], f32(1) - heights[LEVELS - 1]
    moment += (last * last * last - first * first * first) / f32(6)  # the outer halves lean inwards
    return moment / (area * f32(LEVELS - 1))


@inline
def infer(rules: Engine, values: Any) -> float:
    """The risk score, 0 to 1, of six input values."""
    inputs = (
        _fuzzify(rules, values, 0),
        _fuzzify(rules, values, 1),
        _fuzzify(rules, values, 2),
        _fuzzify(rules, values, 3),
        _fuzzify(rules, values, 4),
        _fuzzify(rules, values, 5),
    )
    cell, weakest = u64(0), f32(0)
    for bit, weak, _ in inputs:
        cell, weakest = cell | bit, fmax(weakest, weak)
    # The corner of all stronger sets fires most. Any other fires with the least of the weaker sets that it takes.
    masks = rules.masks[cell]
    heights = _raised((f32(0), f32(0), f32(0), f32(0), f32(0)), masks, _at_least(inputs, f32(1)), f32(1) - weakest)
    for _, weak, _ in inputs:
        heights = _raised(heights, masks, _at_least(inputs, weak), weak)
    return _centroid(heights)


@hot_kernel
def _infer_all(rules: Engine, values: np.ndarray, scores: np.ndarray) -> None:
    for row in range(len(scores)):
        scores[row] = infer(rules, values[row])


def scores(rules: Engine, features: Any) -> np.ndarray:
    """The risk score of each row of `features`, shaped (..., 6) in the order of `Features`."""
    values = np.ascontiguousarray(features, np.float32)
    if values.shape[-1:] != (INPUTS,) or np.isnan(values).any():
        raise ValueError(f"features must have shape (..., {INPUTS}) and hold no NaN; the shape is {values.shape}.")
    out = np.empty(values.shape[:-1], np.float32)
    _infer_all(rules, values.reshape(-1, INPUTS), out.reshape(-1))
    return out
