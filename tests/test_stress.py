"""Random and extreme use. HETENV_STRESS multiplies the effort; docs/reliability.md gives the long run's figures."""

import json
import os
import sys
import time
import warnings

import gymnasium as gym
import numpy as np
import pytest

import hetenv
from hetenv.forecasting.models import load_drivers
from hetenv.highway.fleet.settings import FleetEmergency
from hetenv.highway.fleet.vector import SPEC
from hetenv.highway.missions import Emergency, Inspection
from hetenv.risk.rules import load_rules
from hetenv.terrain.readers.points import read_points
from hetenv.terrain.settings import TerrainSettings
from hetenv.traffic.descriptions import save_description
from hetenv.urban.missions import Drop
from tests import terrain_files, traffic_files
from tests.processes import killed_once, started
from tests.traffic_files import SHORT

resource = pytest.importorskip("resource")
EFFORT = int(os.environ.get("HETENV_STRESS", 1))
WORLDS = {
    **{mission: (f"hetenv/{mission}-v0", {"traffic": SHORT}) for mission in ("Inspection", "Delivery", "Emergency")},
    **{mission: (f"hetenv/{mission}-v0", {"spare_time": 10}) for mission in ("Transit", "Drop")},
    "Terrain": ("hetenv/Terrain-v0", {"terrain": "suburb", "max_wind": 2, "gust": 1, "movers": 3, "sensor_noise": 0.3}),
    "Fleet": (SPEC, {"traffic": SHORT, "uavs": 10, "mission": "mixed"}),
}
SCENES = {
    f"{name} scene": (WORLDS[name][0], WORLDS[name][1] | {"observation": "scene"})
    for name in ("Delivery", "Transit", "Terrain")
}
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    0.5,
    7.3,
    60,
    250,
    1e9,
    -1e300,
    float("nan"),
    "",
    "x",
    "scene",
    [],
    [1, 2],
    [[0, 0, 90]] * 2,
    {},
    {"mass": 200},
]


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


@pytest.mark.parametrize("world", WORLDS | SCENES)
def test_random_and_extreme_steps(world):
    name, settings = (WORLDS | SCENES)[world]
    envs, generator = gym.make_vec(name, 250, **settings), np.random.default_rng(0)
    envs.reset(seed=0)
    actions, endings = np.zeros((250, 3)), 0
    for step in range(400 * EFFORT):
        changing = generator.random((250, 3)) < 0.05  # so that an extreme is held for long enough to reach a limit
        choices = np.r_[generator.uniform(-1, 1, 7), -np.inf, -1, 0, 5e-324, 1, 1e300, np.inf]
        np.copyto(actions, generator.choice(choices, (250, 3)), where=changing)
        seen, rewards, ended, _, info = envs.step(actions)
        assert seen in envs.observation_space and np.isfinite(rewards + info["cost"] + info["risk"]).all()
        endings += ended.sum()
        if step == 100:
            settled = peak_megabytes()
    assert endings > 100 and peak_megabytes() < settled + 5


def damaged(content, generator):
    """With a few bytes changed, a stretch repeated or dropped, or its end cut off."""
    data, kind = bytearray(content), generator.integers(4)
    start, stop = sorted((len(data) * generator.random(2) ** 3).astype(int))  # headers matter most
    if kind == 0:
        return bytes(data[: generator.integers(len(data))])
    if kind == 1:
        return bytes(data[:stop] + data[start:]) if generator.random() < 0.5 else bytes(data[:start] + data[stop:])
    for place in (len(data) * generator.random(generator.integers(1, 6)) ** 3).astype(int):
        data[place] = generator.integers(256) if kind == 2 else generator.choice(list(b"0199-e.,; \n"))
    return bytes(data)


def sample(name, folder):
    path, generator = folder / name, np.random.default_rng(0)
    if name == "traffic.csv":
        traffic_files.ngsim(traffic_files.small()).write_csv(path)
    elif name == "described.json":
        sample("traffic.csv", folder)
        save_description(path, str(folder / "traffic.csv"), {"units": {"x": "ft"}, "select": [1]})
    elif name == "points.csv":
        path.write_text("name,lat,lon,height (m)\na,34.3,-118.15,40\nb,34.31,-118.13,\n")
    elif name == "own.rules":
        path.write_text("peaks distance 0 30 90\n* * * * * * -> low\nhigh * near * * * -> very-high\n")
    elif name == "cloud.las":
        terrain_files.write_cloud(
            path, generator.uniform(0, 40, (1500, 3)) + np.array([4e5, 38e5, 0]), crs=terrain_files.UTM
        )
    else:
        terrain_files.hills_in(path, "EPSG:4326", 20, driver="AAIGrid" if name.endswith("asc") else "GTiff")
    return path


READERS = {
    **dict.fromkeys(("traffic.csv", "described.json"), hetenv.load_traffic),
    "points.csv": read_points,
    "own.rules": load_rules,
    **dict.fromkeys(("map.tif", "map.asc", "cloud.las"), hetenv.load_terrain),
}


