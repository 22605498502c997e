import gymnasium as gym
import numpy as np
import pytest
import torch

import benchmarks
from benchmarks.evaluation.task import Task
from benchmarks.reproduce.terrain import runs
from benchmarks.reproduce.terrain.claims import is_best
from benchmarks.training import checkpoints, trainer
from benchmarks.training.pgd import gan, learner
from benchmarks.training.pgd.replay import Replay
from benchmarks.training.pgd.settings import PAPER
from benchmarks.training.pgd.teacher import Teacher
from benchmarks.training.setup import TrainingSetup
from planners.networks import SHIPPED, Network


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    for name, value in {"_FLIGHTS": 32, "_FIRST_STEPS": 20, "_ROUND": 2}.items():
        monkeypatch.setattr(learner, name, value)
    monkeypatch.setattr(trainer, "_SCENARIOS", 16)
    monkeypatch.setattr(trainer, "_MOST_VALIDATIONS", 1)


def pgd(**settings):
    return learner.PgdLearner(
        TrainingSetup.of([Task.of(None, None, None, {"terrain": "suburb"})]), 0, "cpu", **{"batch": 32} | settings
    )


@pytest.mark.parametrize("terrain", ["canyon", "suburb"])
def test_the_teacher_completes_missions_even_when_disturbed(terrain):
    envs = gym.make_vec("hetenv/Terrain-v0", 100, terrain=terrain)
    envs.reset(seed=0)
    teacher, noise, outcomes = Teacher(envs), np.random.default_rng(0), []
    for _ in range(300):
        info = envs.step(np.nan_to_num(teacher()[:, 0]) + noise.normal(0, 0.1, (100, 3)))[4]
        outcomes += [outcome for outcome in info.get("outcome", ()) if outcome]
    assert len(outcomes) > 200 and outcomes.count("success") > 0.93 * len(outcomes)


def test_a_segment_flies_as_the_environment_does():
    env, body = gym.make("hetenv/Terrain-v0", ceiling=900, clearance=150), pgd()._nets.gan.body
    env.reset(seed=0)
    seen, start = env.step([1, 0.2, 0.5])[0][4:], env.flight  # a learner reads neither position nor heading
    segment = np.random.default_rng(0).uniform(-1, 1, (4, 3)).astype(np.float32)
    for action, (forward, left, up) in zip(
        segment,
        gan.flown(body, torch.tensor(seen)[None], torch.tensor(segment)[None, None])[0, 0].tolist(),
        strict=True,
    ):
        env.step(action)
        east_north = 10 * (forward + 1j * left) * np.exp(1j * start["heading"])
        assert [env.flight[axis] - start[axis] for axis in "xyz"] == pytest.approx(
            [east_north.real, east_north.imag, 10 * up], abs=1e-3
        )


def test_replay_sums_rewards_within_episodes_and_draws_by_priority():
    replay = Replay(capacity=24, flights=2, width=1, lookahead=3, discount=0.5, seed=0)
    for step in range(17):  # past the ring's end
        replay.add(
            np.full((2, 1), step),
            np.zeros((2, 4, 3)),
            np.zeros((2, 3)),
            np.array([step, 1.0]),
            np.array([False, step % 4 == 0]),
        )
    rows = np.unique(replay.draw(50, 20))
    batch = replay.batch(rows)
    assert sorted(set(batch.observations[:, 0])) == list(range(5, 14))
    for row, step, total, onward, later in zip(
        rows, batch.observations[:, 0], batch.returns, batch.onward, batch.later[:, 0], strict=True
    ):
        length = 3 if row % 2 == 0 else min(3, -int(step) % 4 + 1)
        assert total == sum(0.5**k * (1 if row % 2 else step + k) for k in range(length)) and later == step + 3
        assert onward == (0.125 if row % 2 == 0 or step % 4 == 1 else 0)
    replay.reprioritise(rows, np.where(rows == rows[0], 15.95, 0.95))
    assert (replay.draw(100, 21) == rows[0]).mean() == pytest.approx(4 / 21, abs=0.01)
    assert replay.batch(rows[:2]).weights == pytest.approx([2 / 3, 4 / 3])


