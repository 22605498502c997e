"""Fly through a user's wrappers or subclass, and record the flight beneath them, where they cannot change it."""

import contextlib
import dataclasses
import functools
import math
import numbers
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from benchmarks.evaluation.environments import bare
from benchmarks.evaluation.episodes import FlightRecord, fly, outcome_of
from hetenv import plugins
from hetenv.core.single import SingleEnv

Wrapper = Callable[[Any], Any]  # environment → environment
Watch = Callable[[], None] | None


@dataclasses.dataclass(frozen=True)
class Wrapping:
    """How to make a user's environment: its `spec` with `keywords`, inside `wrappers`, the innermost first."""

    spec: EnvSpec
    keywords: Mapping[str, Any]
    wrappers: tuple[Wrapper, ...]

    @classmethod
    def of(cls, spec: EnvSpec, keywords: Mapping[str, Any], wrappers: Sequence[Wrapper]) -> Self:
        """The wrappers that `spec` was registered with go inside the given ones."""
        own = [functools.partial(load_env_creator(w.entry_point), **w.kwargs or {}) for w in spec.additional_wrappers]
        return cls(bare(spec), keywords, (*own, *wrappers))

    def make(self, **keywords: Any) -> Any:
        """The environment of the spec, without `wrappers`. Raises ValueError unless it is built on one of hetenv's."""
        try:
            env = gymnasium.make(self.spec, **{**self.keywords, **keywords})
        except TypeError as error:
            cause = str(error).partition(" was raised from the environment creator")[0]
            raise ValueError(f"{self.spec.id} must pass its keywords on to a hetenv environment: {cause}") from error
        if not isinstance(env.unwrapped, SingleEnv):
            raise ValueError(f"{self.spec.id} is not built on an environment of hetenv.")
        return env


class _Recorder(SingleEnv):
    """Goes between a user's class and `SingleEnv`. It starts the scenario asked for, and logs every real step."""

    wanted: Mapping[str, Any] | None = None  # the reset options, while the episode is being started
    replayed: Sequence[Any] | None = None  # actions to take in place of those given
    watch: Watch = None
    log: list[bytes]
    is_over = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self.is_over = self.wanted is None  # a wrapper that starts again has given the mission up
        result = super().reset(options=dict(self.wanted or {}))
        gymnasium.Env.reset(self, seed=seed)  # for the wrappers' `np_random`
        if not self.is_over:
            self.log = [self.flight_states.tobytes()]
        return result

    def step(self, action: Any) -> Any:
        if self.is_over:
            return super().step(action)
        result = super().step(action if self.replayed is None else self.replayed[len(self.log) - 1])
        self.log.append(self.flight_states.tobytes())
        self.is_over = result[2] or len(self.log) > len(self.replayed or self.log)
        if self.watch:
            self.watch()
        return result


@dataclasses.dataclass
class _Remembering:
    """An agent that keeps the actions of another."""

    agent: Any
    actions: list[Any] = dataclasses.field(default_factory=list)

    def reset(self) -> None:
        self.agent.reset()

    def act(self, observation: Any) -> Any:
        self.actions.append(np.array(action := self.agent.act(observation)))
        return action


