"""Simulate a street scene with SUMO, and take its road users' tracks."""

import dataclasses
import tempfile
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Literal
from xml.etree import ElementTree

import numpy as np
import pydantic

from hetenv.settings import Settings, setting, unknown
from hetenv.traffic.readers.options import ReadOptions
from hetenv.traffic.readers.reader import read
from hetenv.traffic.recording import DT, Footprints, Frames, TrafficError
from hetenv.traffic.samples import Samples
from hetenv.traffic.streets import demand, network, programs, scenes, stored
from hetenv.traffic.streets.network import NETWORK, Gate, Network
from hetenv.traffic.streets.stored import Window
from hetenv.traffic.streets.walking import natural_walks

TRACKS, ROUTES, STATISTICS = "tracks.xml", "routes.xml", "statistics.xml"  # in the working folder
_WALK_IN, _DRIVE_IN = 6.0, 40.0  # m outside the window at which people, and vehicles, set out
_SLOW_WALK, _WAITING = 1.2, 150.0  # m/s and s: the warm-up lasts a slow walk across the window, with a wait
_CLOCK = 3600  # s within which a run begins, which puts the signals at a random phase
_MOST_ROWS = 30_000_000  # that a run is expected to have
_JAMMED = 0.1  # share of the vehicles that cannot enter, from which a user is warned
_SUMO = {
    "step-length": DT,
    "no-step-log": True,
    "default.action-step-length": 0.5,
    "time-to-teleport": -1,
    "collision.action": "warn",
    "ignore-junction-blocker": 20,  # s, after which drivers edge past one another
    "lanechange.duration": 3,
    "pedestrian.striping.walkingarea-detail": 12,
    "pedestrian.striping.jamtime": 100,  # s, longer than any wait at a red light
    "pedestrian.striping.reserve-oncoming.junctions": 0.4,
    "pedestrian.striping.reserve-oncoming.max": 2.6,
    "pedestrian.striping.dawdling": 0.1,
    "precision": 3,
    "fcd-output.attributes": "x,y,angle,speed,type,lane,edge",
}


class StreetTraffic(Settings):
    """The options of `simulate`."""

    seed: int = setting(1, "Of the trips, the drivers and the signals' phase; the built-in recordings have 0", ge=0)
    duration: float = setting(scenes.DURATION, "After the warm-up, s", ge=1)
    flow: dict[Literal["car", "bus", "bicycle", "pedestrian"], Annotated[float, pydantic.Field(ge=0)]] = setting(
        {}, "Trips per hour, by kind; default: the scene's own, or so many per lane that leads into the window"
    )
    demand: float = setting(1.0, "A factor on all flows", gt=0)
    window: tuple[float, float, float, float] | None = setting(
        None, "West, south, east and north: in degrees on a georeferenced map, else in m; default: all"
    )


@dataclasses.dataclass(frozen=True)
class Setup:
    """What all runs of one scene share."""

    folder: Path  # holds the network, and receives SUMO's files
    network: Network
    window: Window
    gates: Mapping[str, list[Gate]]  # by kind
    flows: Mapping[str, float]  # trips of each kind per hour
    bus_stops: Mapping[str, float]

    @property
    def warm_up(self) -> int:
        """How long SUMO runs before anything is recorded, s."""
        west, south, east, north = self.window
        return round((max(east - west, north - south) + 2 * _WALK_IN) / _SLOW_WALK + _WAITING)


def simulate(source: str, traffic: StreetTraffic) -> tuple[Samples, Network]:
    """Run SUMO on a built-in scene, a SUMO network or an OpenStreetMap extract.

    Returns the tracks inside the window at 10 Hz, in the network's coordinates, and the network.
    """
    with tempfile.TemporaryDirectory(prefix="hetenv-sumo-") as folder:
        setup = prepare(source, traffic, Path(folder))
        tracks = one_run(setup, traffic.duration, DT, np.random.default_rng(traffic.seed))
    if not (inside := setup.window.holds(tracks.x, tracks.y)).any():
        raise TrafficError("Nobody came into the window. Raise the demand or the duration, or move the window.")
    return stored.keep(tracks, inside), setup.network


def pack(name: str, path: Path, progress: Callable[[int, int], None], draws: int = scenes.DRAWS) -> None:
    """Write the runs of a built-in scene as they ship. `progress` is told how many are done, and of how many."""
    with tempfile.TemporaryDirectory(prefix="hetenv-sumo-") as folder:
        setup = prepare(name, StreetTraffic(), Path(folder))
        runs = [one_run(setup, scenes.DURATION, stored.PERIOD, np.random.default_rng(0))]
        for draw in range(draws):
            # NumPy takes a seed as its digits, lowest first, so no seed ends in 0 as this key does.
            rng = np.random.default_rng(np.random.SeedSequence(0, spawn_key=(1, draw, 0)))
            runs.append(one_run(setup, scenes.DRAW_DURATION, stored.PERIOD, rng))
            progress(draw + 1, draws)
    stored.save(path, runs, setup.window)


