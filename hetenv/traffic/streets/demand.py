"""Random trips through a window of a network, as a SUMO route file."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree

import numpy as np

from hetenv.traffic.streets.network import Gate

CLASSES = {"car": "passenger", "bus": "bus", "bicycle": "bicycle", "pedestrian": "pedestrian"}  # SUMO's, by kind
FLOW_PER_ENTRY = {"car": 120.0, "bus": 4.0, "bicycle": 25.0, "pedestrian": 120.0}  # per hour and lane that leads in

# By kind: each SUMO type's name, share, length and width in m.
_TYPES = {
    "car": (("small_car", 0.3, 3.9, 1.7), ("car", 0.55, 4.6, 1.8), ("van", 0.15, 5.4, 2.0)),
    "bus": (("bus", 1.0, 12.0, 2.5),),
    "bicycle": (("bicycle", 1.0, 1.8, 0.6),),
    "pedestrian": (("pedestrian", 1.0, 0.3, 0.5),),  # the body, which is what crowds leave room for
}
_BEHAVIOUR = {
    "car": {"minGap": 1.8, "sigma": 0.3, "speedDev": 0.1, "lcSpeedGain": 0, "lcKeepRight": 0},
    "bus": {"minGap": 2.0, "sigma": 0.3, "lcSpeedGain": 0},
    "bicycle": {"desiredMaxSpeed": 5.0, "speedDev": 0.18, "sigma": 0.3},
    "pedestrian": {"desiredMaxSpeed": 1.0, "minGap": 0.2, "speedDev": 0},  # so a person's speed factor is in m/s
}
_GROUP_SHARES = np.array([0.62, 0.26, 0.08, 0.04])  # of groups of 1 to 4 people
_WALKING_SPEED, _WALKING_SPREAD, _WALKING_RANGE = 1.45, 0.22, (0.8, 2.1)  # m/s, alone and unhindered
_SLOWER_PER_COMPANION = 0.08  # m/s
_ABREAST = 0.7  # m between companions
_SURGE_SHARE, _SURGE_GROUPS, _SURGE_TIME = 0.3, 4, 12.0  # of all groups; mean groups in one; s that it lasts
_BUS_STOP_TIME = (8.0, 20.0)  # s


def write_trips(
    path: Path,
    gates: Mapping[str, Sequence[Gate]],
    flows: Mapping[str, float],
    bus_stops: Mapping[str, float],
    period: tuple[float, float],
    rng: np.random.Generator,
) -> None:
    """Write trips between the `gates` of each kind, `flows` per hour of them, that begin within `period`, in s.

    Buses halt at the `bus_stops` of their first and last edge, which are positions along it in m.
    """
    routes = Element("routes")
    trips: list[Element] = []
    for kind, flow in flows.items():
        for name, _, length, width in _TYPES[kind]:
            size = {"length": length, "width": width}
            routes.append(_element("vType", id=name, vClass=CLASSES[kind], **size, **_BEHAVIOUR[kind]))
        if flow and kind == "pedestrian":
            trips += _walks(gates[kind], flow, period, rng)
        elif flow:
            trips += _drives(kind, gates[kind], flow, bus_stops if kind == "bus" else {}, period, rng)
    for number, trip in enumerate(sorted(trips, key=lambda trip: float(trip.attrib["depart"]))):
        trip.set("id", str(number))
        routes.append(trip)
    ElementTree(routes).write(path, encoding="utf-8")


def _element(tag: str, **attributes: object) -> Element:
    return Element(tag, {name: f"{v:.2f}" if isinstance(v, float) else str(v) for name, v in attributes.items()})


def _arrivals(per_hour: float, period: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    """The times of a Poisson process."""
    return rng.uniform(*period, rng.poisson(per_hour * (period[1] - period[0]) / 3600))


def _pick(gates: Sequence[Gate], rng: np.random.Generator, origin: Gate | None = None) -> Gate:
    """A gate, wide ones more often, and if possible on another street than `origin`."""
    if origin:
        others = [gate for gate in gates if gate.street != origin.street]
        gates = others or [gate for gate in gates if gate.edge == origin.edge and gate != origin] or gates
    widths = np.array([gate.width for gate in gates])
    return gates[rng.choice(len(gates), p=widths / widths.sum())]


def _drives(
    kind: str,
    gates: Sequence[Gate],
    flow: float,
    stops: Mapping[str, float],
    period: tuple[float, float],
    rng: np.random.Generator,
) -> Iterator[Element]:
    entries, exits = [gate for gate in gates if gate.inward], [gate for gate in gates if not gate.inward]
    names, shares, *_ = zip(*_TYPES[kind], strict=True)
    for time in _arrivals(flow, period, rng) if entries and exits else ():
        origin = _pick(entries, rng)
        goal = _pick(exits, rng, origin)
        ends = {"from": origin.edge, "to": goal.edge, "departPos": origin.position, "arrivalPos": goal.position}
        start = {"depart": time, "departLane": "best", "departSpeed": "max"}
        trip = _element("trip", type=rng.choice(names, p=shares), **start, **ends)
        for edge in (origin.edge, goal.edge):
            if edge in stops:
                trip.append(_element("stop", edge=edge, endPos=stops[edge], duration=rng.uniform(*_BUS_STOP_TIME)))
        yield trip


def _walks(
    gates: Sequence[Gate], flow: float, period: tuple[float, float], rng: np.random.Generator
) -> Iterator[Element]:
    """People come in groups. Some groups come in surges from one gate, as from a train."""
    sizes = np.arange(1, len(_GROUP_SHARES) + 1)
    groups = flow / float(sizes @ _GROUP_SHARES)
    starts = [(time, _pick(gates, rng)) for time in _arrivals(groups * (1 - _SURGE_SHARE), period, rng)]
    for surge in _arrivals(groups * _SURGE_SHARE / _SURGE_GROUPS, period, rng):
        origin = _pick(gates, rng)
        starts += [(surge + delay, origin) for delay in rng.uniform(0, _SURGE_TIME, rng.poisson(_SURGE_GROUPS))]
    for time, origin in starts:
        goal, size = _pick(gates, rng, origin), rng.choice(sizes, p=_GROUP_SHARES)
        usual = _WALKING_SPEED - _SLOWER_PER_COMPANION * (size - 1)
        speed = float(np.clip(rng.normal(usual, _WALKING_SPREAD), *_WALKING_RANGE))
        room = max(origin.width - _ABREAST, 0.0) / 2
        middle = rng.uniform(-1, 1) * max(room - _ABREAST * (size - 1) / 2, 0.0)
        for side in np.clip(middle + _ABREAST * (np.arange(size) - (size - 1) / 2), -room, room):
            place = {"departPos": origin.position, "departPosLat": side}
            person = _element("person", type="pedestrian", depart=time, speedFactor=speed, **place)
            person.append(_element("walk", **{"from": origin.edge, "to": goal.edge, "arrivalPos": goal.position}))
            yield person
