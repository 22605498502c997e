"""Tracks are in the traffic file's own coordinates, and the commands tell what a file's traffic is."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.traffic_files import bent, flowing, moved, turned

TIME = pl.col("time")
PLACES = {
    "utm": lambda table: moved(table, lambda point: point + 512_345 + 4_123_456j),
    "turned": lambda table: turned(table, 120),
    "curved in utm": lambda table: PLACES["utm"](turned(bent(table, 900), 120)),
}
FILES = {
    **PLACES,
    "runs": lambda table: pl.concat([table.with_columns(run=1), turned(table, 70).with_columns(run=2)]),
    "named runs": lambda table: pl.concat([table.with_columns(run=pl.lit(name)) for name in ("=a, b", "-c")]),
    "pause": lambda table: table.with_columns(time=TIME + 200 * (TIME > 40)),
    "long pause": lambda table: table.with_columns(time=TIME + 2000 * (TIME > 40)),
}


def track(y=0.0):
    return pl.DataFrame({"time": np.arange(10, 25.1, 0.5)}).with_columns(x=14 * TIME - 50, y=y, z=90.0)


def assessed(command, *options):
    return json.loads(command("assess", "track.csv", "--traffic", "traffic.csv", "--json", *options))["exposure_s"]


@pytest.mark.parametrize("place", PLACES)
def test_a_track_and_its_wind_go_through_the_traffics_transform(place, command):
    flowing(seconds=60).write_csv("traffic.csv")
    track(-4.0).write_csv("track.csv")
    expected = assessed(command, "--wind", 0, 2)
    assert expected != pytest.approx(assessed(command, "--wind", 0, -2), rel=0.3)

    PLACES[place](flowing(seconds=60)).write_csv("traffic.csv")
    here, downwind = (PLACES[place](track(y)) for y in (-4.0, -2.0))
    here.with_columns(wind_x=downwind["x"] - here["x"], wind_y=downwind["y"] - here["y"]).write_csv("track.csv")
    assert assessed(command) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("form", FILES)
def test_a_flown_track_is_assessed_as_it_was_flown(form, command):
    FILES[form](flowing(seconds=80)).write_csv("traffic.csv")
    options = ("--traffic", "traffic.csv", "--set", "distance=150", "--split", "all", "--agent", "impact-mpc")
    command("fly", *options, "--scenario", 3, "--out", "track.png")
    flown = pl.read_csv("track.csv")["exposure"][-1]
    assert flown > 0.01 and assessed(command) == pytest.approx(flown, rel=1e-3)


def test_a_track_away_from_the_road_never_scores_0_in_silence(command, capsys):
    PLACES["utm"](flowing(seconds=60)).write_csv("traffic.csv")
    track().write_csv("track.csv")
    with pytest.raises(SystemExit, match=r"no nearer than .* runs from \(51234\d, 4123456\)"):
        assessed(command)
    PLACES["utm"](track(205.0)).write_csv("track.csv")
    result = json.loads(command("assess", "track.csv", "--traffic", "traffic.csv", "--json"))
    assert result["exposure_s"] == pytest.approx(result["exposure_people_s"])
    assert result["harm_people"] > 0 and result["nearest_to_road_m"] == pytest.approx(200, abs=1)


def test_a_parked_car_can_be_struck(command):
    parked = pl.DataFrame({"id": 9999, "time": np.arange(300) / 5, "x": 250.0, "y": 60.0})
    pl.concat([flowing(seconds=60), parked]).write_csv("traffic.csv")
    track(60.0).write_csv("track.csv")
    assert assessed(command) > 0.02


def test_a_crossroads_is_assessed_as_a_scene(command):
    road = flowing(seconds=60)
    pl.concat([road, turned(road, 90).with_columns(pl.col("id") + 1000)]).write_csv("traffic.csv")
    track().write_csv("track.csv")
    assert "not one road" in command("data", "info", "traffic.csv")
    assert assessed(command) == assessed(command, "--env", "Transit") > 0.01


def test_every_output_says_that_the_real_us101_file_is_sparse(command, data):
    path = data / "traffic" / "us101_0750-0805_sparse.csv"
    share = json.loads(command("data", "info", path, "--json"))["part_details"][0]["recorded_share"]
    assert share == pytest.approx(0.13, abs=0.03)
    printed = command("bench", "--traffic", path, "--agents", "straight", "--episodes", 2, "--out", "results")
    for text in (command("data", "info", path), printed, Path("results/report.html").read_text(encoding="utf-8")):
        assert f"only about {share:.0%}" in text


def test_a_track_over_highd_has_y_down_like_the_file(command):
    table = flowing(seconds=60)
    table.write_csv("traffic.csv")
    track(-4.0).write_csv("track.csv")
    expected = assessed(command, "--wind", 0, 2)
    corner = {"x": pl.col("x") - 2.25, "y": 20 - pl.col("y") - 0.9, "width": 4.5, "height": 1.8}
    table.select(frame=(TIME * 5).round().cast(int), id="id", **corner).write_csv("traffic.csv")
    track(24.0).write_csv("track.csv")
    assert assessed(command, "--wind", 0, -2, "--unit", "frame=5Hz") == pytest.approx(expected, rel=0.01)
