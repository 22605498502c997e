import numpy as np
import pytest

import hetenv
from benchmarks.evaluation.forecasting import score_forecasts


@pytest.mark.parametrize(
    ("name", "options", "rows", "parts", "speed"),
    [
        ("portal25_bom_quoted_thousands_peachtree.csv", {}, 475, 2, 1.9),
        ("soda_api_lowercase_13col_us101.csv", {}, 1560, 1, 7.9),
        ("headerless18_comma_smoothed_i80.csv", {}, 424, 1, 5.2),
        ("tgsim_i294_l1_author_header.csv", {}, 200, 1, 28.9),
        ("i80_reconstructed_8col_motorcycles.csv", {"units": {"position": "m"}}, 200, 1, 16.7),
        ("damaged_wrong_metre_factor_us101.csv", {}, 161, 1, 3.8),
    ],
)
def test_layouts_that_read(data, name, options, rows, parts, speed):
    recording = hetenv.load_traffic(data / "layouts" / name, **options)
    assert (sum(part.rows for part in recording.parts), len(recording.parts)) == (rows, parts)
    assert recording.parts[0].mean_speed == pytest.approx(speed, abs=0.1)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("i80_reconstructed_8col_motorcycles.csv", "positions are in metres and speeds in feet per second"),
        ("damaged_excel_time_us101.csv", "rounded.*no frame column"),
        ("git_lfs_pointer_trajectories-0750am-0805am.csv", "Git LFS"),
    ],
)
def test_layouts_that_are_refused(data, name, cause):
    with pytest.raises(hetenv.TrafficError, match=cause):
        hetenv.load_traffic(data / "layouts" / name)


def test_tgsim_is_straight_and_its_stretch_moves(i294):
    assert [part.name for part in i294.parts] == ["1", "3", "7", "8", "9", "19", "20"]
    assert sum(part.vehicles for part in i294.parts) == 823
    assert all(15 < part.left_edge - part.right_edge < 19 and part.mean_width < 2 for part in i294.parts)
    frames, span = i294.truth_frames, i294.select(8).parts[0].span()
    assert np.median((frames.x_to - frames.x_from)[span]) == pytest.approx(700, abs=60)
    assert frames.x_from[span[-1]] - frames.x_from[span[0]] > 3500


def test_the_learned_forecaster_meets_its_targets(us101, i294):
    for recording in (us101, i294):
        scores = score_forecasts(recording)
        assert scores.rmse["learned"][-1] <= 0.615 * scores.rmse["constant-velocity"][-1]
        coverage = scores.coverage["learned"]
        assert 0.85 <= coverage[-1] <= 0.95 and 0.85 <= np.mean(coverage) <= 0.95


@pytest.mark.parametrize(
    ("name", "options", "kinds", "seconds", "speed"),
    [
        ("sdd/gates_video2.txt.gz", {"units": {"length": "0.037273m"}}, [0, 0, 0, 0, 67, 58], 300, 1.9),
        ("ucy/students03_obsmat.txt.gz", {}, [0, 0, 0, 0, 0, 428], 216, 0.6),
        ("sind/xian_Ped_smoothed_tracks.csv.gz", {}, [0, 0, 0, 0, 0, 16], 827, 1.5),
        ("songdo_5s.csv.gz", {}, [130, 10, 3, 1, 0, 0], 5, 6.1),
        ("songdo_5s.csv.gz", {"columns": {"x": "Longitude", "y": "Latitude"}}, [130, 10, 3, 1, 0, 0], 5, 6.1),
        ("pneuma_6_tracks.csv.gz", {}, [2, 0, 1, 3, 0, 0], 161, 4.5),
    ],
)
def test_urban_files_read_as_published(data, name, options, kinds, seconds, speed):
    recording = hetenv.load_traffic(data / "urban" / name, **options)
    (part,) = recording.parts
    assert part.scene == "urban" and np.bincount(recording.kinds, minlength=6).tolist() == kinds
    assert part.frames / 10 == pytest.approx(seconds, abs=1) and part.mean_speed == pytest.approx(speed, abs=0.15)
