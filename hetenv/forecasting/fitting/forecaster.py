"""Train the learned forecaster."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from hetenv.forecasting.examples import Examples, examples
from hetenv.forecasting.fitting.calibration import calibrate_unified
from hetenv.forecasting.learned import (
    COVERAGE,
    INTERVAL,
    Expert,
    Forecaster,
    Network,
    describe,
    expert_shares,
    standardised,
)
from hetenv.forecasting.models import driver_table
from hetenv.traffic.recording import Recording, Split
from hetenv.traffic.samples import TrafficError
from hetenv.traffic.sensors import Sensor, degraded

_ROWS = 150_000  # per recording, so that none outweighs the others
_MEMBERS = 5
_UPDATES = (10_000, 6_000)  # of one member of the first and of the second expert, each on `_BATCH` rows
_BATCH = 256
_CORRECTION_LAYERS, _SPREAD_LAYERS = (64, 64), (32,)  # hidden units
_RATES, _MOST_EPOCHS = (2e-3, 7e-4, 1e-4), 15  # the learning rates in turn, and the epochs at each
_WEIGHT_DECAY = 0.5
_STRETCHES = 3  # of each recording's time that one member leaves out
_LEAST_SCALE = 0.05  # of an input, so that one that hardly varies is not blown up
_LEAST_ERROR, _ERROR_FLOOR = 1e-3, 0.02  # m, and a share of the mean: added to errors before their logarithm
_STEADIER = 0.85  # a member that is this right needs no shrinking, since the mean of all scatters less
_FEWEST = 0.05  # share of the rows that each of two experts needs
_SENSORS = (  # each recording is also learned as these would have seen it
    Sensor(0.0, spacings=False),
    Sensor(0.01, period=0.2),
    Sensor(0.03, period=0.2),
    Sensor(0.1),
    Sensor(0.3, period=0.2),
    Sensor(0.6, miss_rate=0.1),
    Sensor(0.1, period=0.5),
    Sensor(0.1, period=0.2, spacings=False),
    Sensor(0.3, spacings=False),
)
_ROWS_PER_DEGRADED = 5  # rows of a recording for each row through one of those sensors


class _Rows(NamedTuple):
    """What the networks learn from."""

    features: np.ndarray  # (rows, FEATURES)
    correction: np.ndarray  # (rows, horizons): what FVD's forecast lacked, m
    fold: np.ndarray  # the member that leaves this stretch of time out
    jitter: np.ndarray


def _train(
    inputs: np.ndarray, targets: np.ndarray, hidden: tuple[int, ...], updates: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    size = np.maximum(targets.std(axis=0), _LEAST_ERROR)
    batch = min(_BATCH, len(inputs))
    net = MLPRegressor(
        hidden_layer_sizes=hidden, alpha=_WEIGHT_DECAY, batch_size=batch, random_state=seed, warm_start=True
    )
    epochs = int(np.clip(updates * batch / len(inputs) / len(_RATES), 1, _MOST_EPOCHS))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the number of epochs is the regulariser
        for rate in _RATES:
            net.set_params(learning_rate_init=rate, max_iter=epochs).fit(
                inputs, (targets - targets.mean(axis=0)) / size
            )
    layers = [(weights, biases[None]) for weights, biases in zip(net.coefs_, net.intercepts_, strict=True)]
    return [*layers[:-1], (layers[-1][0] * size, layers[-1][1] * size + targets.mean(axis=0))]


def _network(mean: np.ndarray, scale: np.ndarray, members: Sequence[list[tuple[np.ndarray, np.ndarray]]]) -> Network:
    def stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.stack(arrays).round(5).astype(np.float32)

    layers = (tuple(zip(*layer, strict=True)) for layer in zip(*members, strict=True))
    return Network(mean, scale, tuple((stacked(weights), stacked(biases)) for weights, biases in layers))


def trusted_share(predicted: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Per horizon, how much of a correction to apply, going by its record on rows that it was not fitted to.

    On a few minutes of traffic the networks learn much by heart, and in full would do worse than no correction.
    """
    slope = (predicted * real).sum(axis=0, dtype=float) / ((predicted**2).sum(axis=0, dtype=float) + 1e-9)
    return np.clip(slope / _STEADIER, 0, 1).astype(np.float32)


