import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.results import Results
from hetenv.forecasting.models import load_drivers
from tests import traffic_files

BRIEF = ("--option", "duration=150")


def test_bench_with_a_users_module(command):
    Path("my_agents.py").write_text("class Mine:\n    def act(self, observation):\n        return [0.9, 0, 0]\n")
    arguments = (
        "bench",
        "--agents",
        "my_agents:Mine,risk-adaptive+period=1",
        "--episodes",
        3,
        "--set",
        "aircraft.mass=5",
        *BRIEF,
    )
    assert "| my_agents:Mine " in command(*arguments)
    assert "kept" not in command(*arguments)  # a user's agent may have new weights, so it flies again
    folder, _ = sorted(Path("results").iterdir())
    assert json.loads((folder / "run.json").read_text())["settings"]["aircraft"]["mass"] == 5
    assert (folder / "report.html").stat().st_size > 20_000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("bench", "--agents", "strait"), "Did you mean 'straight'"),
        (("bench", "--agents", "nowhere:Agent"), "cannot be imported"),
        (("bench", "--env", "Inspektion"), "Did you mean 'inspection'"),
        (("bench", "--traffic", "absent.csv"), "no traffic file"),
        (("bench", "--episodes", "0"), "episodes"),
        (("fly", "--out", "a.txt", *BRIEF), "must end in"),
        (("fly", "--agents", "straight,ppo", "--out", "a.gif", *BRIEF), "Several agents"),
        (("figures", "absent"), "no results"),
        (("forecast", "--split", "valid", *BRIEF), "Unknown split"),
        (("data", "get", "us-102"), "Did you mean 'us-101'"),
    ],
)
def test_errors_are_one_clear_line(command, arguments, cause):
    with pytest.raises(SystemExit, match=f"^Error: .*{cause}"):
        command(*arguments)


def test_fly_writes_a_video_as_long_as_its_track(command):
    import imageio_ffmpeg

    assert "success" in command("fly", "--env", "Delivery", *BRIEF)
    track = np.genfromtxt("flight.csv", delimiter=",", names=True)
    assert imageio_ffmpeg.count_frames_and_secs("flight.mp4")[1] == pytest.approx(np.ptp(track["time"]), abs=0.15)
    assert track["cost"].sum() == pytest.approx(track["harm"][-1])


@pytest.mark.parametrize("name", ["case.png", "case.gif"])
def test_fly_draws_a_case_study_and_keeps_existing_files(command, name):
    command("fly", "--traffic", "case-2", "--set", "distance=60", "--out", name)
    assert np.array(Image.open(name).convert("RGB")).std() > 10
    with pytest.raises(SystemExit, match="exists"):
        command("fly", "--traffic", "case-1", "--out", name)


def test_data_info_and_compare(command):
    table = traffic_files.small()
    table.rename({"id": "car"}).write_csv("mine.csv")
    facts = json.loads(command("data", "info", "mine.csv", "--column", "id=car", "--json", "--plot", "diagram.png"))
    assert (facts["rows"], facts["vehicles"], facts["parts"]) == (len(table), table["id"].n_unique(), 1)
    assert 0 < facts["mean_speed_mps"] < 30 and Path("diagram.png").exists()
    assert "Wrote" in command("data", "compare", "case-1", "case-2@1", "--plot", "both.png")


def test_fit_makes_models_that_forecast_their_recording_better(command, monkeypatch):
    monkeypatch.setattr("hetenv.forecasting.fitting.calibration._GENERATIONS", 8)
    monkeypatch.setattr("hetenv.forecasting.fitting.perceptron._MOST_EPOCHS", 3)
    traffic = ("--option", "duration=100", "--option", "lanes=2")
    assert "aggressive" in command("fit", *traffic, "--evidence", "track")
    assert load_drivers("model").evidence == "track"
    shipped, fitted = (
        json.loads(command("forecast", "--json", *traffic, *model)) for model in ((), ("--model", "model"))
    )
    assert list(fitted) == ["constant-velocity", "unified-fvd", "personalized-fvd", "learned", "kalman"]
    assert all(fitted[name][4] < shipped[name][4] < shipped["kalman"][4] for name in list(fitted)[1:3])
    assert fitted["learned"][4] < 1.05 * fitted["personalized-fvd"][4]
    with pytest.raises(SystemExit, match="exists"):
        command("fit", *traffic)


