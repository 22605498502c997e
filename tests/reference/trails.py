"""The inputs that the learned forecaster takes from the vehicles' last 20 s, one vehicle and one sample at a time."""

import itertools

import numpy as np

LAGS = np.array([0, 2, 5, 10, 15, 20, 30, 40, 50, 60, 80, 100, 120, 140, 160, 180, 200])
WEIGHTS = np.r_[1, (np.gradient(LAGS) / 10 * np.exp(-LAGS / 120))[1:]]
PASSED = [-2, -0.5, 0.5, 1.5, 2.5, 3.5, 5, 8]
AHEAD, BESIDE = [-1.5, 0.3, 1.6, 3, 4.5, 6, 8, 11, 15, 20], [-1, 1.6, 6]


def trail(recording, vehicle, frame):
    """(lags, 6): age, x, y, vx, spacing and the leader's speed."""
    seen, rows = recording.seen, np.flatnonzero(recording.seen.id == vehicle)
    frames = recording.seen_frames.of_rows()[rows]
    at = [np.argmax(frames >= frame - lag) for lag in LAGS]
    columns = (seen.x, seen.y, seen.vx, seen.spacing, seen.leader_speed)
    return np.column_stack([(frame - frames[at]) / 10, *(column[rows[at]] for column in columns)])


def leaders(cars, row):
    """The rows of those ahead of it in its platoon, as far as they are in view."""
    ahead = row + int(cars.leader[row])
    return [ahead, *leaders(cars, ahead)] if ahead != row and 0 <= ahead < len(cars.x) else []


def measurements(cars, trails, way):
    """Rows of where a speed's wave is now, how far left it was measured, its weight, and the speed."""
    found = []
    for row in np.flatnonzero(cars.direction == way):
        for lag in np.unique(trails.age[row], return_index=True)[1]:
            age, x, y, vx, spacing, leader_speed = (column[row, lag] for column in trails)
            found.append((x * way - 5 * age, y * way, WEIGHTS[lag], vx * way))
            if spacing < 150 and not leaders(cars, row):
                found.append((x * way - 5 * age + spacing, y * way, WEIGHTS[lag], leader_speed))
    return np.array(found)


def stretches(cars, trails, row):
    way = cars.direction[row]
    speed, (place, left, weight, measured) = cars.vx[row] * way, measurements(cars, trails, way).T
    along, aside = (column[cars.direction == way] * way for column in (cars.x, cars.y))
    first, right, last = along.min() - 75, aside.min() - 4.5 * 1.22, int((np.ptp(along) + 225) / 5)
    cell, strip = np.floor((place - first) / 5), np.floor((left - right) / 1.22)
    on_grid = (cell >= 0) & (cell <= last) & (strip >= 0) & (strip < int(np.ptp(aside) / 1.22) + 9)
    over, found = strip - min((cars.y[row] * way - right) // 1.22, int(np.ptp(aside) / 1.22) + 4), []
    for times, lane in (
        (AHEAD, abs(over) < 2),
        (AHEAD, True),
        (BESIDE, abs(over - 3) < 2),
        (BESIDE, abs(over + 3) < 2),
    ):
        borders = np.round((cars.x[row] * way + (max(speed, 0) + 5) * np.array(times) - first) / 5)
        for low, high in itertools.pairwise(borders):
            counts = weight * (on_grid & lane & (low <= cell) & (cell < high))
            found += [counts.sum() / (counts.sum() + 2), counts @ (measured - speed) / (counts.sum() + 0.1)]
    return found


def accelerations_ahead(cars, trails, row):
    way, found, samples = cars.direction[row], [], []
    first = (cars.x[cars.direction == way] * way).min() - 75
    for other in np.flatnonzero(cars.direction == way):
        age, x, vx = trails.age[other], trails.x[other] * way, trails.vx[other] * way
        for lag in np.flatnonzero((np.diff(age, prepend=0) > 0) & (age < age[-1])):
            change = (vx[lag - 1] - vx[lag]) / (age[lag] - age[lag - 1])
            samples.append((((x[lag] + x[lag - 1]) / 2 - first) // 5, WEIGHTS[lag], change))
    cell, weight, change = np.reshape(samples, (-1, 3)).T
    last = int((np.ptp(cars.x[cars.direction == way]) + 225) / 5)
    borders = np.round((cars.x[row] * way + max(cars.vx[row] * way, 0) * np.array(PASSED) - first) / 5)
    for low, high in itertools.pairwise(borders.clip(0, last + 1)):
        counts = weight * (low <= cell) * (cell < high)
        found += [counts.sum() / (counts.sum() + 2), counts @ change / (counts.sum() + 0.1)]
    return found


def own_features(cars, trails, row):
    way, (age, x, y, _, spacing, leader_speed) = cars.direction[row], (column[row] for column in trails)
    speed, ends, speeds = cars.vx[row] * way, np.array([0, 1, 2, 3, 4, 5, 6, 7, 9, 11, 14]), [0.0]
    for driven, seconds in zip(-np.diff(x[ends]) * way, np.diff(age[ends]), strict=True):
        speeds.append(driven / seconds - speed if seconds else speeds[-1])
    platoon, further = leaders(cars, row)[:4], np.zeros((4, 3))
    for place, other in enumerate(platoon):
        near = 1 / (1 + abs(cars.x[other] - cars.x[row]) / 150)
        further[place] = near, cars.vx[other] * way - speed, cars.acceleration[other]
    accelerations = (-np.diff(speeds[1:]) / np.diff((LAGS[ends[1:]] + LAGS[ends[:-1]]) / 20))[1:6]
    jerk = cars.acceleration_now - cars.acceleration
    own = -np.diff([0, cars.acceleration_now[row], cars.acceleration[row], *accelerations[:3]]) * [-1, 1, 1, 1, 1]
    phases = np.exp(2j * np.pi / 3.66 * way * cars.y)
    off_centre = ((phases[row] / phases[cars.direction == way]).sum() - 1) / (cars.direction == way).sum()
    return np.r_[
        np.sqrt(age[-1]),
        speeds[1:],
        leader_speed[[2, 3, 4, 5, 6, 8]] - speed,
        (spacing[[3, 6, 10]] - spacing[0]) / (spacing[[3, 6, 10]] + spacing[0] + 1),
        further.ravel(),
        accelerations,
        np.r_[own, jerk[platoon[0]] if platoon else 0] / (1 + (cars.jitter[row] / 0.3) ** 2),
        (speed - leader_speed[0]) / (spacing[0] + 1),
        -np.diff(y[[0, 1, 2, 3, 5, 7, 10]]) * way,
        off_centre.real,
        off_centre.imag,
        stretches(cars, trails, row),
        accelerations_ahead(cars, trails, row),
    ]


def features(cars, trails):
    """(vehicles, features)."""
    own = np.array([own_features(cars, trails, row) for row in range(len(cars.x))])
    return np.c_[own, [own[cars.direction == way][:, [3, 8, 37, 38]].mean(axis=0) for way in cars.direction]]
