"""Eq. 8–11, plainly."""

import itertools

import numpy as np
import skfuzzy

UNIVERSE = np.linspace(0, 1, 2001)
OUTPUTS = [skfuzzy.trimf(UNIVERSE, [peak - 0.25, peak, peak + 0.25]) for peak in np.linspace(0, 1, 5)]


def mamdani(rules, values):
    memberships = []
    for value, (low, middle, high) in zip(values, rules.peaks, strict=True):
        at = np.array([np.clip(value, low, high)])
        triangles = ([low, low, middle], [low, middle, high], [middle, high, high])
        memberships.append([skfuzzy.trimf(at, corners)[0] for corners in triangles])
    aggregate = np.zeros_like(UNIVERSE)
    for sets in itertools.product(range(3), repeat=6):
        if strength := min(memberships[i][k] for i, k in enumerate(sets)):
            aggregate = np.fmax(aggregate, np.fmin(strength, OUTPUTS[rules.levels[sets]]))
    return skfuzzy.defuzz(UNIVERSE, aggregate, "centroid")


def features(cars, style, lane_km, place, velocity):
    """`cars` is (x, y, vx, vy) of the vehicles in range."""
    x, y, vx, vy = cars
    distances = np.hypot(x - place[0], y - place[1])
    nearest = distances.argmin()
    course = (vx[nearest], vy[nearest]) if np.hypot(vx[nearest], vy[nearest]) >= 2 else (1, 0)
    angle = abs(np.arctan2(velocity[1], velocity[0]) - np.arctan2(course[1], course[0])) % np.pi
    relative = np.hypot(vx - velocity[0], velocity[1]).mean()
    return len(x) / lane_km, style[nearest], distances[nearest], place[2], relative, min(angle, np.pi - angle)
