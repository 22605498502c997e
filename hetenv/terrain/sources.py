"""From whatever a user passes as `terrain` to a `Terrain`, by way of the cache."""

import functools
import os
import warnings
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hetenv import cache
from hetenv.settings import unknown
from hetenv.terrain.elevation import Georeference, Terrain, TerrainError
from hetenv.terrain.options import GeneratedOptions, TerrainOptions

Source = str | os.PathLike[str] | Mapping[str, Any] | Terrain
DEFAULT, BUILT_IN = "canyon", ("canyon", "suburb")
FORMATS = {".tif": "GTiff", ".tiff": "GTiff", ".hgt": "SRTMHGT", ".asc": "AAIGrid", ".las": "LAS", ".laz": "LAS"}
_SIGNS = {b"II*": "GTiff", b"II+": "GTiff", b"MM\0": "GTiff", b"LASF": "LAS", b"NCOLS": "AAIGrid"}
_COMPANIONS = (".prj", ".tfw", "{}.aux.xml", "{}.msk")  # files beside a raster that GDAL reads too
_WHOLE_DIGEST = 2**30  # bytes: a larger file is known by its size and time, since only a window of it is read
_loaded: "weakref.WeakValueDictionary[tuple[str, str], Terrain]" = weakref.WeakValueDictionary()


def load_terrain(source: Source = DEFAULT, **options: Any) -> Terrain:
    """Load a GeoTIFF, SRTM, ESRI ASCII, LAS or LAZ file, or the built-in `canyon` or `suburb`.

    `options` are those of `TerrainOptions` for a file, and `seed` for built-in terrain. A mapping holds them beside
    its `path` or `preset`, which makes any source writable as JSON.
    """
    if isinstance(source, Terrain):
        if options:
            raise ValueError(f"Loaded terrain takes no options, but got {', '.join(options)}.")
        return source
    if isinstance(source, Mapping):
        options = {**source, **options}
        return load_terrain(options.pop("path", None) or options.pop("preset", DEFAULT), **options)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"terrain must be a path, a name, a mapping or a Terrain, not {type(source).__name__}.")
    if isinstance(source, str) and source.lower() in BUILT_IN:
        return _generated(source.lower(), GeneratedOptions(**options).seed)
    if not (path := Path(source).expanduser()).is_file():
        names = "" if path.suffix or path.exists() else " " + unknown("terrain", str(source), BUILT_IN)
        raise FileNotFoundError(f"There is no terrain file at {path}.{names}")
    terrain = _file(TerrainOptions(path=str(path.absolute()), **options), _content(path))
    for note in terrain.notes["assumed"]:
        if "only the window" in note and not (options.get("centre") or options.get("centre_degrees")):
            warnings.warn(f"{path.name}: {note} The options window and centre choose another.", stacklevel=2)
    return terrain


def format_of(path: Path) -> str | None:
    """GDAL's name of a file's format, or `LAS`; None if it is no terrain file."""
    with path.open("rb") as file:
        head = file.read(64).lstrip().upper()
    by_sign = (name for sign, name in _SIGNS.items() if head.startswith(sign))
    return "SRTMHGT" if path.suffix.lower() == ".hgt" else next(by_sign, FORMATS.get(path.suffix.lower()))


def is_terrain(source: str) -> bool:
    """Whether `source` names built-in terrain or a terrain file, by its first bytes or else by its ending."""
    path = Path(source).expanduser()
    return source.lower() in BUILT_IN or bool(format_of(path) if path.is_file() else path.suffix.lower() in FORMATS)


def _content(path: Path) -> str:
    status = path.stat()
    own = cache.file_digest(path) if status.st_size <= _WHOLE_DIGEST else (status.st_size, status.st_mtime_ns)
    companions = (path.with_suffix(ending.format(path.suffix)) for ending in _COMPANIONS)
    placed_by_name = path.suffix.lower() == ".hgt" and path.name.upper()
    return cache.digest(own, placed_by_name, [cache.file_digest(file) for file in companions if file.is_file()])


def file_of(terrain: Terrain) -> TerrainOptions:
    """The path and options with which to read a terrain's file again. Raises if it is no longer the same."""
    if terrain.file is None:
        raise TerrainError(f"{terrain.label} has no file.")
    options, content = terrain.file
    if not Path(options.path).is_file() or _content(Path(options.path)) != content:
        raise TerrainError(f"{terrain.name} has changed or moved since it was first opened. Load it again.")
    return options


def _terrain(
    name: str,
    checksum: str,
    build: Callable[[], cache.Entry],
    reload: Callable[[], Terrain],
    file: tuple[TerrainOptions, str] | None = None,
) -> Terrain:
    source = file[0].path if file else name
    if (terrain := _loaded.get((source, checksum))) is None:
        key = cache.digest(cache.code_digest(__name__), checksum)
        arrays, facts = cache.fetch(key, build)
        notes, georeference = {"assumed": [], **facts["notes"]}, Georeference(*facts["georeference"])
        terrain = Terrain(
            name, notes["format"] == "built-in", checksum, key, facts["cell"], georeference, notes, arrays, reload, file
        )
        _loaded[source, checksum] = terrain
    return terrain


def _generated(name: str, seed: int) -> Terrain:
    def build() -> cache.Entry:
        from hetenv.terrain import generated

        return getattr(generated, name)(seed)

    return _terrain(name, cache.digest(name, seed), build, functools.partial(_generated, name, seed))


def _file(options: TerrainOptions, content: str) -> Terrain:
    path = Path(options.path)

    def build() -> cache.Entry:
        try:
            entry = _read(path, options)
        except TerrainError as error:
            raise TerrainError(f"{path.name}: {error}") from None
        if _content(path) != content:
            raise TerrainError(f"{path.name} has changed since it was first opened. Load it again.")
        return entry

    checksum = cache.digest(content, options.model_dump(exclude={"path"}))
    return _terrain(path.name, checksum, build, functools.partial(_file, options, content), (options, content))


def _read(path: Path, options: TerrainOptions) -> cache.Entry:
    if (kind := format_of(path)) is None:
        raise TerrainError("It is not GeoTIFF, SRTM .hgt, ESRI ASCII, LAS or LAZ. Unpack it, or convert it to one.")
    if kind == "LAS":
        from hetenv.terrain.readers.clouds import read_cloud

        return read_cloud(options)
    from hetenv.terrain.readers.rasters import read_raster

    return read_raster(options, kind)
