"""How the road users of an urban scene move and point. No direction is special: a turned scene gives a turned result.

Points, velocities and headings are complex numbers, x + iy. A heading has length 1, or is 0 while it is unknown.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from hetenv.jit.decorators import kernel
from hetenv.traffic import kinematics, seen, tracking
from hetenv.traffic.kinds import BICYCLE, PEDESTRIAN
from hetenv.traffic.recording import DT, JITTER_PER_NOISE, MAX_SPEED, NO_LEADER, Vehicles
from hetenv.traffic.samples import Samples

_FIRST_SPEEDS = (1.2, 4.0, 10.0)  # m/s along one axis: about how fast a new pedestrian, cyclist and vehicle are
_NEGLIGIBLE = 0.002  # m of noise, which does no harm from one frame to the next
_TO_REAR_AXLE = 0.3  # of a vehicle's length, from its centre
_SHORTEST_TRAIL = 1.0  # m; swaying on the spot turns nobody
_TRAIL_PER_NOISE = 6.0
_TURNING_STEP = 0.25  # of the trail's length, which its end must move before the heading does
_SMOOTH = 0.5  # s over which an acceleration is taken
_MOST_EXAMPLES = 50_000  # moving vehicles, among which a parked one's nearest is sought


class Motion(NamedTuple):
    """Per sample, what is known from it and from earlier ones."""

    point: np.ndarray  # the filtered place of the point that the source gives, m
    velocity: np.ndarray  # m/s
    heading: np.ndarray
    noise: np.ndarray  # m, the standard deviation of a position's error along one axis


def to_centres(samples: Samples, heading: np.ndarray) -> np.ndarray:
    """Per sample, the way from the point that the source gives to the centre, m."""
    if not samples.x_is_front:
        return np.zeros(len(heading))
    return np.asarray(-heading * samples.length / 2 * (samples.kind != PEDESTRIAN))


def stated_headings(samples: Samples) -> np.ndarray:
    """Per sample, the heading that the source gives."""
    if samples.heading is None:
        return np.zeros(len(samples.id), complex)
    return np.nan_to_num(np.exp(1j * samples.heading.astype(float)))


def follow(samples: Samples) -> Motion:
    """Filter samples that are numbered by road user, in time order, and have kinds and sizes.

    Pedestrians, cyclists and vehicles are filtered apart, since they differ in speed, agility and noise.
    """
    assert samples.kind is not None and samples.length is not None
    point, stated = samples.x + 1j * samples.y, stated_headings(samples)
    velocity, noise = _rate(samples, point, DT), np.zeros(len(point))
    first_kind = samples.kind[samples.firsts][np.cumsum(samples.firsts) - 1]  # a detector may change its mind
    group = np.select([first_kind == PEDESTRIAN, first_kind == BICYCLE], [0, 1], 2)
    for number, first_speed in enumerate(() if samples.exact else _FIRST_SPEEDS):
        rows = np.flatnonzero(group == number)
        found = tracking.follow(samples.id[rows], samples.time[rows], point[rows], first_speed, _NEGLIGIBLE)
        noisy, noise[rows] = found.noise > 0, found.noise
        point[rows[noisy]], velocity[rows[noisy]] = found.position[noisy], found.velocity[noisy]
    first = 0.0 if samples.speed is None else np.nan_to_num(samples.speed) * stated
    velocity = np.where(np.isnan(velocity), first, velocity)
    velocity *= MAX_SPEED / np.maximum(np.abs(velocity), MAX_SPEED)
    trail = np.maximum(np.maximum(_TO_REAR_AXLE * samples.length, _SHORTEST_TRAIL), _TRAIL_PER_NOISE * noise)
    return Motion(point, velocity, trailing_headings(samples.id, point, trail, stated), noise)


def _rate(samples: Samples, values: np.ndarray, seconds: float) -> np.ndarray:
    x, y = (kinematics.backward_rate(samples.id, samples.time, v.copy(), seconds) for v in (values.real, values.imag))
    return x.astype(float) + 1j * y


@kernel
def trailing_headings(track: np.ndarray, point: np.ndarray, trail: np.ndarray, stated: np.ndarray) -> np.ndarray:
    """Each sample's `stated` heading, or else that from a point which it drags `trail` metres behind it.

    That point moves as a rear axle does. It rests while the road user stands or jitters, and so does the heading.
    """
    headings, heading, rear, dragged = np.empty(len(track), np.complex128), 0j, 0j, 0.0
    for row in range(len(track)):
        if row == 0 or track[row] != track[row - 1]:
            heading, rear, dragged = 0j, point[row], 0.0
        distance = abs(point[row] - rear)
        if stated[row] != 0:
            heading, rear, dragged = stated[row], point[row] - stated[row] * trail[row], 0.0
        elif distance > trail[row]:
            pull = (point[row] - rear) / distance
            rear, dragged = point[row] - pull * trail[row], dragged + distance - trail[row]
            if dragged >= _TURNING_STEP * trail[row]:
                heading, dragged = pull, 0.0
        headings[row] = heading
    return headings


def true_headings(samples: Samples, motion: Motion) -> np.ndarray:
    """The headings with hindsight, for `truth`: until its heading shows, a road user points as it then will.

    One that never moves points as the nearest vehicle that passed, or else as the nearest road user.
    """
    known, rows = motion.heading != 0, np.arange(len(samples.id))
    later = np.minimum.accumulate(np.where(known, rows, rows[-1])[::-1])[::-1]
    heading = np.where(samples.id[later] == samples.id, motion.heading[later], 0)
    still, driving = np.flatnonzero(samples.firsts & (heading == 0)), known & ~samples.unmotorised
    examples = np.flatnonzero(driving if driving.any() else known)
    if not len(still) or not len(examples):
        return np.where(heading == 0, 1, heading)
    examples = examples[:: len(examples) // _MOST_EXAMPLES + 1]
    places = np.c_[samples.x, samples.y]
    borrowed = np.zeros(samples.id.max() + 1, complex)
    borrowed[samples.id[still]] = heading[examples[KDTree(places[examples]).query(places[still])[1]]]
    return np.where(heading == 0, borrowed[samples.id], heading)


def seen_table(samples: Samples, motion: Motion, period: float, frames: int) -> dict[str, np.ndarray]:
    """As `seen.seen_table`, for an urban scene."""
    grid, to_centre = seen.grid_of(samples, period, frames, False, seen.MAX_ROWS), to_centres(samples, motion.heading)
    centre = (motion.point + to_centre)[grid.sample] + motion.velocity[grid.sample] * grid.since
    order, start = kinematics.by_frame(grid.frame, centre.real.astype(np.float32), frames)
    sample, speed = grid.sample[order], np.abs(motion.velocity)
    table = np.zeros((len(Vehicles._fields), len(order)), np.float32)
    cars = Vehicles(*table)
    cars.id[:], cars.x[:], cars.y[:] = samples.id[sample], centre.real[order], centre.imag[order]
    cars.vx[:], cars.vy[:] = motion.velocity.real[sample], motion.velocity.imag[sample]
    cars.length[:], cars.width[:] = samples.length[sample], samples.width[sample]  # type: ignore[index]
    cars.direction[:], cars.jitter[:] = np.where(cars.vx < 0, -1, 1), JITTER_PER_NOISE * motion.noise[sample]
    cars.spacing[:] = cars.usual_spacing[:] = NO_LEADER
    cars.leader_speed[:] = cars.usual_leader_speed[:] = cars.road_speed_near[:] = cars.road_speed_far[:] = speed[sample]
    for column, seconds in ((cars.speed_1s, 1.0), (cars.speed_4s, 4.0)):
        mean = kinematics.backward_mean(samples.id, samples.time, speed, seconds)
        column[:] = np.where(np.isnan(mean), speed, mean)[sample]
    measured = np.where(samples.firsts, np.nan, speed)
    for column, seconds in ((cars.acceleration, _SMOOTH), (cars.acceleration_now, DT)):
        change = np.nan_to_num(kinematics.backward_rate(samples.id, samples.time, measured, seconds))
        column[:] = np.clip(change[sample], -seen.MAX_ACCELERATION, seen.MAX_ACCELERATION)
    heading = np.angle(motion.heading[sample]).astype(np.float32)
    arrays = {"seen": table, "seen_start": start, "seen_heading": heading, "by_vehicle": seen.inverse(order)}
    return arrays | seen.detection_arrays(samples, samples.x + to_centre.real, samples.y + to_centre.imag, grid)
