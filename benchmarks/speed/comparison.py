"""Time hetenv and its peers in one run, on one core, and pair the figures."""

import contextlib
import json
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks.reports.tables import Table
from benchmarks.speed.peers import PEERS
from benchmarks.speed.workloads import Workload, Workloads
from hetenv.traffic.recording import Selection
from hetenv.traffic.sources import load_traffic

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


class Line(NamedTuple):
    """One row of the table of speeds: a workload, its unit, and what it is compared with."""

    name: str
    unit: str  # of the rate; or of the time that one takes: s, ms or µs
    workload: Workload
    against: tuple[str, ...] = ()  # peers, or earlier lines
    cores: int = 1


def _lines(own: Workloads, traffic: str, select: Selection) -> list[Line]:
    single, small, large = "env.step", "vector, 64", "vector, 1024"
    in_v0 = Workloads(own.recording, own.seconds, version=0)
    return [
        Line(single, "steps/s", own.single, ("envpool, batch 1", "libsumo", "highway-env")),
        Line(small, "steps/s", lambda: own.vector(64), ("envpool, batch 64",)),
        Line(large, "steps/s", lambda: own.vector(1024), ("envpool, batch 64",)),
        Line(f"{single}, -v0", "steps/s", in_v0.single, ("envpool, batch 1",)),
        Line(f"{small}, -v0", "steps/s", lambda: in_v0.vector(64), ("envpool, batch 64",)),
        Line(f"{small}, two threads", "steps/s", lambda: own.vector(64, num_threads=2), (small,), cores=2),
        Line(f"{large}, two threads", "steps/s", lambda: own.vector(1024, num_threads=2), (large,), cores=2),
        Line("Stable-Baselines3, 64", "steps/s", lambda: own.stable_baselines(64), (small,)),
        Line("env.step, scene", "steps/s", lambda: own.single(observation="scene"), (single,)),
        Line(f"{small}, scene", "steps/s", lambda: own.vector(64, observation="scene"), (small,)),
        Line("env.step, grid", "steps/s", lambda: own.single(observation="grid")),
        Line("env.step, Delivery", "steps/s", lambda: own.single("Delivery"), (single,)),
        Line("env.step, Emergency", "steps/s", lambda: own.single("Emergency"), (single,)),
        Line(f"{small}, Delivery", "steps/s", lambda: own.vector(64, "Delivery"), (small,)),
        Line(f"{small}, Emergency", "steps/s", lambda: own.vector(64, "Emergency"), (small,)),
        Line("env.step, Transit, 110 users", "steps/s", lambda: own.single("Transit"), ("envpool, batch 1",)),
        Line("env.step, Drop, 110 users", "steps/s", lambda: own.single("Drop"), ("envpool, batch 1",)),
        Line(f"{small}, Drop, 110 users", "steps/s", lambda: own.vector(64, "Drop"), ("envpool, batch 64",)),
        Line("env.step, simulated road 10 × as long", "steps/s", own.long_road, (single,)),
        Line("fleet of 8", "agent steps/s", lambda: own.fleet(8)),
        Line("fleet of 16", "agent steps/s", lambda: own.fleet(16), ("envpool, batch 1",)),
        Line("fleet of 64", "agent steps/s", lambda: own.fleet(64), ("fleet of 8",)),
        Line("env.step, Terrain", "steps/s", lambda: own.single("Terrain")),
        Line("vector, 256, Terrain", "steps/s", lambda: own.vector(256, "Terrain")),
        Line("fuzzy inference, 729 rules", "per s", own.inferences, ("pyfuzzylite", "scikit-fuzzy")),
        Line("sampling planner, 100 vehicles", "candidates/s", in_v0.candidates, ("frenetix",)),
        Line("simulation", "vehicle updates/s", own.vehicle_updates, ("envpool, vehicle updates",)),
        Line("rgb_array", "frames/s", own.frames),
        Line("reset with a seed", "µs", own.resets),
        Line("reset to a scenario", "µs", lambda: own.resets(by_option=True)),
        Line("replan, risk-adaptive", "ms", lambda: own.replans("risk-adaptive")),
        Line("replan, impact-mpc", "ms", lambda: own.replans("impact-mpc")),
        Line("replan, impact-mpc, Transit", "ms", lambda: own.replans("impact-mpc", "Transit")),
        Line("replan, impact-mpc, Drop", "ms", lambda: own.replans("impact-mpc", "Drop")),
        Line("mission plan, astar", "ms", own.routes),
        Line("learned forecast, 100 vehicles", "ms", own.forecasts),
        Line("new process to first step", "s", lambda: own.starts(traffic, select)),
    ]


