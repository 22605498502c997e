"""GeoTIFF keys. GDAL interprets those of a LAS file, since laspy reads only their EPSG code."""

import contextlib
import struct
from pathlib import Path
from typing import Any

from hetenv.extras import needs
from hetenv.terrain.elevation import ELLIPSOID
from hetenv.terrain.options import TerrainOptions
from hetenv.terrain.readers import datums, frames

with needs("terrain"):
    import pyproj
    import rasterio

_DIRECTORY, _DOUBLES, _TEXT = 34735, 34736, 34737  # TIFF's tags, and LAS's record ids
_MODEL, _GEOGRAPHIC, _PROJECTED, _VERTICAL, _VERTICAL_NAME, _VERTICAL_UNIT = 1024, 2048, 3072, 4096, 4097, 4099
_BIG_TIFF = 43  # its version
_UNDEFINED = (0, 32767)
_ELLIPSOIDS = range(5001, 5034)  # GeoTIFF 1.0's own vertical codes
_ASCII, _SHORT, _DOUBLE = (2, 1), (3, 2), (12, 8)  # TIFF's types, and their bytes

Keys = dict[int, tuple[int, int, int]]  # the tag that holds a key's value, its count, and the value or its offset


def stated_system(header: Any, options: TerrainOptions) -> tuple[Any, datums.Vertical]:
    """The pyproj coordinate system that a laspy header states, or None, and what it states of heights."""
    records = [record for record in (*header.vlrs, *(header.evlrs or ())) if record.user_id == "LASF_Projection"]
    keys = {
        key.id: (key.tiff_tag_location, key.count, key.value_offset)
        for record in records
        for key in getattr(record, "geo_keys", ())
        if key.id
    }
    data = {record.record_id: record.record_data_bytes() for record in records}
    text = next((record.string for record in records if getattr(record, "string", "").strip("\0 '\"")), None)
    try:
        crs = frames.parsed(text) if text else _horizontal(keys, data)
    except ValueError:
        if not options.crs:
            raise
        crs = None
    by_text, by_keys = datums.vertical_of(crs), _vertical(keys, data, options)
    return crs, datums.agreed(by_keys.unit, by_text).before(by_keys)


def vertical_unit_code(tiff: Path) -> str:
    """The EPSG code in a GeoTIFF's key for the unit of heights, or "". GDAL skips it if a vertical system is named."""
    with tiff.open("rb") as file:
        order = "<" if file.read(2) == b"II" else ">"

        def read(layout: str) -> tuple[int, ...]:
            return struct.unpack(order + layout, file.read(struct.calcsize(order + layout)))

        first, count, entry = ("4xQ", "Q", "HHQQ") if read("H") == (_BIG_TIFF,) else ("I", "H", "HHII")
        file.seek(*read(first))
        for tag, _, length, place in [read(entry) for _ in range(*read(count))]:
            if tag == _DIRECTORY and length > 4:
                file.seek(place)
                keys = {key: value for key, _, _, value in (read("4H") for _ in range(length // 4))}
                return "" if keys.get(_VERTICAL_UNIT, 0) in _UNDEFINED else str(keys[_VERTICAL_UNIT])
    return ""


def _vertical(keys: Keys, data: dict[int, bytes], options: TerrainOptions) -> datums.Vertical:
    """The unit's key goes before the system's own unit: writers pair NAVD88's code, which is in metres, with feet."""
    code, unit = (keys.get(key, (0, 0, 0))[2] for key in (_VERTICAL, _VERTICAL_UNIT))
    _, count, first = keys.get(_VERTICAL_NAME, (0, 0, 0))
    ellipsoidal = code in _ELLIPSOIDS or b"ellips" in data.get(_TEXT, b"")[first : first + count].lower()
    stated = datums.Vertical(
        None if unit in _UNDEFINED else datums.unit_named(str(unit), options), ELLIPSOID if ellipsoidal else None
    )
    with contextlib.suppress(pyproj.exceptions.CRSError):
        return stated.before(datums.vertical_of(None if ellipsoidal else pyproj.CRS.from_epsg(code)))
    return stated


def _horizontal(keys: Keys, data: dict[int, bytes]) -> Any:
    if not keys.keys() & {_GEOGRAPHIC, _PROJECTED}:
        return None
    keys = {_MODEL: (0, 1, 1 if _PROJECTED in keys else 2)} | {key: keys[key] for key in keys if key < _VERTICAL}
    with rasterio.MemoryFile(_one_pixel_tiff(keys, data)) as file, file.open(driver="GTiff") as raster:
        return frames.parsed(raster.crs.to_wkt()) if raster.crs else None


def _one_pixel_tiff(keys: Keys, data: dict[int, bytes]) -> bytes:
    directory = [1, 1, 0, len(keys), *(number for key in sorted(keys) for number in (key, *keys[key]))]
    picture = {256: 1, 257: 1, 258: 8, 262: 1, 273: 0, 279: 1}  # width, height, bits, grey, its byte's place and count
    fields = {tag: (_SHORT, struct.pack("<H", value)) for tag, value in picture.items()} | {
        33550: (_DOUBLE, struct.pack("<3d", 2, 2, 0)),  # a pixel's size
        33922: (_DOUBLE, bytes(48)),  # and its place
        _DIRECTORY: (_SHORT, struct.pack(f"<{len(directory)}H", *directory)),
        _DOUBLES: (_DOUBLE, data.get(_DOUBLES) or bytes(8)),
        _TEXT: (_ASCII, data.get(_TEXT, b"").replace(b"\0", b"|") + b"\0"),
    }
    head, values = struct.pack("<2sHIH", b"II", 42, 8, len(fields)), b""
    values_at = len(head) + 12 * len(fields) + 4
    for tag, ((kind, size), value) in fields.items():
        held = value if len(value) <= 4 else struct.pack("<I", values_at + len(values))
        head += struct.pack("<HHI4s", tag, kind, len(value) // size, held)
        values += value
    return head + bytes(4) + values
