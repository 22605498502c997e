import json

import numpy as np
import polars as pl
import pytest
from scipy import linalg, stats

import hetenv
from benchmarks.evaluation.forecasting import score_forecasts
from hetenv.forecasting.forecast import Forecast, mean_positions
from hetenv.forecasting.history import EVERYWHERE, Tracks
from hetenv.forecasting.modes import KNOTS, Modes, region_levels
from hetenv.forecasting.perception import perceive
from hetenv.forecasting.urban import fitting
from hetenv.forecasting.urban.motion import Motion, motion_of
from tests.reference import urban_forecasts as reference

TIMES = np.array([0, 0.5, 5, 15, 20])


def corner(path, turn=1.0, shift=0j, side=1j, seed=0):
    """Every 2 s somebody walks 20 m along x, and most then turn to one `side`. Every fifth waits on the way."""
    rng, tables = np.random.default_rng(seed), []
    for user in range(90):
        time = np.arange(0, 30, 0.2)[rng.random(150) > 0.05]
        walked = rng.uniform(1.1, 1.6) * (time - (user % 5 == 0) * np.clip(time - 5, 0, rng.uniform(4, 9)))
        points = (
            np.minimum(walked, 20)
            + np.maximum(walked - 20, 0) * (side if user % 4 else 1)
            + rng.normal(0, 0.5) * (1 + 1j)
        )
        points = (points + rng.normal(0, 0.03, (len(time), 2)) @ [1, 1j]) * turn + shift
        tables.append(
            pl.DataFrame({"id": user, "time": (time + 2 * user).round(1), "x": points.real, "y": points.imag})
        )
    pl.concat(tables).with_columns(kind=pl.lit("pedestrian")).write_csv(path)
    return hetenv.load_traffic(path)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return corner(tmp_path_factory.mktemp("scene") / "corner.csv")


@pytest.fixture(scope="module")
def site(scene):
    return fitting.fit_site(fitting.lessons_of(scene, scene.parts[0]))


@pytest.fixture
def fitted(scene, command):
    printed = command("fit", "--traffic", scene.notes["files"][0])
    assert "pedestrian 30." in printed or "pedestrian 29." in printed
    return "model"


def test_motion_is_a_weighted_line_through_the_samples_so_far(scene):
    history, given = Tracks(scene).at(1500), scene.detections
    found, starts = motion_of(history), np.flatnonzero(given.first)
    for user, track in enumerate(history.id):
        rows = slice(starts[track], starts[track] + 150)
        time, points = given.time[rows], given.x[rows].astype(float) + 1j * given.y[rows]
        past = (time < 150.001) & (np.cumsum(given.first[rows]) == 1)
        if past.sum() > 2:
            noise, position, velocity = reference.motion(time[past], points[past])
            expected = [noise, position + velocity * (150 - time[past][-1]), velocity]
            np.testing.assert_allclose([found.noise[user], found.position[user], found.velocity[user]], expected, 1e-5)


def test_the_mean_is_that_of_a_plain_search_for_analogues(scene, site):
    motion, grid = motion_of(Tracks(scene).at(1700)), site.grid
    means = mean_positions(site(motion).at(KNOTS)) @ [1, 1j]
    for user, row in enumerate(zip(*motion, strict=True)):
        place = (motion.position[user] - grid.origin) * grid.per_metre
        cell = (int(place.imag) * grid.side + int(place.real)) * 3 + 2
        listed = grid.points[grid.start[cell] : grid.start[cell + 1]]
        np.testing.assert_allclose(means[:, user], reference.mean_course(site, Motion(*row), listed), atol=1e-3)
        assert np.abs(site.paths.position[listed] - motion.position[user]).min(initial=9) < 1.5 or len(listed) < 48


