"""Integrate falls with quadratic drag, and condense their landings into a mixture of Gaussians.

The drag coefficient is normal, and one horizontal gust, normal in each axis, lasts the whole fall. A light UAV's
landings are far from normal: with little drag it flies far and hardly scatters. One Gaussian misjudges the chance of
hitting a car by up to a third, so `COMPONENTS` of them are fitted by expectation–maximisation.
"""

from typing import NamedTuple

import numpy as np

from hetenv.aircraft.limits import Aircraft
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import norm

GRAVITY = 9.81  # m/s²
AIR_DENSITY = 1.225  # kg/m³
COMPONENTS = 16
_FALLS = 2048  # per airspeed and climb rate
_BLUR = (0.1, 0.03, 1.2e-4)  # m², m², s²: detail finer than this matters to no vehicle


class Moments(NamedTuple):
    """One component in the frame of the mean wind: `along` is the direction of the UAV's airspeed."""

    share: float
    time: float  # s
    along: float  # m
    speed: float  # at impact, through the air, m/s
    time_variance: float
    along_variance: float
    across_variance: float
    along_time: float  # covariance, m·s


class Velocity(NamedTuple):
    """Of the whole fall at impact, in the same frame and in m/s."""

    along: float  # these two are means
    sink: float
    variance: float  # in each horizontal axis
    along_along: float  # covariances of a horizontal velocity with the place, and with the time
    across_across: float
    along_time: float


@inline
def _drag(forward: float, up: float, beta: float) -> tuple[float, float]:
    braking = beta * norm(forward, up)
    return -braking * forward, -braking * up - GRAVITY


@kernel
def descend(heights: np.ndarray, airspeeds: np.ndarray, climb: float, betas: np.ndarray) -> np.ndarray:
    """Falls through still air, by the midpoint rule: (4, heights, falls) of time, throw, speed and forward speed.

    Units are SI, and `heights` ascend. A fall has an airspeed and beta = ρ Cd A / 2m, in 1/m.
    """
    dt = 0.05
    landed = np.empty((4, len(heights), len(betas)))
    for fall in range(len(betas)):
        forward, up, beta = airspeeds[fall], climb, betas[fall]
        time = throw = drop = 0.0
        level = 0
        while level < len(heights):
            acceleration_forward, acceleration_up = _drag(forward, up, beta)
            mid_forward, mid_up = forward + acceleration_forward * dt / 2, up + acceleration_up * dt / 2
            acceleration_forward, acceleration_up = _drag(mid_forward, mid_up, beta)
            while level < len(heights) and drop - mid_up * dt >= heights[level]:
                rest = (heights[level] - drop) / -mid_up
                landed[0, level, fall] = time + rest
                landed[1, level, fall] = throw + mid_forward * rest
                landed[2, level, fall] = norm(forward + acceleration_forward * rest, up + acceleration_up * rest)
                landed[3, level, fall] = forward + acceleration_forward * rest
                level += 1
            time, throw, drop = time + dt, throw + mid_forward * dt, drop - mid_up * dt
            forward, up = forward + acceleration_forward * dt, up + acceleration_up * dt
    return landed


def _powers(
    aircraft: Aircraft, gusts: np.ndarray, drags: np.ndarray, heights: np.ndarray, airspeed: float, climb: float
) -> tuple[np.ndarray, np.ndarray]:
    """(heights, falls, 8): the products of each landing's coordinates whose means make `Moments`, in that order.

    Also (heights, 6): the `Velocity` at impact.
    """
    ahead = airspeed - gusts[0]
    through_air = np.maximum(np.hypot(ahead, gusts[1]), 1e-9)
    time, throw, speed, forward = descend(
        heights, through_air, climb, AIR_DENSITY * drags * aircraft.frontal_area / (2 * aircraft.mass)
    )
    along, across = throw * ahead / through_air + gusts[0] * time, (time - throw / through_air) * gusts[1]
    onwards, aside = forward * ahead / through_air + gusts[0], (1 - forward / through_air) * gusts[1]
    sink, variance = np.sqrt(speed**2 - forward**2), (onwards.var(axis=1) + (aside**2).mean(axis=1)) / 2
    excess = onwards - onwards.mean(axis=1, keepdims=True)
    covariances = [(a * b).mean(axis=1) for a, b in ((excess, along), (aside, across), (excess, time))]
    powers = np.stack([np.ones_like(time), time, along, speed, time**2, along**2, across**2, along * time], axis=-1)
    return powers, np.stack([onwards.mean(axis=1), sink.mean(axis=1), variance, *covariances], axis=-1)


