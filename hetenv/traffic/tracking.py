"""A causal tracking filter: positions, velocities and accelerations from noisy positions.

It is a Kalman filter whose acceleration fades (Singer's model). It estimates its two variances from the past: how noisy
the positions are, and how much the traffic accelerates. Without noise, its estimates are the backward differences.

Samples come grouped by track and in time order, as arrays of one length: `track` (int32), `time` (s) and `position`
(m, NaN where unknown). A sample's estimate uses none from a later frame of the 10 Hz grid. Positions are floats
along one axis, or complex, x + iy: then no direction is special, and each standard deviation is that of one axis.
"""

from typing import NamedTuple

import numpy as np

from hetenv.jit.decorators import inline, kernel
from hetenv.traffic.kinematics import frame_at
from hetenv.traffic.recording import DT, MAX_SPEED

_SD_PER_MEAN = float(np.sqrt(np.pi / 2))  # a normal's standard deviation ÷ its mean size, which outliers sway less
_SD_PER_MEAN_IN_PLANE = 1 / _SD_PER_MEAN
_TRAFFIC_MEMORY, _TRACK_MEMORY = 60.0, 10.0  # s over which the evidence of all tracks, and of one, fades
_TRAFFIC_WEIGHT = 30.0  # samples of its own that the noise of all tracks is worth to one
_LAG = 2.0  # s between the three positions whose bend measures acceleration; noise matters little over so long
_FIRST_ACCELERATION = 1.0  # m/s², assumed until it is measured
_PEAK_PER_MEAN = 1.5  # the acceleration of a moment ÷ its mean over those positions
_STRIDE = 0.5  # s between the positions that show noise which drifts slowly
_MOST_DRIFT = 4.0  # such noise averages out as slowly as white noise of up to so many times its size
_FADING = 1.5  # s that an acceleration lasts
_MANOEUVRE = 2.0  # m/s², assumed while a track keeps leaving its prediction to one side
_REPLAYED = 10  # samples that are filtered anew when the noise jumps
_BIAS_WEIGHT = 0.2  # of the latest innovation, in their fading mean
_BIAS_LIMIT = 4 * float(np.sqrt(_BIAS_WEIGHT / (2 - _BIAS_WEIGHT)))  # four standard deviations of that mean


class Estimates(NamedTuple):
    """What the filter knows after each sample, in the shape of the positions; NaN where they are."""

    position: np.ndarray  # m
    velocity: np.ndarray  # m/s; NaN at a track's first sample
    acceleration: np.ndarray  # m/s²
    velocity_sd: np.ndarray  # m/s, the standard deviation of the velocity's error
    noise: np.ndarray  # m, the standard deviation of a position's error


class Model(NamedTuple):
    """What a Kalman filter assumes."""

    noise: np.ndarray  # per sample: the standard deviation of its error, m
    acceleration: np.ndarray  # per sample: the standard deviation of the acceleration, m/s²
    fading: float  # s that an acceleration lasts; near 0, this is the constant-velocity model
    manoeuvre: float = 0.0  # m/s², the least `acceleration` while the innovations are biased
    first_speed: float = MAX_SPEED  # m/s, the standard deviation of a new track's velocity


def follow(
    track: np.ndarray, time: np.ndarray, position: np.ndarray, first_speed: float = MAX_SPEED, negligible: float = 0.0
) -> Estimates:
    """Filter samples, as the module describes them.

    `first_speed` is about how fast a new track may be, in m/s. Noise up to `negligible` metres is taken as none.
    """
    if not (len(track) == len(time) == len(position) and np.isfinite(time).all() and (time >= 0).all()):
        raise ValueError("track, time and position must have one length, and times must be finite and at least 0.")
    plane = np.iscomplexobj(position)
    position = np.ascontiguousarray(position, complex if plane else float)
    quick, slow, acceleration = _variability(track, time, position, _SD_PER_MEAN_IN_PLANE if plane else _SD_PER_MEAN)
    noise = np.maximum(quick, slow)
    noise[(noise <= negligible) | (quick == 0)] = 0.0
    as_white = noise * np.minimum(noise / np.maximum(quick, 1e-9), _MOST_DRIFT)
    found = kalman(track, time, position, Model(as_white, acceleration, _FADING, _MANOEUVRE, first_speed))
    return found._replace(noise=np.where(np.isnan(position), np.nan, noise))


