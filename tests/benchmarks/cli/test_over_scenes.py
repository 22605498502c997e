"""Transit and Drop through the commands, the viewer and the sampling planners."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from PIL import ImageColor

import benchmarks
import hetenv
import planners
from benchmarks.evaluation.episodes import fly
from benchmarks.evaluation.same_job import low_hold
from benchmarks.results import Results
from hetenv.core.drawing import KIND_COLOURS
from hetenv.risk.harm_map import COLOURS, HarmMap
from hetenv.traffic.kinds import CAR, PEDESTRIAN
from tests.scenes import write_scene

EAST, NORTH = 500_000, 4_100_000
OWN_MAP = ("--set", "ground_map=people.geojson")


def write_map():
    """A crowd from 40 to 80 m east of (EAST, NORTH), and from 30 m south of it to 10 m north."""
    ring = [[EAST + x, NORTH + y] for x, y in ((40, -30), (80, -30), (80, 10), (40, 10), (40, -30))]
    feature = {"properties": {"density": 2e5}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    Path("people.geojson").write_text(json.dumps({"features": [feature]}))


def own_route(*points):
    return [[EAST + x, NORTH + y, z] for x, y, z in points]


def test_bench_has_the_missions_own_traffic_and_a_report_that_needs_no_recording(command):
    said = command("bench", "--env", "Drop", "--agents", "straight", "--episodes", 2, "--out", "run")
    assert "Drop-v0 over square (simulated), split test" in said and "100.0%" in said
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert "over the static map" in page and "crosswind" not in page and "shades" not in page
    assert "falls" not in pl.read_csv("run/episodes.csv").columns
    row = max(Results.load("run").episodes, key=lambda row: row["harm"])
    (x, y, *_), worst = row["falls"]["users"], row["falls"]["worst"]
    assert row["harm"] > 20 and np.hypot(x[0] - worst[0], y[0] - worst[1]) < 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--env Drop --agents risk-adaptive", "cannot fly the low hold"),
        ("--env Transit --agents fixed-offset", "a street scene has none"),
        ("--env Drop --uavs 3", "for one UAV"),
        ("--traffic square", "fly Transit or Drop"),
    ],
)
def test_what_cannot_fly_a_scene_says_why(options, cause, command):
    with pytest.raises(SystemExit, match=cause):
        command("bench", *options.split(), "--out", "run")
    assert not Path("run/episodes.csv").exists()


@pytest.mark.parametrize("mission", ["Transit", "Drop"])
def test_a_flight_over_a_scene_is_assessed_as_it_was_flown(mission, command):
    write_scene("scene.csv", seconds=100, turn=0.7, shift=complex(EAST, NORTH))
    command(
        "fly", "--env", mission, "--traffic", "scene.csv", "--agent", "straight", "--split", "all", "--out", "f.png"
    )
    flown = pl.read_csv("f.csv")
    said = command("assess", "f.csv", "--traffic", "scene.csv", "--plot", "where.png")
    assert abs(flown["x"][0] - EAST) < 80 and f"Taken as the mission {mission} " in said and "start times" in said
    assert float(said.partition("harm ")[2].partition(",")[0]) == pytest.approx(flown["harm"][-1], rel=0.02)
    flown.with_columns(pl.col("x") - EAST).write_csv("f.csv")
    with pytest.raises(SystemExit, match=r"no nearer than .* around \((49999|50000)"):
        command("assess", "f.csv", "--traffic", "scene.csv")


@pytest.mark.parametrize(
    ("mission", "route"),
    [("Transit", own_route((0, 0, 30), (130, 0, 30))), ("Drop", own_route((0, 0, 20), (75, 0, 6), (130, 0, 20)))],
)
def test_an_own_flight_over_an_own_map(mission, route, command):
    write_map()
    options = ("--env", mission, *OWN_MAP)
    said = command("fly", *options, "--set", f"waypoints={route}", "--agent", "straight", "--out", "f.svg")
    flown = pl.read_csv("f.csv")
    flown.with_columns(pl.col("time") + 1.7e9).write_csv("log.csv")
    judged = json.loads(command("assess", "log.csv", *options, "--json"))
    assert "over no traffic" in said and judged["harm"] == pytest.approx(flown["harm"][-1], rel=0.02)
    assert judged["harm_people"] == judged["harm"] > 1.2 * judged["static_map_harm"]


def test_standing_at_either_end_is_no_hold():
    times, x = [0, 10, 15, 21, 26, 36], [0, 0, 30, 30, 60, 60]
    places = np.c_[np.interp(np.arange(360) / 10, times, x), np.zeros(360), np.full(360, 6.0)]
    assert low_hold(places).tolist() == [30, 0, 6]
    assert low_hold(places, seconds=9) is None and low_hold(places + np.array([0, 0, 20])) is None


def test_the_picture_of_a_map_lies_where_its_people_are(command):
    write_map()
    route = own_route((0, 0, 30), (130, 0, 30))
    env = gym.make("hetenv/Transit-v0", waypoints=route, ground_map="people.geojson", roadside=0).unwrapped
    harm = HarmMap.of(env.ground_map.raster, 0, env.settings, most_cells=150)
    colours = harm.colours(np.array([45, 75, 35, 85, 60, 60, 1e5]), np.array([-25, 5, 0, 0, 15, -35, 0]))
    assert (colours != COLOURS[0]).any(axis=1).tolist() == [True, True, False, False, False, False, False]
    assert 3 < harm.top < 6  # 0.02 people outdoors per m², each struck in about 2 m² and then killed


def test_the_viewer_draws_each_road_user_in_its_place_and_colour():
    env = gym.make("hetenv/Transit-v0", render_mode="rgb_array").unwrapped
    env.reset(options={"scenario": 1})
    picture, flight, recording = env.render(), env.flight, env.recording
    rows = recording.truth_frames.rows(np.array([flight["frame"]]))
    scale = 504 / max(flight["x_max"] - flight["x_min"], flight["y_max"] - flight["y_min"])
    columns = 262 + scale * (recording.truth.x[rows] - (flight["x_min"] + flight["x_max"]) / 2)
    lines = 282 - scale * (recording.truth.y[rows] - (flight["y_min"] + flight["y_max"]) / 2)
    for kind in (CAR, PEDESTRIAN):
        own = recording.kinds[recording.truth.id[rows].astype(int)] == kind
        drawn = picture[lines[own].astype(int), columns[own].astype(int)] == ImageColor.getrgb(KIND_COLOURS[kind])
        assert own.sum() > 3 and drawn.all(axis=1).mean() > 0.8


@pytest.mark.parametrize("name", ["risk-adaptive", "risk-blind", "unified-fvd"])
def test_the_sampling_planners_complete_a_transit_by_their_own_manoeuvres(name):
    env = gym.make("hetenv/Transit-v0", observation="scene")
    agent = planners.make(name, env)
    for scenario in range(3):
        flown = fly(env, agent, {"scenario": scenario})
        assert flown.outcome == "success" and flown.states["z"].max() > 33 and agent.fallbacks < agent.replans / 4
    assert planners.make(name, env, hard_radius=20).settings.hard_radius == 20 != agent.settings.hard_radius


class Crossing(hetenv.SceneMission):
    def plans(self, recording, part):
        return [[(-30, y), (30, -y)] for y in (-20, 20)]


def test_a_users_own_mission_over_a_scene_is_benchmarked():
    results = benchmarks.evaluate("straight", Crossing, episodes=3)
    assert results.summary("straight").success == 1 and results.facts["traffic"] == "square (simulated)"
    assert {row["start_x_m"] for row in results.episodes} == {-30}
