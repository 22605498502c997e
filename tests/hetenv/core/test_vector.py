import copy
import functools
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from tests import traffic_files
from tests.hetenv.test_contract import small_ground
from tests.traffic_files import SHORT

ID = "hetenv/Inspection-v0"


def actions(steps, count):
    pace = np.linspace(0.6, 1, count)[:, None] * [1, 0, 0]  # so that episodes end at different times, and both ways
    return (pace + np.random.default_rng(0).uniform(-0.1, 0.1, (steps, count, 3))).astype(np.float32)


def assert_equal(first, second):
    if isinstance(first, dict | tuple) or getattr(first, "dtype", None) == np.dtype(object):
        assert len(first) == len(second)
        for key in first if isinstance(first, dict) else range(len(first)):
            assert_equal(first[key], second[key])
    else:
        assert np.array_equal(first, second) and np.asarray(first).dtype == np.asarray(second).dtype


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(
    ("env_id", "observation", "threads"),
    [
        (ID, "vector", 1),
        (ID, "vector", 3),
        (ID, "scene", 2),
        (ID, "grid", 1),
        ("hetenv/Delivery-v0", "vector", 1),
        ("hetenv/Emergency-v0", "vector", 2),
        ("hetenv/Drop-v0", "vector", 2),
        ("hetenv/Transit-v0", "grid", 1),
        ("hetenv/Terrain-v0", "vector", 2),
        ("hetenv/Terrain-v0", "scene", 1),
        ("hetenv/Terrain-v0", "grid", 1),
    ],
)
def test_it_equals_single_environments_step_for_step(env_id, observation, threads, mode):
    settings = {
        "observation": observation,
        **({"gust": 1, "movers": 2} if "Terrain" in env_id else small_ground(env_id)),
    }
    native = gym.make_vec(env_id, 5, autoreset_mode=mode, num_threads=threads, **settings)
    singles = gym.make_vec(env_id, 5, "sync", {"autoreset_mode": mode}, **settings)
    assert native.metadata["autoreset_mode"] == mode and native.observation_space == singles.observation_space
    assert_equal(native.reset(seed=7), singles.reset(seed=7))
    endings = 0
    for batch in actions(700, 5):
        assert_equal(result := native.step(batch), singles.step(batch))
        endings += result[2].sum()
        if mode == AutoresetMode.DISABLED and result[2].any():
            with pytest.raises(gym.error.ResetNeeded):
                native.step(batch)
            assert_equal(*(envs.reset(options={"reset_mask": result[2]}) for envs in (native, singles)))
    assert endings >= 5 and result[0] in native.observation_space
    native.close()


def test_a_held_action_equals_as_many_steps():
    held, env = gym.make_vec(ID, 1, traffic=SHORT, repeat=7), gym.make(ID, traffic=SHORT)
    held.reset(seed=2), env.reset(seed=2)
    ended = False
    while not ended:
        (seen,), (reward,), (ended,), _, info = held.step([[0.9, 0.05, 0]])
        steps = []
        while len(steps) < 7 and not (steps and steps[-1][2]):
            steps.append(env.step([0.9, 0.05, 0]))
        assert np.array_equal(seen, steps[-1][0]) and ended == steps[-1][2]
        assert (reward, info["cost"][0]) == pytest.approx((sum(s[1] for s in steps), sum(s[4]["cost"] for s in steps)))


def test_threads_never_skip_or_repeat_a_flight():
    alone, shared = (gym.make_vec(ID, 61, traffic=SHORT, num_threads=threads) for threads in (1, 4))
    assert_equal(alone.reset(seed=0), shared.reset(seed=0))
    for batch in actions(400, 61):
        assert_equal(alone.step(batch), shared.step(batch))
    shared.close()


