"""The learned forecaster: FVD over the platoon, plus networks for a correction, its spread and lane changes."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from hetenv.forecasting import trails
from hetenv.forecasting.fvd import roll_out, steps_of
from hetenv.forecasting.history import History
from hetenv.forecasting.modes import KNOTS, Modes
from hetenv.forecasting.trails import Trails, leader_of, trails_of
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import f32, fmax, fmin
from hetenv.traffic.neighbours import SAME_LANE
from hetenv.traffic.recording import JITTER_PER_NOISE, NO_LEADER, Vehicles

HORIZONS = np.arange(1.0, 6.0)  # s
LONG_HORIZONS = KNOTS[1:]  # s, up to 15; they begin with the same
MODES = 3  # by where a vehicle is after 5 s: in its lane, half a lane or more to its left, or to its right
COVERAGE = 0.9
INTERVAL = NormalDist().inv_cdf(0.5 + COVERAGE / 2)  # its half-width, in spreads
_SPREAD_AT_1S, _SPREAD_POWER = 0.62, 1.45  # m, and how it grows with time: about the error of a plain forecast
USUAL_SPREAD = (_SPREAD_AT_1S * HORIZONS**_SPREAD_POWER).astype(np.float32)[:, None]  # m
STEADY = 0.3  # m/s of `unsteadiness`; recorded traffic has about 1 to 2
_STILL = 0.2  # the share of `steady` below which vehicles simply hold their speeds
_OWN_WEIGHT = 0.3  # of one vehicle's unsteadiness, which is noisier than the mean of all
_SMOOTH_JITTER, _NOISY_JITTER = 2.0, 4.0  # m/s²: that of 1 and 2 cm of noise
LEAST_SPREAD = 0.02  # m
_BEHIND, _AHEAD = 40.0, 150.0  # m
_MOST_NEIGHBOURS = 120  # rows to either side
_ZONES = 7  # own lane: near, middle, far ahead; other lanes: the same; behind
_OWN = 27  # features of the vehicle and its leaders
_OWN_LANE_BORDERS, _OTHER_LANE_BORDERS = (45, 90), (25, 75)  # m ahead, between near, middle and far
_HALF_FULL, _SHRINKAGE = 2, 0.3  # vehicles at which a zone counts as half full; added to the count in its means
_MOST_DEVIATIONS = 5  # of a standardised input
_LEAST_JITTER = 0.05  # m/s², added before the logarithm
_CRAWL, _LONGEST_HEADWAY = 2, 5  # m/s added to the speed in a headway, and its limit, s
PRESENT_FEATURES = _OWN + 3 * _ZONES  # all that a model of 5 s reads
_LATE = [7, 9]  # indices of the long horizons whose FVD forecast is an input too
FEATURES = PRESENT_FEATURES + len(_LATE) + trails.FEATURES
OWN_MOTION = np.r_[1:4, FEATURES - trails.FEATURES + trails.OWN_MOTION]  # those that are speeds and accelerations
LANE_OUTPUTS = MODES * (1 + 2 * len(LONG_HORIZONS))
Layer = tuple[np.ndarray, np.ndarray]  # weights (..., inputs, outputs) and biases (..., 1, outputs)


class Network(NamedTuple):
    """A perceptron with ReLU over standardised inputs. Its layers' first axis is an ensemble, which is averaged."""

    mean: np.ndarray
    scale: np.ndarray
    layers: tuple[Layer, ...]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, outputs) for `inputs` of the shape (rows, inputs)."""
        return self.of_standardised(standardised(inputs, self.mean, self.scale))

    def of_standardised(self, values: np.ndarray) -> np.ndarray:
        """The same for inputs that are standardised already."""
        outputs = outputs_of(self.layers, values)
        return np.asarray(outputs[0] if len(outputs) == 1 else outputs.mean(axis=0))


def outputs_of(layers: Sequence[Layer], values: np.ndarray) -> np.ndarray:
    """Of a perceptron with ReLU, for `values` of the shape (rows, inputs)."""
    for depth, (weights, biases) in enumerate(layers, start=1):
        values = values @ weights
        values += biases
        if depth < len(layers):
            np.maximum(values, 0, out=values)
    return values


class Prediction(NamedTuple):
    """Where along the road vehicles will be after 1 to 5 s, or the long horizons: (horizons, vehicles) float32, m."""

    x: np.ndarray
    spread: np.ndarray  # the standard deviation of the normal that has the same 90% interval


class Expert(NamedTuple):
    """The networks for tracks of one quality, which standardise their inputs alike."""

    correction: Network  # to the distance driven, m
    log_spread: Network
    lanes: Network | None = None  # the outputs that `lane_outputs` divides; None in a model of 5 s


class Forecaster(NamedTuple):
    """A fitted model. In traffic that is steadier than any it learned from, it gives way to constant velocity."""

    driver: np.ndarray  # (1, Driver) float32
    experts: tuple[Expert, ...]  # one for all tracks, or one for smooth and one for noisy tracks
    steady: float = STEADY  # the `unsteadiness` below which it starts to give way, m/s; 0: never

    @property
    def horizons(self) -> np.ndarray:
        """`LONG_HORIZONS`, or 1 to 5 s for a model of format version 1 or 2, which reads no trails."""
        return HORIZONS if self.experts[0].lanes is None else LONG_HORIZONS

    def __call__(self, history: History) -> Prediction | Modes:
        """Where each vehicle will be: as `MODES` that share their x, or along the road alone from a model of 5 s."""
        cars, horizons = history.vehicles, self.horizons
        past = trails_of(history) if horizons is LONG_HORIZONS else None
        x, inputs = describe(cars, history.frame_start, self.driver, past)
        spread, lanes = np.zeros_like(x), np.zeros((len(inputs), LANE_OUTPUTS), np.float32)
        shares = expert_shares(cars.jitter) if len(self.experts) > 1 else (np.ones_like(cars.jitter),)
        for expert, share in zip(self.experts, shares, strict=True):
            if share.any():
                rows = slice(None) if share.all() else np.flatnonzero(share)
                values = standardised(inputs[rows], expert.correction.mean, expert.correction.scale)
                x[:, rows] += (share * cars.direction)[rows] * expert.correction.of_standardised(values).T
                spread[:, rows] += share[rows] * np.exp(expert.log_spread.of_standardised(values).T)
                if expert.lanes:
                    lanes[rows] += share[rows, None] * expert.lanes.of_standardised(values)
        change = unsteadiness(cars, history.frame_start)
        if past is not None:  # training has no parked vehicles, so the networks would have them drive off
            change[trails.parked(cars, past)] = _STILL * self.steady
        if (change < self.steady).any():
            held = np.clip((1 - change / self.steady) / (1 - _STILL), 0, 1)
            x += held * (constant_velocity(cars, horizons) - x)
            plain = np.hypot(cars.jitter / JITTER_PER_NOISE, change * usual_spread(horizons)[:, None])
            spread += held * (np.maximum(plain, LEAST_SPREAD) - spread)
        return Prediction(x, spread) if past is None else _modes(cars, Prediction(x, spread), lanes)


def lane_outputs(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views of the (rows, modes) log weights, and of the (rows, modes, horizons) moves to the left and log spreads."""
    left, log_spread = outputs[:, MODES:].reshape(len(outputs), 2, MODES, len(LONG_HORIZONS)).swapaxes(0, 1)
    return outputs[:, :MODES], left, log_spread


