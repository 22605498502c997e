"""Stable-Baselines3's algorithms as learners."""

import copy
from typing import Any

import numpy as np

from benchmarks.training.scorer import Greedy, ScoringPolicy
from benchmarks.training.setup import TrainingSetup
from benchmarks.training.vec_env import TrainingVecEnv
from hetenv.extras import needs
from planners.primitives.layout import VERSION, WIDTH

with needs("learn"):
    import stable_baselines3 as sb3
    import torch
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
    from stable_baselines3.common.vec_env import VecNormalize

_DISCOUNT, _CLIP = 0.97, 5.0
_ON_POLICY = {"n_steps": 32, "n_epochs": 2, "target_kl": 0.05}
_OFF_POLICY = {"buffer_size": 500_000, "batch_size": 256, "gradient_steps": 4, "tau": 0.05}
_CHOOSING = {"n_steps": 32, "n_epochs": 2, "batch_size": 256, "gae_lambda": 0.85, "ent_coef": 0.002}
_CHOOSING_DISCOUNT = 0.998  # with less, it puts a crossing off
_ACTION_DECAY = 0.02
_TERRAIN_DISCOUNT = 0.92  # off policy, where a short horizon makes the effect of one action stand out
_WARM_UP = 30_000  # decisions before an off-policy learner's first update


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


def _keep_unsaturated(layer: Any, inputs: Any, output: Any) -> None:
    """An actor that follows its untrained critic runs into the flat ends of its tanh, and never learns again."""
    if output.requires_grad:
        output.register_hook(lambda gradient: gradient + _ACTION_DECAY * output.detach() / len(output))


