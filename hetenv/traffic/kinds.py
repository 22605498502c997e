"""The kinds of road user, and the size that each has where a source gives none."""

import numpy as np

KINDS = ("car", "truck", "bus", "motorcycle", "bicycle", "pedestrian")
CAR, TRUCK, BUS, MOTORCYCLE, BICYCLE, PEDESTRIAN = range(len(KINDS))

# Length, width and height in m, one row per kind. Two-wheelers include their rider.
SIZES = np.array(
    [[4.5, 1.8, 1.5], [12.0, 2.5, 3.8], [12.0, 2.5, 3.2], [2.2, 0.8, 1.6], [1.8, 0.6, 1.8], [0.6, 0.6, 1.8]], np.float32
)
SIZES.flags.writeable = False
