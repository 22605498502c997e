import gymnasium as gym
import numpy as np
import pytest

import hetenv
import planners
from benchmarks.evaluation.episodes import fly
from planners.mpc import fall_cost, optimiser
from planners.mpc.autopilot import path
from planners.mpc.detours import change_detours
from planners.scene import Scene
from planners.steering import to_action
from tests import scenes

every_mission = pytest.mark.parametrize("mission", ["Transit", "Drop"])


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    return hetenv.load_traffic(scenes.write_scene(tmp_path_factory.mktemp("scene") / "scene.csv"))


def scene_env(mission, traffic, **settings):
    return gym.make(f"hetenv/{mission}-v0", traffic=traffic, observation="scene", **settings)


@every_mission
def test_each_step_of_knowledge_lowers_the_harm(traffic, mission):
    env, harms = scene_env(mission, traffic, split="test"), []
    for name, settings in (("straight", {}), ("static-map", {}), ("impact-mpc", {}), ("oracle", {"trials": 300})):
        agent = planners.make(name, env, **settings)
        ends = [fly(env, agent, {"scenario": number}).states[-1] for number in range(8)]
        assert all(end["waypoint"] >= env.settings.default_legs for end in ends)
        harms.append(np.mean([end["harm"] for end in ends]))
    assert harms == sorted(harms, reverse=True)
    assert mission == "Transit" or harms[1] - harms[2] > 0.6 * (harms[1] - harms[3])


@every_mission
@pytest.mark.filterwarnings("ignore:overflow")  # of the hash behind the random numbers, when Python runs it
def test_the_autopilot_predicts_any_detours_exactly_and_keeps_the_deadline(traffic, mission):
    env = scene_env(mission, traffic)
    agent = planners.make("static-map", env)
    for seed in range(10):
        scene = Scene.of(env.reset(seed=seed)[0])
        problem = agent.problem(scene)
        plan, workspace = agent.first_controls(problem, scene), agent.workspace
        optimiser.improve(problem, plan, workspace, 0, 0)
        state = problem.state._replace(waypoints=problem.state.waypoints.view(np.recarray))
        for change in range(99 * seed, 99 * seed + 12):
            change_detours(state, (plan.view(np.recarray),) * 2, workspace.pilots.view(np.recarray), (0, 2), change)
        points, in_time = path(problem.state, plan)
        for step, action in enumerate(to_action(np.diff(points, axis=0) * 10, env.settings.aircraft), start=1):
            *_, ended, _, info = env.step(action)
            np.testing.assert_allclose([env.flight[axis] for axis in "xyz"], points[step], atol=5e-3)
            if ended:
                break
        assert in_time and info["is_success"]


@every_mission
def test_reusing_the_start_of_a_plan_gives_the_cost_of_flying_it_whole(traffic, mission):
    env = scene_env(mission, traffic)
    agent = planners.make("oracle", env)
    for seed in range(20):
        scene = Scene.of(env.reset(seed=seed)[0])
        agent.reset()
        problem = agent.problem(scene)
        plan = agent.first_controls(problem, scene)
        before, improved, afresh = (optimiser.improve(problem, plan, agent.workspace, n, 0) for n in (0, 500, 0))
        assert improved == pytest.approx(afresh) and improved < before


def test_the_oracle_believes_what_the_judge_charges(traffic):
    env, pairs = scene_env("Transit", traffic), []
    oracle, straight = planners.make("oracle", env), planners.make("straight", env)
    for seed in range(6):
        observation, _ = env.reset(seed=seed)
        oracle.reset(), straight.reset()
        known = oracle.believe(Scene.of(observation))
        for _ in range(80):
            observation, *_, info = env.step(straight.act(observation))
            scene, fall = Scene.of(observation), env.strike_model.fall
            flight = (scene.position, scene.velocity, scene.wind)
            cost = fall_cost.expected_cost(known, fall.footprint(*flight), fall.arrival(*flight), scene.time)
            pairs.append((100 * cost / known.pricing.per_death, info["cost"] / 0.1))
    believed, charged = np.array(pairs).T
    assert np.corrcoef(believed, charged)[0, 1] > 0.9 and believed.mean() == pytest.approx(charged.mean(), rel=0.15)


def test_time_to_spare_and_a_short_fall_make_far_traffic_cheaper_but_not_the_present(traffic):
    env = scene_env("Transit", traffic)
    scene = Scene.of(env.reset(seed=0)[0])
    known, fall = planners.make("impact-mpc", env).believe(scene), env.strike_model.fall
    middle = env.recording.parts[0].road_frame.to_road(np.zeros(1))[0]

    def discount(height, delay, slack):
        flight = ((middle.real, middle.imag, height), (0, 0, 0), (0, 0))
        hit = fall.footprint(*flight), fall.arrival(*flight)
        return fall_cost.expected_cost(known, *hit, delay, slack) / fall_cost.expected_cost(known, *hit, delay, 0.0)

    assert discount(15, 0, 20) == pytest.approx(1)
    assert discount(15, 20, 20) < min(discount(15, 5, 20), discount(15, 20, 1), discount(60, 20, 20)) < 1


def test_straight_flies_the_same_line_to_a_far_waypoint_on_every_observation(traffic):
    ends = []
    for observation in ("scene", "vector", "grid"):
        env = gym.make(
            "hetenv/Transit-v0", traffic=traffic, observation=observation, waypoints=[(0, 0, 30), (100, 400, 30)]
        )
        ends.append(fly(env, planners.make("straight", env), {"scenario": 0}).states[["x", "y"]][100].item())
    np.testing.assert_allclose(ends[1:], [ends[0]] * 2, atol=0.05)
