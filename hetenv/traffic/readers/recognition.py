"""From a header and the user's options to the way in which a file is read."""

import dataclasses
from collections.abc import Sequence

from hetenv.settings import unknown
from hetenv.traffic.readers.layouts import (
    BOXES,
    FLIGHT,
    FRAME_NAMES,
    LATITUDE_NAMES,
    LONGITUDE_NAMES,
    NGSIM,
    ON_GLOBE,
    ROLES,
    SDD,
    TIME_NAMES,
    Layout,
)
from hetenv.traffic.readers.options import ReadOptions
from hetenv.traffic.readers.units import DEGREES, PIXELS, UNITS, factor, name_and_unit, plain, unit_name
from hetenv.traffic.samples import TrafficError

_IMAGE_BOX = (
    "xmin ymin xmax ymax xtl ytl xbr ybr left top bbleft bbtop bboxleft bboxtop"  # as annotation tools name them
)
_IN_PIXELS = ("x", "y", "x_max", "y_max", "length", "width", "spacing")  # the roles that a pixel's size applies to
STATE_PIXELS = "state how many metres a pixel is, as units={'length': '0.04 m'} or --unit length=0.04m"


@dataclasses.dataclass(frozen=True)
class Reading:
    """How one file is to be read."""

    layout: Layout
    columns: dict[str, str]  # role: the file's name for it
    units: dict[str, str]  # role: unit; frames of unknown duration have none
    stated: frozenset[str]  # roles whose unit the user or the header gave
    trusted: frozenset[str]  # those of them whose values need not be plausible
    unproven: bool = False  # the header does not show that positions have the layout's unit

    def to_si(self, role: str) -> float:
        """The factor from a role's values to SI units. Frames of unknown duration stay as they are."""
        return factor(role, self.units[role]) if role in self.units else 1.0


def _roles(layout: Layout, header: list[str], options: ReadOptions) -> dict[str, str]:
    mapped = {role: c for role, name in options.columns.items() for c in header if name and plain(c) == plain(name)}
    names = {name_and_unit(column)[0]: column for column in reversed(header) if column not in mapped.values()}
    found = {role: [names[s] for s in spellings.split() if s in names] for role, spellings in layout.spellings.items()}
    return {role: columns[0] for role, columns in found.items() if columns and role not in options.columns} | mapped


def _shared(header: list[str], names: str) -> int:
    return len({name_and_unit(column)[0] for column in header}.intersection(names.split()))


def layout_of(header: list[str], options: ReadOptions, among: Sequence[Layout]) -> Layout:
    """The layout that the options name, or else the first of those `among` that the header fits."""
    if options.layout is not None:
        named = {plain(layout.name): layout for layout in among}
        if plain(options.layout) not in named:
            raise TrafficError(unknown("layout", options.layout, [layout.name for layout in among]))
        return named[plain(options.layout)]
    return next(
        layout
        for layout in among
        if all(_shared(header, names) >= enough for enough, names in layout.marks)
        and not _shared(header, layout.foreign)
        and not (layout.from_corner and plain(options.columns.get("length", "width")) != "width")
        and not (layout in (SDD, BOXES, ON_GLOBE) and "x" in options.columns)
    )


def known_columns(header: list[str], options: ReadOptions, among: Sequence[Layout]) -> int:
    """The number of cells of `header` that name a role: how much a line looks like the header."""
    return len(_roles(layout_of(header, options, among), header, options))


def _clocks(layout: Layout, columns: dict[str, str], options: ReadOptions) -> dict[str, str]:
    """Frames are never taken for seconds. Beside times they are read only if their duration is known."""
    named = {plain(name) for name in options.units}
    time, frame = (plain(columns.get(role, "")) for role in ("time", "frame"))
    if time in FRAME_NAMES.split() and not named & {"time", time}:
        return {role: name for role, name in columns.items() if role != "time"} | {"frame": columns["time"]}
    unneeded = time and "frame" not in layout.units | options.columns and not named & {"frame", frame}
    return {role: name for role, name in columns.items() if role != "frame" or not unneeded}