@pytest.mark.slow
def test_speed_reports_ratios_from_one_run(command, monkeypatch):
    monkeypatch.setattr("benchmarks.speed.comparison.PEERS", ["scikit-fuzzy", "no-such-peer"])
    monkeypatch.setattr("benchmarks.speed.clock._REPEATS", 1)
    monkeypatch.setattr("benchmarks.speed.workloads._FLIGHTS", 1)
    figures = json.loads(command("speed", "--seconds", 0.001, "--traffic", "light", "--json"))
    lines = {line["name"]: line for line in figures["hetenv"]}
    fuzzy = lines["fuzzy inference, 729 rules"]
    assert fuzzy["ratios"] == {
        "scikit-fuzzy": pytest.approx(fuzzy["value"] / figures["peers"]["scikit-fuzzy"]["rates"]["scikit-fuzzy"])
    }
    assert figures["not_installed"] == ["no-such-peer"] and all(line["value"] > 0 for line in lines.values())


def test_help_and_flying_import_nothing_that_they_do_not_need():
    code = (
        "import sys, benchmarks.cli; assert not {'numba', 'numpy'} & set(sys.modules)\n"
        "import gymnasium, hetenv, planners\n"
        "env = gymnasium.make('hetenv/Inspection-v0', traffic={'duration': 150}, observation='scene', "
        "render_mode='rgb_array')\n"
        "env.step(planners.make('risk-adaptive', env).act(env.reset()[0]))\n"
        "print(*{'torch', 'lightgbm', 'sklearn', 'polars', 'matplotlib', 'PIL'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_saved_description_stands_for_a_file_and_its_options(command):
    table = traffic_files.small()
    Path("raw").mkdir()
    table.select("id", "y", s="x", frame=table["time"] * 25).write_csv("raw/a b.csv")
    options = ("--column", "x=s", "--unit", "frame=25Hz", "--select", "1", "--json")
    facts = command("data", "info", "raw/a b.csv", *options, "--save", "raw/notes/mine.json")
    Path("raw").rename("moved")
    moved = json.loads(command("data", "info", "moved/notes/mine.json", "--json"))
    assert moved == json.loads(facts) | {
        "files": [str(Path(name).resolve()) for name in ("moved/a b.csv", "moved/notes/mine.json")]
    }
    command("data", "info", "light", *BRIEF, "--save", "light.json")
    assert json.loads(command("data", "info", "light.json", "--json"))["part_details"][0]["duration_s"] == 150
    for text in ('[{"id": 1, "x": 2}]', '{"format": "hetenv-traffic", "version": 1, "path": "light.json"}', ""):
        Path("light.json").write_text(text)
        with pytest.raises(SystemExit, match="not a description"):
            command("data", "info", "light.json")


@pytest.mark.parametrize(("ground", "agents"), [(BRIEF, "straight,ppo"), (("--terrain", "suburb"), "astar,pgd")])
def test_figures_for_a_paper(command, ground, agents):
    command("bench", *ground, "--agents", agents, "--episodes", 6, "--out", "run")
    assert "run/report-comparison.pdf" in command("figures", "run").replace("\\", "/")
    assert b"Type3" not in Path("run/report-comparison.pdf").read_bytes()
    results = Results.load("run")
    panel = results.figures()["comparison"].axes[0]
    drawn = [line.get_xdata()[0] for line in panel.lines if line.get_marker() == "o"]
    column, factor = ("harm", 1) if ground == BRIEF else ("success", 100)
    assert drawn == pytest.approx([factor * results.mean(name, column) for name in agents.split(",")])
    command("fly", *ground, "--agents", agents, "--scenario", 4)
    for number, name in enumerate(agents.split(","), 1):
        last = np.genfromtxt(f"flight.{number}.csv", delimiter=",", names=True)[-1]
        own, column = ("harm", "harm") if ground == BRIEF else ("path", "path_m")
        assert last[own] == pytest.approx(results.by_agent[name][4][column]) and Path("flight.png").exists()
    command("bench", *ground, "--agents", "straight", "--episodes", 1, "--out", "run", "--overwrite")
    assert not list(Path("run").glob("*.pdf"))  # they showed another run


def test_a_missing_extra_names_both_ways_to_install_it(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SystemExit, match=r'pip install "\.\[cluster\]"\n.*pip install "dask\[distributed\]>=[\d.]+"$'):
        command("bench", *BRIEF, "--agents", "straight", "--scheduler", "tcp://127.0.0.1:1")


def test_fly_shows_an_agent_that_fails_at_once(command, capsys):
    Path("failing.py").write_text("class Agent:\n    def act(self, observation):\n        raise KeyError('speed')\n")
    with pytest.raises(SystemExit):
        command("fly", "--agent", "failing:Agent", *BRIEF, "--out", "a.gif")
    assert "KeyError: 'speed'" in capsys.readouterr().out and Image.open("a.gif").n_frames == 1
