import numpy as np
import pytest

from hetenv.aircraft.fall import fall_table
from hetenv.aircraft.limits import Aircraft
from hetenv.aircraft.motion import BODY, FENCE, follow
from tests.reference import falls


@pytest.mark.parametrize(("height", "throw", "speed"), [(50, 38.3, 26.2), (90, 47.9, 29.3), (120, 52.6, 30.4)])
def test_falls_agree_with_the_casex_toolbox(height, throw, speed):
    table = fall_table(Aircraft(mass=6, frontal_area=0.12, drag_spread=0), 0.0, 3.0, 50.0, 120.0)
    hit = table.footprint((0, 0, height), (14, 0, 0))
    assert (hit.x, hit.speed) == pytest.approx((throw, speed), rel=0.07)


@pytest.mark.parametrize("seed", range(3))
def test_the_table_has_the_mean_and_covariance_of_real_falls(seed):
    random = np.random.default_rng(seed)
    place = (5.0, -3.0, random.uniform(50, 120))
    velocity, wind = tuple(random.uniform([-11, -11, -3], [11, 11, 3])), tuple(random.uniform(-2, 2, 2))
    landed = falls.land(Aircraft(), place, velocity, wind, 2.0, 20_000)
    h = fall_table(Aircraft(), 2.0, 3.0, 50.0, 120.0).footprint(place, velocity, wind)
    covariance = np.array([[h.xx, h.xy, h.xt], [h.xy, h.yy, h.yt], [h.xt, h.yt, h.tt]])
    np.testing.assert_allclose([h.x, h.y, h.time], landed.mean(axis=1), atol=0.15)
    scale = np.outer(landed.std(axis=1), landed.std(axis=1))
    np.testing.assert_allclose(covariance / scale, np.corrcoef(landed), atol=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_no_command_breaks_the_limits_or_crosses_the_fence(seed):
    random, limits = np.random.default_rng(seed), Aircraft().limits
    body = np.rec.array([(50, 0, 90, *[0] * 6, 0, 100, -9, 9, 50, 120)], np.dtype(BODY + FENCE))[0]
    for _ in range(25):
        command = tuple(random.choice([-30.0, 0.0, 30.0], 3))
        for _ in range(random.integers(1, 150)):
            before = np.array([body.x, body.y, body.z])
            follow(body, command, limits, 0.1)
            assert np.hypot(body.vx, body.vy) <= 16 + 1e-6 and abs(body.vz) <= 3 + 1e-9
            assert np.hypot(body.ax, body.ay) <= 3 + 1e-6 and abs(body.az) <= 3 + 1e-6
            assert 0 <= body.x <= 100 and -9 <= body.y <= 9 and 50 <= body.z <= 120
            np.testing.assert_allclose(
                [body.x, body.y, body.z], before + 0.1 * np.array([body.vx, body.vy, body.vz]), atol=1e-9
            )


def test_pushing_at_the_fence_leaves_no_outward_velocity():
    body = np.rec.array([(50, 0, 90, *[0] * 6, 0, 100, -9, 9, 50, 120)], np.dtype(BODY + FENCE))[0]
    refused = [follow(body, (0.0, 16.0, 0.0), Aircraft().limits, 0.1) for _ in range(80)]
    assert (body.y, body.vy, refused[-1]) == pytest.approx((9, 0, 16), abs=1e-6)
