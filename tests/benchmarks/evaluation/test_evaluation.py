import csv
import json
import threading

import numpy as np
import pytest

import benchmarks
from benchmarks.results import Results
from tests.traffic_files import SHORT

AGENTS = ["straight", "risk-adaptive"]


class Forward:
    def act(self, observation):
        return np.array([0.9, 0, 0])


def evaluate(agents=AGENTS, **options):
    return benchmarks.evaluate(agents, **{"traffic": SHORT, "episodes": 6} | options)


def untimed(results):
    return [{name: value for name, value in row.items() if name != "decide_ms"} for row in results.episodes]


def test_agents_fly_the_same_scenarios_and_the_table_has_its_columns(tmp_path):
    results = evaluate(out=tmp_path, seed=2)
    with (tmp_path / "episodes.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {"agent", "scenario", "success", "return", "duration_s", "decide_ms", "exposure_s"} <= set(rows[0])
    assert [(row["agent"], int(row["scenario"])) for row in rows] == [
        (a, 2_000_000 + s) for a in AGENTS for s in range(6)
    ]
    assert Results.load(tmp_path).episodes == results.episodes and "simulated" in str(results)
    np.testing.assert_array_equal(*(results.column(agent, "wind_y") for agent in AGENTS))


def test_a_users_agent_in_every_form_gets_no_access_to_the_world():
    class Curious(Forward):
        observation = "scene"

        def __init__(self, env):
            assert env.action_space.shape == (3,) and not hasattr(env.unwrapped, "recording")

        def act(self, observation):
            assert "vehicle_x" in observation
            return super().act(observation)

    results = evaluate({"object": Forward(), "class": Forward, "with env": Curious, "factory": lambda: Forward()})
    assert len({results.summary(name).exposure_s.mean for name in results.labels}) == 1
    assert all(row["success"] for row in results.episodes)


@pytest.mark.parametrize(
    ("action", "reason"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: [np.nan] * 3, "NaN"), (lambda: np.zeros(3), "")],
)
def test_a_failure_is_kept_and_never_flatters(action, reason):
    class Failing:
        def act(self, observation):
            return action()

    results = evaluate([Failing, "straight"])
    assert all(reason in row["error"] and not row["success"] for row in results.by_agent["Failing"])
    assert (results.column("Failing", "exposure_s") >= results.column("straight", "exposure_s")).all()
    assert results.summary("straight").success == 1


def test_an_interrupted_run_resumes_without_flying_anything_twice(tmp_path):
    def interrupt(done, total):
        if done == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(out=tmp_path, progress=interrupt)
    with (tmp_path / "episodes.jsonl").open("a") as file:
        file.write('\n{"agent": "risk-ad')
    with pytest.raises(ValueError, match="interrupted"):
        Results.load(tmp_path)
    counts = []
    results = evaluate(out=tmp_path, progress=lambda done, total: counts.append(done))
    assert counts == [9, 10, 11, 12] and untimed(results) == untimed(evaluate()) == untimed(Results.load(tmp_path))


@pytest.mark.parametrize(
    "other", [{"seed": 1}, {"episodes": 2}, {"gust": 1}, {"agents": ["straight"]}, {"traffic": {"duration": 60}}]
)
def test_another_runs_results_are_not_overwritten(tmp_path, other):
    evaluate(out=tmp_path)
    before = (tmp_path / "episodes.csv").read_bytes()
    with pytest.raises(FileExistsError, match="another run"):
        evaluate(out=tmp_path, **other)
    assert (tmp_path / "episodes.csv").read_bytes() == before
    assert evaluate(out=tmp_path, overwrite=True, **other).resumed == 0


def test_a_mistake_in_an_agent_costs_no_earlier_results(tmp_path):
    evaluate(out=tmp_path)
    with pytest.raises(ValueError, match="Unknown setting"):
        evaluate("risk-adaptive+periode=1", out=tmp_path, overwrite=True)
    assert len(Results.load(tmp_path).episodes) == 12


def test_names_stay_text(tmp_path):
    name = '=cmd|"<script>alert(1)</script>$\\frac$'
    evaluate({name: Forward, "_other": "straight"}, out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert (
        "<script" not in page
        and "&lt;script&gt;" in page
        and "http" not in page.replace("http-equiv", "").split("<img")[0]
    )
    with (tmp_path / "episodes.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["agent"] == f"'{name}"
    assert json.loads((tmp_path / "run.json").read_text())["traffic_checksum"] in page


def test_local_processes_give_the_same_results():
    assert untimed(evaluate([*AGENTS, Forward], jobs=2)) == untimed(evaluate([*AGENTS, Forward]))


def test_a_cluster_that_loses_a_worker_gives_the_same_results():
    import os
    import signal

    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        killed = threading.Event()

        def kill_one(done, total):
            if done == 3:
                os.kill(cluster.workers[0].pid, signal.SIGKILL)
                killed.set()

        results = evaluate(episodes=40, scheduler=cluster.scheduler_address, progress=kill_one)
    assert killed.is_set() and untimed(results) == untimed(evaluate(episodes=40))
