import gymnasium as gym
import numpy as np
import polars as pl
import pytest

import hetenv
import planners
from benchmarks.evaluation.episodes import fly
from hetenv.overflight import layout
from hetenv.traffic.area import Area, observed_area
from hetenv.traffic.kinds import PEDESTRIAN
from hetenv.traffic.occupancy import mean_densities, onward_density, presence
from hetenv.traffic.samples import TrafficError
from planners.scene import Scene
from planners.steering import to_action
from tests import scenes
from tests.reference import falls

MISSIONS = ["Transit", "Drop"]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return hetenv.load_traffic(scenes.write_scene(tmp_path_factory.mktemp("scene") / "scene.csv"))


def make(mission, traffic, **settings):
    return gym.make(f"hetenv/{mission}-v0", traffic=traffic, **settings)


def go_to(env, place, steps):
    """Head for a place and stay there. Returns the last step's results."""
    for _ in range(steps):
        offset = np.subtract(place, [env.flight[axis] for axis in "xyz"])
        results = env.step(to_action(offset[None] * 0.7, env.settings.aircraft)[0])
    return results


def low_falls(env, height, velocity, walkers=3, aims=1000, count=20_000):
    """(walkers, 5): by the judge, the chance of a strike and the deaths; then what `falls.onto_pedestrians` gives.

    Each is the mean over falls that are aimed at one pedestrian, with a normal error of 0.7 m.
    """
    random, recording, results = np.random.default_rng(0), env.recording, []
    truth, frames, aircraft = recording.truth, recording.truth_frames.of_rows(), env.settings.aircraft
    rows = np.flatnonzero((recording.kinds[truth.id.astype(int)] == PEDESTRIAN) & (frames > 50) & (frames < 1500))
    for case, row in enumerate(random.choice(rows[np.abs(truth.y[rows] - 22) < 5], walkers)):
        env.reset(seed=case)
        flights, action = env.simulator.state.flights, to_action(np.array([velocity], float), aircraft)[0]
        wind = (float(env.flight["wind_x"]), float(env.flight["wind_y"]))
        hit, start, places, judged = (
            env.strike_model.fall.footprint((0, 0, height), velocity, wind),
            flights.copy(),
            [],
            [],
        )
        start["z"], start["frame"] = height, frames[row] - round(10 * hit.time) - 1
        start["vx"], start["vy"], start["vz"] = velocity
        start["x_min"], start["y_min"], start["x_max"], start["y_max"] = -100, -100, 100, 100
        aim = np.array([truth.x[row] - hit.x, truth.y[row] - hit.y]) - np.array(velocity[:2]) / 10
        for start["x"], start["y"] in aim + random.normal(0, 0.7, (aims, 2)):
            flights[:] = start
            cost = env.step(action)[4]["cost"]
            places.append([env.flight[axis] for axis in "xyz"]), judged.append((env.flight["exposure"] * 10, cost / 10))
        flight = (np.resize(places, (count, 3)).T, velocity, wind)
        sampled = falls.onto_pedestrians(recording, env.flight["frame"], aircraft, flight, env.settings.gust, count)
        results.append((*np.mean(judged, axis=0), *sampled))
    return np.array(results)


@pytest.mark.parametrize(("height", "velocity"), [(6, (0, 0, 0)), (8, (6, 2, -1)), (15, (0, 12, 0))])
def test_low_falls_agree_with_a_monte_carlo(scene, height, velocity):
    results = low_falls(make("Drop", scene), height, velocity, walkers=2, count=6000)
    chance, deaths, sampled_chance, at_ground, at_touch = results.mean(axis=0)
    assert sampled_chance > 0.15 and (chance, deaths) == pytest.approx((sampled_chance, at_ground), rel=0.07)
    assert 0.7 * at_ground < at_touch < at_ground  # the energy at the ground errs on the safe side


def test_a_drop_needs_an_unbroken_hold_and_may_break_off(scene):
    env = make("Drop", scene, observation="scene")
    spot, end = Scene.of(env.reset(seed=0)[0]).waypoints
    go_to(env, spot + np.array([0, 0, 2]), 120)
    assert env.flight["waypoint"] == 1 and env.flight["held"] == 0
    go_to(env, spot, 40)
    assert 0 < env.flight["held"] < 50
    go_to(env, spot + np.array([3, 0, 0]), 20)
    assert env.flight["waypoint"] == 1 and env.flight["held"] == 0
    go_to(env, spot, 80)
    assert env.flight["waypoint"] == 2
    while not (results := go_to(env, end, 1))[2]:
        pass
    assert results[4]["is_success"]


@pytest.mark.parametrize("mission", MISSIONS)
def test_waiting_out_the_deadline_fails(scene, mission):
    env = make(mission, scene)
    env.reset(seed=0)
    while not (results := env.step([0, 0, 0]))[2]:
        pass
    assert not results[4]["is_success"] and results[1] < 0


@pytest.mark.parametrize("mission", MISSIONS)
def test_a_turned_and_shifted_scene_gives_the_same_harm(scene, tmp_path, mission):
    turn = 0.7
    moved = hetenv.load_traffic(scenes.write_scene(tmp_path / "moved.csv", turn=turn, shift=4e5 + 5e6j))
    harms = []
    for traffic, wind in ((scene, 2), (moved, 2 * np.exp(1j * turn))):
        env = make(mission, traffic, split="test")
        starts = ({"scenario": number, "wind": (np.real(wind), np.imag(wind))} for number in range(12))
        harms.append([fly(env, planners.make("straight", env), start).states["harm"][-1] for start in starts])
    alike = np.isclose(*harms, rtol=0.05, atol=0.03 * np.mean(harms))
    assert alike.sum() >= (12 if mission == "Transit" else 10)  # a spot at the border may give way to another


