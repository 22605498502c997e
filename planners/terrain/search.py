"""A* on a lattice, with legs at any angle: each node's parent is the furthest ancestor in sight (Lazy Theta*)."""

import heapq
from typing import NamedTuple

import numpy as np

from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import fmax, norm
from hetenv.terrain.heights import height_at
from hetenv.terrain.tours import distance
from planners.terrain.free_space import FreeSpace, is_flyable

MAX_NODES = 40_000_000
_UNSEEN = np.int32(2**30)
_NEIGHBOURS = 24  # of a node: three levels in each of eight columns
_NEAR_GOAL = 4.0  # spacings from which a last leg is tried


class Lattice(NamedTuple):
    """The graph that is searched: vertical columns of nodes.

    The start is a node, and a step to the next column and level is just flyable.
    """

    origin: Vector  # of column (0, 0) and level 0
    spacing: float
    rise: float  # m between levels
    width: int
    levels: int  # slots per column
    lowest: np.ndarray  # per column, the level of its first slot
    free: np.ndarray  # and how many of its slots lie between floor and ceiling


@inline
def _place(lattice: Lattice, node: int) -> Vector:
    column, slot = divmod(node, lattice.levels)
    row, across = divmod(column, lattice.width)
    x, y, z = lattice.origin
    return x + across * lattice.spacing, y + row * lattice.spacing, z + (lattice.lowest[column] + slot) * lattice.rise


@inline
def _measure_column(space: FreeSpace, lattice: Lattice, column: int) -> None:
    if lattice.lowest[column] == _UNSEEN:
        row, across = divmod(column, lattice.width)
        x, y = lattice.origin[0] + across * lattice.spacing, lattice.origin[1] + row * lattice.spacing
        floor = height_at(space.airspace.floor, space.airspace.per_metre, x, y) + space.margin
        ceiling = height_at(space.airspace.ceiling, space.airspace.per_metre, x, y) - space.margin
        lattice.lowest[column] = lowest = int(np.ceil((floor - lattice.origin[2]) / lattice.rise - 1e-6))
        lattice.free[column] = min(
            int(np.floor((ceiling - lattice.origin[2]) / lattice.rise + 1e-6)) - lowest + 1, lattice.levels
        )


@inline
def _neighbours(space: FreeSpace, lattice: Lattice, node: int, out: np.ndarray) -> int:
    column, slot = divmod(node, lattice.levels)
    (row, across), level, count = divmod(column, lattice.width), lattice.lowest[column] + slot, 0
    for j in range(max(row - 1, 0), min(row + 2, len(lattice.free) // lattice.width)):
        for i in range(max(across - 1, 0), min(across + 2, lattice.width)):
            other = j * lattice.width + i
            _measure_column(space, lattice, other)
            own = level - lattice.lowest[other]
            for near in range(max(own - 1, 0), min(own + 2, lattice.free[other]) if other != column else 0):
                out[count], count = other * lattice.levels + near, count + 1
    return count


@inline
def _least_length(space: FreeSpace, a: Vector, b: Vector) -> float:
    """A climb that is too steep takes a longer way."""
    return norm(fmax(norm(b[0] - a[0], b[1] - a[1]), abs(b[2] - a[2]) / space.gradient), b[2] - a[2])


@kernel
def search(space: FreeSpace, start: Vector, goal: Vector, spacing: float) -> np.ndarray:
    """A path of (corners, 3) m from `start` to `goal`, on a lattice whose columns are `spacing` m apart.

    It is empty if this lattice has no path, or more than `MAX_NODES` nodes.
    """
    if is_flyable(space, start, goal):
        return np.array([start, goal])
    area, rise = space.area, 0.999 * spacing * space.gradient
    west, south = max(int((start[0] - area.x_min) / spacing), 0), max(int((start[1] - area.y_min) / spacing), 0)
    width = west + max(int((area.x_max - start[0]) / spacing), 0) + 1
    columns = width * (south + max(int((area.y_max - start[1]) / spacing), 0) + 1)
    levels = int(space.ceiling / rise) + 3
    if columns * levels > MAX_NODES:
        return np.empty((0, 3))
    origin = (start[0] - west * spacing, start[1] - south * spacing, start[2])
    lattice = Lattice(origin, spacing, rise, width, levels, np.full(columns, _UNSEEN), np.zeros(columns, np.int32))
    _measure_column(space, lattice, south * width + west)
    if not 0 <= -lattice.lowest[south * width + west] < levels:
        return np.empty((0, 3))
    first = (south * width + west) * levels - lattice.lowest[south * width + west]
    # A length of 0 stands for a node that has not been reached.
    flown = np.zeros(columns * levels)
    parent = np.zeros(columns * levels, np.int32)
    closed = np.zeros(columns * levels, np.bool_)
    flown[first], parent[first], waiting, around = 1e-9, first, [(0.0, first)], np.empty(_NEIGHBOURS, np.int64)
    while waiting:
        node = heapq.heappop(waiting)[1]
        if closed[node] or not flown[node]:
            continue
        here, count = _place(lattice, node), _neighbours(space, lattice, node, around)
        if node != first and not is_flyable(space, _place(lattice, parent[node]), here):  # the hoped-for leg is blocked
            flown[node] = 0.0
            for other in around[:count]:
                by_other = flown[other] + distance(_place(lattice, other), here)
                if (
                    closed[other]
                    and not 0 < flown[node] <= by_other
                    and is_flyable(space, _place(lattice, other), here)
                ):
                    flown[node], parent[node] = by_other, other
            if not flown[node]:
                continue
        closed[node], behind = True, _place(lattice, parent[node])
        if distance(here, goal) < _NEAR_GOAL * spacing and is_flyable(space, here, goal):
            corners = [goal, here]
            while node != first:
                node = parent[node]
                corners.append(_place(lattice, node))
            return np.array(corners[::-1])
        for other in around[:count]:
            if not closed[other]:
                there = _place(lattice, other)
                gentle = abs(there[2] - behind[2]) <= space.gradient * norm(there[0] - behind[0], there[1] - behind[1])
                source = parent[node] if gentle else node
                length = flown[source] + distance(behind if gentle else here, there)
                if not 0 < flown[other] <= length + 1e-9:
                    flown[other], parent[other] = length, source
                    heapq.heappush(waiting, (length + _least_length(space, there, goal), other))
    return np.empty((0, 3))
