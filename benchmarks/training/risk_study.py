"""Fuzzy risk against the real chance of a strike: states to compare them on, and fitting the one to the other."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from scipy.stats import rankdata, spearmanr

from hetenv.core.episodes import FLYING
from hetenv.risk import fuzzy
from hetenv.risk.features import Features
from hetenv.risk.rules import RuleBase, principled
from hetenv.traffic.recording import DT, Recording, Split
from hetenv.traffic.samples import TrafficError

_ENVS, _EVERY = 128, 10  # flights at once, and steps between the states that are kept
_MISSIONS = ("Inspection", "Inspection", "Inspection", "Delivery", "Emergency")
_PEAK_QUANTILES = (0.01, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.97)  # of a feature, tried as the peaks of its sets
_LEAST_GAP = 1e-3  # between two peaks


class States(NamedTuple):
    """States of flight: the risk model's features, and the true chance of a strike there."""

    features: np.ndarray  # (states, 6)
    chance: np.ndarray  # of a strike


def states(recording: Recording, split: Split, flights: int = 4, seed: int = 0) -> States:
    """From flights of all three missions that follow their route at random lanes, heights and speeds."""
    random, kept = np.random.default_rng(seed), []
    for mission in _MISSIONS * flights:
        try:
            envs: Any = gymnasium.make_vec(f"hetenv/{mission}-v1", _ENVS, version=0, traffic=recording, split=split)
        except TrafficError:
            if mission == _MISSIONS[0]:
                raise
            continue
        envs.reset(seed=int(random.integers(2**62)))
        flights_now, readings, flying = envs.flight_states, envs.readings, np.ones(_ENVS, bool)
        lane, height, pace = random.uniform((-7, 50, 0.75), (7, 120, 1), (_ENVS, 3)).T
        for step in itertools.count(1):
            offset = np.c_[readings["waypoint_dx"], readings["waypoint_dy"] + lane * (mission != "Delivery")]
            offset[:, 0] = np.maximum(offset[:, 0], 40) if mission == "Inspection" else offset[:, 0]
            heading = offset / np.maximum(np.hypot(*offset.T), 40)[:, None]
            envs.step(np.c_[pace[:, None] * heading, (height - flights_now["z"]) / 3])
            flying &= flights_now["outcome"] == FLYING
            if not flying.any():
                break
            if step % _EVERY == 0:
                kept.append(
                    np.column_stack([*(readings[name] for name in Features._fields), flights_now["cost"] / DT])[flying]
                )
    table = np.concatenate(kept)
    return States(table[:, :-1], table[:, -1])


def rank_correlation(rules: RuleBase, data: States) -> float:
    """Spearman's, between the score and the chance of a strike."""
    return float(spearmanr(fuzzy.scores(rules.engine(), data.features), data.chance).statistic)


def _levels(peaks: np.ndarray, features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each rule concludes the mean target where it fires. Where it seldom does, that leans on the sets' own effects."""
    sets = [
        np.stack([np.interp(column, p, row) for row in np.eye(fuzzy.SETS)], 1)
        for column, p in zip(features.T, peaks, strict=True)
    ]
    design = np.concatenate(sets, axis=1)
    effects = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ (targets - 0.5))
    prior = 0.5 + np.sum(np.meshgrid(*effects.reshape(fuzzy.INPUTS, -1), indexing="ij"), axis=0)
    first, second = (np.einsum("na,nb,nc->nabc", *half).reshape(len(targets), -1) for half in (sets[:3], sets[3:]))
    gram, levels = first.T @ second + 20, prior.reshape(first.shape[1], -1)
    for _ in range(8):
        misses = targets - ((first @ levels) * second).sum(axis=1)
        levels = levels + (first.T @ (second * misses[:, None]) + 20 * (prior.reshape(levels.shape) - levels)) / gram
    return np.asarray(
        np.clip(np.rint(levels * (fuzzy.LEVELS - 1)), 0, fuzzy.LEVELS - 1).astype(int).reshape(prior.shape)
    )


def learn_rules(data: Sequence[States]) -> RuleBase:
    """Fit the sets' peaks by coordinate search, and the rules to the rank of the chance of a strike."""
    pooled = States(*map(np.concatenate, zip(*data, strict=True)))
    some = States(*(column[:: len(pooled.chance) // 40_000 + 1] for column in pooled))
    targets = rankdata(some.chance) / len(some.chance)

    def fitted(peaks: np.ndarray) -> tuple[float, RuleBase]:
        rules = RuleBase(peaks, _levels(peaks, some.features, targets))
        return rank_correlation(rules, some), rules

    best = fitted(principled().peaks)
    for _, (index, name), peak in itertools.product(range(2), enumerate(Features._fields), range(fuzzy.SETS)):
        quantiles = np.quantile(some.features[:, index], _PEAK_QUANTILES)
        for value in () if name == "style" else quantiles:  # the styles are labels
            peaks = best[1].peaks.copy()
            peaks[index, peak] = float(f"{value:.2g}")
            if (np.diff(peaks[index]) > _LEAST_GAP).all():
                best = max(best, fitted(peaks), key=lambda candidate: candidate[0])
    return best[1]
