"""Train the learned forecaster."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from hetenv.forecasting.examples import examples
from hetenv.forecasting.fitting.calibration import calibrate_unified
from hetenv.forecasting.fitting.perceptron import Schedule, train
from hetenv.forecasting.fitting.rows import FOLDS, ROWS, Rows, rows_of
from hetenv.forecasting.learned import (
    COVERAGE,
    FEATURES,
    HORIZONS,
    INTERVAL,
    LANE_OUTPUTS,
    LEAST_SPREAD,
    LONG_HORIZONS,
    MODES,
    OWN_MOTION,
    Expert,
    Forecaster,
    Layer,
    Network,
    expert_shares,
    lane_outputs,
    outputs_of,
    standardised,
    usual_spread,
)
from hetenv.forecasting.models import driver_table
from hetenv.traffic.recording import Recording, Split
from hetenv.traffic.samples import LANE_WIDTH

# Noise keeps the networks from learning single scenes by heart, but would drown the fine trends of a smooth track.
_NOISE = np.where(np.isin(np.arange(FEATURES), OWN_MOTION), 0.02, 0.3)
_MEMBER = Schedule((80, 64), 12_000, decay=0.2, noise=_NOISE)
_CORRECTION = Schedule((96, 64), 25_000, decay=0.01)  # it imitates the members' mean, in a quarter of their time
_SPREAD = Schedule((32,), 4000, decay=0.3, noise=_NOISE)
_LANES = Schedule((48, 32), 6000, decay=0.15, noise=_NOISE)
_SIZE = (0.6 * usual_spread(LONG_HORIZONS)).astype(np.float32)  # m: the unit in which corrections are learned
_OUTLIER, _SIDEWAYS_OUTLIER = 5.0, 0.5  # errors past which the loss is linear (Huber's), in that unit and in m
_CHOICE_WEIGHT = 10.0  # of the choice of the mode, beside the losses of all horizons
_LEAST_SCALE = 0.05  # of an input, so that one that hardly varies is not blown up
_LEAST_SIDEWAYS = 0.1  # m, added to errors across the road: a file may give only the lanes
_STEADIER = 0.85  # a member that is this right needs no shrinking, since the mean of all scatters less
_FEWEST = 0.05  # share of the rows that each of two experts needs
_CHUNK = 4096  # rows that a network takes at once
_DECIMALS = 4  # of a stored weight


def fit_forecaster(recordings: Sequence[Recording], split: Split = "train", seed: int = 0) -> Forecaster:
    """Fit a forecaster to a split of the recordings, and to noisy and slower-sampled copies of it."""
    few, rng = [examples(recording, split, ROWS // 10) for recording in recordings], np.random.default_rng(seed)
    driver = driver_table(calibrate_unified([(e, np.zeros(len(e.rows), np.float32)) for e in few], "rollout", seed))
    pieces = (piece for recording in recordings for piece in rows_of(recording, split, driver, rng))
    rows = Rows(*map(np.concatenate, zip(*pieces, strict=True)))
    groups = [share > 0 for share in expert_shares(rows.jitter)]
    if any(group.mean() < _FEWEST or len(np.unique(rows.fold[group])) < FOLDS for group in groups):
        groups = [np.ones(len(rows.fold), bool)]
    return Forecaster(driver, tuple(_fit_expert(Rows(*(column[group] for column in rows)), seed) for group in groups))


def trusted_share(predicted: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Per horizon, how much of a correction to apply, going by its record on rows that it was not fitted to.

    On a few minutes of traffic the networks learn much by heart, and in full would do worse than no correction.
    """
    agreement = np.nansum(predicted * real, axis=0, dtype=float)
    slope = agreement / (np.sum(predicted**2, axis=0, dtype=float, where=np.isfinite(real)) + 1e-9)
    return np.clip(slope / _STEADIER, 0, 1).astype(np.float32)


def _fit_expert(rows: Rows, seed: int) -> Expert:
    """Each member of an ensemble leaves out one fold. The spread is learned from its errors there."""
    mean = rows.features.mean(axis=0, dtype=float).astype(np.float32)
    scale = np.maximum(rows.features.std(axis=0, dtype=float), _LEAST_SCALE).astype(np.float32)
    inputs, targets = standardised(rows.features, mean, scale), rows.correction / _SIZE

    def gradient(outputs: np.ndarray, batch: np.ndarray) -> np.ndarray:
        return _huber(outputs - targets[batch], _OUTLIER)

    members, unseen, drawn = [], np.empty_like(targets), np.repeat(np.arange(len(inputs)), rows.repeats)
    for fold in range(FOLDS):
        held_out = rows.fold == fold
        members.append(train(inputs, drawn[~held_out[drawn]], len(_SIZE), gradient, _MEMBER, seed * FOLDS + fold))
        unseen[held_out] = _mean_outputs(members[-1:], inputs[held_out])
    share = trusted_share(unseen, targets)
    *hidden, (weights, biases) = _distilled(members, inputs, drawn, seed)
    correction = [*hidden, (weights * share * _SIZE, biases * share * _SIZE)]
    errors = np.abs(share * unseen - targets) * _SIZE
    each = (correction, _fit_spread(inputs, errors, seed), _fit_lanes(inputs, rows, seed))
    return Expert(*(Network(mean, scale, tuple((_stored(w), _stored(b)) for w, b in layers)) for layers in each))


