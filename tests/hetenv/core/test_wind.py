"""The setting `wind`."""

import gymnasium as gym
import numpy as np
import pytest

import hetenv  # noqa: F401
from tests.traffic_files import SHORT

ENVS = {"hetenv/Inspection-v1": {"traffic": SHORT}, "hetenv/Terrain-v0": {"terrain": "suburb"}}


def winds(env_id, **settings):
    env, found = gym.make(env_id, **ENVS[env_id], **settings).unwrapped, []
    for scenario in range(12):
        env.reset(options={"scenario": scenario})
        found.append([float(env.flight_states[name].flat[0]) for name in ("wind_x", "wind_y")])
    return np.array(found)


@pytest.mark.parametrize("env_id", ENVS)
def test_a_fixed_wind_is_a_vector_or_a_speed_from_each_scenarios_own_direction(env_id):
    np.testing.assert_allclose(winds(env_id, wind=(-1, 0.5)), [[-1, 0.5]] * 12, atol=1e-6)
    drawn = winds(env_id, max_wind=2)
    np.testing.assert_allclose(winds(env_id, wind=2), 2 * drawn / np.hypot(*drawn.T)[:, None], atol=1e-5)
    assert not winds(env_id, wind=0, max_wind=2).any()
    for wrong in (-1, (12, 12)):
        with pytest.raises(ValueError, match="wind: its speed must be from 0 to 15"):
            winds(env_id, wind=wrong)
