"""The built-in terrain: a canyon with woods and pylons, and a suburb."""

import numpy as np
from scipy import ndimage

from hetenv import cache
from hetenv.terrain.elevation import Georeference, terrain_entry

_NOWHERE = Georeference(None, 0.0, 0.0, 1.0, None)


def _noise(generator: np.random.Generator, nodes: int, wavelength: float) -> np.ndarray:
    """Smooth, with a standard deviation of 1. `wavelength` is in nodes."""
    field = ndimage.gaussian_filter(generator.normal(size=(nodes, nodes)), wavelength / 6, mode="wrap")
    return (field - field.mean()) / field.std()


def canyon(seed: int) -> cache.Entry:
    """Generate 8 × 8 km of ridges and two river valleys, with woods and pylons, in cells of 15 m."""
    generator, nodes, cell = np.random.default_rng([seed, 0]), 540, 15.0
    north, east = np.mgrid[:nodes, :nodes] * cell
    ground = 900 - sum(
        height * np.abs(_noise(generator, nodes, waves)) for height, waves in ((130, 130), (45, 50), (12, 20))
    )
    for middle in (2000, 6000):  # two rivers from west to east, so that every split has a share of them
        bends = sum(size * np.sin(east / length + generator.uniform(0, 7)) for size, length in ((600, 900), (170, 260)))
        depth = np.exp(-(((north - middle - bends) / 420) ** 2))
        ground += (150 + 0.01 * east - ground) * depth
    ground = ndimage.gaussian_filter(ground, 0.8)
    surface = ground + generator.uniform(12, 24, ground.shape) * (_noise(generator, nodes, 25) > 0.8)
    pylons = tuple(generator.integers(nodes, size=(2, 900)))
    surface[pylons] = ground[pylons] + generator.uniform(50, 140, 900)
    return terrain_entry(surface, ground, cell, _NOWHERE, {"format": "built-in"})


def suburb(seed: int) -> cache.Entry:
    """Generate 900 × 900 m of houses, trees and ponds, in cells of 1 m. Ponds are holes in the data."""
    generator, nodes = np.random.default_rng([seed, 1]), 900
    ground = 40 + 2.0 * _noise(generator, nodes, 300) + 0.3 * _noise(generator, nodes, 50)
    surface = ground.copy()

    def raise_around(x: float, y: float, reach: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """The surface near a place, the nodes' offsets from it, and the ground's height there."""
        window = tuple(slice(max(int(at - reach), 0), min(int(at + reach) + 1, nodes)) for at in (y, x))
        north, east = np.mgrid[window]
        return surface[window], east - x, north - y, ground[min(int(y), nodes - 1), min(int(x), nodes - 1)]

    street_angle = 0.35 * _noise(generator, nodes, 700)
    for row, column in np.ndindex(nodes // 26, nodes // 26):
        x, y = 26 * (column + generator.uniform(0.3, 0.7)), 26 * (row + generator.uniform(0.4, 0.6))
        kind, angle = generator.uniform(), street_angle[int(y), int(x)]
        if kind < 0.3:
            continue
        tall = kind > 0.85
        length, width = generator.uniform((5, 4), (20, 7) if tall else (13, 6))
        near, dx, dy, base = raise_around(x, y, 24)
        along, across = dx * np.cos(angle) + dy * np.sin(angle), dy * np.cos(angle) - dx * np.sin(angle)
        roof = generator.uniform(11, 24) if tall else generator.uniform(5, 11) - 0.6 * np.abs(across)
        np.maximum(near, np.where((np.abs(along) < length) & (np.abs(across) < width), base + roof, 0), out=near)
    for x, y, radius, height in generator.uniform((0, 0, 1, 4), (nodes, nodes, 5, 16), (1500, 4)):  # trees and masts
        near, dx, dy, base = raise_around(x, y, radius + 1)
        inside = 1 - (dx**2 + dy**2) / (radius + 0.5) ** 2
        np.maximum(near, np.where(inside > 0, base + height * (0.7 + 0.3 * inside), 0), out=near)
    surface[_noise(generator, nodes, 60) > 2.1] = np.nan  # ponds, which return no lidar
    return terrain_entry(surface, ground, 1.0, _NOWHERE, {"format": "built-in"})
