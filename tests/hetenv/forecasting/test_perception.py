import json

import numpy as np
import polars as pl
import pytest

import hetenv
from hetenv.forecasting import models, predictors, styles
from hetenv.forecasting.examples import examples
from hetenv.forecasting.fitting import calibration, clusters
from hetenv.forecasting.fitting.forecaster import trusted_share
from hetenv.forecasting.fvd import roll_out, steps_of
from hetenv.forecasting.history import Histories, Tracks
from hetenv.forecasting.learned import HORIZONS
from hetenv.traffic.car_following import Driver
from hetenv.traffic.recording import Vehicles
from tests import traffic_files
from tests.reference import traffic as reference

DRIVERS = models.driver_table(
    Driver(0.31, 0.18, 28, 25, 15), Driver(0.4, 0.27, 30, 22, 12), Driver(0.53, 0.33, 33, 20, 10)
)


@pytest.fixture(scope="module")
def recording():
    return hetenv.load_traffic(traffic_files.SHORT)


@pytest.mark.parametrize("rows", [slice(0, 0), slice(5, 60), slice(1000, 2300)])
def test_rollouts_agree_with_the_equations(recording, rows):
    cars = Vehicles(*np.ascontiguousarray(recording.arrays["seen"][:, 20_000:][:, rows]))
    style, steps = (cars.id % 3).astype(np.float32), np.array([0, 7, 50])
    np.testing.assert_allclose(
        roll_out(cars, style, DRIVERS, steps).x, reference.roll_out(cars, style, DRIVERS, steps), atol=0.02
    )


def test_leaders_and_style_features_agree_with_their_definitions(recording):
    seen, rows = recording.seen, recording.seen_frames.rows(np.array([700]))
    np.testing.assert_allclose(seen.spacing[rows], reference.spacings(seen, rows), atol=1e-3)
    found = styles.windows(recording)
    for window in range(0, len(found.row), 997):
        own = np.flatnonzero(seen.id == seen.id[found.row[window]])
        expected = reference.style_features(seen, own[own <= found.row[window]][-30:])
        np.testing.assert_allclose(found.features[window], expected, atol=2e-3)


def test_the_stored_trees_answer_as_lightgbm_does_and_clusters_are_ordered():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=900)
    features = random.normal(np.outer(truth, [4, 4, 4, 4, -4, 4]))
    labels = clusters.cluster(features, 0).labels
    assert (labels == truth).mean() > 0.99
    booster, fresh = clusters.train_classifier(features, labels, 0), random.normal(3, 5, (200, 6))
    np.testing.assert_allclose(
        styles.probabilities(clusters.as_forest(booster), fresh), booster.predict(fresh), atol=1e-9
    )


def test_new_vehicles_are_standard_until_they_have_a_past(recording):
    style = styles.identify(recording, models.load_drivers().forest)
    assert set(style[: recording.seen_frames.start[30]]) == {1} and set(style) == {0, 1, 2}


def test_calibration_recovers_known_drivers(recording):
    data, known = examples(recording, "train", 1500), Driver(0.3, 0.5, 30, 25, 15)
    style = np.zeros(len(data.rows), np.float32)
    made = roll_out(data.cars, style, models.driver_table(known), steps_of(HORIZONS)).x[:, data.scored]
    fitted = calibration.calibrate_unified([(data._replace(x=made), style)], "rollout", 0)
    errors = [
        calibration.squared_errors(data._replace(x=made), style, table, "rollout").mean()
        for table in (models.driver_table(fitted), models.load_drivers().unified)
    ]
    assert errors[0] < 0.02 * errors[1] and (fitted.alpha, fitted.kappa) == pytest.approx((0.3, 0.5), abs=0.15)


@pytest.mark.parametrize(("rate", "noise"), [(10, 0), (2, 0), (10, 0.3), (5, 0.1)])
def test_no_predictor_reads_the_future(rate, noise, tmp_path):
    table = traffic_files.plain({"duration": 40}).filter((pl.col("time") * 10).round() % (10 // rate) == 0)
    table, later = traffic_files.noisy(table, noise), pl.col("time") > 20.2
    changed = table.filter(~later | (pl.col("id") % 3 > 0)).with_columns(pl.col("x", "length") + later * 3)
    forecasts = []
    for name, version in (("a.csv", table), ("b.csv", changed)):
        recording = traffic_files.load(version, tmp_path, name)
        past = Histories(Tracks(recording, styles.identify(recording, models.load_drivers().forest)), np.arange(202))
        forecasts.append([past.vehicles, past.style, *(predictors.predictor(p)(past) for p in predictors.NAMES[:-1])])
    np.testing.assert_equal(*forecasts)


def test_models_round_trip_and_damage_is_refused(tmp_path):
    drivers, forecaster = models.load_drivers(), models.load_forecaster()
    models.save_drivers(tmp_path, drivers, {})
    models.save_forecaster(tmp_path, forecaster, {})
    assert models.load_drivers(tmp_path).checksum == drivers.checksum
    np.testing.assert_equal(models.load_forecaster(tmp_path), forecaster)
    stored = json.loads((tmp_path / "drivers.json").read_text())
    looping = {**stored["forest"], "left": [0] * len(stored["forest"]["left"])}
    for change, cause in (
        ({"version": 3}, "upgrade"),
        ({"forest": looping}, "damaged"),
        ({"fvd": {}}, "not a model"),
        ({"evidence": 1}, "evidence"),
    ):
        (tmp_path / "drivers.json").write_text(json.dumps(stored | change))
        with pytest.raises(ValueError, match=cause):
            models.load_drivers(tmp_path)


def test_a_correction_is_trusted_as_far_as_it_proves_right():
    real, noise = np.random.default_rng(0).normal(size=(2, 20_000, 1))
    predicted = np.hstack([real, real + noise, noise, -real])
    assert trusted_share(predicted, real) == pytest.approx([1, 0.5 / 0.85, 0, 0], abs=0.02)
