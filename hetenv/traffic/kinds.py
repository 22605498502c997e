"""The kinds of road user, and the size that each has where a source gives none."""

import numpy as np

KINDS = ("car", "truck", "bus", "motorcycle", "bicycle", "pedestrian")
CAR, TRUCK, BUS, MOTORCYCLE, BICYCLE, PEDESTRIAN = range(len(KINDS))

# Length, width and height in m, one row per kind. Two-wheelers include their rider.
SIZES = np.array(
    [[4.5, 1.8, 1.5], [12.0, 2.5, 3.8], [12.0, 2.5, 3.2], [2.2, 0.8, 1.6], [1.8, 0.6, 1.8], [0.6, 0.6, 1.8]], np.float32
)
SIZES.flags.writeable = False
_LONGEST_PERSON = 1.0  # m
_SHORTEST_TRUCK, _LONGEST_MOTORCYCLE, _WIDEST_MOTORCYCLE = 7.5, 3.0, 1.2  # m


def kinds_by_size(length: np.ndarray, width: np.ndarray) -> np.ndarray:
    """For vehicles whose source names no kind: truck, motorcycle or car, as int8. Sizes are in metres."""
    small = (length <= _LONGEST_MOTORCYCLE) & (width <= _WIDEST_MOTORCYCLE)
    return np.select([length >= _SHORTEST_TRUCK, small], [TRUCK, MOTORCYCLE], CAR).astype(np.int8)


def kinds_in_scene(length: np.ndarray, width: np.ndarray) -> np.ndarray:
    """As `kinds_by_size`, for an urban scene, where the smallest are pedestrians."""
    return np.where(np.maximum(length, width) <= _LONGEST_PERSON, np.int8(PEDESTRIAN), kinds_by_size(length, width))
