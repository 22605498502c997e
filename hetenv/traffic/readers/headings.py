"""Which way a file's headings count, as the motion of its road users shows."""

from collections import Counter

import numpy as np

from hetenv.traffic.readers.recognition import Reading
from hetenv.traffic.readers.units import DEGREES, UNITS
from hetenv.traffic.samples import Samples

_ROWS = 100_000  # that are compared
_SPAN, _MOVE = 1.0, 0.8  # s and m of a move that shows a direction
_FEWEST_MOVES = 10
_AGREEMENT, _BETTER = 0.7, 0.02  # mean cosines: the least between heading and motion; a margin over the usual way
_WAYS = {  # the angle at which the file has 0, and the sense in which it counts, once y points up
    "anticlockwise from +x": (0.0, 1),
    "clockwise from +y": (np.pi / 2, -1),
    "clockwise from +x": (0.0, -1),
}


def checked_headings(samples: Samples, reading: Reading, counts: Counter[str]) -> np.ndarray | None:
    """The samples' headings in rad, anticlockwise from +x; None if no usual way to count them fits the motion."""
    if samples.heading is None:
        return None
    given, own = samples.heading / reading.to_si("heading"), reading.units["heading"]
    if "heading" not in reading.stated and np.nanmax(np.abs(given), initial=0) > 4 * np.pi:
        own = DEGREES
    units = [own] if "heading" in reading.stated else sorted(UNITS["heading"], key=lambda unit: unit != own)
    usual = "clockwise from +y" if reading.layout.compass else "anticlockwise from +x"
    candidates = [(unit, way) for unit in units for way in sorted(_WAYS, key=lambda way: way != usual)]

    def angles(values: np.ndarray, unit: str, way: str) -> np.ndarray:
        return _WAYS[way][0] + _WAYS[way][1] * UNITS["heading"][unit] * values

    rows, course = _courses(samples)
    best = 0
    if len(rows) >= _FEWEST_MOVES:
        fits = np.array([np.cos(angles(given[rows], *each) - course).mean() for each in candidates])
        best = int(np.argmax(fits >= fits.max() - _BETTER))
        if fits[best] < _AGREEMENT:
            counts["headings that disagree with the motion, left unread"] += len(given)
            return None
    if candidates[best] != (reading.units["heading"], usual):
        counts["headings read in {}, {}".format(*candidates[best])] += len(given)
    return angles(given, *candidates[best])


def _courses(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Some rows that have a heading and lie in the middle of a move, and the angle of each move."""
    assert samples.heading is not None
    rows = np.flatnonzero(np.isfinite(samples.heading))
    if len(rows) > _ROWS:
        rows = rows[samples.id[rows] <= np.partition(samples.id[rows], _ROWS)[_ROWS]]
    rows = rows[np.lexsort((samples.time[rows], samples.id[rows]))]
    waits = np.diff(samples.time[rows])
    half = max(round(_SPAN / 2 / np.median(waits[waits > 0])), 1) if (waits > 0).any() else 1
    first, middle, last = rows[: -2 * half], rows[half:-half], rows[2 * half :]
    move = samples.x[last] - samples.x[first] + 1j * (samples.y[last] - samples.y[first])
    moving = (samples.id[first] == samples.id[last]) & (np.abs(move) > _MOVE)
    return middle[moving], np.angle(move[moving])
