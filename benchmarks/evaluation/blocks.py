"""Blocks of time that are long enough for the flights in one to be nearly independent of those in the next."""

import weakref
from typing import Any, NamedTuple

import numpy as np

from hetenv.traffic.recording import DT, Part, Recording

_EVERY = 10  # frames between the counts that are correlated
_SHORT, _SHORT_FACTOR = 600.0, 2.0  # s: a shorter part hides its slowest waves, so its estimate is multiplied by this
_known: "weakref.WeakKeyDictionary[Any, Blocks]" = weakref.WeakKeyDictionary()


def correlation_time(counts: np.ndarray, period: float) -> float:
    """The seconds of traffic that are worth one independent sample, from `counts` of road users `period` s apart.

    It is the integral of their autocorrelation over both signs of the lag, up to its first zero.
    """
    deviations = counts - np.mean(counts)
    covariances = np.fft.irfft(np.abs(np.fft.rfft(deviations, 2 * len(counts))) ** 2)[: len(counts)]
    if not covariances[0]:
        return 0.0
    seconds = period * (2 * covariances[: np.argmax(covariances <= 0)].sum() / covariances[0] - 1)
    return float(seconds * (_SHORT_FACTOR if len(counts) * period < _SHORT else 1))


def _correlation_frames(recording: Recording, part: Part) -> float:
    frames = np.concatenate([run[::_EVERY] for run in part.recorded()])
    start = recording.truth_frames.start
    return correlation_time(start[frames + 1] - start[frames], _EVERY * DT) / DT


def block_numbers(starts: int, length: float) -> np.ndarray:
    """Cut so many consecutive `starts` into as many equal blocks as hold `length` each, or into one."""
    return np.arange(starts) * max(int(starts // length), 1) // starts


class Blocks(NamedTuple):
    """The block of each frame at which a flight can start. No block spans two parts."""

    frames: np.ndarray  # ascending
    numbers: np.ndarray
    seconds: float  # that a block must last: the longer of a mission and the traffic's correlation time

    @staticmethod
    def of(placement: Any) -> "Blocks":
        """Those of an environment's `placement`."""
        if placement not in _known:
            recording, starts, first = placement.recording, placement.starts, 0
            numbers, lengths = np.empty(len(starts.frame), np.int64), []
            for index in np.unique(starts.part):
                own = starts.part == index
                lengths.append(max(placement.mission_steps, _correlation_frames(recording, recording.parts[index])))
                numbers[own] = first + block_numbers(int(own.sum()), lengths[-1])
                first = numbers[own][-1] + 1
            _known[placement] = Blocks(starts.frame, numbers, round(max(lengths) * DT, 1))
        return _known[placement]

    def at(self, frame: int) -> int:
        """The block of a flight that starts at `frame`."""
        return int(self.numbers[max(int(np.searchsorted(self.frames, frame, "right")) - 1, 0)])
