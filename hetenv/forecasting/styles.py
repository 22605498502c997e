"""Driving styles: the six features of Eq. 1 on a causal window, and their online identification."""

from typing import Literal, NamedTuple

import numpy as np

from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import clip, fmax, u64
from hetenv.traffic.car_following import DEFAULT_STYLE, STYLES
from hetenv.traffic.recording import DT, NO_LEADER, Recording, Vehicles

FEATURES = ("speed_sd", "acceleration_sd", "lateral_acceleration", "jerk", "spacing", "inverse_ttc")
Evidence = Literal["window", "track"]  # what is classified: each 3 s, as in the paper, or their mean so far
WINDOW = 30  # frames
EVERY = 10  # frames between identifications
_SETTLED = 100  # frames after which the mean of a track says something of its driver
_OF_DRIVER, _LEAST_FEATURE = FEATURES.index("spacing"), 0.01  # features of a track; added before their logarithm
_LAG = 5  # frames over which jerk and lateral acceleration are taken
_LEAST_SPACING, _MOST_CLOSING = 1.0, 2.0  # m and 1/s: they bound the inverse time to collision
_STYLE_COUNT = len(STYLES)


class Windows(NamedTuple):
    """Stretches of 3 s of single vehicles, with the features of each."""

    row: np.ndarray  # of `Recording.seen` at which each window ends
    features: np.ndarray  # (windows, 6): m/s, m/s², m/s², m/s³, m, 1/s
    typical: np.ndarray  # fit to be clustered: it had a leader throughout, or as a mean it covers 10 s


class Forest(NamedTuple):
    """LightGBM's trees as flat arrays; tree t votes for class t mod 3. A negative child c is leaf ~c."""

    root: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    leaf: np.ndarray


@inline
def _deviation(total: float, squares: float) -> float:
    return np.sqrt(fmax(squares / WINDOW - (total / WINDOW) ** 2, 0.0))


@inline
def _describe(cars: Vehicles, rows: np.ndarray, end: int, features: np.ndarray) -> bool:
    speed = speed_squares = accelerations = squares = sideways = jerk = spacing = closing = 0.0
    led = True
    for k in range(end - WINDOW + 1, end + 1):
        row = rows[k]
        v, a = np.float64(cars.vx[row] * cars.direction[row]), np.float64(cars.acceleration[row])
        speed, speed_squares, accelerations, squares = (
            speed + v,
            speed_squares + v * v,
            accelerations + a,
            squares + a * a,
        )
        spacing += cars.spacing[row]
        closing += clip(
            (v - cars.leader_speed[row]) / fmax(cars.spacing[row], _LEAST_SPACING), -_MOST_CLOSING, _MOST_CLOSING
        )
        led = led and cars.spacing[row] < NO_LEADER
        if k - _LAG > end - WINDOW:
            sideways += abs(cars.vy[row] - cars.vy[rows[k - _LAG]])
            jerk += abs(a - cars.acceleration[rows[k - _LAG]])
    changes = (WINDOW - _LAG) * _LAG * DT
    features[0], features[1] = _deviation(speed, speed_squares), _deviation(accelerations, squares)
    features[2] = sideways / changes
    features[3] = jerk / changes
    features[4] = spacing / WINDOW
    features[5] = closing / WINDOW
    return led


@kernel
def _windows(cars: Vehicles, rows: np.ndarray, every: int) -> Windows:
    most = len(rows) // every + 1
    ends, features, led = np.empty(most, np.int32), np.empty((most, len(FEATURES))), np.empty(most, np.bool_)
    count = age = 0
    for k in range(len(rows)):
        age = age + 1 if k and cars.id[rows[k]] == cars.id[rows[k - 1]] else 0
        if age >= WINDOW and (age - WINDOW) % every == 0:
            ends[count], led[count] = rows[k], _describe(cars, rows, k, features[count])
            count += 1
    return Windows(ends[:count], features[:count], led[:count])


def windows(recording: Recording, every: int = EVERY, evidence: Evidence = "window") -> Windows:
    """Every vehicle's 3 s windows, `every` frames apart, grouped by vehicle in time order.

    With the `evidence` of the `track`, a window's features are the means of their logarithms over it and the vehicle's
    earlier ones, which one change of lane hardly moves. The last two are then 0: they tell more of the traffic around.
    """
    found = _windows(recording.seen, recording.by_vehicle, every)
    if evidence == "window":
        return found
    vehicle = np.cumsum(np.diff(recording.seen.id[found.row], prepend=-1) != 0)
    logs = np.zeros_like(found.features)
    logs[:, :_OF_DRIVER] = np.log(found.features[:, :_OF_DRIVER] + _LEAST_FEATURE)
    first, sums = np.searchsorted(vehicle, vehicle), logs.cumsum(axis=0)
    earlier = np.arange(len(first)) - first
    means = (sums - (sums - logs)[first]) / (earlier + 1)[:, None]
    return Windows(found.row, means, WINDOW + earlier * every >= _SETTLED)


@kernel
def probabilities(forest: Forest, features: np.ndarray) -> np.ndarray:
    """(windows, styles): LightGBM's answer, without loading its library beside a user's torch."""
    scores = np.zeros((len(features), _STYLE_COUNT))
    for window in range(len(features)):
        for tree in range(len(forest.root)):
            node = forest.root[tree]
            while node >= 0:
                at = u64(node)
                node = (
                    forest.left[at]
                    if features[window, forest.feature[at]] <= forest.threshold[at]
                    else forest.right[at]
                )
            scores[window, tree % _STYLE_COUNT] += forest.leaf[~node]
        total = 0.0
        for style in range(_STYLE_COUNT):
            scores[window, style] = np.exp(scores[window, style])
            total += scores[window, style]
        for style in range(_STYLE_COUNT):
            scores[window, style] /= total
    return scores


@kernel
def _accumulate(ids: np.ndarray, rows: np.ndarray, ends: np.ndarray, chances: np.ndarray, add: bool) -> np.ndarray:
    style, evidence = np.empty(len(rows), np.float32), np.zeros(_STYLE_COUNT)
    window, best = 0, DEFAULT_STYLE
    for k in range(len(rows)):
        if k and ids[rows[k]] != ids[rows[k - 1]]:
            evidence[:], best = 0.0, DEFAULT_STYLE
        if window < len(ends) and ends[window] == rows[k]:
            for candidate in range(_STYLE_COUNT):
                evidence[candidate] = add * evidence[candidate] + chances[window, candidate]
            for candidate in range(_STYLE_COUNT):
                best = candidate if evidence[candidate] > evidence[best] else best
            window += 1
        style[rows[k]] = best
    return style


def identify(recording: Recording, forest: Forest, evidence: Evidence = "window") -> np.ndarray:
    """Per row of `seen`, the index in STYLES with most evidence in that vehicle's past; standard for its first 3 s."""
    if len(recording.stated_styles):
        return np.asarray(recording.stated_styles[recording.seen.id.astype(int)])
    found = windows(recording, evidence=evidence)
    chances = probabilities(forest, found.features)
    return _accumulate(recording.seen.id, recording.by_vehicle, found.row, chances, evidence == "window")
