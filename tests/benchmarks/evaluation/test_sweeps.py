"""Sweeps, training seeds, pooled recordings, and the tables that a run writes."""

import csv
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from markdown_it import MarkdownIt

import benchmarks
from benchmarks.evaluation import sweeps
from benchmarks.evaluation.agents import agent_specs
from benchmarks.evaluation.run import ResultsWarning
from benchmarks.reports.tables import Table
from benchmarks.reproduce.highway import variants
from benchmarks.results import Results
from hetenv import load_traffic
from planners.networks import SHIPPED
from tests.benchmarks.evaluation.test_evaluation import untimed

ROAD = {"preset": "light", "lanes": 2, "duration": 45}
DRAWS = ROAD | {"draws": 6}


class Sideways:
    def __init__(self, side=0.0):
        self.side = side

    def act(self, observation):
        return np.array([0.9, self.side, 0])


def evaluate(agents, **options):
    return benchmarks.evaluate(agents, **{"traffic": ROAD, "episodes": 2, "split": "all", "distance": 60} | options)


def read(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "values", "alone"),
    [
        ("wind", [0, (1, 2)], lambda value: {"wind": value}),
        ("aircraft.mass", np.array([3.0, 5.0]), lambda value: {"aircraft": {"mass": value}}),
        ("flow", [700, 1200], lambda value: {"traffic": ROAD | {"flow": value}}),
        ("side", [0, 0.05], lambda value: {"agents": {"Sideways": Sideways(value), "straight": "straight"}}),
        ("uavs", [1, 2], lambda value: {"uavs": value, "agents": "straight"}),
    ],
)
def test_each_point_of_a_sweep_is_the_run_with_that_setting(name, values, alone):
    agents = "straight" if name == "uavs" else [Sideways, "straight"]
    results = evaluate(agents, sweep={name: values})
    for value in values:
        expected = untimed(evaluate(**{"agents": agents} | alone(value)))
        assert [{key: row[key] for key in expected[0]} for row in results.at(value).episodes] == expected
    assert len({own.mean(own.control, "harm") for own in results.each}) == 2


def test_bench_sweeps_a_grid_and_its_summary_is_that_of_its_episodes(command):
    road = [f"--option={name}={value}" for name, value in DRAWS.items() if name != "preset"]
    said = command(
        *("bench", "--traffic", "light", *road, "--set", "distance=60", "--split", "all", "--episodes", 12),
        *("--agents", "straight,-mine=risk-adaptive", "--out", "run"),
        *("--sweep", "wind=0,2", "--sweep", "max_raise=0,30"),
    )
    episodes, summary = pl.read_csv("run/episodes.csv"), pl.read_csv("run/summary.csv")
    assert summary.columns == ["wind", "max_raise", "agent", "measure", "mean", "low", "high"]
    assert "over 6 independent draws" in said and set(summary["agent"]) == {"straight", "'-mine"}
    for *group, measure, mean, low, high in summary.rows():
        own = episodes.filter(**dict(zip(summary.columns, group, strict=False)))
        assert len(own) == 12 and own[measure].mean() == pytest.approx(mean) and low - 1e-9 <= mean <= high + 1e-9
    results = Results.load("run")
    assert results.frame("summary")["high"].to_list() == summary["high"].to_list()
    assert results.frame().shape == episodes.shape and set(results.frame()["agent"]) == {"straight", "-mine"}
    assert results.at(2, 0).mean("straight", "harm") == results.at(2, 30).mean("straight", "harm")
    assert results.at(2, 0).mean("-mine", "mean_height_m") < results.at(2, 30).mean("-mine", "mean_height_m")
    curve = results.figures()["sweep"].axes[0].lines[0].get_xydata()
    assert curve.tolist() == [[wind, results.at(wind, 0).mean("straight", "harm")] for wind in (0, 2)]


