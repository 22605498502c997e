"""Path shortening by local search: drop, move and cut corners while every leg stays flyable."""

from typing import Any

import numpy as np

from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import inline, kernel
from hetenv.jit.maths import clip, uniform
from hetenv.terrain.tours import at, distance
from planners.terrain.free_space import FreeSpace, in_area, is_flyable

FREE = -1  # the anchor of a corner that no inspection point holds
HELD_ROUNDS = 12  # enough when only the held corners move
_TRIES = 8  # moves per corner and round
_WORTH_A_CORNER = 0.01  # scales


@inline
def _between(a: Vector, b: Vector, share: float) -> Vector:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])


@inline
def _moved(before: Vector, corner: Vector, after: Vector, attempt: int, seed: int) -> Vector:
    """Some way towards the straight line: wholly, in plan only, in height only, or with a random swerve."""
    inward, outward = distance(before, corner), distance(corner, after)
    aim = _between(
        corner, _between(before, after, inward / (inward + outward + 1e-9)), uniform(seed, 0) ** 3 if attempt else 1.0
    )
    if attempt % 4 == 1:
        return aim[0], aim[1], corner[2]
    if attempt % 8 == 2:
        return corner[0], corner[1], aim[2]
    swerve = 4 * distance(corner, aim) * (attempt > 2)
    return (
        aim[0] + swerve * (uniform(seed, 1) - 0.5),
        aim[1] + swerve * (uniform(seed, 2) - 0.5),
        aim[2] + swerve * (uniform(seed, 3) - 0.5),
    )


@inline
def _settled(
    space: FreeSpace, three: tuple[Vector, Vector, Vector], ball: tuple[Vector, float], last: bool, seed: int
) -> Vector:
    """The middle one of three corners, moved within `ball` so that the path is shorter."""
    (before, corner, after), (centre, radius) = three, ball
    for attempt in range(_TRIES):
        trial = _moved(before, corner, before if last else after, attempt, seed * _TRIES + attempt)
        trial = _between(centre, trial, clip(radius / (distance(centre, trial) + 1e-12), 0.0, 1.0))
        gain = distance(before, corner) - distance(before, trial)
        gain += 0.0 if last else distance(corner, after) - distance(trial, after)
        if (
            gain > 1e-9
            and in_area(space, trial)
            and is_flyable(space, before, trial)
            and (last or is_flyable(space, trial, after))
        ):
            corner = trial
    return corner


@kernel
def _recut(space: FreeSpace, corners: Any, anchors: Any, share: float) -> None:
    """Drop the free corners that are not needed, and cut `share` of both legs off the others where that pays."""
    index = 1
    while index < len(corners) - 1:
        before, corner, after = corners[index - 1], corners[index], corners[index + 1]
        first, second = _between(corner, before, share), _between(corner, after, share)
        gain = distance(first, corner) + distance(corner, second) - distance(first, second)
        if anchors[index] == FREE and is_flyable(space, before, after):
            corners.pop(index)
            anchors.pop(index)
            continue
        if anchors[index] == FREE and gain > _WORTH_A_CORNER * space.scale and is_flyable(space, first, second):
            corners[index] = second
            corners.insert(index, first)
            anchors.insert(index, FREE)
            index += 1
        index += 1


@kernel
def shorten(
    space: FreeSpace, path: np.ndarray, held: np.ndarray, points: np.ndarray, reach: float, rounds: int, recut: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Shorten `path`, (corners, 3) m, in `rounds` passes. Returns the new corners and their anchors.

    `held` gives each corner's anchor: the index of the one of `points` that it stays within `reach` m of, or `FREE`.
    The first corner stays, and the last must be held. Without `recut`, only held corners move.
    """
    corners, anchors = [at(path, index) for index in range(len(path))], list(held)
    for turn in range(rounds):
        if recut:
            _recut(space, corners, anchors, (0.5, 0.25, 0.1)[turn % 3] * (4 * turn < 3 * rounds))
        for index in range(1, len(corners)):
            if recut or anchors[index] != FREE:
                last = index == len(corners) - 1
                three = (corners[index - 1], corners[index], corners[index - last + 1])
                ball = (three[1], np.inf) if anchors[index] == FREE else (at(points, anchors[index]), reach)
                corners[index] = _settled(space, three, ball, last, turn * 4096 + index)
    return np.array(corners), np.array(anchors)
