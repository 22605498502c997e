"""The baseline forecast: a plain constant-velocity Kalman filter over the unfiltered samples, tuned to a recording."""

import numpy as np

from hetenv import cache
from hetenv.forecasting.examples import Examples, examples
from hetenv.forecasting.history import History
from hetenv.forecasting.learned import HORIZONS
from hetenv.traffic import tracking
from hetenv.traffic.recording import DT, Recording
from hetenv.traffic.samples import TrafficError

RATIOS = 10.0 ** np.arange(-2, 4.1, 0.25)  # 1/s²: the standard deviation of the acceleration ÷ that of the noise
_NOISE = 1e-3  # m. Only the ratio matters; a small scale makes a new track's velocity as good as unknown.
_WHITE = 1e-6  # s that an acceleration lasts
_TUNING_ROWS = 30_000


class KalmanBaseline:
    """Forecasts along the road for the examples of one recording."""

    def __init__(self, recording: Recording) -> None:
        given = recording.detections
        self._track, self._time, self._x = np.cumsum(given.first, dtype=np.int32), given.time, given.x.astype(float)
        self._sample, self._frame = np.empty(len(recording.by_vehicle), np.int32), recording.seen_frames.of_rows()
        self._sample[recording.by_vehicle] = given.of_rows()
        self._first_frames = np.sort([part.first_frame for part in recording.parts])

    def forecast(self, data: Examples, ratio: float) -> np.ndarray:
        """(horizons, scored cars) of x in m, with one of `RATIOS`."""
        x, vx = self.present(data.rows[data.scored], ratio)
        return np.asarray(x + vx * HORIZONS[:, None])

    def present(self, rows: np.ndarray, ratio: float) -> np.ndarray:
        """(2, rows): the filtered x in m and vx in m/s at these rows of `Recording.seen`."""
        needed = np.isin(self._track, self._track[self._sample[rows]], kind="table")
        track, time, x = self._track[needed], self._time[needed], self._x[needed]
        model = tracking.Model(np.full(len(x), _NOISE), np.full(len(x), ratio * _NOISE), _WHITE)
        found, latest = tracking.kalman(track, time, x, model), np.cumsum(needed)[self._sample[rows]] - 1
        frame = self._frame[rows]
        now = (frame - self._first_frames[np.searchsorted(self._first_frames, frame, side="right") - 1]) * DT
        vx = np.nan_to_num(found.velocity[latest])
        return np.array([found.position[latest] + vx * (now - time[latest]), vx])

    def tune(self, data: Examples) -> float:
        """The ratio with the least squared error over all horizons of these examples."""
        return float(min(RATIOS, key=lambda ratio: ((self.forecast(data, ratio) - data.x) ** 2).mean()))


class TunedKalman:
    """The baseline for histories, tuned on the training split of the recording that they come from."""

    def __init__(self) -> None:
        self._key, self._present = "", np.empty((2, 0))

    def __call__(self, history: History) -> np.ndarray:
        """(horizons, users) float32: x in m."""
        recording = history.tracks.recording
        if self._key != recording.key:
            key = cache.digest(cache.code_digest(__name__), recording.key, recording.parts)
            self._key, self._present = recording.key, cache.fetch(key, lambda: _filtered(recording)).arrays["present"]
        x, vx = self._present[:, history.tracks.rows(history.vehicles.id, history.frame)]
        return np.asarray(x + vx * HORIZONS[:, None], np.float32)


def _filtered(recording: Recording) -> cache.Entry:
    try:
        training = examples(recording, "train", _TUNING_ROWS)
    except TrafficError:  # too short to have one: tuning on what is scored can only flatter the baseline
        training = examples(recording, "all", _TUNING_ROWS)
    baseline = KalmanBaseline(recording)
    return cache.Entry({"present": baseline.present(np.arange(len(recording.by_vehicle)), baseline.tune(training))})