def test_a_fork_gives_a_mode_to_each_branch_and_goes_on_past_the_border(scene, site):
    motion = fitting.lessons_of(scene, scene.parts[0], "test").motion
    forecast = site(motion.take(np.abs(motion.position - 17) < 1)).at(np.array([10.0, 40.0]))
    (x, y), weights = forecast.positions[:, 0].transpose(2, 0, 1), forecast.weights
    shares = [(weights * branch).sum(axis=0).mean() for branch in ((y > 6) & (x < 23), (abs(y) < 2) & (x > 26))]
    assert 0.5 < shares[0] < 0.75 and 0.2 < shares[1] < 0.4  # 3 to 1, less the wide mode; the own course is straight
    assert weights.sum(axis=0) == pytest.approx(1) and forecast.positions[:, 1].max(axis=(0, 2)).min() > 40


def test_a_turned_and_shifted_scene_gives_the_same_forecast(scene, site, tmp_path):
    turn, shift = np.exp(2j), 300 - 70j
    other = corner(tmp_path / "turned.csv", turn, shift)
    matrix = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
    histories = [Tracks(each).at(1700) for each in (scene, other)]
    here, there = (motion_of(history).take(np.argsort(history.id)) for history in histories)
    turned = fitting.fit_site(fitting.lessons_of(other, other.parts[0]))
    for first, second, slack in ((fitting.UNFITTED, fitting.UNFITTED, 0.01), (site, turned, 0.3)):
        a, b = (
            mean_positions(first(here).at(TIMES[:3])) @ [1, 1j],
            mean_positions(second(there).at(TIMES[:3])) @ [1, 1j],
        )
        np.testing.assert_allclose((a - a[0]) * turn, b - b[0], atol=slack)
    a, b = (fitting.UNFITTED(motion).at(TIMES).covariances for motion in (here, there))
    np.testing.assert_allclose(matrix @ a @ matrix.T, b, rtol=0.01, atol=0.01)


def test_modes_between_and_beyond_the_knots():
    rng = np.random.default_rng(0)
    centres, factors = rng.normal(size=(2, len(KNOTS), 3, 2)), rng.normal(size=(2, len(KNOTS), 3, 2, 2))
    roots = linalg.sqrtm(factors @ factors.swapaxes(-1, -2))
    spreads = np.stack([roots[..., 0, 0], roots[..., 0, 1], roots[..., 1, 1]], axis=2)
    found = Modes(centres.astype(np.float32), spreads.astype(np.float32), np.ones((2, 3))).at(np.array([0, 6.5, 21]))
    positions = [centres[:, 0], 0.75 * centres[:, 6] + 0.25 * centres[:, 7], 3 * centres[:, -1] - 2 * centres[:, -2]]
    root = np.stack([roots[:, 0], 0.75 * roots[:, 6] + 0.25 * roots[:, 7], 1.4 * roots[:, -1]], axis=1)
    np.testing.assert_allclose(found.positions, np.stack(positions, axis=1), atol=1e-5)
    np.testing.assert_allclose(found.covariances, root @ root, atol=1e-4)


def test_region_levels_agree_with_sampling():
    rng = np.random.default_rng(1)
    modes = [
        stats.multivariate_normal(*each) for each in (([0, 0], [[1, 0.8], [0.8, 1]]), ([4, 1], [[0.3, 0], [0, 5]]))
    ]
    drawn = rng.permutation(np.r_[modes[0].rvs(7000, rng), modes[1].rvs(3000, rng)])
    density = 0.7 * modes[0].pdf(drawn) + 0.3 * modes[1].pdf(drawn)
    arrays = (np.array([m.mean for m in modes])[:, None, None], np.array([m.cov for m in modes])[:, None, None])
    forecast = Forecast(
        *(array.repeat(2000, axis=2) for array in arrays), np.array([[0.7], [0.3]]).repeat(2000, axis=1)
    )
    levels = region_levels(forecast, drawn[None, :2000])[0]
    np.testing.assert_allclose(levels, (density > density[:2000, None]).mean(axis=1), atol=0.04)
    assert (levels <= 0.9).mean() == pytest.approx(0.9, abs=0.015)


