"""From samples to the arrays of a `Recording`."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from hetenv import cache
from hetenv.traffic import kinematics, road
from hetenv.traffic.kinematics import Grid
from hetenv.traffic.recording import DT, Footprints, Part, Vehicles
from hetenv.traffic.samples import CAR_LENGTH, CAR_WIDTH, SAME_TIME, Samples, TrafficError, into_vehicles
from hetenv.traffic.seen import MAX_ROWS, centre_offset, grid_of, seen_table

MAX_LENGTH, MAX_WIDTH = 60.0, 10.0  # m
_LONGEST_PERIOD = 5.0  # s between samples


def assemble(sources: Iterable[Samples], counts: Counter[str], notes: dict[str, Any]) -> cache.Entry:
    """Build each part and lay them end to end. `counts` gathers what was dropped and repaired."""
    parts: list[Part] = []
    pieces: dict[str, list[np.ndarray]] = {}
    frames = vehicles = seen_rows = truth_rows = 0
    for samples in sources:
        part, arrays = _build_part(into_vehicles(samples, counts), counts, MAX_ROWS - max(frames, seen_rows))
        for table, rows_before in (("seen", seen_rows), ("truth", truth_rows)):
            arrays[table][0] += vehicles  # the ids
            arrays[f"{table}_start"] = arrays[f"{table}_start"][bool(parts) :] + rows_before
        arrays["by_vehicle"] += seen_rows
        parts.append(dataclasses.replace(part, first_frame=frames))
        frames, vehicles = frames + part.frames, vehicles + part.vehicles
        seen_rows, truth_rows = seen_rows + arrays["seen"].shape[1], truth_rows + arrays["truth"].shape[1]
        for name, array in arrays.items():
            pieces.setdefault(name, []).append(array)
    whole = {name: _join(pieces.pop(name)) for name in list(pieces)}
    repairs = {what: count for what, count in counts.items() if count}
    return cache.Entry(whole, {"parts": list(map(dataclasses.asdict, parts)), "notes": {**notes, "repairs": repairs}})


def _join(pieces: list[np.ndarray]) -> np.ndarray:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=-1)


def _build_part(samples: Samples, counts: Counter[str], room: int) -> tuple[Part, dict[str, np.ndarray]]:
    samples.time = samples.time - samples.time.min()
    waits = np.diff(samples.time)[np.diff(samples.id) == 0]
    period = round(float(np.median(waits)), 4) if len(waits) else DT
    if period > _LONGEST_PERIOD:
        raise TrafficError(
            f"A vehicle's samples are {period:g} s apart, and at most {_LONGEST_PERIOD:g} s can be resampled. "
            "If the times are not in seconds, state their unit, as units={'time': 'ms'}."
        )
    counts["short gaps in tracks, bridged"] += int(
        ((waits > 1.5 * period) & (waits <= kinematics.LONGEST_BRIDGE)).sum()
    )
    counts["long gaps in tracks, left open"] += int((waits > max(1.5 * period, kinematics.LONGEST_BRIDGE)).sum())
    frames = int((samples.time.max() + SAME_TIME) / DT) + 1

    samples.length = _size(samples.length, CAR_LENGTH, MAX_LENGTH, len(samples.id))
    samples.width = _size(samples.width, CAR_WIDTH, MAX_WIDTH, len(samples.id))
    edges = samples.road[2:] if samples.road else road.edges(samples.y, samples.width)
    usual = road.usual_direction(samples)

    arrays = _truth(samples, grid_of(samples, period, frames, True, room), frames, centre_offset(samples, usual))
    arrays |= seen_table(samples, period, frames, usual)
    truth, vehicles = Footprints(*arrays["truth"]), int(samples.id.max()) + 1
    arrays["seen_stretch"] = road.seen_stretch(samples, Vehicles(*arrays["seen"]).x, arrays["seen_start"])
    arrays["truth_stretch"] = road.observed_stretch(samples, truth.x, arrays["truth_start"], vehicles)
    arrays["stated_styles"] = np.zeros(0 if samples.style is None else vehicles, np.float32)
    if samples.style is not None:
        arrays["stated_styles"][samples.id] = samples.style

    area = float(np.diff(arrays["truth_stretch"], axis=0).sum(dtype=float)) * (edges[1] - edges[0])
    speeds = np.abs(np.diff(samples.x)[np.diff(samples.id) == 0]) / waits
    part = Part(
        name=samples.name,
        first_frame=0,
        frames=frames,
        right_edge=float(edges[0]),
        left_edge=float(edges[1]),
        rows=len(samples.id),
        vehicles=vehicles,
        mean_speed=float(speeds.mean()) if len(speeds) else 0.0,
        mean_count=len(truth.x) / frames,
        cover=min(float((truth.length * truth.width).sum(dtype=float)) / max(area, 1.0), 1.0),
        mean_length=float(samples.length.mean(dtype=float)),
        mean_width=float(samples.width.mean(dtype=float)),
        longest=float(samples.length.max()),
        sample_period=period,
    )
    return part, arrays


def _size(given: np.ndarray | None, default: float, largest: float, rows: int) -> np.ndarray:
    if given is None:
        return np.full(rows, default, np.float32)
    return np.where(given > 0, np.minimum(given, largest), default).astype(np.float32)


def _truth(samples: Samples, grid: Grid, frames: int, to_centre: np.ndarray) -> dict[str, np.ndarray]:
    following = np.minimum(grid.sample + 1, len(samples.id) - 1)
    share = grid.since / np.maximum(samples.time[following] - samples.time[grid.sample], SAME_TIME)

    def between(values: np.ndarray) -> np.ndarray:
        return np.asarray(values[grid.sample] + share * (values[following] - values[grid.sample]), float)

    track, x, y = samples.id[grid.sample], between(samples.x + to_centre), between(samples.y)
    columns = Footprints(
        id=track,
        x=x,
        y=y,
        vx=kinematics.central_rate(track, grid.frame, x),
        vy=kinematics.central_rate(track, grid.frame, y),
        length=samples.length[grid.sample],  # type: ignore[index]
        width=samples.width[grid.sample],  # type: ignore[index]
    )
    order, start = kinematics.by_frame(grid.frame, x.astype(np.float32), frames)
    return {"truth": np.stack([column[order] for column in columns], dtype=np.float32), "truth_start": start}
