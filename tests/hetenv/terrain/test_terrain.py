import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import hetenv
import planners
from benchmarks.evaluation.episodes import fly
from hetenv.core.entries import spans
from hetenv.terrain.airspace import _cleared
from hetenv.terrain.heights import least_gap
from hetenv.terrain.settings import TerrainSettings
from planners.terrain.routing import best_order, straight_costs
from tests import terrain_files
from tests.reference import terrain as reference

ID = "hetenv/Terrain-v0"


def heading_east(env):
    env.reset(seed=0)
    env.simulator.state.flights[["heading", "speed"]] = (0, env.settings.max_speed)


def test_the_least_gap_equals_the_least_of_many_samples():
    generator = np.random.default_rng(0)
    grid = generator.normal(0, 5, (9, 12)).astype(np.float32)
    ends = generator.uniform((0, 0, -9), (33, 24, 9), (300, 2, 3))
    ends[:40, 1, 0], ends[20:60, 1, 1], ends[60:90] = (
        ends[:40, 0, 0],
        ends[20:60, 0, 1],
        ends[60:90] // 3 * 3,
    )  # on the axes and nodes
    for (start, end), side in zip(ends, itertools.cycle((1, -1))):
        x, y, z = np.linspace(start, end, 20_000).T
        expected = (side * (z - reference.heights(grid, 3, x, y))).min()
        with np.errstate(divide="ignore"):
            assert expected - 0.02 < least_gap(grid, 1 / 3, start, end, side, -np.inf) < expected + 1e-6


@pytest.mark.parametrize(("cell", "clearance"), [(1, 2), (1, 3.5), (15, 20), (30, 20), (90, 20)])
def test_whatever_is_above_the_floor_keeps_the_clearance(cell, clearance):
    generator = np.random.default_rng(0)
    surface = (generator.normal(0, 0.4 * cell, (14, 14)) + 8 * cell * (generator.random((14, 14)) < 0.04)).astype(
        np.float32
    )
    x, y = generator.uniform(0, 13 * cell, (2, 1500))
    floor = reference.heights(_cleared(surface, cell, clearance), cell, x, y)
    assert 0.999 * clearance < reference.clearance(surface, cell, np.c_[x, y, floor], clearance) < 1.5 * clearance


@pytest.mark.parametrize("count", [2, 3, 5, 8])
def test_the_tour_is_the_shortest_of_all_orders(count):
    for places in np.random.default_rng(count).random((15, count, 3)):
        costs = straight_costs(places)

        def length(order, costs=costs):
            return costs[order[:-1], order[1:]].sum()

        assert length(best_order(costs)) == pytest.approx(
            min(length([0, *rest]) for rest in itertools.permutations(range(1, count)))
        )


def test_a_long_tour_untangles_points_on_a_line():
    shuffled = np.r_[0, 1 + np.random.default_rng(0).permutation(40)]
    assert shuffled[best_order(straight_costs(shuffled[:, None] * np.ones(3)))].tolist() == list(range(41))


def test_a_thin_wall_between_two_steps_is_a_collision(tmp_path):
    env = gym.make(
        ID,
        terrain=terrain_files.level(tmp_path, (40, 40, 0, 100, 30)),
        scale=4,
        clearance=2,
        route=[(36, 50, 10), (90, 50, 10)],
    )
    heading_east(env)
    _, reward, ended, _, info = env.step([0, 0, 0])
    assert env.flight["x"] == pytest.approx(44) and ended and info["outcome"] == "collision" and reward < -9


def test_the_ceiling_stops_a_step_and_a_point_counts_when_passed(tmp_path):
    env = gym.make(
        ID,
        terrain=terrain_files.level(tmp_path),
        ceiling=12,
        reach=0.5,
        route=[(20, 50, 11.5), (23, 50.4, 11.5), (90, 50, 5)],
    )
    heading_east(env)
    assert env.step([0, 0, 1])[1] < -0.15 and (env.flight["x"], env.flight["speed"], env.flight["blocked"]) == (
        20,
        0,
        1,
    )
    heading_east(env)
    assert env.step([0, 0, 0])[1] < 1 < env.step([0, 0, 0])[1] and env.flight["points_left"] == 1


def test_actions_change_the_motion_within_its_bounds():
    env = gym.make(ID, terrain="canyon")
    env.reset(seed=0)
    for action in np.random.default_rng(0).uniform(-2, 2, (2000, 3)):
        before, ended, now = env.flight, env.step(action)[2], env.flight
        turn = (now["heading"] - before["heading"] + np.pi) % (2 * np.pi) - np.pi
        assert turn == pytest.approx(np.clip(action[1], -1, 1) * np.pi / 4) and abs(now["climb"]) <= 0.61
        assert now["blocked"] or now["speed"] == pytest.approx(
            np.clip(before["speed"] + 6 * np.clip(action[0], -1, 1), 0, 12)
        )
        assert math.dist(*([state[axis] for axis in "xyz"] for state in (before, now))) == pytest.approx(
            now["speed"] * 20 / 12
        )
        if ended:
            env.reset()


