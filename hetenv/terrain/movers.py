"""Moving obstacles: balls that fly to and fro on a straight track, whatever the UAV does."""

from typing import Any

import numpy as np

from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import inline
from hetenv.jit.maths import fmax, fmin, norm, uniform
from hetenv.terrain.airspace import BODY, STEP
from hetenv.terrain.scenarios import Site, altitude_range
from hetenv.terrain.tours import at, distance

TOUCHING = 1 + BODY  # scales between the centres of a mover and the UAV
_SPEED = 0.3  # of the UAV's top speed


@inline
def mover_at(track: np.ndarray, step: int, scale: float) -> Vector:
    """A moving obstacle's position at a step, m. `track` holds its two ends, (2, 3); `scale` is the map's, m."""
    a, b = at(track, 0), at(track, 1)
    share = 1 - abs(step * _SPEED * STEP * scale / (distance(a, b) + 1e-9) % 2 - 1)
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])


@inline
def place_movers(site: Site, places: np.ndarray, movers: np.ndarray, seed: Any) -> None:
    """Fill `movers`, (movers, 2, 3), with the ends of tracks that cross the legs of `places` at right angles."""
    for mover in range(len(movers)):
        a, b = at(places, mover % (len(places) - 1)), at(places, mover % (len(places) - 1) + 1)
        share, half = 0.3 + 0.4 * uniform(seed, 2 * mover), (8 + 8 * uniform(seed, 2 * mover + 1)) * site.limits.scale
        x, y, run = a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), norm(b[0] - a[0], b[1] - a[1]) + 1e-9
        low, high = altitude_range(site, x, y)
        for end in range(2):
            side = (2 * end - 1) * half / run
            movers[mover, end, 0], movers[mover, end, 1] = x - side * (b[1] - a[1]), y + side * (b[0] - a[0])
            movers[mover, end, 2] = fmin(fmax(a[2] + share * (b[2] - a[2]), low), high)
