"""The interface of forecasters: histories, checks, spreads, and `forecast=` in environments and planners."""

import copy
import functools
import pickle

import gymnasium as gym
import numpy as np
import polars as pl
import pytest

import hetenv
import planners
from benchmarks.evaluation.forecasting import score_forecasts
from hetenv import Forecast, Forecasting
from hetenv.core.entries import spans
from hetenv.forecasting import predictors
from hetenv.forecasting.history import Tracks
from tests import traffic_files
from tests.reference import forecasting as reference

SHORT = {"duration": 90}
TIMES = np.arange(44) / 2


def holding(history, times):
    past = np.stack([history.x, history.y], axis=-1)
    return past[-1] + np.nan_to_num(past[-1] - past[-2]) * 10 * times[:, None, None]


def parked(history, times):
    return holding(history, times * 0)


def make(**settings):
    return gym.make("hetenv/Inspection-v0", **{"traffic": SHORT} | settings)


def tracks_of(recording):
    return Tracks(recording, np.ones(len(recording.seen.x), np.float32))


@pytest.fixture
def history():
    return tracks_of(hetenv.load_traffic(SHORT)).at(400)


def test_a_history_holds_the_files_own_past(tmp_path):
    table = traffic_files.noisy(traffic_files.plain({"duration": 20}), 0.2)
    table = table.filter((pl.col("id") + (pl.col("time") * 10).round()) % 7 != 0)
    recording = traffic_files.load(table, tmp_path, straighten=False)
    frames = (table["time"] * 10).round().cast(int)
    for frame in (0, 12, 150):
        found, now = tracks_of(recording).at(frame), table.filter(frames == frame)
        ids = [
            now["id"][int(np.hypot(now["x"] - x, now["y"] - y).to_numpy().argmin())]
            for x, y in zip(found.x[-1], found.y[-1], strict=True)
        ]
        assert len(set(ids)) == len(now) > 10
        for name in "xy":
            samples = dict(zip(zip(table["id"], frames, strict=True), table[name], strict=True))
            np.testing.assert_allclose(getattr(found, name), reference.history(samples, ids, frame), atol=1e-3)


def test_slow_samples_move_on_between_their_times(tmp_path):
    table = traffic_files.plain({"duration": 20})
    slow = traffic_files.load(table.filter((pl.col("time") * 10).round() % 5 == 0), tmp_path)
    found = tracks_of(slow).at(103)
    assert np.isfinite(found.x[-1]).all() and np.isfinite(found.x).mean() > 0.9
    np.testing.assert_allclose(found.x[-1], found.vehicles.x, atol=1.0)
    assert np.nanmedian(np.abs(np.diff(found.x[-4:], axis=0) * 10 - found.vehicles.vx)) < 0.01


def test_an_environment_gives_the_history_of_its_present_observation_alone():
    env = make(observation="scene", position_noise=0.3, miss_rate=0.2).unwrapped
    first = env.reset(seed=0, options={"start_time": 20})[0]
    found = env.history(first)
    assert found.x.shape == (31, first["counts"][1]) and found.kind.shape == found.length.shape == (len(found),)
    assert np.isfinite(found.y[-1]).all() and 0.15 < np.isnan(found.y).mean() < 0.3
    assert np.nanstd(np.diff(found.y, axis=0)) == pytest.approx(0.3 * 2**0.5, rel=0.2)
    env.step([1, 0, 0])
    with pytest.raises(ValueError, match="only of its present observation"):
        env.history(first)
    with pytest.raises(ValueError, match="only the past"):
        found.earlier(-1)
    assert found.earlier(200).frame == 0 and found.earlier(201) is None


@pytest.mark.parametrize("name", predictors.NAMES[:-2])
def test_built_in_forecasters_answer_any_times(name, history):
    ahead = predictors.predictor(name)(history)
    positions, covariances, weights = Forecasting(name)(history, TIMES)
    plain = [[reference.at_time(history.vehicles, ahead, car, time) for car in range(len(history))] for time in TIMES]
    found = np.concatenate([positions[0], np.sqrt(covariances[0].diagonal(0, -2, -1))], axis=-1)
    np.testing.assert_allclose(found, plain, atol=1e-3)
    assert (weights == 1).all()


