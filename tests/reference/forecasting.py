"""Histories and the built-in forecasters' times between and beyond their horizons, in plain loops."""

import numpy as np


def history(samples, ids, frame):
    """(31, users) from a mapping of (id, frame) to a coordinate."""
    return np.array([[samples.get((user, step), np.nan) for user in ids] for step in range(frame - 30, frame + 1)])


def at_time(cars, ahead, car, time):
    """x, y and their standard deviations, from a prediction for whole seconds."""
    seconds, late = np.arange(6), max(time - 5, 0)
    x, spread = np.r_[cars.x[car], ahead.x[:, car]].astype(float), np.r_[0, ahead.spread[:, car]].astype(float)
    drift = cars.vy[car] * 1.5 * time / (1.5 + time)
    return (
        np.interp(time, seconds, x) + (x[5] - x[4]) * late,
        cars.y[car] + drift,
        abs(np.interp(time, seconds, spread) + (spread[5] - spread[4]) * (late + 0.03 * late**2)),
        0.1 + 0.08 * time + 0.5 * abs(drift),
    )