def _modes(cars: Vehicles, along: Prediction, lanes: np.ndarray) -> Modes:
    log_weights, left, log_spread = lane_outputs(lanes)
    weights = np.exp((log_weights - log_weights.max(axis=1, keepdims=True)).T, order="C")
    return Modes(*_at_knots(cars, along, left.copy(), np.exp(log_spread)), weights / weights.sum(axis=0))


@kernel
def _at_knots(cars: Vehicles, along: Prediction, left: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centres = np.empty((MODES, len(KNOTS), len(cars.x), 2), np.float32)
    spreads = np.zeros((MODES, len(KNOTS), 3, len(cars.x)), np.float32)
    for car in range(len(cars.x)):
        way, x = cars.direction[car], cars.x[car]
        for mode in range(MODES):
            centres[mode, 0, car, 0], centres[mode, 0, car, 1] = x, cars.y[car]
        for horizon in range(len(LONG_HORIZONS)):
            x = fmax(x * way, along.x[horizon, car] * way) * way  # nobody reverses
            for mode in range(MODES):
                centres[mode, horizon + 1, car, 0] = x
                centres[mode, horizon + 1, car, 1] = cars.y[car] + left[car, mode, horizon] * way
                spreads[mode, horizon + 1, 0, car] = along.spread[horizon, car]
                spreads[mode, horizon + 1, 2, car] = spread[car, mode, horizon]
    return centres, spreads


def usual_spread(seconds: np.ndarray) -> np.ndarray:
    """About the error along the road of a plain forecast for so many `seconds` ahead, m."""
    return np.asarray(_SPREAD_AT_1S * seconds**_SPREAD_POWER)


def expert_shares(jitter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much the experts for smooth and for noisy tracks count at each `Vehicles.jitter`. They add up to 1."""
    noisy = np.clip((jitter - _SMOOTH_JITTER) / (_NOISY_JITTER - _SMOOTH_JITTER), 0, 1)
    return 1 - noisy, noisy


def constant_velocity(cars: Vehicles, horizons: np.ndarray = HORIZONS) -> np.ndarray:
    """(horizons, vehicles): x in m, if all hold their speeds."""
    return np.asarray(cars.x + cars.vx * horizons[:, None].astype(np.float32))


@kernel
def unsteadiness(cars: Vehicles, frame_start: np.ndarray) -> np.ndarray:
    """Per vehicle, how much speeds change, in m/s: lately, plus in a second at the present rate.

    It is the mean over the vehicle's frame, unless the vehicle itself stands out.
    """
    change = np.empty(len(cars.x), np.float32)
    for frame in range(len(frame_start) - 1):
        start, stop = frame_start[frame], frame_start[frame + 1]
        total = STEADY / 2  # as of one more vehicle: a lone one may be steady by chance
        for row in range(start, stop):
            change[row] = abs(cars.speed_4s[row] - cars.vx[row] * cars.direction[row]) + abs(cars.acceleration[row])
            total += change[row]
        for row in range(start, stop):
            change[row] = max(total / (stop - start + 1), _OWN_WEIGHT * change[row])
    return change


def standardised(inputs: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Clipped, so that traffic unlike any in training gets a bounded answer."""
    values = inputs - mean
    values /= scale
    return np.asarray(values.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=values))


def describe(
    cars: Vehicles, frame_start: np.ndarray, driver: np.ndarray, past: Trails | None
) -> tuple[np.ndarray, np.ndarray]:
    """The FVD forecast, (horizons, vehicles), and the networks' inputs, (vehicles, features).

    Frame f holds the rows `frame_start[f]:frame_start[f + 1]`. Without a `past`, they are those of a model of 5 s.
    """
    horizons, count = (HORIZONS, PRESENT_FEATURES) if past is None else (LONG_HORIZONS, FEATURES)
    x = roll_out(cars, np.zeros(len(cars.x), np.float32), driver, steps_of(horizons)).x
    features = np.zeros((len(cars.x), count), np.float32)
    _present_features(cars, frame_start, x, features)
    if past is not None:
        gained = (x[_LATE] - constant_velocity(cars, horizons[_LATE])) * cars.direction
        features[:, PRESENT_FEATURES : -trails.FEATURES] = gained.T
        trails.describe(cars, past, frame_start, features)
    return x, features


@inline
def _own_features(cars: Vehicles, fvd_x: np.ndarray, row: int, start: int, stop: int) -> tuple[float, ...]:
    way, spacing = cars.direction[row], cars.spacing[row]
    speed, log_spacing = cars.vx[row] * way, np.log(spacing + f32(1))
    first = leader_of(cars, row, start, stop)
    second, known = leader_of(cars, first, start, stop), f32(first != row)
    return (
        speed,
        cars.acceleration[row],
        cars.acceleration_now[row],
        cars.speed_1s[row] - speed,
        cars.speed_4s[row] - speed,
        abs(cars.vy[row]),
        cars.length[row],
        np.log(cars.jitter[row] + f32(_LEAST_JITTER)),
        log_spacing,
        f32(spacing >= NO_LEADER),
        fmin(spacing / (fmax(speed, f32(0)) + f32(_CRAWL)), f32(_LONGEST_HEADWAY)),
        np.log(cars.usual_spacing[row] + f32(1)) - log_spacing,
        cars.leader_speed[row] - speed,
        cars.usual_leader_speed[row] - cars.leader_speed[row],
        cars.road_speed_near[row] - speed,
        cars.road_speed_far[row] - speed,
        (fvd_x[1, row] - cars.x[row]) * way - f32(2) * speed,
        (fvd_x[4, row] - cars.x[row]) * way - f32(5) * speed,
        known,
        known * cars.acceleration[first],
        known * cars.acceleration_now[first],
        known * (cars.speed_4s[first] - cars.vx[first] * way),
        known * np.log(cars.spacing[first] + f32(1)),
        known * (cars.leader_speed[first] - speed),
        known * (cars.usual_leader_speed[first] - cars.leader_speed[first]),
        known * cars.acceleration[second],
        known * (cars.leader_speed[second] - speed),
    )


@inline
def _zone(ahead: float, aside: float) -> int:
    if ahead < 0:
        return _ZONES - 1
    first, (near, far) = (0, _OWN_LANE_BORDERS) if aside < SAME_LANE else (_ZONES // 2, _OTHER_LANE_BORDERS)
    return first + (ahead > near) + (ahead > far)


@inline
def _zone_features(cars: Vehicles, row: int, start: int, stop: int, out: np.ndarray) -> None:
    """Per zone: how full it is, how much faster its vehicles are, and how much they have sped up."""
    way = cars.direction[row]
    for step in (-1, 1):
        other, reach = row + step, _AHEAD if step == way else _BEHIND
        while (
            start <= other < stop and abs(cars.x[other] - cars.x[row]) < reach and abs(other - row) < _MOST_NEIGHBOURS
        ):
            if cars.direction[other] == way:
                zone = _OWN + 3 * _zone((cars.x[other] - cars.x[row]) * way, abs(cars.y[other] - cars.y[row]))
                out[zone] += 1
                out[zone + 1] += (cars.vx[other] - cars.vx[row]) * way
                out[zone + 2] += cars.vx[other] * way - cars.speed_4s[other]
            other += step
    for zone in range(_OWN, PRESENT_FEATURES, 3):
        count = out[zone]
        out[zone], out[zone + 1], out[zone + 2] = (
            count / (count + _HALF_FULL),
            out[zone + 1] / (count + _SHRINKAGE),
            out[zone + 2] / (count + _SHRINKAGE),
        )


@kernel
def _present_features(cars: Vehicles, frame_start: np.ndarray, fvd_x: np.ndarray, features: np.ndarray) -> None:
    for frame in range(len(frame_start) - 1):
        start, stop = frame_start[frame], frame_start[frame + 1]
        for row in range(start, stop):
            for column, value in enumerate(_own_features(cars, fvd_x, row, start, stop)):
                features[row, column] = value
            _zone_features(cars, row, start, stop, features[row])
