import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import benchmarks
import planners
from benchmarks.evaluation.run import ResultsWarning
from benchmarks.evaluation.task import Task
from benchmarks.training import checkpoints, trainer
from benchmarks.training.setup import Score, TrainingSetup
from benchmarks.training.varied import varied_tasks
from hetenv.core.entries import spans
from planners.networks import Network
from tests.traffic_files import SHORT

ROOT = Path(__file__).parents[3]
TRAFFIC = {"duration": 420}  # long enough for a validation part


@pytest.fixture(autouse=True)
def brief_validations(monkeypatch):
    monkeypatch.setattr(trainer, "_MOST_VALIDATIONS", 4)
    monkeypatch.setattr(trainer, "_SCENARIOS", 32)


class Killed(BaseException):
    pass


def test_ppo_learns_resumes_and_exports_what_it_validated(tmp_path):
    setup = TrainingSetup.of([Task.of(None, TRAFFIC, None, {})])
    plan = trainer.Plan("ppo", 1_200_000, None)
    out = tmp_path / "a.onnx"

    def kill(done, total):
        if done > 60:
            raise Killed

    with pytest.raises(Killed):
        trainer.train(setup, plan, out, progress=kill)
    with pytest.raises(FileExistsError, match="another, unfinished"):
        trainer.train(setup, trainer.Plan("ppo", 1_200_000, None, seed=1), out)
    assert not out.exists()
    trained = trainer.train(setup, plan, out)
    assert 0.45 < trained.resumed_at / plan.steps < 0.6 and len(trained.curve) == 4
    assert {path.name for path in trained.folder.iterdir()} - {".lock"} == {"curves.csv", "curves.png"}

    network = Network(out, "policy")
    assert (network.facts["environment"], network.facts["version"]) == ("hetenv/Inspection-v1", 1)
    exam = trainer.Validator(setup.validation, setup, setup.price, 32)
    score = exam(lambda seen: np.concatenate([network(observation=row[None]) for row in seen]))
    assert score.cost == pytest.approx(trained.best.validation.cost, rel=0.05)
    results = benchmarks.evaluate([out, "straight"], traffic=TRAFFIC, split="test", episodes=20)
    assert results.summary(str(out)).success > 0.9 and results.difference(str(out), "straight").mean < -0.3


