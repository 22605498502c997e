"""The paper's Se: how much an encoder compresses, times how much it keeps of what `astar`'s decisions depend on."""

from typing import Any

import numpy as np
import torch
from sklearn.linear_model import RidgeClassifier

_SAMPLES, _LEVEL = 20_000, 0.15  # an action under this counts as straight on


def compression(encoder: Any, observations: np.ndarray, actions: np.ndarray) -> dict[str, float]:
    """A decision is one of nine: left, straight or right, by down, level or up. A linear probe recovers it.

    Retention is the probe's accuracy on the compressed state over that on the raw one. Se counts it as 1 at most.
    """
    known = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(actions[:, 0])))[:_SAMPLES]
    decisions, half = np.digitize(actions[known, 1:], (-_LEVEL, _LEVEL)) @ (3, 1), len(known) // 2
    with torch.no_grad():
        raw = torch.from_numpy(observations[known]).float()
        states = (encoder.standardised(raw).numpy(), torch.cat([encoder(part) for part in raw.split(512)]).numpy())
    accuracies = [RidgeClassifier(10).fit(s[:half], decisions[:half]).score(s[half:], decisions[half:]) for s in states]
    retention, saved = accuracies[1] / accuracies[0], 1 - states[1].shape[1] / states[0].shape[1]
    return {"retention": round(retention, 4), "compression": round(saved * min(retention, 1), 4)}
