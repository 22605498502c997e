"""Change the observation and the reward. As a command:

hetenv bench --env own_observation.py:make --agents own_observation.py:Dodger,straight
"""

import gymnasium as gym
import numpy as np

import benchmarks
import hetenv  # noqa: F401 (registers the environments)


class RiskOnly(gym.Wrapper):
    """Observes nothing but the risk score, and is rewarded for keeping it low."""

    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gym.spaces.Box(0, 1, (1,))

    def reset(self, **keywords):
        _, info = self.env.reset(**keywords)
        return np.float32([info["risk"]]), info

    def step(self, action):
        _, reward, terminated, truncated, info = self.env.step(action)
        return np.float32([info["risk"]]), reward - 0.01 * info["risk"], terminated, truncated, info


def last_second(env):
    return gym.wrappers.FrameStackObservation(env, 10)


def make(**settings):
    return last_second(RiskOnly(gym.make("hetenv/Inspection-v1", **settings)))


class Dodger:
    """Climbs while the risk is higher than a second ago."""

    def act(self, observation):
        return np.array([0.95, 0, 0.2 if observation[-1, 0] > observation[0, 0] else 0])


if __name__ == "__main__":
    wrappers = [RiskOnly, last_second]
    results = benchmarks.evaluate([Dodger, "straight"], "Inspection-v1", wrappers=wrappers, episodes=10, jobs=2)
    print(results.table(full=True))
