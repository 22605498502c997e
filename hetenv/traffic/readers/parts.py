"""Divide a file's rows into sites, periods and runs, and settle their clock."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.ndimage import median_filter

from hetenv.traffic.pauses import absorb_strays, period_of_rows
from hetenv.traffic.readers.layouts import NGSIM
from hetenv.traffic.readers.recognition import Reading
from hetenv.traffic.samples import LONGEST_ABSENCE, TrafficError

MAX_PARTS = 1000
_MOST_PERIODS = 50  # of one NGSIM site


def divide(rows: pl.DataFrame, reading: Reading, counts: Counter[str]) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield the name and rows of each site, period or run. The rows have a `time` column in seconds."""
    labels = [role for role in ("site", "part") if role in rows.columns]
    if labels and rows.select(labels).n_unique() > MAX_PARTS:
        raise TrafficError(f"Column {reading.columns[labels[-1]]!r} makes more than {MAX_PARTS:,} parts, the limit.")
    groups = rows.partition_by(labels, as_dict=True, include_key=False) if labels else {(): rows}
    del rows
    for names in sorted(
        groups, key=lambda names: [(len(name), name) if name.isdigit() else (99, name) for name in names]
    ):
        periods = _periods(groups.pop(names), reading, counts)
        if len(periods) > MAX_PARTS:
            raise TrafficError(f"The times are scattered over more than {MAX_PARTS:,} periods, the limit.")
        numbered = len(periods) > 1 or not names
        for number in range(1, len(periods) + 1):
            yield "/".join([*names, str(number)] if numbered else names), periods.pop(0)


def _rounded(rows: pl.DataFrame) -> bool:
    sample = rows.head(5000)
    return sample.select("id", "time").n_unique() < 0.5 * sample.select("id", "x").n_unique()


def _periods(rows: pl.DataFrame, reading: Reading, counts: Counter[str]) -> list[pl.DataFrame]:
    if "time" in rows.columns and _rounded(rows):
        if "frame" not in rows.columns:
            raise TrafficError(
                f"Column {reading.columns['time']!r} was rounded, probably by a spreadsheet: vehicles move while it "
                "stands still, and there is no frame column of known duration to use instead. Go back to the "
                "original file, or state how long its frames last."
            )
        counts["rows with rounded times, read by their frames"] += rows.height
        rows = rows.drop("time")
    if "time" not in rows.columns:
        return _between_pauses(rows.rename({"frame": "time"}))
    period = _by_clock_offset(rows) if "frame" in rows.columns else None
    if period is not None:
        return [piece for same in _grouped(rows, period) for piece in _between_pauses(same)]
    pieces = _between_pauses(rows)
    return [same for p in pieces for same in _grouped(p, _by_id_restart(p))] if reading.layout is NGSIM else pieces


def _grouped(rows: pl.DataFrame, group: np.ndarray) -> list[pl.DataFrame]:
    if not group.any():
        return [rows]
    groups = rows.with_columns(group=group).partition_by("group", as_dict=True, include_key=False)
    return [groups[key] for key in sorted(groups)]


def _clusters(values: np.ndarray, distinct: np.ndarray, gap: float) -> np.ndarray:
    return np.searchsorted(distinct[1:][np.diff(distinct) > gap], values, side="right")


def _between_pauses(rows: pl.DataFrame) -> list[pl.DataFrame]:
    return _grouped(rows, period_of_rows(rows["id"].to_numpy(), rows["time"].to_numpy()))


def _by_clock_offset(rows: pl.DataFrame) -> np.ndarray | None:
    """Frames restart in each NGSIM period, so clock less frame names the period. None if the frames are wrong."""
    offset = (rows["time"] - rows["frame"]).round(1)
    distinct = offset.unique().sort().to_numpy()
    if len(distinct) > min(_MOST_PERIODS, max(len(offset) / 5, 1)):
        return None
    return absorb_strays(_clusters(offset.to_numpy(), distinct, 1.0), rows["id"].to_numpy(), rows["time"].to_numpy())


def _by_id_restart(rows: pl.DataFrame) -> np.ndarray:
    """Without frames, NGSIM's periods show as ids that fall back to the start. They overlap by a minute or two."""
    ids, time = rows["id"].to_numpy(), rows["time"].to_numpy()
    order = np.lexsort((time, ids))
    enters = np.r_[True, (np.diff(ids[order]) != 0) | (np.diff(time[order]) > LONGEST_ABSENCE)]
    by_entry = np.argsort(time[order][enters], kind="stable")
    entry_id, entry_time = ids[order][enters][by_entry], time[order][enters][by_entry]
    typical = median_filter(entry_id, size=15, mode="mirror")

    period, level, quiet_until = np.zeros(len(entry_id), int), 0, -np.inf
    for entry, at in enumerate(entry_time):
        if at > quiet_until and level > 200 and typical[entry] < level / 4:
            near = np.abs(entry_time - at) <= LONGEST_ABSENCE
            period += np.where(near, entry_id < level / 2, entry_time > at)
            level, quiet_until = 0, at + LONGEST_ABSENCE
        if at > quiet_until:
            level = max(level, typical[entry])
    of_rows = np.empty(len(ids), int)
    of_rows[order] = period[np.argsort(by_entry)][np.cumsum(enters) - 1]
    return of_rows
