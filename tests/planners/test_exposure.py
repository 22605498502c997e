import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import norm

import benchmarks
import planners
from benchmarks.evaluation.episodes import fly
from planners.cooperation import ALONE
from planners.mpc import belief, optimiser
from planners.mpc.autopilot import CONTROL_KNOT, MissionState, path
from planners.scene import Scene
from planners.steering import to_action
from tests.traffic_files import SHORT

MISSIONS = ["Inspection", "Delivery", "Emergency"]


def scene_env(mission="Inspection", **settings):
    return gym.make(f"hetenv/{mission}-v0", **{"traffic": SHORT, "observation": "scene"} | settings)


def plain_chance(belief, hit, delay):
    time = delay + hit.time
    k = round(time / belief.SLICE)
    vx = belief.vx[k]
    along = np.sqrt(hit.xx - 2 * vx * hit.xt + vx**2 * hit.tt + belief.x_variance[k])
    x = belief.x[k] + vx * (time - k * belief.SLICE)
    densities = norm.pdf(x, hit.x, along) * norm.pdf(belief.y[k], hit.y, np.sqrt(hit.yy + belief.y_variance[k]))
    known = np.diff(
        norm.cdf([belief.known_from[k], belief.known_to[k]], hit.x, np.sqrt(hit.xx + belief.known_variance[k]))
    )
    return belief.trust[k] * densities @ belief.area[k] + (
        1 - belief.trust[k] * known[0]
    ) * belief.strip_cover @ norm.pdf(belief.strip_y, hit.y, np.sqrt(hit.yy + 1))


@pytest.mark.parametrize("name", ["impact-mpc", "oracle"])
def test_the_expected_chance_agrees_with_plain_gaussians(name):
    env, random = scene_env(), np.random.default_rng(0)
    scene = Scene.of(env.reset(seed=0)[0])
    belief = planners.make(name, env).believe(scene)
    for _ in range(12):
        delay = random.uniform(0, 14)
        place = (scene.position[0] + 14 * delay, random.uniform(-18, 0), random.uniform(50, 120))
        hit = env.strike_model.fall.footprint(place, (14, 0, 0), scene.wind)
        # The planner's bell has heavier tails on purpose, which adds up to 0.003 in a jam.
        assert belief.expected_chance(belief, hit, delay) == pytest.approx(
            plain_chance(belief, hit, delay), rel=0.08, abs=3e-3
        )


def test_the_oracle_believes_what_the_judge_charges():
    env = scene_env()
    oracle, pairs = planners.make("oracle", env), []
    for seed in range(30):
        env.reset(seed=seed)
        observation, _, _, _, info = env.step([0.875, 0, 0])
        scene = Scene.of(observation)
        hit = env.strike_model.fall.footprint(scene.position, scene.velocity, scene.wind)
        pairs.append((belief.expected_chance(oracle.believe(scene), hit, 0.0), info["cost"] / 0.1))
    believed, charged = np.array(pairs).T
    assert np.corrcoef(believed, charged)[0, 1] > 0.97 and believed.mean() == pytest.approx(charged.mean(), rel=0.07)


@pytest.mark.parametrize("mission", MISSIONS)
def test_the_autopilot_predicts_the_environment_exactly(mission):
    env, random, completed = scene_env(mission), np.random.default_rng(0), 0
    for seed in range(25):
        state = MissionState.of(Scene.of(env.reset(seed=seed)[0]), env.settings)
        controls = np.array(
            list(map(tuple, random.uniform([0, -60, -9, 50], [16, 60, 9, 120], (state.knots, 4)))), CONTROL_KNOT
        )
        points, in_time = path(state, controls)
        for step, action in enumerate(to_action(np.diff(points, axis=0) * 10, env.settings.aircraft), start=1):
            *_, ended, _, info = env.step(action)
            np.testing.assert_allclose([env.flight[axis] for axis in "xyz"], points[step], atol=5e-3)
            if ended:
                break
        assert info["is_success"] or not in_time
        completed += in_time
    assert completed >= (25 if mission == "Inspection" else 18)  # whatever the controls, it hurries in time


@pytest.mark.parametrize("mission", MISSIONS)
def test_reusing_the_start_of_a_plan_gives_the_cost_of_flying_it_whole(mission):
    env = scene_env(mission)
    scene, agent = Scene.of(env.reset(seed=1)[0]), planners.make("impact-mpc", env)
    state = MissionState.of(scene, env.settings)
    fall, prices = env.strike_model.fall.condensed(), optimiser.Prices(1e-4, 1e-3, 1e-4)
    problem = optimiser.Problem(state, agent.believe(scene), fall, scene.wind, prices, ALONE)
    controls = np.array([(16, 0, 0, 90)] * state.knots, CONTROL_KNOT)
    before, improved, afresh = (
        optimiser.improve(problem, controls, optimiser.Workspace.of(state.knots), n, 0) for n in (0, 500, 0)
    )
    assert improved == pytest.approx(afresh) and improved < 0.95 * before


@pytest.mark.parametrize("mission", MISSIONS)
def test_each_step_of_knowledge_lowers_the_exposure(mission):
    agents = ["straight", "fixed-offset", "impact-mpc", "oracle"]
    results = benchmarks.evaluate(
        agents, mission, traffic={"preset": "light", "duration": 300}, split="test", episodes=20
    )
    exposures = [results.summary(agent).exposure_s.mean for agent in agents]
    assert exposures == sorted(exposures, reverse=True) and all(row["success"] for row in results.episodes)
    assert "oracle (bound)" in str(results)


def test_impact_mpc_does_not_weave():
    env = scene_env()
    agent = planners.make("impact-mpc", env)
    for scenario in range(10):
        sideways = fly(env, agent, {"scenario": scenario}).states["vy"]
        assert np.count_nonzero(np.diff(np.sign(sideways[np.abs(sideways) > 1]))) <= 2


def test_fixed_offset_ignores_traffic_and_uses_the_wind():
    def lanes(wind, seed):
        env = scene_env(traffic={"duration": 60, "seed": seed})
        return fly(env, planners.make("fixed-offset", env), {"start_time": 0, "start_x": 50, "wind": (0, wind)}).states[
            "y"
        ]

    assert np.array_equal(lanes(2, seed=0), lanes(2, seed=1))
    assert (lanes(2, seed=0)[-1], lanes(-2, seed=0)[-1]) == pytest.approx((0, -18.3), abs=0.01)


def test_tuning_reads_only_the_training_split_and_helps_there(tmp_path):
    import polars as pl

    from benchmarks.evaluation.task import Task
    from benchmarks.evaluation.tuning import tuned_profiles
    from tests import traffic_files

    table = traffic_files.plain({"duration": 90})
    other = table.with_columns(
        pl.col("y").reverse().over(pl.col("time") > 73) * (pl.col("time") > 73) + pl.col("y") * (pl.col("time") <= 73)
    )
    tasks = [
        Task.of("Inspection", traffic_files.load(t, tmp_path, n), None, {})
        for t, n in ((table, "a.csv"), (other, "b.csv"))
    ]
    first, second = map(tuned_profiles, tasks)
    np.testing.assert_allclose([fit for _, fit in first], [fit for _, fit in second], atol=1e-3)
    results = benchmarks.evaluate(["fixed-offset", "fixed-offset+tuned=null"], traffic=tasks[0].source, split="train")
    assert results.difference("fixed-offset", "fixed-offset+tuned=null").mean < 0
