"""The -v1 missions count only what does their job, and their return is their harm."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest

import hetenv
import planners
from benchmarks.evaluation.episodes import fly
from planners.networks import SHIPPED
from tests.traffic_files import SHORT

MISSIONS = ["Inspection", "Delivery", "Emergency"]


def make(mission, version=1, **settings):
    return gym.make(f"hetenv/{mission}-v{version}", **{"traffic": SHORT} | settings)


class Changed:
    """`straight`, with something added to its action."""

    def __init__(self, env, change):
        self.straight, self.env, self.change = planners.make("straight", env), env, change

    def act(self, observation):
        return self.change(self.straight.act(observation), self.env.flight)


def outcome(env, change):
    return fly(env, Changed(env, change), {"scenario": 1}).outcome


def test_an_inspection_counts_only_road_that_the_camera_could_use():
    def weaving(action, flight):
        return [1, 0.5 * np.sign(np.sin(flight["step"] / 9)), 0]

    def at_height(height):
        return lambda action, flight: [1, -0.1, np.clip(height - flight["z"], -1, 1)]

    assert outcome(make("Inspection", 0), weaving) == "success" and outcome(make("Inspection"), weaving) == "deadline"
    wide = {"min_height": 20, "max_height": 200}
    outcomes = [outcome(make("Inspection", **wide), at_height(height)) for height in (22, 40, 120, 130)]
    assert outcomes == ["deadline", "success", "success", "deadline"]
    assert outcome(make("Inspection", camera={"resolution": 0.05}, **wide), at_height(130)) == "success"
    with pytest.raises(ValueError, match=r"too coarse.*121 m"):
        make("Inspection", cruise_height=150, **wide)
    with pytest.raises(ValueError, match="widen its field_of_view"):
        make("Inspection", camera={"field_of_view": 10})


def test_road_that_was_missed_is_filmed_while_it_is_in_view():
    env = make("Inspection", observation="scene")
    env.reset(seed=0)
    unfilmed = [env.step([0.875, 0.25 * (step < 14), 0])[0]["unfilmed"].item() for step in range(120)]
    unsteady = np.flatnonzero(np.diff([0, *unfilmed]) > 0)
    assert max(unfilmed) == pytest.approx(1.4 * len(unsteady), rel=0.02) and len(unsteady) > 10
    assert np.diff(unfilmed)[unsteady[-1] + 1] == pytest.approx(-0.2, abs=0.01) and unfilmed[-1] == 0


def test_a_delivery_ends_at_rest():
    def rushing(action, flight):
        return action / max(np.hypot(*action[:2]), 1e-9)

    speeds = []
    for version in (0, 1):
        env = make("Delivery", version)
        last = fly(env, planners.make("straight", env), {"scenario": 1}).states[-1]
        speeds.append(np.linalg.norm(last[["vx", "vy", "vz"]].item()))
    assert speeds[0] > 13 and speeds[1] <= 0.5 and last["outcome"] == 1
    env = make("Delivery", spare_time=1)
    assert outcome(env, rushing) == "deadline"


def test_an_incident_counts_only_in_view_of_a_steady_camera():
    def held(route, action):
        env = make("Emergency", waypoints=route, cruise_height=route[0][2])
        env.reset(seed=0)
        return [env.step(action) and env.flight["held"] for _ in range(15)][-1]

    assert held([(0, 0, 50), (25, 0, 50)], [0, 0, 0]) == 15 and held([(0, 0, 50), (35, 0, 50)], [0, 0, 0]) == 0
    assert held([(0, -5, 90), (9, 0, 90)], [0, 0.12, 0]) == 15 and held([(0, -5, 90), (9, 0, 90)], [0, 0.14, 0]) == 0


@pytest.mark.parametrize("mission", MISSIONS)
@pytest.mark.parametrize("settings", [{}, {"roadside": 1e6}, {"aircraft": {"mass": 60, "span": 3, "frontal_area": 1}}])
def test_the_return_is_20_less_the_harm_and_no_failure_earns_as_much(mission, settings):
    env, random = make(mission, **settings), np.random.default_rng(0)
    done, failed = [], []
    for noise in (0, 0.02, 0.05, 0.1, 0.5, 1, 2):
        offset = noise * random.normal(size=3)
        flown = fly(env, Changed(env, lambda action, _, offset=offset: action + offset), {"scenario": 4})
        (done if flown.outcome == "success" else failed).append(
            (flown.states["reward"].sum(), flown.states["harm"][-1])
        )
    returns, harms = np.array(done).T
    assert returns == pytest.approx(20 - harms) and failed and max(failed)[0] < returns.min()


@pytest.mark.parametrize("mission", MISSIONS)
def test_a_policy_from_v0_reads_its_entries_by_name_in_v1_and_under_other_bounds(mission):
    shipped = {"network": SHIPPED / f"ppo-{mission.lower()}.onnx"}
    as_v0 = {"motorcycles": False, "oncoming": "none"} | ({"camera": None} if mission == "Emergency" else {})
    envs = [make(mission, 0), make(mission, max_wind=5, **as_v0)]
    actions = [
        planners.make("ppo", env, **shipped).act(
            env.reset(options={"scenario": 1, "start_time": 9, "start_x": 200, "wind": (1, 2)})[0]
        )
        for env in envs
    ]
    np.testing.assert_allclose(*actions, atol=0.15 if mission == "Delivery" else 1e-3)  # whose deadline is later


def test_a_fleet_is_v1_by_default_and_v0_by_name():
    old, new = pettingzoo.make("parallel", "hetenv/Fleet-v0", traffic=SHORT), hetenv.parallel_env(traffic=SHORT)
    assert (old.settings.cost, new.settings.cost) == ("exposure", "harm")
    assert (old.metadata["name"], new.metadata["name"]) == ("hetenv/Fleet-v0", "hetenv/Fleet-v1")
    assert old.settings == hetenv.parallel_env(traffic=SHORT, version=0).settings


@pytest.mark.parametrize("agent", ["risk-adaptive", "risk-blind"])
def test_the_sampling_planners_come_to_rest_at_a_delivery(agent):
    env = gym.make("hetenv/Delivery-v1", traffic={"preset": "light", "duration": 150}, observation="scene").unwrapped
    pilot = planners.make(agent, env)
    assert {fly(env, pilot, {"scenario": number}).outcome for number in range(40)} == {"success"}
