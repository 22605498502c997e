"""Runs with users' own agents, with several recordings, and without a split."""

import csv
import json
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import benchmarks
from benchmarks.evaluation import journal
from benchmarks.evaluation.run import ResultsWarning
from benchmarks.results import Results
from hetenv import packages, plugins
from planners.networks import SHIPPED
from tests.benchmarks.evaluation.test_evaluation import Forward, untimed
from tests.traffic_files import SHORT

BRIEF = ("--option", "duration=150")


def evaluate(agents, **options):
    return benchmarks.evaluate(agents, **{"traffic": SHORT, "episodes": 2, "split": "all"} | options)


def table(folder):
    with Path(folder, "episodes.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_constructor_gets_the_environment_only_where_it_asks():
    got = []

    class Tunable(Forward):
        def __init__(self, speed=0.9):
            got.append(speed)

    class Heir(Tunable):
        def __init__(self, *arguments, **keywords):
            super().__init__(*arguments, **keywords)

    def typed(speed=0.9, world: gymnasium.Env = None):
        return Tunable(world.action_space.shape)

    def needy(speed: float):
        return Tunable(speed)

    asking = [
        lambda env=None: Tunable(env.action_space.shape),
        lambda e: Tunable(e.action_space.shape),
        lambda speed=1, *, env: Tunable(env.action_space.shape),
        typed,
    ]
    results = evaluate(dict(enumerate([Tunable, Heir, *asking])), episodes=1)
    assert got == [0.9, 0.9, *[(3,)] * 4] and all(row["success"] for row in results.episodes)
    with pytest.raises(ValueError, match=r"needy cannot be built.*speed"):
        evaluate(needy)


def test_an_agent_that_always_raises_shows_where_and_fails_the_command(command, capsys):
    Path("broken.py").write_text("class Agent:\n    def act(self, observation):\n        return self.sped\n")
    with pytest.raises(SystemExit) as stop:
        command("bench", *BRIEF, "--agents", "broken:Agent", "--agents", "straight", "--episodes", 2, "--out", "run")
    said = capsys.readouterr().err
    assert stop.value.code == 1 and said.count("Traceback") == 1 and 'broken.py", line 3' in said
    assert [row["success"] for row in table("run")] == ["0", "0", "1", "1"]
    with pytest.warns(ResultsWarning, match="return self.sped"):
        evaluate("broken:Agent")


def spin():
    while True:
        pass


def stubborn():
    while True:
        try:  # noqa: SIM105
            time.sleep(1000)
        except:  # noqa: E722
            pass


def hanging(where, hang):
    class Hanging(Forward):
        episode = 0

        def __init__(self):
            if where == "__init__":
                hang()

        def reset(self):
            self.episode += 1
            if where == "reset" and self.episode == 1:
                hang()

        def act(self, observation):
            if where == "act" and self.episode == 1:
                hang()
            return super().act(observation)

    return Hanging


@pytest.mark.filterwarnings("ignore:.*(timeout|Every episode)")
@pytest.mark.parametrize("threaded", [False, True])
@pytest.mark.parametrize(
    ("where", "hang"),
    [("act", spin), ("act", stubborn), ("reset", lambda: threading.Event().wait()), ("__init__", spin)],
)
def test_an_agent_that_never_returns_fails_that_episode(where, hang, threaded):
    def run():
        return evaluate(hanging(where, hang), timeout=0.3).episodes

    handler = signal.getsignal(signal.SIGALRM)
    with ThreadPoolExecutor(1) as pool:  # as on a Dask worker
        first, second = pool.submit(run).result() if threaded else run()
    assert "timeout of 0.3 s" in first["error"] and not first["success"] and first["exposure_s"] > 0
    assert second["success"] == (where != "__init__") and signal.getsignal(signal.SIGALRM) == handler


def test_the_timeout_is_for_one_call_and_not_for_the_episode():
    class Slow(Forward):
        def act(self, observation):
            time.sleep(0.003)
            return super().act(observation)

    assert evaluate(Slow, timeout=0.5, episodes=1).episodes[0]["success"]


def test_fly_stops_an_agent_that_never_returns(command, capsys):
    Path("asleep.py").write_text("import time\nclass Agent:\n    def act(self, _):\n        time.sleep(1000)\n")
    with pytest.raises(SystemExit):
        command("fly", *BRIEF, "--agent", "asleep:Agent", "--timeout", 0.3, "--out", "a.png")
    said = capsys.readouterr()
    assert "timeout of 0.3 s" in said.out and "time.sleep(1000)" in said.err


def test_several_recordings_give_what_each_gives_alone_and_resume(tmp_path):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    sources = [SHORT, SHORT | {"seed": 5}]
    with pytest.raises(KeyboardInterrupt):
        evaluate("straight", traffic=sources, out=tmp_path, progress=interrupt)
    with pytest.raises(ValueError, match="interrupted"):
        Results.load(tmp_path)
    results = evaluate("straight", traffic=sources, out=tmp_path)
    assert results.resumed == 3 and untimed(Results.load(tmp_path)) == untimed(results)
    assert [row["traffic"] for row in table(tmp_path)] == ["congested (1)"] * 2 + ["congested (2)"] * 2
    for source, own in zip(sources, results.by_traffic.values(), strict=True):
        assert own.summary("straight").exposure_s.mean == evaluate("straight", traffic=source).mean(
            "straight", "exposure_s"
        )


def test_bench_runs_every_traffic(command):
    said = command(
        "bench",
        "--traffic",
        "light",
        "--traffic",
        "congested",
        *BRIEF,
        "--agents",
        "straight",
        "--episodes",
        1,
        "--out",
        "run",
    )
    assert "over light" in said and "over congested" in said
    assert [(row["traffic"], row["part"]) for row in table("run")] == [("light", "1"), ("congested", "1")]
    assert "report-comparison-2.png" in command("figures", "run", "--format", "png")
    command("bench", *BRIEF, "--agents", "straight", "--episodes", 1, "--out", "run", "--overwrite")
    assert not list(Path("run").glob("*.png"))


@pytest.mark.parametrize(("seconds", "split"), [(60, "all"), (420, "test")])
def test_without_a_split_bench_and_fly_use_the_test_split_or_say_why_not(command, seconds, split):
    same = ("--option", f"duration={seconds}", "--agents", "straight")
    said = command("bench", *same, "--episodes", 3, "--out", "run")
    assert json.loads(Path("run/run.json").read_text())["settings"]["split"] == split
    for text in (said, Path("run/report.html").read_text()):
        assert ("holds no mission" in text) == (split == "all")
    command("fly", *same, "--scenario", 2, "--out", "a.png")
    last = np.genfromtxt("a.csv", delimiter=",", names=True)[-1]
    assert last["exposure"] == pytest.approx(float(table("run")[2]["exposure_s"]))


def test_the_checksum_reads_the_installed_packages(monkeypatch):
    read = []
    monkeypatch.setattr(journal.cache, "file_digest", read.append)
    journal.project_checksum.__wrapped__()
    assert {"hetenv/terrain/env.py", "planners/__init__.py", "benchmarks/results.py"} <= {
        path.relative_to(packages.ROOT).as_posix() for path in read
    }


def test_an_edit_to_any_code_changes_the_checksum(tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "ROOT", tmp_path)
    sources = {
        "hetenv/terrain/env.py": "",
        "planners/__init__.py": "",
        "planners/data/ppo.onnx": "",
        "mine/agent.py": "def act():\n    from . import gains\n",
        "mine/gains.py": "import numpy, tables.wind as wind\n",
        "mine/__init__.py": "",
        "tables/wind.py": "",
    }
    for name, text in sources.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    def both():
        return journal.project_checksum.__wrapped__(), plugins.source_checksum("mine.agent", tmp_path / "mine/agent.py")

    for name, text in sources.items():
        before = both()
        (tmp_path / name).write_text(text + "# edited\n")
        assert both() != before, name


def test_a_policy_with_external_data_flies_from_another_folder(tmp_path):
    onnx = pytest.importorskip("onnx")
    path, model = tmp_path / "mine.onnx", onnx.load(SHIPPED / "ppo-inspection-scene.onnx")
    onnx.save(model, path, save_as_external_data=True, location="weights.bin")
    results = evaluate([path, "ppo"])
    np.testing.assert_array_equal(results.column(str(path), "exposure_s"), results.column("ppo", "exposure_s"))
    (tmp_path / "weights.bin").write_bytes(bytes((tmp_path / "weights.bin").stat().st_size))
    changed = evaluate(path)
    assert changed.facts["agents"][0]["checksum"] != results.facts["agents"][0]["checksum"]
    assert changed.mean(str(path), "return") != results.mean(str(path), "return")
    shutil.move(tmp_path / "weights.bin", tmp_path / "gone")
    with pytest.raises(FileNotFoundError, match=r"weights\.bin, which is missing"):
        evaluate(path)


def test_a_dask_worker_without_hetenv_is_named():
    from distributed import LocalCluster

    def hide_hetenv():
        import sys

        sys.modules["benchmarks"] = None

    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        with cluster.get_client() as client:
            client.run(hide_hetenv)
        with pytest.raises(OSError, match="Install the same hetenv on every worker"):
            evaluate("straight", scheduler=cluster.scheduler_address)
