"""The environments of a course as one Stable-Baselines3 `VecEnv`, with a price on cost."""

import itertools
from typing import Any

import numpy as np

from benchmarks.training.course import Course, charge
from hetenv.sb3 import NativeVecEnv, VecEnv


class Arena(NativeVecEnv):
    """`price` times the course's `charge` is taken from the environments' reward. It may change at any time."""

    def __init__(self, course: Course, count: int) -> None:
        self.parts = [
            NativeVecEnv(task.vector_id, task.batch(count // len(course.fit)), repeat=course.repeat, **task.keywords)
            for task in course.fit
        ]
        ends = list(itertools.accumulate(part.num_envs for part in self.parts))
        self._spans = [slice(end - part.num_envs, end) for part, end in zip(self.parts, ends, strict=True)]
        self.envs, self.price = self.parts[0].envs, 0.0
        self._stakes = np.repeat(course.stakes, [part.num_envs for part in self.parts])
        VecEnv.__init__(self, ends[-1], self.parts[0].observation_space, self.parts[0].action_space)

    def seed(self, seed: int | None = None) -> Any:
        """So that no two training seeds share an environment's seed."""
        return [part.seed(((seed or 0) << 32) + span.start) for part, span in zip(self.parts, self._spans, strict=True)]

    def reset(self) -> np.ndarray:
        return np.concatenate([part.reset() for part in self.parts])

    def step_wait(self) -> Any:
        steps = [part.step(self._actions[span]) for part, span in zip(self.parts, self._spans, strict=True)]
        observations, rewards, ended = (np.concatenate([step[column] for step in steps]) for column in range(3))
        infos = [info for step in steps for info in step[3]]
        failed = np.zeros(self.num_envs)
        for index in np.flatnonzero(ended).tolist():
            failed[index] = infos[index]["outcome"] in ("deadline", "collision")
        rewards -= self.price * charge(np.concatenate([part.costs for part in self.parts]), failed, self._stakes)
        return observations, rewards, ended, infos
