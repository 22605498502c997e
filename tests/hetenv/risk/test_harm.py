"""The model of harm: its check values, a Monte Carlo of real falls, and the ground beyond the recorded road."""

import json

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
import rasterio
from scipy.stats import multivariate_normal

import hetenv
import planners
from benchmarks.evaluation.episodes import fly
from hetenv.jit import stack
from hetenv.jit.maths import approx_log
from hetenv.risk import harm
from hetenv.risk.ground import density_under, person_struck
from hetenv.traffic.kinds import CAR, KINDS, MOTORCYCLE, PEDESTRIAN, TRUCK
from tests import traffic_files
from tests.reference import falls
from tests.traffic_files import SHORT

EXACT = {"gust": 0, "aircraft": {"drag_spread": 0}}
START = {"scenario": 2, "start_time": 20, "start_x": 200, "wind": (0, 0)}


def make(mission="Inspection", **settings):
    return gym.make(f"hetenv/{mission}-v1", **{"traffic": SHORT} | settings)


def flown(env, options=START, agent="straight"):
    return fly(env, planners.make(agent, env), options).states[-1]


def test_the_check_values():
    settings = make(**EXACT).settings
    hit, arrival = settings.fall_table().footprint((0, 0, 90), (14, 0, 0)), settings.cruise_arrival()
    angle = np.degrees(np.arctan2(arrival.sink, arrival.vx))
    assert (hit.x, hit.time, hit.speed, angle) == pytest.approx((40.4, 5.50, 23.8, 83.9), rel=0.003)
    cars = [harm.Target(CAR, 4.5, 1.8, 1.5, speed, 0, 0) for speed in (0, 15, 30)]
    energies = [harm.impact_energy(car, arrival, 3) for car in cars]
    assert energies[0] == pytest.approx(849, rel=0.005)
    assert [harm.severity(CAR, energy) for energy in energies] == pytest.approx([0.0283, 0.0317, 0.0425], abs=1e-4)
    hover = settings.fall_table().arrival((0, 0, 90), (0, 0, 0))
    assert [person_struck(each, settings.body)[0] for each in (arrival, hover)] == pytest.approx([1.36, 1.13], abs=0.01)
    env = make("Delivery", waypoints=[(0, -90, 90), (300, -90, 90)], **EXACT)
    env.reset(options=START)
    assert [env.step([0.875, 0, 0]) for _ in range(60)][-1][4]["cost"] / 10 == pytest.approx(6.8e-4, rel=0.01)


def test_the_severities_agree_with_their_formulas():
    energies = np.geomspace(0.5, 1e6, 200)
    for kind, plain in ((PEDESTRIAN, falls.deaths_in_the_open), (TRUCK, falls.deaths_in_a_vehicle)):
        np.testing.assert_allclose([harm.severity(kind, energy) for energy in energies], plain(energies), atol=5e-4)
    ratios = np.geomspace(0.05, 20, 50)
    np.testing.assert_allclose([approx_log(ratio) for ratio in ratios], np.log(ratios), atol=1e-3)


def judged_and_sampled(env, seed, count=80_000, people=None, moments=1):
    """The chance of a strike and the deaths, by the judge and by real falls: (moments, 2, 2).

    One state of a flight meets the traffic of several moments.
    """
    random, mission, pairs = np.random.default_rng(seed), env.settings, []
    env.reset(seed=seed)
    towards = env.readings[["waypoint_dx", "waypoint_dy"]][0].item()
    action = 0.8 * np.r_[towards, 0] / np.hypot(*towards) + random.uniform(-1, 1, 3) * [0.1, 0.08, 1]
    steps = random.integers(30, 150) if mission.mission == "inspection" else random.integers(25, 60)
    options = {"scenario": env.flight["scenario"], "start_x": env.flight["x"]}
    for moment in range(moments):
        env.reset(
            options=options | {"start_time": env.placement.start_time(env.placement.starts.frame[0]) + 4 * moment}
        )
        for _ in range(steps):
            before, cost = env.flight["exposure"], env.step(action)[4]["cost"]
        state = env.flight
        if not moment:
            flight = ([state[k] for k in keys] for keys in ("xyz", ("vx", "vy", "vz"), ("wind_x", "wind_y")))
            paths = falls.fall_paths(mission.aircraft, *flight, mission.gust, count, seed, dt=0.1)
            part = env.recording.parts[0]
            beside = people or (lambda x, y: mission.people_outdoors * 1e7 + 0 * x)
            off_road = (paths[0][1] < part.right_edge - 5) | (paths[0][1] > part.left_edge + 5)
            on_people = falls.on_people(lambda x, y: beside(x, y) * off_road, paths, mission.aircraft)  # noqa: B023
        sampled = np.add(falls.on_road_users(env.recording, state["frame"], paths, mission.aircraft), on_people)
        pairs.append(([(state["exposure"] - before) * 10, cost / 10], sampled))
    return np.array(pairs)


