import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hetenv
from benchmarks.evaluation.forecasting import score_forecasts
from hetenv.forecasting import learned, models
from hetenv.forecasting.examples import examples
from hetenv.forecasting.history import Tracks
from hetenv.forecasting.kalman import KalmanBaseline
from tests import traffic_files
from tests.reference import tracking as reference

VERSION_1 = Path(__file__).parents[2] / "stored" / "model-1"


def at_rate(table, rate):
    return table.filter((pl.col("time") * 10).round() % (10 // rate) == 0)


@pytest.mark.parametrize(("noise", "rate"), [(0, 10), (0.1, 10), (0.3, 2), (0.05, 25)])
def test_steady_traffic_is_forecast_as_well_as_by_a_kalman_filter(noise, rate, tmp_path):
    table = traffic_files.steady([(31 * n, 3.5 * (n % 3), 20 + n % 3) for n in range(24)], 80, rate)
    scores = score_forecasts(traffic_files.load(traffic_files.noisy(table, noise), tmp_path))
    assert scores.rmse["kalman"][-1] < 1.5 * noise + 0.01 and scores.rmse["learned"][-1] < 2.5 * noise + 0.01
    assert min(scores.coverage["learned"]) > 0.75


@pytest.mark.parametrize("limit", [14, 29])
def test_so_is_free_flow_at_5_hz_with_3_cm(limit, tmp_path):
    table = at_rate(traffic_files.plain({"preset": "light", "duration": 200, "speed_limit": limit, "lanes": 3}), 5)
    scores = score_forecasts(traffic_files.load(traffic_files.noisy(table, 0.03), tmp_path))
    assert (
        scores.rmse["learned"][-1] < scores.rmse["kalman"][-1] + 0.5
        and 0.8 < np.mean(scores.coverage["learned"]) < 0.97
    )


def test_a_vehicle_that_brakes_among_steady_ones_keeps_its_spread(tmp_path):
    table = traffic_files.steady([(40 * n, 3.5 * (n % 3), 20) for n in range(60)], 12)
    braked = (pl.col("id") == 0) * (pl.col("time") - 10).clip(0) ** 2
    history = Tracks(traffic_files.load(table.with_columns(pl.col("x") - braked), tmp_path)).at(115)
    cars = history.vehicles
    np.testing.assert_allclose(learned.unsteadiness(cars, np.array([0, 60])), reference.unsteadiness(cars), rtol=1e-5)
    spread = np.sqrt(hetenv.Forecasting("learned")(history, [5]).covariances[0, 0, :, 0, 0])
    assert spread[0] > 1.5 and spread[1:].max() < 1 and np.median(spread) < 0.6


def test_the_baseline_is_a_plain_filter_of_the_samples_so_far(tmp_path):
    runs = [traffic_files.steady([(0, 0, speed)], 12, 2).with_columns(run=pl.lit(speed)) for speed in (5, 20)]
    table = traffic_files.noisy(pl.concat(runs), 0.3)
    recording = traffic_files.load(table, tmp_path).select(20)
    data = examples(recording, "all", 1000)
    time, x = table.filter(run=20).select("time", "x").to_numpy().T
    states = reference.kalman(time, x, 1e-3, 2e-3, 1e-6, 70.0)
    now = (recording.seen_frames.of_rows()[data.rows[data.scored]] - recording.parts[0].first_frame) / 10
    latest = np.searchsorted(time, now + 1e-6) - 1
    expected = states[latest, 0] + states[latest, 1] * (now - time[latest] + 5)
    np.testing.assert_allclose(KalmanBaseline(recording).forecast(data, 2.0)[0, -1], expected, atol=1e-3)


def test_a_version_1_forecaster_gives_its_forecasts(tmp_path):
    cars, forecaster = Tracks(hetenv.load_traffic("case-1")).at(300), models.load_forecaster(VERSION_1)
    np.testing.assert_allclose(forecaster(cars).x[-1], [608.53, 613.419, 618.432, 697.37, 702.455, 707.321], atol=2e-3)
    np.testing.assert_allclose(forecaster(cars).spread[-1], [1.98, 1.953, 2.095, 2.59, 2.659, 2.628], atol=2e-3)
    models.save_forecaster(tmp_path, forecaster, {})
    np.testing.assert_equal(models.load_forecaster(tmp_path)(cars), forecaster(cars))
    assert hetenv.Forecasting("learned", tmp_path)(cars, [9]).positions.shape == (1, 1, 6, 2)
    stored = json.loads((tmp_path / "forecaster.json").read_text())
    (tmp_path / "forecaster.json").write_text(json.dumps(stored | {"version": 2}))  # which had just these fields
    np.testing.assert_equal(models.load_forecaster(tmp_path)(cars), forecaster(cars))
    for change, cause in (({"version": 4}, "upgrade"), ({"experts": []}, "range"), ({"steady": -1}, "range")):
        (tmp_path / "forecaster.json").write_text(json.dumps(stored | change))
        with pytest.raises(ValueError, match=cause):
            models.load_forecaster(tmp_path)


@pytest.mark.parametrize(
    ("noise", "rate", "bare"), [(0.1, 10, True), (0.1, 5, False), (0.3, 10, False), (0.3, 5, True)]
)
def test_on_noisy_us101_learned_is_a_fifth_below_kalman(data, noise, rate, bare, tmp_path):
    table = pl.read_csv(data / "traffic/us101_0750-0805_sparse.csv").filter(pl.col("Frame_ID") % (10 // rate) == 0)
    table = traffic_files.noisy(table, noise / traffic_files.FOOT, ("Local_X", "Local_Y"))
    if bare:
        metres = {name: pl.col(column) * traffic_files.FOOT for name, column in (("x", "Local_Y"), ("y", "Local_X"))}
        table = table.select(id="Vehicle_ID", time=pl.col("Frame_ID") / 10, **metres)
    scores = score_forecasts(traffic_files.load(table, tmp_path))
    assert scores.rmse["learned"][-1] < 0.8 * scores.rmse["kalman"][-1] < 0.8 * 8.7
    assert 0.85 < np.mean(scores.coverage["learned"]) < 0.95