def test_the_discriminator_trains_the_encoder_and_the_critic_steers_only_the_actor():
    nets = pgd()._nets
    seen, real = torch.rand(8, len(nets.inputs)) - 0.5, torch.rand(8, 4, 3)
    torch.nn.functional.softplus(nets.gan.discriminator(nets.encoder(seen), real.flatten(1)[:, None])).sum().backward()
    assert nets.encoder(seen).shape == (8, 128) and nets.encoder.obstacle.weight.grad.any()
    code = nets.encoder(seen).detach()
    expected = torch.autograd.grad(nets.value(code, nets.actor(code)).mean(), nets.actor[0][0].weight)[0]
    gan.pull_towards(lambda action: nets.value(code, action).mean(), nets.actor(code)).backward()
    assert torch.allclose(nets.actor[0][0].weight.grad, expected) and nets.critic[0].weight.grad is None


@pytest.mark.parametrize("name", [*(name for name, run in runs.RUNS.items() if run.options), "paper"])
def test_every_variant_learns_and_is_restored_whole(name, tmp_path):
    settings = PAPER | {"batch": 8} if name == "paper" else runs.RUNS[name].options
    own, twin, seen = pgd(**settings), pgd(**settings), torch.rand(3, 282) - 0.5
    before = own.policy()(seen)
    own.advance(0.1), own.advance(0.9)
    checkpoints.save(tmp_path / "a.npz", own.state())
    twin.restore(checkpoints.load(tmp_path / "a.npz"))
    assert not torch.equal(own.policy()(seen), before) and torch.equal(twin.policy()(seen), own.policy()(seen))
    assert before.abs().max() <= 1 and twin.advance(0.9)


def test_the_command_exports_a_policy_that_flies(command, tmp_path):
    assert "Wrote pgd.onnx" in command("train", "pgd", "--terrain", "suburb", "--steps", 100, "--learner", "batch=16")
    facts = Network(tmp_path / "pgd.onnx", "policy").facts
    assert facts["learner"]["batch"] == 16 and 0 < facts["compression"] <= 1 - 128 / 278 + 1e-4
    assert not benchmarks.evaluate("pgd.onnx", "Terrain", episodes=1).episodes[0]["error"]
    with pytest.raises(SystemExit, match="Did you mean 'batch'"):
        command("train", "pgd", "--learner", "bach=16", "--out", "b.onnx")


def test_the_shipped_pgd_flies_ground_that_it_never_saw():
    summary = benchmarks.evaluate("pgd", terrain={"preset": "canyon", "seed": 77}, episodes=60).summary("pgd")
    assert summary.success >= 0.95 and summary.collisions <= 0.02 and summary.over_reference.mean < 0.07
    assert (SHIPPED / "pgd-terrain.onnx").stat().st_size < 1e7


def test_reproduce_writes_one_page_from_the_stored_runs(command, tmp_path):
    stored = {name: len(seeds) for name, seeds in runs.load_study().items()}
    assert stored == {name: run.seeds for name, run in runs.RUNS.items()} | dict.fromkeys(runs.PLANNERS, 1)
    assert "It needs its GAN" in command("reproduce", "terrain", "--out", "paper")
    page = (tmp_path / "paper/report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 2 and page.count("<table") == 9 and ">13,500<" in page and ">nan" not in page


@pytest.mark.parametrize(("rival", "verdict"), [([0.7, 0.9], True), ([0.5, 1.5], None), ([1.5, 2.5], False)])
def test_a_claim_holds_only_beyond_the_spread_of_seeds(rival, verdict):
    seeds = {"pgd": [1, 2, 3], "near": rival, "far": [0.1], "failed": [None]}
    grounds = {ground: {} for ground in runs.MAPS}
    study = {name: [{"retention": value, **grounds} for value in values] for name, values in seeds.items()}
    assert is_best(study, "retention", ("failed", "far", "near")) == ("near", verdict)
