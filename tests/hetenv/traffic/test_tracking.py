import numpy as np
import polars as pl
import pytest

import hetenv
from hetenv.traffic import kinematics, tracking
from tests import traffic_files
from tests.reference import tracking as reference

TIME = np.arange(400)[:, None] / 10


def waves(users=30):
    """Positions and velocities of the shape (steps, road users), at 10 Hz."""
    phase = 0.5 * TIME + np.arange(users)
    return 15 * TIME + 4 * np.sin(phase), 15 + 2 * np.cos(phase)


def rms(error):
    return np.sqrt(np.nanmean(error**2))


def test_the_filter_agrees_with_its_matrices():
    random = np.random.default_rng(0)
    time = np.cumsum(random.uniform(0.1, 0.6, 80))
    position, track = 9 * time + random.normal(0, 0.3, 80), np.repeat(np.arange(2, dtype=np.int32), 40)
    found = tracking.kalman(track, time, position, tracking.Model(np.full(80, 0.3), np.full(80, 0.8), 1.5))
    for own in (track == 0, track == 1):
        expected = reference.kalman(time[own], position[own], 0.3, 0.8, 1.5, 70.0)
        np.testing.assert_allclose(np.array(found[:3]).T[own][1:], expected[1:], atol=1e-7)
    noise = tracking.follow(track[:40], time[:40], 30 * position[:40]).noise
    assert noise[:4] == pytest.approx([0, 0, 0, reference.first_noise(time, 30 * position)], rel=1e-3)

    rates = kinematics.backward_rate(track, time, position, 0.01).astype(float)
    means = kinematics.backward_mean(track, time, rates, 1.0)
    np.testing.assert_allclose(means, kinematics.backward_rate(track, time, position, 1.0), atol=1e-4)


def test_without_noise_it_gives_the_differences():
    x = waves()[0]
    found = tracking.follow_steps(x)
    np.testing.assert_allclose(found.position, x, atol=1e-9)
    np.testing.assert_allclose(found.velocity[1:], np.diff(x, axis=0) * 10, atol=1e-6)
    np.testing.assert_allclose(found.acceleration[2:], np.diff(x, 2, axis=0) * 100, atol=1e-4)


@pytest.mark.parametrize(("noise", "every"), [(0.03, 1), (0.3, 1), (1.0, 1), (0.1, 2), (0.3, 5)])
def test_it_finds_the_noise_and_beats_differences(noise, every):
    (x, vx), random = (array[::every] for array in waves()), np.random.default_rng(1)
    given = np.where(random.random(x.shape) < 0.1, np.nan, x + random.normal(0, noise, x.shape))
    found, settled = tracking.follow_steps(given, every / 10), slice(20 // every, None)
    assert (np.isnan(found.position) == np.isnan(given)).all()
    assert np.nanmedian(found.noise) == pytest.approx(noise, rel=0.1)
    assert rms((found.position - x)[settled]) < 0.9 * noise
    assert rms((found.velocity - vx)[settled]) < 0.7 * rms(np.diff(given, axis=0) * 10 / every - vx[1:])
    assert 0.5 < rms((found.velocity - vx)[settled] / found.velocity_sd[settled]) < 1.5


def test_it_follows_the_one_vehicle_that_brakes_and_noise_that_begins_late():
    braking = np.clip(TIME - 30, 0, 5) * (np.arange(60) == 0)
    vx = 20 - 4 * braking
    x, noise = np.cumsum(vx, axis=0) / 10, np.random.default_rng(2).normal(0, 0.2, vx.shape)
    error = tracking.follow_steps(x + noise).velocity - vx
    assert np.abs(error[100:, 0]).max() < 3 and np.abs(error[370:, 0]).max() < 0.7 and rms(error[100:, 1:]) < 0.15
    x, vx = waves()
    assert rms((tracking.follow_steps(x + noise[:, :30] * (TIME > 20)).velocity - vx)[230:]) < 0.6


def test_no_later_step_changes_an_earlier_one():
    random = np.random.default_rng(3)
    x = waves()[0] + random.normal(0, 0.3, (400, 30))
    x[random.random(x.shape) < 0.2] = np.nan
    whole = np.array(tracking.follow_steps(x))
    for steps in (0, 1, 4, 57, 399):
        np.testing.assert_array_equal(tracking.follow_steps(x[:steps]), whole[:, :steps])


def test_bad_shapes_and_times_are_refused():
    with pytest.raises(ValueError, match="steps, road users"):
        tracking.follow_steps(np.zeros(5))
    with pytest.raises(ValueError, match="at least 0"):
        tracking.follow(np.zeros(2, np.int32), np.array([-1.0, 0]), np.zeros(2))


def test_built_in_traffic_is_not_filtered():
    recording = hetenv.load_traffic(traffic_files.SHORT)
    for name in ("x", "y"):
        seen = getattr(recording.seen, name)[recording.by_vehicle]
        np.testing.assert_array_equal(seen, getattr(recording.detections, name))


def test_noisy_spacings_are_filtered_and_standing_vehicles_keep_their_direction(tmp_path):
    table = traffic_files.steady([(50 * n, 0, 10) for n in range(8)] + [(40 * n, 3.5, 0) for n in range(8)], 40)
    table = traffic_files.noisy(table.with_columns(spacing=pl.lit(25.0)), 0.3, ("x", "y", "spacing"))
    recording = traffic_files.load(table, tmp_path)
    seen, late = recording.seen, recording.seen_frames.of_rows() > 100
    assert rms(seen.spacing[late] - 25) < 0.15 and rms((seen.leader_speed - 10 * (np.abs(seen.vx) > 5))[late]) < 0.3
    assert (seen.direction[late] == 1).all() and np.isfinite(recording.arrays["seen"]).all()


def test_noise_is_not_taken_for_a_wrong_unit_of_speed(tmp_path):
    table = traffic_files.steady([(20 * n, 0, 4) for n in range(8)], 10, 25).with_columns(speed=pl.lit(4.0))
    seen = traffic_files.load(traffic_files.noisy(table, 0.3), tmp_path).seen
    assert np.median(seen.vx) == pytest.approx(4, abs=0.1)


def test_noise_that_drifts_is_not_taken_for_motion():
    noise = np.random.default_rng(4).normal(0, 0.06, (400, 60))
    for step in range(1, 400):
        noise[step] += 0.8 * noise[step - 1]
    assert rms(tracking.follow_steps(20 * TIME + noise).velocity[100:] - 20) < 0.08
