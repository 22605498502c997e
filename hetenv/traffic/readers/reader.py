"""Read a traffic file into the arrays of a `Recording`."""

import dataclasses
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from hetenv import cache
from hetenv.files import SUMMARY_LABEL
from hetenv.traffic.assembly import assemble
from hetenv.traffic.kinds import CAR
from hetenv.traffic.readers import advice, cells, clocks, parts, road_users
from hetenv.traffic.readers.containers import unpacked
from hetenv.traffic.readers.headings import checked_headings
from hetenv.traffic.readers.layouts import ETH, SDD, SUMO
from hetenv.traffic.readers.options import ReadOptions
from hetenv.traffic.readers.plausibility import check_units, describe_units
from hetenv.traffic.readers.recognition import Reading
from hetenv.traffic.readers.side_files import SideFacts, read_side_files
from hetenv.traffic.readers.tables import open_table
from hetenv.traffic.readers.units import DEGREES
from hetenv.traffic.road_frame import RoadFrame
from hetenv.traffic.samples import CAR_WIDTH, LANE_WIDTH, Samples, TrafficError

_TRIAL_ROWS = 2_000_000  # of a file, on which advice is tried
_OFF_MAP = 1e8  # m, for a place that cannot be projected, which is then dropped as a stray


def read(options: ReadOptions) -> cache.Entry:
    """The arrays and facts of the file that `options` name. Raises `TrafficError` with the cause if it is unfit."""
    with cells.named_errors(Path(options.path)):
        try:
            return _read(options)[0]
        except advice.Implausible as fault:
            raise advice.advised(fault.with_traceback(None), options, _trial) from None


def _trial(options: ReadOptions, change: advice.Change) -> str:
    entry, reading = _read(options, change)
    speed = max(entry.facts["parts"], key=lambda part: part["rows"])["mean_speed"]
    layout = f"the layout is {reading.layout.name}, " * ("layout" in change)
    return f"{layout}{describe_units(reading)}, and vehicles then drive {speed:.1f} m/s"


def _read(options: ReadOptions, tried: advice.Change | None = None) -> tuple[cache.Entry, Reading]:
    """`tried` is the part of the options that is our own guess, and must pass the checks that a user's need not."""
    counts: Counter[str] = Counter()
    side = read_side_files(options)
    rows, reading, total = _rows(options, side, tried, counts)
    for file in side.tracks:
        with cells.named_errors(file):
            further = options.model_copy(update={"path": str(file), "member": None})
            more, its_reading, its_total = _rows(further, side, tried, counts)
            rows, reading, total = *_joined(rows, reading, more, its_reading), total + its_total
    notes = {"layout": reading.layout.name, "rows_in_file": total, "columns": reading.columns, "units": reading.units}
    reading = clocks.checked_clocks(rows, reading, counts)
    divided = parts.divide(rows, reading, counts)
    del rows
    return assemble((_samples(name, part, reading, options, counts) for name, part in divided), counts, notes), reading


def _rows(
    options: ReadOptions, side: SideFacts, tried: advice.Change | None, counts: Counter[str]
) -> tuple[pl.DataFrame, Reading, int]:
    """The usable rows of one file of tracks, how it was read, and how many rows it has in all."""
    ragged_before = counts[cells.RAGGED]
    with unpacked(Path(options.path), options.member) as path:
        table = open_table(path, options)
        reading = table.reading
        if reading.layout is not ETH:
            reading = clocks.with_frame_rate(reading, side.frame_rate)
        if tried:
            guessed = {*tried, *("xy" if "position" in tried else "")}
            reading = dataclasses.replace(reading, trusted=reading.trusted - guessed)
            table = table._replace(cells=table.cells.head(_TRIAL_ROWS))
        rows = cells.parse(table._replace(reading=reading), counts)
    rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
    if reading.layout is SUMO:
        rows = rows.filter(pl.any_horizontal(pl.exclude("time").is_not_null()))  # an empty time step has a row too
    total = rows.height + counts[cells.RAGGED] - ragged_before
    rows = _complete(_in_view(_with_tidy_labels(rows, reading), reading, counts), reading, counts)
    if reading.layout is ETH:
        frames = rows.with_columns(pl.col("frame") / reading.to_si("frame"))
        reading = clocks.with_frame_rate(
            reading, clocks.rate_by_velocities(frames), "By its velocities, the frame rate"
        )
        rows = frames.with_columns(pl.col("frame") * reading.to_si("frame"))
    return road_users.with_kinds(rows, reading, side, counts), reading, total


