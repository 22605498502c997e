"""Forecasts up to 15 s: their inputs, their modes, their training and their scores."""

import json

import numpy as np
import polars as pl
import pytest

import hetenv
from benchmarks.evaluation.forecasting import lane_changes, score_forecasts
from hetenv.forecasting import models, trails
from hetenv.forecasting.examples import examples, futures
from hetenv.forecasting.fitting.perceptron import Schedule, train
from hetenv.forecasting.forecast import mean_positions
from hetenv.forecasting.history import Histories, History, Tracks
from hetenv.forecasting.learned import LONG_HORIZONS, outputs_of
from hetenv.traffic.sensors import through_sensors
from tests import traffic_files
from tests.reference import trails as reference

TIMES = np.arange(45) / 2


@pytest.fixture(scope="module")
def queue():
    return hetenv.load_traffic("stop-and-go", lanes=3, duration=200, seed=5)


@pytest.mark.parametrize(("frame", "miss_rate"), [(3, 0), (700, 0), (900, 0.3)])
def test_trails_and_their_features_agree_with_the_reference(frame, miss_rate):
    recording = through_sensors(hetenv.load_traffic("busy", lanes=2, duration=91), miss_rate, miss_rate)
    history = Tracks(recording).at(frame, (150, 450))
    cars, past = history.vehicles, trails.trails_of(history)
    found = np.zeros((len(history), trails.FEATURES), np.float32)
    trails.describe(cars, past, history.frame_start, found)
    for row in range(0, len(history), 3):
        np.testing.assert_allclose(np.array(past)[:, row].T, reference.trail(recording, cars.id[row], frame), 1e-6)
    np.testing.assert_allclose(found, reference.features(cars, past), atol=2e-3)


def test_many_frames_at_once_are_forecast_as_each_alone(queue):
    tracks, learned = Tracks(queue), hetenv.Forecasting("learned")
    together, each = (
        learned(Histories(tracks, np.array([5, 800])), TIMES),
        [learned(tracks.at(f), TIMES) for f in (5, 800)],
    )
    np.testing.assert_allclose(together.positions, np.concatenate([one.positions for one in each], axis=2), atol=0.01)


def test_modes_keep_the_lane_or_change_it_and_nobody_reverses(queue):
    history = Tracks(queue).at(900)
    cars, (positions, covariances, weights) = history.vehicles, hetenv.Forecasting("learned")(history, TIMES)
    assert (positions[:, 0] == np.c_[cars.x, cars.y]).all() and np.allclose(weights.sum(axis=0), 1)
    assert (np.diff(positions[..., 0], axis=1) * cars.direction > -1e-3).all()
    assert np.median((positions[:, 20, :, 1] - cars.y) * cars.direction, axis=1) == pytest.approx(
        [0, 3.66, -3.66], abs=1
    )
    assert (np.diff(np.median(covariances[0, :, :, 0, 0], axis=1)) > 0).all()


def test_a_change_that_has_begun_is_foreseen_in_either_direction(tmp_path):
    table = traffic_files.steady([(45 * n, 3.66 * (n % 3), 20 + n % 2) for n in range(12)], 30)
    begun = ((pl.col("time") - 20) / 5).clip(0, 1)
    side = pl.col("id").replace_strict({4: 1, 7: -1}, default=0)
    table = table.with_columns(pl.col("y") + side * 3.66 * begun**2 * (3 - 2 * begun))
    history = Tracks(traffic_files.load(table, tmp_path, straighten=False)).at(213)
    assert hetenv.Forecasting("learned")(history, [5]).weights.argmax(axis=0).tolist() == [
        0,
        0,
        0,
        0,
        1,
        0,
        0,
        2,
        0,
        0,
        0,
        0,
    ]


def test_cars_that_are_parked_beside_traffic_stay(tmp_path):
    table = traffic_files.plain({"preset": "busy", "duration": 40, "lanes": 2, "oncoming": "none"})
    row = traffic_files.steady([(300 + 7 * n, -10, 0) for n in range(3)], 39).with_columns(pl.col("id") + 9000)
    history = Tracks(traffic_files.load(pl.concat([table, row], how="diagonal_relaxed"), tmp_path)).at(300)
    cars, forecast = history.vehicles, hetenv.Forecasting("learned")(history, [15])
    moved = np.abs(mean_positions(forecast)[0] - np.c_[cars.x, cars.y]).max(axis=1)
    assert (moved[np.abs(cars.vx) < 0.1] < 2).tolist() == [True] * 3 and np.sum(moved < 50) == 3


