"""Which column plays which role, and in what unit, in the layouts that we know."""

import dataclasses
import re
from collections.abc import Sequence

from hetenv.settings import unknown
from hetenv.traffic.reading.options import ReadOptions
from hetenv.traffic.samples import TrafficError

FOOT, MILE = 0.3048, 1609.344
_LENGTHS = {"m": 1.0, "ft": FOOT, "km": 1000.0, "cm": 0.01, "mi": MILE}
_SPEEDS = {"m/s": 1.0, "ft/s": FOOT, "km/h": 1 / 3.6, "mph": MILE / 3600}
_TIMES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
UNITS = {
    **dict.fromkeys(("x", "y", "z", "length", "width", "spacing"), _LENGTHS),
    **dict.fromkeys(("speed", "wind_x", "wind_y"), _SPEEDS),
    "time": _TIMES,
    "frame": _TIMES,  # a frame's duration, such as "0.04 s" or "25 Hz"
}
ROLES = ("id", "time", "frame", "x", "y", "length", "width", "lane", "speed", "spacing", "site", "part")
_SPELLINGS = {
    **dict.fromkeys(("meter", "meters", "metre", "metres"), "m"),
    **dict.fromkeys(("feet", "foot"), "ft"),
    **dict.fromkeys(("sec", "second", "seconds"), "s"),
    **dict.fromkeys(("kmh", "kph"), "km/h"),
    **dict.fromkeys(("fps", "ftps"), "ft/s"),
    "mps": "m/s",
}

_FRAME_NAMES = "frameid frame frames framenumber"
_NGSIM_START = "Vehicle_ID Frame_ID Total_Frames Global_Time Local_X Local_Y Global_X Global_Y v_Length v_Width v_Class"
_NGSIM_MOTION = "v_Vel v_Acc Lane_ID"
_NGSIM_ARTERIAL = "O_Zone D_Zone Int_ID Section_ID Direction Movement"
_NGSIM_END = "Preceding Following Space_Headway Time_Headway"
HEADERLESS = {
    18: f"{_NGSIM_START} {_NGSIM_MOTION} {_NGSIM_END}".split(),
    24: f"{_NGSIM_START} {_NGSIM_MOTION} {_NGSIM_ARTERIAL} {_NGSIM_END}".split(),
}


@dataclasses.dataclass(frozen=True)
class Layout:
    name: str
    spellings: dict[str, str]  # role: its column names, in lower case, without punctuation, best first
    units: dict[str, str] = dataclasses.field(default_factory=dict)  # where they are not SI
    required: tuple[str, ...] = ("id", "time", "x")
    x_is_front: bool = False
    y_to_right: bool = False
    on_map: bool = False
    moving_camera: bool = False
    speed_reads_ahead: bool = False
    padded_boxes: bool = False
    car_length: float | None = None


NGSIM = Layout(
    "NGSIM",
    {
        "id": "vehicleid vehid id",
        "time": "globaltime",
        "frame": _FRAME_NAMES,
        "x": "localy",
        "y": "localx",
        "length": "vlength vehiclelength vlen length",
        "width": "vwidth vehiclewidth vwid width",
        "lane": "laneid laneidentification lane",
        "speed": "vvel vehiclevelocity meanspeed speed",
        "spacing": "spaceheadway spacehdwy spacing",
        "site": "location",
        "part": "period",
    },
    {**dict.fromkeys(("x", "y", "length", "width", "spacing"), "ft"), "speed": "ft/s", "time": "ms", "frame": "0.1 s"},
    x_is_front=True,
    y_to_right=True,
)
TGSIM = Layout(
    "TGSIM",
    {
        "id": "id",
        "time": "time",
        "x": "xloc xlockf",
        "y": "yloc ylockf",
        "length": "lengthsmoothed",
        "width": "widthsmoothed",
        "lane": "lane lanekf",
        "speed": "speed speedkf",
        "part": "runindex",
    },
    on_map=True,
    moving_camera=True,
    speed_reads_ahead=True,
    padded_boxes=True,
)
SUMO = Layout(
    "SUMO",
    {"id": "vehicleid", "time": "timesteptime", "x": "vehiclex", "y": "vehicley", "speed": "vehiclespeed"},
    x_is_front=True,
    on_map=True,
    car_length=5.0,
)
PLAIN = Layout(
    "table",
    {
        "id": "id vehicleid trackid vehicle",
        "time": "time t timestamp",
        "frame": _FRAME_NAMES,
        "x": "x",
        "y": "y",
        "length": "length",
        "width": "width",
        "lane": "lane laneid",
        "speed": "speed",
        "spacing": "spacing",
        "site": "site location",
        "part": "part run period",
    },
)
FLIGHT = Layout(
    "flight",
    {"time": "time t", "x": "x", "y": "y", "z": "z height", "wind_x": "windx", "wind_y": "windy"},
    required=("time", "x", "y", "z"),
)
TRAFFIC = (NGSIM, TGSIM, SUMO, PLAIN)


@dataclasses.dataclass(frozen=True)
class Reading:
    """How one file is to be read."""

    layout: Layout
    columns: dict[str, str]  # role: the file's name for it
    units: dict[str, str]  # role: unit
    stated: frozenset[str]  # roles whose unit the user or the header gave

    def to_si(self, role: str) -> float:
        return _factor(role, self.units[role])


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _unit_name(unit: str) -> str:
    unit = unit.strip().lower()
    return _SPELLINGS.get(unit, unit)


