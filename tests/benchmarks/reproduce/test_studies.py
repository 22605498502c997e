import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hetenv
from benchmarks.reproduce.highway.planning import real_safety_cost
from benchmarks.training import risk_study
from hetenv.risk.rules import load_rules
from tests import traffic_files

BRIEF = ("--option", "duration=150")


def test_assess_agrees_with_the_environment_however_the_track_is_saved(command):
    command("fly", "--agent", "impact-mpc", "--scenario", 2, "--out", "own.png", *BRIEF)
    track = pl.read_csv("own.csv")
    Path("saved.csv").write_text(
        "My flight\n\n" + track.reverse().rename(str.upper).write_csv(separator=";", decimal_comma=True)
    )
    track[::5].write_csv("coarse.csv")
    for name, tolerance in (("own.csv", 1e-3), ("saved.csv", 1e-3), ("coarse.csv", 0.05)):
        judged = json.loads(command("assess", name, "--json", *BRIEF))
        assert judged["exposure_s"] == pytest.approx(track["exposure"][-1], rel=tolerance)
    assert (
        "| Time, s" in command("assess", "own.csv", "--wind", 0, 2, "--plot", "where.png", *BRIEF)
        and Path("where.png").exists()
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,x,y\n0,0,0\n1,10,0", "No column for z"),
        ("0,0,0,90\n1,10,0,90", "no header"),
        ("time,x,y,z\n0,0,0,90\n1,,0,90\n2,20,0,90", "row 2"),
        ("time,x,y,z\n0,0,0,90\n0,10,0,90", "one place for each time"),
        ("time,x,y,z\n500,0,0,90\n501,10,0,90", "lasts from 500"),
        ("time,x,y,z\n147,0,0,90\n148,10,0,90", "before a fall"),
        ("time,x,y,z\n0,0,0,900\n1,10,0,900", "height above the road"),
        ("time,x,y,z\n0,0,0,90\n1,90,0,90", "Check the units"),
    ],
)
def test_a_bad_flight_names_its_cause(command, text, cause):
    Path("flight.csv").write_text(text)
    with pytest.raises(SystemExit, match=cause):
        command("assess", "flight.csv", *BRIEF)


def test_learned_rules_follow_the_chance_of_a_strike_better_on_unseen_traffic():
    training, unseen = (
        risk_study.states(hetenv.load_traffic(duration=100, seed=seed), "all", flights=1) for seed in (5, 6)
    )
    fitted = risk_study.learn_rules([risk_study.States(*(column[::6] for column in training))])
    principles, shipped, own = (
        risk_study.rank_correlation(r, unseen) for r in (load_rules(), load_rules("learned"), fitted)
    )
    assert min(shipped, own) > principles + 0.2


def test_the_real_safety_cost_takes_each_vehicle_at_its_nearest(tmp_path):
    recording = traffic_files.load(traffic_files.steady([(50, 0, 0), (-30, 3, 24), (900, 0, 0)], 10), tmp_path)
    plan = np.c_[1.4 * np.arange(61), np.zeros(61), np.full(61, 90)]
    assert real_safety_cost(recording, 0, plan, 92) == pytest.approx(2**2 + (92 - np.hypot(90, 3)) ** 2, abs=0.01)


def test_reproduce_writes_one_page_with_every_section(command, monkeypatch):
    for name, value in {
        "hetenv.forecasting.fitting.calibration._GENERATIONS": 2,
        "hetenv.forecasting.fitting.clusters._MOST": 1500,
        "benchmarks.reproduce.highway.network._TESTS": 60,
        "benchmarks.reproduce.highway.scenarios._POOL": 1000,
    }.items():
        monkeypatch.setattr(name, value)
    assert "| BIC picks three styles" in command("reproduce", "highway", "--option", "duration=250", "--out", "paper")
    page = Path("paper/report.html").read_text()
    sections = ("Driving styles", "Forecasts", "Risk", "The network", "Planning", "Case studies")
    assert all(f"<h2>{name}</h2>" in page for name in sections) and page.count('src="data:image/png') == 5
    assert "(simulated)" in page and ">nan" not in page