class WrappedEnv:
    """A user's environment, for `episodes.fly`. `base` is the hetenv environment inside it.

    Each episode gets new wrappers, so that no result depends on which episodes a worker flew before.
    """

    def __init__(self, wrapping: Wrapping, **keywords: Any) -> None:
        self._inner, self._wrappers = wrapping.make(**keywords), wrapping.wrappers
        self.base = self._inner.unwrapped
        self.base.__class__ = type(type(self.base).__name__, (type(self.base), _Recorder), {})
        self.settings, self.spec, self.flight_states = self.base.settings, self.base.spec, self.base.flight_states
        self.airspace, self.ground_map = (getattr(self.base, name, None) for name in ("airspace", "ground_map"))
        self._env = self._wrapped()
        self.observation_space, self.action_space = self._env.observation_space, self._env.action_space
        self._check()

    def _wrapped(self) -> Any:
        env = self._inner
        for wrapper in self._wrappers:
            env = wrapper(env) if callable(wrapper) else None
            if getattr(env, "unwrapped", None) is not self.base:
                name = plugins.name_of(wrapper)
                raise ValueError(f"The wrapper {name} must be a class or function that wraps the environment it gets.")
        return env

    def _check(self) -> None:
        """Take one step, so that a faulty wrapper stops the run and is not blamed on the agents."""
        observation, declared = self.reset({"scenario": 0})[0], self.observation_space.shape
        if declared and not isinstance(observation, Mapping) and np.shape(observation) != declared:
            message = f"The wrapped observation has the shape {np.shape(observation)}, but its space says {declared}."
            warnings.warn(message, stacklevel=1)
        self.action_space.seed(0)
        self.step(self.action_space.sample())

    def reset(self, options: Mapping[str, Any]) -> tuple[Any, Any]:
        """Start the episode that `options` name, whatever the wrappers pass on."""
        self._env, self._return, self.base.wanted = self._wrapped(), 0.0, options
        try:
            observation, info = self._env.reset(seed=options.get("scenario"), options=dict(options))
        finally:
            self.base.wanted = None
        return _without_nan(observation), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Any]:
        """It terminates as soon as the flight is over or a wrapper ends the episode."""
        observation, reward, terminated, truncated, info = self._env.step(action)
        number = reward.item() if getattr(reward, "size", 0) == 1 else reward
        if not isinstance(number, numbers.Real) or not math.isfinite(number):
            found = f"{reward!r:.60}".replace("nan", "NaN")
            raise ValueError(f"The wrapped reward must be one finite number, not {found}.")
        self._return += float(number)
        return _without_nan(observation), reward, bool(terminated or truncated or self.base.is_over), False, info

    def fly(self, agent: Any, options: Mapping[str, Any], watch: Watch, timeout: float) -> FlightRecord:
        """As `episodes.fly`. The record has every real step, the wrapped return, and the outcome `truncated` if cut."""
        self.base.watch = watch
        try:
            flown = fly(self, agent, options, timeout=timeout)
        finally:
            self.base.watch = None
        states = np.frombuffer(b"".join(self.base.log), self.flight_states.dtype)
        outcome = "error" if flown.error else outcome_of(states[-1:])
        return flown._replace(states=states, outcome=outcome, wrapped_return=self._return)

    def fly_beside(self, env: Any, agent: Any, options: Mapping[str, Any], watch: Watch) -> FlightRecord:
        """Fly a built-in agent in the plain `env`, and replay its actions beneath the wrappers, for their return."""
        first = fly(env, remembering := _Remembering(agent), options, watch)
        if not (actions := remembering.actions[: len(first.states) - 1]):
            return first
        shown = _Shown(self, actions)
        self.base.replayed = actions
        try:
            again = self.fly(shown, options, None, math.inf)._replace(deciding=first.deciding)
        finally:
            self.base.replayed = None
        failed = first.error and len(again.states) == len(first.states)
        return first._replace(wrapped_return=again.wrapped_return) if failed else again


@dataclasses.dataclass
class _Shown:
    """Gives the wrappers the replayed actions. Wrappers with another action space get arbitrary ones of their own."""

    env: WrappedEnv
    actions: list[Any]

    def act(self, observation: Any) -> Any:
        base, space = self.env.base, self.env.action_space
        return self.actions[len(base.log) - 1] if space == base.action_space else space.sample()


def _without_nan(observation: Any) -> Any:
    for part in observation.values() if isinstance(observation, Mapping) else [observation]:
        with contextlib.suppress(TypeError):  # it holds something else than numbers
            if isinstance(part, np.ndarray | float) and np.isnan(part).any():
                raise ValueError("The wrapped observation holds NaN.")
    return observation
