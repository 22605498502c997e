"""The built-in street scenes, which need no SUMO."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator

import hetenv
from hetenv.traffic.kinds import BICYCLE, BUS, CAR, PEDESTRIAN
from hetenv.traffic.samples import Samples, TrafficError
from hetenv.traffic.streets import held_out, pool_size, scenes, stored, walking


def random_run(seed, tracks=30):
    """Random walks of 1 to 40 samples, with stops."""
    rng = np.random.default_rng(seed)
    counts = np.r_[1, 2, 3, rng.integers(1, 40, tracks - 3)]
    ids = np.repeat(np.arange(tracks), counts)
    time = np.concatenate([rng.integers(50) + np.arange(count) for count in counts]) * stored.PERIOD
    x, y, turn = np.cumsum(rng.normal(0, 1, (3, len(ids))) * (rng.random(len(ids)) < 0.7), axis=1)
    kind, length, width = (column[ids] for column in (rng.integers(6, size=tracks), *rng.uniform(0.5, 12, (2, tracks))))
    return Samples("1", ids, time, x, y, length, width, kind=kind, heading=np.angle(np.exp(0.5j * turn)))


def test_stored_runs_come_back_within_their_rounding_and_follow_pchip_between_samples(tmp_path):
    runs = [random_run(seed) for seed in range(3)]
    stored.save(tmp_path / "runs.npz", runs, stored.Window(-500, -500, 500, 500))
    for number, dense in zip((2, 0), stored.load(tmp_path / "runs.npz", [2, 0]), strict=True):
        run = runs[number]
        for track in np.unique(run.id):
            given, got = run.take(np.flatnonzero(run.id == track)), dense.take(np.flatnonzero(dense.id == track))
            at_samples = got.take(np.arange(0, len(got.id), 5))
            assert at_samples.time == pytest.approx(given.time) and (at_samples.kind == given.kind).all()
            for name, error in (("x", 0.02), ("y", 0.02), ("length", 0.005), ("width", 0.005)):
                assert getattr(at_samples, name) == pytest.approx(getattr(given, name), abs=error + 1e-9)
            assert np.abs(np.angle(np.exp(1j * (at_samples.heading - given.heading)))).max() < 0.025
            if len(given.id) > 3:
                assert got.x[5:-5] == pytest.approx(PchipInterpolator(given.time, at_samples.x)(got.time[5:-5]))


def test_whoever_leaves_the_window_and_returns_is_a_new_road_user(tmp_path):
    x = np.array([0.0, 4, 8, 12, 16, 12, 8, 4])
    run = Samples("1", np.zeros(8, int), np.arange(8) / 2, x, 0 * x, 0 * x + 4, 0 * x + 2, kind=0 * x, heading=0 * x)
    stored.save(tmp_path / "run.npz", [run], stored.Window(-10, -10, 10, 10))
    dense = next(stored.load(tmp_path / "run.npz", [0]))
    assert [dense.x[dense.id == track].max() for track in np.unique(dense.id)] == pytest.approx([9.6, 9.6])


def test_another_version_of_the_stored_form_is_refused(tmp_path):
    np.savez(tmp_path / "run.npz", version=stored.VERSION + 1)
    with pytest.raises(TrafficError, match="version 2"):
        next(stored.load(tmp_path / "run.npz", [0]))


def test_walks_lose_their_skips_as_in_a_plain_version(monkeypatch):
    def followed(places):
        result = [places[0]]
        for place in places[1:]:
            step = place - result[-1]
            result.append(result[-1] + step * min(1, walking.TOP_SPEED * stored.PERIOD / max(abs(step), 1e-9)))
        return np.array(result)

    run = random_run(0)
    meandering = walking.natural_walks(run, stored.PERIOD, np.random.default_rng(0))
    monkeypatch.setattr(walking, "MEANDER", 0.0)
    walks = walking.natural_walks(run, stored.PERIOD, np.random.default_rng(0))
    assert 0.2 < np.abs(meandering.x - walks.x).max() <= 0.22
    for track in np.unique(run.id):
        rows = run.id == track
        places = (run.x + 1j * run.y)[rows]
        if run.kind[rows][0] == PEDESTRIAN:
            places = (followed(places) + followed(places[::-1])[::-1]) / 2
        assert (walks.x + 1j * walks.y)[rows] == pytest.approx(places)


def test_the_scenes_add_under_3_mb():
    assert sum(path.stat().st_size for path in stored.DATA.iterdir()) < 3e6


@pytest.mark.parametrize("name", scenes.SCENES)
def test_a_scene_is_steady_and_all_its_road_users_pass_through(name):
    recording = hetenv.load_traffic(name.title())
    (part,) = recording.parts
    assert recording.simulated and part.scene == "urban" and part.frames == 12001 and not recording.notes["repairs"]
    assert set(recording.kinds) == {CAR, BUS, BICYCLE, PEDESTRIAN}
    thirds = np.diff(recording.truth_frames.start)[:-1].reshape(3, -1).mean(axis=1)
    assert thirds.min() > 60 and thirds.max() < 125

    truth, frame = recording.truth, recording.truth_frames.of_rows()
    order = np.argsort(truth.id, kind="stable")
    ids, frame, places = truth.id[order].astype(int), frame[order], (truth.x + 1j * truth.y)[order]
    same = np.diff(ids) == 0
    speed, walks = np.abs(np.diff(places))[same] * 10, recording.kinds[ids[1:][same]] == PEDESTRIAN
    assert speed[walks].max() < 4 and speed.max() < 20 and np.bincount(ids).max() < 3600
    ends = (np.r_[True, ~same] & (frame > 0)) | (np.r_[~same, True] & (frame < part.frames - 1))
    assert np.maximum(abs(places.real), abs(places.imag))[ends].min() > scenes.SCENES[name].window.east - 2


def test_held_out_draws_follow_the_training_split_and_pickle_by_reference():
    whole, recording = hetenv.load_traffic("square"), held_out("square", [pool_size("square") - 1, 0])
    assert not (hetenv.cache.folder() / "arrays" / recording.key).exists() and not recording.seen.x.flags.writeable
    assert [(part.split, part.frames) for part in recording.parts] == [("train", 8400), ("test", 621), ("test", 621)]
    assert np.array_equal(recording.frames("train"), whole.frames("train"))
    rows = whole.truth_frames.start[8399]
    assert np.array_equal(recording.truth.x[:rows], whole.truth.x[:rows])
    assert len(pickled := pickle.dumps(recording)) < 10_000 and pickle.loads(pickled).key == recording.key != whole.key


@pytest.mark.parametrize("name", scenes.SCENES)
def test_the_pool_holds_different_runs_as_busy_as_the_recording(name):
    assert pool_size(name) == scenes.DRAWS
    rows = [len(run.id) / 621 for run in stored.load(scenes.path_of(name), range(1, scenes.DRAWS + 1, 3))]
    assert len(set(rows)) == len(rows)
    assert np.mean(rows) == pytest.approx(hetenv.load_traffic(name).parts[0].mean_count, rel=0.15)


@pytest.mark.parametrize("draws", [[], [-1], [3, 3], [scenes.DRAWS]])
def test_draws_outside_the_pool_are_refused(draws):
    with pytest.raises(ValueError, match="distinct numbers from 0"):
        held_out("square", draws)


def test_no_option_reaches_the_pool_and_none_of_sumo_is_loaded():
    with pytest.raises(ValueError, match="takes no options"):
        hetenv.load_traffic("square", draws=[0])
    with pytest.raises(FileNotFoundError, match="Did you mean 'crossroads'"):
        hetenv.load_traffic("crossroad")
    code = "import sys, hetenv; hetenv.load_traffic('square'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "hetenv.traffic.streets.stored" in modules and "hetenv.traffic.streets.programs" not in modules
