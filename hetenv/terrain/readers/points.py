"""Read a user's inspection points from a table of text."""

import math
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hetenv.files import SEPARATORS, SUMMARY_LABEL, cells_of
from hetenv.terrain.elevation import TerrainError
from hetenv.terrain.layout import MAX_POINTS
from hetenv.terrain.options import HEIGHT_UNITS

_MAX_BYTES, _HEAD_LINES = 2**20, 60
_ROLES = {
    "lon": ("lon", "long", "lng", "longitude"),
    "lat": ("lat", "latitude"),
    "x": ("x", "east", "easting"),
    "y": ("y", "north", "northing"),
}
_DEGREES = ("deg", "degrees")
_UNITS = dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0) | dict.fromkeys(
    ("ft", "foot", "feet"), HEIGHT_UNITS["ft"]
)
_FILLERS = ("flight", "flying", "fly", "uav", "drone", "waypoint", "wp", "in")
_HEIGHT, _ALTITUDE = "(height|hgt|ht|h)", "(altitude|alt|elevation|elev|ele|z)"
_ABOVE_GROUND = "(agl|above(the)?(ground(level)?|surface|terrain))"
_ABOVE_SEA = "(a?msl|asl|above(mean)?sealevel)"
_VERTICAL_ROLES = {
    role: re.compile(f"{plain}|({_HEIGHT}|{_ALTITUDE})?{above}({_HEIGHT}|{_ALTITUDE})?")
    for role, plain, above in (("height", _HEIGHT, _ABOVE_GROUND), ("altitude", _ALTITUDE, _ABOVE_SEA))
}
_LIKE_A_HEIGHT = re.compile(
    r"height|altit|elev|above|h(ö|oe?)he|hoogte|hauteur|altura|altezza"
    r"|\b(alt(?!ernat)\w*|\w*agl|a?msl|asl|hae|hgt|ht|h|d?z|up|vert\w*|clearance)\b"
)
_NO_HEIGHT = re.compile(
    r"\b(\w?id|\w*name|label|no|nr|num|number|index|seq|sequence|order|point|wp|waypoint|notes?|comments?|remarks?"
    r"|description|type|code|priority|speed|heading|yaw|bearing|pitch|gimbal\w*|time\w*|date|year|hold|delay"
    r"|duration|radius|accuracy|zone|lat|lon|latitude|longitude|x|y|deg|degrees|s)\b"
)
_MEASURE = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*\s*(m|ft|met\w+|feet|')?\s*(agl|a?msl)?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_HOW = "Name two columns lat and lon, or x and y in the terrain file's coordinates, and optionally height or altitude."


class Points(NamedTuple):
    """A user's start and then inspection points, as arrays of one length in the coordinates of their file."""

    x: np.ndarray  # or longitude
    y: np.ndarray
    degrees: bool
    height: np.ndarray  # m above the surface; NaN where it is not given
    altitude: np.ndarray  # m, in the terrain's own datum; likewise


def _words(heading: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", heading)
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", plain).lower())


def _role(heading: str) -> tuple[str | None, float]:
    """And metres per unit of its heights."""
    words = _words(heading)
    factors = {_UNITS[word] for word in words if word in _UNITS}
    name = "".join(word for word in words if word not in _UNITS and word not in _FILLERS)
    for role, pattern in _VERTICAL_ROLES.items():
        if pattern.fullmatch(name) and len(factors) < 2:
            return role, max(factors, default=1.0)
    name = re.sub(f"({'|'.join(_DEGREES)})$", "", name)
    return next((role for role, names in _ROLES.items() if name in names), None), 1.0


def _check_unused(heading: str, cells: list[str], has_heights: bool) -> None:
    """Raise if a column that is not read may hold heights, by its heading or, if no other does, by its numbers."""
    words, cells = " ".join(_words(heading)), [cell for cell in cells if cell]
    counts_rows = any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1))
    numbers = any(map(_MEASURE.fullmatch, cells)) and not counts_rows and not _NO_HEIGHT.search(words)
    if cells and not words.startswith("note") and (_LIKE_A_HEIGHT.search(words) or (numbers and not has_heights)):
        raise TerrainError(
            f"The column {heading!r:.40} is not understood, and may hold heights. Name it height if they are above "
            "the surface, or altitude if above sea level, with (m) or (ft). To have it ignored, name it note."
        )