@pytest.mark.parametrize("mission", ["Inspection", "Delivery"])
@pytest.mark.parametrize("aircraft", [{}, {"mass": 0.4, "frontal_area": 0.03, "span": 0.3}], ids=["usual", "light"])
def test_harm_agrees_with_a_monte_carlo(mission, aircraft):
    env = make(mission, aircraft=aircraft)
    for seed in range(2):
        judged, sampled = judged_and_sampled(env, seed, moments=3).transpose(1, 0, 2)
        assert judged.mean(axis=0) == pytest.approx(sampled.mean(axis=0), rel=0.05)
        np.testing.assert_allclose(judged[:, 1], sampled[:, 1], rtol=0.05, atol=2e-4)


def test_a_jam_of_more_vehicles_than_the_judge_takes_at_once_agrees_with_a_monte_carlo():
    env = make(traffic={"lanes": 12, "bottleneck_speed": 1, "duration": 150}, gust=5)
    judged, sampled = judged_and_sampled(env, 1, count=20_000)[0]
    assert env.flight["truth_stop"] - env.flight["truth_start"] > stack.LENGTH
    assert judged == pytest.approx(sampled, rel=0.05)


def test_turned_boxes_and_pedestrians_agree_with_a_monte_carlo(tmp_path):
    road = traffic_files.plain({"duration": 90, "lanes": 2, "flow": 600}).with_columns(kind=pl.lit("car"))
    time, others = np.arange(900) / 10, []
    for number, (kind, length, width, turn) in enumerate([("bus", 12, 2.5, 1.0), ("pedestrian", 0.6, 0.6, 3.0)] * 12):
        way = np.exp(1j * turn) * 0.15 * (time - 45) + 20 * (number + 4) - 4j
        columns = {"time": time, "x": way.real, "y": way.imag, "length": float(length), "width": width, "kind": kind}
        others.append(pl.DataFrame({"id": 9000 + number, **columns}))
    recording = traffic_files.load(pl.concat([road, *others], how="vertical_relaxed"), tmp_path)
    turns = recording.truth.heading[recording.kinds[recording.truth.id.astype(int)] == KINDS.index("bus")]
    assert turns == pytest.approx(1.0, abs=0.02)
    env = make(traffic=recording, oncoming="none")
    judged, sampled = np.concatenate([judged_and_sampled(env, seed) for seed in range(4)]).transpose(1, 0, 2)
    assert sampled[:, 0].mean() > 0.02 and judged.mean(axis=0) == pytest.approx(sampled.mean(axis=0), rel=0.05)


def test_built_in_traffic_flows_both_ways_with_trucks_and_motorcycles():
    recording, old = make().recording, gym.make("hetenv/Inspection-v0", traffic=hetenv.load_traffic(SHORT)).recording
    truth, (own, other) = recording.truth, recording.parts[0].carriageways
    assert (own.direction, other.direction, other.right_edge - own.left_edge) == (1, -1, 3)
    assert (truth.vx[truth.y > 0] <= 0).all() and (truth.y > 0).mean() == pytest.approx(0.5, abs=0.1)
    assert set(recording.kinds) == {CAR, TRUCK, MOTORCYCLE} and set(old.kinds) == {CAR, TRUCK}
    assert old.truth.y.max() < 0 and make(oncoming="right").recording.parts[0].right_edge == pytest.approx(-39.6)


def test_assumed_oncoming_traffic_does_as_much_harm_as_the_same_replayed(tmp_path):
    table = traffic_files.plain({"preset": "light", "duration": 400, "lanes": 2, "flow": 1500})
    one_way = traffic_files.load(table, tmp_path, "one.csv")
    edge = one_way.parts[0].left_edge
    mirrored = table.with_columns(pl.col("id") + 10**5, x=640 - pl.col("x"), y=2 * edge + 3 - pl.col("y"))
    both = traffic_files.load(pl.concat([table, mirrored]), tmp_path, "two.csv")
    totals = [
        np.mean([flown(env, {"scenario": n, "wind": (0, 2)})["by_target"] for n in range(60)], axis=0)
        for env in (make(traffic=one_way), make(traffic=both))
    ]
    assert totals[0][1, harm.ONCOMING] > 0.5
    np.testing.assert_allclose(*totals, rtol=0.1, atol=1e-3)
    free = flown(make(traffic=one_way, oncoming="right"), {"scenario": 0, "wind": (0, 3)})["by_target"]
    assert free[1, harm.ONCOMING] < 0.03 * totals[0][1, harm.ONCOMING]


