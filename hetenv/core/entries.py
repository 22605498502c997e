"""Observations as tables of named entries, from which the spaces, the scaling and the docs derive."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from hetenv.jit.decorators import inline, record_type
from hetenv.jit.maths import clip, f32

VECTOR, GRID, SCENE = range(3)
FORMS = {"vector": VECTOR, "grid": GRID, "scene": SCENE}  # of an observation, as kernels know them
GRID_SIDE = 36  # pixels


class Entry(NamedTuple):
    """`size` numbers of an observation that share a name, a unit and bounds."""

    name: str
    meaning: str
    unit: str
    low: float
    high: float
    size: int = 1


def signed(name: str, meaning: str, unit: str, bound: float, size: int = 1) -> Entry:
    """An entry from −`bound` to `bound`."""
    return Entry(name, meaning, unit, -bound, bound, size)


def spans(entries: list[Entry]) -> dict[str, slice]:
    """Where each entry lies in a flat array of them all."""
    ends = itertools.accumulate(entry.size for entry in entries)
    return {entry.name: slice(end - entry.size, end) for entry, end in zip(entries, ends, strict=True)}


def record_of(entries: list[Entry]) -> np.dtype:
    """The type of a record with a float32 field for each entry."""
    return record_type([(e.name, np.float32, (e.size,)) if e.size > 1 else (e.name, np.float32) for e in entries])


def bounds(entries: list[Entry]) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest value of each number of `entries`, in their units."""
    counts = np.array([entry.size for entry in entries], int)
    return np.repeat([e.low for e in entries], counts), np.repeat([e.high for e in entries], counts)


def unit_box(entries: list[Entry]) -> spaces.Box:
    """The space of `entries` once they are mapped to [−1, 1]."""
    return spaces.Box(-1, 1, (sum(entry.size for entry in entries),), np.float32)


def space_of(form: str, vector: list[Entry], state: list[Entry], scene: list[Entry]) -> spaces.Space:
    """`state` is what the form `grid` holds beside its image."""
    if form == "vector":
        return unit_box(vector)
    if form == "grid":
        return spaces.Dict({"grid": spaces.Box(0, 255, (GRID_SIDE, GRID_SIDE, 1), np.uint8), "state": unit_box(state)})
    return spaces.Dict({entry.name: spaces.Box(entry.low, entry.high, (entry.size,), np.float32) for entry in scene})


def flat(records: np.ndarray) -> np.ndarray:
    """The memory of records made by `record_of`, as a row of floats for each."""
    return records.view(np.float32).reshape(len(records), -1)


def with_state(world: Any, state: Any) -> Any:
    """A task's `World` around another `State`."""
    return world._replace(state=state, flat_readings=flat(state.readings))


def scaling(entries: list[Entry]) -> tuple[np.ndarray, np.ndarray]:
    """The centres and factors that map readings to [−1, 1]."""
    low, high = bounds(entries)
    return ((low + high) / 2).astype(np.float32), (2 / (high - low)).astype(np.float32)


def runs_of(chosen: list[Entry], entries: list[Entry]) -> np.ndarray:
    """(runs, 3): where each run of `chosen` entries begins among all `entries`, and where it begins and ends alone."""
    places, runs = spans(entries), [[0, 0, 0]]
    for name, own in spans(chosen).items():
        if places[name].start != runs[-1][0] + runs[-1][2] - runs[-1][1]:
            runs.append([places[name].start, own.start, own.start])
        runs[-1][2] = own.stop
    return np.array([run for run in runs if run[2] > run[1]], np.int64).reshape(-1, 3)


@inline
def scale_into(vector: np.ndarray, readings: np.ndarray, scales: tuple[np.ndarray, np.ndarray]) -> None:
    """Map the first `readings` into `vector` by the result of `scaling`, and clip them."""
    centre, factor = scales
    for entry in range(len(vector)):
        vector[entry] = clip((readings[entry] - centre[entry]) * factor[entry], f32(-1), f32(1))


def batched(space: Any, count: int) -> spaces.Space:
    """As Gymnasium's `batch_space`, but with bounds that take no memory per environment."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict({key: batched(part, count) for key, part in space.items()})
    batch = spaces.Box(space.low.flat[0], space.high.flat[0], (count, *space.shape), space.dtype)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batch, name, np.broadcast_to(getattr(space, name), batch.shape))
    return batch
