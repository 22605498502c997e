"""What is particular to the road missions."""

import json

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from gymnasium.utils.env_checker import data_equivalence

import hetenv
import planners
from hetenv.core.entries import bounds, spans
from hetenv.forecasting import models
from hetenv.highway.missions import Emergency, Inspection
from hetenv.overflight import layout
from hetenv.risk.rules import principled
from hetenv.traffic.car_following import Driver
from planners.scene import Scene
from tests import traffic_files
from tests.reference import risk as reference
from tests.reference import traffic as traffic_reference
from tests.traffic_files import SHORT

START = {"start_time": 20, "start_x": 100}


def fly(env, agent, options=START, steps=10**6):
    observation, history = env.reset(seed=0, options=options)[0], []
    agent.reset()
    for _ in range(steps):
        action = agent.act(observation)
        history.append((observation, action))
        observation, *rest = env.step(action)
        history[-1] += (rest,)
        if rest[1]:
            break
    return history


def in_si(env, observation):
    entries = layout.vector_entries(env.settings)
    low, high = bounds(entries)
    return {name: ((low + high + observation * (high - low)) / 2)[span] for name, span in spans(entries).items()}


def test_the_observations_agree_with_the_equations():
    envs = [gym.make("hetenv/Inspection-v0", traffic=SHORT, observation=kind) for kind in ("vector", "scene", "grid")]
    for env in envs:
        env.reset(seed=0, options=START)
    vector, scene, grid = ([env.step([0.8, 0.1, 0.5]) for _ in range(25)][-1][0] for env in envs)
    vector, scene, rules = in_si(envs[0], vector), Scene.of(scene), principled()
    cars, (x, y, z) = scene.cars, scene.position
    everyone = envs[0].recording.seen_frames.rows(np.array([225]))
    in_range = np.hypot(envs[0].recording.seen.x[everyone] - x, envs[0].recording.seen.y[everyone] - y) < 149
    assert in_range.sum() <= len(cars.x) and np.hypot(cars.x - x, cars.y - y).max() <= 150

    lane_km = (scene.road.x_to - scene.road.x_from) / 1000 * 5
    expected = reference.features(
        (cars.x, cars.y, cars.vx, cars.vy), scene.style, lane_km, scene.position, scene.velocity
    )
    names = ("density", "style", "distance", "height", "relative_speed", "conflict_angle", "risk")
    np.testing.assert_allclose(
        [vector[n][0] for n in names], [*expected, reference.mamdani(rules, expected)], atol=2e-3
    )
    nearest = np.argsort(np.hypot(cars.x - x, cars.y - y))[:8]
    np.testing.assert_allclose(
        [vector["vehicle_dx"], vector["vehicle_style"]], [cars.x[nearest] - x, scene.style[nearest] - 1], atol=1e-3
    )

    frame = type(cars)(*(column[everyone] for column in envs[0].recording.seen))
    style, steps = envs[0].simulator.world.traffic.style[everyone], np.array([0, 9, 10, 29, 30, 49, 50])
    rolled = traffic_reference.roll_out(frame, style, models.load_drivers().personalized, steps)[
        :, np.isin(frame.id, cars.id)
    ]
    moments = [(cars.x, cars.vx), *((rolled[k + 1], (rolled[k + 1] - rolled[k]) * 10) for k in (1, 3, 5))]

    def field(dx, dy):
        views = ((at, cars.y, speed, 0 * speed) for at, speed in moments)
        scores = [
            reference.mamdani(rules, reference.features(v, scene.style, lane_km, (x + dx, y + dy, z), scene.velocity))
            for v in views
        ]
        return 0.5 * scores[0] + 0.5 * np.mean(scores[1:])

    np.testing.assert_allclose(vector["field"], [field(dx, dy) for dy in (-6, 0, 6) for dx in (-25, 25, 75)], atol=5e-3)
    assert grid["grid"][2, 30, 0] / 255 == pytest.approx(field(50, 62), abs=6e-3)


