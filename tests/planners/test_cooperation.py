import csv

import numpy as np
import pytest

import benchmarks
import hetenv
import planners
from benchmarks.results import Results
from hetenv.aircraft.limits import Aircraft
from hetenv.aircraft.motion import closest_approach
from planners.cooperation import HORIZON, Neighbours, evasion, trespass
from tests.traffic_files import SHORT

FLEET = {"uavs": 8, "traffic": SHORT, "episodes": 4}


def test_the_closest_approach_equals_the_least_of_many_moments():
    for before, after in np.random.default_rng(0).normal(0, 5, (200, 2, 3)):
        moments = before + np.linspace(0, 1, 2001)[:, None] * (after - before)
        assert closest_approach(before, after) == pytest.approx((moments**2).sum(axis=1).min(), abs=1e-4)


def test_an_evasion_keeps_the_ground_track_and_the_limits():
    time = np.arange(HORIZON + 1)[:, None] / 10
    plan, neighbours = (
        (0, 0, 90) + time * (14, 0, 0),
        Neighbours(((168, 0, 90) - time * (14, 0, 0))[:, None].copy(), 13.0),
    )
    evaded = evasion(neighbours, plan, HORIZON, 0.0, (50.0, 120.0), Aircraft().limits)
    assert trespass(neighbours, plan, HORIZON) > 0 == trespass(neighbours, evaded, HORIZON)
    assert np.array_equal(evaded[:, :2], plan[:, :2]) and np.abs(np.diff(evaded[:, 2])).max() < 0.3001


@pytest.mark.parametrize("planner", ["impact-mpc+trials=200", "risk-adaptive"])
def test_cooperating_planners_keep_apart_where_independent_ones_do_not(planner):
    results = benchmarks.evaluate([planner, f"{planner}+cooperate=false"], "mixed", **FLEET)
    together, alone = (results.column(name, "separation_losses").sum() for name in results.labels)
    assert together <= alone / 4 and alone >= 4 and results.summary(planner).collided == 0
    assert results.summary(planner).success >= 0.95


@pytest.mark.parametrize("name", ["impact-mpc", "risk-adaptive", "fixed-offset", "oracle", "straight"])
def test_a_team_takes_the_observations_as_the_environment_gives_them(name):
    fleet = hetenv.parallel_env(3, "mixed", SHORT, observation="scene")
    team, (seen, _), outcomes = planners.make(name, fleet), fleet.reset(seed=0), []
    while fleet.agents:  # `seen` still holds the UAVs that have just finished
        seen, _, _, _, infos = fleet.step(team.act(seen))
        outcomes += [info["outcome"] for info in infos.values() if "outcome" in info]
    assert outcomes == ["success"] * 3


class Counting:
    """One object with state, passed for a whole fleet."""

    steps = 0

    def reset(self):
        self.steps = 0

    def act(self, observation):
        self.steps += 1
        return [0.9 if self.steps < 400 else np.nan, 0, 0]


def test_the_table_and_files_of_a_fleet(tmp_path):
    results = benchmarks.evaluate([Counting(), "straight", "fixed-offset", "ppo"], out=tmp_path, **FLEET)
    assert "Separation lost" in str(results) and "Collisions" in (tmp_path / "report.html").read_text()
    assert str(Results.load(tmp_path)) == str(results) and not any(results.column("Counting", "error"))
    rows = list(csv.DictReader((tmp_path / "episodes.csv").read_text().splitlines()))
    assert {row["success"] for row in rows} <= {"0", "1"} and {"separation_losses", "collided_uavs"} <= set(rows[0])
    for row in results.episodes:  # a collision never flatters the exposure
        assert (row["exposure_s"] > row["flown_exposure_s"]) == (not row["success"])


@pytest.mark.parametrize("name", ["fleet.gif", "fleet.png"])
def test_fly_shows_a_fleet(command, tmp_path, name):
    arguments = ("--uavs", 3, "--env", "delivery", "--agent", "straight", "--option", "duration=150", "--out", name)
    assert "exposure" in command("fly", *arguments) and (tmp_path / name).stat().st_size > 10_000
    assert set(np.genfromtxt("fleet.csv", delimiter=",", names=True)["uav"]) == {0, 1, 2}
