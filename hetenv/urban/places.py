"""Where in a scene the default routes lie. They turn and shift with it. Points are complex: x + iy, m."""

import functools

import numpy as np

from hetenv.traffic.area import observed_area
from hetenv.traffic.kinds import BICYCLE, PEDESTRIAN
from hetenv.traffic.occupancy import presence
from hetenv.traffic.recording import Part, Recording
from hetenv.traffic.samples import TrafficError

_WALKING = 0.5  # m/s
_INSIDE = (8.0, 4.0, 0.0)  # m that a spot keeps from the border of the observed area, as far as the scene allows
_ENOUGH = 0.2  # the share of all walking that must be left to choose from
_OUTERMOST = 0.5  # percent of the road users' places that lie beyond a crossing's end
_SKEWS = (-0.35, 0.0, 0.35)  # rad by which a crossing misses the far side's middle
_CANDIDATES = 64
_MOST_PLACES = 20_000


@functools.lru_cache(maxsize=4)
def crossings(recording: Recording, part: Part, count: int, lengths: tuple[float, float]) -> np.ndarray:
    """(count, 2): the start and end of flights from one side of the scene's traffic to the other, all round it.

    `lengths` bounds their length, m: over a larger scene they cross its middle.
    """
    users = presence(recording, part)
    if not len(users.id):
        raise TrafficError(f"The training split of {recording.name} holds no road user. Give the route as waypoints.")
    places = (users.x + 1j * users.y).astype(complex)[:: len(users.id) // _MOST_PLACES + 1]
    centre = places.mean()
    offsets = places - centre
    axis = np.exp(0.5j * np.angle((offsets**2).mean()))
    axis *= -1 if ((offsets / axis).real ** 3).sum() < 0 else 1
    outwards = axis * np.exp(2j * np.pi * np.arange(count) / count)
    sides = np.c_[outwards, -outwards * np.exp(1j * np.resize(_SKEWS, count))]
    reach = np.array([np.percentile((offsets / side).real, 100 - _OUTERMOST) for side in sides.flat])
    return np.asarray(centre + sides * reach.reshape(sides.shape).clip(lengths[0] / 2, lengths[1] / 2))


@functools.lru_cache(maxsize=4)
def walked_spots(recording: Recording, part: Part, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`count` places of people who walk in the training split, as likely as they are busy; and their unit courses."""
    from scipy.ndimage import distance_transform_edt

    users, area = presence(recording, part), observed_area(recording, part)
    velocity = (users.vx + 1j * users.vy).astype(complex)
    moving = np.abs(velocity) > _WALKING
    walking = next((rows for kind in (PEDESTRIAN, BICYCLE) if (rows := moving & (users.kind == kind)).any()), None)
    if walking is None:
        raise TrafficError(
            f"Nobody walks or cycles in the training split of {recording.name}, so it has no spot for a drop. "
            "Add its pedestrians' file with the option `with`, or give the start, spot and exit as waypoints."
        )
    depth = distance_transform_edt(area.inside, sampling=area.cell)[area.cells(users.x, users.y)]
    inside = next(inside for inside in _INSIDE if (depth[walking] >= inside).mean() >= _ENOUGH)
    # Each spot has candidates of its own, so that a slightly different border moves only the spots next to it.
    candidates = np.flatnonzero(walking)[
        (np.random.default_rng(0).random((count, _CANDIDATES)) * walking.sum()).astype(int)
    ]
    rows = candidates[np.arange(count), (depth[candidates] >= inside).argmax(axis=1)]
    return (users.x[rows] + 1j * users.y[rows]).astype(complex), velocity[rows] / np.abs(velocity[rows])
