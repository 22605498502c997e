"""Styles against the simulator's true ones, and FVD fitted to one driver."""

import numpy as np
import pytest

import hetenv
from benchmarks.evaluation import styles as study
from hetenv.forecasting import styles
from hetenv.forecasting.trails import LAGS, Trails
from hetenv.traffic.car_following import Driver, acceleration


@pytest.fixture(scope="module")
def queue():
    return hetenv.load_traffic("stop-and-go", lanes=2, oncoming="none", duration=300)


def test_the_evidence_of_a_track_is_the_mean_of_its_windows_so_far(queue):
    each, means = (styles.windows(queue, evidence=evidence) for evidence in ("window", "track"))
    ids = queue.seen.id[each.row]
    for window in range(0, len(ids), 499):
        so_far = each.features[: window + 1][ids[: window + 1] == ids[window]]
        np.testing.assert_allclose(
            means.features[window], np.r_[np.log(so_far[:, :4] + 0.01).mean(axis=0), 0, 0], atol=1e-6
        )
        assert means.typical[window] == (len(so_far) >= 8)


def test_styles_that_are_fitted_to_simulated_traffic_are_mostly_the_true_ones(queue, monkeypatch):
    monkeypatch.setattr("hetenv.forecasting.fitting.calibration._GENERATIONS", 2)
    monkeypatch.setattr(study, "_FITTED", 3000)
    scores = study.score_styles(queue)
    assert scores.recovered["track"] > 0.8 > 0.55 > scores.recovered["commonest"]
    assert list(scores.rmse) == ["unified", "window", "track", "true", "online"]
    assert f"{scores.recovered['track']:.0%}" in study.described(scores)


def test_the_online_fit_explains_a_driver_s_own_accelerations():
    usual, own, states, (speed, spacing) = Driver(0.4, 0.5, 30, 25, 15), Driver(0.4, 0.6, 30, 23, 15), [], (12, 25)
    for step in range(2001):
        leader = 14 + 4 * np.sin(step / 200)
        states.append((20 - step / 100, 0, 0, speed, spacing, leader))
        speed, spacing = speed + acceleration(own, spacing, speed, leader) / 100, spacing + (leader - speed) / 100
    past = Trails(*np.array(states)[2000 - 10 * LAGS].T[:, None])
    fitted = Driver(*study.fitted_online(past, usual, 1, 100)[0])
    real, ours, plain = (
        np.array([acceleration(each, s, v, ahead) for *_, v, s, ahead in states[::20]]) for each in (own, fitted, usual)
    )
    assert np.linalg.norm(ours - real) < 0.2 * np.linalg.norm(plain - real)
    np.testing.assert_allclose(study.fitted_online(past, usual, 1e-4, 100)[0], usual, rtol=1e-4)