def _header(lines: list[str]) -> tuple[int, str, list[tuple[str | None, float]]]:
    for number, line in enumerate(lines[:_HEAD_LINES]):
        for separator in SEPARATORS:
            columns = list(map(_role, cells_of(line, separator)))
            roles = [role for role, _ in columns if role]
            if {"lat", "lon"} <= set(roles) or {"x", "y"} <= set(roles):
                if len(set(roles)) < len(roles) or {"height", "altitude"} <= set(roles):
                    raise TerrainError(f"Its header, {line.strip()!r:.100}, gives one thing twice. {_HOW}")
                return number, separator, columns
    raise TerrainError(f"It has no header that says what its columns are. {_HOW}")


def _number(cell: str, role: str, line: int) -> float:
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-").replace("°", "")
    text = re.sub(r"(?<=\d) (?=\d{3}\b)", "", text)
    if not text and role in ("height", "altitude"):
        return math.nan
    if role not in ("lat", "lon") and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise TerrainError(f"Line {line}: the comma in {role} {cell!r} could mark thousands or decimals. Leave it out.")
    if "," in text and "." in text:  # the last is the decimal mark
        text = text.replace(min(",.", key=text.rfind), "")
    text = text.replace(",", ".")
    if not _NUMBER.fullmatch(text) or not abs(float(text)) < {"lat": 90.0001, "lon": 360.0001}.get(role, 1e9):
        raise TerrainError(f"Line {line}: {cell!r:.40} is no {role}. Write a plain decimal number.")
    return float(text)


def read_points(path: Path) -> Points:
    """Read a table with a header, one row for the start and one for each point. Raises `TerrainError` if unclear."""
    if path.stat().st_size > _MAX_BYTES:
        raise TerrainError(f"{path.name} is larger than the limit of 1 MB for inspection points.")
    try:
        return _parsed(path.read_text(encoding="utf-8-sig", errors="replace"))
    except TerrainError as error:
        raise TerrainError(f"{path.name}: {error}") from None


def _parsed(text: str) -> Points:
    if "\0" in text:
        raise TerrainError("It is not UTF-8 text. Save it as CSV in UTF-8.")
    lines = re.sub(r'"[^"]*"', lambda quoted: quoted[0].replace("\n", " "), text).split("\n")
    first, separator, columns = _header(lines)
    degrees = {"lat", "lon"} <= {role for role, _ in columns}
    wanted, rows = (*(("lon", "lat") if degrees else ("x", "y")), "height", "altitude"), []
    table = []
    for number, line in enumerate(lines[first + 1 :], first + 2):
        cells = cells_of(line, separator)
        coordinates = sum(bool(re.search(r"\d[.,]\d|\d{3}", cell)) for cell in cells)  # a name may be #1
        if not any(cells) or (line.lstrip().startswith(("#", "```")) and coordinates < 2):
            continue
        if label := next((cell for cell in cells if re.match(SUMMARY_LABEL, cell)), None):
            raise TerrainError(f"Line {number}, {label!r}, looks like a summary of the points. Remove or rename it.")
        if any(cells[len(columns) :]):
            raise TerrainError(f"Line {number} has {len(cells)} cells, and the header has {len(columns)}.")
        cells += [""] * len(columns)
        table.append(cells)
        row = {
            role: _number(cell, role, number) * (factor if role in wanted[2:] else 1)
            for (role, factor), cell in zip(columns, cells, strict=False)
            if role in wanted
        }
        rows.append([row.get(role, math.nan) for role in wanted])
    if not 2 <= len(rows) <= MAX_POINTS + 1:
        raise TerrainError(f"It must hold a start and 1 to {MAX_POINTS} points to inspect; it has {len(rows)} rows.")
    x, y, height, altitude = np.array(rows).T
    for index, heading in enumerate(cells_of(lines[first], separator)):
        if columns[index][0] is None:
            _check_unused(heading, [cells[index] for cells in table], bool(np.isfinite([height, altitude]).any()))
    return Points(x, y, degrees, height, altitude)
