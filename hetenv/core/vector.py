"""Many flights as a native Gymnasium vector environment."""

import abc
import numbers
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from hetenv.core.checks import action_space, checked_actions, checked_count, checked_render_mode
from hetenv.core.entries import batched
from hetenv.core.episodes import FLYING, OUTCOMES, SUCCESS, UNSTARTED
from hetenv.core.simulator import BoundEnv, Observation, Simulator
from hetenv.jit.thread_pool import ThreadPool
from hetenv.settings import unknown

MAX_ENVS, MAX_THREADS, MAX_REPEAT = 2**18, 256, 100
_OUTCOME_NAMES = np.array([OUTCOMES.get(code) for code in range(UNSTARTED)], object)
_MODES = {mode.name.lower(): mode for mode in AutoresetMode}


def _mode(wanted: AutoresetMode | str) -> AutoresetMode:
    for name, mode in _MODES.items():
        if wanted in (mode, mode.value) or str(wanted).lower() == name:
            return mode
    raise ValueError(unknown("autoreset_mode", wanted, _MODES))


def one_of(observations: Observation, index: int) -> Observation:
    """One environment's share of a batch."""
    return (
        {key: part[index] for key, part in observations.items()}
        if isinstance(observations, dict)
        else observations[index]
    )


class BatchEnv(BoundEnv, VectorEnv):
    """`num_envs` flights in one compiled call. With the same seeds it equals `SyncVectorEnv`.

    `repeat` holds each action for so many steps, or until the episode ends, and sums their rewards and costs. Other
    keyword arguments are those of the single environment.
    """

    _bound_names = ("_pool", "_observations", "_restart_finished", "_columns")

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        num_threads: int = 1,
        repeat: int = 1,
        **task: Any,
    ) -> None:
        self.num_envs = checked_count("num_envs", num_envs, MAX_ENVS)
        self.num_threads = checked_count("num_threads", num_threads, MAX_THREADS)
        self.autoreset_mode, self.render_mode = _mode(autoreset_mode), checked_render_mode(render_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.simulator = self._new_simulator(self.num_envs, checked_count("repeat", repeat, MAX_REPEAT), **task)
        self.settings = self.simulator.settings
        self.single_observation_space, self.single_action_space = self.simulator.observation_space(), action_space()
        self.observation_space = batched(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)
        self._terms: dict[str, np.ndarray] = {}  # of the last step's reward, if `info` shows them
        self._ready = False  # whether `step` may be called
        self._bind()

    @abc.abstractmethod
    def _new_simulator(self, count: int, repeat: int, **task: Any) -> Simulator: ...

    def _bind(self) -> None:
        pinned, records = self.simulator.pinned, self.simulator.state.results
        member = pinned.entry_point(self.simulator.kernels.step_all, np.zeros((1, 1), np.int64), 0, 0, 0)
        self._pool = ThreadPool(member, pinned, self.num_envs, self.num_threads)
        self._observations = self.simulator.observer(slice(None))
        self._restart_finished = pinned.entry_point(self.simulator.kernels.restart_finished)
        self._columns = {name: records[name] for name in ("reward", "cost", "risk", "outcome")}

    def _info(self, mask: np.ndarray | None = None) -> dict[str, Any]:
        cost, risk = self._columns["cost"], self._columns["risk"]
        if mask is None and not self._terms:
            return {
                "cost": cost.copy(),
                "_cost": self._everyone.copy(),
                "risk": risk.copy(),
                "_risk": self._everyone.copy(),
            }
        mask, columns = self._everyone if mask is None else mask, {"cost": cost, "risk": risk, **self._terms}
        return {key: column * mask for key, column in columns.items()} | {f"_{key}": mask.copy() for key in columns}

    def _take_terms(self) -> None:
        self._terms = self.simulator.take_terms()

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """One seed stands for seed, seed + 1, …. `options` are the single environment's, and `reset_mask`."""
        options = dict(options or {})
        mask = options.pop("reset_mask", None)
        if mask is not None and (np.shape(mask) != (self.num_envs,) or np.asarray(mask).dtype != bool):
            raise ValueError(f"reset_mask must be {self.num_envs} booleans.")
        seeds: Any = [None] * self.num_envs if seed is None else seed
        if isinstance(seed, numbers.Integral):
            super().reset(seed=int(seed))
            seeds = range(int(seed), int(seed) + self.num_envs)
        if len(seeds) != self.num_envs or any(
            s is not None and (not isinstance(s, numbers.Integral) or s < 0) for s in seeds
        ):
            raise ValueError(f"seed must be a whole number of 0 or more, or a list of {self.num_envs} of them.")
        for index in range(self.num_envs) if mask is None else np.flatnonzero(mask).tolist():
            self.simulator.reset(index, None if seeds[index] is None else int(seeds[index]), options)
        waiting = (
            self._columns["outcome"] == UNSTARTED
            if self.autoreset_mode != AutoresetMode.DISABLED
            else self._columns["outcome"]
        )
        self._ready = not waiting.any()
        self._take_terms()
        return self._observations(), self._info(None if mask is None else np.asarray(mask))

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Fly one step in every environment. `actions` has the shape (num_envs, 3)."""
        if not self._ready:
            raise gymnasium.error.ResetNeeded(
                "Call reset() before step(); with autoreset disabled, for every finished episode too."
            )
        buffer, outcomes = self.simulator.state.actions, self._columns["outcome"]
        buffer[:] = checked_actions(actions, buffer.shape)
        self._pool.run()
        if self._terms:
            self._take_terms()
        observations, rewards, info = self._observations(), self._columns["reward"].copy(), self._info()
        ended = outcomes != FLYING
        if np.count_nonzero(ended):
            ending = {
                "is_success": outcomes == SUCCESS,
                "_is_success": ended.copy(),
                "outcome": _OUTCOME_NAMES[outcomes],
                "_outcome": ended.copy(),
            }
            if self.autoreset_mode == AutoresetMode.SAME_STEP:
                final = {"final_obs": np.full(self.num_envs, None, object), "_final_obs": ended.copy()}
                for index in np.flatnonzero(ended).tolist():
                    final["final_obs"][index] = one_of(observations, index)
                ending = final | {"final_info": self._info(ended) | ending, "_final_info": ended.copy()}
                self._restart_finished(self.simulator.address)
                self._terms = {key: term * ~ended for key, term in self._terms.items()}
                observations, info = self._observations(), self._info()
            info |= ending
            self._ready = self.autoreset_mode != AutoresetMode.DISABLED
        return observations, rewards, ended, np.zeros(self.num_envs, bool), info

    def render(self) -> Any:
        """A picture of each flight; None without a `render_mode`."""
        if self.render_mode is None:
            return None
        return tuple(self.draw(index=index) for index in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        """End the helper threads."""
        self._pool.close()
