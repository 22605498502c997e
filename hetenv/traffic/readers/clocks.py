"""Check a file's frames against its timestamps, and against the frame rate of its side file."""

import dataclasses
from collections import Counter

import numpy as np
import polars as pl

from hetenv.traffic.readers.advice import Implausible
from hetenv.traffic.readers.layouts import ETH, HIGHD, IND
from hetenv.traffic.readers.recognition import Reading
from hetenv.traffic.readers.units import UNITS, nearest_unit
from hetenv.traffic.samples import SAME_TIME, TrafficError

_ROWS = 200_000  # that are checked
_LONGEST_PERIOD = 5.0  # s between samples
_MOVING, _FEWEST_STEPS = 0.3, 10  # m/s; and steps so fast that tell a frame rate
_SCATTER = 0.2  # relative, between the quartiles of the rates that single steps give
_AGREEMENT = 0.02  # relative; 29.97 Hz passes for 30


def with_frame_rate(reading: Reading, rate: float | None, witness: str = "The side file's frameRate") -> Reading:
    """The reading with a duration for its frames. `rate` is in Hz, and `witness` names its origin."""
    if "frame" not in reading.columns:
        return reading
    if rate is not None:
        if "frame" in reading.stated and abs(reading.to_si("frame") * rate - 1) > _AGREEMENT:
            raise TrafficError(f"{witness} is {rate:g}, but the frames' unit is given as another.")
        return dataclasses.replace(reading, units=reading.units | {"frame": f"{rate:g} Hz"})
    if "frame" not in reading.units:
        side_file = " Or put its NN_recordingMeta.csv beside NN_tracks.csv." * (reading.layout in (HIGHD, IND))
        side_file += " ETH's seq_eth has 15; its seq_hotel and UCY have 25." * (reading.layout is ETH)
        raise TrafficError(
            "State how long a frame lasts: at N frames a second, units={'frame': 'N Hz'} or --unit frame=NHz."
            + side_file
        )
    return reading


def rate_by_velocities(rows: pl.DataFrame) -> float | None:
    """The frames a second at which `x` and `y` move as fast as `vx` and `vy` say; None unless one whole number fits."""
    if not {"vx", "vy", "frame"} <= set(rows.columns):
        return None
    step = {role: pl.col(role).diff(-1).over("id") for role in ("x", "y", "frame")}
    speed, moved = (pl.col("vx") ** 2 + pl.col("vy") ** 2).sqrt(), (step["x"] ** 2 + step["y"] ** 2).sqrt()
    rates = rows.sort("frame").select((speed * -step["frame"] / moved).filter(speed > _MOVING)).to_series().to_numpy()
    rates = rates[np.isfinite(rates)]
    if len(rates) < _FEWEST_STEPS or not (rate := round(float(np.median(rates)))):
        return None
    low, middle, high = np.quantile(rates / rate, [0.25, 0.5, 0.75])
    return float(rate) if abs(middle - 1) <= _AGREEMENT and high - low <= _SCATTER else None


def checked_clocks(rows: pl.DataFrame, reading: Reading, counts: Counter[str]) -> Reading:
    """Compare the time that passes within tracks by `time` and by `frame`, both in s. Times win where they may.

    Frames that tick unlike the layout's cast doubt on the layout, which the returned reading then says.
    """
    steps = _steps(rows)
    if "time" not in rows.columns:
        converted = reading.unproven and "x" in reading.stated and reading.units["x"] != reading.layout.units.get("x")
        if converted and "frame" in reading.layout.units and "frame" not in reading.stated:
            with_frame_rate(dataclasses.replace(reading, units={}), None)
        return reading
    _check_period(steps["time"].to_numpy(), reading)
    if "frame" not in rows.columns:
        return reading
    ratio = _clock_ratio(steps)
    if ratio is None or abs(ratio - 1) <= _AGREEMENT:
        return reading
    rate = 1 / (ratio * reading.to_si("frame"))
    other_time = nearest_unit("time", reading.to_si("time") / ratio, _AGREEMENT)
    if "frame" in reading.stated or (other_time and "time" not in reading.trusted):
        raise Implausible(
            f"Frames and times disagree: by {reading.columns['time']!r} in {reading.units['time']}, "
            f"{reading.columns['frame']!r} counts {rate:.4g} a second, not {1 / reading.to_si('frame'):.4g}. "
            "If the times have another unit or the frames another rate, say so.",
            [{"time": other_time} if other_time else {"frame": f"{rate:.4g}Hz"}],
        )
    counts[f"rows whose frames count {rate:.3g} a second, read by their times"] += rows.height
    thinned = abs(ratio / max(round(ratio), 1) - 1) <= _AGREEMENT  # every n-th sample, numbered anew
    return reading if thinned else dataclasses.replace(reading, unproven=True)


def _steps(rows: pl.DataFrame) -> pl.DataFrame:
    """The seconds from one sample of a track to the next, by each clock that there is."""
    track = [role for role in ("site", "part", "id") if role in rows.columns]
    clocks = [role for role in ("time", "frame") if role in rows.columns]
    sample = rows.select(*track, *clocks)
    if rows.height > _ROWS:
        sample = sample.filter(pl.col("id") <= pl.col("id").quantile(_ROWS / rows.height, "higher"))
    return sample.sort(clocks).select(pl.col(clocks).diff().over(track)).drop_nulls()


def _check_period(waits: np.ndarray, reading: Reading) -> None:
    period = float(np.median(waits)) if len(waits) else 0.0
    if 0 < period < SAME_TIME or period > _LONGEST_PERIOD:
        stored = period / reading.to_si("time")
        raise Implausible(
            f"A vehicle's samples are {period:g} s apart, and 1 ms to {_LONGEST_PERIOD:g} s can be resampled. Either "
            "they are too few, or the times have another unit.",
            [{"time": unit} for unit, known in UNITS["time"].items() if 0.01 <= stored * known <= 2],
        )


def _clock_ratio(steps: pl.DataFrame) -> float | None:
    """Seconds by the times per second by the frames; None if the times stand still, as rounded ones do."""
    time, frame = steps.filter(pl.col("frame") > 0).to_numpy().T
    ratio = time / frame
    if not len(ratio) or not (typical := np.median(ratio)):
        return None
    usual = np.abs(ratio / typical - 1) < 0.5  # not between vehicles that share an id
    return float(ratio[usual].mean()) if usual.any() else None
