"""Build grids that never lie below a sample, and the bare ground under them."""

import numpy as np
from scipy import ndimage

from hetenv.jit.decorators import kernel

LOWEST, HIGHEST = -500.0, 9000.0  # m; no ground lies outside, so such a value marks a hole
_SEES_BUILDINGS = 5.0  # m: a coarser grid is taken as bare ground
_WIDEST_BUILDING = 60.0  # m


@kernel
def raise_corners(grid: np.ndarray, columns: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """Raise the four nodes around each place to its value, so that the bilinear surface is no lower there."""
    for point in range(len(values)):
        if -1 < columns[point] < grid.shape[1] and -1 < rows[point] < grid.shape[0]:
            column, row = int(np.floor(columns[point])), int(np.floor(rows[point]))
            for j in range(max(row, 0), min(row + 2, grid.shape[0])):
                for i in range(max(column, 0), min(column + 2, grid.shape[1])):
                    grid[j, i] = max(grid[j, i], values[point])


def filled(heights: np.ndarray) -> np.ndarray:
    """`heights` with each hole (NaN or infinite) filled by the nearest height."""
    holes = ~np.isfinite(heights)
    if not holes.any() or holes.all():
        return heights
    return heights[tuple(ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True))]


def bare_ground(surface: np.ndarray, cell: float, known: np.ndarray | None = None) -> np.ndarray:
    """The ground without buildings and trees, on the grid of `surface`, whose nodes are `cell` m apart.

    It is smoothed from `known` ground heights, if there are enough. Otherwise whatever is narrower than a building is
    cut off the surface.
    """
    if cell >= _SEES_BUILDINGS:
        return filled(surface)
    if known is None or np.isfinite(known).mean() < 0.02 * np.isfinite(surface).mean():
        known = ndimage.grey_opening(filled(surface), size=round(_WIDEST_BUILDING / cell))
    return ndimage.gaussian_filter(filled(known), 2.0)
