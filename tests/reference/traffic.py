"""Eq. 1, 5 and 6, and the search for leaders, plainly."""

import math

import numpy as np


def roll_out(cars, style, drivers, steps):
    count = len(cars.x)
    speed = [max(float(v * d), 0) for v, d in zip(cars.vx, cars.direction, strict=True)]
    spacing, x, history = cars.spacing.tolist(), cars.x.tolist(), [cars.x.tolist()]
    for _ in range(max(steps)):
        leaders = [i + int(cars.leader[i]) for i in range(count)]
        ahead = [speed[j] if j != i and 0 <= j < count else max(cars.leader_speed[i], 0) for i, j in enumerate(leaders)]
        for i in range(count):
            alpha, kappa, top, midpoint, reach = drivers[int(style[i])]
            optimal = top / 2 * (math.tanh((spacing[i] - midpoint) / reach) + 1)
            speed[i] = max(speed[i] + 0.1 * (alpha * (optimal - speed[i]) + kappa * (ahead[i] - speed[i])), 0)
            spacing[i] += 0.1 * (ahead[i] - speed[i])
            x[i] += 0.1 * float(speed[i] * cars.direction[i])
        history.append(list(x))
    return np.array(history)[steps]


def style_features(cars, rows):
    """Of one vehicle's 30 rows."""
    speed, push = (cars.vx * cars.direction)[rows], cars.acceleration[rows]
    closing = np.clip((speed - cars.leader_speed[rows]) / np.maximum(cars.spacing[rows], 1), -2, 2)
    sideways, jerk = (np.abs(column[5:] - column[:-5]).mean() / 0.5 for column in (cars.vy[rows], push))
    return speed.std(), push.std(), sideways, jerk, cars.spacing[rows].mean(), closing.mean()


def spacings(cars, rows):
    """Of one frame of a road without lane numbers."""
    found = []
    for row in rows:
        way = int(cars.direction[row])
        in_lane = [o for o in rows[::way] if cars.direction[o] == way and abs(cars.y[o] - cars.y[row]) < 1.8]
        ahead = [o for o in in_lane if way * (o - row) > 0 and abs(cars.x[o] - cars.x[row]) < 150]
        fronts = way * cars.x + cars.length / 2
        found.append(min(fronts[ahead[0]] - fronts[row], 150) if ahead else 150)
    return found
