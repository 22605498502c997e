"""Heights between the nodes of a grid: at a place, and under a whole straight line."""

import numpy as np

from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import clip, fmin, u64


@inline
def _corners(grid: np.ndarray, row: int, column: int) -> tuple[float, float, float, float]:
    """A cell's first height, its rises to the east and the north, and its twist."""
    j, i, one = u64(row), u64(column), u64(1)
    first, east = np.float64(grid[j, i]), np.float64(grid[j, i + one])
    north, both = np.float64(grid[j + one, i]), np.float64(grid[j + one, i + one])
    return first, east - first, north - first, both - east - north + first


@inline
def height_at(grid: np.ndarray, per_metre: float, x: float, y: float) -> float:
    """The bilinear height of `grid` at (x, y) m. `per_metre` is nodes per metre. Outside, the edge's height holds."""
    u, v = clip(x * per_metre, 0.0, grid.shape[1] - 1.000001), clip(y * per_metre, 0.0, grid.shape[0] - 1.000001)
    first, east, north, twist = _corners(grid, int(v), int(u))
    u, v = u - int(u), v - int(v)
    return first + east * u + (north + twist * u) * v


@inline
def least_gap(grid: np.ndarray, per_metre: float, start: Vector, end: Vector, side: float, enough: float) -> float:
    """The least vertical distance in m between `grid` and the line from `start` to `end`, which lies inside it.

    With `side` 1 it is positive above the grid, and with −1 below it. It is exact, but returns at the first cell in
    which it falls under `enough`.
    """
    u, v = start[0] * per_metre, start[1] * per_metre
    du, dv, dz = end[0] * per_metre - u, end[1] * per_metre - v, end[2] - start[2]
    column, row = clip(int(u), 0, grid.shape[1] - 2), clip(int(v), 0, grid.shape[0] - 2)
    per_u, per_v, entered, least = 1 / du, 1 / dv, 0.0, np.inf
    while True:
        out_east = (column + (du > 0) - u) * per_u if du else np.inf
        out_north = (row + (dv > 0) - v) * per_v if dv else np.inf
        left = fmin(fmin(out_east, out_north), 1.0)
        first, east, north, twist = _corners(grid, row, column)
        # Within a cell, the gap is a parabola in the share of the line that has been flown.
        inner_u, inner_v, span = u + du * entered - column, v + dv * entered - row, left - entered
        gap = side * (start[2] + dz * entered - first - east * inner_u - (north + twist * inner_u) * inner_v)
        slope = side * (dz - (east + twist * inner_v) * du - (north + twist * inner_u) * dv)
        bend = -side * twist * du * dv
        least = fmin(least, fmin(gap, gap + span * (slope + span * bend)))
        if 0 < -slope < 2 * bend * span:
            least = fmin(least, gap - slope * slope / (4 * bend))
        if out_east < out_north:
            column += 1 if du > 0 else -1
        else:
            row += 1 if dv > 0 else -1
        if left >= 1 or least < enough or not (0 <= column < grid.shape[1] - 1 and 0 <= row < grid.shape[0] - 1):
            return least
        entered = left


@kernel
def _heights_at(grid: np.ndarray, per_metre: float, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.array([height_at(grid, per_metre, x[index], y[index]) for index in range(len(x))])


def heights_at(grid: np.ndarray, per_metre: float, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`height_at` for arrays of finite `x` and `y`. The result has their shape."""
    return _heights_at(grid, per_metre, np.array(x, float).ravel(), np.array(y, float).ravel()).reshape(np.shape(x))
