"""What agents can know of each vehicle in each frame, from its samples up to that frame."""

from typing import NamedTuple

import numpy as np

from hetenv.traffic import kinematics, tracking
from hetenv.traffic.kinematics import Grid, backward_rate
from hetenv.traffic.neighbours import guess_first_speeds, link_leaders, remember_road_speeds
from hetenv.traffic.recording import DT, JITTER_PER_NOISE, MAX_SPEED, NO_LEADER, Detections, Vehicles
from hetenv.traffic.samples import Samples, TrafficError
from hetenv.traffic.tracking import Estimates

MAX_ROWS = 30_000_000  # of vehicles at 10 Hz, and of frames
MAX_AT_ONCE = 20_000  # vehicles in one frame
MAX_ACCELERATION, MAX_SIDEWAYS = 10.0, 20.0  # m/s², m/s
_SMOOTH = 0.5  # s, the window of backward differences that are noisy over one sample
_NEGLIGIBLE = 0.02  # m of noise, which does no harm over that window
_FIRST_SIDEWAYS, _FIRST_CLOSING = 0.5, 2.0  # m/s: about how fast a new track moves across, and nears a new leader
_LONG_MEMORY, _SHORT_MEMORY = 10.0, 3.0  # s, of the fading means
_SURE_SPEED = 1.5  # m/s; while a speed is less certain than this, a neighbour's is the better guess


def grid_of(samples: Samples, period: float, frames: int, bridge: bool, room: int) -> Grid:
    """The samples' rows at 10 Hz, as `kinematics.fill_grid` makes them; refused if they need more than `room` rows."""
    rows = kinematics.rows_on_grid(samples.id, samples.time, period, frames, bridge)
    if max(rows, frames) > room:
        raise TrafficError(f"At 10 Hz this traffic passes the limit of {MAX_ROWS:,} rows. Cut it into shorter files.")
    grid = Grid(np.empty(rows, np.int32), np.empty(rows, np.int32), np.empty(rows, np.float32))
    kinematics.fill_grid(samples.id, samples.time, period, frames, bridge, grid)
    if rows and np.bincount(grid.frame).max() > MAX_AT_ONCE:
        raise TrafficError(f"More than {MAX_AT_ONCE:,} vehicles are on the road at once, which is the limit.")
    return grid


def centre_offset(samples: Samples, usual: np.ndarray) -> np.ndarray:
    """Per sample, the metres from its x to the vehicle's centre, given its `usual` direction."""
    return -usual * samples.length / 2 if samples.x_is_front else np.zeros(len(usual), np.float32)


def seen_table(samples: Samples, period: float, frames: int, usual: np.ndarray) -> dict[str, np.ndarray]:
    """A part's arrays of what can be known in each frame. `usual` is each sample's direction where it is unclear."""
    grid, to_centre = grid_of(samples, period, frames, False, MAX_ROWS), centre_offset(samples, usual)
    motion = _motion(samples, usual)
    x = (motion.x + to_centre)[grid.sample] + motion.rough_vx[grid.sample] * grid.since
    order, start = kinematics.by_frame(grid.frame, x.astype(np.float32), frames)
    sample = grid.sample[order]
    table = np.full((len(Vehicles._fields), len(order)), np.nan, np.float32)
    cars = Vehicles(*table)
    for name in set(Vehicles._fields) & set(_Motion._fields):
        getattr(cars, name)[:] = getattr(motion, name)[sample]
    cars.id[:], cars.x[:], cars.y[:] = samples.id[sample], x[order], motion.y[sample] + cars.vy * grid.since[order]
    cars.length[:], cars.width[:] = samples.length[sample], samples.width[sample]  # type: ignore[index]
    guess_first_speeds(cars, start, motion.rough_vx[sample], samples.unmotorised[sample])
    for column in (cars.speed_1s, cars.speed_4s):
        np.copyto(column, cars.vx * cars.direction, where=np.isnan(column))

    if samples.spacing is not None:
        cars.spacing[:], cars.leader_speed[:] = (each[sample] for each in _leaders(samples, samples.spacing, motion))
    lane = np.full(len(order), np.nan) if samples.lane is None else samples.lane[sample]
    link_leaders(cars, lane.astype(np.float32), start)

    by_vehicle = inverse(order)
    track = samples.id[grid.sample]
    cars.usual_spacing[:] = kinematics.fading_mean(track, cars.spacing[by_vehicle], _LONG_MEMORY)[order]
    cars.usual_leader_speed[:] = kinematics.fading_mean(track, cars.leader_speed[by_vehicle], _SHORT_MEMORY)[order]
    unevenness = np.abs(motion.acceleration_now - motion.acceleration)[grid.sample]
    jitter = kinematics.fading_mean(track, unevenness, _LONG_MEMORY)
    cars.jitter[:] = jitter[order] + JITTER_PER_NOISE * motion.noise[sample]
    remember_road_speeds(cars, start, float(cars.x.min(initial=0)), float(cars.x.max(initial=0)))
    heading = np.where(cars.direction < 0, np.float32(np.pi), np.float32(0))
    arrays = {"seen": table, "seen_start": start, "seen_heading": heading, "by_vehicle": by_vehicle}
    return arrays | detection_arrays(samples, samples.x + to_centre, samples.y, grid)