def follow_steps(positions: np.ndarray, period: float = DT) -> Estimates:
    """Filter one coordinate of the shape (steps, road users), in m, with NaN where unseen and `period` s per step."""
    if np.ndim(positions) != 2 or not period > 0:
        raise ValueError("positions must have the shape (steps, road users), and period must be above 0.")
    user, step = np.nonzero(np.isfinite(positions).T)
    tables = np.full((len(Estimates._fields), *positions.shape), np.nan)
    tables[:, step, user] = follow(user.astype(np.int32), step * float(period), positions[step, user])
    return Estimates(*tables)


@inline
def _continues(track: np.ndarray, position: np.ndarray, row: int) -> bool:
    return row > 0 and track[row] == track[row - 1] and not np.isnan(position[row] + position[row - 1])


@inline
def _third_difference(time: np.ndarray, position: np.ndarray, row: int, stride: int) -> float:
    """The size of the divided difference of four positions up to `row`, scaled to keep white noise at its own size."""
    total = squares = 0.0
    for one in range(row - 3 * stride, row + 1, stride):
        product = 1.0
        for other in range(row - 3 * stride, row + 1, stride):
            product *= time[one] - time[other] if other != one else 1.0
        total, squares = total + (position[one] - position[row]) / product, squares + 1 / product**2
    return abs(total) / np.sqrt(squares)


@inline
def _bend(time: np.ndarray, position: np.ndarray, first: int, middle: int, last: int) -> tuple[float, float]:
    """The size of the mean acceleration over three samples, and what a noise of 1 m would add to it, in m/s²."""
    early, late = 1 / (time[middle] - time[first]), 1 / (time[last] - time[middle])
    change = (position[last] - position[middle]) * late - (position[middle] - position[first]) * early
    half = (time[last] - time[first]) / 2
    return abs(change) / half, np.sqrt(early**2 + (early + late) ** 2 + late**2) / half


@inline
def _beyond_motion(measured: float, acceleration: float, wait: float) -> float:
    """The noise in third differences of samples `wait` seconds apart, less what uneven acceleration explains."""
    return np.sqrt(max(measured**2 - (acceleration * wait**2) ** 2, 0.0))


