import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from scipy.stats import multivariate_normal, norm

import benchmarks
import planners
from benchmarks.evaluation.episodes import fly
from hetenv.risk.ground import band_rates
from planners.cooperation import ALONE
from planners.mpc import belief, fall_cost, optimiser
from planners.mpc.autopilot import CONTROL_KNOT, DETOURS, MissionState, path
from planners.scene import Scene
from planners.steering import to_action
from tests import attacks, traffic_files
from tests.traffic_files import SHORT

MISSIONS = ["Inspection", "Delivery", "Emergency"]


every_version = pytest.mark.parametrize("version", [0, 1])


def scene_env(mission="Inspection", version=0, **settings):
    return gym.make(f"hetenv/{mission}-v{version}", **{"traffic": SHORT, "observation": "scene"} | settings)


def plain_cost(known, hit, arrival, delay):
    time, pricing, bands = delay + hit.time, known.pricing, known.bands
    k = round(time / belief.SLICE)
    shares = np.diff(norm.cdf([bands.right_edge, bands.left_edge], hit.y, np.sqrt(hit.yy)), axis=0)[0]
    chance, deaths = band_rates(bands, arrival, pricing.uav)
    rates, faster = (deaths * pricing.per_death, hit.speed * pricing.per_speed) if pricing.by_harm else (chance, 1)
    if k >= len(known.slots):
        return shares @ rates
    pace, times = np.c_[known.vx[k], known.vy[k]], np.array([hit.xt, hit.yt])
    places = np.c_[known.x[k], known.y[k]] + pace * (time - k * belief.SLICE) - (hit.x, hit.y)
    landing = np.array([[hit.xx, hit.xy], [hit.xy, hit.yy]])
    own = np.transpose([[known.xx[k], known.xy[k]], [known.xy[k], known.yy[k]]])
    densities = [
        multivariate_normal.pdf(
            place,
            cov=landing + spread + np.outer(v, v * hit.tt - times) - np.outer(times, v),
        )
        for place, v, spread in zip(places, pace, own, strict=True)
    ]
    ends, spread = [known.known_from[:, k], known.known_to[:, k]], np.sqrt(hit.xx + known.known_variance[:, k])
    observed = known.trust[k] * np.diff(norm.cdf(ends, hit.x, spread), axis=0)[0][(bands.direction < 0).astype(int)]
    return (
        known.trust[k] * faster * np.array(densities) @ known.weight[k]
        + (shares * (1 - bands.tracked * observed)) @ rates
    )


def fall_from(env, *flight):
    return env.strike_model.fall.footprint(*flight), env.strike_model.fall.arrival(*flight)


@every_version
@pytest.mark.parametrize("name", ["static-map", "impact-mpc", "oracle"])
def test_the_expected_cost_agrees_with_plain_gaussians(name, version):
    env, random = scene_env(version=version), np.random.default_rng(0)
    scene = Scene.of(env.reset(seed=0)[0])
    known = planners.make(name, env).believe(scene)
    for _ in range(12):
        delay = random.uniform(0, 14)
        place = (scene.position[0] + 14 * delay, random.uniform(-18, 0), random.uniform(50, 120))
        fall = fall_from(env, place, (14, 0, 0), scene.wind)
        # The planner's bell has heavier tails on purpose, which adds up to 0.004 in a jam.
        assert fall_cost.expected_cost(known, *fall, delay) == pytest.approx(
            plain_cost(known, *fall, delay), rel=0.08, abs=4e-3
        )


@every_version
def test_the_oracle_believes_what_the_judge_charges(version):
    env = scene_env(version=version)
    oracle, pairs = planners.make("oracle", env), []
    for seed in range(30):
        env.reset(seed=seed), oracle.reset()
        observation, _, _, _, info = env.step([0.875, 0, 0])
        scene = Scene.of(observation)
        known = oracle.believe(scene)
        cost = fall_cost.expected_cost(known, *fall_from(env, scene.position, scene.velocity, scene.wind), 0.0)
        pairs.append((cost * (100 / known.pricing.per_death if version else 1), info["cost"] / 0.1))
    believed, charged = np.array(pairs).T
    assert np.corrcoef(believed, charged)[0, 1] > 0.95 and believed.mean() == pytest.approx(charged.mean(), rel=0.07)


@every_version
@pytest.mark.parametrize("mission", MISSIONS)
def test_the_autopilot_predicts_the_environment_exactly(mission, version):
    env, random, completed = scene_env(mission, version), np.random.default_rng(0), 0
    for seed in range(25):
        state = MissionState.of(Scene.of(env.reset(seed=seed)[0]), env.settings)
        controls = np.array(
            list(map(tuple, random.uniform([0, -60, -9, 50, 0], [16, 60, 9, 120, 30], (40, 5)))), CONTROL_KNOT
        )
        controls["until"][DETOURS :: DETOURS + 1] = np.inf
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
    controls = agent.first_controls(problem, scene)
    before, improved, afresh = (
        optimiser.improve(problem, controls, optimiser.Workspace.of(len(controls), state.knots), n, 0)
        for n in (0, 500, 0)
    )
    assert improved == pytest.approx(afresh) and improved < 0.95 * before


