"""Read a user's inspection points from a table of text."""

import math
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hetenv.files import SEPARATORS, SUMMARY_LABEL, cells_of
from hetenv.terrain.ground import TerrainError
from hetenv.terrain.layout import MAX_POINTS
from hetenv.terrain.options import HEIGHT_UNITS

_MAX_BYTES, _HEAD_LINES = 2**20, 60
_ROLES = {
    "lon": ("lon", "long", "lng", "longitude"),
    "lat": ("lat", "latitude"),
    "x": ("x", "east", "easting"),
    "y": ("y", "north", "northing"),
    "height": ("height", "agl", "heightagl", "altagl", "altitudeagl"),
    "altitude": ("altitude", "alt", "z", "amsl", "elevation", "altamsl", "altitudeamsl", "altitudemsl"),
}
_UNITS = {
    "m": 1.0,
    "metres": 1.0,
    "meters": 1.0,
    "ft": HEIGHT_UNITS["ft"],
    "feet": HEIGHT_UNITS["ft"],
    "deg": 1.0,
    "degrees": 1.0,
}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_HOW = "Name two columns lat and lon, or x and y in the terrain file's coordinates, and optionally height or altitude."


class Points(NamedTuple):
    """The first is the start."""

    x: np.ndarray  # or longitude
    y: np.ndarray
    degrees: bool
    height: np.ndarray  # m above the surface; NaN where it is not given
    altitude: np.ndarray  # m, in the terrain's own datum; likewise


def _role(heading: str) -> tuple[str | None, float]:
    """And metres per unit of its heights."""
    words = re.findall(r"[^\W_]+", heading.lower())
    factor = _UNITS[words.pop()] if len(words) > 1 and words[-1] in _UNITS else 1.0
    return next((role for role, names in _ROLES.items() if "".join(words) in names), None), factor


def _header(lines: list[str]) -> tuple[int, str, list[tuple[str | None, float]]]:
    for number, line in enumerate(lines[:_HEAD_LINES]):
        for separator in SEPARATORS:
            columns = list(map(_role, cells_of(line, separator)))
            roles = [role for role, _ in columns if role]
            if {"lat", "lon"} <= set(roles) or {"x", "y"} <= set(roles):
                if len(set(roles)) < len(roles) or {"height", "altitude"} <= set(roles):
                    raise TerrainError(f"Its header, {line.strip()!r:.100}, gives one thing twice. {_HOW}")
                for heading, (role, _) in zip(cells_of(line, separator), columns, strict=True):
                    if role is None and re.search(r"^\W*(alt|height|elev|agl|z\b)", heading.lower()):
                        raise TerrainError(f"The column {heading!r:.40} is not understood. {_HOW} Units are m or ft.")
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
        row = {
            role: _number(cell, role, number) * (factor if role in wanted[2:] else 1)
            for (role, factor), cell in zip(columns, cells, strict=False)
            if role in wanted
        }
        rows.append([row.get(role, math.nan) for role in wanted])
    if not 2 <= len(rows) <= MAX_POINTS + 1:
        raise TerrainError(f"It must hold a start and 1 to {MAX_POINTS} points to inspect; it has {len(rows)} rows.")
    x, y, height, altitude = np.array(rows).T
    return Points(x, y, degrees, height, altitude)
