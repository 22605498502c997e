"""Stable-Baselines3's algorithms as learners."""

import copy
from typing import Any

import numpy as np

from benchmarks.training.arena import Arena
from benchmarks.training.course import Course
from hetenv.extras import needs

with needs("learn"):
    import stable_baselines3 as sb3
    import torch
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.noise import NormalActionNoise
    from stable_baselines3.common.vec_env import VecNormalize

_DISCOUNT, _CLIP = 0.97, 5.0
_ON_POLICY = {"n_steps": 32, "n_epochs": 2, "target_kl": 0.05}
_OFF_POLICY = {"buffer_size": 500_000, "batch_size": 256, "gradient_steps": 8, "tau": 0.01}
_WARM_UP = 10_000  # decisions before an off-policy learner's first update


class _Normalised(torch.nn.Module):
    """A policy's action without exploration, from the environment's own observation."""

    def __init__(self, policy: Any, statistics: Any, inputs: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("inputs", torch.tensor(inputs))
        self.policy = policy
        self.register_buffer("mean", torch.tensor(statistics.mean, dtype=torch.float32))
        self.register_buffer("factor", torch.tensor((statistics.var + 1e-4) ** -0.5, dtype=torch.float32))

    def forward(self, observation: Any) -> Any:
        return self.policy(((observation[:, self.inputs] - self.mean) * self.factor).clamp(-_CLIP, _CLIP)).clamp(-1, 1)


class StableLearner:
    def __init__(self, algorithm: str, course: Course, seed: int, device: Any) -> None:
        self._algorithm, self._inputs, self._done = algorithm, course.inputs, 0.0
        self.arena = Arena(course, 512 if algorithm == "ppo" else 64)
        self._normaliser = VecNormalize(
            self.arena, norm_reward=algorithm == "ppo", clip_obs=_CLIP, gamma=_DISCOUNT, epsilon=1e-4
        )
        own: dict[str, Any] = {"policy_kwargs": {"net_arch": [128, 128]}}
        if algorithm == "ppo":
            own |= _ON_POLICY | {"batch_size": 4 * self.arena.num_envs, "gae_lambda": course.trace}
            own["policy_kwargs"] |= {"activation_fn": torch.nn.SiLU}
        else:
            own |= _OFF_POLICY | {"learning_starts": _WARM_UP}
            if algorithm == "sac":
                own |= {"ent_coef": "auto_0.05", "target_entropy": -6.0}
            else:
                own["action_noise"] = NormalActionNoise(np.zeros(3), np.full(3, 0.2))
        own["policy_kwargs"]["optimizer_kwargs"] = {"fused": True, "eps": 1e-5}
        self.model = getattr(sb3, algorithm.upper())(
            "MlpPolicy", self._normaliser, self._rate, gamma=_DISCOUNT, seed=seed, device=device, **own
        )
        if algorithm == "ppo":
            self.model.policy.action_net.bias.data.copy_(torch.tensor(course.usual_action))
            self.model.policy.log_std.data.copy_(torch.tensor(course.action_spread).log())
        self.model.set_logger(Logger(None, []))

    def _rate(self, _: float) -> float:
        return 1.5e-3 * (1.02 - self._done)

    def advance(self, done: float) -> int:
        self._done, before = done, self.model.num_timesteps
        self.model.learn(self.arena.num_envs * 32, log_interval=None, reset_num_timesteps=False)
        return int(self.model.num_timesteps - before)

    def policy(self) -> Any:
        policy = self.model.policy
        if self._algorithm == "ppo":
            layers = [policy.mlp_extractor.policy_net, policy.action_net]
        elif self._algorithm == "sac":
            layers = [policy.actor.latent_pi, policy.actor.mu, torch.nn.Tanh()]
        else:
            layers = [policy.actor.mu]
        return _Normalised(copy.deepcopy(torch.nn.Sequential(*layers)).cpu(), self._normaliser.obs_rms, self._inputs)

    def state(self) -> dict[str, Any]:
        moments = [[np.asarray(value).tolist() for value in (s.mean, s.var, s.count)] for s in self._statistics()]
        entropy = getattr(self.model, "log_ent_coef", None)
        return {"model": self.model.get_parameters(), "moments": moments, "entropy": entropy}

    def restore(self, state: dict[str, Any]) -> None:
        """A replay buffer is not kept: the restored policy fills it again."""
        self.model.set_parameters(state["model"])
        for statistics, (mean, var, count) in zip(self._statistics(), state["moments"], strict=True):
            statistics.mean, statistics.var, statistics.count = np.array(mean), np.array(var), count
        if state["entropy"] is not None:
            self.model.log_ent_coef.data.copy_(state["entropy"])
        if self._algorithm != "ppo":
            updates, self.model.gradient_steps, self.model.learning_starts = self.model.gradient_steps, 0, 0
            self.model.learn(5 * _WARM_UP, log_interval=None)
            self.model.gradient_steps = updates

    def _statistics(self) -> list[Any]:
        return [self._normaliser.obs_rms, self._normaliser.ret_rms]
