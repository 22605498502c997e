"""Users' own Stable-Baselines3 models as agents."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from hetenv.extras import needs


class StableAgent:
    """Acts without exploration, and normalises observations as `normaliser`, a `VecNormalize`, did in training."""

    def __init__(self, policy: Any, normaliser: Any = None) -> None:
        self._policy, self._statistics = policy, normaliser.obs_rms if normaliser and normaliser.norm_obs else None
        self._limits = normaliser and (normaliser.epsilon, normaliser.clip_obs)
        keys = policy.observation_space.keys() if isinstance(policy.observation_space, spaces.Dict) else ()
        self.observation = "grid" if "grid" in keys else "scene" if keys else "vector"

    @classmethod
    def of(cls, model: Any) -> "StableAgent":
        return cls(model.policy, model.get_vec_normalize_env())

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

    def fitted_to(self, space: spaces.Space) -> "StableAgent":
        own = self._policy.observation_space
        if spaces.flatdim(own) != spaces.flatdim(space):
            raise ValueError(
                f"The model observes {spaces.flatdim(own)} numbers, and this environment gives {spaces.flatdim(space)}."
            )
        return self

    def reset(self) -> None:
        self._memory = None

    def _normalised(self, values: np.ndarray, statistics: Any) -> np.ndarray:
        epsilon, most = self._limits
        return np.clip((values - statistics.mean) / np.sqrt(statistics.var + epsilon), -most, most).astype(np.float32)

    def act(self, observation: Any) -> np.ndarray:
        if isinstance(self._statistics, dict):
            seen = observation | {key: self._normalised(observation[key], own) for key, own in self._statistics.items()}
        else:
            seen = self._normalised(observation, self._statistics) if self._statistics else observation
        action, self._memory = self._policy.predict(seen, self._memory, deterministic=True)
        return action
