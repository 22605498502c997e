"""The 130 scenarios: starts of an inspection on the test split, picked so that they cover the risk classes."""

from typing import Any, NamedTuple

import gymnasium
import numpy as np

from hetenv.traffic.recording import Recording
from planners.sampling.adaptation import HIGH_RISK, LOW_RISK

LEVELS = ("low", "medium", "high")
PAPER_COUNTS = (26, 60, 44)  # its shares of 130
_POOL = 30_000


class Scenarios(NamedTuple):
    """The numbers of the chosen scenarios, and the risk score of each."""

    numbers: np.ndarray
    risks: np.ndarray
    pool: np.ndarray  # the risk scores of all that they were picked from

    @property
    def levels(self) -> np.ndarray:
        """Each scenario's level of risk, as `level_of` gives it."""
        return level_of(self.risks)


def level_of(risks: np.ndarray) -> np.ndarray:
    """0, 1 or 2 for each risk score: low, medium or high."""
    return np.digitize(risks, (LOW_RISK, HIGH_RISK))


def inspection(recording: Recording, observation: str) -> Any:
    """The paper's mission over the test split, with this form of the observation."""
    return gymnasium.make("hetenv/Inspection-v1", version=0, traffic=recording, split="test", observation=observation)


def covering_scenarios(recording: Recording) -> Scenarios:
    """The first of each class, in the paper's shares. What a class lacks is made up by the scores nearest to it."""
    env = inspection(recording, "vector")
    pool = np.array([env.reset(options={"scenario": number})[1]["risk"] for number in range(_POOL)])
    chosen: list[int] = []
    for level in (2, 0, 1):
        lowest, highest = (0, LOW_RISK, HIGH_RISK, 1)[level : level + 2]
        outside = np.maximum(lowest - pool, pool - highest).clip(0)
        outside[chosen] = np.inf
        chosen += np.argsort(outside, kind="stable")[: PAPER_COUNTS[level]].tolist()
    return Scenarios(np.array(chosen), pool[chosen], pool)