@kernel
def _variability(track: np.ndarray, time: np.ndarray, position: np.ndarray, sd_per_mean: float) -> np.ndarray:
    """(3, samples): standard deviations, as far as they have shown by each sample.

    They are of the noise from sample to sample, of the noise over `_STRIDE`, and of the acceleration.
    """
    rows = len(track)
    frames = frame_at(time.max()) + 1 if rows else 0
    # Sums over all tracks, per frame: of third differences; of bends, their share of noise, and slow differences.
    thirds, third_count = np.zeros(frames), np.zeros(frames)
    bends, bend_noise, slows, bend_count = np.zeros(frames), np.zeros(frames), np.zeros(frames), np.zeros(frames)
    own, own_count = np.zeros(rows), np.zeros(rows)
    start = first = middle = 0
    for row in range(rows):
        if not _continues(track, position, row):
            start = first = middle = row
        if row - start < 3:
            continue
        frame, third = frame_at(time[row]), _third_difference(time, position, row, 1)
        thirds[frame] += third
        third_count[frame] += 1
        kept = _TRACK_MEMORY / (_TRACK_MEMORY + time[row] - time[row - 1])
        own[row], own_count[row] = kept * own[row - 1] + third, kept * own_count[row - 1] + 1
        while time[row] - time[middle + 1] > _LAG - DT / 4:
            middle += 1
        while time[middle] - time[first + 1] > _LAG - DT / 4:
            first += 1
        if time[middle] - time[first] > _LAG - DT / 4:
            bend, gain = _bend(time, position, first, middle, row)
            stride = min(max(round(_STRIDE / (time[row] - time[row - 1])), 1), (row - start) // 3)
            slow = _third_difference(time, position, row, stride)
            bends[frame] += bend
            bend_noise[frame] += gain * slow
            slows[frame] += slow
            bend_count[frame] += 1
    for sums in (thirds, third_count, bends, bend_noise, slows, bend_count):
        for frame in range(1, frames):
            sums[frame] += (1 - DT / _TRAFFIC_MEMORY) * sums[frame - 1]

    out = np.empty((3, rows))
    for row in range(rows):
        frame = frame_at(time[row])
        count = bend_count[frame]
        real = max(bends[frame] ** 2 - bend_noise[frame] ** 2, 0.0) * (sd_per_mean / max(count, 1.0)) ** 2
        acceleration = np.sqrt(_PEAK_PER_MEAN**2 * real + _FIRST_ACCELERATION**2 / (1 + count))
        usual = thirds[frame] / max(third_count[frame], 1e-9)
        measured = sd_per_mean * (own[row] + _TRAFFIC_WEIGHT * usual) / (own_count[row] + _TRAFFIC_WEIGHT)
        wait = min(time[row] - time[row - 1], DT) if _continues(track, position, row) else DT
        out[0, row] = _beyond_motion(measured, acceleration, wait)
        out[1, row] = _beyond_motion(sd_per_mean * slows[frame] / max(count, 1.0), acceleration, _STRIDE)
        out[2, row] = acceleration
    return out


class _State(NamedTuple):
    """Position, velocity and acceleration, their covariances, and the fading mean of the scaled innovations."""

    x: float
    v: float
    a: float
    xx: float
    xv: float
    xa: float
    vv: float
    va: float
    aa: float
    bias: float


@inline
def _start(position: float, model: Model, row: int) -> _State:
    xx, vv, aa = model.noise[row] ** 2, model.first_speed**2, model.acceleration[row] ** 2
    zero = position - position  # real or complex
    return _State(position, zero, zero, xx, 0.0, 0.0, vv, 0.0, aa, zero)


@inline
def _step(state: _State, dt: float, position: float, model: Model, row: int) -> _State:
    """Predict and update. The step sets a, adds a·dt to v, then v·dt to x: so v and a are backward differences."""
    x, v, a, xx, xv, xa, vv, va, aa, bias = state
    error, kept = model.noise[row] ** 2, np.exp(-dt / model.fading)
    usual = max(model.acceleration[row], model.manoeuvre if abs(bias) > _BIAS_LIMIT else 0.0)
    a, xa, va, aa = kept * a, kept * xa, kept * va, kept**2 * aa + (1 - kept**2) * usual**2
    v, xv, vv, va = v + dt * a, xv + dt * xa, vv + 2 * dt * va + dt**2 * aa, va + dt * aa
    x, xx, xv, xa = x + dt * v, xx + 2 * dt * xv + dt**2 * vv, xv + dt * vv, xa + dt * va

    innovation, variance = position - x, xx + error
    bias += _BIAS_WEIGHT * (innovation / np.sqrt(variance) - bias)
    to_x, to_v, to_a = xx / variance, xv / variance, xa / variance
    x, v, a = x + to_x * innovation, v + to_v * innovation, a + to_a * innovation
    vv, va, aa = max(vv - to_v * xv, 0.0), va - to_v * xa, max(aa - to_a * xa, 0.0)
    return _State(x, v, a, to_x * error, to_v * error, to_a * error, vv, va, aa, bias)


@kernel
def kalman(track: np.ndarray, time: np.ndarray, position: np.ndarray, model: Model) -> Estimates:
    """Filter samples, as the module describes them, under a given model. It checks no shapes.

    Where the noise has more than doubled, the filter has trusted the last samples too far, and repeats them.
    """
    motion, sds = np.full((3, len(track)), np.nan, position.dtype), np.full((2, len(track)), np.nan)
    zero = np.zeros(1, position.dtype)[0]
    state, start = _State(zero, zero, zero, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, zero), 0
    for row in range(len(track)):
        if np.isnan(position[row]):
            continue
        start = start if _continues(track, position, row) else row
        done = row - 1
        if row == start or model.noise[row] > 2 * model.noise[row - 1]:
            done = max(start, row - _REPLAYED)
            state = _start(position[done], model, row)
        for sample in range(done + 1, row + 1):
            state = _step(state, time[sample] - time[sample - 1], position[sample], model, row)
        motion[0, row], motion[1, row], motion[2, row] = state.x, state.v if row > start else np.nan, state.a
        sds[0, row], sds[1, row] = np.sqrt(state.vv), model.noise[row]
    return Estimates(motion[0], motion[1], motion[2], sds[0], sds[1])
