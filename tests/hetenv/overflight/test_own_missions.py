"""A user's mission and risk model, and what they are told when those are wrong."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import hetenv
import planners
from benchmarks.evaluation.episodes import fly
from hetenv import plugins
from hetenv.core.entries import spans
from hetenv.overflight.env import RoadEnv
from planners.scene import Scene
from tests.hetenv.test_contract import small_ground
from tests.traffic_files import SHORT

ROOT = Path(__file__).parents[3]


def mission_with(*goals, points=((0, -30), (70, 0), (150, 3))):
    class Own(hetenv.WaypointMission):
        def default_waypoints(self, road):
            return [points]

        def goal(self, remaining, road):
            return goals[-1 - remaining]

    return Own


GOALS = {
    "two holds": (hetenv.Goal(radius=15, hold=3), hetenv.Goal(radius=8, hold=2)),
    "a line, then a view": (hetenv.Goal(x_min=0), hetenv.Goal(sight=95, hold=2)),
    "a view, then a point": (hetenv.Goal(sight=100), hetenv.Goal(radius=5)),
}


@pytest.mark.parametrize("agent", ["straight", "fixed-offset", "risk-adaptive", "impact-mpc", "oracle"])
@pytest.mark.parametrize("goals", GOALS.values(), ids=GOALS)
def test_the_planners_complete_missions_that_they_have_never_seen(agent, goals):
    env = RoadEnv(SHORT, mission=mission_with(*goals), observation="scene")
    flown = [fly(env, planners.make(agent, env), {"scenario": number}) for number in range(3)]
    assert [(each.outcome, each.error) for each in flown] == [("success", "")] * 3


def test_a_goal_is_held_for_its_time_and_starts_again_after_a_break():
    env = RoadEnv(SHORT, mission=mission_with(hetenv.Goal(radius=3, hold=4), points=((0, 0), (1, 0))), spare_time=60)
    env.reset(seed=0)
    assert [env.step([0, 0, 0])[2] for _ in range(40)] == [False] * 39 + [True]
    env.reset(seed=0)
    inside = []
    for push in [0.1] * 30 + [-0.1] * 25 + [0] * 60:
        ended = env.step([0, push, 0])[2]
        inside.append(np.hypot(env.flight["x"] - env.flight["origin"] - 1, env.flight["y"] + 9.15) <= 3)
        if ended:
            break
    assert ended and inside[-41:] == [False] + [True] * 40


def test_a_registered_mission_has_a_vector_environment_and_a_viewer():
    patrol = plugins.load(f"{ROOT / 'examples/own_mission.py'}:Patrol")
    assert len(inspect.getsource(sys.modules[patrol.__module__]).splitlines()) <= 60
    keywords = {"traffic": SHORT, "pause": 1, "render_mode": "rgb_array", "reward_terms": True}
    native, plain = (gym.make_vec("mine/Patrol-v0", 3, mode, **keywords) for mode in ("vector_entry_point", "sync"))
    np.testing.assert_equal(native.reset(seed=0), plain.reset(seed=0))
    for actions in np.random.default_rng(0).uniform(-1, 1, (700, 3, 3)):
        np.testing.assert_equal(native.step(actions), plain.step(actions))
    assert native.render()[0].shape == (544, 960, 3)


@pytest.mark.parametrize(
    ("mission", "cause"),
    [
        (mission_with(hetenv.Goal(radius=5), points=((0, 0), (np.nan, 0))), "2 to 16 finite points"),
        (mission_with(hetenv.Goal(radius=5), points=(0, 5)), "2 to 16 finite points"),
        (mission_with(hetenv.Goal(radius=5), points=((0, 0, 9), (50, 0, 90))), "height of 9 m is outside"),
        (mission_with(5, 5), "must return a hetenv.Goal"),
        (mission_with(*[hetenv.Goal(radius=np.nan)] * 2), "without NaN"),
        (mission_with(*[hetenv.Goal(hold=3)] * 2), "needs a radius"),
    ],
)
def test_a_wrong_mission_gets_one_sentence(mission, cause):
    with pytest.raises(ValueError, match=cause):
        RoadEnv(SHORT, mission=mission)


def crowding(features):
    return (1 - np.exp(-features.density / 30)) * np.exp(-features.distance / 60) * (1 - features.style / 4)


def test_a_risk_model_gives_the_score_the_field_and_the_sampling_planners_risk():
    env, scenes = (
        gym.make("hetenv/Inspection-v0", traffic=SHORT, risk_model=crowding, observation=form)
        for form in ("vector", "scene")
    )
    fuzzy, planner = gym.make("hetenv/Inspection-v0", traffic=SHORT), planners.make("risk-adaptive", scenes)
    for seed in range(10):
        (vector, info), features = env.reset(seed=seed), env.readings.view(np.recarray)
        assert info["risk"] == pytest.approx(crowding(features).item(), abs=0.005)
        situation = planner.assess(Scene.of(scenes.reset(seed=seed)[0]))
        assert situation.estimate.risk == pytest.approx(info["risk"], abs=1e-4)
        field = spans(env.settings.entries())["field"]
        assert not np.allclose(vector[field], fuzzy.reset(seed=seed)[0][field], atol=0.01)


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({"risk_model": lambda f: 0.5}, r"one number for each of the \d+ points, but returned float64 with shape \(\)"),
        ({"risk_model": lambda f: np.where(f.density > 99, np.nan, 0)}, "from 0 to 1, but returned NaN at density="),
        ({"risk_model": lambda f: np.sin(f.distance * 9) ** 2}, "too sharply"),
        ({"risk_model": "nowhere.py:f"}, "risk_model: 'nowhere.py' cannot be imported"),
        ({"risk_model": 3}, "risk_model: it must be a function"),
        ({"rules": 5}, "^Setting rules = 5: it must be text or a path "),
        ({"gust": "strong"}, "^Setting gust = 'strong': it must be a number "),
        ({"aircraft": "big"}, "^Setting aircraft = 'big': it must be a dict of settings "),
        ({"waypoints": [(0, 0, 90), "there"]}, "^Setting waypoints = .*: its items must be a list "),
        ({"model": 1.5}, "^Setting model = 1.5: it must be a path "),
    ],
)
def test_a_wrong_risk_model_or_type_gets_one_sentence(settings, sentence):
    with pytest.raises(ValueError, match=sentence) as raised:
        gym.make("hetenv/Inspection-v0", traffic=SHORT, **settings)
    assert "\n" not in str(raised.value) and "function-" not in str(raised.value) and "<class" not in str(raised.value)


@pytest.mark.parametrize("env_id", [name for name in gym.registry if name.startswith("hetenv/")])
def test_the_rewards_terms_add_up_to_it_and_the_docstring_shows_the_settings(env_id):
    ground = small_ground(env_id)
    envs = gym.make_vec(env_id, 4, reward_terms=True, repeat=3, autoreset_mode="same_step", **ground)
    envs.reset(seed=0)
    for actions in np.random.default_rng(0).uniform([0, -1, -1], 1, (150, 4, 3)):
        _, rewards, _, _, info = envs.step(actions)
        terms = [v for each in (info, info.get("final_info", {})) for key, v in each.items() if key[:7] == "reward_"]
        np.testing.assert_allclose(np.sum(terms, axis=0), rewards, atol=1e-9)
    env = gym.make(env_id, **ground).unwrapped
    assert not any(key.startswith("reward_") for key in env.reset()[1])
    assert all(f"{heading}:" in type(env).__doc__ for heading in ("Action", "Observation", "Reward", "End"))
    assert "cost_weight = " in type(env).__doc__ and "max_wind" in inspect.signature(type(env)).parameters


def steps_of_each_kind():
    rewards = []
    for env_id, ground in (("Inspection-v0", {"traffic": "case-2"}), ("Terrain-v0", {"terrain": "suburb"})):
        for form in ("vector", "scene"):
            env = gym.make(f"hetenv/{env_id}", observation=form, **ground)
            env.reset(seed=1)
            rewards += [env.step([0.9, 0.1, 0])[1] for _ in range(3)]
    envs, fleet = gym.make_vec("hetenv/Inspection-v0", 2, traffic="case-2"), hetenv.parallel_env(2, traffic="case-2")
    envs.reset(seed=1), fleet.reset(seed=1)
    return [*rewards, *envs.step(np.ones((2, 3)))[1], *fleet.step(dict.fromkeys(fleet.agents, (1, 0, 0)))[1].values()]


def test_without_the_jit_a_debugger_sees_the_same_step():
    compiled = steps_of_each_kind()
    code = (
        "import sys; from tests.hetenv.overflight.test_own_missions import *; called = set();"
        "sys.settrace(lambda frame, *_: called.add(frame.f_code.co_name)); rewards = steps_of_each_kind();"
        "assert {'strike', 'observe', 'follow'} <= called; print(*rewards)"
    )
    variables = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=variables, cwd=ROOT, capture_output=True, text=True)
    assert not done.returncode and "RuntimeWarning" not in done.stderr, done.stderr
    np.testing.assert_allclose(list(map(float, done.stdout.split())), compiled, rtol=1e-3, atol=1e-5)
