import csv
import math

import gymnasium as gym
import numpy as np
import pyproj
import pytest

import benchmarks
import planners
from benchmarks.evaluation.episodes import fly
from benchmarks.evaluation.measures import references
from benchmarks.results import Results
from planners.terrain.astar import reference_length
from tests import terrain_files
from tests.reference import terrain as reference
from tests.terrain_files import EAST, NORTH, UTM, hills


def make(**settings):
    return gym.make("hetenv/Terrain-v0", observation="scene", **settings)


def test_the_way_around_a_wall_is_the_known_shortest(tmp_path):
    env = make(
        terrain=terrain_files.level(tmp_path, (75, 85, 0, 100, 40)),
        ceiling=15,
        reach=0.1,
        route=[(30, 60, 6), (130, 60, 6)],
    )
    # The floor keeps 2 m and up to a cell more from the wall, whose own foot is a cell wide.
    tight, loose = (2 * math.hypot(45 - room, 40 + room) + 10 + 2 * room for room in (2, 3.3))
    flown = fly(env, planners.make("astar", env), {})
    best = reference_length(env.settings, env.airspace, env.reset()[0])
    assert flown.outcome == "success" and tight - 1 < best <= flown.states["path"][-1] < loose


def test_the_order_allows_for_what_is_in_the_way(tmp_path):
    route = [(70, 20, 6), (90, 20, 6), (40, 20, 6)]  # the nearer point lies behind a long wall
    env = make(terrain=terrain_files.level(tmp_path, (79, 81, 0, 90, 40)), ceiling=15, route=route)
    agent = planners.make("astar", env)
    assert fly(env, agent, {}).outcome == "success" and agent.plan[[1, -1], 0] == pytest.approx([40, 90])


def test_a_climb_too_steep_is_wound_up_and_a_walled_point_is_refused(tmp_path):
    terrain = terrain_files.level(
        tmp_path,
        *(
            (a, b, c, d, 90)
            for a, b, c, d in ((99, 100, 99, 130), (129, 130, 99, 130), (99, 130, 99, 100), (99, 130, 129, 130))
        ),
    )
    env = make(terrain=terrain, ceiling=50, route=[(30, 30, 4), (31, 30, 44)])
    flown = fly(env, planners.make("astar", env), {})
    assert flown.outcome == "success" and flown.states["path"][-1] == pytest.approx(40 / math.sin(0.61), rel=0.06)
    env = make(terrain=terrain, ceiling=20, route=[(30, 30, 4), (115, 115, 4)])
    assert "No way to the point 115 m east" in fly(env, planners.make("astar", env), {}).error


@pytest.mark.parametrize("terrain", ["canyon", "suburb"])
@pytest.mark.parametrize(("name", "settings", "most"), [("astar", {}, 1.03), ("rrt-star", {"seconds": 0.2}, 1.5)])
def test_plans_keep_the_clearance_and_are_flown_exactly(terrain, name, settings, most):
    if name == "rrt-star":
        pytest.importorskip("ompl", reason="OMPL is not built for this Python")
    env = make(terrain=terrain)
    agent, own = planners.make(name, env, **settings), env.settings
    for scenario in range(12 if name == "astar" else 2):
        flown = fly(env, agent, {"scenario": scenario})
        places = reference.along(agent.plan, own.scale / 2)
        planned = np.linalg.norm(np.diff(agent.plan, axis=0), axis=1).sum()
        assert (
            reference.clearance(env.airspace.surface, env.terrain.cell, places, own.clearance) > 0.999 * own.clearance
        )
        assert flown.outcome == "success" and flown.states["path"][-1] == pytest.approx(planned, rel=1e-3)
        assert (
            0.995 < planned / reference_length(own, env.airspace, env.reset(options={"scenario": scenario})[0]) < most
        )


@pytest.mark.parametrize("settings", [{"max_wind": 1.5, "gust": 0.2}, {"movers": 4}, {"points": 8}, {"max_turn": 0.3}])
def test_astar_copes_with_the_options(settings):
    results = benchmarks.evaluate("astar", terrain="suburb", episodes=30, **settings)
    assert results.summary("astar").success >= 0.85


def test_the_table_and_files(tmp_path):
    results = benchmarks.evaluate("straight,astar,swarm+generations=8", "terrain", episodes=4, out=tmp_path)
    rows = list(csv.DictReader((tmp_path / "episodes.csv").read_text().splitlines()))
    assert {"collided", "path_m", "reference_m", "plan_s", "success", "return", "duration_s", "decide_ms"} <= set(
        rows[0]
    )
    assert str(Results.load(tmp_path)) == str(results) and not any(row["error"] for row in rows)
    assert results.summary("astar").feasible == 1 and 0 < results.summary("astar").over_reference.mean < 0.03