@pytest.mark.parametrize("algorithm", ["ppo", "sac", "td3"])
def test_a_learner_is_seeded_and_restored_whole(algorithm, tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.training.stable._WARM_UP", 500)
    setup, seen, actions = TrainingSetup.of([Task.of("Delivery", TRAFFIC, None, {})]), torch.rand(5, 170), []
    for seed in (1, 1, 2):
        learner = trainer._learner(trainer.Plan(algorithm, 1, None), setup, seed, "cpu")
        learner.advance(0.0)
        actions.append(learner.policy()(seen))
    assert torch.equal(actions[0], actions[1]) and not torch.equal(actions[0], actions[2])
    checkpoints.save(tmp_path / "a.npz", learner.state())
    twin = trainer._learner(trainer.Plan(algorithm, 1, None), setup, 3, "cpu")
    twin.restore(checkpoints.load(tmp_path / "a.npz"))
    assert torch.equal(twin.policy()(seen), actions[2]) and twin.advance(0.5) > 0
    (tmp_path / "a.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:-99])
    with pytest.raises(ValueError, match="damaged"):
        checkpoints.load(tmp_path / "a.npz")


def test_varied_tasks_differ_keep_what_was_set_and_validate_on_other_draws():
    tasks = varied_tasks("Delivery", 2, 0, {"observation": "scene", "gust": 0.5})
    assert tasks[0].source.checksum != tasks[1].source.checksum and tasks[0].settings != tasks[1].settings
    assert [task.settings["gust"] for task in tasks] == [0.5, 0.5]
    assert tasks[0].source.checksum == varied_tasks("Emergency", 1, 0, {})[0].source.checksum
    setup = TrainingSetup.of(tasks[:1], varied=True)
    fit, validation = (set(each[0].make().placement.starts.part) for each in (setup.fit, setup.validation))
    assert fit and validation and not fit & validation


def test_the_command_trains_a_policy_that_chooses_among_primitives(command):
    arguments = ("--env", "Delivery", "--varied", 1, "--set", "observation=scene", "--steps", 1)
    assert "Validation: success 100.0%" in command("train", "ppo", *arguments)
    facts = Network(Path("ppo.onnx"), "policy").facts
    assert facts["primitives"] == 1 and "--varied 1" in facts["command"]
    with pytest.warns(ResultsWarning, match="outside its training range"):
        results = benchmarks.evaluate(["ppo.onnx", "straight"], "Delivery", traffic=TRAFFIC, episodes=10)
    assert results.summary("ppo.onnx").success == 1 and results.difference("ppo.onnx", "straight").mean < 0
    for more, cause in ((("sac",), "Only ppo"), (("ppo", "--traffic", "light"), "simulates its own")):
        with pytest.raises(SystemExit, match=cause):
            command("train", *more, *arguments, "--out", "b.onnx")


def test_the_lagrangian_weight_settles_where_the_cost_meets_its_limit():
    price = 1.0
    for _ in range(60):
        cost = 0.5 + 3 / (1 + price)
        price = trainer._repriced(price, Score(0, 1, cost), limit=0.8)
    assert cost == pytest.approx(0.8, rel=0.01)


def test_the_command_trains_a_fleet_under_a_limit_and_keeps_existing_files(command, monkeypatch):
    monkeypatch.setattr(trainer, "_VALIDATIONS_UNDER_LIMIT", 2)
    arguments = ("train", "ppo", "--uavs", 3, "--env", "mixed", "--option", "duration=420", "--steps", 100_000)
    assert "limit of 0.01 was not reached" in command(*arguments, "--cost-limit", 0.01)
    assert "ppo.onnx" in command(
        "bench", "--uavs", 5, "--agents", "ppo.onnx", "--episodes", 1, "--option", "duration=150"
    )
    for more, cause in (
        ((), "exists"),
        (("--out", "b.onnx", "--device", "warp"), "device"),
        (("--out", "b.zip"), ".onnx"),
    ):
        with pytest.raises(SystemExit, match=cause):
            command(*arguments, *more)
    with pytest.raises(SystemExit, match=r"layout: it reads 3 numbers of mission, .* has none"):
        command("bench", "--agents", "ppo.onnx", "--option", "duration=150")


@pytest.mark.parametrize(
    ("agent", "settings", "cause"),
    [
        ("ppo", {"traffic": SHORT, "observe_ground": False}, "reads 15 numbers of ground_people, .* has none"),
        (
            ROOT / "planners/data/ppo-inspection.onnx",
            {"terrain": "canyon"},
            "trained in hetenv/Inspection-v0 on another",
        ),
        (ROOT / "planners/data/maneuver.onnx", {"traffic": SHORT}, "not a hetenv-policy"),
        ("sac", {"env": "Delivery", "traffic": SHORT}, "No sac policy ships for delivery"),
        ("model.zip", {"traffic": SHORT}, "pickle.*sb3:model.zip"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused_with_the_reason(agent, settings, cause):
    with pytest.raises(ValueError, match=cause):
        benchmarks.evaluate(agent, episodes=1, **settings)


def test_a_users_own_model_flies_as_an_object_and_from_its_zip(tmp_path):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    from hetenv.sb3 import NativeVecEnv

    envs = VecNormalize(NativeVecEnv("hetenv/Inspection-v0", 8, traffic=SHORT))
    model = PPO("MlpPolicy", envs, n_steps=16, seed=0).learn(128)
    model.save(tmp_path / "a.zip"), envs.save(tmp_path / "a.pkl")
    agents = {
        "object": model,
        "zip": f"sb3:{tmp_path}/a.zip+normalize={tmp_path}/a.pkl",
        "raw": f"sb3:{tmp_path}/a.zip",
    }
    results = benchmarks.evaluate(agents, traffic=SHORT, episodes=1)
    own, loaded, raw = (results.mean(name, "return") for name in agents)
    assert own == loaded != raw and not any(row["error"] for row in results.episodes)
    with pytest.raises(ValueError, match="observes 149 numbers"):
        benchmarks.evaluate(model, "Terrain")


@pytest.mark.parametrize(
    ("agent", "mission"), [("ppo", "Inspection"), ("ppo", "Delivery"), ("ppo", "Emergency"), ("sac", "Inspection")]
)
@pytest.mark.parametrize("version", [0, 1])
def test_the_shipped_policies_complete_their_missions_at_less_cost(agent, mission, version):
    results = benchmarks.evaluate([agent, "straight"], f"{mission}-v{version}", split="test", episodes=40)
    assert results.summary(agent).success >= 0.95 and results.difference(agent, "straight").mean < 0
    assert (ROOT / f"planners/data/{agent}-{mission.lower()}{'-v1' * version}.onnx").stat().st_size < 2e6


@pytest.mark.parametrize(("mission", "share"), [("Transit", 0.5), ("Drop", 0.3)])
def test_the_shipped_urban_policies_complete_their_missions_at_far_less_harm(mission, share):
    results = benchmarks.evaluate(["ppo", "straight"], mission, split="test", episodes=20)
    assert results.summary("ppo").success >= 0.95
    assert results.mean("ppo", "harm") < share * results.mean("straight", "harm")


def test_the_shipped_fleet_policy_keeps_its_uavs_apart():
    results = benchmarks.evaluate("ppo", "mixed", uavs=8, traffic=TRAFFIC, episodes=8)
    assert sum(results.column("ppo", "separation_losses")) <= 2 and min(results.column("ppo", "closest_m")) > 5


class Blinded:
    """`ppo`, shown an empty road wherever it looks."""

    def __init__(self, env):
        self._policy, self._cover = planners.make("ppo", env), spans(env.settings.entries())["cover"]
        self.reset = self._policy.reset

    def act(self, observation):
        if self._policy.observation == "scene":
            observation["counts"][1] = 0
        else:
            observation[self._cover] = -1
        return self._policy.act(observation)


class BlindedInScene(Blinded):
    observation = "scene"


@pytest.mark.parametrize(
    ("env", "cost", "blinded"), [("Inspection-v0", "exposure_s", Blinded), ("Inspection-v1", "harm", BlindedInScene)]
)
def test_the_shipped_policy_uses_what_it_sees_of_the_traffic(us101, env, cost, blinded):
    results = benchmarks.evaluate(["ppo", blinded], env, traffic=us101, split="test", episodes=60)
    assert results.mean("ppo", cost) < 0.85 * results.mean(blinded.__name__, cost)


def test_policies_fly_without_torch():
    code = (
        "import sys, benchmarks; benchmarks.evaluate('ppo', episodes=1); benchmarks.evaluate('pgd', "
        "'Terrain', episodes=1)"
    )
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("name", "argument", "expected"),
    [
        ("step_loop", "", "Episode 2: success"),
        ("own_agent", "", "Downwind less straight: -"),
        ("own_mission", "", "mine/Patrol-v0 over light"),
        ("own_forecaster", "", "| mine "),
        ("own_risk_model", "", "| risk-blind "),
        ("own_observation", "", "| Dodger "),
        ("stable_baselines", "8192", "| PPO "),
        ("single_file_ppo", "10", "Round 10: success"),
        ("minari_demonstrations", "2", "Recorded 2 episodes"),
    ],
)
def test_the_examples_run(name, argument, expected, tmp_path):
    variables = os.environ | {"MINARI_DATASETS_PATH": str(tmp_path)}
    arguments = [sys.executable, ROOT / "examples" / f"{name}.py", *argument.split()]
    assert expected in subprocess.check_output(arguments, cwd=tmp_path, env=variables, text=True)