def _columns(layout: Layout, header: list[str], options: ReadOptions) -> dict[str, str]:
    for role, name in options.columns.items():
        if role not in ROLES:
            raise TrafficError(unknown("column role", role, ROLES))
        if name and plain(name) not in map(plain, header):
            raise TrafficError(unknown("column", name, header))
    columns = _clocks(layout, _roles(layout, header, options), options)
    missing = [role for role in layout.required if role not in columns and (role != "time" or "frame" not in columns)]
    if (layout.on_map or layout.urban) and "y" not in columns:
        missing.append("y")
    if missing:
        remedy = f"Name other columns as columns={{'{missing[0]}': 'NAME'}}, or --column {missing[0]}=NAME."
        wanted = (
            "A flight has time, x, y and z." if layout is FLIGHT else f"A plain table has id, time, x and y. {remedy}"
        )
        raise TrafficError(f"No column for {' or '.join(missing)} among: {', '.join(header)[:400]}. {wanted}")
    if _shared([columns["x"]], LATITUDE_NAMES) and _shared([columns.get("y", "")], LONGITUDE_NAMES):
        columns |= {"x": columns["y"], "y": columns["x"]}
    for role, column in columns.items():
        twins = [other for other in header if other != column and name_and_unit(other) == name_and_unit(column)]
        if (twins and role not in options.columns) or header.count(column) > 1:
            raise TrafficError(f"Two columns could be {role}: {column!r} and {(twins or [column])[0]!r}. Rename one.")
    return columns


def _stated_units(measured: dict[str, str], options: ReadOptions) -> dict[str, str]:
    """The units that the header and the user give to the roles in `measured`, which holds their columns.

    The unit of `length` is that of all lengths and positions if it is a pixel's size, or if no column has that role.
    """
    stated = {role: unit for role, column in measured.items() if (unit := name_and_unit(column)[1])}
    if stated.get("heading") not in UNITS["heading"]:
        stated.pop("heading", None)
    pixel = None
    for name, unit in options.units.items():
        roles = [role for role, column in measured.items() if name == role or (name == "position" and role in "xy")]
        roles = roles or [role for role, column in measured.items() if plain(name) == plain(column)]
        if name == "length" and (not roles or unit.strip()[:1] in "0123456789."):
            pixel = unit_name(unit)
        elif not roles:
            raise TrafficError(unknown("column for a unit:", name, ["position", *measured, *measured.values()]))
        stated |= dict.fromkeys(roles, unit_name(unit))
    for role, like in (("y", "x"), ("x_max", "x"), ("y_max", "y")):
        if like in stated and role in measured and stated.get(role, PIXELS) == PIXELS:
            stated[role] = stated[like]
    if pixel:
        stated |= {role: pixel for role in _IN_PIXELS if role in measured and stated.get(role, PIXELS) == PIXELS}
    return stated


def recognise(header: list[str], options: ReadOptions, among: Sequence[Layout]) -> Reading:
    """Choose the first of the layouts `among` that the header fits, and settle each role's column and unit."""
    layout = layout_of(header, options, among)
    columns = _columns(layout, header, options)
    measured = {role: column for role, column in columns.items() if role in UNITS}
    stated = _stated_units(measured, options)
    usual = {role: next(iter(UNITS[role])) for role in measured if role != "frame"} | layout.units
    position = [columns[role] for role in "xy" if role in columns]
    if _shared(position, f"{LONGITUDE_NAMES} {LATITUDE_NAMES}") == 2:
        usual |= dict.fromkeys("xy", DEGREES)
    if _shared(position, _IMAGE_BOX) == 2:
        usual |= dict.fromkeys("xy", PIXELS)
    if layout is NGSIM and plain(columns.get("time", "")) in TIME_NAMES.split():
        usual["time"] = "s"  # not NGSIM's own clock
    units = {role: unit for role in measured if (unit := stated.get(role) or usual.get(role))}
    for role, unit in units.items():
        if unit == PIXELS:
            raise TrafficError(f"Column {columns[role]!r} is in pixels: {STATE_PIXELS}; or 1m, if it is in metres.")
        factor(role, unit)
    unproven = layout.proof is not None and options.layout is None and not _shared(header, layout.proof)
    return Reading(layout, columns, units, frozenset(stated), frozenset(stated), unproven)
