"""What kind of road user each row is of, and how large it is."""

import re
import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from hetenv.traffic.kinds import BICYCLE, BUS, CAR, MOTORCYCLE, PEDESTRIAN, SIZES, TRUCK
from hetenv.traffic.readers.layouts import SUMO
from hetenv.traffic.readers.recognition import Reading
from hetenv.traffic.readers.side_files import SideFacts
from hetenv.traffic.samples import GUESSED_SIZES, UNKNOWN_KINDS, Samples, TrafficError

_LARGEST = {"length": 60.0, "width": 10.0}  # m
_WORDS = {  # the first kind that has one of a label's words is taken
    MOTORCYCLE: "motorcycle motorbike motorcyclist moto motor moped mc ptw",
    PEDESTRIAN: "pedestrian ped pedtype person people walker human wheelchair skater",
    BICYCLE: "bicycle bike biker biketype cycle cyclist bicyclist ebike scooter escooter tricycle",
    TRUCK: "truck lorry trailer semi semitrailer hgv hdv lkw heavy large medium",
    BUS: "bus buses coach tram minibus",
    CAR: "car auto automobile passenger taxi taxitype van suv sedan pickup pkw small light cart vehicle vehtype",
}
_SUMO_CAR = (CAR, 5.0, 1.8)
_SUMO_CLASSES = {  # vClass: kind, and SUMO's default length and width in m
    **dict.fromkeys(("delivery", "emergency"), (CAR, 6.5, 2.16)),
    "truck": (TRUCK, 7.1, 2.4),
    "trailer": (TRUCK, 16.5, 2.55),
    "bus": (BUS, 12.0, 2.5),
    "coach": (BUS, 14.0, 2.6),
    "tram": (BUS, 22.0, 2.4),
    "motorcycle": (MOTORCYCLE, 2.2, 0.9),
    "moped": (MOTORCYCLE, 2.1, 0.78),
    "bicycle": (BICYCLE, 1.6, 0.65),
    "scooter": (BICYCLE, 1.2, 0.5),
    "pedestrian": (PEDESTRIAN, 0.6, 0.6),
    "wheelchair": (PEDESTRIAN, 1.2, 0.72),
}
_SUMO_PERSON = "DEFAULT_PEDTYPE"
_SUMO_TYPES = {
    **{name: {} for name in ("DEFAULT_VEHTYPE", "DEFAULT_TAXITYPE")},
    "DEFAULT_BIKETYPE": {"vClass": "bicycle"},
    _SUMO_PERSON: {"vClass": "pedestrian"},
}


def kind_of(label: str, codes: dict[int, int]) -> int | None:
    """The kind that a file's label names, by its words or by the layout's `codes`; None if it names none."""
    label = unicodedata.normalize("NFKC", label)
    if code := re.fullmatch(r"(\d{1,3})([.,]0*)?", label):
        return codes.get(int(code[1]))
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower())
    known = {*words, *(word.removesuffix("s") for word in words)} - ({"motor"} if "vehicle" in words else set())
    return next((kind for kind, names in _WORDS.items() if known.intersection(names.split())), None)


def with_kinds(rows: pl.DataFrame, reading: Reading, side: SideFacts, counts: Counter[str]) -> pl.DataFrame:
    """The rows with `kind` as an index into `KINDS`, or without it if nothing names one. Unknown kinds are null."""
    if reading.layout is SUMO:
        return _sumo_road_users(rows, side, counts)
    if side.classes:
        rows = rows.with_columns(kind=pl.col("id").cast(pl.String).replace_strict(side.classes, default=None))
    if "kind" not in rows.columns:
        only = reading.layout.only_kind
        return rows if only is None else rows.with_columns(kind=pl.lit(only, pl.Int8))
    labels = rows["kind"].cast(pl.String)
    kinds = {label: kind_of(label, reading.layout.kinds) for label in labels.unique().drop_nulls()}
    strange = sorted(label for label, kind in kinds.items() if kind is None)
    kind = _looked_up(labels, kinds, pl.Int8())
    if kind.has_nulls():  # its other rows may tell
        track = [role for role in ("site", "part", "id") if role in rows.columns]
        kind = (
            rows.with_columns(kind=kind).select(pl.col("kind").forward_fill().backward_fill().over(track)).to_series()
        )
    example = f", such as {strange[0][:20]!r}" if strange else ""
    counts[f"{UNKNOWN_KINDS}{example}, taken as cars"] += kind.null_count()
    return rows.with_columns(kind=kind) if kind.count() else rows.drop("kind")


