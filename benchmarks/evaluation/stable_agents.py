"""Users' own Stable-Baselines3 models as agents."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from hetenv.extras import needs


class StableAgent:
    """A model as an agent: it acts without exploration, and sees observations as it did in training.

    Args:
        policy: Anything with Stable-Baselines3's `predict(observation, state, episode_start, deterministic)`.
        normaliser: The `VecNormalize` of its training, if it had one.
    """

    def __init__(self, policy: Any, normaliser: Any = None) -> None:
        self._policy, self._statistics = policy, normaliser.obs_rms if normaliser and normaliser.norm_obs else None
        self._limits = normaliser and (normaliser.epsilon, normaliser.clip_obs)
        self._space = getattr(policy, "observation_space", None)
        self.observes = spaces.flatdim(self._space) if self._space else None  # how many numbers
        self._frames: Any = None  # the stack of recent observations
        keys = self._space.keys() if isinstance(self._space, spaces.Dict) else ()
        guess = "grid" if "grid" in keys else "scene" if "uav" in keys else "vector" if self._space else None
        self.observation = getattr(policy, "observation", guess)
        self.reset()

    @classmethod
    def of(cls, model: Any) -> "StableAgent":
        """From a model in memory. Only its policy is kept, unless it has a `predict` of its own."""
        is_usual = getattr(model.predict, "__qualname__", "") == "BaseAlgorithm.predict"
        return cls(model.policy if is_usual else model, getattr(model, "get_vec_normalize_env", lambda: None)())

    @classmethod
    def load(cls, path: Path, normalize: str | None = None) -> "StableAgent":
        """Both files are pickles, which run code: load only your own."""
        with needs("learn"):
            from stable_baselines3.common.save_util import load_from_zip_file

        data, parameters, _ = load_from_zip_file(path, device="cpu")
        if not data or "policy_class" not in data:
            raise ValueError(f"{path} is not a model that Stable-Baselines3 saved.")
        options = data["policy_kwargs"] | ({"use_sde": True} if data.get("use_sde") else {})
        policy = data["policy_class"](data["observation_space"], data["action_space"], lambda _: 0.0, **options)
        policy.load_state_dict(parameters["policy"])
        return cls(policy, pickle.loads(Path(normalize).read_bytes()) if normalize else None)

    def fitted_to(self, space: Any) -> "StableAgent":
        """Prepare for an environment's observation space. A model that observes several of it had `VecFrameStack`."""
        given = spaces.flatdim(space)
        own = self.observes or given
        if own == given:
            return self
        if own % given == 0:
            from stable_baselines3.common.vec_env.stacked_observations import StackedObservations

            for order in (None, "first", "last"):
                self._frames = StackedObservations(1, own // given, space, order)
                if _shapes(self._frames.stacked_observation_space) == _shapes(self._space):
                    return self
        raise ValueError(
            f"The model observes {own} numbers, and this environment gives {given}. "
            "Give `evaluate` the settings and `wrappers` that it was trained with."
        )

    def reset(self) -> None:
        """Forget the stacked frames and the recurrent state."""
        self._state, self._is_first = None, True

    def _normalised(self, values: Any, statistics: Any) -> Any:
        """Unchanged unless the statistics have its shape, which tells whether they were taken before stacking."""
        if isinstance(statistics, dict):
            return values | {key: self._normalised(values[key], own) for key, own in statistics.items()}
        if statistics is None or statistics.mean.shape != np.shape(values):
            return values
        epsilon, most = self._limits
        return np.clip((values - statistics.mean) / np.sqrt(statistics.var + epsilon), -most, most).astype(np.float32)

    def _stacked(self, frames: Any, observation: Any) -> Any:
        is_dict = isinstance(observation, dict)
        batch = {key: part[None] for key, part in observation.items()} if is_dict else observation[None]
        stacked = frames.reset(batch) if self._is_first else frames.update(batch, np.zeros(1, bool), [{}])[0]
        return {key: part[0] for key, part in stacked.items()} if is_dict else stacked[0]

    def act(self, observation: Any) -> np.ndarray:
        """The action for one observation."""
        seen = self._normalised(observation, self._statistics)
        if self._frames:
            seen = self._normalised(self._stacked(self._frames, seen), self._statistics)
        action, self._state = self._policy.predict(
            seen, state=self._state, episode_start=np.array([self._is_first]), deterministic=True
        )
        self._is_first = False
        return action


def _shapes(space: Any) -> Any:
    return {key: part.shape for key, part in space.items()} if isinstance(space, spaces.Dict) else space.shape
