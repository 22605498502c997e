"""The peers' workloads. They may run under another Python, so nothing here imports hetenv."""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.clock import rate

Rates = dict[str, float]


def _envpool(seconds: float) -> Rates:
    import envpool

    def steps(name: str, batch: int) -> float:
        timing = {"simulation_frequency": 10, "policy_frequency": 10, "max_episode_steps": 400}
        env = envpool.make(
            name, env_type="gymnasium", num_envs=batch, num_threads=1, vehicles_count=50, seed=0, **timing
        )
        env.reset()
        idle = np.ones(batch, np.int32)
        return rate(lambda: env.step(idle), batch, seconds)

    batched = steps("Highway-v0", 64)
    fastest = max(batched, steps("HighwayFast-v0", 64))
    return {
        "envpool, batch 1": steps("Highway-v0", 1),
        "envpool, batch 64": batched,
        "envpool, vehicle updates": 51 * fastest,
    }


def _highway_env(seconds: float) -> Rates:
    import gymnasium

    config = {"vehicles_count": 50, "simulation_frequency": 10, "policy_frequency": 10}
    env = gymnasium.make("highway_env:highway-v0", config=config)
    env.reset(seed=0)
    return {"highway-env": rate(lambda: any(env.step(1)[2:4]) and env.reset(), 1, seconds)}


def _libsumo(seconds: float) -> Rates:
    import libsumo
    import sumo

    flows = "".join(
        f'<flow id="{i}" from="road" to="road" end="1e6" period="2.15" departLane="{i}" departSpeed="avg"/>'
        for i in range(5)
    )
    with tempfile.TemporaryDirectory() as name:
        nodes, edges, routes, net = (Path(name, f"{part}.xml") for part in ("nodes", "edges", "routes", "net"))
        nodes.write_text('<nodes><node id="in" x="0" y="0"/><node id="out" x="640" y="0"/></nodes>')
        edges.write_text('<edges><edge id="road" from="in" to="out" numLanes="5" speed="16"/></edges>')
        routes.write_text(f"<routes>{flows}</routes>")
        offline = ["--xml-validation", "never"]
        subprocess.run([f"{sumo.SUMO_HOME}/bin/netconvert", "-n", nodes, "-e", edges, "-o", net, *offline], check=True)
        libsumo.start(
            [
                "sumo",
                "-n",
                str(net),
                "-r",
                str(routes),
                "--step-length",
                "0.1",
                "--max-depart-delay",
                "1",
                "--no-step-log",
                "--no-warnings",
                *offline,
            ]
        )
    libsumo.simulationStep(120)

    def step() -> object:
        libsumo.simulationStep()
        return [
            (libsumo.vehicle.getPosition(car), libsumo.vehicle.getSpeed(car)) for car in libsumo.vehicle.getIDList()
        ]

    return {"libsumo": rate(step, 1, seconds)}


def _frenetix(seconds: float) -> Rates:
    import frenetix
    from frenetix.trajectory_functions import FillCoordinates, cost_functions, feasability_functions

    road = frenetix.CoordinateSystemWrapper(np.c_[np.arange(0.0, 641, 2), np.zeros(321)])
    obstacles = np.random.default_rng(0).uniform([0, -9], [640, 9], (100, 2))
    handler = frenetix.TrajectoryHandler(dt=0.1)
    handler.add_function(FillCoordinates(False, 0.0, road, 5.0))
    limits = {"YawRate": (1.0, 2.6), "Acceleration": (7.3, 11.5), "Curvature": (1.0, 2.6), "CurvatureRate": (2.6, 0.4)}
    for name, values in limits.items():
        handler.add_feasability_function(getattr(feasability_functions, f"Check{name}Constraint")(*values, False))
    costs: dict[str, tuple[Any, ...]] = dict.fromkeys(
        ("Acceleration", "LateralJerk", "LongitudinalJerk", "DistanceToReferencePath"), ()
    )
    for name, settings in (
        costs | {"VelocityOffset": (14.0, 0.1, 1.0, False, 2), "DistanceToObstacle": (obstacles,)}
    ).items():
        handler.add_cost_function(getattr(cost_functions, f"Calculate{name}Cost")(name, 1.0, *settings))
    ends = itertools.product(np.linspace(3.6, 5, 8), np.linspace(10, 18, 10), np.linspace(-6, 6, 10))
    candidates = np.array([[0, time, 20, 14, 0, speed, 0, 0, 0, 0, aside, 0, 0] for time, speed, aside in ends])

    def plan() -> object:
        handler.reset_Trajectories()
        handler.generate_trajectories(candidates, False)
        handler.evaluate_all_current_functions(True)
        return next(iter(handler.get_sorted_trajectories()))

    return {"frenetix": rate(plan, len(candidates), seconds)}


