import numpy as np
import pytest

import hetenv
from hetenv.traffic.presets import SimulatedTraffic
from hetenv.traffic.simulation import simulate


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"flow": 700, "bottleneck_speed": None},
        {"bottleneck_speed": 1, "lanes": 2},
        {"style_mix": (0, 0, 1), "flow": 3000, "seed": 5},
    ],
)
def test_vehicles_change_lanes_and_never_overlap_or_reverse(settings):
    recording = hetenv.load_traffic(duration=300, **settings)
    truth, frame = recording.truth, recording.truth_frames.of_rows()
    for apart in range(1, 25):
        a, b = slice(None, -apart), slice(apart, None)
        along = truth.x[b] - truth.x[a] < (truth.length[a] + truth.length[b]) / 2
        assert not (
            along & (np.abs(truth.y[b] - truth.y[a]) < (truth.width[a] + truth.width[b]) / 2) & (frame[a] == frame[b])
        ).any()
    assert (truth.vx * np.where(truth.y > 1.5, -1, 1)).min() >= 0 and (
        np.abs(truth.vy).max() > 1 or settings.get("bottleneck_speed") == 1
    )
    assert recording.simulated and "simulated" in recording.label


def test_the_congested_preset_has_the_scale_of_us101():
    part = hetenv.load_traffic("congested", oncoming="none").parts[0]
    assert (part.mean_count, part.mean_speed, part.left_edge - part.right_edge) == pytest.approx(
        (125, 11, 18.3), rel=0.08
    )


def test_free_traffic_has_the_flow_that_was_asked_for():
    part = hetenv.load_traffic("light", flow=500, lanes=3, duration=1800).parts[0]
    assert part.vehicles == pytest.approx(2 * 750, rel=0.12)


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"style_mix": (1, 0, 0)}, {"speed_limit": 20}, {"length": 300}, {"bottleneck_speed": 5}]
)
def test_it_is_seeded_and_every_setting_counts(change):
    base, again, other = (simulate(SimulatedTraffic(duration=20, **extra))[0].x for extra in ({}, {}, change))
    assert np.array_equal(base, again) and not np.array_equal(base, other)


def test_too_much_is_refused():
    with pytest.raises(ValueError, match="limit"):
        hetenv.load_traffic(length=50_000, duration=36_000)