def _looked_up(labels: pl.Series, values: dict[str, Any], dtype: pl.DataType) -> pl.Series:
    return labels.replace_strict(list(values), pl.Series(values.values(), dtype=dtype), default=None).cast(dtype)


def _sumo_type(name: str, side: SideFacts) -> tuple[int, float, float, bool]:
    """Kind, length and width in m, and whether they are a guess from the type's name."""
    name = name.partition("@")[0]  # SUMO's name for one vehicle's own copy of a type
    attributes = side.types.get(name, _SUMO_TYPES.get(name))
    if attributes is None:
        kind = kind_of(name, {}) or CAR
        return (*_SUMO_CAR, True) if kind == CAR else (kind, float(SIZES[kind, 0]), float(SIZES[kind, 1]), True)
    attributes = _SUMO_TYPES.get(name, {}) | attributes
    kind, length, width = _SUMO_CLASSES.get(attributes.get("vClass", ""), _SUMO_CAR)
    try:
        return kind, float(attributes.get("length", length)), float(attributes.get("width", width)), False
    except ValueError:
        raise TrafficError(f"The route file's size for type {name!r} is not a number.") from None


def _sumo_road_users(rows: pl.DataFrame, side: SideFacts, counts: Counter[str]) -> pl.DataFrame:
    names = rows["kind"] if "kind" in rows.columns else pl.Series([None]).new_from_index(0, rows.height)
    names = names.cast(pl.String).fill_null("DEFAULT_VEHTYPE")
    if {"sumo_lane", "sumo_edge"} <= set(rows.columns):  # a person is on an edge, but in no lane
        names = names.scatter((rows["sumo_lane"].is_null() & rows["sumo_edge"].is_not_null()).arg_true(), _SUMO_PERSON)
    types = {name: _sumo_type(name, side) for name in names.unique()}
    kind, length, width, guessed = (
        _looked_up(names, {name: facts[place] for name, facts in types.items()}, dtype)
        for place, dtype in enumerate((pl.Int8(), pl.Float32(), pl.Float32(), pl.Boolean()))
    )
    sizes = {role: size for role, size in (("length", length), ("width", width)) if role not in rows.columns}
    counts[GUESSED_SIZES] += int((guessed & (kind != PEDESTRIAN)).sum()) if "length" in sizes else 0
    rows = rows.with_columns(kind=kind, **sizes).drop("sumo_lane", "sumo_edge", strict=False)
    person = pl.col("kind") == PEDESTRIAN
    if not (kind == PEDESTRIAN).any():
        return rows
    # Persons may have the ids of vehicles, and are written at their vehicle's place while they ride.
    rows = rows.with_columns(id=pl.col("id") + person * (pl.col("id").max() - pl.col("id").min() + 1))
    walking = rows.filter(person).join(rows.filter(~person), ["time", "x", "y"], "anti", maintain_order="left")
    counts["rows of passengers, left out"] += int((kind == PEDESTRIAN).sum()) - walking.height
    return pl.concat([rows.filter(~person), walking])


def complete_sizes(samples: Samples, counts: Counter[str]) -> None:
    """Give rows without a length or width that of their kind, and cut sizes that no road user has."""
    for place, (role, largest) in enumerate(_LARGEST.items()):
        usual, given = SIZES[CAR if samples.kind is None else samples.kind, place], getattr(samples, role)
        if given is not None:
            counts[f"missing {role}s, set to the kind's usual one"] += int((~(given > 0)).sum())
            counts[f"{role}s cut to {largest:g} m"] += int((given > largest).sum())
            setattr(samples, role, np.where(given > 0, np.minimum(given, largest), usual).astype(np.float32))
        elif samples.kind is not None:
            setattr(samples, role, usual)
