"""SUMO networks: building them, and finding where road users enter and leave a window of one."""

import dataclasses
import gzip
import shutil
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from pyproj import Proj

from hetenv.traffic.recording import TrafficError
from hetenv.traffic.streets import programs
from hetenv.traffic.streets.stored import DATA, Window

NETWORK = "scene.net.xml"  # in the working folder
_BUILT_IN = {
    "no-turnarounds": True,
    "offset.disable-normalization": True,
    "walkingareas": True,
    "junctions.corner-detail": 8,
}
_FROM_OSM = {
    "geometry.remove": True,
    "junctions.join": True,
    "tls.guess-signals": True,
    "tls.discard-simple": True,
    "tls.join": True,
    "no-turnarounds": True,
    "remove-edges.by-vclass": "rail,rail_urban,rail_electric,rail_fast,subway,tram,ship",
    "osm.sidewalks": True,
    "osm.crossings": True,
    "osm.bike-access": True,
    "sidewalks.guess.from-permissions": True,
    "crossings.guess": True,
    "walkingareas": True,
}
_OSM_TYPES = ("osmNetconvert.typ.xml", "osmNetconvertUrbanDe.typ.xml")  # 50 km/h where the map has no limit
_STEP = 1.0  # m between the points of a lane that are tested against the window


class Lane(NamedTuple):
    """One lane of a street or path."""

    edge: str
    nodes: tuple[str, str]  # from and to
    shape: np.ndarray  # (points, 2), m
    length: float  # m
    width: float
    allowed: frozenset[str] | None  # SUMO's vehicle classes; None for all but `forbidden`
    forbidden: frozenset[str]

    def allows(self, vehicle_class: str) -> bool:
        """Whether road users of this SUMO class may use it."""
        names = {vehicle_class, "all"}
        return bool(names & self.allowed) if self.allowed is not None else not names & self.forbidden

    def serves(self, vehicle_class: str) -> bool:
        """As `allows`, but nobody sets out on foot in a lane for cars."""
        return self.allows(vehicle_class) and not (vehicle_class == "pedestrian" and self.allows("passenger"))


class Gate(NamedTuple):
    """A place where trips begin or end."""

    edge: str
    position: float  # along the edge, m
    inward: bool  # whether the edge leads into the window here
    street: frozenset[str]  # the edge's nodes, which both directions of a street share
    width: float  # of the lane, m