class StableLearner:
    """The `Learner` for Stable-Baselines3's PPO, SAC, TD3 and DDPG."""

    def __init__(self, algorithm: str, setup: TrainingSetup, seed: int, device: Any) -> None:
        setup = setup.without("obstacles")  # a perceptron learns faster from the terrain's fan of rays alone
        self._algorithm, self._inputs, self._done = algorithm, setup.inputs, 0.0
        self.vec_env = TrainingVecEnv(setup, 512 if algorithm == "ppo" else 128)
        self._normaliser = VecNormalize(
            self.vec_env, norm_reward=algorithm == "ppo", clip_obs=_CLIP, gamma=_DISCOUNT, epsilon=1e-4
        )
        terrain = setup.fit[0].kind == "terrain"
        self._clips = terrain and algorithm != "ppo"
        discount = _TERRAIN_DISCOUNT if self._clips else _DISCOUNT
        own: dict[str, Any] = {"policy_kwargs": {"net_arch": [128, 128]}}
        if algorithm == "ppo":
            own |= _ON_POLICY | {"batch_size": 4 * self.vec_env.num_envs, "gae_lambda": setup.trace}
            own["policy_kwargs"] |= {"activation_fn": torch.nn.SiLU}
        else:
            own |= _OFF_POLICY | {"learning_starts": 0}
            own |= {"ent_coef": "auto_0.02", "target_entropy": -6.0} if algorithm == "sac" else {}
            if terrain or algorithm != "sac":  # noise that lasts, since speed is a sum of actions there
                own["action_noise"] = OrnsteinUhlenbeckActionNoise(np.zeros(3), np.array([0.3, 0.15, 0.15]), 0.2, 1.0)
        own["policy_kwargs"]["optimizer_kwargs"] = {"fused": True, "eps": 1e-5}
        self.model = getattr(sb3, algorithm.upper())(
            "MlpPolicy", self._normaliser, self._rate, gamma=discount, seed=seed, device=device, **own
        )
        if algorithm == "ppo":
            self.model.policy.action_net.bias.data.copy_(torch.tensor(setup.usual_action))
            self.model.policy.log_std.data.copy_(torch.tensor(setup.action_spread).log())
        else:
            for actor in (self.model.actor, getattr(self.model, "actor_target", self.model.actor)):
                last = actor.mu if algorithm == "sac" else actor.mu[-2]
                last.weight.data *= 0.1
                last.register_forward_hook(_keep_unsaturated)
                last.bias.data.copy_(torch.tensor(setup.usual_action).atanh())
        self.model.set_logger(Logger(None, []))
        self._set_progress(0.0)
        self._warm_up()

    def _set_progress(self, done: float) -> None:
        self._done = done
        if self._clips:  # at first a collision's full penalty teaches only to stand still
            self.vec_env.least_reward = -2 - 16 * max(done - 0.1, 0)

    def _rate(self, _: float) -> float:
        return (1.5e-3 if self._algorithm == "ppo" else 1e-3) * (1.02 - self._done)

    def advance(self, done: float) -> int:
        """Fly and learn briefly, with the share `done` of the budget spent. Returns the decisions taken."""
        self._set_progress(done)
        before = self.model.num_timesteps
        self.model.learn(self.vec_env.num_envs * 32, log_interval=None, reset_num_timesteps=False)
        return int(self.model.num_timesteps - before)

    def policy(self) -> Any:
        """A copy of the policy without exploration, as a torch module on the CPU."""
        policy = self.model.policy
        if self._algorithm == "ppo":
            layers = [policy.mlp_extractor.policy_net, policy.action_net]
        elif self._algorithm == "sac":
            layers = [policy.actor.latent_pi, policy.actor.mu, torch.nn.Tanh()]
        else:
            layers = [policy.actor.mu]
        return _Normalised(copy.deepcopy(torch.nn.Sequential(*layers)).cpu(), self._normaliser.obs_rms, self._inputs)

    def state(self) -> dict[str, Any]:
        """The parameters and the normalising statistics, for a checkpoint."""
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
        self._normaliser.training = False
        self._warm_up()
        self._normaliser.training = True

    def _warm_up(self) -> None:
        """Fill a replay buffer with the policy's own flights: random actions teach only that moving is dangerous."""
        if self._algorithm != "ppo":
            updates, self.model.gradient_steps = self.model.gradient_steps, 0
            self.model.learn(_WARM_UP, log_interval=None)
            self.model.gradient_steps = updates

    def facts(self, policy: Any) -> dict[str, Any]:
        """The version of Stable-Baselines3."""
        return {"stable_baselines3": sb3.__version__}

    def _statistics(self) -> list[Any]:
        return [self._normaliser.obs_rms, self._normaliser.ret_rms]


class ChoosingLearner(StableLearner):
    """PPO that chooses among motion primitives. Their features need no normalising."""

    def __init__(self, setup: TrainingSetup, seed: int, device: Any) -> None:
        self._algorithm, self._clips, self._done = "ppo", False, 0.0
        self.vec_env = TrainingVecEnv(setup, 512)
        self._normaliser = VecNormalize(self.vec_env, norm_obs=False, gamma=_CHOOSING_DISCOUNT)
        own: dict[str, Any] = _CHOOSING | {"policy_kwargs": {"optimizer_kwargs": {"fused": True, "eps": 1e-5}}}
        self.model = sb3.PPO(
            ScoringPolicy, self._normaliser, self._rate, gamma=_CHOOSING_DISCOUNT, seed=seed, device=device, **own
        )
        self.model.set_logger(Logger(None, []))

    def policy(self) -> Any:
        """A copy of the policy without exploration, as a torch module on the CPU."""
        return Greedy(copy.deepcopy(self.model.policy.mlp_extractor.policy_net).cpu())

    def facts(self, policy: Any) -> dict[str, Any]:
        """The versions of Stable-Baselines3 and of the primitives, whose features take the place of the layout."""
        return super().facts(policy) | {"primitives": VERSION, "layout": [["primitives", WIDTH, -1, 1]]}

    def _statistics(self) -> list[Any]:
        return [self._normaliser.ret_rms]