@pytest.mark.parametrize(
    ("observation", "agent"),
    [
        ("vector", "straight"),
        ("grid", "straight"),
        *((a.observation, n) for n, a in planners.AGENTS.items() if a.observation and not a.bound),
    ],
)
@pytest.mark.parametrize("sensors", [{}, {"position_noise": 0.3, "miss_rate": 0.1}])
def test_changing_the_future_changes_no_observation_or_action(observation, agent, sensors, tmp_path):
    table, later = traffic_files.plain({"duration": 110}), pl.col("time") > 79  # and past the training split
    changed = table.filter(~later | (pl.col("id") % 4 > 0)).with_columns(
        pl.col("x") - later * (pl.col("time") - 79) * 4
    )
    histories = []
    for name, version in (("a.csv", table), ("b.csv", changed)):
        env = gym.make(
            "hetenv/Inspection-v1" if agent == "ppo" else "hetenv/Inspection-v0",
            traffic=traffic_files.load(version, tmp_path, name),
            observation=observation,
            **sensors,
        )
        histories.append(fly(env, planners.make(agent, env), START | {"start_time": 69}, steps=101))
    np.testing.assert_equal(*([step[:2] for step in history] for history in histories))
    assert histories[0][-1][2][3]["cost"] != histories[1][-1][2][3]["cost"]


CHANGES = {
    "split": "train", "observation": "grid", "aircraft": {"mass": 9}, "waypoints": [(0, 2, 90), (300, -2, 80)],
    "cruise_height": 80, "min_height": 60, "max_height": 110, "max_wind": 1, "gust": 1,
    "wind": 2, "perception_radius": 100,
    "field_times": [2], "field_weight": 0.9, "field_period": 1, "grid_cell": 8, "scene_vehicles": 5, "cost_weight": 0,
    "roughness_weight": 0, "fence_weight": 0, "distance": 300, "deadline_factor": 2, "spare_time": 4,
    "arrival_radius": 30, "position_noise": 0.5, "miss_rate": 0.2, "view_range": 140, "view_time": 3, "time_weight": 1,
    "lateness_weight": 0, "reward_terms": True, "risk_model": lambda features: features.style / 2,
    "box_heights": True, "camera": {"max_sideways": 0.2}, "cost": "harm", "failure_cost": 9, "forecast": "kalman",
    "motorcycles": True, "observe_ground": True, "oncoming": "left", "one_carriageway": True, "roadside": "city",
    "version": 1, "weaving_weight": 0, "observe_nearby": True,
}  # fmt: skip
NEEDS = {
    "grid_cell": {"observation": "grid"},
    "scene_vehicles": {"observation": "scene"},
    "one_carriageway": {"oncoming": "left"},
    "failure_cost": {"deadline_factor": 1, "aircraft": {"cruise_speed": 16}},
}


@pytest.mark.parametrize("name", sorted({*Inspection.model_fields, *Emergency.model_fields}))
def test_every_setting_changes_something(name, tmp_path):
    drivers = models.load_drivers()
    models.save_drivers(
        tmp_path, type(drivers)(drivers.forest, *[models.driver_table(*[Driver(0.5, 0, 10, 9, 9)] * 3)] * 2), {}
    )
    (tmp_path / "rules.txt").write_text("* * * * * * -> high")
    crowd = {"type": "Polygon", "coordinates": [[[0, -99], [999, -99], [999, 99], [0, 99], [0, -99]]]}
    (tmp_path / "map.geojson").write_text(json.dumps({"geometry": crowd, "properties": {"density": 9000}}))
    files = {"model": tmp_path, "rules": tmp_path / "rules.txt", "ground_map": tmp_path / "map.geojson"}
    value = (CHANGES | files)[name]
    mission = (
        "Inspection" if name in Inspection.model_fields else "Delivery" if name == "arrival_radius" else "Emergency"
    )
    base = {"traffic": SHORT, **NEEDS.get(name, {})}
    traces = []
    for settings in (base, base | {name: value}):
        env = gym.make(f"hetenv/{mission}-v0", **settings)
        agent = planners.make("straight", env)
        if mission == "Inspection":
            agent.act = lambda observation: np.array([0.6 if name == "lateness_weight" else 0.9, 0.2, 0.3])
        traces.append(tuple((seen, tuple(rest)) for seen, _, rest in fly(env, agent, {"scenario": 3})))
    assert not data_equivalence(*traces, exact=True)


