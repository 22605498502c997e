"""Imperfect sensing: noisy positions and missed detections, with everything that agents see redone from them."""

import dataclasses

import numpy as np

from hetenv import cache
from hetenv.compiled import kernel
from hetenv.numerics import mix, u64, uniform
from hetenv.traffic.recording import DT, NO_LEADER, Part, Recording, Vehicles
from hetenv.traffic.samples import Samples
from hetenv.traffic.seen import seen_table

_SPEED_NOISE = 0.6  # m/s that a tracker tolerates; it averages over as long as that takes
_LONGEST_WINDOW = 2.0  # s


@kernel
def _draws(ids: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """(3, rows): two standard normals and a uniform, fixed by vehicle and frame so that no other row affects them."""
    out = np.empty((3, len(ids)))
    for row in range(len(ids)):
        seed = mix(u64(ids[row]) << u64(32) | u64(frames[row]))
        radius, angle = np.sqrt(-2 * np.log(1 - uniform(seed, 0))), 2 * np.pi * uniform(seed, 1)
        out[0, row], out[1, row], out[2, row] = radius * np.cos(angle), radius * np.sin(angle), uniform(seed, 2)
    return out


def _detections(recording: Recording, part: Part, noise: float, miss_rate: float) -> dict[str, np.ndarray]:
    start = recording.seen_frames.start[part.first_frame : part.first_frame + part.frames + 1]
    rows = recording.by_vehicle[start[0] : start[-1]]
    frames = np.searchsorted(start, rows, side="right") - 1
    along, across, luck = _draws(recording.seen.id[rows].astype(np.int64), frames)
    caught = luck >= miss_rate
    cars = Vehicles(*recording.arrays["seen"][:, rows[caught]])
    file_alone = (cars.leader == 0) & (cars.spacing < NO_LEADER)  # knows of these leaders
    samples = Samples(
        name=part.name,
        id=cars.id.astype(np.int32),
        time=frames[caught] * DT,
        x=cars.x + noise * along[caught],
        y=cars.y + noise * across[caught],
        length=cars.length,
        width=cars.width,
        spacing=np.where(file_alone, cars.spacing, np.nan),
    )
    window = float(np.clip(np.sqrt(2) * noise / _SPEED_NOISE, DT, _LONGEST_WINDOW))
    return seen_table(samples, DT, part.frames, cars.direction, window)


def through_sensors(recording: Recording, noise: float, miss_rate: float) -> Recording:
    """The same truth, seen with `noise` metres of error in x and y, and each detection missed with `miss_rate`."""
    if not noise and not miss_rate:
        return recording

    def build() -> cache.Entry:
        counts, tables, orders = np.zeros(len(recording.seen_frames.x_from), np.int64), [], []
        for part in recording.parts:
            arrays = _detections(recording, part, noise, miss_rate)
            orders.append(arrays["by_vehicle"] + np.int32(counts.sum()))
            counts[part.span()] = np.diff(arrays["seen_start"])
            tables.append(arrays["seen"])
        seen = {"seen": np.concatenate(tables, axis=1), "seen_start": np.r_[0, np.cumsum(counts)]}
        return cache.Entry({**seen, "by_vehicle": np.concatenate(orders)})

    key = cache.digest(cache.code_digest(__name__), recording.key, recording.parts, noise, miss_rate)
    return dataclasses.replace(
        recording, key=key, arrays=recording.arrays | cache.fetch(key, build).arrays, reload=None
    )