def test_bad_input_changes_nothing_and_copies_continue_alike():
    envs = gym.make_vec(ID, 4, traffic=SHORT, num_threads=2, render_mode="rgb_array")
    with pytest.raises(gym.error.ResetNeeded):
        envs.step(np.zeros((4, 3)))
    envs.reset(seed=[3, 1, 4, 1])
    envs.step(np.zeros((4, 3)))
    assert len(envs.render()) == 4
    twins = [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    for bad, cause in ((np.r_[np.ones((3, 3)), [[0, np.nan, 0]]], r"NaN, at index \[3, 1\]"), (np.zeros(3), "shape")):
        with pytest.raises(ValueError, match=cause):
            envs.step(bad)
    with pytest.raises(ValueError, match="seed"):
        envs.reset(seed=[1, 2])
    for batch in actions(20, 4):
        expected = envs.step(batch)
        for twin in twins:
            assert_equal(twin.step(batch), expected)
    for settings, cause in (({"num_threads": 0}, "num_threads"), ({"autoreset_mode": "same"}, "same_step")):
        with pytest.raises(ValueError, match=cause):
            gym.make_vec(ID, 2, traffic=SHORT, **settings)


def test_vector_wrappers_work():
    wrappers = gym.wrappers.vector
    envs = wrappers.RecordEpisodeStatistics(wrappers.NormalizeObservation(gym.make_vec(ID, 3, traffic=SHORT)))
    envs = wrappers.DictInfoToList(wrappers.NormalizeReward(envs))
    envs.reset(seed=0)
    endings = [info for batch in actions(330, 3) for info in envs.step(batch)[4] if "episode" in info]
    assert [info["outcome"] for info in endings].count("deadline") == 1 and len(endings) >= 2


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_worker_processes_work_after_the_parent_has_stepped(context, tmp_path):
    """The second worker reads a file that nobody has cached, after the parent has used polars."""
    traffic_files.plain({"duration": 45}).with_columns(note=np.random.default_rng().integers(2**60)).write_csv(
        tmp_path / "new.csv"
    )
    parent = gym.make_vec(ID, 8, traffic=SHORT, num_threads=2)
    parent.reset(seed=0)
    parent.step(np.zeros((8, 3)))
    makers = [functools.partial(gym.make, f"hetenv:{ID}", traffic=traffic) for traffic in (SHORT, tmp_path / "new.csv")]
    workers, singles = gym.vector.AsyncVectorEnv(makers, context=context), gym.vector.SyncVectorEnv(makers)
    assert_equal(workers.reset(seed=1), singles.reset(seed=1))
    for batch in actions(10, 2):
        assert_equal(workers.step(batch), singles.step(batch))
    workers.close()


@pytest.mark.parametrize("observation", ["vector", "scene"])
def test_the_sb3_adapter_equals_sb3s_own_vector_environment(observation):
    from stable_baselines3.common.env_util import make_vec_env

    from hetenv.sb3 import NativeVecEnv

    settings = {"traffic": SHORT, "observation": observation}
    native = NativeVecEnv(ID, 3, step_infos=observation == "scene", **settings)
    own = make_vec_env(ID, 3, seed=5, env_kwargs=settings)
    native.seed(5)
    np.testing.assert_equal(native.reset(), dict(own.reset()) if observation == "scene" else own.reset())
    for batch in actions(400, 3):
        (*mine, my_infos), (*theirs, their_infos) = native.step(batch), own.step(batch)
        np.testing.assert_equal(mine, theirs)
        np.testing.assert_equal(native.costs, [info["cost"] for info in their_infos])
        for index in np.flatnonzero(mine[2]):
            got, wanted = my_infos[index], their_infos[index]
            np.testing.assert_equal(
                {key: got[key] for key in wanted if key != "episode"},
                {k: v for k, v in wanted.items() if k != "episode"},
            )
            assert (got["episode"]["r"], got["episode"]["l"]) == pytest.approx(
                (wanted["episode"]["r"], wanted["episode"]["l"]), abs=1e-4
            )


def test_sb3_trains_on_the_adapter_and_in_its_own_subprocesses():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

    from hetenv.sb3 import NativeVecEnv

    subprocesses = make_vec_env(f"hetenv:{ID}", 2, env_kwargs={"traffic": SHORT}, vec_env_cls=SubprocVecEnv)
    for envs in (VecNormalize(NativeVecEnv(ID, 2, traffic=SHORT)), subprocesses):
        model = PPO("MlpPolicy", envs, n_steps=352, n_epochs=1, seed=0).learn(700)
        assert [episode["l"] for episode in model.ep_info_buffer] == [326, 326]
        envs.close()


def test_4096_environments_add_little_memory():
    code = (
        "import gymnasium as gym, hetenv, numpy as np, tracemalloc\n"
        f"gym.make_vec({ID!r}, 1, traffic={SHORT!r}); tracemalloc.start()\n"
        f"envs = gym.make_vec({ID!r}, 4096, traffic={SHORT!r}); envs.reset(seed=0); envs.step(np.ones((4096, 3)))\n"
        "print(tracemalloc.get_traced_memory()[1])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 30e6
