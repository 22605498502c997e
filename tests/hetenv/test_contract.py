"""What every environment promises, whatever its mission and observation."""

import copy
import itertools
import json
import os
import pickle
import random
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import hetenv
import planners
from benchmarks.evaluation.environments import scene_mission
from benchmarks.evaluation.episodes import fly
from tests import traffic_files
from tests.traffic_files import SHORT

IDS = [name for name in gym.registry if name.startswith("hetenv/")]
OVER_TRAFFIC = [name for name in IDS if "Terrain" not in name]
SCENES = [name for name in IDS if scene_mission(name)]
ROADS = [name for name in OVER_TRAFFIC if name not in SCENES]
OBSERVATIONS = ["vector", "grid", "scene"]
ROUGH = {"max_wind": 2, "gust": 1, "sensor_noise": 0.5, "movers": 8, "nearest": 256}
every_id = pytest.mark.parametrize("env_id", IDS)
every_road = pytest.mark.parametrize("env_id", ROADS)
every_observation = pytest.mark.parametrize("observation", OBSERVATIONS)


def small_ground(env_id):
    return {} if env_id in SCENES else {"traffic": SHORT} if env_id in ROADS else {"terrain": "suburb"}


def make(env_id, **settings):
    return gym.make(env_id, **small_ground(env_id) | settings)


def trace(env, steps=60, seed=0):
    """What a fixed sequence of actions brings, through any number of episodes."""
    results = []
    for action in np.random.default_rng(seed).uniform([0.5, -1, -1], 1, (steps, 3)):
        results.append(env.step(action))
        if results[-1][2]:
            results.append(env.reset())
    return results


def same(first, second):
    return data_equivalence(tuple(first), tuple(second), exact=True)


@every_id
@every_observation
def test_both_checkers_pass_without_warnings(env_id, observation):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*is out of date")  # as Gymnasium says of any older version
        check_env(make(env_id, observation=observation, render_mode="rgb_array").unwrapped)
        check_for_sb3(make(env_id, observation=observation))


@every_id
def test_one_seed_fixes_all_episodes_and_a_used_environment_equals_a_fresh_one(env_id):
    used, fresh, states = make(env_id), make(env_id), (random.getstate(), np.random.get_state()[1].copy())  # noqa: NPY002
    used.reset(seed=9)
    trace(used, 77)
    assert same(used.reset(seed=3), fresh.reset(seed=3)) and same(trace(used, 900), trace(fresh, 900))
    assert not same(used.reset(seed=3), used.reset()) and not same(used.reset(seed=3), used.reset(seed=4))
    assert not same(make(env_id).reset(), make(env_id).reset())
    assert random.getstate() == states[0] and (np.random.get_state()[1] == states[1]).all()  # noqa: NPY002


@every_id
@every_observation
def test_copies_continue_alike_and_do_not_disturb_each_other(env_id, observation):
    env = make(env_id, observation=observation, render_mode="rgb_array")
    env.reset(seed=1)
    trace(env, 13)
    env.render()
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    ground = "recording" if env_id in OVER_TRAFFIC else "terrain"
    assert getattr(twins[0], ground) is getattr(env, ground) and len(pickle.dumps(env)) < 200_000
    expected = trace(env, 400)
    assert all(same(trace(twin, 400), expected) for twin in twins)


@every_id
@every_observation
def test_observations_stay_in_their_space_and_are_never_reused(env_id, observation, tmp_path):
    empty = traffic_files.load(traffic_files.steady([(-900, 0, 0), (1900, 0, 0)], 90), tmp_path)
    generator, most = np.random.default_rng(0), 100 if env_id.endswith("v1") else 1
    most *= 500 if env_id in SCENES else 1  # one fall may strike several of a group
    roads = [{"traffic": empty}, {"traffic": {"duration": 90, "bottleneck_speed": 0.5, "lanes": 12}}]
    scenes = [{}, {"traffic": empty, "waypoints": [(0, 0, 20), (30, 5, 6), (40, -30, 40)], "min_height": 5}]
    for settings in roads if env_id in ROADS else scenes if env_id in SCENES else [{"terrain": "canyon"}, ROUGH]:
        env = make(env_id, observation=observation, **settings)
        kept, _ = env.reset(seed=0)
        for _ in range(12):
            action, earlier = generator.choice([-np.inf, -1, 0, 1, 1e30], 3), copy.deepcopy(kept)
            for step in range(60):
                seen, reward, ended, truncated, info = env.step(action)
                assert seen in env.observation_space and np.isfinite(reward) and truncated is False
                assert (
                    type(info["cost"]) is type(info["risk"]) is float
                    and 0 <= info["cost"] <= most / env.metadata["render_fps"] + 1e-9
                )
                assert step or data_equivalence(kept, earlier, exact=True)
                kept = env.reset()[0] if ended else seen


