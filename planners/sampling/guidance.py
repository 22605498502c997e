"""What MS-DGST-VNet is shown (section 3.2), and the wide search that teaches it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetenv.aircraft.limits import Aircraft
from hetenv.forecasting.fvd import Rollout
from hetenv.jit.decorators import kernel
from planners.sampling.adaptation import Maneuver, Samples
from planners.sampling.legs import LONGEST
from planners.sampling.outlook import Outlook
from planners.sampling.search import Choice, Problem, search, trajectory
from planners.scene import Scene

HISTORY, HISTORY_EVERY = 10, 2  # states, and steps between them
NODES = 8  # along a leg; the last is its target
NODE_SHARES = np.arange(1, NODES + 1) / NODES
STATE_FEATURES, NODE_FEATURES = 9, 19
_FINER = tuple(np.linspace(-1, 1, count) for count in (5, 5, 3, 5))
_ROUNDS = 5


class Situation(NamedTuple):
    """All that one replanning knows before it guesses a manoeuvre."""

    scene: Scene
    forecast: Rollout
    outlook: Outlook
    problem: Problem
    sampling_risk: float
    geometric: Maneuver


class Inputs(NamedTuple):
    """float32, in the frame of the leg and SI units."""

    history: np.ndarray  # (HISTORY, STATE_FEATURES): position, velocity and acceleration, the present last
    nodes: np.ndarray  # (NODES, NODE_FEATURES)


@kernel
def _nearness(problem: Problem, path: np.ndarray, forecast_x: np.ndarray, car_y: np.ndarray) -> np.ndarray:
    """Eq. 21 along `path`, booked to the node at which each vehicle comes nearest.

    Per node: the vehicles inside the soft radius, their cost, and the way it pushes the UAV along, aside and up.
    """
    out, leg, steps = np.zeros((NODES, 5)), problem.leg, min(len(path), len(forecast_x))
    for car in range(len(car_y)):
        squared = (
            (path[1:steps, 0] - forecast_x[1:steps, car]) ** 2
            + (path[1:steps, 1] - car_y[car]) ** 2
            + path[1:steps, 2] ** 2
        )
        when = squared.argmin() + 1
        least = np.sqrt(squared[when - 1])
        depth = problem.soft_radius - least
        if depth > 0:
            dx, dy, push = path[when, 0] - forecast_x[when, car], path[when, 1] - car_y[car], depth / least
            shares = (1.0, depth**2, push * (dx * leg.cos + dy * leg.sin), push * (dy * leg.cos - dx * leg.sin), depth)
            for column in range(5):
                out[when * NODES // steps, column] += shares[column]
    return np.arcsinh(out)  # a jam would dwarf all else


def network_inputs(situation: Situation, past: Sequence[np.ndarray]) -> Inputs:
    """`past` holds the scene's `uav` of each earlier step; the oldest stands in for steps before it."""
    scene, problem, leg, guess = situation.scene, situation.problem, situation.problem.leg, situation.geometric
    states = [(*scene.position, *scene.velocity, *scene.acceleration), *reversed(past)]
    history = np.array([states[min(age * HISTORY_EVERY, len(states) - 1)] for age in reversed(range(HISTORY))])
    history[:, :3] -= (*scene.position[:2], leg.cruise_height)
    history = history.reshape(-1, 3) @ np.array([[leg.cos, -leg.sin, 0], [leg.sin, leg.cos, 0], [0, 0, 1]])

    nodes = np.empty((NODES, NODE_FEATURES), np.float32)
    nodes[:, :4] = np.outer(NODE_SHARES, (leg.along, leg.aside, leg.height - scene.position[2], 1))
    nodes[:, 4] = situation.outlook.along_route
    nodes[:, 5:10] = _nearness(problem, trajectory(problem, guess), situation.forecast.x, scene.cars.y)
    # Legs are straight, so the paper's curvature and segment id give way to what else tells one leg from another.
    headroom, spare = scene.fence.z_max - leg.height, min(leg.latest - guess.duration, 5)
    whole_leg = (leg.end_speed, spare, guess.duration, guess.up, leg.cruise_height, headroom, problem.weights.safe)
    nodes[:, 10:] = (*whole_leg, situation.outlook.risk, abs(leg.sin))
    return Inputs(history.reshape(HISTORY, -1).astype(np.float32), nodes)


def wide_search(situation: Situation, aircraft: Aircraft) -> Choice:
    """Without a guess: a coarse grid over all that the limits allow, then finer ones around the best."""
    problem, leg = situation.problem, situation.problem.leg
    shortest = max(leg.along / aircraft.max_speed, 1.0)
    longest = min(leg.latest, 2 * LONGEST, 2 * shortest + 6)
    climb = min(aircraft.max_climb * longest / 2, abs(leg.height - problem.position[2]) + 10)
    durations, three = np.geomspace(shortest, max(longest, shortest), 31), np.array([-2.0, 0, 2])
    samples = Samples(durations, leg.along + three, leg.aside + three, np.linspace(-climb, climb, 11))
    best = search(problem, samples, situation.forecast.x, situation.scene.cars.y)
    tried = best.candidates
    reach = np.array([best.maneuver.duration * (durations[1] / durations[0] - 1), 2, 2, climb / 5])
    for _ in range(_ROUNDS if best.admitted else 0):
        samples = Samples(
            *(centre + half * steps for centre, half, steps in zip(best.maneuver, reach, _FINER, strict=True))
        )
        finer = search(problem, samples, situation.forecast.x, situation.scene.cars.y)
        best, tried, reach = finer if finer.total < best.total else best, tried + finer.candidates, reach * 0.45
    return best._replace(candidates=tried)