@dataclasses.dataclass(frozen=True)
class Network:
    """The lanes of a SUMO network, in its own coordinates, and where on Earth it lies."""

    lanes: list[Lane]
    offset: tuple[float, float]  # what was added to the projected coordinates, m
    projection: str  # in PROJ's notation; "" if it has none

    @property
    def bounds(self) -> Window:
        """The smallest window that holds all lanes."""
        points = np.concatenate([lane.shape for lane in self.lanes])
        return Window(*points.min(axis=0), *points.max(axis=0)).grown(max(lane.width for lane in self.lanes))

    def to_degrees(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The longitudes and latitudes of places in a georeferenced network."""
        longitude, latitude = Proj(self.projection)(x - self.offset[0], y - self.offset[1], inverse=True)
        return longitude, latitude

    def window_at(self, edges: tuple[float, float, float, float]) -> Window:
        """The window with these western, southern, eastern and northern edges: degrees if georeferenced, else m."""
        window, whole = Window(*edges), self.bounds
        if window.west >= window.east or window.south >= window.north:
            raise ValueError("A window is WEST,SOUTH,EAST,NORTH, with west below east and south below north.")
        if self.projection:
            x, y = Proj(self.projection)(*np.meshgrid(edges[::2], edges[1::2])) + np.reshape(self.offset, (2, 1, 1))
            window = Window(x.min(), y.min(), x.max(), y.max())
        if not (np.isfinite(window).all() and any(len(_positions_inside(lane, window)) for lane in self.lanes)):
            corners = np.reshape(whole, (2, 2)).T
            span = np.transpose(self.to_degrees(*corners) if self.projection else corners).ravel()
            unit = "longitude and latitude" if self.projection else "metres"
            raise ValueError(f"The window holds no street. In {unit}, the map is {','.join(f'{v:.7g}' for v in span)}.")
        return window

    def gates(self, vehicle_class: str, window: Window) -> list[Gate]:
        """Where lanes for a SUMO class cross the window's border, or end inside it.

        A network that has too few such places, as a closed grid has, gets them at both ends of every lane.
        """
        lanes = [lane for lane in self.lanes if lane.serves(vehicle_class)]
        neighbours = defaultdict(set)
        for start, end in {lane.nodes for lane in lanes}:
            neighbours[start].add(end)
            neighbours[end].add(start)
        gates, ends = [], []
        for lane in lanes:
            if not len(inside := _positions_inside(lane, window)):
                continue
            for side, inward in ((0, True), (-1, False)):
                ends.append(Gate(lane.edge, float(inside[side]), inward, frozenset(lane.nodes), lane.width))
                if len(neighbours[lane.nodes[side]]) == 1 or not window.holds(*lane.shape[side]):
                    gates.append(ends[-1])
        return gates if len({gate.street for gate in gates}) > 1 else ends


def _positions_inside(lane: Lane, window: Window) -> np.ndarray:
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(lane.shape, axis=0).T))]
    shares = np.linspace(0, 1, int(along[-1] / _STEP) + 2)
    x, y = (np.interp(shares * along[-1], along, axis) for axis in lane.shape.T)
    return np.asarray(shares[window.holds(x, y)] * lane.length)


def build_scene(name: str, folder: Path) -> Network:
    """Write the network of a built-in scene into `folder`."""
    files = {f"{what}-files": f"{name}.{what[:3]}.xml" for what in ("node", "edge", "connection", "tllogic")}
    for file in files.values():
        shutil.copyfile(DATA / file, folder / file)
    programs.run("netconvert", folder, {**files, **_BUILT_IN, "output-file": NETWORK})
    return _read(folder / NETWORK)


def import_map(path: Path, folder: Path) -> Network:
    """Write a SUMO network or an OpenStreetMap extract, which may be gzipped, into `folder` as a network."""
    copy = folder / "source.xml"  # SUMO takes a comma in a path for a list
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        with copy.open("rb") as file:
            root = next(ElementTree.iterparse(file, events=["start"]))[1].tag
        if root == "net":
            return _read(copy.rename(folder / NETWORK))
    except (ElementTree.ParseError, gzip.BadGzipFile, EOFError, KeyError) as error:
        root = f"damaged or no XML: {error}"
    else:
        if root == "osm":
            types = ",".join(str(programs.sumo_home() / "data" / "typemap" / name) for name in _OSM_TYPES)
            files = {"osm-files": copy.name, "type-files": types, "output-file": NETWORK}
            programs.run("netconvert", folder, files | _FROM_OSM)
            return _read(folder / NETWORK)
        root = f"XML of <{root}>"
    raise TrafficError(
        f"{path.name} is {root}. Give a SUMO network (.net.xml) or an OpenStreetMap extract (.osm). "
        "`osmium cat FILE.osm.pbf -o FILE.osm` converts a PBF file."
    )


def _read(path: Path) -> Network:
    lanes, location = [], {}
    for _, element in ElementTree.iterparse(path):
        if element.tag == "location":
            location = dict(element.attrib)
        elif element.tag == "edge" and element.get("function", "normal") == "normal":
            lanes += [_lane(element, lane.attrib) for lane in element.iter("lane")]
        if element.tag in ("edge", "junction", "connection"):
            element.clear()
    if not lanes:
        raise TrafficError("This map has no streets or paths.")
    east, north = map(float, location.get("netOffset", "0,0").split(",")[:2])
    projection = location.get("projParameter", "")
    return Network(lanes, (east, north), projection if len(projection) > 1 else "")  # SUMO writes "!" for none


def _lane(edge: ElementTree.Element, lane: dict[str, str]) -> Lane:
    return Lane(
        edge=edge.attrib["id"],
        nodes=(edge.attrib["from"], edge.attrib["to"]),
        shape=np.array([point.split(",")[:2] for point in lane["shape"].split()], float),
        length=float(lane["length"]),
        width=float(lane.get("width", 3.2)),  # SUMO's default
        allowed=frozenset(lane["allow"].split()) if "allow" in lane else None,
        forbidden=frozenset(lane.get("disallow", "").split()),
    )
