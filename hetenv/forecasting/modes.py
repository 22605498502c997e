"""Forecasts as weighted modes at a few fixed times, and their values at any time."""

from typing import NamedTuple

import numpy as np

from hetenv.forecasting.forecast import Forecast
from hetenv.jit.decorators import kernel
from hetenv.jit.maths import f32

KNOTS = np.array([0.0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15])  # s
_SAMPLES = 55  # per mode; one of their equally likely rings is the border of the 90% region
_TURNS = np.arange(_SAMPLES) * np.pi * (3 - np.sqrt(5))
_RINGS = np.sqrt(-2 * np.log(1 - (np.arange(_SAMPLES) + 0.5) / _SAMPLES))
_NORMAL = np.array([_RINGS * np.cos(_TURNS), _RINGS * np.sin(_TURNS)])  # evenly covers a standard normal in 2-D
_LEAST_VARIANCE = 1e-8  # m², in place of 0


class Modes(NamedTuple):
    """Gaussians at the `KNOTS`, as float32."""

    centres: np.ndarray  # (modes, knots, users, 2), m
    spreads: np.ndarray  # (modes, knots, 3, users): xx, xy and yy of the covariance's symmetric square root, m
    weights: np.ndarray  # (modes, users); they add up to 1

    def at(self, times: np.ndarray) -> Forecast:
        """The forecast for float64 `times` in s. Centres and spreads are linear in time between the knots.

        Past the last knot, centres hold their velocity and spreads grow in proportion to time.
        """
        return Forecast(*_between_knots(self.centres, self.spreads, times), self.weights)


@kernel
def _between_knots(centres: np.ndarray, spreads: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    modes, _, users, _ = centres.shape
    positions = np.empty((modes, len(times), users, 2), np.float32)
    covariances = np.empty((modes, len(times), users, 2, 2), np.float32)
    for moment, time in enumerate(times):
        knot = min(np.searchsorted(KNOTS, time, side="right"), len(KNOTS) - 1)
        share = f32((time - KNOTS[knot - 1]) / (KNOTS[knot] - KNOTS[knot - 1]))
        early, late = (f32(1) - share, share) if share <= 1 else (f32(0), f32(time / KNOTS[-1]))
        for mode in range(modes):
            start, end, out = (
                centres[mode, knot - 1].ravel(),
                centres[mode, knot].ravel(),
                positions[mode, moment].ravel(),
            )
            for i in range(2 * users):
                out[i] = start[i] + (end[i] - start[i]) * share
            before, after, out = spreads[mode, knot - 1], spreads[mode, knot], covariances[mode, moment].ravel()
            for i in range(users):
                xx = early * before[0, i] + late * after[0, i]
                xy = early * before[1, i] + late * after[1, i]
                yy = early * before[2, i] + late * after[2, i]
                out[4 * i], out[4 * i + 3] = xx * xx + xy * xy, yy * yy + xy * xy
                out[4 * i + 1] = out[4 * i + 2] = xy * (xx + yy)
    return positions, covariances


def region_levels(forecast: Forecast, truth: np.ndarray) -> np.ndarray:
    """(times, users): the chance that the smallest region holds which reaches to `truth`, (times, users, 2) in m.

    A position lies in the forecast's 90% region where this is at most 0.9. It is NaN where `truth` is.
    """
    return _levels(*(np.ascontiguousarray(array, float) for array in (*forecast, truth)))


@kernel
def _levels(positions: np.ndarray, covariances: np.ndarray, weights: np.ndarray, truth: np.ndarray) -> np.ndarray:
    modes, times, users, _ = positions.shape
    levels = np.full((times, users), np.nan)
    x, y, peak = np.empty(modes), np.empty(modes), np.empty(modes)
    wide, slant, tall = np.empty(modes), np.empty(modes), np.empty(modes)  # the Cholesky factors

    def density(at_x: float, at_y: float) -> float:
        total = 0.0
        for mode in range(modes):
            along = (at_x - x[mode]) / wide[mode]
            total += peak[mode] * np.exp(-(along**2 + ((at_y - y[mode] - slant[mode] * along) / tall[mode]) ** 2) / 2)
        return total

    for time, user in np.ndindex(times, users):
        if np.isnan(truth[time, user, 0]):
            continue
        for mode in range(modes):
            x[mode], y[mode] = positions[mode, time, user]
            matrix = covariances[mode, time, user]
            wide[mode] = np.sqrt(max(matrix[0, 0], _LEAST_VARIANCE))
            slant[mode] = matrix[0, 1] / wide[mode]
            tall[mode] = np.sqrt(max(matrix[1, 1] - slant[mode] ** 2, _LEAST_VARIANCE))
            peak[mode] = weights[mode, user] / (wide[mode] * tall[mode])
        there, level = density(truth[time, user, 0], truth[time, user, 1]), 0.0
        for mode in range(modes):
            for sample in range(_SAMPLES if peak[mode] else 0):
                a, b = _NORMAL[0, sample], _NORMAL[1, sample]
                denser = density(x[mode] + wide[mode] * a, y[mode] + slant[mode] * a + tall[mode] * b) > there
                level += denser * weights[mode, user] / _SAMPLES
        levels[time, user] = level
    return levels
