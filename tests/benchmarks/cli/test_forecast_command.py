"""A user's forecaster on the command line."""

import json
import shutil
from pathlib import Path

import polars as pl

EXAMPLE = Path(__file__).parents[3] / "examples/own_forecaster.py"
BRIEF = ("--option", "duration=90")


def test_it_is_scored_under_the_text_that_names_it(command, monkeypatch):
    monkeypatch.setattr("benchmarks.evaluation.forecasting._ROWS", 5000)
    shutil.copy(EXAMPLE, "my_forecasts.py")
    names = ("my_forecasts:following", f"{EXAMPLE}:following")
    arguments = ("forecast", *BRIEF, "--forecaster", names[0], "--forecaster", names[1])
    errors, coverage = (json.loads(command(*arguments, "--json", *more)) for more in ((), ("--coverage",)))
    assert list(errors)[-3:] == list(coverage)[-3:] == ["kalman", *names]
    assert errors[names[0]] == errors[names[1]] and errors[names[0]][-1] < errors["constant-velocity"][-1]
    assert min(coverage[names[0]]) > 0.7 and command(*arguments).count(f"| {names[0]} ") == 2


def test_it_flies_alike_as_a_setting_of_the_agent_or_of_the_environment(command):
    own, common = f"forecast={EXAMPLE}:following", ("bench", *BRIEF, "--episodes", 2)
    command(*common, "--agents", f"risk-adaptive+{own},risk-adaptive", "--out", "agent")
    command(*common, "--agents", "risk-adaptive", "--set", own, "--jobs", 2, "--out", "env")
    agent, env = (pl.read_csv(Path(folder) / "episodes.csv")["exposure_s"].to_list() for folder in ("agent", "env"))
    assert env == agent[:2] != agent[2:]