@pytest.mark.parametrize(
    ("name", "crs", "options"),
    [
        ("a.plan", UTM, ()),
        ("a.plan", "EPSG:4326", ("--altitude", "amsl")),
        ("a.waypoints", "EPSG:3857", ()),
        ("a.geojson", UTM, ()),
    ],
)
def test_an_exported_mission_visits_the_points_and_keeps_its_clearance(command, tmp_path, name, crs, options):
    points = np.array([(400, 500), (2500, 700), (1500, 2400), (600, 1500)]) + np.array([EAST, NORTH])
    if name == "a.geojson":  # in the file's own coordinates
        np.savetxt("points.csv", np.c_[points, [40] * 4], delimiter=",", header="x,y,height", comments="")
    else:
        degrees = pyproj.Transformer.from_crs(UTM, 4326).transform(*points.T)
        np.savetxt("points.csv", np.c_[*degrees, [40] * 4], delimiter=",", header="lat,lon,height", comments="")
    terrain = terrain_files.hills_in(tmp_path / "hills.tif", crs)
    said = command(
        "fly",
        "--env",
        "Terrain",
        "--terrain",
        terrain,
        "--points",
        "points.csv",
        "--export",
        name,
        "--out",
        "a.png",
        *options,
    )
    longitude, latitude, z = terrain_files.read_mission(tmp_path / name)[0].T
    corners = np.c_[*pyproj.Transformer.from_crs(4326, UTM, always_xy=True).transform(longitude, latitude), z]
    assert "pilot must check" in said and np.linalg.norm(corners[0, :2] - points[0]) < 0.3
    assert all(np.linalg.norm(corners - (*point, hills(*point) + 40), axis=1).min() < 1.5 for point in points)
    x, y, z = reference.along(corners, 2.0).T
    assert (z - hills(x, y)).min() > 19.5 and (z - hills(x, y)).max() < 121.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--export", "a.plan"), "no place on the Earth"),
        (("--export", "a.kml"), "must end in"),
        (("--points", "points.csv"), "Point 2.*outside"),
        (("--points", "points.csv", "--out", "points.png", "--overwrite"), "write over"),
        (("--agent", "impact-mpc"), "does not fly over terrain"),
        (("--traffic", "light"), "without traffic"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(command, tmp_path, arguments, cause):
    (tmp_path / "points.csv").write_text("x,y\n100,100\n" + ("1e6,5\n" if "outside" in cause else "130,100\n"))
    with pytest.raises(SystemExit, match=cause):
        command("fly", "--terrain", "suburb", *arguments)
    assert [path.name for path in tmp_path.iterdir()] == ["points.csv"]


def test_reference_lengths_are_kept_and_a_damaged_one_is_searched_again(monkeypatch):
    scenes = make(terrain="suburb", points=2)
    first = references.References(scenes)
    first._path.unlink(missing_ok=True)
    lengths = list(map(references.References(scenes), range(3)))
    first._path.write_text(first._path.read_text().replace(str(lengths[1]), "12.5"))
    monkeypatch.setattr(references, "reference_length", lambda *_: -1.0)
    assert list(map(references.References(scenes), range(3))) == [lengths[0], -1, lengths[2]]
    assert references.References(make(terrain="suburb", points=2, clearance=2.1))(0) == -1
    for used in (scenes, make(terrain="suburb", points=2, clearance=2.1)):
        references.References(used)._path.unlink()


def test_the_area_of_a_users_points_widens_to_hold_their_only_way(tmp_path):
    heights = np.full((300, 300), 100.0)
    heights[:270, 148:152] = -9999  # a hole from the north edge to 30 m from the south one
    header = "ncols 300\nnrows 300\nxllcorner 400000\nyllcorner 3800000\ncellsize 1\nnodata_value -9999"
    np.savetxt(tmp_path / "wall.asc", heights, "%d", header=header, comments="")
    route = [(140, 240, 105), (160, 240, 105)]
    env = gym.make("hetenv/Terrain-v0", terrain=tmp_path / "wall.asc", route=route, observation="scene")
    agent, (observation, info), over = planners.make("astar", env), env.reset(seed=0), False
    while not over:
        observation, _, over, _, info = env.step(agent.act(observation))
    assert info["outcome"] == "success" and env.unwrapped.flight["path"] > 2 * 210
