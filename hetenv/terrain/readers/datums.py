"""What a file's heights are measured in and from, and how well its place on the Earth is known."""

import contextlib
import functools
import re
from typing import Any, NamedTuple

from hetenv.extras import needs
from hetenv.terrain.elevation import DEGREES, ELLIPSOID, TerrainError
from hetenv.terrain.options import HEIGHT_UNITS, TerrainOptions

with needs("terrain"):
    import pyproj

_SAME_UNIT = 1e-4  # relative difference; the two kinds of foot are one unit to within it


class Vertical(NamedTuple):
    """The unit and datum that a file states for its heights; None where it states none."""

    unit: float | None = None  # m
    datum: str | None = None  # its name, or ELLIPSOID
    sign: int = 1  # −1 for depths

    def before(self, other: "Vertical") -> "Vertical":
        """A copy with its missing values taken from `other`."""
        return Vertical(self.unit or other.unit, self.datum or other.datum, (self if self.datum else other).sign)


def _spelling(unit: str) -> str:
    """One for all of a unit's: `Meters` is `metre`, and `Foot_US` is `US survey foot`."""
    text = re.sub(r"\b(above|a?[.]?m?[.]?s[.]?l\b).*", "", unit.lower())
    text = re.sub(r"feet|foot", "ft", re.sub(r"[^a-z]|survey|international|intl?\b", "", text))
    return re.sub(r"met(er|re)s?", "metre", text).replace("ftus", "usft")


@functools.cache
def _units() -> dict[str, float]:
    """Metres in each of EPSG's units of length, by spelling and by EPSG code."""
    units = pyproj.get_units_map("EPSG", "linear").values()
    names = {_spelling(name): unit.conv_factor for unit in units for name in (unit.name, unit.proj_short_name) if name}
    names |= dict.fromkeys(("dm", "decimetre"), HEIGHT_UNITS["dm"])  # EPSG has none, and PROJ 9.5's own is 0.01 m
    return names | {unit.code: unit.conv_factor for unit in units}


def unit_named(name: str, options: TerrainOptions) -> float | None:
    """Metres in the unit with this name or EPSG code. None if the name is empty, or an option overrules it."""
    if options.height_unit or not name.strip():
        return None
    if (unit := _units().get(name) or _units().get(_spelling(name))) is None:
        raise TerrainError(f"Its heights are in {name!r:.40}, which is no known unit. Give the option height_unit.")
    return unit


def vertical_of(crs: Any) -> Vertical:
    """What the third axis of a pyproj coordinate system says, if it has one."""
    axis = next((axis for axis in (crs.axis_info if crs else ()) if axis.direction in ("up", "down")), None)
    if axis is None:
        return Vertical()
    own = crs.source_crs if crs.is_bound else crs
    own = own.sub_crs_list[-1] if own.is_compound else own
    own = own.source_crs if own.is_bound else own
    name = f"{own.name} {own.datum.name if own.datum else ''}"
    if not own.is_vertical or re.search(r"(?i)ellips|\bhae\b|wgs.?(19)?84(?!.*(egm|geoid))", name):
        datum: str | None = ELLIPSOID
    else:
        datum = None if re.match(r"(?i)unknown|unnamed|$", own.name) else own.name
    return Vertical(axis.unit_conversion_factor, datum, -1 if axis.direction == "down" else 1)


def agreed(unit: float | None, vertical: Vertical) -> Vertical:
    """`vertical`, with a unit that the file states elsewhere. Raises if the two differ."""
    if unit and vertical.unit and abs(unit / vertical.unit - 1) > _SAME_UNIT and vertical.datum != ELLIPSOID:
        raise TerrainError(
            f"It gives two units for its heights, of {unit:.4g} m and {vertical.unit:.4g} m. "
            "Give the option height_unit."
        )
    return vertical._replace(unit=unit or vertical.unit)


def height_system(crs: Any, stated: Vertical, options: TerrainOptions, like_horizontal: bool) -> tuple[float, Any]:
    """Metres of altitude per unit of the file's heights, and their datum or None.

    The options go before what the file has `stated`. With `like_horizontal`, heights of no unit follow x and y.
    """
    vertical = Vertical(HEIGHT_UNITS.get(options.height_unit or ""))
    vertical = vertical.before(vertical_of(crs if options.crs else None)).before(stated)
    horizontal = crs.axis_info[0].unit_conversion_factor if crs and not crs.is_geographic else 1.0
    if not vertical.unit and horizontal != 1 and not like_horizontal:
        raise TerrainError(
            f"Its coordinates are in {crs.axis_info[0].unit_name}, and it does not say what its heights are in. "
            "Give the option height_unit: m, ft or us-ft."
        )
    return vertical.sign * (vertical.unit or horizontal), vertical.datum


def position_error(crs: Any, x: float, y: float) -> float | None:
    """The stated error of PROJ's transform to WGS 84 at a place in `crs`, m. None if PROJ could only guess one."""
    if crs is None or crs.is_engineering:
        return None
    used = pyproj.Transformer.from_crs(crs.to_2d(), DEGREES, always_xy=True)
    used.transform(x, y)
    with contextlib.suppress(pyproj.exceptions.ProjError):  # there is none if it changes nothing
        used = used.get_last_used_operation()
    return None if "ballpark" in used.description.lower() else max(used.accuracy, 0.0)
