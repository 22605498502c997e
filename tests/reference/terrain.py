"""Plain, slow versions of the terrain's geometry."""

import itertools

import numpy as np
from scipy import ndimage


def heights(grid, cell, x, y):
    return ndimage.map_coordinates(
        np.asarray(grid, float), [np.asarray(y) / cell, np.asarray(x) / cell], order=1, mode="nearest"
    )


def along(corners, every):
    """Places on a path, at most `every` metres apart."""
    return np.concatenate(
        [np.linspace(a, b, int(np.linalg.norm(b - a) / every) + 2) for a, b in itertools.pairwise(corners)]
    )


def clearance(surface, cell, places, reach):
    """The least distance of any of `places` to the surface, sought within `reach`."""
    dx, dy = (offsets.ravel() for offsets in np.meshgrid(*[np.linspace(-reach, reach, 41)] * 2))
    below = places[:, 2:] - heights(surface, cell, places[:, :1] + dx, places[:, 1:2] + dy)
    return np.sqrt(dx**2 + dy**2 + below.clip(0) ** 2).min()