@contextlib.contextmanager
def _pinned(cores: int) -> Iterator[None]:
    """Hold this process and its children to some cores, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _time_peer(peer: str, seconds: float, pythons: list[Path]) -> dict[str, Any] | None:
    # This folder goes last on the path, so that another Python keeps its own numpy.
    code = (
        f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); "
        "from benchmarks.speed.peers import main; main()"
    )
    for python in (Path(sys.executable), *pythons):
        done = subprocess.run(
            [python, "-c", code, peer, str(seconds)],
            env=os.environ | _ONE_THREAD,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            return {"error": done.stderr.strip().rpartition("\n")[2], "rates": {}}
        if found := json.loads(done.stdout.splitlines()[-1]):
            return dict(found)
    return None


def measure(
    traffic: str,
    select: Selection,
    terrain: str,
    seconds: float,
    pythons: list[Path] | None,
    progress: Callable[[int, int], None],
) -> dict[str, Any]:
    """`pythons` are further interpreters to look for peers in; None leaves the peers out."""
    recording = load_traffic(traffic, select)
    lines = _lines(Workloads(recording, seconds, terrain), traffic, select)
    wanted = [] if pythons is None else list(PEERS)
    rates: dict[str, float] = {}
    peers, figures = {}, []
    for done, peer in enumerate(wanted):
        progress(done, len(wanted) + len(lines))
        with _pinned(1):
            if found := _time_peer(peer, seconds, pythons or []):
                peers[peer] = found
                rates |= found["rates"]
    for done, line in enumerate(lines, start=len(wanted) + 1):
        with _pinned(line.cores), threadpool_limits(1):
            rate = line.workload()
        progress(done, len(wanted) + len(lines))
        if rate is not None:
            rates[line.name] = rate
            value = {"s": 1, "ms": 1e3, "µs": 1e6}[line.unit] / rate if line.unit in ("s", "ms", "µs") else rate
            ratios = {other: rate / rates[other] for other in line.against if other in rates}
            figures.append({"name": line.name, "value": value, "unit": line.unit, "ratios": ratios})
    return {
        "machine": f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}",
        "traffic": recording.label,
        "vehicles_on_road": sum(p.mean_count * p.frames for p in recording.parts)
        / sum(p.frames for p in recording.parts),
        "hetenv": figures,
        "peers": peers,
        "not_installed": [peer for peer in wanted if peer not in peers],
    }


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def as_text(figures: dict[str, Any]) -> str:
    """Measured figures as tables for the terminal."""
    own = [
        [
            line["name"],
            f"{_number(line['value'])} {line['unit']}",
            "; ".join(f"{_number(r)} × {name}" for name, r in line["ratios"].items()),
        ]
        for line in figures["hetenv"]
    ]
    peers = [
        [name, found["version"], _number(rate)]
        for found in figures["peers"].values()
        for name, rate in found["rates"].items()
    ]
    notes = [f"{peer} failed: {found['error']}" for peer, found in figures["peers"].items() if "error" in found]
    notes += [f"Not installed: {', '.join(figures['not_installed'])}."] if figures["not_installed"] else []
    parts = [
        f"{figures['traffic']}, {figures['vehicles_on_road']:.0f} vehicles on the road; {figures['machine']}.",
        Table(["hetenv", "Figure", "Ratio"], own),
        *([Table(["Peer", "Version", "Per second"], peers)] if peers else []),
        *notes,
        "The simulators do other work: their traffic reacts to the agent, and they compute no risk.",
    ]
    return "\n\n".join(map(str, parts))
