"""One rule for files and options, in every command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import benchmarks
from benchmarks.evaluation import outputs
from hetenv.risk.rules import principled
from hetenv.settings import assignments
from tests import traffic_files

BRIEF = ("--option", "duration=150")
FLY = ("fly", "--agent", "straight", "--set", "distance=40")
REPLAYING = """class Agent:
    def {}(self):
        open('plan.csv').close()
    def act(self, _):
        return [1, 0, 0]
"""


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.fixture
def inputs(command):
    """A recording under several names, and one of each other kind of input."""
    times = np.arange(0, 70, 0.5)
    rows = [
        f"{car},{time},{x},{3.5 * (car % 3)}\n"
        for car in range(90)
        for time, x in zip(times, 20 * (times - car + 20), strict=True)
        if 0 <= x <= 400
    ]
    Path("mine.csv").write_text("id,time,x,y\n" + "".join(rows))
    Path("mine.json").write_text(json.dumps({"format": "hetenv-traffic", "version": 1, "path": "mine.csv"}))
    Path("run").mkdir()
    for name in ("hard.csv", "run/episodes.csv", "run/drivers.json", "run/report.html"):
        Path(name).hardlink_to("mine.csv")
    Path("soft.png").symlink_to("mine.csv")
    Path("alias").symlink_to(".")
    Path("plan.csv").write_text("time,x,y,z\n1,50,0,90\n2,60,0,90\n")
    principled().save(Path("rules.csv"), "")
    Path("reading_early.py").write_text(REPLAYING.format("__init__"))
    Path("hill.asc").write_text(
        "ncols 40\nnrows 40\nxllcorner 0\nyllcorner 0\ncellsize 5\n" + ("1 2 " * 20 + "\n") * 40
    )


@pytest.mark.parametrize(
    "arguments",
    [
        (*FLY, "--traffic", "mine.csv", "--out", "mine.png"),
        (*FLY, "--traffic", "mine.json", "--out", "mine.png"),
        (*FLY, "--traffic", "mine.csv", "--out", "hard.png"),
        (*FLY, "--traffic", "mine.csv", "--out", "soft.png"),
        (*FLY, "--traffic", "mine.csv", "--out", "alias/mine.png"),
        (*FLY, *BRIEF, "--set", "rules=rules.csv", "--out", "rules.png"),
        ("fly", "--agent", "reading_early:Agent", *BRIEF, "--out", "plan.png"),
        ("data", "info", "mine.json", "--plot", "mine.csv"),
        ("data", "info", "hill.asc", "--plot", "hill.asc"),
        ("data", "compare", "light", "mine.csv", "--plot", "soft.png"),
        ("assess", "plan.csv", "--traffic", "mine.csv", "--out", "plan.csv"),
        ("bench", "--agents", "straight", "--set", "distance=40", "--traffic", "mine.json", "--out", "run"),
        ("assess", "plan.csv", *BRIEF, "--set", "rules=rules.csv", "--out", "rules.csv"),
        ("fit", "--traffic", "mine.csv", "--out", "run"),
        ("train", "rules", "--traffic", "mine.csv", "--out", "mine.csv"),
        ("reproduce", "highway", "--traffic", "mine.csv", "--out", "run"),
    ],
)
def test_no_command_writes_over_an_input_or_advises_it(command, inputs, arguments):
    before = contents()
    for flag in ((), ("--overwrite",)):
        with pytest.raises(SystemExit, match="is an input") as stop:
            command(*arguments, *flag)
        assert "--overwrite" not in str(stop.value) and contents() == before


def test_inputs_that_are_opened_in_flight_or_before_a_call_are_kept_too(command, inputs):
    Path("reading_late.py").write_text(REPLAYING.format("reset"))
    before = contents()
    with pytest.raises(SystemExit, match="is an input"):
        command("fly", "--agent", "reading_late:Agent", *BRIEF, "--out", "plan.png", "--overwrite")
    with pytest.raises(FileExistsError, match="is an input"):
        benchmarks.evaluate("straight", traffic="mine.json", distance=40, out="run", overwrite=True)
    assert before.items() <= contents().items()


@pytest.mark.parametrize(
    "arguments",
    [
        ("data", "info", "mine.csv", "--save", "new.json", "--plot", "old.png"),
        ("data", "info", "hill.asc", "--plot", "old.png"),
        ("data", "compare", "mine.csv", "--plot", "old.png"),
        ("assess", "plan.csv", "--traffic", "mine.csv", "--out", "old.png"),
        (*FLY, *BRIEF, "--out", "old.png"),
    ],
)
def test_an_output_is_replaced_only_when_asked_and_refused_before_anything_is_written(command, inputs, arguments):
    Path("old.png").write_text("old")
    before = contents()
    with pytest.raises(SystemExit, match=r"old\.png exists.*--overwrite"):
        command(*arguments)
    assert contents() == before
    command(*arguments, "--overwrite")
    assert Path("old.png").read_bytes().startswith(b"\x89PNG") and not list(Path().glob(".*"))


@pytest.mark.parametrize(
    ("arguments", "held"),
    [
        (("fit", *BRIEF, "--out", "busy"), "busy"),
        (("bench", *BRIEF, "--agents", "straight", "--out", "busy"), "busy"),
        (("reproduce", "terrain", "--out", "busy"), "busy"),
        (("train", "rules", "--traffic", "case-1", "--out", "busy.rules"), "busy.rules"),
    ],
)
def test_a_second_writer_is_refused(command, arguments, held):
    with outputs.locked(Path(held), is_folder="." not in held), pytest.raises(SystemExit, match="Another run"):
        command(*arguments, "--overwrite")
    assert not list(Path().iterdir())


def test_outputs_that_cannot_be_written_are_refused_first(tmp_path):
    (tmp_path / "file").touch()
    for paths, cause in ((["a", "a"], "Two outputs"), (["."], "is a folder"), (["file/a/b"], "is a file")):
        with (
            pytest.raises((OSError, ValueError), match=cause),
            outputs.claim([tmp_path / path for path in paths], overwrite=True),
        ):
            pytest.fail("The work began.")


@pytest.mark.parametrize(
    "arguments",
    [
        ("fly", "--traffic", "light", "--traffic=congested"),
        ("fly", "--seed", 1, "--scenario", 2),
        ("bench", "--terrain", "canyon", "--terrain", "suburb"),
        ("bench", "--traffic", "case-1", "--traffic", "case-1"),
        ("forecast", "--select", 1, "--select", 2),
        ("train", "ppo", "--seed", 1, "--seed", 2),
        ("data", "info", "light", "--option", "lanes=2", "--option", "lanes=3"),
        ("data", "info", "a.csv", "--column", "x=a", "--column", "X=b"),
        ("data", "info", "a.csv", "--unit", "x=m", "--option", "units.x=ft"),
        ("bench", *BRIEF, "--split", "test", "--set", "split=train"),
        ("bench", *BRIEF, "--set", "aircraft.mass=2", "--set", 'aircraft={"mass": 4}'),
        ("bench", *BRIEF, "--agents", "risk-adaptive+period=1+period=2"),
    ],
)
def test_nothing_that_is_given_twice_is_dropped(command, arguments):
    with pytest.raises(SystemExit, match=r"given (2 times|twice)"):
        command(*arguments)


def test_values_that_agree_are_joined():
    assert assignments(["a.b=1", 'a={"c": 2}', "d=3", "d=3"]) == {"a": {"b": 1, "c": 2}, "d": 3}


def test_a_narrow_encoding_loses_no_result(tmp_path):
    traffic_files.small().write_csv(tmp_path / "Δ.csv")
    variables = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(Path(benchmarks.__file__).parents[1])}
    arguments = [sys.executable, "-m", "benchmarks", "data", "info", "Δ.csv"]
    assert subprocess.check_output(arguments, cwd=tmp_path, env=variables).startswith(b"\\u0394.csv")