def succeeds_or_explains(attempt, *arguments, **keywords):
    """Whether it succeeded. Only a ValueError or a missing file may stop it, and it stays under the caps."""
    began, memory = time.process_time(), peak_megabytes()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            attempt(*arguments, **keywords)
    except (ValueError, FileNotFoundError) as error:
        assert len(str(error)) > 15 and type(error).__name__ in (
            "ValueError",
            "TrafficError",
            "TerrainError",
            "FileNotFoundError",
        )
        return False
    finally:
        assert time.process_time() - began < 120 and peak_megabytes() < memory + 3000
    return True


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_explained(name, tmp_path):
    path, generator = sample(name, tmp_path), np.random.default_rng(1)
    whole, outcomes = path.read_bytes(), [succeeds_or_explains(READERS[name], path)]
    for _ in range(20 * min(EFFORT, 20)):
        path.write_bytes(damaged(whole, generator))
        outcomes.append(succeeds_or_explains(READERS[name], path))
    assert outcomes[0] and not all(outcomes)


@pytest.mark.parametrize(
    ("world", "kind"),
    [
        ("Inspection", Inspection),
        ("Emergency", Emergency),
        ("Drop", Drop),
        ("Terrain", TerrainSettings),
        ("Fleet", FleetEmergency),
    ],
)
def test_odd_settings_work_or_are_explained(world, kind):
    def use(settings):
        envs = gym.make_vec(WORLDS[world][0], 20, **WORLDS[world][1] | settings)
        envs.reset(seed=0)
        for _ in range(30):
            assert np.isfinite(envs.step(np.ones((20, 3)))[1]).all()

    generator, names = np.random.default_rng(2), list(kind.model_fields)
    tries = [
        {generator.choice(names): ODD_VALUES[generator.integers(len(ODD_VALUES))]} for _ in range(12 * min(EFFORT, 20))
    ]
    assert succeeds_or_explains(use, {}) and sum(succeeds_or_explains(use, settings) for settings in tries) < len(tries)


def test_bench_loses_nothing_to_a_kill_or_a_full_disk(tmp_path, command):
    arguments = ("bench", "--agents", "straight,ppo", "--option", "duration=150", "--episodes", 150, "--out")
    command(*arguments, "whole")
    journal = tmp_path / "hurt/episodes.jsonl"
    killed_once(
        started(*arguments, "hurt", folder=tmp_path), lambda: journal.exists() and journal.stat().st_size > 9000
    )
    said = started(*arguments, "hurt", folder=tmp_path, most_bytes=journal.stat().st_size + 20_000).communicate()[0]
    assert "Error: " in said and "Traceback" not in said and not (tmp_path / "hurt/episodes.csv").exists()
    assert "were kept" in command(*arguments, "hurt")
    whole, hurt = (
        np.genfromtxt(f"{name}/episodes.csv", delimiter=",", names=True)["exposure_s"] for name in ("whole", "hurt")
    )
    assert np.array_equal(whole, hurt)


def test_train_loses_nothing_to_a_kill_or_a_full_disk(tmp_path, command):
    arguments = ("train", "ppo", "--option", "duration=420", "--steps", 300_000)
    checkpoint = tmp_path / "ppo.training/checkpoint.npz"
    killed_once(started(*arguments, folder=tmp_path), checkpoint.exists)
    kept, said = checkpoint.read_bytes(), started(*arguments, folder=tmp_path, most_bytes=50_000).communicate()[0]
    assert "Error: " in said and checkpoint.read_bytes() == kept and not (tmp_path / "ppo.onnx").exists()
    assert "Resumed at" in command(*arguments)


def test_fit_loses_nothing_to_a_kill_or_a_full_disk(tmp_path, command):
    model = tmp_path / "model"
    model.mkdir()
    (model / "drivers.json").write_text('{"old": 1}')
    arguments = ("fit", "--option", "duration=40", "--option", "lanes=2", "--overwrite")
    killed_once(started(*arguments, folder=tmp_path), lambda: any(model.glob("*/drivers.json")))
    said = started(*arguments, folder=tmp_path, most_bytes=2000).communicate()[0]
    assert "drivers.json was kept" in said and "Error: " in said
    assert [json.loads(path.read_text()) for path in model.glob("*.json")] == [{"old": 1}]
    command(*arguments)
    assert sorted(path.name for path in model.iterdir()) == ["drivers.json", "forecaster.json"]
    assert load_drivers(model).checksum != load_drivers().checksum


def test_fly_leaves_no_video_that_a_full_disk_cut_short(tmp_path, command):
    arguments = ("fly", "--agent", "straight", "--option", "duration=150", "--set", "distance=40", "--out")
    command(*arguments, "whole.mp4")
    for most_bytes in (5000, (tmp_path / "whole.mp4").stat().st_size - 500):
        said = started(*arguments, "hurt.mp4", folder=tmp_path, most_bytes=most_bytes).communicate()[0]
        assert "Is the disk full?" in said and not list(tmp_path.glob("*hurt*"))
