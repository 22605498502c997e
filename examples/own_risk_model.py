"""Replace the fuzzy risk score. As a command: hetenv bench --set risk_model=own_risk_model.py:crowding"""

import gymnasium as gym
import numpy as np

import benchmarks
import hetenv  # noqa: F401 (registers the environments)


def crowding(features):
    """Scores from 0 to 1. Each of the six features is an array: see the reference for their units."""
    return (1 - np.exp(-features.density / 30)) * np.exp(-features.distance / 60)


if __name__ == "__main__":
    env = gym.make("hetenv/Inspection-v1", risk_model=crowding)  # now behind info["risk"] and the observed field
    print("Risk at the start:", env.reset(seed=0)[1]["risk"])
    print(benchmarks.evaluate(["risk-adaptive", "risk-blind"], risk_model=crowding, episodes=10, jobs=2))
