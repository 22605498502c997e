import csv
import dataclasses
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import hetenv
import planners
from benchmarks.evaluation.agents import agent_spec
from benchmarks.evaluation.workers import EpisodeRunner
from benchmarks.results import Results
from benchmarks.suite import references
from benchmarks.suite.run import run_suite
from benchmarks.suite.scenarios import on_draws
from benchmarks.suite.scoring import CONTROL, LEAST_ROOM, ORACLE, REFERENCES, STRAIGHT, Flights, Scale
from benchmarks.suite.tasks import DRAWS, FLIGHTS_PER_DRAW, TASKS, held_out_traffic, tasks_named, training_env
from hetenv.traffic import streets
from planners.networks import SHIPPED

REMAKE = "The shipped references are stale. Run `python -m benchmarks.suite.remake`."
AGENTS = """
import numpy as np, planners

class Direct:
    observation = "scene"

    def __init__(self, env, stops_at=None):
        if env.settings.mission == "drop":
            raise NotImplementedError("no drops")
        self.inner, self.stops_at = planners.make("straight", env), stops_at

    def reset(self):
        self.steps = 0

    def act(self, observation):
        self.steps += 1
        if self.steps == self.stops_at:
            raise RuntimeError("gave up")
        return self.inner.act(observation)
"""


def table(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_every_task_has_room_and_flies_each_of_its_draws_equally_often(task):
    entry = references.stored()[task.name]
    assert DRAWS >= 40 and list(Counter(entry["part"]).values()) == [FLIGHTS_PER_DRAW] * DRAWS
    flights = {name: Flights(*(np.array([entry[f"{name} {c}"]]) for c in Flights._fields)) for name in REFERENCES}
    room = Scale(flights, np.array(entry["part"])).room
    assert room.low >= LEAST_ROOM and all(own.success.all() for own in flights.values())


def test_the_shipped_references_are_what_the_planners_fly_today():
    """A local search can turn another processor's rounding into another flight. There, only their sizes must agree."""
    ratios, planned = {name: [] for name in REFERENCES}, {task.mission: task for task in TASKS}.values()
    for task in TASKS:
        placed, entry = on_draws(task, draws=1), references.stored()[task.name]
        assert references.checksum(placed) == entry["checksum"], REMAKE
        at = entry["part"].index(placed.units.labels[0])
        options = {"scenario": entry["scenario"][at], "start_time": entry["start_time_s"][at]}
        for name in REFERENCES if task in planned else [STRAIGHT]:
            flown = EpisodeRunner(placed.task.changed(observation="scene"), agent_spec(name)).fly(options)
            harm = placed.task.measure(placed.task.make("scene"), flown)["harm"]
            ratios[name].append((harm + 1e-9) / (entry[f"{name} harm"][at] + 1e-9))
    assert ratios[STRAIGHT] == pytest.approx([1] * len(TASKS), rel=1e-3), REMAKE
    for name in (CONTROL, ORACLE):
        if set(ratios[STRAIGHT]) == {1}:
            assert np.isclose(ratios[name], 1, rtol=1e-3).sum() >= len(planned) - 1, REMAKE
        assert 0.5 < np.median(ratios[name]) < 2, REMAKE


def test_a_user_flies_only_their_own_agents_and_giving_up_never_helps(command):
    Path("mine.py").write_text(AGENTS)
    agents = "mine.py:Direct,early=mine.py:Direct+stops_at=1,straight,static-map,oracle"
    with pytest.raises(SystemExit, match="1"):
        command("suite", "--agents", agents, "--tasks", "inspection-light", "--out", "run")
    scores = {row["agent"]: row for row in table("run/scores.csv") if row["task"] == "inspection-light"}
    assert list(scores["oracle"])[:6] == ["agent", "task", "score", "low", "high", "success"]
    assert [float(scores[name]["score"]) for name in (CONTROL, ORACLE)] == pytest.approx([0, 100])
    assert float(scores["mine.py:Direct"]["score"]) == pytest.approx(float(scores["straight"]["score"]), rel=1e-3)
    assert float(scores["early"]["high"]) < float(scores["straight"]["low"]) and float(scores["early"]["success"]) == 0
    assert {row["task"] for row in table("run/scores.csv")} == {"inspection-light", "chosen"}
    assert len(Path("run/episodes.jsonl").read_text().strip().splitlines()) == 2 * DRAWS * FLIGHTS_PER_DRAW

    episodes = table("run/episodes.csv")
    harm = {name: np.mean([float(row["harm"]) for row in episodes if row["agent"] == name]) for name in REFERENCES}
    expected = 100 * (harm[CONTROL] - harm[STRAIGHT]) / (harm[CONTROL] - harm[ORACLE])
    assert float(scores["straight"]["score"]) == pytest.approx(expected)
    assert "| oracle (bound) " in Path("run/leaderboard.md").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match=r"scores\.csv"):
        Results.load("run")


@pytest.fixture
def quick_references(monkeypatch):
    for name, settings in {CONTROL: {"starts": 1, "polish_trials": 0}, ORACLE: {"trials": 60}}.items():
        monkeypatch.setitem(planners.AGENTS, name, planners.AGENTS[name]._replace(preset=settings))