def inverse(order: np.ndarray) -> np.ndarray:
    """The place of each row in `order`, a permutation."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order), dtype=order.dtype)
    return places


def detection_arrays(samples: Samples, x: np.ndarray, y: np.ndarray, grid: Grid) -> dict[str, np.ndarray]:
    """The arrays of `Detections`, for samples whose centres are at `x` and `y`."""
    detections = Detections(
        time=samples.time,
        x=x.astype(np.float32),
        y=y.astype(np.float32),
        first=samples.firsts,
        shown=np.bincount(grid.sample, minlength=len(samples.id)).astype(np.int16),
    )
    return {f"detection_{name}": column for name, column in detections._asdict().items()}


class _Motion(NamedTuple):
    """Per sample: the columns of `Vehicles` that follow from its own track. Speeds are NaN until they are known."""

    x: np.ndarray
    y: np.ndarray
    vx: np.ndarray
    vy: np.ndarray
    direction: np.ndarray
    acceleration: np.ndarray
    acceleration_now: np.ndarray
    speed_1s: np.ndarray
    speed_4s: np.ndarray
    rough_vx: np.ndarray  # however uncertain; 0 without any evidence
    smooth_vx: np.ndarray  # over the last half second
    noise: np.ndarray  # of x, m


def _follow(
    samples: Samples, track: np.ndarray, position: np.ndarray, first_speed: float, negligible: float = 0.0
) -> Estimates:
    """The filter's estimates. Where there is no noise, the position is the given one to the last bit."""
    found = tracking.follow(track, samples.time, position, first_speed, np.inf if samples.exact else negligible)
    return found._replace(position=np.where(found.noise > 0, found.position, position))


def _rate(samples: Samples, track: np.ndarray, values: np.ndarray, seconds: float, limit: float) -> np.ndarray:
    return np.clip(backward_rate(track, samples.time, values.astype(float, copy=False), seconds), -limit, limit)


def _motion(samples: Samples, usual: np.ndarray) -> _Motion:
    along = _follow(samples, samples.id, samples.x, MAX_SPEED)
    across = _follow(samples, samples.id, samples.y, _FIRST_SIDEWAYS, _NEGLIGIBLE)

    def rate(values: np.ndarray, filtered: np.ndarray, noise: np.ndarray, seconds: float, limit: float) -> np.ndarray:
        """How fast `values` changed over the last `seconds`. Under noise, the mean of the `filtered` rates tells."""
        plain = _rate(samples, samples.id, values, seconds, limit)
        if not noise.any():
            return plain
        mean = kinematics.backward_mean(samples.id, samples.time, filtered, seconds)
        return np.where(noise > 0, np.clip(mean, -limit, limit), plain)

    vx, smooth_vx = (rate(along.position, along.velocity, along.noise, span, MAX_SPEED) for span in (DT, _SMOOTH))
    vy = np.nan_to_num(rate(across.position, across.velocity, across.noise, _SMOOTH, MAX_SIDEWAYS))
    changes = [np.nan_to_num(rate(vx, along.acceleration, along.noise, s, MAX_ACCELERATION)) for s in (_SMOOTH, DT)]
    rough_vx, unsure = np.nan_to_num(vx), along.velocity_sd > _SURE_SPEED
    vx[unsure] = smooth_vx[unsure] = np.nan
    direction = kinematics.directions(samples.id, vx, along.velocity_sd * (along.noise > 0), usual)
    speed_1s, speed_4s = (
        np.where(unsure, np.nan, _rate(samples, samples.id, along.position, span, MAX_SPEED) * direction)
        for span in (1.0, 4.0)
    )
    if samples.speed is not None:
        vx = np.where(np.isnan(vx), np.minimum(np.abs(samples.speed), MAX_SPEED) * usual, vx).astype(np.float32)
        rough_vx = np.where(np.isnan(vx), rough_vx, vx)
    acceleration, now = (change * direction for change in changes)
    x, y = along.position, across.position
    return _Motion(x, y, vx, vy, direction, acceleration, now, speed_1s, speed_4s, rough_vx, smooth_vx, along.noise)


def _leaders(samples: Samples, given: np.ndarray, motion: _Motion) -> tuple[np.ndarray, np.ndarray]:
    """Per sample, the spacing and the leader's speed from the spacings that a file gives; NaN where it gives none."""
    led = (given > 0) & (given < NO_LEADER)
    spacing = np.where(led, given, np.nan).astype(float)
    stretch = kinematics.same_leader(samples.id, samples.time, spacing, motion.noise)
    gap = _follow(samples, stretch, spacing, _FIRST_CLOSING, _NEGLIGIBLE)
    plain = _rate(samples, stretch, motion.x + motion.direction * gap.position, _SMOOTH, MAX_SPEED) * motion.direction
    opening = kinematics.backward_mean(stretch, samples.time, gap.velocity, _SMOOTH)
    filtered = np.clip(motion.smooth_vx * motion.direction + opening, -MAX_SPEED, MAX_SPEED)
    return (
        np.where(led | np.isnan(given), np.clip(gap.position, 0, NO_LEADER), NO_LEADER),
        np.where((motion.noise > 0) | (gap.noise > 0), filtered, plain),
    )
