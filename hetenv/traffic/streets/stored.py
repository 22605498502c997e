"""The compact form in which the built-in scenes ship, and the samples at 10 Hz that come out of it.

A file is a NumPy `.npz` archive of integer arrays. It holds runs of SUMO: the long one, and then the held-out ones.
Each track is sampled every `PERIOD`, rounded, and stored as differences, which are nearly all 0 or ±1.
"""

import dataclasses
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hetenv.files import atomic
from hetenv.traffic.recording import DT, TrafficError
from hetenv.traffic.samples import Samples

DATA = Path(__file__).parent / "data"
VERSION = 1
PERIOD = 0.5  # s between stored samples
_FRAMES = round(PERIOD / DT)
_STEPS = {"x": 0.04, "y": 0.04, "heading": 2 * np.pi / 128}  # of the rounding, m and rad
_ORDERS = {"x": 2, "y": 2, "heading": 1}  # how often differences are taken
_CENTIMETRE = 0.01


class Window(NamedTuple):
    """The rectangle in which road users are observed, m."""

    west: float
    south: float
    east: float
    north: float

    def holds(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether each place lies in it."""
        return np.asarray((self.west <= x) & (x <= self.east) & (self.south <= y) & (y <= self.north))

    def grown(self, margin: float) -> "Window":
        """A window that reaches `margin` metres further on each side."""
        return Window(self.west - margin, self.south - margin, self.east + margin, self.north + margin)


def keep(samples: Samples, wanted: np.ndarray) -> Samples:
    """The `wanted` rows of samples that are ordered by id and time. Whoever comes back after a gap gets a new id."""
    rows = np.flatnonzero(wanted)
    kept = samples.take(rows)
    starts = (np.diff(rows, prepend=-2) > 1) | (np.diff(kept.id, prepend=-1) != 0)
    return dataclasses.replace(kept, id=np.cumsum(starts) - 1)


def save(path: Path, runs: Sequence[Samples], window: Window) -> None:
    """Write runs that are sampled every `PERIOD` from time 0, and ordered by id and time, atomically."""
    pieces = [_encoded(_near(run, window)) for run in runs]
    arrays = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    arrays |= {"version": np.array(VERSION), "window": np.rint(np.array(window) / _CENTIMETRE)}
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")  # with no date, so that the same runs give the same bytes
            entry.compress_type = zipfile.ZIP_LZMA
            with archive.open(entry, "w") as file:
                np.save(file, array.astype(np.min_scalar_type(-int(np.abs(array).max()) - 1)))


def _near(run: Samples, window: Window) -> Samples:
    """The samples inside the window and those next to them, between which a track crosses the border."""
    inside, same = window.holds(run.x, run.y), np.diff(run.id) == 0
    return keep(run, inside | np.r_[inside[1:] & same, False] | np.r_[False, inside[:-1] & same])


def _encoded(run: Samples) -> dict[str, np.ndarray]:
    first = np.flatnonzero(np.diff(run.id, prepend=-1))
    counts = np.diff(first, append=len(run.id))
    place = np.arange(len(run.id)) - np.repeat(first, counts)
    arrays = {"tracks": np.array([len(first)]), "samples": counts, "start": np.rint(run.time[first] / PERIOD)}
    arrays["kind"] = np.asarray(run.kind)[first]
    arrays |= {size: np.rint(getattr(run, size)[first] / _CENTIMETRE) for size in ("length", "width")}
    for name, step in _STEPS.items():
        values = getattr(run, name)
        values = np.rint((np.unwrap(values) if name == "heading" else values) / step).astype(np.int64)
        for order in range(_ORDERS[name]):
            arrays[f"{name}_{order}"] = values[place == order]  # large, and so kept apart from the small differences
            values = np.diff(values, prepend=0)
        arrays[name] = values[place >= _ORDERS[name]]
    return arrays


def run_count(path: Path) -> int:
    """How many runs a file holds."""
    with np.load(path) as archive:
        return len(archive["tracks"])


def load(path: Path, numbers: Sequence[int]) -> Iterator[Samples]:
    """The runs with these numbers, at 10 Hz and inside the file's window, ordered by id and time."""
    with np.load(path) as archive:
        arrays = dict(archive)
    if arrays["version"] != VERSION:
        raise TrafficError(f"{path} has version {arrays['version']}, and this hetenv reads {VERSION}. Reinstall it.")
    window = Window(*arrays["window"] * _CENTIMETRE)
    counts = arrays["samples"].astype(np.int64)
    borders = np.r_[0, np.cumsum(arrays["tracks"])]
    for number in numbers:
        run = _interpolated(_decoded(arrays, counts, slice(borders[number], borders[number + 1])))
        yield keep(run, window.holds(run.x, run.y))


def _decoded(arrays: dict[str, np.ndarray], all_counts: np.ndarray, tracks: slice) -> Samples:
    counts = all_counts[tracks]
    track = np.repeat(np.arange(len(counts)), counts)
    first = (np.cumsum(counts) - counts)[track]
    place = np.arange(len(track)) - first

    def share(name: str, per_track: np.ndarray) -> np.ndarray:
        return arrays[name][per_track[: tracks.start].sum() : per_track[: tracks.stop].sum()]

    columns = {}
    for name, step in _STEPS.items():
        values = np.zeros(len(track), np.int64)
        values[place >= _ORDERS[name]] = share(name, np.maximum(all_counts - _ORDERS[name], 0))
        for order in reversed(range(_ORDERS[name])):
            values[place == order] = share(f"{name}_{order}", all_counts > order)
            sums = np.cumsum(values)
            values = sums - (sums - values)[first]
        columns[name] = values * step
    columns |= {size: arrays[size][tracks][track] * _CENTIMETRE for size in ("length", "width")}
    time = (arrays["start"][tracks][track] + place) * PERIOD
    return Samples("1", track, time, kind=arrays["kind"][tracks][track], urban=True, exact=True, **columns)  # type: ignore[arg-type]


def _interpolated(run: Samples) -> Samples:
    """At 10 Hz, by cubic curves that never overshoot (as PCHIP's), so that nobody who stops rolls back."""
    continues = np.r_[np.diff(run.id) == 0, False]
    continued, frames = np.roll(continues, 1), np.where(continues, _FRAMES, 1)
    rows = np.repeat(np.arange(len(frames)), frames)
    share = (np.arange(len(rows)) - (np.cumsum(frames) - frames)[rows]) / _FRAMES
    dense = run.take(rows)
    dense.time = dense.time + share * PERIOD
    for name in _STEPS:
        values = getattr(run, name)
        after = np.diff(values, append=0.0) * continues
        before = np.where(continued, np.roll(after, 1), after)
        onward = np.where(continues, after, before)
        slope = np.divide(2 * before * onward, before + onward, out=np.zeros(len(values)), where=before * onward > 0)
        move, start, end = after[rows], slope[rows], np.roll(slope, -1)[rows]
        curve = share * (start + share * (3 * move - 2 * start - end + share * (start + end - 2 * move)))
        setattr(dense, name, values[rows] + curve)
    dense.heading = (np.asarray(dense.heading) + np.pi) % (2 * np.pi) - np.pi
    return dense