def _thirty_rules() -> list[tuple[list[tuple[int, int]], int]]:
    """Two conditions each, as (input, set), and the output set. Some rule always fires."""
    pairs = [([(i, a), (i + 1, b)], a + b) for i in (0, 2, 4) for a in range(3) for b in range(3)]
    return pairs + [([(0, a), (5, a)], 2 * a) for a in range(3)]


def _triangles(count: int) -> list[list[float]]:
    return [[(k + side) / (count - 1) for side in (-1, 0, 1)] for k in range(count)]


def _pyfuzzylite(seconds: float) -> Rates:
    import fuzzylite as fl

    def terms(count: int) -> list[Any]:
        return [fl.Triangle(f"s{k}", *corners) for k, corners in enumerate(_triangles(count))]

    texts = [
        f"if {' and '.join(f'x{i} is s{k}' for i, k in conditions)} then y is s{level}"
        for conditions, level in _thirty_rules()
    ]
    inputs = [fl.InputVariable(f"x{i}", minimum=0, maximum=1, terms=terms(3)) for i in range(6)]
    output = fl.OutputVariable(
        "y", minimum=0, maximum=1, aggregation=fl.Maximum(), defuzzifier=fl.Centroid(100), terms=terms(5)
    )
    block = fl.RuleBlock(
        conjunction=fl.Minimum(),
        implication=fl.Minimum(),
        activation=fl.General(),
        rules=list(map(fl.Rule.create, texts)),
    )
    engine = fl.Engine(input_variables=inputs, output_variables=[output], rule_blocks=[block])

    def per_second(size: int) -> float:
        engine.restart()
        for variable, values in zip(inputs, np.random.default_rng(0).random((6, size)), strict=True):
            variable.value = values
        return rate(engine.process, size, seconds)

    return {"pyfuzzylite": max(map(per_second, (100, 1000, 10_000)))}


def _scikit_fuzzy(seconds: float) -> Rates:
    from skfuzzy import control, trimf

    universe = np.linspace(0, 1, 101)
    inputs, output = [control.Antecedent(universe, f"x{i}") for i in range(6)], control.Consequent(universe, "y")
    for variable in (*inputs, output):
        for k, corners in enumerate(_triangles(5 if variable is output else 3)):
            variable[f"s{k}"] = trimf(universe, corners)
    rules = [
        control.Rule(inputs[i][f"s{a}"] & inputs[j][f"s{b}"], output[f"s{level}"])
        for ((i, a), (j, b)), level in _thirty_rules()
    ]
    simulation = control.ControlSystemSimulation(control.ControlSystem(rules), cache=False)
    values = {f"x{i}": row for i, row in enumerate(np.random.default_rng(0).random((6, 1000)))}
    return {"scikit-fuzzy": rate(lambda: (simulation.inputs(values), simulation.compute()), 1000, seconds)}


PEERS: dict[str, Callable[[float], Rates]] = {
    "envpool": _envpool,
    "highway-env": _highway_env,
    "libsumo": _libsumo,
    "frenetix": _frenetix,
    "pyfuzzylite": _pyfuzzylite,
    "scikit-fuzzy": _scikit_fuzzy,
}


def main() -> None:
    """Arguments: a peer and the seconds. The last line printed is JSON; null if the peer is not installed."""
    try:
        version = metadata.version(sys.argv[1])
    except metadata.PackageNotFoundError:
        print("null")
    else:
        print("\n" + json.dumps({"version": version, "rates": PEERS[sys.argv[1]](float(sys.argv[2]))}))