def test_on_a_divided_road_a_mission_uses_one_carriageway(tmp_path):
    table = traffic_files.plain({"duration": 90, "lanes": 2})
    other = table.with_columns(pl.col("id") + 10**5, x=640 - pl.col("x"), y=30 - pl.col("y"))
    recording = traffic_files.load(pl.concat([table, other]), tmp_path)
    own, oncoming = sorted(recording.parts[0].carriageways, key=lambda way: -way.direction)
    env = make(traffic=recording)
    env.reset(seed=0)
    assert (env.flight["y_min"], env.flight["y_max"]) == own[:2] and own.left_edge - own.right_edge < 9
    env = make("Delivery", traffic=recording)
    starts = [env.reset(seed=seed) and env.flight["y"] for seed in range(10)]
    edges = sorted((*own[:2], *oncoming[:2]))
    assert all(not edges[0] - 9 < y < edges[-1] + 9 for y in starts) and len(set(starts)) == 2


def test_harm_grows_with_the_roadsides_people_and_adds_up_by_target():
    each = {roadside: flown(make("Delivery", roadside=roadside)) for roadside in (0, "Sparse", 5000, "city")}
    people = [state["by_target"][1, harm.PEOPLE] for state in each.values()]
    assert people == pytest.approx([0, people[2] / 10, people[2], people[2] * 10], rel=1e-3) and people[2] > 0.3
    for state in each.values():
        assert state["by_target"].sum(axis=1) == pytest.approx([state["exposure"], state["harm"]], rel=1e-4)
    with pytest.raises(ValueError, match="Did you mean 'suburban'"):
        make(roadside="suburb")


def polygons(path, *boxes, name="density"):
    def feature(x_from, x_to, y_from, y_to, people):
        ring = [(x_from, y_from), (x_to, y_from), (x_to, y_to), (x_from, y_to), (x_from, y_from)]
        properties = {"id": 7, name: people}
        return {"type": "Feature", "properties": properties, "geometry": {"type": "Polygon", "coordinates": [ring]}}

    path.write_text(json.dumps({"type": "FeatureCollection", "features": [feature(*box) for box in boxes]}))
    return path


def geotiff(path, values, transform, **more):
    with rasterio.open(
        path, "w", "GTiff", *values.shape[::-1], 1, transform=transform, dtype="float32", **more
    ) as file:
        file.write(values.astype("f4"), 1)
    return path


def test_a_ground_map_reads_alike_as_polygons_and_as_a_geotiff_and_agrees_with_a_monte_carlo(tmp_path):
    x, y = np.meshgrid(np.arange(0, 640, 2) + 1, np.arange(100, -100, -2) - 1)

    def school(x, y):
        return np.where((y < -30) & (y > -44) & (x > 100) & (x < 540), 80_000.0, 500)

    values = np.where(school(x, y) > 500, school(x, y), -1)
    files = (
        polygons(tmp_path / "school.geojson", (100, 540, -44, -30, 80_000), name="people_per_km2"),
        geotiff(tmp_path / "school.tif", values, rasterio.Affine(2, 0, 0, 0, -2, 100), nodata=-1),
    )
    envs = [make("Delivery", ground_map=file, roadside="sparse") for file in files]
    people = [flown(env)["by_target"][1, harm.PEOPLE] for env in (*envs, make("Delivery", roadside="sparse"))]
    assert people[0] == pytest.approx(people[1], rel=0.01) and people[0] > 10 * people[2]
    judged, sampled = np.concatenate([judged_and_sampled(envs[0], n, people=school) for n in range(4)]).transpose(
        1, 0, 2
    )
    np.testing.assert_allclose(judged[:, 1], sampled[:, 1], rtol=0.05, atol=2e-4)

    raster, grid = envs[0].ground_map.raster, np.mgrid[60:140:0.25, -80:0:0.25] + 0.125
    for xx, yy, xy in ((4, 30, 0), (50, 12, -15), (6, 6, 2)):
        weights = multivariate_normal([102, -42], [[xx, xy], [xy, yy]]).pdf(np.moveaxis(grid, 0, -1)) / 16
        plain = (weights * school(*grid) * (grid[1] < -23.3)).sum() / 1e7
        assert density_under(raster, (0, 0), (102.0, -42.0), (xx + 0.0, yy + 0.0, xy + 0.0))[0] == pytest.approx(
            plain, rel=0.05
        )


