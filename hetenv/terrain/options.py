"""What a user may have to tell about a terrain file, or choose about built-in terrain."""

from typing import Literal

from hetenv.settings import Settings, setting

HEIGHT_UNITS = {"m": 1.0, "ft": 0.3048, "us-ft": 1200 / 3937, "dm": 0.1, "cm": 0.01, "mm": 0.001}


class TerrainOptions(Settings):
    """The keywords of `load_terrain` for a file."""

    path: str = setting(..., "The file")
    crs: str | int | None = setting(
        None, "Its coordinate system, such as `EPSG:28992`, if it names none or a wrong one"
    )
    height_unit: Literal["m", "ft", "us-ft", "dm", "cm", "mm"] | None = setting(None, "The unit of its heights")
    cell: float | None = setting(
        None,
        "Size of a cell, m: of an image with no place, of lidar's grid, or the largest of a resampled grid",
        gt=0,
        le=1e4,
    )
    window: tuple[float, float, float, float] | None = setting(
        None, "Read only this: west, south, east and north, in the file's coordinates"
    )
    centre: tuple[float, float] | None = setting(
        None, "Of the part that is read of a file past the limit: x and y in the file's coordinates"
    )
    centre_degrees: tuple[float, float] | None = setting(None, "The same as longitude and latitude")


class GeneratedOptions(Settings):
    """The keywords of `load_terrain` for `canyon` and `suburb`."""

    seed: int = setting(0, "Another seed gives other ground of the same kind", ge=0)
