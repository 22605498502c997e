"""Time each command and public function in a new process, at its usual size and at ten times that.

Run `python -m benchmarks.speed.survey [WORD ...]`, on Linux or macOS. Words choose the lines whose names hold one.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.reports.tables import Table
from hetenv import cache

_SIZES = (1, 10)
_INPUTS = {
    "t{n}.csv": "write_traffic(Path('t{n}.csv'), {n})",
    "m{n}.tif": "write_raster(Path('m{n}.tif'), {n} * 1_400_000)",
    "m{n}.laz": "write_cloud(Path('m{n}.laz'), {n} * 1_000_000)",
}
_LONG_FLIGHT = "--option length=4500 --option duration=400 --set distance={n4}00"
_OVER_TERRAIN = (
    "bench --env Terrain-v0 --terrain suburb --agents astar,pgd --episodes {n}00 --seed {n} --out over --overwrite"
)
_BUILT_IN = (  # made before anything is timed
    "gym.make('hetenv/Inspection-v1')",
    "gym.make('hetenv/Inspection-v1', traffic=dict(length=4500, duration=400))",
    "gym.make('hetenv/Terrain-v0', terrain='suburb')",
)
_ROAD = "gym.make('hetenv/Inspection-v1', traffic='t{n}.csv'"
# Arguments of `hetenv`, or Python. {n} is the size, and later lines use what earlier ones wrote or cached.
CASES = {
    "`--help`": "--help",
    "`data info`, 1.2 million rows": "data info t{n}.csv",
    "`load_traffic`, the same again": "hetenv.load_traffic('t{n}.csv')",
    "`gym.make` over it, the first time": _ROAD + ").reset()",
    "`gym.make` over it, again": _ROAD + ").reset()",
    "`gym.make` over it, with noise": _ROAD + ", position_noise=0.3).reset()",
    "`data info --plot` of it": "data info t{n}.csv --plot info.png --overwrite",
    "`data compare` with it": "data compare t{n}.csv congested --plot both.png --overwrite",
    "`forecast` on it": "forecast --traffic t{n}.csv",
    "`fit` to it": "fit --traffic t{n}.csv --overwrite",
    "`bench` over it": "bench --env Inspection-v1 --traffic t{n}.csv --agents straight,fixed-offset",
    "`train rules` on it": "train rules --traffic t{n}.csv --overwrite",
    "`reproduce highway` on it": "reproduce highway --traffic t{n}.csv --overwrite",
    "`load_traffic`, 15 one-way minutes": "hetenv.load_traffic(duration={n} * 900, seed=99, oncoming='none')",
    "`make_vec`, 256 environments": "gym.make_vec('hetenv/Inspection-v1', {n} * 256).reset()",
    "`parallel_env`, 8 UAVs": "hetenv.parallel_env({n} * 8, 'mixed').reset()",
    "`bench`, 100 scenarios of its six agents": "bench --env Inspection-v1 --episodes {n}00 --out b{n} --overwrite",
    "`figures` of that": "figures b{n} --overwrite",
    "`evaluate`, 100 scenarios of `ppo`": "benchmarks.evaluate('ppo', 'Inspection-v1', episodes={n}00)",
    "`bench`, 10 scenarios of `impact-mpc`": "bench --env Inspection-v1 --agents impact-mpc --episodes {n}0",
    "`bench`, 10 fleets of 4 `risk-adaptive`": (
        "bench --env mixed-v1 --agents risk-adaptive --episodes 10 --uavs {n4}"
    ),
    "`fly`, 400 m as a figure": f"fly --env Inspection-v1 {_LONG_FLIGHT} --out f{{n}}.png --overwrite",
    "`fly`, as a video": f"fly --env Inspection-v1 {_LONG_FLIGHT} --out f{{n}}.mp4 --overwrite",
    "`fly`, as a GIF": f"fly --env Inspection-v1 {_LONG_FLIGHT} --out f{{n}}.gif --overwrite",
    "`assess` of that flight": "assess f{n}.csv --option length=4500 --option duration=400",
    "`data info`, a raster of 1.4 million cells": "data info m{n}.tif",
    "`gym.make` over that raster, the first time": "gym.make('hetenv/Terrain-v0', terrain='m{n}.tif').reset()",
    "`load_terrain`, a million lidar points": "hetenv.load_terrain('m{n}.laz')",
    "`gym.make` over that lidar, the first time": "gym.make('hetenv/Terrain-v0', terrain='m{n}.laz').reset()",
    "`bench` over terrain, 100 scenarios of two agents": _OVER_TERRAIN,
    "`bench` over terrain, the same again": _OVER_TERRAIN,
    "`fly` over the raster": "fly --env Terrain-v0 --terrain m{n}.tif --out m.mp4 --overwrite",
    "`train ppo`, a million steps": "train ppo --env Inspection-v1 --steps {n}000000 --overwrite",
    "`train pgd`, 50,000 steps": "train pgd --env Terrain-v0 --steps {n5}0000 --overwrite",
    "`train maneuver`, 2,000 samples": "train maneuver --lessons {n2}000 --epochs 3 --overwrite",
    "`reproduce terrain`": "reproduce terrain --overwrite",
}


def _run(arguments: list[str], folder: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MB. A run that had to compile is undone and repeated."""
    arrays, log, command = folder / "cache" / "arrays", folder / "log.txt", [sys.executable, *arguments]
    before, variables = set(arrays.glob("*")), os.environ | {"HETENV_CACHE": str(folder / "cache")}
    for _ in range(2):
        with log.open("w") as file:
            began = time.perf_counter()
            process = subprocess.Popen(command, cwd=folder, env=variables, stdout=file, stderr=file)
            _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        if status:
            raise RuntimeError(f"{shlex.join(arguments)} failed: {log.read_text()[-500:]}")
        if "compiling kernels" not in log.read_text():
            break
        for made in [*set(arrays.glob("*")) - before, *folder.glob("results")]:
            shutil.rmtree(made)
        for references in arrays.parent.glob("references-*"):
            references.unlink()
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _timed(case: str, size: int, folder: Path) -> str:
    for name, call in _INPUTS.items():
        if name in case and not (folder / name.format(n=size)).exists():
            _run(["-c", "from benchmarks.speed.samples import *; " + call.format(n=size)], folder)
    text = case.format(n=size, n2=2 * size, n4=4 * size, n5=5 * size)
    code = ["-c", f"import gymnasium as gym, hetenv, benchmarks; {text}"]
    seconds, megabytes = _run(code if text.endswith(")") else ["-m", "benchmarks", *shlex.split(text)], folder)
    return f"{seconds:.{1 if seconds > 0.95 else 2}f} s, {megabytes:,.0f} MB"


def survey(words: list[str]) -> Table:
    """Time and memory of the `CASES` that `words` choose, each in a process of its own."""
    rows = []
    with tempfile.TemporaryDirectory(prefix="hetenv-") as name:
        folder, kernels = Path(name), cache.folder() / "kernels"
        kernels.mkdir(exist_ok=True)
        (folder / "cache").mkdir()
        (folder / "cache" / "kernels").symlink_to(kernels)
        for built_in in _BUILT_IN:
            _timed(built_in, 1, folder)
        for title, case in CASES.items():
            if any(word in title for word in words or [""]):
                cells = (_timed(case, size, folder) if size == 1 or "{n" in case else "" for size in _SIZES)
                rows.append([title, *cells])
                print(*rows[-1], sep=" | ", file=sys.stderr)
    return Table(["What", "Usual", "Ten times"], rows)


if __name__ == "__main__":
    print(survey(sys.argv[1:]))
