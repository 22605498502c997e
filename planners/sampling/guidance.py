"""What MS-DGST-VNet is shown (section 3.2), and the wide search that teaches it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetenv.aircraft.limits import Aircraft
from hetenv.forecasting.fvd import Rollout
from hetenv.jit.decorators import kernel
from planners.sampling.adaptation import SHORTEST_MANEUVER, Maneuver, Samples
from planners.sampling.legs import LONGEST
from planners.sampling.risk import RiskEstimate
from planners.sampling.search import Choice, Problem, search, trajectory
from planners.scene import Scene

HISTORY, HISTORY_EVERY = 10, 2  # states, and steps between them
NODES = 8  # along a leg; the last is its target
NODE_SHARES = np.arange(1, NODES + 1) / NODES
STATE_FEATURES, NODE_FEATURES = 9, 19
_FINER = tuple(np.linspace(-1, 1, count) for count in (5, 5, 3, 5))
_ROUNDS, _NARROWING = 5, 0.45  # of finer grids, and the size of each against the last
_COARSE_DURATIONS, _COARSE_CLIMBS = 31, 11  # values in the first grid
_COARSE_MISS = 2.0  # m by which it may miss the target, along and aside
_EXTRA_TIME, _EXTRA_CLIMB = 6, 10  # s beyond twice the shortest duration, and m beyond the target's height
_NEARNESS = 5  # features of a node that tell of vehicles
_MOST_SPARE = 5  # s; more spare time makes no difference to the network


class Situation(NamedTuple):
    """All that one replanning knows before it guesses a manoeuvre."""

    scene: Scene
    forecast: Rollout
    estimate: RiskEstimate
    problem: Problem
    sampling_risk: float  # the score that widens the samples
    geometric: Maneuver  # the guess from the route alone


class Inputs(NamedTuple):
    """The manoeuvre network's inputs: float32, in the frame of the leg and SI units."""

    history: np.ndarray  # (HISTORY, STATE_FEATURES): position, velocity and acceleration, the present last
    nodes: np.ndarray  # (NODES, NODE_FEATURES)


@kernel
def _nearness(problem: Problem, path: np.ndarray, forecast: Rollout) -> np.ndarray:
    """Eq. 21 along `path`, booked to the node at which each vehicle comes nearest.

    Per node: the vehicles inside the soft radius, their cost, and the way it pushes the UAV along, aside and up.
    """
    out, leg, steps = np.zeros((NODES, _NEARNESS)), problem.leg, min(len(path), len(forecast.x))
    squared, last_y = np.empty(steps - 1), len(forecast.y) - 1
    for car in range(forecast.x.shape[1]):
        for step in range(1, steps):
            dx, dy = path[step, 0] - forecast.x[step, car], path[step, 1] - forecast.y[min(step, last_y), car]
            squared[step - 1] = dx**2 + dy**2 + path[step, 2] ** 2
        when = int(squared.argmin()) + 1
        least = np.sqrt(squared[when - 1])
        depth = problem.soft_radius - least
        if depth > 0:
            dx, dy = path[when, 0] - forecast.x[when, car], path[when, 1] - forecast.y[min(when, last_y), car]
            push = depth / least
            shares = (1.0, depth**2, push * (dx * leg.cos + dy * leg.sin), push * (dy * leg.cos - dx * leg.sin), depth)
            for column in range(_NEARNESS):
                out[when * NODES // steps, column] += shares[column]
    return np.arcsinh(out)  # a jam would dwarf all else


def network_inputs(situation: Situation, past: Sequence[np.ndarray]) -> Inputs:
    """What the manoeuvre network is shown.

    `past` holds the scene's `uav` of each earlier step; the oldest stands in for steps before it.
    """
    scene, problem, leg, guess = situation.scene, situation.problem, situation.problem.leg, situation.geometric
    states = [(*scene.position, *scene.velocity, *scene.acceleration), *reversed(past)]
    history = np.array([states[min(age * HISTORY_EVERY, len(states) - 1)] for age in reversed(range(HISTORY))])
    history[:, :3] -= (*scene.position[:2], leg.cruise_height)
    history = history.reshape(-1, 3) @ np.array([[leg.cos, -leg.sin, 0], [leg.sin, leg.cos, 0], [0, 0, 1]])

    nodes = np.empty((NODES, NODE_FEATURES), np.float32)
    nodes[:, :4] = np.outer(NODE_SHARES, (leg.along, leg.aside, leg.height - scene.position[2], 1))
    nodes[:, 4] = situation.estimate.along_route
    nodes[:, 5:10] = _nearness(problem, trajectory(problem, guess), situation.forecast)
    # Legs are straight, so the paper's curvature and segment id give way to what else tells one leg from another.
    headroom, spare = scene.fence.z_max - leg.height, min(leg.latest - guess.duration, _MOST_SPARE)
    whole_leg = (leg.end_speed, spare, guess.duration, guess.up, leg.cruise_height, headroom, problem.weights.safe)
    nodes[:, 10:] = (*whole_leg, situation.estimate.risk, abs(leg.sin))
    return Inputs(history.reshape(HISTORY, -1).astype(np.float32), nodes)


def wide_search(situation: Situation, aircraft: Aircraft) -> Choice:
    """Without a guess: a coarse grid over all that the limits allow, then finer ones around the best."""
    problem, leg = situation.problem, situation.problem.leg
    shortest = max(leg.along / aircraft.max_speed, SHORTEST_MANEUVER)
    longest = min(leg.latest, 2 * LONGEST, 2 * shortest + _EXTRA_TIME)
    climb = min(aircraft.max_climb * longest / 2, abs(leg.height - problem.position[2]) + _EXTRA_CLIMB)
    durations, misses = (
        np.geomspace(shortest, max(longest, shortest), _COARSE_DURATIONS),
        _COARSE_MISS * np.arange(-1, 2),
    )
    samples = Samples(durations, leg.along + misses, leg.aside + misses, np.linspace(-climb, climb, _COARSE_CLIMBS))
    best = search(problem, samples, situation.forecast)
    tried = best.candidates
    reach = np.array(
        [
            best.maneuver.duration * (durations[1] / durations[0] - 1),
            _COARSE_MISS,
            _COARSE_MISS,
            climb / (_COARSE_CLIMBS // 2),
        ]
    )
    for _ in range(_ROUNDS if best.admitted else 0):
        samples = Samples(
            *(centre + half * steps for centre, half, steps in zip(best.maneuver, reach, _FINER, strict=True))
        )
        finer = search(problem, samples, situation.forecast)
        best, tried, reach = finer if finer.total < best.total else best, tried + finer.candidates, reach * _NARROWING
    return best._replace(candidates=tried)
