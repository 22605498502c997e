"""The environments of a policy that chooses among motion primitives."""

import dataclasses
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorWrapper
from gymnasium.vector.utils import batch_space

from hetenv.core.entries import batched
from planners.primitives.chooser import Chooser
from planners.primitives.layout import WIDTH
from planners.primitives.library import COUNT


class ChoosingEnvs(VectorWrapper):
    """A vector environment with the `scene` observation, as such a policy has it: features in, a primitive out."""

    def __init__(self, envs: Any) -> None:
        super().__init__(envs)
        self.settings, self.flight_states = envs.settings, envs.flight_states
        self._chooser = Chooser(getattr(envs.simulator, "each", [envs.settings]), envs.ground_map, envs.num_envs)
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (WIDTH,))
        self.single_action_space = spaces.Discrete(COUNT)
        self.observation_space = batched(self.single_observation_space, envs.num_envs)
        self.action_space = batch_space(self.single_action_space, envs.num_envs)

    def reset(self, **arguments: Any) -> tuple[np.ndarray, dict[str, Any]]:
        """The first features, and the info."""
        observations, info = self.env.reset(**arguments)
        return self._chooser.features(observations), info

    def step(self, actions: Any) -> Any:
        """Fly each chosen primitive's first action. No episode is truncated, so `final_obs` is never needed."""
        observations, *outcome, info = self.env.step(self._chooser.actions(np.asarray(actions, int)))
        features = self._chooser.features(observations)
        return features, *outcome, info | {"final_obs": features}


def choosing_spec(spec: EnvSpec) -> EnvSpec:
    """One from which `gym.make_vec` makes the `ChoosingEnvs` of `spec`."""

    def make(**keywords: Any) -> Any:
        return ChoosingEnvs(gymnasium.make_vec(spec, **keywords))

    return dataclasses.replace(spec, vector_entry_point=make)
