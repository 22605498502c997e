"""The baseline forecast: a plain constant-velocity Kalman filter over the unfiltered samples, tuned to a recording."""

import numpy as np

from hetenv.forecasting.examples import Examples
from hetenv.forecasting.learned import HORIZONS
from hetenv.traffic import tracking
from hetenv.traffic.recording import DT, Recording

RATIOS = 10.0 ** np.arange(-2, 4.1, 0.25)  # 1/s²: the standard deviation of the acceleration ÷ that of the noise
_NOISE = 1e-3  # m. Only the ratio matters; a small scale makes a new track's velocity as good as unknown.
_WHITE = 1e-6  # s that an acceleration lasts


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
        rows = data.rows[data.scored]
        needed = np.isin(self._track, self._track[self._sample[rows]], kind="table")
        track, time, x = self._track[needed], self._time[needed], self._x[needed]
        model = tracking.Model(np.full(len(x), _NOISE), np.full(len(x), ratio * _NOISE), _WHITE)
        found, latest = tracking.kalman(track, time, x, model), np.cumsum(needed)[self._sample[rows]] - 1
        frame = self._frame[rows]
        now = (frame - self._first_frames[np.searchsorted(self._first_frames, frame, side="right") - 1]) * DT
        ahead = HORIZONS[:, None] + now - time[latest]
        return np.asarray(found.position[latest] + np.nan_to_num(found.velocity[latest]) * ahead)

    def tune(self, data: Examples) -> float:
        """The ratio with the least squared error over all horizons of these examples."""
        return float(min(RATIOS, key=lambda ratio: ((self.forecast(data, ratio) - data.x) ** 2).mean()))
