"""The environments of a setup as one Stable-Baselines3 `VecEnv`, with a price on cost."""

import itertools
from typing import Any

import numpy as np
from gymnasium import spaces

from benchmarks.training.setup import TrainingSetup, charge
from hetenv.overflight.reward import COMPLETION, PROGRESS
from hetenv.sb3 import NativeVecEnv, VecEnv


class TrainingVecEnv(NativeVecEnv):
    """Only the setup's `inputs` are observed. The trainer may change `least_reward` and these at any time:

    `price`, times the setup's `charge`, is taken from the reward. So is the share `shaping_withheld` of the reward for
    progress and completion: once discounted, that pays more for haste than any cost saves, and drowns it in noise.
    """

    def __init__(self, setup: TrainingSetup, count: int) -> None:
        self.parts = [
            NativeVecEnv(setup.spec_of(task), task.batch(share), repeat=setup.repeat, **task.keywords)
            for task, share in zip(setup.fit, map(len, np.array_split(range(count), len(setup.fit))), strict=True)
        ]
        ends = list(itertools.accumulate(part.num_envs for part in self.parts))
        self._spans = [slice(end - part.num_envs, end) for part, end in zip(self.parts, ends, strict=True)]
        self.envs, self._inputs, self.price, self.shaping_withheld = self.parts[0].envs, setup.inputs, 0.0, 0.0
        self.least_reward = -np.inf  # lower ones are raised to it
        self._cost_scales = np.repeat(setup.cost_scales, [part.num_envs for part in self.parts])
        VecEnv.__init__(self, ends[-1], spaces.Box(-1, 1, setup.inputs.shape), self.parts[0].action_space)

    def seed(self, seed: int | None = None) -> Any:
        """So that no two training seeds share an environment's seed."""
        return [part.seed(((seed or 0) << 32) + span.start) for part, span in zip(self.parts, self._spans, strict=True)]

    def reset(self) -> np.ndarray:
        """Start all flights. Returns observations of the shape (environments, inputs)."""
        return np.concatenate([part.reset() for part in self.parts]).take(self._inputs, axis=1)

    def _progress(self) -> np.ndarray:
        return np.concatenate([part.envs.flight_states["progress"] for part in self.parts])

    def step_wait(self) -> Any:
        """Stable-Baselines3's observations, rewards, ends and infos, with cost charged to the rewards."""
        before = self._progress() if self.shaping_withheld else None
        steps = [part.step(self._actions[span]) for part, span in zip(self.parts, self._spans, strict=True)]
        observations, rewards, ended = (np.concatenate([step[column] for step in steps]) for column in range(3))
        infos = [info for step in steps for info in step[3]]
        succeeded, failed = np.zeros((2, self.num_envs))
        for index in np.flatnonzero(ended).tolist():
            info = infos[index]
            info["terminal_observation"] = info["terminal_observation"][self._inputs]
            succeeded[index], failed[index] = info["is_success"], info["outcome"] in ("deadline", "collision")
        if before is not None:
            earned = np.where(
                ended, succeeded * (PROGRESS * (1 - before) + COMPLETION), PROGRESS * (self._progress() - before)
            )
            rewards -= self.shaping_withheld * earned
        rewards -= self.price * charge(np.concatenate([part.costs for part in self.parts]), failed, self._cost_scales)
        return observations.take(self._inputs, axis=1), np.maximum(rewards, self.least_reward), ended, infos