@pytest.mark.parametrize("mission", MISSIONS)
@every_version
def test_each_step_of_knowledge_lowers_the_cost(mission, version):
    agents = [
        "straight",
        "static-map" if version else "fixed-offset",
        "impact-mpc",
        "oracle+trials=300+first_trials=300",
    ]
    # By default a delivery does most of its harm to the roadside, which no knowledge of the traffic can change.
    room = {"roadside": "sparse", "spare_time": 25, "gust": 1} if (mission, version) == ("Delivery", 1) else {}
    traffic = {"preset": "busy" if room else "light", "duration": 300}
    results = benchmarks.evaluate(agents, f"{mission}-v{version}", traffic=traffic, split="test", episodes=20, **room)
    costs = [results.mean(agent, results.main_measure) for agent in agents]
    assert costs == sorted(costs, reverse=True) and all(row["success"] for row in results.episodes)
    returns = [results.mean(agent, "return") for agent in agents]
    assert not version or returns == pytest.approx([20 - harm for harm in costs])
    assert "(bound)" in str(results)


def test_impact_mpc_does_not_weave():
    env = scene_env()
    agent = planners.make("impact-mpc", env)
    for scenario in range(10):
        sideways = fly(env, agent, {"scenario": scenario}).states["vy"]
        assert np.count_nonzero(np.diff(np.sign(sideways[np.abs(sideways) > 1]))) <= 2


@pytest.mark.parametrize("mission", MISSIONS)
def test_static_map_sees_no_vehicle_and_only_the_training_split(mission, tmp_path):
    table, later = traffic_files.plain({"duration": 150, "lanes": 3}), pl.col("time") > 110
    thinned = table.filter(~later | (pl.col("id") % 3 > 0))
    env, other = (
        scene_env(mission, 1, traffic=traffic_files.load(version, tmp_path, name))
        for name, version in (("a.csv", table), ("b.csv", thinned))
    )
    np.testing.assert_allclose(env.ground_map.bands, other.ground_map.bands, rtol=1e-3)
    starts = ({"scenario": 3, "start_time": time, "start_x": 150} for time in (20, 100))
    flights = [fly(env, planners.make("static-map", env), options).states for options in starts]
    assert np.array_equal(*(states[["x", "y", "z"]] for states in flights))
    assert flights[0]["harm"][-1] != flights[1]["harm"][-1]


@pytest.mark.parametrize(("mission", "route"), [("Inspection", 0), ("Delivery", 2), ("Emergency", 1)])
def test_a_short_search_of_periodic_flights_does_not_beat_static_map(mission, route):
    traffic = {"preset": "congested", "duration": 300}
    own, control = attacks.attack(mission, traffic, (1.0, 1.5), route, attacks.periodically, 12, 32, 60)
    assert own > 0.95 * control


def test_fixed_offset_ignores_traffic_and_uses_the_wind():
    def lanes(wind, seed):
        env = scene_env(traffic={"duration": 60, "seed": seed})
        return fly(env, planners.make("fixed-offset", env), {"start_time": 0, "start_x": 50, "wind": (0, wind)}).states[
            "y"
        ]

    assert np.array_equal(lanes(2, seed=0), lanes(2, seed=1))
    assert (lanes(2, seed=0)[-1], lanes(-2, seed=0)[-1]) == pytest.approx((0, -18.3), abs=0.01)


def test_tuning_reads_only_the_training_split_and_helps_there(tmp_path):
    from benchmarks.evaluation.task import Task
    from benchmarks.evaluation.tuning import tuned_profiles

    table = traffic_files.plain({"duration": 90})
    later = pl.col("time") > 73  # then the lanes swap sides
    other = table.with_columns(id=pl.col("id") + 9999 * later, y=pl.col("y") - later * (2 * pl.col("y") + 18.3))
    tasks = [
        Task.of("Inspection", traffic_files.load(t, tmp_path, n), None, {})
        for t, n in ((table, "a.csv"), (other, "b.csv"))
    ]
    first, second = map(tuned_profiles, tasks)
    np.testing.assert_allclose([fit for _, fit in first], [fit for _, fit in second], atol=1e-3)
    results = benchmarks.evaluate(["fixed-offset", "fixed-offset+tuned=null"], traffic=tasks[0].source, split="train")
    assert results.difference("fixed-offset", "fixed-offset+tuned=null").mean < 0
