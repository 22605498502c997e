"""The Kalman filter in matrices, and the measures beside it, plainly."""

import numpy as np


def kalman(time, position, noise, acceleration, fading, first_speed):
    """(samples, 3): position, velocity and acceleration along one track."""
    state, covariance = np.array([position[0], 0, 0]), np.diag([noise, first_speed, acceleration]) ** 2
    states = [state]
    for dt, measured in zip(np.diff(time), position[1:], strict=True):
        kept, effect = np.exp(-dt / fading), np.array([dt**2, dt, 1])
        move = np.column_stack([[1, 0, 0], [dt, 1, 0], kept * effect])
        state = move @ state
        covariance = move @ covariance @ move.T + np.outer(effect, effect) * (1 - kept**2) * acceleration**2
        gain = covariance[:, 0] / (covariance[0, 0] + noise**2)
        state, covariance = state + gain * (measured - state[0]), covariance - np.outer(gain, covariance[0])
        states.append(state)
    return np.array(states)


def first_noise(time, position):
    """The noise that one track shows in its first four samples: their misfit to a parabola, as a mean size."""
    misfit = position[:4] - np.polyval(np.polyfit(time[:4], position[:4], 2), time[:4])
    return np.linalg.norm(misfit) * np.sqrt(np.pi / 2)


def unsteadiness(cars):
    """Of one frame."""
    own = np.abs(cars.speed_4s - cars.vx * cars.direction) + np.abs(cars.acceleration)
    return np.maximum(np.mean([0.15, *own]), 0.3 * own)


def trailing_headings(points, trail):
    """The angles from a point that is dragged on a rope of length `trail`, renewed after each quarter of it; or NaN."""
    rear, moved, angles = np.array(points[0]), 0.0, [np.nan]
    for point in points[1:]:
        rope = point - rear
        step = max(np.linalg.norm(rope) - trail, 0.0)
        rear, moved = rear + step * rope / max(np.linalg.norm(rope), trail), moved + step
        angles.append(np.arctan2(rope[1], rope[0]) if moved >= trail / 4 else angles[-1])
        moved *= moved < trail / 4
    return np.array(angles)
