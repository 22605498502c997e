"""The spread of a forecaster that states none, from the errors that it has lately been seen to make."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from hetenv.forecasting.fvd import steps_of
from hetenv.forecasting.history import STEPS, History
from hetenv.forecasting.learned import COVERAGE, INTERVAL, LEAST_SPREAD, usual_spread
from hetenv.forecasting.predictors import lateral_spread
from hetenv.forecasting.urban.model import plain_spread

EVERY = 10  # steps between the forecasts that are kept for scoring
WARM_UP = 150  # steps before the first forecast, over which the forecaster is tried
_MEMORY = 600  # steps for which an error counts
_FEWEST = 10  # errors from which the 90th percentile can be told
_CIRCLE = math.sqrt(-2 * math.log(1 - COVERAGE))  # the radius of a round normal's 90% region, in spreads
_URBAN_SPEED = 2.0  # m/s, assumed until there are errors to go by


class _Pending(NamedTuple):
    frame: int  # in which it comes true or not
    horizon: int  # its index
    ids: np.ndarray
    positions: np.ndarray  # (modes, users, 2)


class RecentErrors:
    """Scores forecasts for the `horizons`, in s, against later histories, and gives the spread that would have held.

    That is, per horizon and axis, the standard deviation of the normal whose 90% interval holds 90% of the last
    minute's errors. In an urban scene it is the round normal whose 90% circle does. Of several modes, the nearest
    counts.
    """

    def __init__(self, horizons: np.ndarray) -> None:
        self._horizons = horizons
        self.reset()

    def reset(self) -> None:
        """Forget all forecasts and errors."""
        self.last_kept = -math.inf  # the frame of the latest forecast
        self._pending: list[_Pending] = []
        self._errors: list[deque[tuple[int, np.ndarray]]] = [deque() for _ in self._horizons]
        self._spread: np.ndarray | None = None

    def keep(self, history: History, positions: np.ndarray) -> None:
        """Remember a forecast of the shape (modes, horizons, users, 2), unless the last is less than a second old."""
        if history.frame - self.last_kept >= EVERY:
            self.last_kept = history.frame
            for index, steps in enumerate(steps_of(self._horizons).tolist()):
                self._pending.append(_Pending(history.frame + steps, index, history.id, positions[:, index]))

    def score(self, history: History) -> None:
        """Compare the forecasts that have come due with what `history` shows of their road users."""
        due = [pending for pending in self._pending if history.frame - STEPS < pending.frame <= history.frame]
        self._pending = [pending for pending in self._pending if pending.frame > history.frame]
        for frame, horizon, ids, positions in due:
            _, then, now = np.intersect1d(ids, history.id, assume_unique=True, return_indices=True)
            step = frame - history.frame - 1
            errors = np.abs(positions[:, then] - np.c_[history.x[step, now], history.y[step, now]])
            errors = errors[:, np.isfinite(errors[0, :, 0])]
            nearest = (errors**2).sum(axis=-1).argmin(axis=0)
            kept, self._spread = self._errors[horizon], None
            kept.append((frame, errors[nearest, np.arange(len(nearest))]))
            while kept[0][0] < frame - _MEMORY:
                kept.popleft()

    def spread(self, scene: str) -> np.ndarray:
        """(horizons, 2): in x and y, m. A horizon with too few errors scales the usual spread as the last one did."""
        if self._spread is None:
            usual = np.c_[usual_spread(self._horizons), lateral_spread(self._horizons, 0.0)]
            if scene == "urban":
                usual[:] = plain_spread(self._horizons[:, None], _URBAN_SPEED)
            self._spread, scale = np.empty_like(usual), np.ones(2)
            for horizon, kept in enumerate(self._errors):
                errors = np.concatenate([np.empty((0, 2)), *(errors for _, errors in kept)])
                if len(errors) >= _FEWEST:
                    needed = np.hypot(*errors.T) / _CIRCLE if scene == "urban" else errors / INTERVAL
                    rank = math.ceil((len(errors) + 1) * COVERAGE) - 1  # as in conformal prediction
                    scale = np.partition(needed, rank, axis=0)[rank] / usual[horizon]
                self._spread[horizon] = np.maximum(scale * usual[horizon], LEAST_SPREAD)
        return self._spread
