"""Attacks on the control: flights that see no vehicle, and are optimised to beat `static-map`.

`python -m tests.attacks [RECORDING...]` prints the table of docs/harm.md. For one wind and route, CMA-ES changes the
control's flight freely, or by periodic swings, against the judge itself on the training split's mean traffic. The best
flight is then flown beside the control over the traffic of the test split.
"""

import sys

import gymnasium as gym
import numpy as np
from cma import CMAEvolutionStrategy

import hetenv
import planners
from benchmarks.evaluation.episodes import fly

WINDS = ((0.0, 0.0), (1.0, 2.5), (-2.0, -1.5))
KNOT, DT = 1.5, 0.1


def on_mean_traffic(envs):
    """Judge by the static map alone, as if none of the road were observed."""
    simulator = envs.simulator
    model, traffic = simulator.world.strike_model, simulator.world.traffic
    nothing = type(model.frames)(*(hetenv.cache.frozen(0 * column) for column in model.frames))
    nowhere = nothing._replace(
        x_from=hetenv.cache.frozen(nothing.x_from - 1e5), x_to=hetenv.cache.frozen(nothing.x_to - 1e5)
    )
    model = model._replace(frames=nowhere, ground=envs.ground_map)
    simulator._attach(simulator.world._replace(strike_model=model, traffic=traffic._replace(frames=nothing)))
    envs._bind()
    return envs


def follow(envs, options, references):
    """The harm of tracking `references`, (envs, steps, 3) m from the start; a failure costs more than any flight."""
    for index, own in enumerate(options):
        envs.simulator.reset(index, None, own)
    envs._ready, states = True, envs.flight_states
    start, limits = np.c_[states["x"], states["y"], states["z"]], envs.settings.aircraft.limits
    harm, flying = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    for step in range(references.shape[1] - 1):
        error = references[:, step] + start - np.c_[states["x"], states["y"], states["z"]]
        velocity = (references[:, step + 1] - references[:, step]) / DT + 1.5 * error
        velocity[:, :2] /= np.maximum(np.hypot(*velocity[:, :2].T), limits.speed)[:, None]
        _, _, ended, _, _ = envs.step(velocity / (1, 1, limits.climb))
        failed = states["outcome"] != 1
        harm = np.where(flying & ended, states["harm"] + failed * (100 + 100 * (1 - states["progress"])), harm)
        flying &= ~ended
        if not flying.any():
            return harm
    raise AssertionError("The references end before the deadline.")


def freely(base, numbers):
    """Offsets in x, y and z every 1.5 s, and a change of pace."""
    time = np.arange(len(base)) * DT
    knots = np.arange(0, time[-1] + KNOT, KNOT)
    weights = np.array([np.interp(time, knots, row) for row in np.eye(len(knots))[1:]]).T
    offsets = np.einsum("tk,nka->nta", weights, numbers[:, 1:].reshape(len(numbers), -1, 3)) * (6, 3, 8)
    paced = time * np.exp(0.1 * numbers[:, :1])
    return np.stack([np.interp(paced, time, column) for column in base.T], axis=-1) + offsets


def periodically(base, numbers):
    """In each axis an offset and a swing, with its own phase and lopsidedness, that end at a chosen time."""
    time, (period, end), each = np.arange(len(base)) * DT, numbers[:, :2].T, numbers[:, 2:].reshape(-1, 4, 1, 3)
    offset, amplitude, phase, skew = each.transpose(1, 0, 2, 3)
    angle = 2 * np.pi * (time / (6 * np.exp(0.7 * period[:, None])))[..., None] + 2 * phase
    finish = np.flatnonzero(np.abs(np.diff(base, 2, axis=0)).sum(axis=1) > 1e-6).max(initial=len(base)) * DT
    lasting = np.clip(np.minimum(time, finish + 8 * end[:, None] - time) / 2, 0, 1)[..., None]
    return base + (offset + amplitude * np.sin(angle + np.tanh(skew) * np.sin(angle))) * (6, 3, 8) * lasting


def attack(mission, traffic, wind, route, family, generations=120, population=64, scenarios=200, split="test"):
    """The mean harm on a split of the best blind flight that was found, and of `static-map`."""
    keywords = {"traffic": traffic, "observation": "scene", "scene_vehicles": 1, "split": split}
    env = gym.make(f"hetenv/{mission}-v1", **keywords)
    numbers = (n for n in range(10**5) if env.reset(options={"scenario": n}) and env.flight["route"] == route)
    options = [{"scenario": next(numbers), "wind": wind} for _ in range(scenarios)]
    steps = env.simulator.world.routes["deadline"][route] + 2

    states = fly(env, planners.make("static-map", env), options[0]).states
    path = np.c_[states["x"], states["y"], states["z"]] - states[["x", "y", "z"]][0].item()
    onwards = (path[-1] - path[-2]) * (mission == "Inspection", 0, 0)
    base = np.r_[path, path[-1] + np.arange(1, steps - len(path) + 1)[:, None] * onwards]

    mean = on_mean_traffic(gym.make_vec(f"hetenv/{mission}-v1", population, **keywords))
    size = 14 if family is periodically else 3 * int(np.ceil((steps - 1) * DT / KNOT - 1e-9)) + 1
    search = CMAEvolutionStrategy(
        np.zeros(size), 0.4 if family is periodically else 0.08, {"popsize": population, "seed": 1, "verbose": -9}
    )
    for _ in range(generations):
        tried = search.ask()
        search.tell(tried, follow(mean, options[:1] * population, family(base, np.array(tried))).tolist())
    real, best = gym.make_vec(f"hetenv/{mission}-v1", scenarios, **keywords), family(base, search.result.xbest[None])
    flights = (best, base[None])
    return [float(follow(real, options, np.repeat(flight, scenarios, axis=0)).mean()) for flight in flights]


if __name__ == "__main__":
    for source in sys.argv[1:] or ("congested", "light"):
        name, _, part = source.partition("@")
        recording = hetenv.load_traffic(name, part or None)
        for mission, routes in {"Inspection": (0, 0, 0), "Delivery": (2, 9, 0), "Emergency": (1, 11, 5)}.items():
            for title, family in {"open loop": freely, "periodic": periodically}.items():
                budget = 200 if family is freely else 50
                pairs = [attack(mission, recording, *case, family, budget) for case in zip(WINDS, routes, strict=True)]
                print(
                    recording.name, mission, title, *(f"{own / control - 1:+.1%}" for own, control in pairs), flush=True
                )
