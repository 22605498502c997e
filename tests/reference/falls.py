"""Real falls, one by one in three dimensions, and whom they hit."""

import numpy as np


def land(aircraft, place, velocity, wind, gust, count, seed=0, dt=0.02):
    """The x, y and time at which each of `count` random falls lands."""
    random = np.random.default_rng(seed)
    drag = np.maximum(random.normal(aircraft.drag, aircraft.drag_spread, count), 0.0)
    beta = 1.225 * drag * aircraft.frontal_area / (2 * aircraft.mass)
    air = np.r_[np.reshape(wind, (2, 1)) + random.normal(0, gust, (2, count)), np.zeros((1, count))]
    position, speed = (np.repeat(np.reshape(v, (3, 1)).astype(float), count, axis=1) for v in (place, velocity))

    def acceleration(speed):
        return -beta * np.linalg.norm(speed - air, axis=0) * (speed - air) - np.array([[0], [0], [9.81]])

    landed, time = np.full((3, count), np.nan), 0.0
    while np.isnan(landed[0]).any():
        middle = speed + acceleration(speed) * dt / 2
        now = np.isnan(landed[0]) & (position[2] + middle[2] * dt <= 0)
        rest = position[2, now] / -middle[2, now]
        landed[:, now] = np.r_[position[:2, now] + middle[:2, now] * rest, [time + rest]]
        position, speed, time = position + middle * dt, speed + acceleration(middle) * dt, time + dt
    return landed


def share_that_hit(recording, frame, landed, span):
    x, y, time = landed
    truth, frames = recording.truth, recording.truth_frames
    rows = frames.rows(np.arange(frame + int(time.min() * 10), frame + int(time.max() * 10) + 2))
    row_times = (frames.of_rows()[rows] - frame) / 10
    hit = np.zeros(len(x), bool)
    for vehicle in np.unique(truth.id[rows][np.abs(truth.x[rows] - x.mean()) < 60]):
        mine = truth.id[rows] == vehicle
        at_x, at_y = (np.interp(time, row_times[mine], column[rows][mine]) for column in (truth.x, truth.y))
        length, width = truth.length[rows][mine][0], truth.width[rows][mine][0]
        hit |= (np.abs(x - at_x) < (length + span) / 2) & (np.abs(y - at_y) < (width + span) / 2)
    return hit.mean()