def test_a_forecaster_is_asked_only_within_its_horizon_and_then_continued(history):
    class Braking:
        horizon = 2.5

        def __call__(self, history, times):
            assert times.min() > 0 and times.max() <= 2.5
            return parked(history, times) + (10 * times - times**2)[:, None, None] * [1, 0]

    positions, covariances, _ = Forecasting(Braking)(history, TIMES[::-1])
    driven = np.where(TIMES <= 2.5, 10 * TIMES - TIMES**2, 18.75 + 6 * (TIMES - 2.5))
    np.testing.assert_allclose(positions[0, ::-1, 0, 0] - history.x[-1, 0], driven, atol=1e-2)
    assert (np.diff(covariances[0, ::-1, 0, 0, 0]) > 0).all()


def test_modes_and_tensors_are_taken(history):
    torch = pytest.importorskip("torch")

    def two_ways(history, times):
        modes = torch.tensor(np.array([holding(history, times), parked(history, times)]), requires_grad=True)
        return Forecast(modes, torch.eye(2).expand(len(times), len(history), 2, 2), torch.tensor([3.0, 1]))

    positions, covariances, weights = Forecasting(two_ways)(history, [1, 2])
    np.testing.assert_allclose(positions[0], holding(history, np.array([1, 2])), atol=1e-3)
    assert covariances.shape == (2, 2, len(history), 2, 2) and (covariances == np.eye(2)).all()
    assert (weights.T == [0.75, 0.25]).all() and {a.dtype.name for a in (positions, covariances, weights)} == {
        "float32"
    }


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: p[..., 0], "positions of the shape"),
        (lambda p: p.transpose(1, 0, 2), "positions of the shape"),
        (lambda p: p * np.nan, "returned NaN for road user 0 at 1 s"),
        (lambda p: p + 1e40, "finite positions"),
        (lambda p: None, "returned None"),
        (lambda p: (p, np.ones((*p.shape, 2))), "hetenv.Forecast"),
        (lambda p: Forecast(p, p), "covariances of the shape"),
        (lambda p: Forecast(p, np.full((*p.shape, 2), np.nan)), "finite covariances"),
        (lambda p: Forecast(p, np.tile([[1, 2], [2, 1]], (*p.shape[:2], 1, 1))), "positive semi-definite"),
        (lambda p: Forecast([p, p], weights=[1, 1, 1]), "weights of the shape"),
        (lambda p: Forecast([p, p], weights=[2, -1]), "at least 0"),
    ],
)
def test_a_wrong_answer_gets_one_sentence(spoil, cause, history):
    def mine(history, times):
        return spoil(holding(history, times))

    with pytest.raises(ValueError, match=f"^The forecaster mine must return .*{cause}"):
        Forecasting(mine)(history, [1, 2])


@pytest.mark.parametrize(
    ("spec", "cause"), [("lerned", "Did you mean 'learned'"), (3, "cannot be"), (lambda history: 0, "must take")]
)
def test_what_is_no_forecaster_is_refused(spec, cause):
    with pytest.raises(ValueError, match=cause):
        make(forecast=spec)


def test_the_estimated_spread_is_calibrated_and_scores_agree_with_ours(monkeypatch):
    def overconfident(history, times):
        return Forecast(holding(history, times), np.tile(1e-4 * np.eye(2), (len(times), len(history), 1, 1)))

    monkeypatch.setattr("benchmarks.evaluation.forecasting._ROWS", 15_000)
    scores = score_forecasts(hetenv.load_traffic({"duration": 300}), "all", None, [holding, parked, overconfident])
    assert scores.rmse["holding"] == pytest.approx(scores.rmse["constant-velocity"], abs=0.02)
    assert scores.rmse["parked"][-1] > 3 * scores.rmse["holding"][-1]
    for name in ("holding", "parked"):
        assert scores.coverage[name] == pytest.approx([0.9] * 5, abs=0.05)
    assert max(scores.coverage["overconfident"]) < 0.3