def test_references_of_other_settings_or_another_world_are_not_used(monkeypatch, request):
    placed = on_draws(tasks_named("inspection-light")[0])
    assert len(references.shipped_rows(placed)) == 3 * DRAWS * FLIGHTS_PER_DRAW
    assert references.shipped_rows(placed._replace(task=placed.task.changed(gust=1.2))) is None
    request.getfixturevalue("quick_references")
    assert references.shipped_rows(placed) is None


def test_an_agent_that_cannot_fly_a_task_is_told_why_and_has_no_mean(quick_references, tmp_path):
    (tmp_path / "mine.py").write_text(AGENTS)
    for seed, name in enumerate(("ppo-inspection-v1", "sac-inspection-v1")):
        shutil.copy(SHIPPED / f"{name}.onnx", tmp_path / f"inspection-{seed}.onnx")
    agents = {"own": f"{tmp_path}/mine.py:Direct", "net": f"{tmp_path}/{{mission}}-*.onnx", "direct": "straight"}
    results = run_suite(agents, tasks="inspection-light,drop", draws=1)
    scores = results.standard.scores
    assert list(scores["own"]) == list(scores["net"]) == list(scores["direct"])[::2] == ["inspection-light", "chosen"]
    assert np.isnan(scores["own"]["chosen"].score.mean) and results.standard.ranked == ["direct", "net", "own"]
    on_roads = f"{scores['direct']['inspection-light'].score:.1f}"
    assert results.standard.table().rows[2][:4] == ["own", "none: flew 1 of 2", on_roads, "100.0%"]
    assert "own cannot fly drop" in str(results) and "no drops" in str(results)
    assert "drop-*.onnx" in results.notes[1] and "not flown" in str(results)
    assert Counter(row["training_seed"] for row in results.episodes if row["agent"] == "net") == {1: 2, 2: 2}
    assert np.isnan(scores["direct"]["chosen"].score.low) and "No intervals" in str(results)


def test_an_interrupted_run_resumes_and_another_seed_has_other_traffic(quick_references, tmp_path):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    run = {"agents": {"direct": "straight"}, "tasks": "inspection-light", "draws": 1}
    with pytest.raises(KeyboardInterrupt):
        run_suite(**run, out=tmp_path, progress=interrupt)
    resumed, whole, other = run_suite(**run, out=tmp_path), run_suite(**run), run_suite(**run, seed=1)
    assert resumed.resumed == 3 and str(resumed) == str(whole)
    assert other.standard.tasks[0].task.source.parts != whole.standard.tasks[0].task.source.parts
    with pytest.raises(FileExistsError, match="seed"):
        run_suite(**run, seed=1, out=tmp_path)


def test_recordings_are_a_second_table_that_says_what_it_cannot_score(quick_references, tmp_path):
    long, short = (hetenv.load_traffic("light", duration=duration, lanes=2, length=480) for duration in (200, 30))
    short = dataclasses.replace(short, name="short")
    results = run_suite("straight", tasks="inspection", traffic=[long, short], standard=False, draws=2, out=tmp_path)
    rows = table(tmp_path / "recorded-scores.csv")
    assert rows[0]["task"] == "inspection over light" and not rows[0]["low"] and not (tmp_path / "scores.csv").exists()
    assert bool(rows[0]["score"]) == results.recorded.scales["inspection over light"].qualifies
    assert "inspection over short is left out" in str(results) and "No intervals" in str(results)


def test_training_traffic_is_of_the_tasks_kind_and_never_its_own():
    env, (task,) = training_env("inspection-noisy", draws=3).unwrapped, tasks_named("inspection-noisy")
    held_out = held_out_traffic(task, draws=1)
    assert (env.settings.split, env.settings.position_noise) == ("train", 1)
    assert env.recording.parts[0].carriageways == held_out.parts[0].carriageways
    assert not {part.mean_speed for part in env.recording.parts} & {part.mean_speed for part in held_out.parts}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--agents", "straight", "--tasks", "dorp"], "Did you mean 'drop'"),
        (["--agents", "strait"], "Did you mean 'straight'"),
        (["--agents", "oracle=straight"], "name of a reference"),
        (["--agents", "straight", "--no-standard"], "no task"),
        (["--agents", "straight", "--draws", "0"], "draws from 1"),
        (["--agents", "straight", "--option", "flow=100"], "are for the files"),
        (["--agents", "none.onnx", "--tasks", "inspection-light", "--draws", "1"], r"none\.onnx"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(command, arguments, message):
    with pytest.raises(SystemExit, match=message):
        command("suite", *arguments)
    assert not list(Path().iterdir())


def test_another_seed_shares_no_street_scene_with_the_standard_suite(monkeypatch):
    monkeypatch.setattr(streets, "held_out", lambda name, draws: set(draws))
    for task in tasks_named("transit,drop"):
        standard, first, second = (held_out_traffic(task, seed) for seed in range(3))
        assert len(standard) == len(first) == DRAWS and first != second and not standard & (first | second)
