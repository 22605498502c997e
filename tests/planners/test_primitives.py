import copy

import gymnasium as gym
import numpy as np
import pytest

import hetenv
import planners
from benchmarks.training.choosing import ChoosingEnvs
from hetenv.core.entries import spans
from hetenv.core.vector import one_of
from hetenv.highway.fleet.vector import SPEC
from planners.primitives import layout
from planners.primitives.chooser import Chooser
from planners.primitives.library import COUNT

FLIGHT, EACH = spans(layout.OF_THE_FLIGHT), spans(layout.OF_A_PRIMITIVE)
LIGHT = {"preset": "light", "duration": 150}
TASKS = {"Inspection-v1": LIGHT, "Delivery-v1": LIGHT, "Emergency-v1": LIGHT, "Transit-v0": None, "Drop-v0": None}


def envs_of(env, count, **settings):
    return ChoosingEnvs(
        gym.make_vec(f"hetenv/{env}", count, traffic=TASKS[env], observation="scene", repeat=5, **settings)
    )


def of_each(features, name):
    return features[:, layout.PER_FLIGHT :].reshape(len(features), COUNT, -1)[..., EACH[name]]


@pytest.mark.parametrize(("env", "choice", "lead_in"), [("Inspection-v1", 2, 4), ("Transit-v0", 0, 8)])
def test_the_forecast_harm_is_what_the_judge_then_charges(env, choice, lead_in):
    envs, choices = envs_of(env, 400, gust=1), np.full(400, choice)
    envs.reset(seed=0)
    for _ in range(lead_in):
        features = envs.step(choices)[0]
    usual = np.exp(3 * features[:, FLIGHT["usual_harm"]][:, 0])
    forecast = usual * (of_each(features, "harm")[:, choice, :2] ** 4).sum(axis=1)
    by_map = usual * (of_each(features, "mean_harm")[:, choice, :2] ** 4).sum(axis=1)
    charged = sum(envs.step(choices)[-1]["cost"] for _ in range(4))
    assert forecast.mean() == pytest.approx(charged.mean(), rel=0.25)
    seeing, blind = (np.corrcoef(np.sqrt(guess), np.sqrt(charged))[0, 1] for guess in (forecast, by_map))
    assert seeing > 0.8 and seeing > blind + 0.1


@pytest.mark.parametrize("env", TASKS)
def test_any_choices_that_are_not_marked_late_complete_the_mission(env):
    envs, random = envs_of(env, 24), np.random.default_rng(0)
    features, flying, succeeded = envs.reset(seed=0)[0], np.ones(24, bool), 0
    while flying.any():
        assert np.isfinite(features).all() and np.abs(features).max() < 20
        late = of_each(features, "late")[..., 0]
        features, _, ended, _, info = envs.step((late + 1e-3 * random.random(late.shape)).argmin(axis=1))
        succeeded, flying = succeeded + (flying & info.get("is_success", False)).sum(), flying & ~ended
    assert succeeded >= 23


def test_a_batch_a_single_flight_and_a_copy_have_the_same_features():
    envs = gym.make_vec("hetenv/Emergency-v1", 3, traffic=LIGHT, observation="scene")
    observations = envs.reset(seed=0)[0]
    batch, single = (Chooser([envs.settings], envs.ground_map, count) for count in (3, 1))
    features = batch.features(observations)
    assert features.shape == (3, layout.WIDTH)
    for chooser in (single, copy.deepcopy(single)):
        assert np.array_equal(chooser.features(one_of(observations, 2))[0], features[2])
        assert np.array_equal(chooser.actions([7])[0], batch.actions(np.full(3, 7))[2])


def test_the_features_do_not_depend_on_where_along_the_road_a_flight_is():
    env = gym.make("hetenv/Inspection-v1", traffic=LIGHT, observation="scene").unwrapped
    observation, chooser = env.reset(seed=1)[0], Chooser([env.settings], env.ground_map)
    features = chooser.features(observation)
    for key, places in {"uav": 0, "route": np.s_[::3], "fence": np.s_[:2], "road": np.s_[2:], "vehicle_x": ...}.items():
        observation[key][places] += 512
    assert chooser.features(observation) == pytest.approx(features, abs=0.05)


def test_nearness_is_that_of_a_neighbour_who_keeps_its_velocity():
    envs = gym.make_vec(SPEC, 2, uavs=2, traffic=LIGHT, observation="scene", neighbours=1)
    observation = one_of(envs.reset(seed=0)[0], 0)
    observation["company"][3:] = 1, 60, 0, 0, -20, 0, 0  # head on, met in 3 s
    features = Chooser([envs.settings], envs.ground_map).features(observation)
    down, level, up = of_each(features, "nearness")[0, -3:]
    assert level == pytest.approx([0, 1 - 20 / 25, 1, 1 - 20 / 25], abs=0.01)
    assert down[2] == pytest.approx(up[2], abs=0.01) and up[2] == pytest.approx(1 - 7.5 / 25, abs=0.02)


def test_the_shipped_policy_suits_the_observation_or_says_which_it_needs():
    for form in ("vector", "scene"):
        env = gym.make("hetenv/Inspection-v1", traffic=LIGHT, observation=form)
        assert planners.make("ppo", env).observation == form
    with pytest.raises(ValueError, match="observation='scene'"):
        planners.make("ppo", gym.make("hetenv/Drop-v0"))
    fleet = hetenv.parallel_env(uavs=2, traffic=LIGHT, observation="scene", observe_ground=False)
    with pytest.raises(ValueError, match="observe_ground"):
        planners.make("ppo", fleet, network=planners.networks.SHIPPED / "ppo-inspection-scene.onnx")