def test_an_even_ground_map_is_a_roadside_also_where_the_road_is_turned_and_far_from_the_origin(tmp_path):
    table, turn, origin = traffic_files.plain({"duration": 90}), np.exp(0.6j), 512_000 + 4_123_000j
    moved = (table["x"].to_numpy() + 1j * table["y"].to_numpy()) * turn + origin
    recording = traffic_files.load(table.with_columns(x=moved.real, y=moved.imag), tmp_path)
    everywhere = polygons(tmp_path / "all.json", (5e5, 6e5, 4e6, 5e6, 50_000))
    by_map, by_band = (
        make("Delivery", traffic=recording, **own) for own in ({"ground_map": everywhere}, {"roadside": "city"})
    )
    assert flown(by_map, {"scenario": 1})["harm"] == pytest.approx(flown(by_band, {"scenario": 1})["harm"], rel=0.01)
    np.testing.assert_allclose(by_map.reset(seed=0)[0], by_band.reset(seed=0)[0], atol=0.02)


def test_planners_avoid_the_people_on_a_ground_map(tmp_path):
    crowd = polygons(tmp_path / "crowd.geojson", (190, 210, -50, -24, 1e6))
    env = make("Delivery", ground_map=crowd, observation="scene", waypoints=[(0, -70, 90), (0, 60, 90)])
    straight = flown(env)["harm"]
    assert all(flown(env, agent=agent)["harm"] < 0.3 * straight for agent in ("static-map", "impact-mpc", "oracle"))


def test_a_ground_map_that_cannot_be_right_is_refused(tmp_path):
    north_up = rasterio.Affine(10, 0, 0, 0, -10, 100)
    (tmp_path / "text.tif").write_text("no image")
    (tmp_path / "broken.geojson").write_text('{"features": [')
    for file, cause in [
        (polygons(tmp_path / "degrees.geojson", (-118.4, -118.3, 34.1, 34.2, 900)), "covers none.*not in degrees"),
        (polygons(tmp_path / "words.geojson", (0, 90, 40, 90, "many")), "in the property `density`"),
        (polygons(tmp_path / "negative.geojson", (0, 90, 40, 90, -5)), "from 0 to 5,000,000"),
        (geotiff(tmp_path / "holes.tif", np.full((20, 60), -9999), north_up), "nodata"),
        (geotiff(tmp_path / "degrees.tif", np.ones((20, 60)), north_up, crs="EPSG:4326"), "not in degrees"),
        (tmp_path / "text.tif", "neither a GeoTIFF"),
        (tmp_path / "broken.geojson", "not a GeoJSON"),
        (tmp_path / "missing.tif", "no ground map"),
    ]:
        with pytest.raises((ValueError, FileNotFoundError), match=cause):
            make(ground_map=file)


@pytest.mark.parametrize("observation", ["vector", "grid", "scene"])
def test_every_observation_tells_the_ground_around_the_impact_point(observation):
    env = make(observation=observation, roadside="city")
    seen = env.reset(options=START | {"wind": (0, -3)})[0]
    if observation == "scene":
        people, oncoming = seen["ground_people"], seen["ground_oncoming"]
    else:
        flat = seen["state"] if observation == "grid" else seen
        people, oncoming = (flat[-21:-6] + 1) / 2, (flat[-6:-1] + 1) / 2
    flight = env.flight
    landing = multivariate_normal(flight["impact_y"], flight["impact_yy"])
    offsets, per_person = (
        np.array([-12, -6, 0, 6, 12]),
        100 * 5e-3 * person_struck(env.settings.cruise_arrival(), env.settings.body)[0],
    )
    np.testing.assert_allclose(people.reshape(3, 5), [per_person * landing.cdf(-23.3 - offsets)] * 3, atol=2e-3)
    np.testing.assert_allclose(oncoming, landing.cdf(21.3 - offsets) - landing.cdf(3 - offsets), atol=2e-3)
    assert people.max() > 0.5 and oncoming.max() > 0.05