def _mean_outputs(members: list[list[Layer]], inputs: np.ndarray) -> np.ndarray:
    chunks = np.array_split(inputs, len(inputs) // _CHUNK + 1)
    return np.concatenate([np.mean([outputs_of(layers, chunk) for layers in members], axis=0) for chunk in chunks])


def _distilled(members: list[list[Layer]], inputs: np.ndarray, drawn: np.ndarray, seed: int) -> list[Layer]:
    """One perceptron that answers as the mean of the `members` does."""
    answers = _mean_outputs(members, inputs)
    return train(inputs, drawn, len(_SIZE), lambda outputs, batch: outputs - answers[batch], _CORRECTION, seed)


def _stored(array: np.ndarray) -> np.ndarray:
    return array[None].round(_DECIMALS).astype(np.float32)


def _huber(error: np.ndarray, outlier: float) -> np.ndarray:
    """The gradient of Huber's loss; 0 where the error is NaN."""
    return np.where(np.isnan(error), np.float32(0), error.clip(-outlier, outlier))


def _pinball(log_spread: np.ndarray, log_needed: np.ndarray) -> np.ndarray:
    """The gradient of the loss that is least where 90% of the needed spreads are below the given one; 0 for NaN."""
    return np.asarray((log_spread > log_needed) * (1 - COVERAGE) - (log_spread <= log_needed) * COVERAGE)


def _fit_spread(inputs: np.ndarray, errors: np.ndarray, seed: int) -> list[Layer]:
    """A horizon that no track reaches grows from the last one that some do, as the usual spread does."""
    needed, usual = np.log(np.maximum(errors / INTERVAL, LEAST_SPREAD)), np.log(_SIZE)
    for horizon, column in enumerate(needed.T):
        if np.isfinite(column).any():
            usual[horizon:] += np.nanquantile(column, COVERAGE) - usual[horizon]

    def gradient(outputs: np.ndarray, batch: np.ndarray) -> np.ndarray:
        return _pinball(outputs + usual, needed[batch])

    *hidden, (weights, biases) = train(inputs, np.arange(len(inputs)), len(usual), gradient, _SPREAD, seed)
    return [*hidden, (weights, biases + usual)]


def _fit_lanes(inputs: np.ndarray, rows: Rows, seed: int) -> list[Layer]:
    """Each row teaches which mode it took, and the course and the spread of that mode alone."""
    moved = rows.left[:, len(HORIZONS) - 1]
    taken = np.select([moved > LANE_WIDTH / 2, moved < -LANE_WIDTH / 2], [1, 2], 0)
    start = np.zeros((1, LANE_OUTPUTS), np.float32)  # what holds where there is nothing to learn from
    log_weights, left, log_spread = lane_outputs(start)
    log_weights[:] = np.log(np.bincount(taken, minlength=MODES) + 1) - np.log(len(taken))
    left[:] = np.outer([0, 1, -1], LANE_WIDTH * np.minimum(LONG_HORIZONS / HORIZONS[-1], 1))
    log_spread[:] = np.log(_LEAST_SIDEWAYS * (1 + LONG_HORIZONS))

    def gradient(outputs: np.ndarray, batch: np.ndarray) -> np.ndarray:
        slopes, own = np.zeros_like(outputs), (np.arange(len(batch)), taken[batch])
        (log_weights, left, log_spread), (choice, course, spread) = lane_outputs(outputs + start), lane_outputs(slopes)
        choice[:] = _CHOICE_WEIGHT * (softmax(log_weights, axis=1) - np.eye(MODES)[taken[batch]])
        error = left[own] - rows.left[batch]
        course[own] = _huber(error, _SIDEWAYS_OUTLIER) / _SIDEWAYS_OUTLIER
        spread[own] = _pinball(log_spread[own], np.log(np.hypot(error, _LEAST_SIDEWAYS) / INTERVAL))
        return slopes

    *hidden, (weights, biases) = train(inputs, np.arange(len(inputs)), LANE_OUTPUTS, gradient, _LANES, seed)
    return [*hidden, (weights, biases + start)]
