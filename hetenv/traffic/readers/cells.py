"""Turn a table's cells into numbers and labels, however they were typed."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import polars.selectors as cs

from hetenv.traffic.readers.layouts import FLIGHT
from hetenv.traffic.readers.tables import SURPLUS, Table, surplus_cells
from hetenv.traffic.readers.units import UNITS
from hetenv.traffic.samples import UNREADABLE, TrafficError
from hetenv.traffic.seen import MAX_ROWS

RAGGED = "rows with more cells than the header, dropped"
_NOTHING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."]
_HUGE = 1e30  # and NaN and infinity, count as empty
_PRECISE = ("time", "frame", "x", "y", "z", "x_max", "y_max")
_SAMPLE = 20_000  # rows that settle the decimal mark
# A mark is surely the decimal one unless it could stand between thousands.
_SURELY_DECIMAL = r"MARK(\d{1,2}|\d{4,})([eE].*)?$|^[-+]?(0|\d{4,})?MARK\d|OTHER\d{3}MARK"
_CLOCKS = ("%H:%M:%S%.f", "%m/%d/%Y %H:%M:%S%.f", "%m/%d/%Y %I:%M:%S%.f %p", "%d %b %Y %H:%M:%S%.f")


@contextlib.contextmanager
def named_errors(path: Path) -> Iterator[None]:
    """Wrap reading, so that every error names the file, and those of polars become `TrafficError`."""
    try:
        yield
    except (TrafficError, pl.exceptions.PolarsError) as error:
        cause = str(error) if isinstance(error, TrafficError) else f"The table is damaged: {error}".split("\n")[0]
        empty = isinstance(error, pl.exceptions.NoDataError)
        raise TrafficError(f"{path.name}: {'There are no rows.' if empty else cause}") from None


def parse(table: Table, counts: Counter[str]) -> pl.DataFrame:
    """Read a table's cells into one column per role: floats in SI units, or labels. `counts` gathers the repairs."""
    cells, schema = table.cells.head(MAX_ROWS + 1), table.cells.collect_schema()
    # A heading may be a word, such as NB. The motion then tells it.
    typed = [role for role in schema if role in UNITS and role != "heading" and schema[role] == pl.String]
    comma = _decimal_comma(cells.select(typed).head(_SAMPLE).collect(), table.separator) if typed else False
    scales = {role: 1 if schema[role].is_temporal() else table.reading.to_si(role) for role in schema if role in UNITS}
    quick = {
        role: _label(role, schema[role]) if role not in UNITS else _number(role, schema[role], comma) * scales[role]
        for role in schema
        if role != SURPLUS
    }
    failed = {f"{role} failed": quick[role].is_null() & pl.col(role).is_not_null() for role in typed}
    frame = cells.select(cs.by_name(SURPLUS, require_all=False), **quick, **failed).collect(engine="streaming")
    if frame.height > MAX_ROWS:
        raise TrafficError(f"The file has more rows than the limit of {MAX_ROWS:,}. Cut it into periods.")
    ragged = int(frame[SURPLUS].sum()) if SURPLUS in schema else 0
    if ragged > (0 if table.reading.layout is FLIGHT else max(3, frame.height // 100)) or 2 * ragged > frame.height:
        raise surplus_cells(f"{ragged:,} rows have")

    for role in (role for role in typed if frame[f"{role} failed"].any()):
        texts = cells.select(_trimmed(role)).collect(engine="streaming").to_series()
        values = _spelled_out(texts, comma)
        clock = role == "time" and values.count() < texts.count() / 2
        values = _clock_seconds(texts) if clock else values * scales[role]
        garbled = texts.filter(values.is_null() & ~texts.str.to_lowercase().is_in(_NOTHING))
        if len(garbled) > max(3, len(texts) // 100) or (len(garbled) and not values.count()):
            name, kind = table.reading.columns[role], "times" if clock else "numbers"
            raise TrafficError(
                f"{len(garbled):,} cells of column {name!r} are not {kind}, such as {garbled[0][:40]!r}."
            )
        counts[UNREADABLE] += len(garbled)
        frame = frame.with_columns(values.alias(role)).with_columns(_number(role, pl.Float64(), False))
    counts["lines above the header, skipped"] += table.skipped
    counts[RAGGED] += ragged
    return (frame.filter(~pl.col(SURPLUS)) if ragged else frame).select(list(quick))


def _trimmed(role: str) -> pl.Expr:
    return pl.col(role).str.strip_chars(" \t\r\"'\u00a0\ufeff")


def _label(role: str, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_numeric():
        return pl.col(role).cast(pl.String).cast(pl.Categorical)
    text = _trimmed(role) if dtype == pl.String else pl.col(role).cast(pl.String)
    return pl.when(text != "").then(text).cast(pl.Categorical)


def _number(role: str, dtype: pl.DataType, comma: bool) -> pl.Expr:
    column = _trimmed(role) if role == "heading" and dtype == pl.String else pl.col(role)
    if dtype.is_temporal():
        return _seconds(column, dtype)
    if dtype == pl.String and comma:
        column = pl.when(~column.str.contains(".", literal=True)).then(column.str.replace(",", ".", literal=True))
    number = column.cast(pl.Float64, strict=False)
    return pl.when(number.abs() < _HUGE).then(number).cast(pl.Float64 if role in _PRECISE else pl.Float32).alias(role)


def _seconds(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Time:
        return column.cast(pl.Int64) / 1e9
    return (column.dt.total_microseconds() if dtype == pl.Duration else column.dt.epoch("us")) / 1e6


def _decimal_comma(sample: pl.DataFrame, separator: str | None) -> bool:
    texts = pl.concat([column.rename("cell") for column in sample]).str.strip_chars()
    texts = texts.filter(texts.str.contains(r"^[-+]?[\d.,]+([eE][-+]?\d+)?$"))
    commas = texts.filter(texts.str.contains(_SURELY_DECIMAL.replace("MARK", ",").replace("OTHER", r"\.")))
    points = texts.filter(texts.str.contains(_SURELY_DECIMAL.replace("MARK", r"\.").replace("OTHER", ",")))
    if len(commas) and len(points):
        raise TrafficError(f"Numbers use both decimal marks, such as {commas[0]!r} and {points[0]!r}. Use one.")
    if len(commas) or len(points) or separator == ",":
        return bool(len(commas))
    if (doubtful := texts.filter(texts.str.contains(",", literal=True))).len() and separator != ";":
        raise TrafficError(f"The comma in {doubtful[0]!r} could mark decimals or thousands. Save without separators.")
    return bool(len(doubtful))


def _spelled_out(texts: pl.Series, comma: bool) -> pl.Series:
    """Numbers with marks between thousands, or a typographic minus."""
    mark, between = (",", r"[. '\u00a0\u202f]") if comma else (r"\.", r"[, '\u00a0\u202f]")
    text = pl.first().str.normalize("NFKC").str.replace("−", "-", literal=True)
    grouped = text.str.contains(rf"^[-+]?\d{{1,3}}({between}\d{{3}})+({mark}\d*)?$")
    bare = pl.when(grouped).then(text.str.replace_all(between, "")).when(~text.str.contains(between)).then(text)
    return texts.to_frame().select(bare.str.replace(mark, ".").cast(pl.Float64, strict=False)).to_series()


def _clock_seconds(texts: pl.Series) -> pl.Series:
    """Seconds from dates and times. Day and month may swap unnoticed, which matters only across midnight."""
    texts = texts.str.replace(r"(:\d\d),(\d)", "$1.$2")
    best = pl.Series([None] * len(texts), dtype=pl.Float64)
    for spelling in (None, *_CLOCKS):
        try:
            read = texts.str.to_time if spelling == _CLOCKS[0] else texts.str.to_datetime
            moments = read(spelling, strict=False)
        except pl.exceptions.PolarsError:
            continue
        if moments.count() > best.count():
            best = moments.to_frame().select(_seconds(pl.first(), moments.dtype)).to_series()
    return best