def test_a_sweep_over_recordings_and_seeds_resumes_on_a_cluster(tmp_path):
    from distributed import LocalCluster

    def interrupt(done, total):
        if done == 7:
            raise KeyboardInterrupt

    agents = "both=straight,both=risk-blind"
    study = {"sweep": "flow=700,1200", "traffic": [ROAD, ROAD | {"seed": 1}], "episodes": 1}
    with pytest.raises(KeyboardInterrupt):
        evaluate(agents, out=tmp_path, progress=interrupt, **study)
    with pytest.raises(ValueError, match="interrupted"):
        Results.load(tmp_path)
    with pytest.raises(FileExistsError, match="another run"):
        evaluate(agents, out=tmp_path, **study | {"sweep": "flow=1200,700"})
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        results = evaluate(agents, out=tmp_path, scheduler=cluster.scheduler_address, **study)
    assert results.resumed == 7 and untimed(results) == untimed(evaluate(agents, **study))
    assert [row["traffic"] for row in read(tmp_path / "summary.csv") if row["measure"] == "harm"] == [
        *("light (1)", "light (2)", "all")
    ] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweep": "wnd=1,2"}, "Did you mean 'wind'"),
        ({"sweep": "agent.wind=1,2"}, "Unknown setting of these agents"),
        ({"sweep": "wind"}, "NAME=A,B,C"),
        ({"sweep": "wind=1,1.0"}, "each only once"),
        ({"sweep": "wind=[1,2"}, "not closed"),
        ({"sweep": {"wind": 2}}, "list of values"),
        ({"sweep": ["wind=1", "wind=2"]}, "swept twice"),
        ({"sweep": "gust=1,2", "gust": 3}, "given twice"),
        ({"sweep": "lanes=3,4"}, "given twice"),
        ({"sweep": "wind=1,99"}, "from 0 to 15"),
        ({"sweep": "traffic=light,busy"}, "repeat --traffic"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate("straight", out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_the_variants_figure_shows_paired_differences_over_all_other_factors():
    agents, sweep = "risk-adaptive,risk-blind,unified-fvd,straight", {"cruise_height": [50, 90], "flow": [700]}
    results = evaluate(agents, env="Inspection-v0", sweep=sweep)
    gaps = [own.difference("risk-blind", "risk-adaptive", "mean_height_m").mean for own in results.each]
    by_height, by_flow = (axis.lines[0].get_ydata() for axis in variants.figure(results).axes[3:5])
    assert by_height == pytest.approx(gaps) and by_flow == pytest.approx([np.mean(gaps)]) and any(gaps)


def test_swept_values_are_read_as_settings_are():
    text = 'a= 0.5, 2.5,[1,2],{"b":[3,4]},None,city,true,'
    assert sweeps.values_of(text) == {"a": [0.5, 2.5, [1, 2], {"b": [3, 4]}, None, "city", True]}
    with pytest.raises(ValueError, match="already loaded"):
        evaluate("straight", traffic=load_traffic(ROAD), sweep="flow=1,2")


def test_a_policy_flies_outside_its_training_range_with_a_note():
    with pytest.warns(ResultsWarning, match="ppo flies outside its training range: max_wind is 0.0, and was 1.0 to"):
        results = benchmarks.evaluate("ppo", traffic=ROAD, split="all", episodes=1, sweep={"max_wind": [0, 3]})
    assert all(row["success"] for row in results.episodes) and not results.at(3).notes


def test_training_seeds_are_one_row_whose_interval_holds_their_spread(tmp_path):
    seeds = [Sideways(side) for side in (-0.1, 0, 0.1)]
    agents = {"straight": "straight", "spread": seeds, "alike": [Sideways()] * 3, **dict(enumerate(seeds))}
    results = evaluate(agents, traffic=DRAWS, episodes=12, out=tmp_path)
    assert [row[0] for row in results.table().rows[:3]] == ["straight", "spread (3 seeds)", "alike (3 seeds)"]
    assert {row["training_seed"] for row in read(tmp_path / "episodes.csv")} == {"", "1", "2", "3"}
    assert results.interval("alike") == pytest.approx(results.interval("1"))
    means, (mean, low, high) = [results.mean(seed, "harm") for seed in "012"], results.difference("spread", "1")
    assert mean == pytest.approx(np.mean(means) - means[1]) and high - low > 4 * np.std(means, ddof=1) / 3**0.5
    plain, corrected = results.difference("0", "straight"), results.against_control()["0"]
    assert corrected.low < plain.low < plain.high < corrected.high


def test_seeds_are_named_alike_or_matched_by_a_pattern(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, shipped in {"run-1": "ppo", "run-2": "sac", "lr=1": "ppo"}.items():
        shutil.copy(SHIPPED / f"{shipped}-inspection-v1.onnx", f"{name}.onnx")
    specs = agent_specs("a=run-*.onnx, lr=1.onnx, slow = risk-blind+period=1, risk-blind+period=2")
    assert [(spec.name, spec.training_seed) for spec in specs] == [
        *(("a", 1), ("a", 2), ("lr=1.onnx", None), ("slow", None), ("risk-blind+period=2", None))
    ]
    for wrong, message in {"a=run-1.onnx,a=run-1.onnx": "same agent twice", "a=no-*.onnx": "No file matches"}.items():
        with pytest.raises((ValueError, FileNotFoundError), match=message):
            agent_specs(wrong)


def test_recordings_are_pooled_and_too_few_units_give_a_reason(tmp_path):
    few = evaluate("straight", out=tmp_path, episodes=12)
    assert "No intervals: they need 5" in str(few) and "--option draws=" in (tmp_path / "report.html").read_text()
    assert {(row["low"], row["high"]) for row in read(tmp_path / "summary.csv")} == {("", "")}
    mixed = evaluate("straight", traffic=[DRAWS, DRAWS | {"flow": 1800}], episodes=12)
    apart, (mean, low, high) = [own.interval("straight") for own in mixed.each], mixed.interval("straight")
    assert mean == pytest.approx((apart[0].mean + apart[1].mean) / 2) and apart[0].mean < low < high < apart[1].mean
    many = evaluate("straight", traffic=[ROAD | {"seed": seed} for seed in range(5)])
    assert "over 5 independent recordings" in str(many) and many.summary("straight").harm.low > 0


def test_names_stay_text_in_markdown_and_latex():
    names = ["a_b*c*|`d`", "[x](y) <b>&amp; ~~z~~ $1$ \\", "[1] 100% #{}^ \\input{f} a--b", "two\nlines"]
    table = Table(["Agent", "Harm [95%]"], [[name, "-0.5 [-1.0, 2.0]"] for name in names])
    cells = [t.children for t in MarkdownIt("js-default").parse(table.markdown()) if t.type == "inline"]
    assert all(part.type == "text" for cell in cells for part in cell)
    assert [cell[0].content for cell in cells[2::2]] == [name.replace("\n", " ") for name in names]
    lines = table.latex().splitlines()
    assert lines[0] == r"\begin{tabular}{lr}" and re.sub(" +", " ", lines[6]) == (
        r"{[}1] 100\% \#\{\}\textasciicircum{} \textbackslash{}input\{f\} a-{}-b & $-$0.5 {[}$-$1.0, 2.0] \\"
    )