def prepare(source: str, traffic: StreetTraffic, folder: Path) -> Setup:
    """Put the network of `source` into `folder`, and settle the window and the flows."""
    programs.sumo_home()
    scene, path = scenes.SCENES.get(source.lower()), Path(source).expanduser()
    if not scene and not path.is_file():
        names = "" if path.suffix or path.exists() else " " + unknown("scene", source, scenes.SCENES)
        raise FileNotFoundError(f"There is no map at {path}.{names}")
    streets = network.build_scene(source.lower(), folder) if scene else network.import_map(path, folder)
    window = streets.window_at(traffic.window) if traffic.window else scene.window if scene else streets.bounds
    gates = {
        kind: streets.gates(name, window.grown(_WALK_IN if kind == "pedestrian" else _DRIVE_IN))
        for kind, name in demand.CLASSES.items()
    }
    usual = {kind: each * sum(gate.inward for gate in gates[kind]) for kind, each in demand.FLOW_PER_ENTRY.items()}
    given = {str(kind): flow for kind, flow in traffic.flow.items()}
    flows = {kind: flow * traffic.demand for kind, flow in ((scene.flows if scene else usual) | given).items()}
    for kind in demand.CLASSES:
        if not gates[kind] and given.get(kind):
            raise TrafficError(f"No lane in the window is for the kind {kind}, so its flow must be 0.")
        flows[kind] *= bool(gates[kind])
    if not gates["pedestrian"] and "pedestrian" not in traffic.flow:
        warnings.warn(
            "The window has no pavements, and so no pedestrians. SUMO's netconvert adds them to a network, with "
            "--sidewalks.guess --crossings.guess.",
            stacklevel=2,
        )
    setup = Setup(folder, streets, window, gates, flows, scene.bus_stops if scene else {})
    at_once = sum(flows.values()) / 3600 * setup.warm_up / 2
    if at_once * (traffic.duration + setup.warm_up) / DT > _MOST_ROWS:
        raise TrafficError(
            f"Some {at_once:,.0f} road users at once, for {traffic.duration:g} s and a warm-up of {setup.warm_up} s, "
            "are too many. Choose a smaller window, or lower the demand or the duration."
        )
    return setup


def one_run(setup: Setup, duration: float, period: float, rng: np.random.Generator) -> Samples:
    """All tracks of one run, also outside the window: every `period` s for `duration` s, ordered by id and time."""
    _run_sumo(setup, duration, period, rng)
    vehicles = {name: int(n) for name, n in next(ElementTree.parse(setup.folder / STATISTICS).iter("vehicles")).items()}
    if vehicles["waiting"] > _JAMMED * vehicles["loaded"]:
        warnings.warn(
            f"Traffic jammed: {vehicles['waiting']} vehicles could not enter. Lower the demand.", stacklevel=2
        )
    return natural_walks(_tracks(setup.folder, period), period, rng)


def _run_sumo(setup: Setup, duration: float, period: float, rng: np.random.Generator) -> None:
    begin = int(rng.integers(_CLOCK))
    start = begin + setup.warm_up
    end = round(start + duration + DT, 1)
    demand.write_trips(setup.folder / "trips.xml", setup.gates, setup.flows, setup.bus_stops, (begin, end), rng)
    common = {"net-file": NETWORK, "seed": rng.integers(2**31), "no-warnings": True}
    routing = {"route-files": "trips.xml", "output-file": ROUTES, "ignore-errors": True, "weights.random-factor": 1.5}
    programs.run("duarouter", setup.folder, common | routing)
    outputs = {"fcd-output": TRACKS, "statistic-output": STATISTICS, "device.fcd.begin": start}
    outputs |= {"device.fcd.period": period, "person-device.fcd.period": period}
    programs.run("sumo", setup.folder, common | _SUMO | outputs | {"route-files": ROUTES, "begin": begin, "end": end})


def _tracks(folder: Path, period: float) -> Samples:
    """SUMO's output as any user's is read, which finds each road user's kind, size and centre."""
    try:
        arrays = read(ReadOptions(path=str(folder / TRACKS), with_=[folder / ROUTES], urban=True)).arrays
    except TrafficError as error:
        raise TrafficError(f"SUMO's run gave no usable traffic. Is the demand too low? {error}") from None
    truth, frame = Footprints(*arrays["truth"]), Frames(arrays["truth_start"], *arrays["truth_stretch"]).of_rows()
    rows = np.flatnonzero(frame % round(period / DT) == 0)
    rows = rows[np.argsort(truth.id[rows], kind="stable")]
    ids = truth.id[rows].astype(np.int64)
    columns = {name: getattr(truth, name)[rows].astype(float) for name in ("x", "y", "heading", "length", "width")}
    return Samples("1", ids, frame[rows] * DT, kind=arrays["kinds"][ids], **columns)
