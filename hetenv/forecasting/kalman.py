"""The baseline forecast: a plain constant-velocity Kalman filter over the unfiltered samples, tuned to a recording."""

import numpy as np

from hetenv import cache
from hetenv.forecasting.examples import Examples, examples, of_scene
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
    """Forecasts for the examples of one recording: along x, or with `planar` in x and y."""

    def __init__(self, recording: Recording, planar: bool = False) -> None:
        given = recording.detections
        self._track, self._time = np.cumsum(given.first, dtype=np.int32), given.time
        self._axes = np.array([given.x, given.y][: 1 + planar], float)
        self._sample, self._frame = np.empty(len(recording.by_vehicle), np.int32), recording.seen_frames.of_rows()
        self._sample[recording.by_vehicle] = given.of_rows()
        self._first_frames = np.sort([part.first_frame for part in recording.parts])

    def forecast(self, data: Examples, ratio: float) -> np.ndarray:
        """(axes, horizons, scored cars) in m, with one of `RATIOS`."""
        position, velocity = self.present(data.rows[data.scored], ratio)[:, :, None]
        return np.asarray(position + velocity * HORIZONS[:, None])

    def present(self, rows: np.ndarray, ratio: float) -> np.ndarray:
        """(2, axes, rows): the filtered position in m and velocity in m/s at these rows of `Recording.seen`."""
        needed = np.isin(self._track, self._track[self._sample[rows]], kind="table")
        track, time, latest = self._track[needed], self._time[needed], np.cumsum(needed)[self._sample[rows]] - 1
        model = tracking.Model(np.full(len(time), _NOISE), np.full(len(time), ratio * _NOISE), _WHITE)
        found = [tracking.kalman(track, time, axis[needed], model) for axis in self._axes]
        frame = self._frame[rows]
        now = (frame - self._first_frames[np.searchsorted(self._first_frames, frame, side="right") - 1]) * DT
        velocity = np.nan_to_num([axis.velocity[latest] for axis in found])
        return np.array([[axis.position[latest] for axis in found] + velocity * (now - time[latest]), velocity])

    def tune(self, data: Examples) -> float:
        """The ratio with the least squared error over all horizons of these examples."""
        truth = np.array([data.x, data.y][: len(self._axes)])
        return float(min(RATIOS, key=lambda ratio: ((self.forecast(data, ratio) - truth) ** 2).mean()))


class TunedKalman:
    """The baseline for histories, tuned on the training split of the recording that they come from."""

    def __init__(self) -> None:
        self._key, self._present = ("", ""), np.empty((2, 1, 0))

    def __call__(self, history: History) -> np.ndarray:
        """(2, axes, users): position in m and velocity in m/s. A road has the axis x, and an urban scene x and y."""
        recording, scene = history.tracks.recording, history.scene
        if self._key != (recording.key, scene):
            key = cache.digest(cache.code_digest(__name__), recording.key, recording.parts, scene)
            self._present = cache.fetch(key, lambda: _filtered(recording, scene)).arrays["present"]
            self._key = (recording.key, scene)
        return np.asarray(self._present[..., history.tracks.rows(history.vehicles.id, history.frame)])


def _filtered(recording: Recording, scene: str) -> cache.Entry:
    try:
        training = examples(of_scene(recording, scene), "train", _TUNING_ROWS)
    except TrafficError:  # too short to have one: tuning on what is scored can only flatter the baseline
        training = examples(of_scene(recording, scene), "all", _TUNING_ROWS)
    baseline = KalmanBaseline(recording, planar=scene == "urban")
    return cache.Entry({"present": baseline.present(np.arange(len(recording.by_vehicle)), baseline.tune(training))})
