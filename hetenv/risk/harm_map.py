"""A scene's static map as a picture: the harm of a fall on each piece of ground."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import map_coordinates

from hetenv.risk.ground import Raster
from hetenv.risk.harm import harm_by_kind
from hetenv.traffic.kinds import CAR, PEDESTRIAN

DECADES = 3  # that the shades span
SHADES = 32
_STOPS = ((255, 255, 255), (244, 238, 220), (250, 208, 150), (228, 140, 120))  # pale, so that road users show on them
COLOURS = np.stack(
    [np.interp(np.linspace(0, 3, SHADES), range(4), channel) for channel in zip(*_STOPS, strict=True)], axis=1
).astype(np.uint8)
TITLE = "Mean deaths per 100 falls"


class HarmMap(NamedTuple):
    """Deaths per 100 falls from the cruise, on the mean traffic of the training split and all who are not tracked."""

    shades: np.ndarray  # (y, x) uint8, the lowest y first: indices into COLOURS, on a logarithmic scale
    extent: tuple[float, float, float, float]  # of its outer edges: x from and to, y from and to, m
    top: float  # the harm of the last shade; the first stands for DECADES less, or below

    @classmethod
    def of(cls, raster: Raster, part: int, settings: Any, most_cells: int = 2000) -> "HarmMap":
        """That of one part, for the aircraft of a mission's `settings`, with at most `most_cells` along a side."""
        per_density = harm_by_kind(settings.cruise_arrival(), settings.body)[[PEDESTRIAN, CAR]]
        harm = raster.levels[raster.first_layer[part] + raster.layers - 1, 0] @ per_density
        unit = 10.0 ** math.floor(math.log10(harm.max())) if harm.max() > 0 else 1.0
        top = unit * max(math.ceil(harm.max() / unit), 1)
        joined = math.ceil(max(harm.shape) / most_cells)
        harm = np.pad(harm, [(0, -size % joined) for size in harm.shape], "edge")
        harm = harm.reshape(len(harm) // joined, joined, -1, joined).mean(axis=(1, 3))
        shares = 1 + np.log10(np.maximum(harm / top, 10.0**-DECADES)) / DECADES
        left, bottom = (float(first[part]) - raster.cell / 2 for first in (raster.x, raster.y))
        height, width = (size * joined * raster.cell for size in harm.shape)
        return cls(np.rint(shares * (SHADES - 1)).astype(np.uint8), (left, left + width, bottom, bottom + height), top)

    def colours(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(..., 3) uint8 at these places, m. Like the ground map, it goes on beyond its edges as it is at them."""
        (left, right, bottom, top), (rows, columns) = self.extent, self.shades.shape
        at = np.broadcast_arrays(
            (y - bottom) / (top - bottom) * rows - 0.5, (x - left) / (right - left) * columns - 0.5
        )
        return np.asarray(COLOURS[map_coordinates(self.shades, at, order=1, mode="nearest")])