def test_fitted_paths_help_and_all_regions_hold(scene, fitted, command):
    def holding(history, times):
        cars = history.vehicles
        return np.c_[cars.x, cars.y] + np.c_[cars.vx, cars.vy] * times[:, None, None]

    plain, scores = score_forecasts(scene), score_forecasts(scene, model=fitted, forecasters={"own": holding})
    assert list(scores.rmse) == ["constant-velocity", "learned", "kalman", "own"]
    assert scores.rmse["learned"][-1] < 0.8 * scores.rmse["kalman"][-1]
    assert plain.rmse["learned"][-1] < 1.03 * scores.rmse["kalman"][-1] < 1.03 * scores.rmse["constant-velocity"][-1]
    np.testing.assert_allclose(scores.rmse["own"], scores.rmse["constant-velocity"], atol=1e-3)
    assert all(0.83 < scores.coverage[name][-1] < 0.96 for name in ("learned", "own"))
    printed = command("forecast", "--traffic", scene.notes["files"][0], "--model", fitted)
    assert "in the plane" in printed and f"{scores.rmse['learned'][-1]:.2f}" in printed and "per minute" in printed


def test_another_sites_paths_are_set_aside_with_a_warning(fitted, tmp_path):
    history = Tracks(corner(tmp_path / "mirrored.csv", side=-1j, seed=1)).at(1700)
    with pytest.warns(UserWarning, match="another site"):
        forecast = hetenv.Forecasting("learned", fitted)(history, TIMES)
    np.testing.assert_array_equal(forecast.positions, hetenv.Forecasting("learned")(history, TIMES).positions)


def test_scenes_of_one_site_are_joined(scene, tmp_path):
    scenes = [scene, corner(tmp_path / "again.csv", seed=1), corner(tmp_path / "mirrored.csv", side=-1j, seed=2)]
    lessons = [fitting.lessons_of(each, each.parts[0]) for each in scenes]
    sizes = [len(each.last) for each in lessons]
    assert [len(site.last) for site in fitting.by_site(lessons)] == [sizes[0] + sizes[1], sizes[2]]
    assert lessons[0].time.max() < 0.7 * scene.parts[0].frames / 10
    assert np.isnan(lessons[0].future[5, lessons[0].time > lessons[0].time.max() - 4.5]).all()


@pytest.mark.parametrize("damage", [{"points": [1]}, {"tuning": [0, 1, 1]}, {"x": None}, {"own": [[1.0]]}])
def test_damaged_paths_are_refused(damage, fitted, tmp_path):
    stored = json.loads((path := tmp_path / fitted / "paths.json").read_text())
    path.write_text(json.dumps(stored | {"sites": [stored["sites"][0] | damage]}))
    with pytest.raises(ValueError, match="not a model that this hetenv can read"):
        hetenv.Forecasting("learned", fitted)


def test_a_scene_is_perceived_at_constant_velocity_and_observed_in_any_rows(scene):
    style, forecast = perceive(scene, None, (2.0,))
    assert (style == 1).all()
    np.testing.assert_allclose(forecast.y[1], scene.seen.y + 2 * scene.seen.vy, atol=1e-4)
    tracks = Tracks(scene, style)
    whole = tracks.at(900)
    some = tracks.observed(whole.vehicles.id[::3], whole.vehicles.x[::3], 900, EVERYWHERE)
    for name in ("personalized-fvd", "kalman", "learned"):
        a, b = (hetenv.Forecasting(name)(history, TIMES).positions for history in (whole, some))
        np.testing.assert_array_equal(a[:, :, ::3], b)
    with pytest.raises(ValueError, match="present observation"):
        tracks.observed(whole.vehicles.id[:1] + 80, whole.vehicles.x[:1], 900, EVERYWHERE)
