"""Eq. 19–24 and 28, one candidate at a time, for a leg along x."""

import itertools

import numpy as np
from numpy.polynomial import Polynomial


def quintic(place, speed, acceleration, end, end_speed, duration):
    powers = [Polynomial.basis(k) for k in range(6)]
    conditions = [[p.deriv(order)(t) for p in powers] for t in (0, duration) for order in range(3)]
    return Polynomial(np.linalg.solve(conditions, [place, speed, acceleration, end, end_speed, 0]))


def candidates(problem, samples, forecast):
    """The total cost of each admitted manoeuvre."""
    leg, limits, fence, totals = problem.leg, problem.limits, problem.fence, {}
    for duration, *moves in itertools.product(*samples):
        starts = zip(
            problem.position, problem.velocity, problem.acceleration, moves, (leg.end_speed, 0, 0), strict=True
        )
        axes = [quintic(p, v, a, p + move, end, duration) for p, v, a, move, end in starts]
        time = np.arange(1, int(duration * 10 + 1e-6) + 1) / 10
        place, speed, acceleration, jerk = (np.array([axis.deriv(order)(time) for axis in axes]) for order in range(4))
        used = (np.hypot(*speed[:2]) / limits.speed, abs(speed[2]) / limits.climb)
        used += (np.hypot(*acceleration[:2]) / limits.acceleration, abs(acceleration[2]) / limits.acceleration)
        inside = (np.array(fence[::2]) - 0.01 <= place.T) & (np.array(fence[1::2]) + 0.01 >= place.T)
        gaps = np.sqrt(
            (forecast.x[1 : len(time) + 1].T - place[0]) ** 2
            + (np.broadcast_to(forecast.y, forecast.x.shape)[1 : len(time) + 1].T - place[1]) ** 2
            + place[2] ** 2
        )
        if np.max(used) > 1.02 or not inside.all() or gaps.min() < problem.hard_radius or duration > leg.latest:
            continue
        target = np.array([leg.along, leg.aside, leg.height - problem.position[2]])
        costs = (
            ((moves - target) ** 2).sum(),
            (np.maximum(problem.soft_radius - gaps.min(axis=1), 0) ** 2).sum(),
            ((place[2] - leg.cruise_height) ** 2).mean(),
            duration,
            (jerk**2).sum(axis=0).mean(),
        )
        totals[duration, *moves] = np.dot(problem.weights, costs)
    return totals
