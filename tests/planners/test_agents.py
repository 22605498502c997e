"""What every shipped agent promises."""

import copy

import gymnasium as gym
import numpy as np
import pytest

import planners
from benchmarks.evaluation.episodes import fly
from tests.traffic_files import SHORT

every_planner = pytest.mark.parametrize("name", planners.AGENTS)
BRIEF = {"oracle": {"trials": 200, "first_trials": 200}}
OWN_ROUTES = {
    "Inspection": [(0, 3, 70), (120, -4, 90), (200, 0, 80), (330, 5, 100)],
    "Delivery": [(0, -50, 60), (90, -30, 80), (60, 55, 70)],
    "Emergency": [(0, 40, 90), (100, 30, 80), (180, -3, 70)],
}


def make(name, mission, **settings):
    observation = planners.AGENTS[name].observation or "vector"
    version = int(name == "ppo")  # which reads the scene only in -v1
    env = gym.make(f"hetenv/{mission}-v{version}", traffic=SHORT, observation=observation, **settings)
    return env, planners.make(name, env, **BRIEF.get(name, {}))


@pytest.mark.parametrize("name", [name for name, entry in planners.AGENTS.items() if entry.observation != "vector"])
@pytest.mark.parametrize("mission", OWN_ROUTES)
@pytest.mark.parametrize("own", [False, True])
def test_every_planner_completes_every_mission(name, mission, own):
    aircraft = {"mass": 8, "cruise_speed": 11, "max_speed": 13, "max_acceleration": 2.5}
    env, agent = make(name, mission, **({"waypoints": OWN_ROUTES[mission], "aircraft": aircraft} if own else {}))
    flights = [fly(env, agent, {"scenario": scenario}) for scenario in range(8)]
    assert [flight.error or flight.outcome for flight in flights] == ["success"] * 8


@every_planner
def test_a_used_agent_equals_a_fresh_one_and_copies_continue_alike(name):
    env, used = make(name, "Inspection")
    observation = env.reset(seed=1)[0]
    for _ in range(33):
        observation = env.step(used.act(observation))[0]
    twin_env, twin = copy.deepcopy((env, used))
    for _ in range(12):
        np.testing.assert_array_equal(action := used.act(observation), twin.act(observation))
        assert action in env.action_space
        observation, _ = env.step(action)[0], twin_env.step(action)
    again, fresh = (
        fly(env, agent, {"scenario": 4}).states for agent in (used, planners.make(name, env, **BRIEF.get(name, {})))
    )
    assert all(np.array_equal(again[axis], fresh[axis]) for axis in "xyz")
