import gymnasium as gym
import numpy as np
import polars as pl
import pytest

import planners
from benchmarks.evaluation.episodes import fly
from hetenv.traffic.sensors import through_sensors
from tests import traffic_files


def test_noise_and_misses_have_their_size_and_leave_the_truth_alone():
    clean = traffic_files.one_way()
    noisy, patchy = through_sensors(clean, 0.5, 0), through_sensors(clean, 0, 0.2)
    given = [noisy.detections.x - clean.detections.x, noisy.detections.y - clean.detections.y]
    assert np.std(given, axis=1) == pytest.approx([0.5, 0.5], rel=0.02)
    for name, limit in {"x": 0.33, "y": 0.25, "vx": 0.8, "vy": 0.3, "leader_speed": 1.5}.items():
        error = getattr(noisy.seen, name)[noisy.by_vehicle] - getattr(clean.seen, name)[clean.by_vehicle]
        assert np.std(error) < limit, name
    assert len(patchy.seen.x) / len(clean.seen.x) == pytest.approx(0.8, abs=0.01)
    assert np.shares_memory(noisy.truth.x, clean.truth.x) and np.isfinite(noisy.arrays["seen"]).all()


def test_a_selected_part_is_sensed_in_its_own_frames(tmp_path):
    table = pl.concat(
        traffic_files.steady([(x, 0, 5)], 5).with_columns(run=pl.lit(run)) for run, x in enumerate((0, 500))
    )
    sensed = through_sensors(traffic_files.load(table, tmp_path).select(1), 0.1, 0)
    assert np.diff(sensed.seen_frames.start).tolist() == [0] * 51 + [1] * 51 and sensed.seen.x.min() > 499


@pytest.mark.parametrize("name", ["risk-adaptive", "impact-mpc"])
def test_planners_fly_with_poor_sensors(name):
    env = gym.make(
        "hetenv/Inspection-v0", traffic=traffic_files.SHORT, observation="scene", position_noise=1, miss_rate=0.3
    )
    assert fly(env, planners.make(name, env), {"scenario": 0}).outcome == "success"
