"""A world with some number of flights in it: all that the single and the vector environment know of a task."""

import abc
import copy
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from gymnasium import error, spaces

from hetenv import cache
from hetenv.core.entries import GRID_SIDE, with_state
from hetenv.core.episodes import UNSTARTED, next_number
from hetenv.jit.maths import GOLDEN
from hetenv.jit.pinned import Pinned

Observation = Any  # an array, or a dict of them


class Kernels(NamedTuple):
    """Each takes the pinned world first."""

    step: Any  # (index, *action) → outcome, reward, cost, risk
    begin_next: Any  # (index) → risk
    step_all: Any  # a member of a `ThreadPool`
    restart_finished: Any


class BoundEnv(abc.ABC):
    """An environment that holds on to machine code and views of the state, for speed. A copy binds its own."""

    simulator: Any
    _bound_names: ClassVar[tuple[str, ...]]

    @property
    def flight_states(self) -> np.ndarray:
        """The true state of every UAV: a read-only structured array that each step updates in place.

        It is for logs, measures and pictures, not for agents. Its fields are in SI units; all tasks have `x`, `y`, `z`,
        `step`, `scenario`, `outcome`, and the last step's `reward`, `cost` and `risk`.
        """
        return cache.frozen(self.simulator.state.flights)

    @property
    def readings(self) -> np.ndarray:
        """The `vector` observation of every UAV before it is scaled: read-only records with a field per entry."""
        return cache.frozen(self.simulator.state.readings)

    def draw(self, plans: Sequence[np.ndarray] = (), agent: str = "", index: int = 0) -> np.ndarray:
        """A picture of flight `index`, (544, 960, 3) uint8, with an agent's name and its `plans`, (points, 3) m."""
        return self.simulator.viewer.draw(index, plans, agent)

    @abc.abstractmethod
    def _bind(self) -> None:
        """Set the attributes in `_bound_names`."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._bound_names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()


class Simulator(abc.ABC):
    """`world.state` holds all that changes: `flights` with their `stream`, `actions`, `results` and `repeat`."""

    kernels: ClassVar[Kernels]
    term_names: tuple[str, ...]  # of the reward
    settings: Any

    def _attach(self, world: Any) -> None:
        self.world, self.state, self.pinned = world, world.state, Pinned(world)
        self.address, self.streams = self.pinned.address, world.state.flights["stream"]
        self._begin_next = self.pinned.entry_point(self.kernels.begin_next, 0)
        self._viewer: Any = None

    def _seed_by_chance(self) -> None:
        self.streams[:] = np.frombuffer(secrets.token_bytes(8 * len(self.streams)), np.uint64)

    def _with_state(self, state: Any) -> Any:
        return with_state(self.world, state)

    @abc.abstractmethod
    def _begin(self, index: int, number: int, options: Mapping[str, Any]) -> float:
        """Start what `options` ask for; what they leave open is as in scenario `number`. Returns the risk score."""

    @abc.abstractmethod
    def _new_viewer(self) -> Any: ...

    @abc.abstractmethod
    def observer(self, which: int | slice) -> Callable[[], Observation]:
        """A function that returns a fresh copy of the observation of one flight, or of a batch."""

    @abc.abstractmethod
    def observation_space(self) -> spaces.Space:
        """Of one flight."""

    def take_terms(self) -> dict[str, np.ndarray]:
        """Each term of the reward since the last call, per flight, under its key in `info`; none unless asked for."""
        totals = self.state.terms
        taken = {f"reward_{name}": totals[:, column].copy() for column, name in enumerate(self.term_names)}
        totals[:] = 0
        return taken if len(totals) else {}

    def _flat_observer(self, which: int | slice) -> Callable[[], Observation]:
        """Of the forms `vector` and `grid`."""
        vector = self.state.vector[which]
        if self.settings.observation == "vector":
            return vector.copy
        grid = self.state.grid.reshape(-1, GRID_SIDE, GRID_SIDE, 1)[which]
        return lambda: {"grid": grid.copy(), "state": vector.copy()}

    def reset(self, index: int, seed: int | None, options: Mapping[str, Any] | None) -> float:
        """Start the flight's next episode and return its risk score. Bad options change nothing."""
        stream = self.streams[index]
        if seed is not None:
            self.streams[index] = seed * 0xD1342543DE82EF95 % 2**64  # so that no two seeds' episodes line up
        if not options:
            return self._begin_next(self.address, index)
        try:
            with np.errstate(over="ignore"):
                number = int(next_number(self.streams[index]))
            risk = self._begin(index, number, options)
        except Exception:
            self.streams[index] = stream
            raise
        self.streams[index : index + 1] += GOLDEN
        return risk

    @property
    def viewer(self) -> Any:
        """What draws the flights; made on first use."""
        if (self.state.results["outcome"] == UNSTARTED).any():
            raise error.ResetNeeded("Call reset() before render().")
        self._viewer = self._viewer or self._new_viewer()
        return self._viewer

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._attach(self._with_state(copy.deepcopy(self.state, memo)))
        return twin