def test_the_estimated_spread_knows_no_future_and_no_other_episode(tmp_path):
    table = traffic_files.plain({"duration": 40})
    changed = table.with_columns(pl.col("x") + (pl.col("time") > 20.05) * 2)
    forecasting, answers = Forecasting(holding), []
    for name, version in (("a.csv", table), ("b.csv", changed)):
        tracks = tracks_of(traffic_files.load(version, tmp_path, name))
        forecasting.reset()
        answers.append([forecasting(tracks.at(frame), TIMES) for frame in (180, 185, 200)])
    np.testing.assert_equal(*answers)


def test_the_forecast_feeds_field_and_cover_and_nothing_else():
    def drifting(history, times):  # sideways as ours do
        positions = holding(history, times)
        positions[..., 1] = history.y[-1] + np.outer(1.5 * times / (1.5 + times), history.vehicles.vy)
        return positions

    envs = [make(forecast=spec) for spec in (None, "personalized-fvd", "constant-velocity", drifting, parked, "kalman")]
    default, named, ours, own, wrong, kalman = (env.reset(seed=1)[0] for env in envs)
    where = spans(envs[0].unwrapped.settings.entries())
    fed = np.r_[where["field"], where["cover"]]
    assert (default == named).all() and (np.delete(default, fed) == np.delete(wrong, fed)).all()
    assert np.abs(own - ours).max() < 0.01 and np.abs(own - wrong).max() > 0.1 and np.abs(kalman - ours).max() < 0.02
    assert np.abs(own - wrong)[where["field"]].max() > 0
    many = gym.make_vec("hetenv/Inspection-v0", 2, traffic=SHORT, forecast=parked)
    assert (many.reset(seed=1)[0][0] == wrong).all()
    fleets = (hetenv.parallel_env(uavs=2, traffic=SHORT, forecast=spec) for spec in (None, parked))
    assert not np.allclose(*(fleet.reset(seed=1)[0]["uav_1"] for fleet in fleets))
    action = np.array([1, 0, 0], np.float32)
    twins = [copy.deepcopy(envs[4]), pickle.loads(pickle.dumps(envs[4])), envs[4]]
    assert np.ptp([[twin.step(action)[0] for _ in range(6)] for twin in twins], axis=0).max() == 0


def shifted(path, history, times):
    with path.with_suffix(".calls").open("a") as calls:
        calls.write(".")
    return holding(history, times) + np.array([0, float(path.read_text())])


def test_a_users_table_is_made_once_and_never_stale(tmp_path):
    path, seen, calls = tmp_path / "shift", [], []
    for shift in ("0", "0", "4"):
        path.write_text(shift)
        seen.append(make(forecast=functools.partial(shifted, path)).reset(seed=1)[0])
        calls.append(path.with_suffix(".calls").stat().st_size)
    assert (seen[0] == seen[1]).all() and np.abs(seen[0] - seen[2]).max() > 0.1
    assert calls[0] >= 900 and calls[1] - calls[0] <= 16


def test_sampling_planners_take_a_forecaster():
    def flown(env, **settings):
        agent, observation = planners.make("risk-adaptive", env, **settings), env.reset(seed=1)[0]
        for _ in range(30):
            observation = env.step(agent.act(observation))[0]
        return observation["uav"].tolist()

    env = make(observation="scene")
    assert flown(env) == flown(env, forecast="personalized-fvd") != flown(env, forecast=parked)
    assert flown(env, forecast=holding) == pytest.approx(flown(env, forecast="constant-velocity"), abs=0.1)
    told = make(observation="scene", forecast=parked)
    assert flown(told) == flown(env, forecast=parked) and flown(told, forecast="personalized") == flown(env)


def test_each_planner_of_a_fleet_gets_its_own_history():
    asked = []

    def watching(history, times):
        asked.append(history.id.tolist())
        return holding(history, times)

    fleet = hetenv.parallel_env(uavs=3, traffic=SHORT, observation="scene")
    observations = fleet.reset(seed=0)[0]
    planners.make("risk-adaptive", fleet, forecast=watching).act(observations)
    assert asked == [one["vehicle_id"][: int(one["counts"][1])].tolist() for one in observations.values()]