def test_ground_beyond_the_observed_area_is_not_empty(scene):
    harms = {}
    for name, y in (("on the footway's line", 0), ("aside", 45)):
        for roadside in (0, "suburban"):
            route = [(70, y, 20), (130, y, 20)]
            env = make("Transit", scene, waypoints=route, roadside=roadside, max_wind=0)
            harms[name, roadside] = fly(env, planners.make("straight", env), {"scenario": 0}).states["harm"][-1]
    assert harms["on the footway's line", 0] > 10 * harms["aside", 0]
    assert harms["aside", "suburban"] > 10 * harms["aside", 0] and harms["aside", "suburban"] > 0.3


def test_the_mean_traffic_keeps_the_number_of_road_users_and_the_flow_over_the_border(scene):
    part = scene.parts[0]
    users, area = presence(scene, part), observed_area(scene, part)
    frames = [frame for run in part.recorded("train") for frame in run]
    in_view = np.mean([len(scene.truth_frames.rows(np.array([frame]))) for frame in frames])
    young, everyone = mean_densities(users, np.ones(len(users.id)), area, (4.0, np.inf)).sum(axis=(1, 2)) * area.cell**2
    assert everyone == pytest.approx(in_view, rel=0.02)
    assert young == pytest.approx(4 * sum(rate for *_, rate in scenes.WAYS), rel=0.25)

    places = np.arange(-100.0, 101) + 1j * np.arange(-100.0, 101)[:, None] + part.road_frame.to_road(np.zeros(1))
    grid = Area(area.holds(places.real, places.imag), places[0, 0].real, places[0, 0].imag, 1.0)
    walkers = onward_density(users, 1.0 * (users.kind == PEDESTRIAN), grid)
    ring = np.abs(np.abs(places - places[100, 100]) - 70) < 10
    per_metre = sum(rate / speed for kind, _, speed, rate in scenes.WAYS if kind == "pedestrian")
    assert walkers[ring].sum() == pytest.approx(2 * 20 * per_metre, rel=0.25)


def test_the_static_map_holds_only_the_training_split(scene, tmp_path):
    table = pl.read_csv(scenes.write_scene(tmp_path / "whole.csv"))
    late = table.group_by("id").agg(pl.col("time").min()).filter(pl.col("time") > 200)["id"]
    table.vstack(table.filter(pl.col("id").is_in(late.implode())).with_columns(pl.col("id") + 9999)).write_csv(
        tmp_path / "busier.csv"
    )
    first, second = (make("Drop", traffic).ground_map.raster for traffic in (scene, tmp_path / "busier.csv"))
    np.testing.assert_allclose(first.levels, second.levels, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_nearby_road_users_are_those_of_a_plain_search(scene, seed):
    env, twin = make("Drop", scene), make("Drop", scene, observation="scene")
    env.reset(seed=seed)
    cars, flight, readings = Scene.of(twin.reset(seed=seed)[0]).cars, env.flight, env.readings[0]
    landing = cars.x + 1j * cars.y + (cars.vx + 1j * cars.vy) * flight["fall_time"]
    offsets = landing - complex(flight["impact_x"], flight["impact_y"])
    nearest = np.argsort(np.abs(offsets))[: layout.NEAREST]
    np.testing.assert_allclose(readings["user_dx"] + 1j * readings["user_dy"], offsets[nearest], atol=1e-3)
    np.testing.assert_allclose(readings["user_vy"], cars.vy[nearest], atol=1e-5)

    harms = env.simulator.road.sensing.harm_by_kind[Scene.of(twin.reset(seed=seed)[0]).kind.astype(int)]
    centres = (np.arange(layout.HARM_SIDE) - layout.HARM_SIDE // 2) * layout.HARM_CELL
    for image, time in zip(readings["harm_ahead"].reshape(len(layout.HARM_TIMES), -1), layout.HARM_TIMES, strict=True):
        then = offsets + (cars.vx - flight["vx"] + 1j * (cars.vy - flight["vy"])) * time
        x, y = (
            np.maximum(1 - np.abs(axis - centres[:, None]) / layout.HARM_CELL, 0) for axis in (then.real, then.imag)
        )
        np.testing.assert_allclose(image, ((y * harms) @ x.T).ravel() / layout.HARM_CELL**2, atol=2e-3)


def test_what_cannot_be_flown_is_refused(scene, tmp_path):
    cars = pl.read_csv(scenes.write_scene(tmp_path / "all.csv")).with_columns(kind=pl.lit("car"))
    cars.write_csv(tmp_path / "cars.csv")
    with pytest.raises(TrafficError, match="Nobody walks"):
        make("Drop", tmp_path / "cars.csv")
    with pytest.raises(ValueError, match="a start, a spot and an exit"):
        make("Drop", scene, waypoints=[(0, 0, 20), (30, 0, 20)])
    with pytest.raises(ValueError, match="km from"):
        make("Transit", scene, waypoints=[(5e5, 0, 20), (5e5, 90, 20)])
