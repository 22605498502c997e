"""What a forecaster returns, and the check of what a user's did return."""

from typing import Any, NamedTuple

import numpy as np

_FARTHEST = 1e7  # m; the square of anything less fits a float32 with room to spare
_ROUNDING = 1e-4  # of a covariance matrix, relative to its trace


class Forecast(NamedTuple):
    """Where road users will be: one Gaussian each, or a mixture of several modes. NumPy arrays or torch tensors.

    Attributes:
        positions: (times, users, 2): x and y of the centres, m. With modes, (modes, times, users, 2).
        covariances: (times, users, 2, 2), m², or one such array per mode. None: estimated from recent errors.
        weights: (modes, users) or (modes,): how likely each mode is; they are scaled to add up to 1. None: all equal.

    What `Forecasting` returns always has the axis of the modes, covariances and weights, as float32.
    """

    positions: Any
    covariances: Any = None
    weights: Any = None


def mean_positions(forecast: Forecast) -> np.ndarray:
    """(times, users, 2): the weighted mean over the modes of a forecast that has their axis, m."""
    if len(forecast.positions) == 1:
        return np.asarray(forecast.positions[0])
    first = forecast.positions[0]  # offsets from it round less than the positions would
    return np.asarray(first + ((forecast.positions - first) * forecast.weights[:, None, :, None]).sum(axis=0))


def checked(returned: Any, name: str, times: np.ndarray, users: int) -> Forecast:
    """What the forecaster `name` returned, as float32 with the axis of the modes, or a ValueError with its fault."""
    given = returned if isinstance(returned, Forecast) else Forecast(returned)
    try:
        positions = _positions(given.positions, times, users)
        covariances = None if given.covariances is None else _covariances(given.covariances, positions.shape)
        return Forecast(positions, covariances, _weights(given.weights, len(positions), users))
    except _FaultError as fault:
        raise ValueError(f"The forecaster {name} must return {fault}.") from None


class _FaultError(Exception):
    """Its text ends the sentence "The forecaster must return ..."."""


def _numbers(value: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(value.detach().cpu().double().numpy() if hasattr(value, "detach") else value)
    except (ValueError, TypeError, RuntimeError):
        array = np.array(None)
    if array.dtype.kind not in "fiu":
        found = "None" if value is None else f"a {type(value).__name__} that is none"
        raise _FaultError(f"{what} as one array of numbers, alone or in a hetenv.Forecast, but returned {found}")
    return array.astype(float)


def _positions(value: Any, times: np.ndarray, users: int) -> np.ndarray:
    positions, wanted = _numbers(value, "positions"), (len(times), users, 2)
    if positions.shape[-3:] != wanted or positions.ndim > len(wanted) + 1 or not positions.size:
        raise _FaultError(f"positions of the shape (times, road users, 2) = {wanted}, but returned {positions.shape}")
    positions = positions.reshape(-1, *wanted)
    if not (sound := np.abs(positions) < _FARTHEST).all():
        _, time, user, _ = where = tuple(np.argwhere(~sound)[0])
        found = "NaN" if np.isnan(positions[where]) else f"{positions[where]:g}"
        hint = " (history.x and history.y are NaN where a road user was not seen)" * (found == "NaN")
        raise _FaultError(f"finite positions, but returned {found} for road user {user} at {times[time]:g} s{hint}")
    return positions.astype(np.float32)


def _covariances(value: Any, shape: tuple[int, ...]) -> np.ndarray:
    matrices, wanted = _numbers(value, "covariances"), (*shape, 2)
    if matrices.shape not in (wanted, wanted[1:]):
        raise _FaultError(
            f"covariances of the shape (times, road users, 2, 2) = {wanted[1:]}, or that for each mode, "
            f"but returned {matrices.shape}"
        )
    if not (np.abs(matrices) < _FARTHEST**2).all():
        raise _FaultError("finite covariances, but returned NaN or an infinite one")
    xx, xy, yx, yy = matrices.reshape(-1, 4).T
    slack = _ROUNDING * (xx + yy)
    sound = (xx >= 0) & (yy >= 0) & (np.abs(xy - yx) <= slack) & (np.abs(xy) <= np.sqrt(np.abs(xx * yy)) + slack)
    if not sound.all():
        found = matrices.reshape(-1, 2, 2)[sound.argmin()].round(4).tolist()
        raise _FaultError(f"covariances that are symmetric and positive semi-definite, but returned {found}")
    return np.broadcast_to(matrices, wanted).astype(np.float32, order="C")


def _weights(value: Any, modes: int, users: int) -> np.ndarray:
    weights = np.ones(modes) if value is None else _numbers(value, "weights")
    if weights.shape not in ((modes,), (modes, users)):
        raise _FaultError(
            f"weights of the shape (modes, road users) = {(modes, users)} or (modes,), but returned {weights.shape}"
        )
    weights = np.broadcast_to(weights.reshape(modes, -1), (modes, users))
    if not (np.isfinite(weights).all() and (weights >= 0).all() and (weights.sum(axis=0) > 0).all()):
        raise _FaultError("weights without NaN that are at least 0, and above 0 for some mode of each road user")
    return (weights / weights.sum(axis=0)).astype(np.float32, order="C")
