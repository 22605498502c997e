"""Section 4.2.1: driving styles."""

import itertools

import numpy as np
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from sklearn.model_selection import GroupShuffleSplit

from benchmarks.reports.pages import Block, Heading, Picture, look, panels
from benchmarks.reports.tables import Table
from benchmarks.reproduce.section import Claim, Section
from hetenv.forecasting.fitting import clusters
from hetenv.forecasting.styles import FEATURES
from hetenv.overflight.viewer import STYLE_COLOURS
from hetenv.traffic.car_following import STYLES
from hetenv.traffic.recording import Recording

_PAPER_SHARES, _PAPER_F1 = (0.343, 0.506, 0.151), (0.99, 0.97, 0.91)
_PAPER_H = {"acceleration_sd": "498.7", "inverse_ttc": "480.6"}
_LABELS = range(len(STYLES))
_LEAST_EXPLAINED, _LEAST_EFFECT, _LEAST_ACCURACY = 0.75, 0.7, 0.93  # for the claims to hold


def _effect(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Mann–Whitney's effect size r = |z| / √n, and its p."""
    test, n, m = stats.mannwhitneyu(first, second), len(first), len(second)
    return abs(test.statistic - n * m / 2) / np.sqrt(n * m * (n + m + 1) / 12) / np.sqrt(n + m), test.pvalue


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


@look()
def _picture(found: clusters.Clusters, projected: np.ndarray, confusion: np.ndarray) -> Picture:
    figure, (curve, cloud, matrix) = panels(1, 3, 3.2)
    curve.plot(list(found.bic), list(found.bic.values()), "o-")
    curve.set(title="BIC", xlabel="Clusters")
    for label in _LABELS:
        cloud.plot(
            *projected[found.labels == label].T,
            ".",
            markersize=2,
            alpha=0.4,
            color=STYLE_COLOURS[label],
            label=STYLES[label],
        )
    cloud.set(title="Principal components", xlabel="PC1", ylabel="PC2")
    cloud.legend(markerscale=5)
    matrix.imshow(confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1), cmap="Blues", vmin=0, vmax=2)
    for (row, column), count in np.ndenumerate(confusion):
        matrix.text(column, row, count, ha="center", va="center")
    matrix.set(
        title="Confusion, unseen vehicles",
        xlabel="LightGBM",
        ylabel="GMM",
        xticks=_LABELS,
        yticks=_LABELS,
        xticklabels=STYLES,
        yticklabels=STYLES,
    )
    return Picture(figure, "The BIC curve, and the paper's Figures 5 and 7.")


def section(recording: Recording) -> Section:
    """Cluster the driving styles of the training split, and test how well they differ."""
    features, vehicle = clusters.style_data([recording], "train")
    found = clusters.cluster(features, 0)
    groups, pairs = [features[found.labels == label] for label in _LABELS], list(itertools.combinations(_LABELS, 2))
    tests, weakest = [], {}
    for column, name in enumerate(FEATURES):
        overall = stats.kruskal(*(group[:, column] for group in groups))
        effects = [_effect(groups[a][:, column], groups[b][:, column]) for a, b in pairs]
        weakest[name] = min(effect for effect, _ in effects)
        size = f"{overall.statistic / (len(features) - 1):.2f}"
        tests.append(
            [
                name,
                _PAPER_H.get(name, ""),
                f"{overall.statistic:.1f}, {_p(overall.pvalue)}",
                size,
                *(f"{r:.2f}, {_p(p)}" for r, p in effects),
            ]
        )

    taught, unseen = next(GroupShuffleSplit(1, test_size=0.3, random_state=0).split(features, groups=vehicle))
    answers = np.argmax(
        clusters.train_classifier(features[taught], found.labels[taught], 0).predict(features[unseen]), axis=1
    )
    precision, recall, f1, _ = precision_recall_fscore_support(
        found.labels[unseen], answers, labels=_LABELS, zero_division=0
    )
    accuracy, analysis = np.mean(answers == found.labels[unseen]), PCA(2).fit(found.standardised)
    per_style = [
        [
            STYLES[k],
            f"{_PAPER_SHARES[k]:.1%}",
            f"{len(groups[k]) / len(features):.1%}",
            f"{precision[k]:.2f}",
            f"{recall[k]:.2f}",
            f"{f1[k]:.2f}",
            f"{_PAPER_F1[k]:.2f}",
        ]
        for k in _LABELS
    ]
    best, explained = min(found.bic, key=lambda count: found.bic[count]), analysis.explained_variance_ratio_.sum()
    separation = min(weakest[name] for name in _PAPER_H)
    blocks: list[Block] = [
        Heading("Driving styles"),
        f"{len(features):,} windows of 3 s from {len(set(vehicle))} vehicles (the paper: 735 from 51). The labels are "
        "model-labelled: the classifier's scores measure agreement with the mixture, not with any truth. It is "
        "tested on 30% of the vehicles. A vehicle's windows are not independent, so the p values are too small; read "
        "the effect sizes.",
        _picture(
            found,
            analysis.transform(found.standardised),
            confusion_matrix(found.labels[unseen], answers, labels=_LABELS),
        ),
        Table(["Style", "Share, paper", "Share", "Precision", "Recall", "F1", "F1, paper"], per_style),
        Table(
            [
                "Feature",
                "H, paper",
                "Kruskal–Wallis H",
                "ε²",
                *(f"Mann–Whitney r: {STYLES[a]}, {STYLES[b]}" for a, b in pairs),
            ],
            tests,
        ),
    ]
    claims = [
        Claim("BIC picks three styles", "K = 3", f"K = {best}", best == len(STYLES)),
        Claim(
            "Two principal components hold over three quarters of the variance",
            "82.9%",
            f"{explained:.1%}",
            explained > _LEAST_EXPLAINED,
        ),
        Claim(
            "σa and inverse TTC separate every pair of styles",
            "r > 0.79",
            f"least r = {separation:.2f}",
            separation > _LEAST_EFFECT,
        ),
        Claim(
            "LightGBM reproduces the mixture's labels",
            "accuracy 0.96, macro-F1 0.96",
            f"{accuracy:.2f}, {f1.mean():.2f}",
            accuracy >= _LEAST_ACCURACY,
        ),
    ]
    return Section(blocks, claims)
