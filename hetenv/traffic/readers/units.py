"""The units of columns, and the ways in which names and units are spelled."""

import functools
import math
import re

from hetenv.settings import unknown
from hetenv.traffic.samples import TrafficError

FOOT, MILE = 0.3048, 1609.344
DEGREES, PIXELS = "deg", "px"
_LENGTHS = {"m": 1.0, "ft": FOOT, "km": 1000.0, "cm": 0.01, "mi": MILE}
_SPEEDS = {"m/s": 1.0, "ft/s": FOOT, "km/h": 1 / 3.6, "mph": MILE / 3600}
_TIMES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
UNITS = {
    **dict.fromkeys(("x", "y"), _LENGTHS | {DEGREES: 1.0}),  # degrees are projected later
    **dict.fromkeys(("z", "x_max", "y_max", "length", "width", "spacing"), _LENGTHS),
    **dict.fromkeys(("speed", "vx", "vy", "wind_x", "wind_y"), _SPEEDS),
    "heading": {"rad": 1.0, DEGREES: math.pi / 180},
    "time": _TIMES,
    "frame": _TIMES,  # a frame's duration, such as "0.04 s" or "25 Hz"
}
_SPELLINGS = {
    **dict.fromkeys(("meter", "meters", "metre", "metres"), "m"),
    **dict.fromkeys(("feet", "foot"), "ft"),
    **dict.fromkeys(("sec", "second", "seconds"), "s"),
    **dict.fromkeys(("kmh", "kph"), "km/h"),
    **dict.fromkeys(("fps", "ftps"), "ft/s"),
    **dict.fromkeys(("degree", "degrees", "°"), DEGREES),
    **dict.fromkeys(("radian", "radians"), "rad"),
    **dict.fromkeys(("pixel", "pixels", "pix"), PIXELS),
    "mps": "m/s",
}


def plain(name: str) -> str:
    """A name in lower case and without punctuation, as names are compared."""
    return re.sub(r"[\W_]", "", name.lower())


def unit_name(unit: str) -> str:
    """A unit as `UNITS` spells it."""
    unit = unit.strip().lower()
    unit = re.sub(r"\s*/\s*(px|pixel)$", "", unit)  # as in 0.04 m/px
    return _SPELLINGS.get(unit, unit)


@functools.lru_cache(4096)  # the search for the header asks once per layout
def name_and_unit(column: str) -> tuple[str, str | None]:
    """Split a heading such as `x (m)`, `x [m]` or `x_m` into its plain name and its unit, or None."""
    match = re.fullmatch(r"(.+?)\s*[(\[](.+)[)\]]", column.strip())
    if match is None:
        match = re.fullmatch(r"(.+)[_ ]([\w/]+)", column.strip())
        if match is None or unit_name(match[2]) not in (*_LENGTHS, *_SPEEDS, *_TIMES, DEGREES, PIXELS, "rad"):
            return plain(column), None
    return plain(match[1]), unit_name(match[2])


def nearest_unit(role: str, to_si: float, tolerance: float) -> str | None:
    """The role's unit that is within a relative `tolerance` of the factor `to_si`, if there is one."""
    return next((unit for unit, known in UNITS[role].items() if abs(to_si / known - 1) <= tolerance), None)


def factor(role: str, unit: str) -> float:
    """What turns a role's values in `unit` into SI units. A time may have an amount, as in `0.04 s` or `25 Hz`."""
    known = UNITS[role]
    if role == "speed" and unit in ("m", "ft"):
        unit += "/s"
    amount, name = re.fullmatch(r"(\d*\.?\d+)?\s*(.*)", unit, re.DOTALL).groups()  # type: ignore[union-attr]
    scale, name = float(amount or 1), unit_name(name)
    if scale and known is _TIMES and name == "hz":
        return 1 / scale
    if not scale or name not in known:
        raise TrafficError(unknown(f"unit for {role}:", unit, known))
    return scale * known[name]