@pytest.mark.parametrize("split", ["train", "test"])
def test_scenarios_keep_to_their_split_and_to_observed_road(i294, split):
    env = gym.make("hetenv/Inspection-v0", traffic=i294, select=8, split=split)
    frames, span, starts = i294.truth_frames, i294.select(8).parts[0].span(split), set()
    for scenario in range(100):
        env.reset(options={"scenario": scenario})
        frame, x = env.flight["frame"], env.flight["x"]
        starts.add(frame)
        assert frame in span and frame + 326 + 60 in span
        steps = np.arange(272)
        assert (frames.x_from[frame + steps + 50] - 10 < x + 1.4 * steps + 41).all()
        assert (frames.x_to[frame + steps + 50] + 10 > x + 1.4 * steps + 41).all()
    assert len(starts) > 90


def test_the_cover_is_the_share_of_road_under_vehicles_where_a_fall_would_land(tmp_path):
    """A standing row of cars, 10 m apart, in the middle of a road that two others mark out."""
    cars = [(x, 0, 0) for x in range(0, 900, 10)] + [(-300, -9, 0), (-300, 9, 0)]
    env = gym.make("hetenv/Inspection-v0", traffic=traffic_files.load(traffic_files.steady(cars), tmp_path), max_wind=0)
    seen = in_si(env, env.reset(options={"start_time": 10, "start_x": 200})[0])
    width, length = (seen["to_left_edge"] - seen["to_right_edge"]).item(), seen["vehicle_length"][0]
    cover = seen["cover"].reshape(-1, layout.COVER_STRIPS)
    np.testing.assert_allclose(cover.mean(axis=1), length * 2.4 / 10 / width, rtol=0.15)
    assert (cover.argmax(axis=1) == 2).all() and not cover[:, [0, 4]].round(4).any()
    fall = env.strike_model.fall.footprint((0, 0, 90), (14, 0, 0))
    assert (seen["impact_dx"].item(), seen["fall_time"].item()) == pytest.approx((fall.x, fall.time), abs=0.01)


def test_reset_options_place_the_flight():
    env = gym.make("hetenv/Inspection-v0", traffic=SHORT)
    env.reset(options={"start_time": 12.3, "start_x": 55, "wind": (1, -2)})
    assert [env.flight[key] for key in ("frame", "x", "z", "vx", "wind_x", "wind_y")] == [123, 55, 90, 14, 1, -2]
    env.reset(options={"start_x": 77})
    assert env.flight["x"] == 77
    np.testing.assert_equal(env.reset(seed=1, options={"scenario": 5}), env.reset(seed=2, options={"scenario": 5}))


def test_the_return_is_progress_and_success_less_the_weighted_exposure():
    env = gym.make("hetenv/Inspection-v0", traffic=SHORT, cost_weight=2)
    steps = [rest for _, _, rest in fly(env, planners.make("straight", env))]
    exposure = sum(step[3]["cost"] for step in steps)
    assert len(steps) == 272 and env.flight["exposure"] == pytest.approx(exposure)
    assert sum(step[0] for step in steps) == pytest.approx(20 - 2 * exposure)


def test_an_emergency_needs_an_unbroken_view_from_above_the_road():
    env = gym.make("hetenv/Emergency-v0", traffic=SHORT, waypoints=[(0, 8, 90), (20, 0, 90)], spare_time=60)
    env.reset(seed=0)
    viewed = [(env.step([0, side, 0]), env.flight["held"])[1] for side in [0.0] * 30 + [0.1] * 20 + [-0.1] * 40]
    assert viewed[29] == 30 and viewed[49] == 0 and 0 < viewed[-1] < 40


def test_stopped_vehicles_point_along_the_road(tmp_path):
    table = traffic_files.steady([(-100, 0, 0), (110, 0, 0), (900, 0, 0)], 70)
    jitter = np.random.default_rng(0).normal(0, 0.02, (2, len(table)))
    env = gym.make(
        "hetenv/Inspection-v0",
        traffic=traffic_files.load(
            table.with_columns(x=table["x"] + jitter[0], y=jitter[1]), tmp_path, units={"position": "m"}
        ),
    )
    angles = [in_si(env, seen)["conflict_angle"][0] for seen, *_ in fly(env, planners.make("straight", env), steps=50)]
    assert max(angles) < 0.01 and set(env.recording.seen.direction) == {1}


def test_built_in_traffic_is_labelled_as_simulated():
    assert "simulated" in gym.make("hetenv/Inspection-v0", traffic=SHORT).recording.label
    assert hetenv.load_traffic("case-1").simulated
