import gymnasium as gym
import numpy as np
import pytest

import planners
from benchmarks.evaluation.episodes import fly
from planners.sampling import adaptation
from planners.sampling.adaptation import Maneuver, Samples
from planners.sampling.search import search, trajectory
from planners.sampling.settings import SamplingSettings
from tests.reference import sampling as reference
from tests.traffic_files import SHORT

SETTINGS = SamplingSettings()


def scene_env(traffic=SHORT, mission="Inspection", **settings):
    return gym.make(f"hetenv/{mission}-v0", traffic=traffic, observation="scene", **settings)


def test_the_weights_are_the_papers():
    weights = adaptation.weights(0.47, SETTINGS)
    assert (weights.safe, weights.efficiency, weights.altitude) == pytest.approx((4.155, 0.092, 1.442), abs=5e-4)


def test_waypoints_rise_only_above_the_threshold_and_up_to_the_ceiling():
    settings = SamplingSettings(raise_threshold=0.5, max_raise=40)
    assert [adaptation.raised(90, risk, 120, settings) for risk in (0.2, 0.5, 0.75, 1)] == [90, 90, 110, 120]


def test_high_risk_narrows_the_durations_and_biases_the_climb():
    low, high = (
        adaptation.samples(Maneuver(8, 112, 1, 0), risk, offset, SETTINGS) for risk, offset in ((0.1, 1), (0.9, 9))
    )
    assert np.ptp(high.durations) == pytest.approx(np.ptp(low.durations) / 2) and low.durations.mean() == pytest.approx(
        8
    )
    assert low.ups.max() == -low.ups.min() and high.ups.max() == -3 * high.ups.min()
    assert (low.asides[[0, -1]].tolist(), high.asides[[0, -1]].tolist()) == ([-1, 3], [0.5, 1.5])


@pytest.mark.parametrize("forecaster", ["personalized", "learned"])  # the second moves vehicles sideways too
@pytest.mark.parametrize("seed", range(4))
def test_the_search_agrees_with_the_equations(seed, forecaster):
    env = scene_env()
    planner = planners.make("risk-adaptive", env, soft_radius=97, hard_radius=89.5, forecast=forecaster)
    env.reset(seed=seed)
    planner.act([env.step([0.85, 0.05, 0.2]) for _ in range(15)][-1][0])
    problem, forecast = planner.situation.problem, planner.situation.forecast
    along = problem.leg.along
    samples = Samples(
        along / np.array([15.9, 14, 12.5]),
        along + np.array([-3.0, 0]),
        np.array([-11.0, -2, 1]),
        np.array([-3.0, 2, 7, 25]),
    )
    choice, totals = search(problem, samples, forecast), reference.candidates(problem, samples, forecast)
    assert 0 < choice.admitted == len(totals) < choice.candidates == 72
    assert choice.maneuver == min(totals, key=totals.get) and choice.total == pytest.approx(
        min(totals.values()), rel=1e-3
    )
    np.testing.assert_allclose(
        trajectory(problem, choice.maneuver)[-1, 1:], np.add(problem.position, choice.maneuver[1:])[1:], atol=0.01
    )


@pytest.mark.parametrize(("case", "highest", "risks"), [("case-1", 90, (0, 0.3)), ("case-2", 105, (0.6, 1))])
def test_the_case_studies_that_the_settings_were_fixed_on(case, highest, risks):
    env = scene_env(case)
    flown = fly(env, planners.make("risk-adaptive", env), {})
    assert flown.outcome == "success" and flown.states["z"].max() == pytest.approx(highest, abs=2)
    assert risks[0] < flown.states["risk"].max() < risks[1]


def test_the_variants_differ_only_as_the_paper_says():
    env = scene_env()
    observation = env.reset(seed=0)[0]
    agents = [planners.make(name, env) for name in ("risk-adaptive", "risk-blind", "unified-fvd")]
    adaptive, blind, unified = (agent.assess(planners.scene.Scene.of(observation)) for agent in agents)
    assert blind.problem.weights == adaptation.weights(0.47, SETTINGS) != adaptive.problem.weights
    assert blind.problem.leg == adaptive.problem.leg and np.array_equal(blind.forecast.x, adaptive.forecast.x)
    assert unified.problem.weights == adaptive.problem.weights and not np.array_equal(
        unified.forecast.x, adaptive.forecast.x
    )


def test_without_an_admitted_candidate_the_fallback_flies_and_is_counted():
    env = scene_env()
    planner = planners.make("risk-adaptive", env, hard_radius=400)
    assert fly(env, planner, {"scenario": 0}).outcome == "success" and planner.fallbacks == planner.replans > 50


def test_a_wrong_observation_or_name_is_explained():
    env = gym.make("hetenv/Inspection-v0", traffic=SHORT)
    with pytest.raises(ValueError, match="observation='scene'"):
        planners.make("risk-adaptive", env)
    with pytest.raises(ValueError, match="Did you mean 'risk-blind'"):
        planners.make("risk_blind", env)
    with pytest.raises(ValueError, match="Unknown setting"):
        planners.make("straight", env, speed=3)
