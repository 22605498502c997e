import pickle

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

import hetenv
from hetenv.traffic.presets import ONCOMING_SEED, PRESETS, HeldOutTraffic, SimulatedTraffic
from hetenv.traffic.recording import DT
from hetenv.traffic.simulation import simulate
from hetenv.traffic.sources import held_out_road


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"flow": 700, "bottleneck_speed": None},
        {"bottleneck_speed": 1, "lanes": 2},
        {"style_mix": (0, 0, 1), "flow": 3000, "seed": 5},
        PRESETS["stop-and-go"] | {"lanes": 2},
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
    "change",
    [
        {"seed": 1},
        {"style_mix": (1, 0, 0)},
        {"speed_limit": 20},
        {"length": 300},
        {"bottleneck_speed": 5},
        {"wave_period": 40},
        {"wave_depth": 0},
        {"damping": 2},
        {"headway_drift": 0.1},
    ],
)
def test_it_is_seeded_and_every_setting_counts(change):
    base, again, other = (simulate(SimulatedTraffic(duration=20, **extra))[0].x for extra in ({}, {}, change))
    assert np.array_equal(base, again) and not np.array_equal(base, other)


def test_the_true_styles_are_kept_apart_from_what_agents_are_told():
    recording = hetenv.load_traffic("light", duration=120, lanes=2, style_mix=(1, 0, 1))
    style = recording.simulated_styles[recording.truth.id.astype(int)]
    slow, fast = (np.abs(recording.truth.vx[style == each]).mean() for each in (0, 2))
    assert set(style) == {0, 2} and slow + 1 < fast and not len(recording.stated_styles)


def test_too_much_is_refused():
    with pytest.raises(ValueError, match="limit"):
        hetenv.load_traffic(length=50_000, duration=36_000)


def dips(recording):
    """Speeds averaged over 3 s, and the depths of their troughs, m/s."""
    truth = recording.truth
    order = np.argsort(truth.id, kind="stable")
    tracks = np.split(np.abs(truth.vx[order]), np.flatnonzero(np.diff(truth.id[order])) + 1)
    speeds = [uniform_filter1d(track, 30, mode="nearest") for track in tracks if len(track) >= 100]
    return np.concatenate(speeds), np.concatenate([find_peaks(-v, prominence=2)[1]["prominences"] for v in speeds])


@pytest.mark.parametrize(
    ("name", "ranges"), [("busy", [(16, 19), (2.6, 3.8), (4, 6)]), ("stop-and-go", [(7, 12), (4.8, 6), (9, 13.6)])]
)
def test_waves_are_about_as_deep_and_as_frequent_as_real_ones(name, ranges):
    speeds, depths = dips(hetenv.load_traffic(name, oncoming="none", duration=1800))
    for value, (low, high) in zip((np.median(speeds), depths.mean(), np.percentile(depths, 90)), ranges, strict=True):
        assert low <= value <= high
    assert len(speeds) * DT / len(depths) == pytest.approx(54, rel=0.2)


@pytest.mark.parametrize("name", ["light", "busy", "stop-and-go"])
def test_the_first_frames_of_draws_are_typical_of_long_ones(name):
    def mean_count(traffic):
        each = [simulate(traffic, draw)[0] for draw in range(len(traffic.each_draw()))]
        counts = [len(samples.id) * DT / traffic.duration for samples in each]
        return np.mean(counts), np.std(counts) / np.sqrt(len(counts))

    road = PRESETS[name] | {"lanes": 3, "length": 400, "oncoming": "none"}
    (short, error), (long, other_error) = (
        mean_count(SimulatedTraffic(**road, **size)) for size in ({"draws": 150, "duration": 1}, {"draws": 12})
    )
    assert short == pytest.approx(long, abs=3 * np.hypot(error, other_error))


def test_draws_are_parts_of_one_site_that_differ_and_do_not_depend_on_their_number():
    few, more = (hetenv.load_traffic("busy", draws=draws, duration=5, lanes=2) for draws in (3, 10))
    assert [part.split for part in more.parts] == ["train"] * 7 + ["test"] * 3
    assert more.site_of(more.parts[-1]) == more.parts and len({part.carriageways for part in more.parts}) == 1
    assert len({part.mean_speed for part in more.parts}) == 10
    assert np.array_equal(few.truth.x, more.truth.x[: len(few.truth.x)])
    assert more.notes["rows_in_file"] == sum(part.rows for part in more.parts)


def test_no_setting_reaches_the_seeds_of_held_out_draws():
    tiny = {"lanes": 1, "length": 100, "duration": 1, "draws": 2000}
    highest = max(draw.seed for draw in SimulatedTraffic(**tiny, seed=2**32).each_draw()) + ONCOMING_SEED
    seeds = [draw.seed for seed in (0, 1, 2**32) for draw in HeldOutTraffic(**tiny, seed=seed).each_draw()]
    assert min(seeds) > highest and len(set(seeds)) == len(seeds) and 8 * (max(seeds) + ONCOMING_SEED) < 2**63
    with pytest.raises(ValueError, match="map_draws"):
        hetenv.load_traffic("light", map_draws=2)
    recording = held_out_road("light", draws=2, map_draws=1, duration=5)
    assert [part.split for part in recording.parts] == ["train", "test", "test"]
    assert pickle.loads(pickle.dumps(recording)).checksum == recording.checksum