def _versions(recording: Recording, split: Split) -> Iterator[Examples]:
    """Examples of a recording as it is, and fewer as each of `_SENSORS` sees it."""
    plain = examples(recording, split, _ROWS)
    yield plain
    for sensor in _SENSORS:
        with contextlib.suppress(TrafficError):  # of very little traffic, a sensor may catch nothing to learn from
            yield examples(degraded(recording, sensor, split), split, len(plain.rows) // _ROWS_PER_DEGRADED + 1)


def _rows(some: Examples, driver: np.ndarray) -> _Rows:
    x, features = describe(some.cars, some.frame_start, driver)
    return _Rows(
        features[some.scored],
        ((some.x - x[:, some.scored]) * some.cars.direction[some.scored]).T,
        np.arange(len(some.scored)) * _STRETCHES * _MEMBERS // len(some.scored) % _MEMBERS,
        some.cars.jitter[some.scored],
    )


def fit_forecaster(recordings: Sequence[Recording], split: Split = "train", seed: int = 0) -> Forecaster:
    """Fit a forecaster to a split of the recordings, and to noisy and slower-sampled copies of it."""
    few = [examples(recording, split, _ROWS // 10) for recording in recordings]
    driver = driver_table(calibrate_unified([(e, np.zeros(len(e.rows), np.float32)) for e in few], "rollout", seed))
    pieces = [_rows(some, driver) for recording in recordings for some in _versions(recording, split)]
    rows = _Rows(*map(np.concatenate, zip(*pieces, strict=True)))
    groups = [share > 0 for share in expert_shares(rows.jitter)]
    if any(group.mean() < _FEWEST or len(np.unique(rows.fold[group])) < _MEMBERS for group in groups):
        groups = [np.ones(len(rows.fold), bool)]
    experts = (
        _fit_expert(_Rows(*(column[group] for column in rows)), updates, seed)
        for group, updates in zip(groups, _UPDATES, strict=False)
    )
    return Forecaster(driver, tuple(experts))


def _fit_expert(rows: _Rows, updates: int, seed: int) -> Expert:
    """Each member leaves out one fifth of the time. The spread is learned from its errors there."""
    raw, targets, fold, _ = rows
    mean = raw.mean(axis=0, dtype=float).astype(np.float32)
    scale = np.maximum(raw.std(axis=0, dtype=float), _LEAST_SCALE).astype(np.float32)
    inputs = standardised(raw, mean, scale)

    members, unseen = [], np.empty_like(targets)
    for member in range(_MEMBERS):
        held_out = fold == member
        members.append(
            _train(inputs[~held_out], targets[~held_out], _CORRECTION_LAYERS, updates, seed * _MEMBERS + member)
        )
        unseen[held_out] = _network(mean, scale, members[-1:])(raw[held_out])
    share = trusted_share(unseen, targets)
    members = [[*layers[:-1], (layers[-1][0] * share, layers[-1][1] * share)] for layers in members]
    errors = np.abs(share * unseen - targets)
    log_errors = np.log(errors + _ERROR_FLOOR * errors.mean(axis=0) + _LEAST_ERROR)
    spread = _network(mean, scale, [_train(inputs, log_errors, _SPREAD_LAYERS, updates, seed)])
    needed = np.quantile((errors + _LEAST_ERROR) / np.exp(spread(raw)), COVERAGE, axis=0)
    spread.layers[-1][1][:] += np.log(needed / INTERVAL)
    return Expert(_network(mean, scale, members), spread)