def test_in_a_uav_s_view_of_a_jam_it_halves_the_error_at_10_s_with_an_honest_spread(queue):
    """Also at the view's front, whose leaders are unseen. Without the vehicles' past it is still far better."""
    tracks, truth, learned, rows = Tracks(queue), queue.truth, hetenv.Forecasting("learned"), []
    for frame in range(200, 1890, 30):
        history, later = tracks.at(frame, (170, 470)), queue.truth_frames.rows(np.array([frame + 100]))
        _, now, then = np.intersect1d(history.vehicles.id, truth.id[later], return_indices=True)
        cars, forecast = history.vehicles, learned(history, [10])
        guesses = [mean_positions(each)[0, :, 0] for each in (forecast, learned(History(cars, history.style), [10]))]
        errors = np.array([*guesses, cars.x + 10 * cars.vx])[:, now] - truth.x[later[then]]
        front = ((cars.x - 320) * cars.direction > 100)[now]
        rows.append([*errors, np.sqrt(forecast.covariances[0, 0, now, 0, 0]), front])
    *errors, spread, front = np.concatenate(rows, axis=1)
    (ours, pastless, held), inside = np.sqrt(np.square(errors).mean(axis=1)), np.abs(errors[0]) < 1.645 * spread
    assert ours < 0.5 * held and ours < pastless < 0.6 * held
    assert 0.85 < inside.mean() < 0.96 and 0.8 < inside[front > 0].mean() < 0.97


def test_futures_stay_in_the_split_and_leave_out_who_could_have_left(tmp_path):
    recording = traffic_files.load(traffic_files.plain({"duration": 60, "lanes": 2, "oncoming": "none"}), tmp_path)
    data = examples(recording, "train", 5000)
    found, frame = (
        futures(recording, "train", data, LONG_HORIZONS),
        recording.seen_frames.of_rows()[data.rows[data.scored]],
    )
    np.testing.assert_array_equal(found[:5], np.stack([data.x, data.y], axis=-1))
    known, reach = np.isfinite(found[-1, :, 0]), (data.cars.x + (data.cars.vx + 5) * 15)[data.scored]
    assert frame[known].max() + 150 < recording.parts[0].span("train").stop <= frame.max() + 150
    assert reach[known].max() < recording.truth_frames.x_to.max() < reach.max()


def test_a_perceptron_learns_a_product_from_its_own_rows_alone():
    inputs = np.random.default_rng(0).normal(size=(80_000, 2)).astype(np.float32)
    product = inputs.prod(axis=1, keepdims=True)
    targets = np.r_[product[:70_000], product[70_000:] * np.nan]
    layers = train(inputs, np.arange(70_000), 1, lambda out, rows: out - targets[rows], Schedule((32, 16), 1200), 0)
    assert np.std(outputs_of(layers, inputs[70_000:]) - product[70_000:]) < 0.15


def test_scores_reach_15_s_and_across_the_road(queue, command, monkeypatch):
    monkeypatch.setattr("benchmarks.evaluation.forecasting._ROWS", 8000)
    short, long, across = (score_forecasts(queue, "all", **more) for more in ({}, {"horizon": 15}, {"across": True}))
    assert long.times == LONG_HORIZONS.tolist() and long.rmse["learned"][:5] == short.rmse["learned"]
    assert long.rmse["learned"][-1] < 0.5 * long.rmse["kalman"][-1] and 0.85 < long.coverage["learned"][-1] < 0.97
    assert across.rmse["learned"][-1] < across.rmse["constant-velocity"][-1] < 1
    assert lane_changes(np.array([0.9, 0.6, 0.4, 0.1]), np.array([1, 0, 1, 1]) > 0) == pytest.approx(
        (1 / 3, 1 / 2, -1.0533), 1e-3
    )
    printed = command("forecast", "--option", "duration=60", "--horizon", 15, "--across")
    assert "At 6 s" in printed and "Foreseen" in printed  # the test split lasts 8 s
    with pytest.raises(ValueError, match="from 5 to 15"):
        score_forecasts(queue, horizon=20)


def test_a_forecaster_whose_networks_do_not_belong_together_is_refused(tmp_path):
    stored = json.loads((models.SHIPPED / "forecaster.json").read_text())
    for expert in stored["experts"]:
        del expert["lanes"]
        (tmp_path / "forecaster.json").write_text(json.dumps(stored))
        with pytest.raises(ValueError, match="not a model"):
            models.load_forecaster(tmp_path)
