"""The order in which to visit places, from the first one."""

import numpy as np

from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import inline

_EXACT = 9  # places up to which every order is considered


@inline
def at(places: np.ndarray, index: int) -> Vector:
    """Row `index` of `places`, (places, 3), as a tuple."""
    return places[index, 0], places[index, 1], places[index, 2]


@inline
def distance(a: Vector, b: Vector) -> float:
    """The Euclidean distance between two points."""
    return np.sqrt((b[0] - a[0]) ** 2 + (b[1] - a[1]) ** 2 + (b[2] - a[2]) ** 2)


@inline
def _reverse(order: np.ndarray, first: int, last: int) -> None:
    for swap in range((last - first + 1) // 2):
        order[first + swap], order[last - swap] = order[last - swap], order[first + swap]


@inline
def _try_all(costs: np.ndarray, count: int, best: np.ndarray, order: np.ndarray) -> None:
    """Through the permutations in lexical order, past all that begin like one which is already too long."""
    shortest = np.inf
    while True:
        length, depth = 0.0, 0
        while depth < count - 1 and length < shortest:
            length, depth = length + costs[order[depth], order[depth + 1]], depth + 1
        if length < shortest:
            shortest = length
            for index in range(count):
                best[index] = order[index]
        _reverse(order, depth + 1, count - 1)  # what follows ascends, so this is the last with that beginning
        pivot = count - 2
        while pivot > 0 and order[pivot] > order[pivot + 1]:
            pivot -= 1
        if pivot <= 0:
            return
        above = count - 1
        while order[above] < order[pivot]:
            above -= 1
        order[pivot], order[above] = order[above], order[pivot]
        _reverse(order, pivot + 1, count - 1)


@inline
def _improve(costs: np.ndarray, count: int, order: np.ndarray) -> None:
    """The nearest next, then reversals of any stretch for as long as one helps (2-opt)."""
    for index in range(1, count):
        for other in range(index + 1, count):
            if costs[order[index - 1], order[other]] < costs[order[index - 1], order[index]]:
                order[index], order[other] = order[other], order[index]
    improved = True
    while improved:
        improved = False
        for first in range(1, count):
            for last in range(first + 1, count):
                gain = costs[order[first - 1], order[first]] - costs[order[first - 1], order[last]]
                if last + 1 < count:
                    gain += costs[order[last], order[last + 1]] - costs[order[first], order[last + 1]]
                if gain > 1e-6:
                    _reverse(order, first, last)
                    improved = True


@inline
def shortest_tour(costs: np.ndarray, count: int, order: np.ndarray, scratch: np.ndarray) -> None:
    """Fill `order` with the shortest open tour from place 0 through the first `count` places.

    `costs`, (places, places), is symmetric and finite; `scratch` is as long as `order`. The tour is exact for up to
    nine places, and from 2-opt beyond.
    """
    for index in range(count):
        order[index] = scratch[index] = index
    if count <= _EXACT:
        _try_all(costs, count, order, scratch)
    else:
        _improve(costs, count, order)