def _in_view(rows: pl.DataFrame, reading: Reading, counts: Counter[str]) -> pl.DataFrame:
    """Boxes in an image become their centres, without those that are marked as lost from view."""
    if "lost" in rows.columns:
        lost = rows["lost"].cast(pl.String).str.contains(r"(?i)^(1|true|yes)").fill_null(False)
        counts["rows marked as lost from view, dropped"] += int(lost.sum())
        rows = rows.filter(~lost).drop("lost")
    if "x_max" in rows.columns:
        least = reading.to_si("x") / 2 * (reading.layout is SDD)  # its corners are whole pixels
        empty = rows.filter(pl.any_horizontal(pl.col(f"{axis}_max") - pl.col(axis) < least for axis in "xy")).height
        if empty > rows.height // 20:
            raise TrafficError(
                f"{empty:,} boxes have no extent. The columns must be two corners, not a corner and a size, "
                "and a point in a number must not stand between thousands."
            )
        rows = rows.with_columns((pl.col(axis) + pl.col(f"{axis}_max")) / 2 for axis in "xy").drop("x_max", "y_max")
    return rows


def _joined(rows: pl.DataFrame, reading: Reading, more: pl.DataFrame, its: Reading) -> tuple[pl.DataFrame, Reading]:
    """The rows of two files of one scene. Each file's ids are its own."""
    shared = {"time", "frame", "y", "site", "part"}
    if its.layout is not reading.layout or shared.intersection(rows.columns) != shared.intersection(more.columns):
        raise TrafficError("The files of one scene need one layout, and the same columns for time, place and part.")
    more = more.with_columns(pl.col("id") - pl.col("id").min() + rows["id"].max() + 1)
    reading = dataclasses.replace(reading, columns=its.columns | reading.columns, units=its.units | reading.units)
    return pl.concat([rows, more], how="diagonal_relaxed"), reading


def _with_tidy_labels(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    return rows.with_columns(
        _tidy(rows[role], role in ("id", "lane")) for role in rows.columns if role in ("id", "lane", "site", "part")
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
    if layout.from_corner:
        sizes = {"x": "length", "y": "width"}
        rows = rows.with_columns(
            pl.col(axis) + pl.col(size).fill_null(pl.col(size).median()) / 2
            for axis, size in sizes.items()
            if size in rows
        )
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
        length=optional("length"),
        width=optional("width"),
        lane=lane,
        speed=optional("speed"),
        spacing=optional("spacing"),
        heading=optional("heading"),
        urban=layout.urban if options.urban is None else options.urban,
        kind=rows["kind"].fill_null(CAR).to_numpy() if "kind" in rows.columns else None,
        x_is_front=layout.x_is_front if options.reference is None else options.reference == "front",
        moving_camera=layout.moving_camera if options.moving_camera is None else options.moving_camera,
    )
    if reading.units["x"] == DEGREES:
        _project(samples, reading)
    check_units(samples, reading)
    samples.heading = checked_headings(samples, reading, counts)
    if layout.speed_reads_ahead:
        samples.speed = None
    if layout.padded_boxes:
        _trim_boxes(samples, counts)
    road_users.complete_sizes(samples, counts)
    samples.straighten = options.straighten is not False
    # NGSIM's columns are themselves a road's frame, along it and across it.
    samples.keep_direction = layout.name == "NGSIM"
    samples.y_down = layout.y_to_right and not samples.keep_direction
    return samples


def _project(samples: Samples, reading: Reading) -> None:
    """Turn longitudes and latitudes into metres east and north of the scene's middle."""
    if reading.units.get("y") != DEGREES or np.median(np.abs(samples.x)) > 360 or np.median(np.abs(samples.y)) > 90:
        raise TrafficError(
            "In degrees, x is a longitude within ±360 and y a latitude within ±90, and these are not. Name the "
            "columns, as --column x=NAME --column y=NAME, or state their unit, as --unit position=m."
        )
    middle = (np.quantile(axis, 0.5, method="lower") for axis in (samples.x, samples.y))
    samples.on_globe = tuple(round(float(degrees), 4) for degrees in middle)
    point = RoadFrame(on_globe=samples.on_globe).to_road(samples.x + 1j * samples.y)
    samples.x, samples.y = (np.where(np.isfinite(point), axis, _OFF_MAP) for axis in (point.real, point.imag))


def _trim_boxes(samples: Samples, counts: Counter[str]) -> None:
    """A detector's boxes have a margin all round. It shows in the width, since cars hardly differ in that."""
    if samples.length is None or samples.width is None or not (samples.width > 0).any():
        return
    margin = round(float(np.nanquantile(samples.width, 0.25)) - CAR_WIDTH, 1)
    if margin > 0.3:
        counts[f"oversized boxes, trimmed by {margin:g} m in length and width"] += len(samples.id)
        samples.length, samples.width = samples.length - margin, samples.width - margin
