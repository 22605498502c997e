"""hetenv's own workloads, each through the interface that users call."""

import importlib.util
import itertools
import json
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

import hetenv
import planners
from benchmarks.evaluation.episodes import fly
from benchmarks.speed.clock import rate
from hetenv.forecasting.models import load_forecaster
from hetenv.risk import fuzzy
from hetenv.risk.rules import principled
from hetenv.traffic.presets import SimulatedTraffic
from hetenv.traffic.recording import Recording, Selection
from hetenv.traffic.simulation import simulate
from hetenv.traffic.streets import held_out
from planners.scene import Scene

_ACTIONS = 1000
_BUSY_RUNS = (2, 4)  # of `crossroads`, with 110 road users on average
_FLIGHTS = 4


def _actions(*shape: int) -> np.ndarray:
    """Forward, with noise like an exploring policy's, so that flights differ and end at different times."""
    return (np.array([0.85, 0, 0]) + 0.2 * np.random.default_rng(0).standard_normal((*shape, 3))).astype(np.float32)


class Workloads:
    """Every method returns a rate per second."""

    def __init__(self, recording: Recording, seconds: float, terrain: str = "canyon", version: int = 1) -> None:
        self.recording, self.seconds, self.terrain, self.version = recording, seconds, terrain, version

    def _keywords(self, mission: str = "Inspection") -> dict[str, Any]:
        if mission == "Terrain":
            return {"id": "hetenv/Terrain-v0", "terrain": self.terrain}
        if mission in ("Transit", "Drop"):
            return {"id": f"hetenv/{mission}-v0", "traffic": held_out("crossroads", _BUSY_RUNS), "split": "test"}
        return {"id": f"hetenv/{mission}-v1", "version": self.version, "traffic": self.recording}

    def _env(self, mission: str = "Inspection", **settings: Any) -> Any:
        env = gymnasium.make(**self._keywords(mission) | settings)
        env.reset(seed=0)
        return env

    def single(self, mission: str = "Inspection", **settings: Any) -> float:
        """Steps per second of one environment."""
        env, actions = self._env(mission, **settings), list(_actions(_ACTIONS))

        def steps() -> None:
            for action in actions:
                if env.step(action)[2]:
                    env.reset()

        return rate(steps, len(actions), self.seconds)

    def _batches(self, envs: Any, count: int) -> float:
        actions = list(_actions(max(4096 // count, 2), count))
        for step in range(min(400, 400_000 // count)):  # until episodes no longer end together
            envs.step(actions[step % len(actions)])

        def steps() -> None:
            for batch in actions:
                envs.step(batch)

        measured = rate(steps, len(actions) * count, self.seconds)
        envs.close()
        return measured

    def vector(self, count: int, mission: str = "Inspection", **settings: Any) -> float:
        """Steps per second of `count` environments in one vector environment."""
        envs = gymnasium.make_vec(num_envs=count, **self._keywords(mission) | settings)
        envs.reset(seed=0)
        return self._batches(envs, count)

    def stable_baselines(self, count: int) -> float | None:
        """Steps per second of `count` environments as a `VecEnv`; None without Stable-Baselines3."""
        if importlib.util.find_spec("stable_baselines3") is None:
            return None
        from hetenv.sb3 import NativeVecEnv

        envs = NativeVecEnv("hetenv/Inspection-v1", count, version=self.version, traffic=self.recording)
        envs.seed(0)
        envs.reset()
        return self._batches(envs, count)

    def fleet(self, uavs: int) -> float:
        """Steps of single UAVs per second in a mixed fleet of `uavs`, through PettingZoo's parallel interface."""
        env = hetenv.parallel_env(uavs, "mixed", self.recording, version=self.version)
        actions = [dict(zip(env.possible_agents, batch, strict=True)) for batch in _actions(100, uavs)]

        def episode() -> int:
            env.reset(seed=0)
            steps = 0
            for batch in itertools.takewhile(lambda _: env.agents, itertools.cycle(actions)):
                steps += len(env.agents)
                env.step({name: batch[name] for name in env.agents})
            return steps

        return rate(episode, episode(), self.seconds)

    def routes(self) -> float:
        """Routes per second that `astar` plans."""
        env = self._env("Terrain", observation="scene")
        planner: Any = planners.make("astar", env)
        scenes = [env.reset(options={"scenario": number})[0] for number in range(50)]
        return rate(lambda: [planner.route(*planner.problem(scene)) for scene in scenes], len(scenes), self.seconds)

    def resets(self, by_option: bool = False) -> float:
        """Resets per second, by seed or by the option `scenario`."""
        env = self._env()
        calls = [{"options": {"scenario": number}} if by_option else {"seed": number} for number in range(100)]
        return rate(lambda: [env.reset(**call) for call in calls], len(calls), self.seconds)

    def frames(self) -> float:
        """Steps per second when each is rendered."""
        env, action = self._env(render_mode="rgb_array"), _actions()
        return rate(lambda: (env.step(action)[2] and env.reset(), env.render()), 1, self.seconds)

    def long_road(self) -> float:
        """Steps per second over a road of ten times the usual length."""
        return self.single(traffic={"length": 10 * SimulatedTraffic().length, "duration": 300})

    def _scenes(self, **settings: Any) -> tuple[Any, list[tuple[Scene, hetenv.History]]]:
        env = self._env(observation="scene", **settings)
        observations = (env.reset(seed=seed)[0] for seed in range(20))
        return env, [(Scene.of(observation), env.unwrapped.history(observation)) for observation in observations]

    def replans(self, agent: str, mission: str = "Inspection") -> float:
        """Replans per second of the planner `agent` over whole flights, their first plans and their steps included."""
        env = self._env(mission, observation="scene")
        planner: Any = planners.make(agent, env)

        def flights() -> int:
            replans = 0
            for number in range(_FLIGHTS):
                fly(env, planner, {"scenario": number})
                replans += planner.replans
            return replans

        return rate(flights, flights(), self.seconds)

    def _hundred_vehicles(self) -> tuple[Any, list[tuple[Scene, hetenv.History]]]:
        return self._scenes(traffic={"lanes": 12, "bottleneck_speed": 8, "duration": 60}, scene_vehicles=100)

    def candidates(self) -> float:
        """Whole replans, forecast and risk included, of 800 candidates."""
        env, scenes = self._hundred_vehicles()
        planner: Any = planners.make("risk-adaptive", env, guidance="geometry", durations=8, laterals=10, verticals=10)
        return rate(lambda: [planner.replan(scene) for scene, _ in scenes], 800 * len(scenes), self.seconds)

    def forecasts(self) -> float:
        """Scenes of a hundred vehicles that are forecast per second."""
        forecaster, scenes = load_forecaster(), self._hundred_vehicles()[1]
        return rate(lambda: [forecaster(history) for _, history in scenes], len(scenes), self.seconds)

    def inferences(self) -> float:
        """Fuzzy risk scores per second."""
        rules = principled()
        engine = rules.engine()
        features = np.random.default_rng(0).uniform(rules.peaks[:, 0], rules.peaks[:, 2], (10_000, 6))
        return rate(lambda: fuzzy.scores(engine, features), len(features), self.seconds)

    def vehicle_updates(self) -> float:
        """Steps of single vehicles per second in the traffic simulation."""
        traffic = SimulatedTraffic()
        return rate(lambda: simulate(traffic), simulate(traffic)[1], self.seconds)

    def starts(self, traffic: str, select: Selection) -> float:
        """New processes per second that import hetenv, make an environment and take a step."""
        code = (
            f"import json, sys, gymnasium, hetenv; env = gymnasium.make('hetenv/Inspection-v{self.version}', "
            "traffic=sys.argv[1], select=json.loads(sys.argv[2])); env.reset(); env.step(env.action_space.sample())"
        )
        return rate(lambda: subprocess.run([sys.executable, "-c", code, traffic, json.dumps(select)], check=True), 1, 0)


Workload = Callable[[], float | None]
