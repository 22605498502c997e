import copy
import itertools
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import test as zoo

import hetenv
from hetenv.core.entries import spans
from hetenv.highway.fleet.vector import SPEC
from tests.traffic_files import SHORT

every_observation = pytest.mark.parametrize("observation", ["vector", "grid", "scene"])


def fleet(uavs=5, mission="mixed", **settings):
    return hetenv.parallel_env(uavs, mission, **{"traffic": SHORT} | settings)


def trace(env, steps=300):
    results = []
    for batch in np.random.default_rng(0).uniform([0.3, -1, -1], 1, (steps, len(env.possible_agents), 3)):
        results.append(env.step(dict(zip(env.agents, batch, strict=False))))
        if not env.agents:
            results.append(env.reset())
    return tuple(results)


def placed(env, *states):
    """Reset, and then put the UAVs at (x, y, z, vx, vy) from the first one's start, with no fence near."""
    env.reset(seed=0)
    flights = env.simulator.state.flights
    start = flights["x"][0]
    flights[["x", "y", "z", "vx", "vy"]] = [(start + x, *rest) for x, *rest in states]
    flights[["x_min", "x_max", "y_min", "y_max"]] = (-1e4, 1e4, -1e4, 1e4)
    return {name: np.array([*state[3:], 0]) / 16 for name, state in zip(env.agents, states, strict=True)}


@every_observation
def test_pettingzoos_own_tests_pass(observation):
    def aec():
        return pettingzoo.make("aec", "hetenv/Fleet-v0", mission="mixed", traffic=SHORT, observation=observation)

    parallel = pettingzoo.make("parallel", "hetenv/Fleet-v0", traffic=SHORT, observation=observation)
    with pytest.warns(UserWarning, match="Unknown reset option"):
        zoo.parallel_api_test(parallel)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its remarks on observations that are dicts
        zoo.api_test(aec(), 100)
    zoo.parallel_seed_test(lambda: fleet(observation=observation))
    zoo.seed_test(aec, 50)
    zoo.state_test(aec(), parallel)


@every_observation
@pytest.mark.parametrize("mission", ["Inspection", "Delivery", "Emergency"])
@pytest.mark.parametrize("version", [0, 1])
def test_a_fleet_of_one_equals_the_gymnasium_environment(mission, observation, version):
    one = fleet(1, mission, observation=observation, version=version)
    single = gym.make(f"hetenv/{mission}-v{version}", traffic=SHORT, observation=observation)
    assert one.observation_space("uav_0") == single.observation_space

    def same(many, alone):
        return data_equivalence(tuple(part["uav_0"] for part in many), tuple(alone), exact=True)

    assert same(one.reset(seed=4), single.reset(seed=4))
    for action in np.random.default_rng(0).uniform([0.5, -1, -1], 1, (800, 3)):
        assert same(one.step({"uav_0": action}), step := single.step(action))
        assert not step[2] or same(one.reset(), single.reset())


@every_observation
def test_seeds_copies_and_spaces(observation):
    env, fresh = fleet(observation=observation, render_mode="rgb_array"), fleet(observation=observation)
    env.reset(seed=8), trace(env, 30)
    assert data_equivalence(env.reset(seed=1), fresh.reset(seed=1), exact=True)
    assert data_equivalence(trace(env, 20), trace(fresh, 20), exact=True) and env.render().shape == (544, 960, 3)
    twins, expected = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), fresh], trace(env, 500)
    assert all(data_equivalence(trace(twin, 500), expected, exact=True) for twin in twins)
    assert all(seen in env.observation_space(name) for step in expected for name, seen in step[0].items())
    assert twins[0].recording is env.recording and env.state() in env.state_space


def test_a_collision_between_two_steps_ends_both_flights_and_no_other():
    env = fleet(3, "inspection", collision_distance=1)
    actions = placed(env, (0, 0, 90, 16, 0), (1.6, 0.5, 90, -16, 0), (0, 0, 60, 16, 0))  # 1.6 m apart before and after
    _, rewards, ended, _, infos = env.step(actions)
    assert list(ended.values()) == [True, True, False] and env.agents == ["uav_2"]
    assert infos["uav_0"]["outcome"] == "collision" and infos["uav_1"]["is_success"] is False
    assert rewards["uav_0"] < -45 < -9 < rewards["uav_2"] and set(env.step(actions)[0]) == {"uav_2"}
    assert not env.state().reshape(3, -1)[:2].any()