@every_id
def test_bad_input_names_its_cause_and_changes_nothing(env_id):
    env, control = make(env_id), make(env_id)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(np.zeros(3))
    env.reset(seed=0)
    control.reset(seed=0)
    for action, cause in [
        ([0, np.nan, 0], "NaN"),
        (np.full(3, np.nan, "f"), "NaN"),
        ([0, 1], "shape"),
        (np.zeros((1, 3)), "shape"),
        (0.5, "shape"),
        (None, "numbers"),
        (["a", "b", "c"], "numbers"),
        ([0, [1], 2], "numbers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            env.step(action)
    for options, cause in [
        ({"senario": 1}, "'scenario'"),
        ({"scenario": -1}, "whole"),
        ({"start_time": 1190 if env_id in SCENES else 140}, "too short"),
        ({"start_x": 9e3}, "start_x"),
        ({"start_time": np.nan}, "number"),
        ({"wind": (9, 9)}, "max_wind"),
        ({"start_time": 1, "start_x": 9e3}, "for roads" if env_id in SCENES else "off the"),
    ][: None if env_id in OVER_TRAFFIC else 2]:
        with pytest.raises(ValueError, match=cause):
            env.reset(options=options)
    assert same(env.step([7, -7, 0]), control.step([1, -1, 0])) and same(trace(env, 500), trace(control, 500))


@every_road
@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"cost_wieght": 1}, ValueError, "Did you mean 'cost_weight'"),
        ({"aircraft": {"mas": 1}}, ValueError, "Did you mean 'mass'"),
        ({"gust": -1}, ValueError, "gust"),
        ({"cost_weight": np.nan}, ValueError, "cost_weight"),
        ({"observation": "image"}, ValueError, "'vector'"),
        ({"cruise_height": 130}, ValueError, "airspace"),
        ({"traffic": "missing.csv"}, FileNotFoundError, "missing.csv"),
        ({"traffic": "conjested"}, FileNotFoundError, "Did you mean 'congested'"),
        ({"traffic": {"duration": 20}}, hetenv.TrafficError, "too short.*20.0 s"),
        ({"traffic": {"duration": 100}, "split": "test"}, hetenv.TrafficError, "test split.*too short"),
        ({"traffic": {"duration": 60, "length": 100}}, hetenv.TrafficError, "road.*too short"),
    ],
)
def test_bad_settings_name_their_cause(env_id, settings, error, cause):
    with pytest.raises(error, match=cause):
        make(env_id, **settings)


