"""Find driving styles with a Gaussian mixture (Eq. 2–3) and teach them to LightGBM (Eq. 4)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from sklearn.mixture import GaussianMixture

from hetenv import cache
from hetenv.forecasting.styles import FEATURES, Evidence, Forest, windows
from hetenv.traffic.car_following import STYLES
from hetenv.traffic.recording import Recording, Split
from hetenv.traffic.samples import TrafficError

STRIDE = 15  # frames between windows, as in the paper
CANDIDATES = range(2, 9)
_FEWEST, _MOST = 60, 20_000  # windows
_RESTARTS, _LEAST_VARIANCE = 5, 1e-3  # of the mixture with three styles; of any cluster, standardised
_ROUNDS = 30  # of boosting
# A cluster's aggressiveness is the mean of its standardised features, with spacing counted against it.
_AGGRESSIVENESS = np.array([-1.0 if name == "spacing" else 1.0 for name in FEATURES]) / len(FEATURES)


class StyleData(NamedTuple):
    """Windows to cluster: their (windows, 6) features, and a number for the vehicle of each."""

    features: np.ndarray
    vehicle: np.ndarray


class Clusters(NamedTuple):
    """Each window's style and standardised features, the BIC by number of clusters, and each style's score."""

    labels: np.ndarray  # indices into STYLES
    standardised: np.ndarray
    bic: dict[int, float]
    aggressiveness: list[float]


def style_data(recordings: Sequence[Recording], split: Split, evidence: Evidence = "window") -> StyleData:
    """The `typical` windows. Without a leader, spacing is a placeholder and would form a cluster of its own."""
    features, vehicles = [], []
    for number, recording in enumerate(recordings):
        found = windows(recording, STRIDE, evidence)
        kept = found.typical & np.isin(recording.seen_frames.of_rows()[found.row], recording.frames(split))
        features.append(found.features[kept])
        vehicles.append(recording.seen.id[found.row[kept]].astype(np.int64) * len(recordings) + number)
    count = sum(map(len, vehicles))
    if count < _FEWEST:
        which = "behind a leader" if evidence == "window" else "of tracks that have lasted 10 s"
        raise TrafficError(f"Styles need {_FEWEST} windows of 3 s {which}, and the {split} split has {count}.")
    every = count // _MOST + 1
    return StyleData(np.concatenate(features)[::every], np.concatenate(vehicles)[::every])


def cluster(features: np.ndarray, seed: int, candidates: Sequence[int] = CANDIDATES) -> Clusters:
    """Three styles, whichever of the `candidates` the BIC prefers: the rule base and the drivers are built on three."""
    standardised = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-6)
    mixtures = {
        count: GaussianMixture(
            count, n_init=_RESTARTS if count == len(STYLES) else 1, reg_covar=_LEAST_VARIANCE, random_state=seed
        ).fit(standardised)
        for count in candidates
    }
    mixture = mixtures[len(STYLES)]
    score = mixture.means_ @ _AGGRESSIVENESS
    labels = np.argsort(np.argsort(score))[mixture.predict(standardised)]
    bic = {count: float(fitted.bic(standardised)) for count, fitted in mixtures.items()}
    return Clusters(labels, standardised, bic, np.sort(score).tolist())


def train_classifier(features: np.ndarray, labels: np.ndarray, seed: int) -> lightgbm.Booster:
    """Classes are weighted equally, in place of the paper's resampling."""
    weights = len(labels) / len(STYLES) / np.bincount(labels, minlength=len(STYLES))[labels]
    settings = {"objective": "multiclass", "num_class": len(STYLES), "num_leaves": 12, "learning_rate": 0.3}
    quiet = {"num_threads": 1, "seed": seed, "deterministic": True, "verbosity": -1}  # threads would hang a later fork
    data = lightgbm.Dataset(features, labels, weight=weights)
    return lightgbm.train({**settings, "lambda_l2": 1.0, **quiet}, data, num_boost_round=_ROUNDS)


def as_forest(booster: lightgbm.Booster) -> Forest:
    """The trees of a classifier as arrays, which need no LightGBM to be read."""
    splits: list[list[float]] = []
    leaves: list[float] = []

    def add(node: Any) -> int:
        if "leaf_value" in node:
            leaves.append(node["leaf_value"])
            return -len(leaves)
        number = len(splits)
        splits.append([node["split_feature"], node["threshold"]])
        splits[number] += [add(node["left_child"]), add(node["right_child"])]
        return number

    roots = np.array([add(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]], np.int32)
    feature, threshold, left, right = np.array(splits).reshape(-1, 4).T
    arrays = (
        roots,
        feature.astype(np.int32),
        threshold,
        left.astype(np.int32),
        right.astype(np.int32),
        np.array(leaves),
    )
    return Forest(*map(cache.frozen, arrays))
