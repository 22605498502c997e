"""Prioritised experience replay over a batch of flights that step together."""

from typing import Any, NamedTuple

import numpy as np

from benchmarks.training.pgd.settings import SEGMENT

_PRIORITY, _CORRECTION = 0.5, 0.5  # the exponents α and β
_LEAST_ERROR = 0.05  # added to each error, so that every row is drawn now and then
_NEW_QUANTILE = 0.9  # of the last batch's priorities, which new rows get


class Batch(NamedTuple):
    """Arrays, or tensors of them."""

    observations: Any
    actions: Any
    segments: Any  # the teacher's; NaN where it had none
    returns: Any  # over the lookahead
    onward: Any  # the discount after it; 0 past an episode's end
    later: Any  # the observations then
    weights: Any  # that undo the priorities' bias


class Replay:
    """A ring of steps, each with one transition per flight. The observation after one is that of the next."""

    def __init__(self, capacity: int, flights: int, width: int, lookahead: int, discount: float, seed: int) -> None:
        size = max(capacity // flights, 4 * lookahead) * flights
        self._flights, self._lookahead, self._discount, self.added = flights, lookahead, discount, 0
        self.observations, self.segments = np.zeros((size, width), np.float16), np.zeros((size, SEGMENT, 3), np.float32)
        self._actions = np.zeros((size, 3), np.float32)
        self._rewards, self._going_on = np.zeros((2, size), np.float32)
        self._priorities, self._highest, self._chance = np.zeros(size), 1.0, np.random.default_rng(seed)

    def add(
        self,
        observations: np.ndarray,
        segments: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
        ended: np.ndarray,
    ) -> None:
        """Store one decision of every flight, in place of the oldest."""
        rows, ripe = self._step(self.added), self.added - self._lookahead * self._flights
        self.observations[rows], self.segments[rows], self._actions[rows] = observations, segments, actions
        self._rewards[rows], self._going_on[rows], self._priorities[rows] = rewards, ~ended, 0
        if ripe >= 0:  # only now is its whole lookahead known
            self._priorities[self._step(ripe)] = self._highest
        self.added += self._flights

    def _step(self, first: int) -> slice:
        return slice(first % len(self._rewards), first % len(self._rewards) + self._flights)

    def draw(self, batches: int, size: int) -> np.ndarray:
        """Rows for several batches at once, since summing the priorities costs as much as a batch."""
        totals = self._priorities.cumsum()
        rows = totals.searchsorted(
            (np.arange(batches * size) + self._chance.random()) * totals[-1] / (batches * size), "right"
        )
        return self._chance.permutation(rows).reshape(batches, size)

    def batch(self, rows: np.ndarray) -> Batch:
        """The transitions in `rows`, with returns over several steps."""
        returns, onward, later = np.zeros(len(rows), np.float32), np.ones(len(rows), np.float32), rows
        for _ in range(self._lookahead):
            returns += onward * self._rewards[later]
            onward *= self._discount * self._going_on[later]
            later = (later + self._flights) % len(self._rewards)
        weights = (self._priorities[rows] ** -_CORRECTION).astype(np.float32)
        own = (self.observations[rows], self._actions[rows], self.segments[rows])
        return Batch(*own, returns, onward, self.observations[later], weights / weights.mean())

    def reprioritise(self, rows: np.ndarray, errors: np.ndarray) -> None:
        """Set how often `rows` are drawn, from the critic's `errors` on them."""
        self._priorities[rows] = priorities = (np.abs(errors) + _LEAST_ERROR) ** _PRIORITY
        self._highest = float(np.quantile(priorities, _NEW_QUANTILE))
