"""Two corrections to the tracks of SUMO's pedestrians, who walk on stripes and skip across corners."""

import dataclasses

import numpy as np

from hetenv.jit.decorators import kernel
from hetenv.traffic.kinds import PEDESTRIAN
from hetenv.traffic.samples import Samples

TOP_SPEED = 2.5  # m/s
MEANDER = 0.22  # m along each axis, which is a third of a stripe
_MEANDER_LENGTHS = (15.0, 40.0)  # m walked in one swing to and fro


def natural_walks(samples: Samples, period: float, rng: np.random.Generator) -> Samples:
    """Spread each pedestrian's skips over the time that they take at `TOP_SPEED`, and let the paths meander.

    `samples` are ordered by id, from 0, and by time, `period` seconds apart. Other road users stay as they are.
    """
    rows = np.flatnonzero(samples.kind == PEDESTRIAN)
    person, places = samples.id[rows], samples.x[rows] + 1j * samples.y[rows]
    forward = _followed(person, places, TOP_SPEED * period)
    places = (forward + _followed(person[::-1].copy(), places[::-1].copy(), TOP_SPEED * period)[::-1]) / 2
    walked = np.cumsum(np.abs(np.diff(places, prepend=0)))
    each = (2, int(samples.id.max()) + 1)
    lengths, phases = rng.uniform(*_MEANDER_LENGTHS, each)[:, person], rng.random(each)[:, person]
    x, y = samples.x.copy(), samples.y.copy()
    x[rows], y[rows] = np.array([places.real, places.imag]) + MEANDER * np.sin(2 * np.pi * (walked / lengths + phases))
    return dataclasses.replace(samples, x=x, y=y)


@kernel
def _followed(person: np.ndarray, places: np.ndarray, longest_step: float) -> np.ndarray:
    """The places, as x + iy, of someone who follows each person with steps of limited length."""
    followed = places.copy()
    for row in range(1, len(places)):
        step = places[row] - followed[row - 1]
        if person[row] == person[row - 1] and abs(step) > longest_step:
            followed[row] = followed[row - 1] + step * (longest_step / abs(step))
    return followed