def _moments(powers: np.ndarray, membership: np.ndarray) -> Moments:
    sums = membership @ powers
    _, time, along, speed, tt, aa, cc, at = (sums / sums[:, :1]).T
    return Moments(sums[:, 0] / len(powers), time, along, speed, tt - time**2, aa - along**2, cc, at - along * time)


def _refined(powers: np.ndarray, membership: np.ndarray, rounds: int) -> np.ndarray:
    """(components, falls): how much each landing belongs to each component, after more rounds of EM."""
    for _ in range(rounds):
        m = _moments(powers, membership)
        aa = m.along_variance + _BLUR[0]
        cc = m.across_variance + _BLUR[1]
        tt = m.time_variance + _BLUR[2]
        at = m.along_time
        area = aa * tt - at**2
        per_along, per_time = (tt * m.along - at * m.time) / area, (aa * m.time - at * m.along) / area
        constant = np.log(m.share) - (np.log(area * cc) + per_along * m.along + per_time * m.time) / 2
        # A Gaussian's log density is linear in the powers.
        terms = [constant, per_time, per_along, 0 * cc, -aa / area / 2, -tt / area / 2, -0.5 / cc, at / area]
        density = np.stack(terms, axis=1) @ powers.T
        membership = np.exp(np.maximum(density - density.max(axis=0), -30).astype(np.float32)).astype(float)
        membership /= membership.sum(axis=0)
    return membership


def tabulate(
    aircraft: Aircraft, gust: float, heights: np.ndarray, airspeeds: np.ndarray, climbs: np.ndarray
) -> dict[str, np.ndarray]:
    """The float32 arrays `moments` and `arrivals` of a `FallTable`, each with the axes (heights, airspeeds, climbs).

    Every cell starts from its neighbour's fit to the same random falls, so that components can be interpolated.
    """
    from scipy.special import ndtri
    from scipy.stats import qmc

    chances = qmc.Sobol(3, scramble=False).random(_FALLS).T + 0.5 / _FALLS
    drags = np.maximum(aircraft.drag + aircraft.drag_spread * ndtri(chances[0]), 0)
    gusts = gust * ndtri([chances[1], (1 + chances[2]) / 2])  # both sides of the course are alike
    shared = np.eye(COMPONENTS)[(chances[0] * COMPONENTS / 2).astype(int) * 2 + (chances[1] > 0.5)].T
    table = np.empty((len(heights), len(airspeeds), len(climbs), len(Moments._fields), COMPONENTS), np.float32)
    arrivals = np.empty((*table.shape[:3], len(Velocity._fields)), np.float32)
    for a in reversed(range(len(airspeeds))):
        falls = (_powers(aircraft, gusts, drags, heights, airspeeds[a], climb) for climb in climbs)
        powers, velocities = zip(*falls, strict=True)
        arrivals[:, a] = np.stack(velocities, axis=1)
        shared = _refined(powers[len(climbs) // 2][len(heights) // 2], shared, 30 if a == len(airspeeds) - 1 else 5)
        for h, c in np.ndindex(len(heights), len(climbs)):
            table[h, a, c] = _moments(powers[c][h], _refined(powers[c][h], shared, 3))
    return {"moments": table.reshape(*table.shape[:3], -1), "arrivals": arrivals}
