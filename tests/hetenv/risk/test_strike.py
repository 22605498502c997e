import gymnasium as gym
import numpy as np
import pytest

from tests import traffic_files
from tests.reference import falls


def compare_with_real_falls(recording, mission, seed, count=60_000):
    env = gym.make(f"hetenv/{mission}-v0", traffic=recording)
    env.reset(seed=seed)
    random = np.random.default_rng(seed)
    point = env.simulator.world.routes[env.flight["route"]]["points"][1]
    heading = np.array([point["x"], point["y"] - env.flight["y"], 0])
    action = 0.8 * heading / np.linalg.norm(heading) + random.uniform(-1, 1, 3) * [0.1, 0.08, 1]
    for _ in range(random.integers(30, 200) if mission == "Inspection" else 38):
        cost = env.step(action)[4]["cost"]
    state = env.flight
    place, velocity, wind = ([state[k] for k in keys] for keys in ("xyz", ("vx", "vy", "vz"), ("wind_x", "wind_y")))
    landed = falls.land(env.settings.aircraft, place, velocity, wind, env.settings.gust, count, seed, dt=0.1)
    return cost / 0.1, falls.share_that_hit(recording, state["frame"], landed, env.settings.aircraft.span)


@pytest.mark.parametrize("mission", ["Inspection", "Delivery"])
@pytest.mark.parametrize("traffic", ["congested", "light"])
def test_the_chance_of_a_strike_agrees_with_a_monte_carlo(traffic, mission):
    recording = traffic_files.one_way({"preset": traffic, "duration": 150, "flow": 1500})
    computed, sampled = np.array([compare_with_real_falls(recording, mission, seed) for seed in range(5)]).T
    assert sampled.max() > 0.02
    assert computed == pytest.approx(sampled, rel=0.05, abs=0.002)


def cost_over(recording, start_x, **settings):
    env = gym.make("hetenv/Inspection-v0", traffic=recording, **settings)
    env.reset(options={"start_time": 0, "start_x": start_x, "wind": (0, 0)})
    return env.step([0.875, 0, 0])[4]["cost"]


def test_it_is_judged_where_a_vehicle_will_be_and_not_where_it_is(tmp_path):
    ends = [(-50, 0, 0), (2000, 0, 0)]
    arriving = traffic_files.load(traffic_files.steady([*ends, (30, 0, 20)]), tmp_path, "arriving.csv")
    leaving = traffic_files.load(traffic_files.steady([*ends, (142, 0, 20)]), tmp_path, "leaving.csv")
    assert cost_over(arriving, 100) > 0.002 and cost_over(leaving, 100) == 0


def test_unobserved_road_is_charged_the_mean_cover():
    recording = traffic_files.one_way()
    part = recording.parts[0]
    cover = part.cover * (1 + 0.6 / part.mean_length) * (1 + 0.6 / part.mean_width)
    assert cost_over(recording, 639) / 0.1 == pytest.approx(0.91 * cover, rel=0.03)  # the rest lands beside the road


def test_without_gusts_or_doubt_about_drag_a_fall_is_a_point(tmp_path):
    exact = {"gust": 0, "aircraft": {"drag_spread": 0}}
    parked = traffic_files.load(traffic_files.steady([(-50, 0, 0), (2000, 0, 0), (142, 0, 0)]), tmp_path)
    assert cost_over(parked, 100, **exact) == pytest.approx(0.1, abs=1e-5) and cost_over(parked, 110, **exact) == 0


def test_it_agrees_over_real_traffic_too(us101, i294):
    pairs = [
        compare_with_real_falls(r, "Inspection", seed, 200_000) for r in (us101, i294.select(8)) for seed in range(3)
    ]
    computed, sampled = np.array(pairs).T
    assert computed == pytest.approx(sampled, rel=0.05, abs=0.002)
