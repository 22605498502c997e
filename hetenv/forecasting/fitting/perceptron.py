"""Train a small perceptron by AdamW, for any loss whose gradient is given. It needs only NumPy."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hetenv.forecasting.learned import Layer

Gradient = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of each row's loss, from the outputs and the rows' indices
_BATCH, _MOST_EPOCHS = 512, 12
_MOMENTUM, _SQUARES_MEMORY, _LEAST_STEP = 0.9, 0.99, 1e-8
_WARM_UP = 0.03  # of the updates


class Schedule(NamedTuple):
    """How a perceptron is trained."""

    hidden: tuple[int, ...]  # units of each layer
    updates: int
    rate: float = 3e-3  # at first; it falls to 0 in a straight line
    decay: float = 0.1  # of the weights, per unit of the rate
    noise: float | np.ndarray = 0.0  # added to the standardised inputs: to all alike, or to each its own


def train(
    inputs: np.ndarray, rows: np.ndarray, outputs: int, gradient: Gradient, plan: Schedule, seed: int
) -> list[Layer]:
    """The layers of a perceptron with ReLU, fitted to these `rows` of the standardised float32 `inputs`."""
    rng, sizes = np.random.default_rng(seed), (inputs.shape[1], *plan.hidden, outputs)
    shapes = [(before + 1, after) for before, after in itertools.pairwise(sizes)]  # the last row holds the biases
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    values, slope, momentum, squares = np.zeros((4, ends[-1]), np.float32)
    layers, slopes = (
        [each.reshape(shape) for each, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
        for flat in (values, slope)
    )
    for layer in layers[:-1]:
        layer[:-1] = rng.normal(0, 1 / np.sqrt(len(layer)), layer[:-1].shape)
    noise = (plan.noise * rng.normal(size=(16 * _BATCH, sizes[0]))).astype(np.float32)
    updates = min(plan.updates, _MOST_EPOCHS * len(rows) // _BATCH + 1)
    for update in range(1, updates + 1):
        batch, first = rows[rng.integers(len(rows), size=_BATCH)], rng.integers(len(noise) - _BATCH)
        seen = [inputs[batch] + noise[first : first + _BATCH]]
        for layer in layers[:-1]:
            seen.append(np.maximum(seen[-1] @ layer[:-1] + layer[-1], 0))
        back = (gradient(seen[-1] @ layers[-1][:-1] + layers[-1][-1], batch) / _BATCH).astype(np.float32)
        for depth in reversed(range(len(layers))):
            slopes[depth][:-1], slopes[depth][-1] = seen[depth].T @ back, back.sum(axis=0)
            if depth:
                back = (back @ layers[depth][:-1].T) * (seen[depth] > 0)
        momentum += (1 - _MOMENTUM) * (slope - momentum)
        squares += (1 - _SQUARES_MEMORY) * (slope**2 + _LEAST_STEP**2 - squares)
        rate = plan.rate * min(update / updates / _WARM_UP, 1 - (update - 1) / updates)
        values -= rate * (momentum / np.sqrt(squares / (1 - _SQUARES_MEMORY**update)) + plan.decay * values)
    return [(layer[:-1], layer[-1:]) for layer in layers]