def test_a_loss_of_separation_is_counted_once_and_costs_reward_while_it_lasts():
    returns = []
    for weight in (0, 5):
        env = fleet(2, "inspection", separation_weight=weight)
        actions = placed(env, (0, 0, 90, 10, 0), (30.5, 0, 96, -10, 0))  # within 10 m from 1.125 s to 1.925 s
        steps = [env.step(actions) for _ in range(30)]
        assert [step[4]["uav_1"]["separation_losses"] for step in steps] == [0] * 11 + [1] * 19
        returns.append(sum(step[1]["uav_0"] for step in steps))
    assert returns[0] - returns[1] == pytest.approx(5 * 0.9) and env.simulator.state.flights[
        "closest"
    ] == pytest.approx(6)


@pytest.mark.parametrize("uavs", [2, 9, 64])
def test_starts_are_apart_and_neighbours_are_the_nearest(uavs):
    env = fleet(uavs, observation="scene")
    places = spans(env.settings.fleet_entries())
    for seed in range(5):
        seen = env.reset(seed=seed)[0]
        uav = np.array([own["uav"][:3] for own in seen.values()])
        assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(uav, 2)) > 19.99
        for index, own in enumerate(seen.values()):
            offsets = sorted(np.delete(uav, index, 0) - uav[index], key=np.linalg.norm)[:4]
            expected = np.array([offset for offset in offsets if np.linalg.norm(offset) < 150]).reshape(-1, 3)
            observed = np.array([own["company"][places[f"neighbour_d{axis}"]] for axis in "xyz"]).T
            np.testing.assert_allclose(observed, np.pad(expected, ((0, 4 - len(expected)), (0, 0))), atol=1e-3)
            assert own["company"][places["mission"]].argmax() == index % 3


def test_a_bad_action_names_its_uav_and_changes_nothing():
    env, control, turns = fleet(3), fleet(3), hetenv.aec_env(2, traffic=SHORT)
    good = dict.fromkeys(env.possible_agents, (1, 0, 0))
    with pytest.raises(gym.error.ResetNeeded):
        env.step(good)
    env.reset(seed=0), control.reset(seed=0), turns.reset(seed=0)
    for actions, cause in [
        ({"uav_0": (1, 0, 0), "uav_2": (1, 0, 0)}, "uav_1 is missing"),
        (good | {"uav_3": (1, 0, 0)}, "Unknown agent 'uav_3'"),
        (good | {"uav_2": (0, np.nan, 0)}, "uav_2.*NaN"),
        (good | {"uav_1": (0, 1)}, "uav_1.*shape"),
        (good | {"uav_1": None}, "uav_1.*numbers"),
        (np.zeros((3, 3)), "dict"),
    ]:
        with pytest.raises(ValueError, match=cause):
            env.step(actions)
    assert data_equivalence(trace(env, 5), trace(control, 5), exact=True)
    with pytest.raises(ValueError, match=r"uav_0.*NaN"):
        turns.step(np.full(3, np.nan))
    assert turns.agent_selection == "uav_0"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"uavs": 0}, "uavs"),
        ({"uavs": 10_000}, "uavs"),
        ({"mission": "inspektion"}, "Did you mean 'inspection'"),
        ({"seperation": 3}, "Did you mean 'separation'"),
        ({"mission": "delivery", "distance": 200}, "Unknown setting 'distance'"),
        ({"separation": 1}, "collision_distance"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        fleet(**settings)


def test_a_batch_of_fleets_equals_single_ones():
    batch, singles = gym.make_vec(SPEC, 6, uavs=3, mission="mixed", traffic=SHORT), [fleet(3), fleet(3)]
    batch.reset(seed=5), singles[0].reset(seed=5), singles[1].reset(seed=8)
    while all(env.agents for env in singles):
        seen, rewards, *_ = batch.step(np.tile([0.9, 0.1, 0], (6, 1)))
        for first, env in zip((0, 3), singles, strict=True):
            own, gained, *_ = env.step(dict.fromkeys(env.agents, (0.9, 0.1, 0)))
            for uav, name in enumerate(env.possible_agents):
                assert rewards[first + uav] == gained.get(name, 0)
                assert np.array_equal(seen[first + uav], own.get(name, 0 * seen[0]))
