"""Users' own missions, settings, wrappers and agents in `evaluate` and the commands."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium import wrappers

import benchmarks
import hetenv
from benchmarks.evaluation import environments
from benchmarks.evaluation.agents import agent_spec
from benchmarks.evaluation.flying import log_flight
from benchmarks.evaluation.task import Task
from benchmarks.evaluation.workers import EpisodeRunner
from benchmarks.reports.flight_figures import flight_figure
from hetenv import packages, plugins
from hetenv.highway.env import InspectionEnv
from tests.benchmarks.evaluation.test_evaluation import Forward, untimed
from tests.benchmarks.evaluation.test_runs import BRIEF, table
from tests.traffic_files import SHORT

EXAMPLES = packages.ROOT / "examples"
AGENT = (
    "from gains import SPEED\nimport planners.scene\nclass Mine:\n    def act(self, _):\n        return [SPEED, 0, 0]\n"
)


def evaluate(agents, env="Inspection-v0", **options):
    return benchmarks.evaluate(agents, env, **{"traffic": SHORT, "episodes": 2, "split": "all"} | options)


def without(results, *names):
    return [{name: value for name, value in row.items() if name not in names} for row in untimed(results)]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = dict(gym.registry)
    yield
    gym.registry.clear()
    gym.registry.update(known)


def test_a_bare_name_is_the_newest_version_and_a_full_id_is_that_version(monkeypatch):
    ids = ["hetenv/Inspection-v10", "hetenv/Inspection-v0", "hetenv/Inspection-v2", "mine/Inspection-v11"]
    meant = {"inspection": 0, "hetenv/Inspection": 0, "Inspection-v0": 1, "HETENV/inspection-V2": 2}
    for name, place in (meant | {"mine/Inspection": 3}).items():
        assert environments.registered_id(name, ids) == ids[place]
    with pytest.raises(ValueError, match="Unknown environment 'Inspection-v1'"):
        environments.registered_id("Inspection-v1", ids)
    monkeypatch.setattr(pettingzoo, "parallel_registry", dict.fromkeys(["hetenv/Fleet-v0", "hetenv/Fleet-v1"]))
    assert environments.fleet_of("Delivery", {}) == ("hetenv/Fleet-v1", {"mission": "delivery", "version": 1})
    assert environments.fleet_of("Delivery-v0", {}) == ("hetenv/Fleet-v0", {"mission": "delivery", "version": 0})
    assert environments.fleet_of("Fleet-v0", {}) == environments.fleet_of("Fleet", {"version": 0})
    with pytest.raises(ValueError, match="one version"):
        environments.fleet_of("Delivery-v0,Emergency-v1", {})


def test_a_fleets_id_flies_four_uavs():
    assert evaluate("straight", "Fleet-v0", episodes=1).facts["missions"] == ["inspection"] * 4


def test_a_mission_is_the_same_however_it_is_named():
    shutil.copy(EXAMPLES / "own_mission.py", "patrols.py")
    names = ["patrols:mine/Patrol-v0", "mine/Patrol", "patrols:Patrol", plugins.load("patrols:Patrol")]
    first, *others = (evaluate("straight", name, pause=1) for name in [*names, f"{EXAMPLES}/own_mission.py:Patrol"])
    assert first.facts["settings"]["pause"] == 1 and all(row["success"] for row in first.episodes)
    assert all(untimed(other) == untimed(first) for other in others)
    with pytest.raises(ValueError, match="must define default_waypoints"):
        evaluate("straight", hetenv.WaypointMission)
    with pytest.raises(ValueError, match="built-in missions only"):
        evaluate("straight", "patrols:Patrol", uavs=2)


def test_a_mission_trains_and_its_policy_flies(command):
    pytest.importorskip("stable_baselines3")
    same = ("--env", f"{EXAMPLES}/own_mission.py:Patrol", "--option", "duration=420")
    command("train", "ppo", *same, "--steps", 1)
    assert "ppo.onnx over" in command("fly", *same, "--agent", "ppo.onnx", "--out", "flight.png")
    assert len(np.loadtxt("flight.csv", delimiter=",", skiprows=1)) > 100


def test_a_flights_figure_shows_its_start_beside_the_road():
    runner = EpisodeRunner(Task.of(f"{EXAMPLES}/own_mission.py:Patrol", SHORT, None, {}), agent_spec("straight"))
    flight = log_flight(runner, {"scenario": 0})
    low, high = flight_figure(runner.env, [flight]).axes[0].get_ylim()
    assert low < flight.flown.states["y"].min() and flight.flown.states["y"].max() < high


def test_all_examples_give_the_same_rows_on_workers_in_another_folder(tmp_path, monkeypatch):
    from distributed import LocalCluster

    runs = [
        (["mine/own_agent.py:Downwind", "local:Mine"], "mine/own_mission.py:Patrol", {}),
        (["risk-adaptive"], "Inspection-v0", {"risk_model": "mine/own_risk_model.py:crowding", "distance": 60}),
        (["mine/own_observation.py:Dodger", "straight"], "mine/own_observation.py:make", {}),
    ]
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        shutil.copytree(EXAMPLES, "project/mine")
        monkeypatch.chdir(tmp_path / "project")
        for speed, (agents, env, settings) in [(0.9, run) for run in runs] + [(0.75, runs[0])]:  # then an edit
            write({"local.py": AGENT, "gains.py": f"SPEED = {speed}"})
            here = evaluate(agents, env, **settings)
            assert not any(row["error"] for row in here.episodes)
            assert untimed(evaluate(agents, env, scheduler=cluster.scheduler_address, **settings)) == untimed(here)


def test_a_plugin_is_named_checksummed_and_never_overwritten(command):
    def interrupt(done, total):
        raise KeyboardInterrupt

    write({"risk.py": "from level import LEVEL\ndef flat(f):\n    return 0 * f.style + LEVEL", "level.py": "LEVEL = 1"})
    run = {"risk_model": "risk.py:flat", "out": "run"}
    with pytest.raises(KeyboardInterrupt):
        evaluate("straight", progress=interrupt, **run)
    for other in (plugins.load("risk.py:flat"), None):
        with pytest.raises(FileExistsError, match="another run"):
            evaluate("straight", **run | {"risk_model": other})
    write({"level.py": "LEVEL = 1 + 0"})
    with pytest.raises(FileExistsError, match="differs in plugins"):
        evaluate("straight", **run)
    write({"level.py": "LEVEL = 1"})
    assert evaluate("straight", **run).resumed == 1
    facts = json.loads(Path("run/run.json").read_text())
    assert facts["settings"]["risk_model"] == facts["plugins"]["risk_model"]["name"] == "flat"
    Path("a.csv").symlink_to("level.py")
    with pytest.raises(SystemExit, match="is an input"):
        command("fly", *BRIEF, "--set", "risk_model=risk.py:flat", "--out", "a.png", "--overwrite")


class Meddling(gym.Wrapper):
    """Drops the reset options, hides the cost and the end, doubles the reward, and takes two steps for one."""

    def reset(self, **_):
        return self.env.reset()

    def step(self, action):
        total = 0
        for _ in range(2):
            observation, reward, ended, _, _ = self.env.step(action)
            total += 2 * reward
            if ended:
                break
        return observation, total, False, False, {"cost": 0.0}


class Doubled(InspectionEnv):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, 2 * reward, *rest


def halved(env):
    return wrappers.TransformObservation(env, lambda seen: seen[::2], gym.spaces.Box(-1, 1, (85,)))


def test_wrappers_and_subclasses_change_the_return_and_nothing_else():
    agents = [Forward, "risk-adaptive", "ppo"]
    gym.register("mine/Subclass-v0", Doubled)
    gym.register("mine/Function-v0", lambda **settings: Meddling(InspectionEnv(**settings)))
    listed = gym.envs.registration.WrapperSpec("Meddling", f"{__name__}:Meddling", {})
    gym.register("mine/Listed-v0", InspectionEnv, additional_wrappers=(listed,))
    plain = evaluate(agents, "Inspection-v1")
    for env, wrapped in [("Inspection-v1", [Meddling, halved]), ("Subclass", []), ("Function", []), ("Listed", [])]:
        results = evaluate(agents, env, wrappers=wrapped)
        assert without(results, "return") == without(plain, "return")
        for name in plain.labels:
            np.testing.assert_allclose(results.column(name, "return"), 2 * plain.column(name, "return"), rtol=1e-5)


def test_a_truncated_mission_is_a_failed_one():
    gym.register("mine/Hasty-v0", InspectionEnv, max_episode_steps=20, kwargs={"traffic": SHORT, "version": 0})
    whole, cut = evaluate("straight"), evaluate([Forward, "straight"], "mine/Hasty-v0", traffic=None)
    for row, full in zip(cut.episodes, 2 * whole.episodes, strict=True):
        assert (row["outcome"], row["success"], row["duration_s"]) == ("truncated", 0, 2.0)
        assert row["exposure_s"] == pytest.approx(row["flown_exposure_s"] + full["exposure_s"])
    limit = [lambda env: wrappers.TimeLimit(env, 3)]
    over_map = evaluate("astar", "Terrain-v0", traffic=None, terrain="suburb", wrappers=limit, episodes=1)
    assert over_map.episodes[0]["outcome"] == "truncated"


def test_built_in_agents_ignore_a_wrapper_of_the_action():
    class Choosing:
        def __init__(self, env):
            assert env.action_space.n == 2

        def act(self, observation):
            return 1

    def discrete(env):
        return wrappers.TransformAction(env, lambda action: [0.9 * action, 0, 0], gym.spaces.Discrete(2))

    results = evaluate([Choosing, "straight"], wrappers=[discrete])
    assert all(row["success"] for row in results.episodes)
    assert without(results, "return")[2:] == without(evaluate("straight"), "return")


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ({"wrappers": [lambda env: wrappers.TransformReward(env, lambda _: np.nan)]}, "one finite number, not NaN"),
        ({"wrappers": [lambda env: wrappers.TransformReward(env, lambda _: np.ones(2))]}, "one finite number"),
        ({"wrappers": [lambda env: wrappers.TransformObservation(env, lambda o: o * np.nan, None)]}, "holds NaN"),
        ({"wrappers": [lambda env: None]}, "wraps the environment it gets"),
        ({"wrappers": [halved], "uavs": 2}, "for one UAV"),
        ({"env": lambda **_: Meddling(InspectionEnv("light"))}, "drops some"),
        ({"env": "CartPole-v1"}, "must pass its keywords on to a hetenv environment"),
    ],
)
def test_a_faulty_environment_gets_one_sentence(options, sentence):
    with pytest.raises(ValueError, match=sentence):
        evaluate("straight", **options)


def test_an_observation_of_another_shape_than_its_space_is_named():
    with pytest.warns(UserWarning, match=r"has the shape \(3,\), but its space says"):
        evaluate(Forward, wrappers=[lambda env: wrappers.TransformObservation(env, lambda seen: seen[:3], None)])


@pytest.mark.parametrize("normalise_first", [True, False])
def test_a_model_that_stacks_frames_acts_as_in_its_own_vector_environment(normalise_first):
    sb3 = pytest.importorskip("stable_baselines3")
    vec, task = sb3.common.vec_env, Task.of("Inspection-v0", SHORT, None, {})
    envs = inner = vec.DummyVecEnv([task.make])
    for layer in [vec.VecNormalize, lambda envs: vec.VecFrameStack(envs, 3)][:: 1 if normalise_first else -1]:
        envs = layer(envs)
    model = sb3.PPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0, device="cpu").learn(64)
    model.get_vec_normalize_env().training = model.get_vec_normalize_env().norm_reward = False
    for row in evaluate(model).episodes:
        inner.set_options({"scenario": row["scenario"]})
        seen, total, ended = envs.reset(), 0.0, [False]
        while not ended[0]:
            seen, reward, ended, _ = envs.step(model.predict(seen, deterministic=True)[0])
            total += reward[0]
        assert row["return"] == pytest.approx(total, rel=1e-4)


@pytest.mark.parametrize("observation", ["vector", "scene"])
def test_a_model_from_v0_is_shown_in_v1_what_it_was_trained_on(observation):
    sb3 = pytest.importorskip("stable_baselines3")
    env = gym.make("hetenv/Inspection-v0", traffic=SHORT, observation=observation)
    model = sb3.PPO("MlpPolicy" if observation == "vector" else "MultiInputPolicy", env, n_steps=64, device="cpu")
    rows = benchmarks.evaluate(model, "Inspection-v1", traffic=SHORT, episodes=2).episodes
    assert all(row["harm"] > 0 and row["outcome"] != "error" for row in rows)


def test_a_recurrent_model_keeps_its_state_for_one_episode():
    calls = []

    class Recurrent:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            calls.append((state, bool(episode_start[0])))
            return np.array([0.9, 0, 0]), (state or 0) + 1

    steps = [round(10 * row["duration_s"]) for row in evaluate(Recurrent()).episodes]
    assert calls == [(step or None, not step) for count in steps for step in range(count)]


def test_agents_in_any_file_fly_beside_a_users_own_planners_and_benchmarks(command):
    write({f"{folder}/{name}": "" for folder in (".", "c++") for name in ("planners.py", "benchmarks/__init__.py")})
    write({"c++/agent.py": AGENT, "c++/gains.py": "SPEED = 0.9", "b/planners.py": AGENT, "b/gains.py": "SPEED = 1"})
    write({"planners.py": AGENT, "gains.py": "SPEED = 0.95", "needy.py": "from planners import Mine"})
    agents = "c++/agent.py:Mine,b/planners.py:Mine,planners:Mine"
    command("bench", *BRIEF, "--agents", agents, "--episodes", 1, "--out", "run")
    slow, fast, between = (float(row["duration_s"]) for row in table("run"))
    assert slow > between > fast
    with pytest.raises(SystemExit, match="`planners` hides your own"):
        command("bench", *BRIEF, "--agents", "needy.py:Mine")


@pytest.mark.parametrize(
    ("own", "code"),
    [
        ("planners.py", "import benchmarks; benchmarks.evaluate"),
        ("planners.py", "import hetenv, planners; planners.make"),
        ("benchmarks/__init__.py", "import hetenv, benchmarks; benchmarks.evaluate"),
    ],
)
def test_a_script_is_told_which_of_its_modules_hides_ours(own, code):
    write({own: "", "script.py": code})
    variables = os.environ | {"PYTHONPATH": str(packages.ROOT)}
    ended = subprocess.run([sys.executable, "script.py"], env=variables, capture_output=True, text=True, check=False)
    assert ended.returncode and f"{own.partition('/')[0]} hides hetenv's package" in ended.stderr