def _name_and_unit(column: str) -> tuple[str, str | None]:
    """Split `x (m)`, `x [m]` or `x_m`."""
    match = re.fullmatch(r"(.+?)\s*[(\[](.+)[)\]]", column.strip())
    if match is None:
        match = re.fullmatch(r"(.+)[_ ]([\w/]+)", column.strip())
        if match is None or _unit_name(match[2]) not in _LENGTHS | _SPEEDS | _TIMES:
            return _plain(column), None
    return _plain(match[1]), _unit_name(match[2])


def _factor(role: str, unit: str) -> float:
    known = UNITS[role]
    if role == "speed" and unit in ("m", "ft"):
        unit += "/s"
    amount, name = re.fullmatch(r"(\d*\.?\d+)?\s*(.*)", unit, re.DOTALL).groups()  # type: ignore[union-attr]
    scale, name = float(amount or 1), _unit_name(name)
    if scale and known is _TIMES and name == "hz":
        return 1 / scale
    if not scale or name not in known:
        raise TrafficError(unknown(f"unit for {role}:", unit, known))
    return scale * known[name]


def _roles(layout: Layout, header: list[str], options: ReadOptions) -> dict[str, str]:
    mapped = {role: c for role, name in options.columns.items() for c in header if _plain(c) == _plain(name)}
    names = {_name_and_unit(column)[0]: column for column in reversed(header) if column not in mapped.values()}
    found = {role: [names[s] for s in spellings.split() if s in names] for role, spellings in layout.spellings.items()}
    return {role: columns[0] for role, columns in found.items() if columns} | mapped


def _best(header: list[str], options: ReadOptions, among: Sequence[Layout]) -> tuple[Layout, dict[str, str]]:
    """The first layout whose name for x is there; else the last."""
    unaided = ReadOptions(path=options.path)
    layout = next((layout for layout in among if "x" in _roles(layout, header, unaided)), among[-1])
    return layout, _roles(layout, header, options)


def known_columns(header: list[str], options: ReadOptions, among: Sequence[Layout]) -> int:
    """How much a line looks like the header."""
    return len(_best(header, options, among)[1])


def _one_clock(columns: dict[str, str], options: ReadOptions) -> dict[str, str]:
    """Frames serve only where there are no times, or on request. They are never taken for seconds."""
    told = "time" in options.units or _plain(columns.get("time", "")) in map(_plain, options.units)
    if _plain(columns.get("time", "")) in _FRAME_NAMES.split() and not told:
        return {role: name for role, name in columns.items() if role != "time"} | {"frame": columns["time"]}
    unneeded = "time" in columns and "frame" not in options.columns and "frame" not in options.units
    return {role: name for role, name in columns.items() if role != "frame" or not unneeded}


def recognise(header: list[str], options: ReadOptions, among: Sequence[Layout]) -> Reading:
    layout, columns = _best(header, options, among)
    for role, name in options.columns.items():
        if role not in ROLES:
            raise TrafficError(unknown("column role", role, ROLES))
        if _plain(name) not in map(_plain, header):
            raise TrafficError(unknown("column", name, header))
    if layout is PLAIN:
        columns = _one_clock(columns, options)
    missing = [role for role in layout.required if role not in columns and (role != "time" or "frame" not in columns)]
    if layout.on_map and "y" not in columns:
        missing.append("y")
    if missing:
        remedy = f"Name other columns as columns={{'{missing[0]}': 'NAME'}}, or --column {missing[0]}=NAME."
        wanted = (
            "A flight has time, x, y and z." if layout is FLIGHT else f"A plain table has id, time, x and y. {remedy}"
        )
        raise TrafficError(f"No column for {' or '.join(missing)} among: {', '.join(header)[:400]}. {wanted}")
    for role, column in columns.items():
        twins = [other for other in header if other != column and _name_and_unit(other) == _name_and_unit(column)]
        if (twins and role not in options.columns) or header.count(column) > 1:
            raise TrafficError(f"Two columns could be {role}: {column!r} and {(twins or [column])[0]!r}. Rename one.")

    measured = {role: column for role, column in columns.items() if role in UNITS}
    stated = {role: unit for role, column in measured.items() if (unit := _name_and_unit(column)[1])}
    for name, unit in options.units.items():
        roles = [role for role, column in measured.items() if name == role or (name == "position" and role in "xy")]
        roles = roles or [role for role, column in measured.items() if _plain(name) == _plain(column)]
        if not roles:
            raise TrafficError(unknown("column for a unit:", name, ["position", *measured, *measured.values()]))
        stated |= dict.fromkeys(roles, _unit_name(unit))
    units = {role: stated.get(role) or layout.units.get(role) or next(iter(UNITS[role])) for role in measured}
    if "x" in stated and "y" in measured and "y" not in stated:
        units["y"] = stated["x"]
    if "frame" in measured and "frame" not in stated and "frame" not in layout.units:
        raise TrafficError("State how long a frame lasts, as units={'frame': '25 Hz'} or --unit frame=25Hz.")
    for role, unit in units.items():
        _factor(role, unit)
    return Reading(layout, columns, units, frozenset(stated))
