"""Read a traffic file into the arrays of a `Recording`."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from hetenv import cache
from hetenv.files import SUMMARY_LABEL
from hetenv.traffic.assembly import assemble
from hetenv.traffic.reading import cells, parts
from hetenv.traffic.reading.centreline import placed
from hetenv.traffic.reading.containers import unpacked
from hetenv.traffic.reading.layouts import Reading
from hetenv.traffic.reading.options import ReadOptions
from hetenv.traffic.reading.plausibility import check_units
from hetenv.traffic.reading.tables import open_table
from hetenv.traffic.samples import CAR_WIDTH, LANE_WIDTH, Samples, TrafficError


def read(options: ReadOptions) -> cache.Entry:
    with cells.named_errors(Path(options.path)):
        return _read(options)


def _read(options: ReadOptions) -> cache.Entry:
    counts: Counter[str] = Counter()
    with unpacked(Path(options.path), options.member) as path:
        table = open_table(path, options)
        rows = cells.parse(table, counts)
    reading = table.reading
    rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
    notes = {
        "layout": reading.layout.name,
        "rows_in_file": rows.height,
        "columns": reading.columns,
        "units": reading.units,
    }
    divided = parts.divide(_complete(_with_tidy_labels(rows, reading), reading, counts), reading)
    del rows
    return assemble((_samples(name, part, reading, options, counts) for name, part in divided), counts, notes)


def _with_tidy_labels(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    return rows.with_columns(
        _tidy(rows[role], role in ("id", "lane")) for role in rows.columns if role not in reading.units
    )


def _tidy(labels: pl.Series, numeric: bool) -> pl.Series:
    """One spelling per label. Ids and lanes become numbers: their own if all are whole numbers, else codes."""
    distinct = labels.unique().drop_nulls()
    distinct = distinct.filter(~distinct.cast(pl.String).str.contains(SUMMARY_LABEL))
    text = distinct.cast(pl.String).str.normalize("NFKC")
    whole = text.str.replace_all(r"[,. ](\d{3})\b", "$1").str.replace(r"[.,]0*$", "").cast(pl.Int64, strict=False)
    whole = whole.zip_with(
        ~text.str.contains(r"^-?\d+[.,]0+$"), text.str.extract(r"^(-?\d+)").cast(pl.Int64, strict=False)
    )
    tidy = whole if whole.count() >= max(len(whole) - 1, 1) and whole.n_unique() == len(whole) else None
    if not numeric:
        tidy = (
            text.str.to_lowercase().str.strip_chars_end(".")
            if tidy is None or tidy.has_nulls()
            else tidy.cast(pl.String)
        ).cast(pl.Categorical)
    elif tidy is None:
        tidy = text.rank("dense").cast(pl.Int64)
    elif tidy.has_nulls():  # one word among numbers: a repeated header, a footer, or a named vehicle
        tidy = tidy.fill_null(int(tidy.max()) + 1)
    return labels.replace_strict(distinct, tidy, default=None) if len(distinct) else labels.cast(tidy.dtype)


def _complete(rows: pl.DataFrame, reading: Reading, counts: Counter[str]) -> pl.DataFrame:
    """The rows that say who was where and when, without the optional columns that are empty throughout."""
    if rows.is_empty():
        raise TrafficError("There are no rows.")
    rows = rows.drop(role for role in rows.columns if not rows[role].count())
    needed = [role for role in ("id", "time", "frame", "x", "y") if role in rows.columns]
    for role in ("id", "x", "time" if "frame" not in needed else "frame"):
        if role not in needed:
            raise TrafficError(f"Column {reading.columns.get(role) or reading.columns['frame']!r} is empty.")
    complete = rows.drop_nulls(needed)
    counts["incomplete rows dropped"] += rows.height - complete.height
    if complete.is_empty():
        raise TrafficError("No row has an id, a time and a position.")
    return complete.with_columns(pl.col(role).fill_null("unnamed") for role in ("site", "part") if role in rows.columns)


def _samples(name: str, rows: pl.DataFrame, reading: Reading, options: ReadOptions, counts: Counter[str]) -> Samples:
    def optional(role: str) -> np.ndarray | None:
        return rows[role].cast(pl.Float32).to_numpy() if role in rows.columns else None

    layout, lane = reading.layout, optional("lane")
    if "y" in rows.columns:
        y = rows["y"].to_numpy() * (-1 if layout.y_to_right else 1)
    elif lane is not None:
        counts["lateral positions taken from the lane"] += rows.height
        y = (0.5 - np.nan_to_num(lane, nan=1.0).astype(float)) * LANE_WIDTH
    else:
        counts["rows without lateral position or lane, put in one lane"] += rows.height
        y = np.zeros(rows.height)
    samples = Samples(
        name=name,
        id=rows["id"].to_numpy(),
        time=rows["time"].to_numpy(),
        x=rows["x"].to_numpy(),
        y=y,
        length=optional("length")
        if layout.car_length is None or "length" in rows
        else np.full(len(y), layout.car_length),
        width=optional("width"),
        lane=lane,
        speed=optional("speed"),
        spacing=optional("spacing"),
        x_is_front=layout.x_is_front if options.reference is None else options.reference == "front",
        moving_camera=layout.moving_camera if options.moving_camera is None else options.moving_camera,
    )
    check_units(samples, reading)
    if layout.speed_reads_ahead:
        samples.speed = None
    if layout.padded_boxes:
        _trim_boxes(samples, counts)
    return placed(samples, layout.on_map if options.straighten is None else options.straighten, counts)


def _trim_boxes(samples: Samples, counts: Counter[str]) -> None:
    """A detector's boxes have a margin all round. It shows in the width, since cars hardly differ in that."""
    if samples.length is None or samples.width is None or not (samples.width > 0).any():
        return
    margin = round(float(np.nanquantile(samples.width, 0.25)) - CAR_WIDTH, 1)
    if margin > 0.3:
        counts[f"oversized boxes, trimmed by {margin:g} m in length and width"] += len(samples.id)
        samples.length, samples.width = samples.length - margin, samples.width - margin
