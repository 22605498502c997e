"""The risk score of the six features: by the fuzzy rules, or by a user's own function."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hetenv import cache, plugins
from hetenv.jit.decorators import hot_kernel, inline
from hetenv.jit.maths import clip, f32, fmin
from hetenv.risk.features import Features
from hetenv.risk.fuzzy import INPUTS, Engine, infer

RiskFunction = Callable[[Features], Any]  # of (n,) arrays; returns (n,) scores from 0 to 1
_POINTS = Features(density=21, style=3, distance=29, height=8, relative_speed=15, conflict_angle=7)  # of the table
_DENSE_NEAR_ZERO = (1, 0, 1, 0, 1, 0)  # these features' points are spaced as squares
_DENSEST, _FASTEST = 250.0, 100.0  # vehicles/km/lane, m/s
_TOLERANCE = 0.02  # of the table's mean error


class Table(NamedTuple):
    """A function's values on a grid over the features, between which kernels interpolate."""

    values: np.ndarray  # flat float32, the last feature varying fastest; empty where the fuzzy rules are used
    low: np.ndarray  # (features,) float32
    span: np.ndarray


class RiskModel(NamedTuple):
    """What kernels need to score risk."""

    rules: Engine
    table: Table


_SIZES = tuple(map(int, _POINTS))
_NO_TABLE = Table(*(cache.frozen(np.zeros(0, np.float32)),) * 3)


@inline
def _position(table: Table, features: Any, i: int) -> tuple[int, float]:
    share = clip((f32(features[i]) - table.low[i]) / table.span[i], f32(0), f32(1))
    position = (np.sqrt(share) if _DENSE_NEAR_ZERO[i] else share) * f32(_SIZES[i] - 1)
    cell = fmin(int(position), _SIZES[i] - 2)
    return cell, position - f32(cell)


@hot_kernel
def _interpolate(table: Table, features: Any) -> float:
    at = _position
    positions = (
        *(at(table, features, 0), at(table, features, 1), at(table, features, 2)),
        *(at(table, features, 3), at(table, features, 4), at(table, features, 5)),
    )
    total = f32(0)
    for corner in range(2**INPUTS):
        index, weight = 0, f32(1)
        for i in range(INPUTS):
            (cell, beyond), upper = positions[i], corner >> i & 1
            index, weight = index * _SIZES[i] + cell + upper, weight * (beyond if upper else f32(1) - beyond)
        total += weight * table.values[index]
    return fmin(total, f32(1))


@inline
def risk_score(model: RiskModel, features: Features) -> float:
    """From 0 to 1, as float32."""
    return _interpolate(model.table, features) if len(model.table.values) else infer(model.rules, features)


def risk_model(rules: Engine, function: RiskFunction | None, radius: float, heights: tuple[float, float]) -> RiskModel:
    """The model that scores by `function`, or by `rules` if that is None.

    `radius` is the perception range and `heights` the floor and ceiling, m: the table spans what a flight can meet.
    """
    return RiskModel(rules, _NO_TABLE if function is None else _tabulated(function, radius, heights))


def _scores(function: RiskFunction, columns: np.ndarray) -> np.ndarray:
    name, returned = plugins.name_of(function), function(Features(*columns.copy()))
    scores = np.asarray(returned.detach() if hasattr(returned, "detach") else returned)
    if scores.shape != columns.shape[1:] or scores.dtype.kind not in "fiub":
        raise ValueError(
            f"The risk model {name} must return one number for each of the {columns.shape[1]} points, "
            f"but returned {scores.dtype} with shape {scores.shape}."
        )
    if not (valid := (scores >= 0) & (scores <= 1)).all():
        where = ", ".join(f"{n}={v:.3g}" for n, v in zip(Features._fields, columns[:, valid.argmin()], strict=True))
        found = f"{scores[valid.argmin()]:.3g}".replace("nan", "NaN")
        raise ValueError(f"The risk model {name} must return scores from 0 to 1, but returned {found} at {where}.")
    return scores.astype(np.float32)


def _tabulated(function: RiskFunction, radius: float, heights: tuple[float, float]) -> Table:
    low = np.array([0, 0, 0, heights[0], 0, 0], np.float32)
    span = np.array([_DENSEST, 2, 2 * radius, max(heights[1] - heights[0], 1), _FASTEST, np.pi / 2], np.float32)
    powers = 1 + np.array(_DENSE_NEAR_ZERO)[:, None]

    def features_at(shares: np.ndarray) -> np.ndarray:
        return np.asarray(low[:, None] + span[:, None] * shares**powers, np.float32)

    grid = np.indices(_SIZES, np.float32).reshape(INPUTS, -1) / (np.array(_SIZES, np.float32)[:, None] - 1)
    table = Table(*map(cache.frozen, (_scores(function, features_at(grid)), low, span)))
    between = features_at(np.random.default_rng(0).random((INPUTS, 500)))
    between[1] = between[1].round()  # the styles are labels
    interpolated = map(functools.partial(_interpolate, table), (Features(*column) for column in between.T))
    if (error := np.abs(list(interpolated) - _scores(function, between)).mean()) > _TOLERANCE:
        raise ValueError(
            f"The risk model {plugins.name_of(function)} changes too sharply to be interpolated from a table: "
            f"the mean error is {error:.2f}, and the limit {_TOLERANCE}."
        )
    return table
