"""The immutable form of all terrain, read or generated: heights at the nodes of a square grid in true metres."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hetenv import cache
from hetenv.terrain.options import TerrainOptions

MAX_NODES = 4000**2
DEGREES = "EPSG:4326"
ELLIPSOID = "the ellipsoid"  # as a datum of heights
FINEST, COARSEST_SCALE = 1.0, 10.0  # m


class TerrainError(ValueError):
    """Terrain that cannot be read or flown over. The message says why, and what to supply."""


class Georeference(NamedTuple):
    """Where the grid lies on the Earth."""

    crs: str | None  # in which the grid is square; None if the file names none
    x: float  # of the south-west node, in that system
    y: float
    unit: float  # true metres per unit of it
    file_crs: str | None


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Terrain:
    """An immutable map of heights, bilinear between its nodes; get one from `hetenv.load_terrain`.

    x points east and y north, in true metres from the south-west node. Copies share its read-only arrays.
    """

    name: str
    simulated: bool
    checksum: str  # of the source and the way it was read
    key: str  # of its arrays: the checksum and the code that built them
    cell: float  # m between nodes
    georeference: Georeference
    notes: dict[str, Any]  # what was read, assumed and repaired
    arrays: dict[str, np.ndarray]
    reload: Callable[[], "Terrain"]  # lets a pickle name the source and not carry the arrays
    file: tuple[TerrainOptions, str] | None = None  # how it was read, and the checksum of what it held

    @property
    def label(self) -> str:
        """The name for reports and pictures, which says if the terrain is generated."""
        return f"{self.name} (generated)" if self.simulated else self.name

    @property
    def surface(self) -> np.ndarray:
        """[north, east] float32, m: the top of whatever stands there; NaN where the data has a hole."""
        return self.arrays["surface"]

    @property
    def ground(self) -> np.ndarray:
        """[north, east] float32, m: the bare earth, without buildings and trees, and with holes filled in."""
        return self.arrays["ground"]

    @property
    def size(self) -> tuple[float, float]:
        """The distances from the first node to the last, east and north, m."""
        return (self.surface.shape[1] - 1) * self.cell, (self.surface.shape[0] - 1) * self.cell

    @property
    def scale(self) -> float:
        """The length that missions are measured in, m: a street and a canyon call for different ones."""
        return float(np.clip(round(self.cell, 1), FINEST, COARSEST_SCALE))

    @property
    def position_error(self) -> float | None:
        """The stated error of the transform from its coordinates to WGS 84, m; None if no transform is known."""
        return self.notes.get("position_error")

    def __repr__(self) -> str:
        return f"Terrain({self.label!r}, {self.size[0]:.0f} × {self.size[1]:.0f} m)"

    def __deepcopy__(self, memo: Any) -> "Terrain":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reload, ()


def check_heights(heights: np.ndarray) -> None:
    """Raise `TerrainError` if a 2-D grid is all NaN, or less than two nodes across."""
    if min(heights.shape) < 2 or np.isnan(heights).all():
        raise TerrainError(
            "There are no heights here: it is all holes, or less than two cells across. Heights outside −500 to "
            "9,000 m count as holes; if they are in another unit, give the option height_unit."
        )


def terrain_entry(
    surface: np.ndarray, ground: np.ndarray, cell: float, georeference: Georeference, notes: dict[str, Any]
) -> cache.Entry:
    """Pack grids, [north, east] in m with nodes `cell` m apart, into the cache entry that a `Terrain` is made from."""
    check_heights(surface)
    heights = {"min_m": float(np.nanmin(surface)), "max_m": float(np.nanmax(surface))}
    notes = heights | notes | {"hole_share": round(float(np.isnan(surface).mean()), 5)}
    arrays = {"surface": surface.astype(np.float32), "ground": ground.astype(np.float32)}
    return cache.Entry(arrays, {"cell": float(cell), "georeference": georeference, "notes": notes})
