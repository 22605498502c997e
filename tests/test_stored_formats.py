"""What version 1 of each format looks like. These files must open in every later release, so never write them anew."""

import shutil
from pathlib import Path

import pytest

import hetenv
from benchmarks.evaluation import journal
from benchmarks.results import Results
from benchmarks.training import checkpoints

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    ("kind", "measure", "mean"),
    [("road", "exposure_s", 0.564), ("fleet", "exposure_s", 0.586), ("terrain", "path_m", 24.586)],
)
def test_results(kind, measure, mean, tmp_path):
    results = Results.load(shutil.copytree(STORED / f"results-1-{kind}", tmp_path / "run"))
    assert results.mean("straight", measure) == pytest.approx(mean, abs=1e-3)
    assert set(results.figures()) <= set(journal.FIGURE_NAMES)  # else --overwrite would leave one behind
    results.save(tmp_path)
    assert len((tmp_path / "episodes.csv").read_text().splitlines()) == 3


def test_a_checkpoint():
    stored = checkpoints.load(STORED / "checkpoint-1.npz")
    assert stored["curve"] == [[3, 0.5]] and stored["state"][7].tolist() == [0, 1, 2]


def test_a_traffic_description():
    (part,) = hetenv.load_traffic(STORED / "traffic-1.json").parts
    assert part.frames == 400 and part.left_edge - part.right_edge == pytest.approx(2 * 3.66)
