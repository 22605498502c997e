"""From samples to the arrays of a `Recording`."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from hetenv import cache
from hetenv.traffic import kinematics, road, scene_motion, stretch
from hetenv.traffic.centreline import onto_road
from hetenv.traffic.completeness import recorded_share
from hetenv.traffic.flow import Flow, flow_of
from hetenv.traffic.kinds import CAR, PEDESTRIAN, SIZES, kinds_by_size, kinds_in_scene
from hetenv.traffic.kinematics import Grid
from hetenv.traffic.pauses import find_pauses, find_scene_pauses
from hetenv.traffic.recording import DT, Carriageway, Footprints, Frames, Part, Vehicles
from hetenv.traffic.road_frame import RoadFrame
from hetenv.traffic.samples import (
    LONGEST_BRIDGE,
    SAME_TIME,
    Samples,
    TrafficError,
    in_order,
    into_vehicles,
)
from hetenv.traffic.seen import MAX_ROWS, centre_offset, grid_of, seen_table
from hetenv.traffic.strays import without_strays

MAX_LENGTH, MAX_WIDTH = 60.0, 10.0  # m
_ALONG_ROAD = np.radians(35)  # on a road, less is a change of lane, in which a box hardly turns
_WALKING = 2.5  # m/s that hardly a pedestrian keeps up
_LONGEST_PERIOD = 5.0  # s between samples


def assemble(sources: Iterable[Samples], counts: Counter[str], notes: dict[str, Any]) -> cache.Entry:
    """Build each part and lay them end to end. `counts` gathers what was dropped and repaired."""
    parts: list[Part] = []
    pieces: dict[str, list[np.ndarray]] = {}
    frames = vehicles = seen_rows = truth_rows = 0
    for samples in sources:
        part, arrays = _build_part(samples, counts, MAX_ROWS - max(frames, seen_rows))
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
    road_frame, not_a_road = RoadFrame(), ""
    if samples.road:
        samples = in_order(samples, counts)
    else:
        samples = in_order(samples, counts) if samples.exact else without_strays(samples, counts)
        samples, road_frame, not_a_road = onto_road(samples, counts)
    samples.time = samples.time - samples.time.min()
    waits = np.diff(samples.time)[np.diff(samples.id) == 0]
    period = _sample_period(waits)
    if period > _LONGEST_PERIOD:
        raise TrafficError(
            f"A vehicle's samples are {period:g} s apart, and at most {_LONGEST_PERIOD:g} s can be resampled. "
            "If the times are not in seconds, state their unit, as units={'time': 'ms'}."
        )
    flow = None if samples.urban else flow_of(samples)
    pauses = np.empty((0, 2))
    if not (samples.road or samples.exact):
        pauses = find_scene_pauses(samples, period) if flow is None else find_pauses(samples, flow, period)
    counts["pauses in the recording, which no flight spans"] += len(pauses)
    samples = into_vehicles(samples, pauses, counts)
    waits = np.diff(samples.time)[np.diff(samples.id) == 0]
    counts["short gaps in tracks, bridged"] += int(((waits > 1.5 * period) & (waits <= LONGEST_BRIDGE)).sum())
    counts["long gaps in tracks, left open"] += int((waits > max(1.5 * period, LONGEST_BRIDGE)).sum())
    frames = int((samples.time.max() + SAME_TIME) / DT) + 1

    _complete_kinds_and_sizes(samples, counts)
    assert samples.length is not None and samples.width is not None
    grid = grid_of(samples, period, frames, True, room)
    carriageways: tuple[Carriageway, ...]
    if flow is None:
        carriageways, edges = (), road.edges(samples.y, samples.width)
        arrays = _scene_arrays(samples, grid, period, frames)
    else:
        carriageways = samples.road[2] if samples.road else road.carriageways(samples, flow)
        edges, usual = (carriageways[0].right_edge, carriageways[-1].left_edge), road.usual_direction(samples)
        arrays = _road_truth(samples, grid, frames, usual) | seen_table(samples, period, frames, usual)
    vehicles = int(samples.id.max()) + 1
    arrays["kinds"] = np.empty(vehicles, np.int8)
    arrays["kinds"][samples.id] = samples.kind
    arrays["heights"] = SIZES[arrays["kinds"], 2]
    for name, style in (("stated_styles", samples.style), ("simulated_styles", samples.simulated_style)):
        arrays[name] = np.zeros(0 if style is None else vehicles, np.float32)
        if style is not None:
            arrays[name][samples.id] = style

    speeds = np.hypot(np.diff(samples.x), np.diff(samples.y) * bool(not_a_road))[np.diff(samples.id) == 0] / waits
    part = Part(
        name=samples.name,
        first_frame=0,
        frames=frames,
        right_edge=float(edges[0]),
        left_edge=float(edges[1]),
        rows=len(samples.id),
        vehicles=vehicles,
        mean_speed=float(speeds.mean()) if len(speeds) else 0.0,
        mean_count=0.0,
        cover=0.0,
        mean_length=float(samples.length.mean(dtype=float)),
        mean_width=float(samples.width.mean(dtype=float)),
        longest=float(samples.length.max()),
        sample_period=period,
        carriageways=carriageways,
        not_a_road=not_a_road,
        road_frame=road_frame,
        pauses=_frames_between(pauses, frames),
        moving_camera=samples.moving_camera,
        split=samples.split,
    )
    return _with_stretches(part, arrays, samples, flow), arrays


def _frames_between(pauses: np.ndarray, frames: int) -> tuple[tuple[int, int], ...]:
    first, stop = np.floor((pauses[:, 0] + SAME_TIME) / DT) + 1, np.ceil((pauses[:, 1] - SAME_TIME) / DT)
    return tuple((int(a), int(b)) for a, b in np.clip([first, stop], 0, frames).T)


def _with_stretches(part: Part, arrays: dict[str, np.ndarray], samples: Samples, flow: Flow | None) -> Part:
    """Add the observed stretches to `arrays`, and to `part` what follows from them."""
    seen, truth = Vehicles(*arrays["seen"]), Footprints(*arrays["truth"])
    road_area = stretch.RoadArea.of(samples, flow, part)
    arrays["seen_stretch"] = stretch.seen_stretch(samples, road_area, seen, arrays["seen_start"])
    arrays["truth_stretch"] = stretch.observed_stretch(samples, road_area, truth, arrays["truth_start"], part)
    frames = Frames(arrays["truth_start"], *arrays["truth_stretch"])
    paused = np.zeros(len(truth.x), bool)
    for first, stop in part.pauses:
        paused[frames.start[first] : frames.start[stop]] = True
    on_verge = road_area.idle[truth.id.astype(np.int32)] & ((truth.y < part.right_edge) | (truth.y > part.left_edge))
    covered = float((truth.length * truth.width)[road_area.on_road(truth) & ~paused & ~on_verge].sum(dtype=float))
    area = float((frames.x_to - frames.x_from).sum(dtype=float)) * (part.left_edge - part.right_edge)
    has_spacings = samples.spacing is not None and not samples.urban
    return dataclasses.replace(
        part,
        mean_count=int((~paused).sum()) / max(part.recorded_frames, 1),
        cover=min(covered / max(area, 1.0), 1.0),
        recorded_share=recorded_share(seen, arrays["seen_start"], truth, frames) if has_spacings else None,
    )


def _complete_kinds_and_sizes(samples: Samples, counts: Counter[str]) -> None:
    """Each follows from the other where the source has only one. In a scene with neither, the speeds may tell."""
    if samples.urban and samples.kind is None and samples.length is None and samples.width is None:
        first = np.flatnonzero(samples.firsts)
        step = np.abs(np.diff(samples.x + 1j * samples.y, prepend=0)) * ~samples.firsts
        lasted = np.maximum.reduceat(samples.time, first) - samples.time[first]
        if np.mean(np.add.reduceat(step, first) > _WALKING * lasted) < 0.05:
            counts["rows without a kind, taken as pedestrians by their speed"] += len(samples.id)
            samples.kind = np.full(len(samples.id), PEDESTRIAN, np.int8)
    usual = np.broadcast_to(SIZES[CAR if samples.kind is None else samples.kind], (len(samples.id), 3))
    samples.length = _size(samples.length, usual[:, 0], MAX_LENGTH)
    samples.width = _size(samples.width, usual[:, 1], MAX_WIDTH)
    if samples.kind is None:
        samples.kind = (kinds_in_scene if samples.urban else kinds_by_size)(samples.length, samples.width)


def _size(given: np.ndarray | None, usual: np.ndarray, largest: float) -> np.ndarray:
    return (usual if given is None else np.where(given > 0, np.minimum(given, largest), usual)).astype(np.float32)


def _between(samples: Samples, grid: Grid, *columns: np.ndarray) -> list[np.ndarray]:
    """Columns of the samples, interpolated to the rows of `grid`."""
    following = np.minimum(grid.sample + 1, len(samples.id) - 1)
    share = grid.since / np.maximum(samples.time[following] - samples.time[grid.sample], SAME_TIME)
    return [values[grid.sample] + share * (values[following] - values[grid.sample]) for values in columns]


def _road_truth(samples: Samples, grid: Grid, frames: int, usual: np.ndarray) -> dict[str, np.ndarray]:
    x, y = _between(samples, grid, samples.x + centre_offset(samples, usual), samples.y)
    along_road = np.pi / 2 if samples.road else _ALONG_ROAD
    heading = kinematics.headings(samples.id[grid.sample], x, y, usual[grid.sample], along_road)
    return _truth(samples, grid, frames, x, y, heading)


def _sample_period(waits: np.ndarray) -> float:
    """The usual wait between samples, s. Times that were rounded to milliseconds are right only on average."""
    if not len(waits):
        return DT
    usual = np.median(waits)
    near = waits[np.abs(waits - usual) < 1.5 * SAME_TIME]
    return round(float(near.mean() if len(near) else usual), 4)


def _scene_arrays(samples: Samples, grid: Grid, period: float, frames: int) -> dict[str, np.ndarray]:
    stated = scene_motion.stated_headings(samples)
    if samples.x_is_front and stated.all():  # then the centre itself can be followed
        centre = samples.x + 1j * samples.y + scene_motion.to_centres(samples, stated)
        samples = dataclasses.replace(samples, x=centre.real, y=centre.imag, x_is_front=False)
    motion = scene_motion.follow(samples)
    heading = scene_motion.true_headings(samples, motion)
    centre = samples.x + 1j * samples.y + scene_motion.to_centres(samples, heading)
    x, y, heading = _between(samples, grid, centre.real, centre.imag, heading)
    truth = _truth(samples, grid, frames, x, y, np.angle(heading))
    return truth | scene_motion.seen_table(samples, motion, period, frames)


def _truth(
    samples: Samples, grid: Grid, frames: int, x: np.ndarray, y: np.ndarray, heading: np.ndarray
) -> dict[str, np.ndarray]:
    track = samples.id[grid.sample]
    columns = Footprints(
        id=track,
        x=x,
        y=y,
        vx=kinematics.central_rate(track, grid.frame, x),
        vy=kinematics.central_rate(track, grid.frame, y),
        length=samples.length[grid.sample],  # type: ignore[index]
        width=samples.width[grid.sample],  # type: ignore[index]
        heading=heading,
    )
    order, start = kinematics.by_frame(grid.frame, x.astype(np.float32), frames)
    return {"truth": np.stack([column[order] for column in columns], dtype=np.float32), "truth_start": start}