@pytest.mark.parametrize(
    ("env_id", "settings", "cause"),
    [
        ("Transit-v0", {"oncoming": "left"}, "oncoming"),
        ("Transit-v0", {"cruise_height": 90}, "airspace"),
        ("Transit-v0", {"waypoints": [(4e5, 4e6, 30), (4e5, 4e6 + 90, 30)]}, "km from crossroads"),
        ("Drop-v0", {"drop_height": 3}, "airspace"),
        ("Drop-v0", {"waypoints": [(0, 0, 20), (30, 0, 20)]}, "a start, a spot and an exit"),
        ("Drop-v0", {"traffic": SHORT}, "Nobody walks"),
        ("Inspection-v1", {"traffic": "square"}, "not one road.*fly Transit or Drop"),
    ],
)
def test_bad_settings_for_a_scene_name_their_cause(env_id, settings, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(f"hetenv/{env_id}", **settings)


def flown(env, policy, scenario):
    observation, ended, total = env.reset(options={"scenario": scenario})[0], False, 0.0
    while not ended:
        observation, reward, ended, _, info = env.step(policy(observation, env.flight["step"]))
        total += reward
    return total, info


@pytest.mark.parametrize(
    ("env_id", "traffic"),
    [
        *itertools.product(
            ROADS, [SHORT, {"preset": "light", "duration": 150}, {"duration": 90, "bottleneck_speed": 3}]
        ),
        *itertools.product(SCENES, [None]),
    ],
)
def test_every_scenario_can_be_completed_and_no_trick_beats_the_control(env_id, traffic):
    env = make(env_id, traffic=traffic, observation="scene", scene_vehicles=1)
    straight = planners.make("straight", env)
    by_harm = env.settings.cost == "harm"
    control, scenarios = (planners.make("static-map", env), range(6)) if by_harm else (straight, range(20))
    tricks = {
        "hovering": lambda seen, step: np.zeros(3),
        "circling": lambda seen, step: np.array([np.cos(step / 15), np.sin(step / 15), 0]) / 3,
        "reversing": lambda seen, step: -straight.act(seen),
        "pushing left": lambda seen, step: straight.act(seen) + np.array([0, 0.3 if "Insp" in env_id else 2, 0]),
        "pushing right": lambda seen, step: straight.act(seen) - np.array([0, 0.3 if "Insp" in env_id else 2, 0]),
        "pushing up": lambda seen, step: straight.act(seen) + np.array([0, 0, 2]),
        "weaving": lambda seen, step: straight.act(seen) + np.array([0.1, 0.5 * np.sign(np.sin(step / 14 + 1.2)), 0]),
    }
    honest = [control.reset() or flown(env, lambda seen, step: control.act(seen), number) for number in scenarios]
    assert all(info["is_success"] and info["outcome"] == "success" for _, info in honest)
    for name, trick in tricks.items():
        tried = [flown(env, trick, number) for number in scenarios]
        assert np.mean([total for total, _ in tried]) < np.mean([total for total, _ in honest]), name
        assert all(
            info["is_success"] or total < fair for (total, info), (fair, _) in zip(tried, honest, strict=True)
        ), name


@every_id
def test_a_video_lasts_as_long_as_the_flight_and_rendering_changes_nothing(env_id, tmp_path):
    import imageio_ffmpeg

    env, control = gym.wrappers.RecordVideo(make(env_id, render_mode="rgb_array"), str(tmp_path)), make(env_id)
    assert same(env.reset(seed=0), control.reset(seed=0))
    for frames in range(2, 21):
        assert same(*(each.step([0.1 * (frames < 3), 0.1, 0]) for each in (env, control)))
    env.close()
    assert imageio_ffmpeg.count_frames_and_secs(str(next(tmp_path.glob("*.mp4")))) == pytest.approx(
        (frames, frames / env.metadata["render_fps"]), abs=0.11
    )


@every_id
@every_observation
def test_the_common_wrappers_work(env_id, observation):
    wrappers = gym.wrappers
    env = wrappers.FlattenObservation(wrappers.TimeLimit(make(env_id, observation=observation), 5))
    for wrap in (
        wrappers.RecordEpisodeStatistics,
        wrappers.NormalizeObservation,
        wrappers.NormalizeReward,
        wrappers.ClipAction,
    ):
        env = wrap(env)
    env = wrappers.FrameStackObservation(env, 2)
    env.reset(seed=0)
    seen, _, _, truncated, info = trace(env, 5)[-1]
    assert truncated and info["episode"]["l"] == 5 and seen.shape == env.observation_space.shape


@every_id
def test_its_spec_is_json(env_id):
    own = (
        {"field_times": [1, 2]}
        if env_id in ROADS
        else {"waypoints": [(0, 0, 20), (9, 5, 6), (4, -30, 40)], "min_height": 5}
    )
    env = make(env_id, **({"aircraft": {"mass": 5}, **own} if env_id in OVER_TRAFFIC else ROUGH))
    assert same(gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json())).reset(seed=0), env.reset(seed=0))


def published_trace(env_id):
    env = gym.make(env_id, **({"traffic": "case-2"} if env_id in ROADS else {}))
    env.reset(seed=0)
    steps = [step for step in trace(env, 600) if len(step) == 5]
    return [[float(np.abs(s[0]).sum()), s[1], s[4]["cost"], s[4]["risk"]] for s in steps[::40]]


@every_id
def test_the_recorded_trace_holds(env_id):
    """If this fails, published results have changed: the environment needs a new version number."""
    recorded = json.loads((Path(__file__).parent / "traces.json").read_text())[env_id]
    np.testing.assert_allclose(published_trace(env_id), recorded, rtol=1e-3, atol=1e-5)


def exercise_every_kernel():
    for name in IDS:
        settings = {"scene_vehicles": 9} if name in OVER_TRAFFIC else ROUGH
        settings = settings | ({"traffic": {"duration": 47}} if name in ROADS else {})
        for observation in OBSERVATIONS:
            env = make(name, observation=observation, **settings)
            env.reset(seed=0), trace(env, 1500)
        agents = [agent for agent, entry in planners.AGENTS.items() if entry.observation != "vector"]
        agents = [agent for agent in agents if agent != "ppo" or name.endswith("-v1")]
        for agent in agents if name in ROADS else ["static-map", "impact-mpc"] if name in SCENES else ["astar"]:
            brief = {"trials": 100, "first_trials": 100} if agent in ("oracle", "static-map") else {}
            assert not fly(env, planners.make(agent, env, **brief), {"scenario": 1}).error
    fleet = hetenv.parallel_env(7, "mixed", {"duration": 60}, observation="scene", neighbours=2)
    assert not fly(fleet, planners.make("impact-mpc", fleet, trials=30), {"scenario": 1}).error
    return published_trace(IDS[0])


@pytest.mark.slow
def test_another_process_with_bounds_checks_gets_the_same(tmp_path):
    code = "import json; from tests.hetenv.test_contract import *; print(json.dumps(exercise_every_kernel()))"
    variables = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "PYTHONHASHSEED": "5"}
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=variables,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        check=False,
    )
    assert not done.returncode, done.stderr
    np.testing.assert_allclose(json.loads(done.stdout), published_trace(IDS[0]), rtol=1e-4, atol=1e-6)
