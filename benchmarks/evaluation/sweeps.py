"""Sweeps: one run at several values of settings of the environment, its traffic or terrain, or its agents."""

import itertools
import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pydantic

from hetenv import plugins
from hetenv.settings import merged, parsed, unknown

MAX_POINTS = 1000
Sweep = Mapping[str, Iterable[Any]] | str | Sequence[str]
_PREFIXES = {"env": "env", "traffic": "source", "terrain": "source", "agent": "agent"}


class Point(NamedTuple):
    """One value of each swept setting, as the keywords of those that they belong to."""

    env: dict[str, Any]
    source: dict[str, Any]  # of `load_traffic` or `load_terrain`
    agent: dict[str, Any]


def values_of(sweep: Sweep | None) -> dict[str, list[Any]]:
    """Each swept name's values, from a mapping, or from one or several texts of the form `NAME=A,B,C`."""
    if isinstance(sweep, Mapping):
        pairs = [(name, _listed(name, values)) for name, values in sweep.items()]
    else:
        pairs = [_from_text(text) for text in ([sweep] if isinstance(sweep, str) else sweep or ())]
    for name, values in pairs:
        if [other for other, _ in pairs].count(name) > 1:
            raise ValueError(f"{name} is swept twice. Give all its values at once, as {name}=A,B,C.")
        written = as_json(values)
        if not values or any(value in written[:place] for place, value in enumerate(written[:MAX_POINTS])):
            raise ValueError(f"The sweep of {name} needs at least one value, and each only once; got {written!r:.80}.")
    if math.prod(len(values) for _, values in pairs) > MAX_POINTS:
        raise ValueError(f"A sweep may have at most {MAX_POINTS} combinations of values.")
    return dict(pairs)


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise ValueError(f"The sweep of {name} needs a list of values, not {values!r:.60}.")
    return [value.tolist() if isinstance(value, np.generic | np.ndarray) else value for value in values]


def _from_text(text: str) -> tuple[str, list[Any]]:
    name, equals, rest = (piece.strip() for piece in text.partition("="))
    if not (name and equals):
        raise ValueError(f"A sweep is NAME=A,B,C, not {text!r}.")
    values, pending = list[str](), ""
    for piece in rest.split(","):  # a comma within brackets belongs to the value
        pending += piece
        if sum(map(pending.count, "[{")) > sum(map(pending.count, "]}")):
            pending += ","
        else:
            values, pending = [*values, pending.strip()], ""
    if pending:
        raise ValueError(f"The sweep {text!r} has a bracket that is not closed.")
    return name, [parsed(value) for value in values if value]


def as_json(values: Any) -> Any:
    """Swept values as results store them: a path as text, settings as a dict, and code by its name."""

    def plain(value: Any) -> Any:
        if isinstance(value, pydantic.BaseModel):
            return value.model_dump(mode="json", exclude_unset=True)
        return os.fspath(value) if isinstance(value, os.PathLike) else plugins.name_of(value)

    return json.loads(json.dumps(values, default=plain))


def owner_of(name: str, **known: Iterable[str]) -> tuple[str, str]:
    """The field of `Point` that a swept name belongs to, and the name without its prefix.

    `known` gives the settings of each field. A name without a prefix is that of the first which has it.
    """
    if name == "traffic":
        raise ValueError("To compare recordings, repeat --traffic, or pass a list as traffic.")
    prefix, dot, rest = name.partition(".")
    if dot and prefix in _PREFIXES:
        if prefix == "agent" and rest not in known["agent"]:
            raise ValueError(unknown("setting of these agents:", rest, known["agent"]))
        return _PREFIXES[prefix], rest
    for owner, names in known.items():
        if prefix in names:
            return owner, name
    raise ValueError(unknown("setting to sweep:", name, dict.fromkeys(itertools.chain(*known.values()))))


def points_of(values: Mapping[str, list[Any]], **known: Iterable[str]) -> list[Point]:
    """Every combination of the `values`, the last name changing fastest. `known` is as in `owner_of`."""
    owners, points = [owner_of(name, **known) for name in values], []
    for combination in itertools.product(*values.values()):
        keywords: dict[str, dict[str, Any]] = {owner: {} for owner in Point._fields}
        for (owner, path), value in zip(owners, combination, strict=True):
            name, dot, inner = path.partition(".")
            keywords[owner] = merged(keywords[owner], {name: {inner: value} if dot else value})
        points.append(Point(**keywords))
    return points


def with_swept(given: Mapping[str, Any], swept: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that were `given`, and the `swept` ones. None may be in both."""
    opened = {
        name: value.model_dump(exclude_unset=True) if name in swept and isinstance(value, pydantic.BaseModel) else value
        for name, value in given.items()
    }
    return merged(opened, swept)
