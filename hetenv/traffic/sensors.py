"""Imperfect sensing: noisy positions and missed detections, with everything that agents see redone from them."""

import dataclasses
from typing import NamedTuple

import numpy as np

from hetenv import cache
from hetenv.jit.decorators import kernel
from hetenv.jit.maths import mix, u64, uniform
from hetenv.traffic import scene_motion
from hetenv.traffic.recording import DT, NO_LEADER, Part, Recording, Split, Vehicles
from hetenv.traffic.samples import Samples
from hetenv.traffic.seen import seen_table


@kernel
def _draws(ids: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """(3, rows): two standard normals and a uniform, fixed by vehicle and frame so that no other row affects them."""
    out = np.empty((3, len(ids)))
    for row in range(len(ids)):
        seed = mix(u64(ids[row]) << u64(32) | u64(frames[row]))
        radius, angle = np.sqrt(-2 * np.log(1 - uniform(seed, 0))), 2 * np.pi * uniform(seed, 1)
        out[0, row], out[1, row], out[2, row] = radius * np.cos(angle), radius * np.sin(angle), uniform(seed, 2)
    return out


class Sensor(NamedTuple):
    """How a recording's samples are degraded."""

    noise: float = 0.0  # m, the standard deviation of the error in x and in y
    miss_rate: float = 0.0  # the chance that a detection is missed
    period: float = DT  # s, the least time between a vehicle's detections
    spacings: bool = True  # whether the file's spacings to leaders that it does not track are kept


def _sense_part(recording: Recording, part: Part, sensor: Sensor, frames: int) -> dict[str, np.ndarray]:
    """What is seen in the first `frames` frames of a part."""
    start = recording.seen_frames.start[part.first_frame : part.first_frame + part.frames + 1]
    rows, given = recording.by_vehicle[start[0] : start[-1]], recording.detections
    sample = given.of_rows()[start[0] : start[-1]]
    frame = np.searchsorted(start, rows, side="right") - 1
    ids = recording.seen.id[rows].astype(np.int64)
    along, across, chance = _draws(ids, frame)
    tick = frame // round(sensor.period / DT)
    fresh = (np.diff(sample, prepend=-1) != 0) & ((np.diff(tick, prepend=-1) != 0) | (np.diff(ids, prepend=-1) != 0))
    caught = fresh & (chance >= sensor.miss_rate) & (frame < frames)
    cars, sample = Vehicles(*recording.arrays["seen"][:, rows[caught]]), sample[caught]
    file_alone = (cars.leader == 0) & (cars.spacing < NO_LEADER) & sensor.spacings  # knows of these leaders
    samples = Samples(
        name=part.name,
        id=cars.id.astype(np.int32),
        time=given.time[sample],
        x=given.x[sample] + sensor.noise * along[caught],
        y=given.y[sample] + sensor.noise * across[caught],
        length=cars.length,
        width=cars.width,
        spacing=np.where(file_alone, cars.spacing, np.nan),
        kind=recording.kinds[cars.id.astype(np.int32)],
    )
    period = max(part.sample_period, sensor.period)
    if part.scene == "road":
        return seen_table(samples, period, part.frames, cars.direction)
    heading = recording.seen_headings[rows[caught]]  # a detector tells how a box lies, as it tells its size
    motion = scene_motion.follow(dataclasses.replace(samples, heading=heading))
    return scene_motion.seen_table(samples, motion, period, part.frames)


def _sense(recording: Recording, sensor: Sensor, split: Split) -> dict[str, np.ndarray]:
    counts, pieces = np.zeros(len(recording.seen_frames.x_from), np.int64), []
    for part in sorted(recording.parts, key=lambda part: part.first_frame):
        arrays = _sense_part(recording, part, sensor, part.span(split).stop - part.first_frame)
        arrays["by_vehicle"] += np.int32(counts.sum())
        counts[part.span()] = np.diff(arrays.pop("seen_start"))
        pieces.append(arrays)
    whole = {name: np.concatenate([arrays[name] for arrays in pieces], axis=-1) for name in pieces[0]}
    return {**whole, "seen_start": np.r_[0, np.cumsum(counts)]}


def _key(recording: Recording, sensor: Sensor, split: Split) -> str:
    return cache.digest(cache.code_digest(__name__), recording.key, recording.parts, *sensor, split)


def degraded(recording: Recording, sensor: Sensor, split: Split = "all") -> Recording:
    """A copy of `recording` whose `seen` is what `sensor` detects, up to the end of `split`. It is not cached."""
    arrays = recording.arrays | _sense(recording, sensor, split)
    return dataclasses.replace(recording, key=_key(recording, sensor, split), arrays=arrays, reload=None)


def through_sensors(recording: Recording, noise: float, miss_rate: float) -> Recording:
    """A copy of `recording` whose `seen` has `noise` m of error in x and y, and misses detections at `miss_rate`."""
    if not noise and not miss_rate:
        return recording
    sensor = Sensor(noise, miss_rate)
    key = _key(recording, sensor, "all")
    sensed = cache.fetch(key, lambda: cache.Entry(_sense(recording, sensor, "all")))
    return dataclasses.replace(recording, key=key, arrays=recording.arrays | sensed.arrays, reload=None)