@pytest.mark.parametrize("nearest", [8, 32, 190])
def test_the_obstacles_are_the_nearest_columns(nearest):
    env = gym.make(ID, terrain="suburb", nearest=nearest)
    x, y, top, _ = env.airspace.tiles.reshape(4, -1)
    for seed in range(10):
        seen = env.reset(seed=seed)[0][spans(env.settings.entries())["obstacles"]].reshape(nearest, 5)
        uav, unit = env.flight, 20 * math.sqrt(nearest / 32)
        offsets = np.c_[x - uav["x"], y - uav["y"], np.minimum(top - uav["z"], 0)]
        expected = offsets[np.argsort(np.linalg.norm(offsets, axis=1))[:nearest]]
        within = np.linalg.norm(expected, axis=1) < 3 * (env.simulator.world.sensing.window / 2 - 0.6)  # of the range
        np.testing.assert_allclose(unit * seen[within, 3], np.linalg.norm(expected[within], axis=1), atol=2e-3)
        turned = (seen[0, 0] + 1j * seen[0, 1]) * np.exp(1j * uav["heading"]) * unit
        assert (np.diff(seen[:, 3]) > -1e-5).all() and np.abs(offsets[:, 0] + 1j * offsets[:, 1] - turned).min() < 1e-2
    assert nearest < 190 or env.observation_space.shape[0] > 1000


def test_the_fan_sees_a_wall_where_it_is(tmp_path):
    env = gym.make(
        ID, terrain=terrain_files.level(tmp_path, (60, 70, 70, 90, 30)), ceiling=15, route=[(40, 80, 5), (120, 80, 5)]
    )
    seen, place = env.reset(seed=0)[0], spans(env.settings.entries())
    free = (seen[place["free"]] + 1) / 2 * 38
    assert free[0] == pytest.approx(16) and free[7:9] == pytest.approx(38)  # 45° to either side passes it
    assert 1.5 * seen[place["near_climb"]][0] == pytest.approx(-3 / 6)


@pytest.mark.parametrize("terrain", ["canyon", "suburb"])
def test_every_scenario_can_be_solved_and_no_trick_does_as_well(terrain):
    env = gym.make(ID, terrain=terrain, observation="scene")
    solved, straight = (
        [fly(env, planners.make(name, env), {"scenario": n}) for n in range(60)] for name in ("astar", "straight")
    )
    assert {flown.outcome for flown in solved} == {"success"} and not any(
        flown.states["risk"].any() for flown in solved
    )
    assert np.mean([flown.outcome == "collision" for flown in straight]) > 0.5
    for trick in ([-1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 0.3, 1], [1, 0, -1]):  # hover, circle, climb, spiral, dive
        agent = type("Trick", (), {"act": lambda self, seen, trick=trick: trick})()
        assert all(
            fly(env, agent, {"scenario": n}).states["reward"].sum() < 0.5 * solved[n].states["reward"].sum()
            for n in range(10)
        )


def test_the_built_in_terrain_and_its_splits():
    canyon = hetenv.load_terrain("canyon")
    assert np.ptp(canyon.ground) > 500 and "generated" in canyon.label
    assert not np.array_equal(canyon.surface, hetenv.load_terrain("canyon", seed=1).surface)
    areas = {
        split: gym.make(ID, split=split).simulator.world.layouts.missions
        for split in ("fit", "validation", "train", "test")
    }
    assert areas["train"]["x_max"].max() < areas["test"]["x_min"].min()
    assert (
        areas["fit"]["x_max"].max()
        < areas["validation"]["x_min"].min()
        < areas["validation"]["x_max"].max()
        <= areas["train"]["x_max"].max()
    )


def test_a_mover_ends_a_flight_that_stands_in_its_way():
    env = gym.make(ID, terrain="suburb", movers=1)
    env.reset(seed=0)
    env.simulator.state.flights[["x", "y", "z"]] = tuple(
        env.simulator.state.movers[0, 0].mean(axis=0) + np.array([0, 0, 1.2])
    )
    env.simulator.state.flights["deadline"] = 100
    assert next(step[4] for step in iter(lambda: env.step([-1, 0, 0]), None) if step[2])["outcome"] == "collision"
    assert 9 < env.flight["step"] < 28


CHANGES = {
    "split": "train", "observation": "grid", "points": 2, "route": [(4000, 4000, 1010), (4100, 4000, 1010)],
    "nearest": 9,
    "scale": 8, "clearance": 25, "ceiling": 150, "reach": 100, "max_speed": 5, "max_turn": 0.3, "max_climb": 0.9,
    "wind": 1,
    "max_wind": 2, "gust": 1, "sensor_noise": 1, "movers": 1, "length_weight": 1, "cost_weight": 3, "task_weight": 1,
    "smooth_weight": 1, "reward_terms": True,
}  # fmt: skip


@pytest.mark.parametrize("name", TerrainSettings.model_fields)
def test_every_setting_changes_something(name):
    traces = []
    for settings in ({}, {name: CHANGES[name], **({"ceiling": 900} if name == "route" else {})}):
        env = gym.make(ID, **settings)
        env.reset(seed=0)
        traces.append(
            tuple(
                env.reset() if env.flight["outcome"] else env.step(a)
                for a in np.random.default_rng(0).uniform(-0.7, 1, (3000, 3))
            )
        )
    assert not data_equivalence(*traces, exact=True)


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"ceilling": 1}, ValueError, "Did you mean 'ceiling'"),
        ({"terrain": "canion"}, FileNotFoundError, "Did you mean 'canyon'"),
        ({"terrain": "missing.tif"}, FileNotFoundError, "missing.tif"),
        ({"ceiling": 30}, ValueError, "no room"),
        ({"max_wind": 9}, ValueError, "half of max_speed"),
        ({"terrain": "suburb", "scale": 50, "clearance": 2, "split": "validation"}, hetenv.TerrainError, "No mission"),
        ({"route": [(-5, 0, 900), (10, 10, 900)]}, hetenv.TerrainError, "Point 1.*outside"),
        ({"route": [(500, 500, 0), (10, 10, 900)]}, hetenv.TerrainError, "Point 1.*must be from"),
    ],
)
def test_bad_settings_name_their_cause(settings, error, cause):
    with pytest.raises(error, match=cause):
        gym.make(ID, **settings)
