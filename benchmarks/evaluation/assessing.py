"""Judge a user's own flight."""

import dataclasses
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial import KDTree

from benchmarks.evaluation.same_job import low_hold
from benchmarks.reports.tables import Table
from hetenv.aircraft.fall import CELL, fall_table
from hetenv.jit.decorators import hot_kernel
from hetenv.overflight.mission import MAX_HEIGHT, RoadSettings
from hetenv.risk.harm import HARM_PER_DEATH, TARGETS
from hetenv.risk.mapping import strike_model
from hetenv.risk.strike import StrikeModel, strike
from hetenv.traffic.area import observed_area
from hetenv.traffic.empty import empty_scene
from hetenv.traffic.readers import cells
from hetenv.traffic.readers.containers import check_size
from hetenv.traffic.readers.layouts import FLIGHT
from hetenv.traffic.readers.options import ReadOptions
from hetenv.traffic.readers.tables import open_table
from hetenv.traffic.recording import DT, Part, Recording
from hetenv.traffic.samples import UNREADABLE
from hetenv.urban.missions import Drop, Transit
from hetenv.urban.scene_mission import SceneMission

_LOWEST, _FASTEST, _STEEPEST, _WINDIEST = 1.0, 40.0, 10.0, 15.0  # m and m/s
_STRETCH = 20  # steps in each of the stretches that are ranked
_ROUNDING, _NEGLIGIBLE = 1e-6, 1e-6  # in times and steps; in cost
_LONGEST, _FALL = 4 * 3600.0, 15.0  # s of a flight over a map alone, and of any fall
_ELSEWHERE = 500.0  # m; a track that comes no nearer to the traffic is in other coordinates


class Track(NamedTuple):
    """A flight in the traffic file's own coordinates, in time order."""

    time: np.ndarray  # (rows,): s into the part
    place: np.ndarray  # (rows,): x + iy, m
    height: np.ndarray  # (rows,): above the road, m
    wind: np.ndarray  # (rows,): x + iy, m/s
    part: str | None = None  # the name of the part that it is over


class Assessment(NamedTuple):
    """One row per 0.1 s of the flight, after its start."""

    time: np.ndarray  # s into the recording
    place: np.ndarray  # (steps, 3), in the road's frame
    chance: np.ndarray  # of a strike, if power failed
    deaths: np.ndarray  # expected then
    unobserved: np.ndarray  # whether the UAV is beyond the observed stretch or area
    wind: np.ndarray  # x + iy, in the road's frame
    by_target: np.ndarray  # (2, targets): the whole flight's exposure and harm
    start: np.ndarray  # (3,): where it starts
    carriageways: list[tuple[float, float]]  # right and left edges, the mission's first; none over a scene
    recording: Recording  # cut down to the part that is flown over
    settings: RoadSettings
    nearest: float  # m from the observed road or area at the closest
    model: StrikeModel  # the judge

    @property
    def exposure(self) -> float:
        """The chance of a strike, summed over the flight, s."""
        return float(self.chance.sum() * DT)

    @property
    def cost(self) -> np.ndarray:
        """Per second at each step: the harm or the exposure, whichever the settings judge by."""
        return HARM_PER_DEATH * self.deaths if self.settings.cost == "harm" else self.chance

    @property
    def cost_name(self) -> str:
        """What headings call its sum."""
        return "Harm" if self.settings.cost == "harm" else "Exposure, s"


def read_flight(path: Path) -> Track:
    """Read a table of time, x, y and z, and optionally wind_x, wind_y and part. Without wind columns it is calm."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no flight at {path}.")
    check_size(path.stat().st_size)
    counts: Counter[str] = Counter()
    with cells.named_errors(path):
        rows = cells.parse(open_table(path, ReadOptions(path=str(path)), [FLIGHT]), counts)
    track = rows.select("time", "x", "y", "z").to_numpy().astype(float)
    filled = ~np.isnan(track).all(axis=1)
    track, rows = track[filled], rows.filter(filled)
    if np.isnan(track).any() or counts[UNREADABLE]:
        raise ValueError(
            f"{path.name}: row {np.isnan(track).any(axis=1).argmax() + 1} lacks a number for time, x, y or z."
        )
    track, order = np.unique(track, axis=0, return_index=True)
    if len(track) < 2 or (np.diff(track[:, 0]) <= 0).any():
        raise ValueError(f"{path.name}: a flight needs two or more rows, and one place for each time.")
    wind_x, wind_y = (
        rows[name].fill_null(rows[name].mean() or 0).to_numpy()[order] if name in rows else np.zeros(len(track))
        for name in ("wind_x", "wind_y")
    )
    names = {str(name).removeprefix("'") for name in rows["part"].drop_nulls()} if "part" in rows else set()
    if len(names) > 1:
        raise ValueError(f"{path.name}: a flight is over one part, but its column part names {len(names)}.")
    return Track(
        track[:, 0], track[:, 1] + 1j * track[:, 2], track[:, 3], wind_x + 1j * wind_y, min(names, default=None)
    )


@hot_kernel
def _judge(model: StrikeModel, first: int, flight: Any, moments: np.ndarray, out: tuple[np.ndarray, ...]) -> None:
    (places, velocities, winds), (steps, by_target) = flight, out
    for step in range(len(winds)):
        place, velocity, wind = places[step], velocities[step], (winds[step].real, winds[step].imag)
        state = ((place[0], place[1], place[2]), (velocity[0], velocity[1], velocity[2]), wind)
        fall = strike(model, (0, first + step), state, moments, by_target)
        steps[0, step], steps[1, step] = fall.chance, fall.deaths


def _part_under(track: Track, recording: Recording) -> Recording:
    """The recording, cut down to the one part that the flight is over."""
    if track.part is not None:
        named = tuple(part for part in recording.parts if part.name == track.part)
        recording = dataclasses.replace(recording, parts=named) if named else recording.select(track.part)
    if len(recording.parts) > 1:
        raise ValueError(
            f"Select the part that the flight is over: {', '.join(part.name for part in recording.parts)}."
        )
    return recording


def without_traffic(track: Track) -> tuple[Track, Recording]:
    """A scene in which nobody is tracked, for a flight over a map alone; and the flight, timed from 0."""
    track = track._replace(time=track.time - track.time[0], part=None)
    if track.time[-1] > _LONGEST:
        raise ValueError(f"The flight lasts {track.time[-1]:,.0f} s. Give its time in seconds.")
    return track, empty_scene((track.place[0].real, track.place[0].imag), track.time[-1] + _FALL)


def settings_class(track: Track, recording: Recording) -> type[RoadSettings]:
    """What judges a flight where the user names no mission: over a scene, Drop's if it holds low, else Transit's."""
    part = _part_under(track, recording).parts[0]
    if part.scene == "road":
        return RoadSettings
    return Transit if low_hold(_every_step(track, part)[1]) is None else Drop


def _every_step(track: Track, part: Part) -> tuple[np.ndarray, np.ndarray]:
    """The part's frames that the flight spans, and its places then: (frames, 3) m, in the road's frame."""
    (start, end), heights = track.time[[0, -1]], track.height
    if start < -_ROUNDING or end > part.frames * DT:
        raise ValueError(
            f"The flight lasts from {start:g} to {end:g} s, and the recording from 0 to {part.frames * DT:g} s."
        )
    if heights.min() < 0 or heights.max() > MAX_HEIGHT:
        raise ValueError(
            f"z must be the height above the road, from 0 to {MAX_HEIGHT:g} m, "
            f"but spans {heights.min():g} to {heights.max():g}."
        )
    frames = np.arange(int(np.ceil(start / DT - _ROUNDING)), int(end / DT + _ROUNDING) + 1)
    if len(frames) < 2:
        raise ValueError("The flight is shorter than one step of 0.1 s.")
    points = part.road_frame.to_road(track.place)
    return frames, PchipInterpolator(track.time, np.c_[points.real, points.imag, heights])(frames * DT)


def _beside_area(points: np.ndarray, recording: Recording) -> tuple[np.ndarray, float]:
    """Which `points` of a scene's frame lie outside its observed area, and how near they come to it, in metres."""
    area = observed_area(recording, recording.parts[0])
    outside = ~area.holds(points.real, points.imag)
    if not outside.all() or not area.inside.any():
        return outside, 0.0
    if (nearest := float(KDTree(area.points).query(np.c_[points.real, points.imag])[0].min())) > _ELSEWHERE:
        at = recording.parts[0].road_frame.to_file(np.array([complex(*area.points.mean(axis=0))]))[0]
        raise ValueError(
            f"The flight comes no nearer than {nearest:,.0f} m to {recording.name}, which is around ({at.real:.6g}, "
            f"{at.imag:.6g}). Give x and y in the traffic file's own coordinates, in metres or its degrees."
        )
    return outside, nearest


def _nearest(points: np.ndarray, recording: Recording) -> float:
    """How near `points` of the road's frame come to the road that is ever observed, in metres."""
    part, frames = recording.parts[0], recording.truth_frames
    low, high = frames.x_from[part.span()], frames.x_to[part.span()]
    observed = (low != 0) | (high != 0) if low.any() or high.any() else slice(None)
    x_from, x_to = float(low[observed].min()), float(high[observed].max())
    closest = np.clip(points.real, x_from, x_to) + 1j * np.clip(points.imag, part.right_edge, part.left_edge)
    if (nearest := float(np.abs(points - closest).min())) > _ELSEWHERE:
        middle = 0.5j * (part.right_edge + part.left_edge)
        one, other = (
            f"({end.real:.0f}, {end.imag:.0f})" for end in part.road_frame.to_file(np.array([x_from, x_to]) + middle)
        )
        raise ValueError(
            f"The flight comes no nearer than {nearest:,.0f} m to the road of {recording.name}, which runs from {one} "
            f"to {other}. Give x and y in metres, in the traffic file's own coordinates."
        )
    return nearest


def assess(track: Track, recording: Recording, settings: RoadSettings) -> Assessment:
    """The chance of a strike at each step of a flight, if power failed there. `settings` give the aircraft."""
    recording = _part_under(track, settings.load_traffic(recording))
    part, end, heights = recording.parts[0], track.time[-1], track.height
    frames, places = _every_step(track, part)
    points, at, seen = places[:, 0] + 1j * places[:, 1], part.first_frame + frames, recording.truth_frames
    if isinstance(settings, SceneMission):
        settings.check_traffic(recording)
        unobserved, nearest = _beside_area(points, recording)
    else:
        recording.require_road()
        unobserved = (points.real < seen.x_from[at]) | (points.real > seen.x_to[at])
        nearest = _nearest(points, recording)
    winds = part.road_frame.vectors_to_road(np.interp(frames[1:] * DT, track.time, track.wind), places[1:, 0])
    strongest = float(np.abs(winds).max())
    velocities = np.diff(places, axis=0) / DT
    speed, climb = np.hypot(velocities[:, 0], velocities[:, 1]).max(), np.abs(velocities[:, 2]).max()
    if speed > _FASTEST or climb > _STEEPEST or not strongest <= _WINDIEST:
        limits = f"{_FASTEST:g} m/s, {_STEEPEST:g} m/s up or down, and {_WINDIEST:g} m/s of wind"
        raise ValueError(
            f"The flight reaches {speed:.0f} m/s and climbs at {climb:.0f} m/s; the limits are {limits}. "
            "Check the units."
        )

    uav = settings.aircraft
    uav = uav.model_copy(
        update={"max_speed": max(uav.max_speed, round(speed)), "max_climb": max(uav.max_climb, round(climb))}
    )
    span = (max(min(settings.min_height, heights.min()), _LOWEST), max(settings.max_height, heights.max()))
    fall = fall_table(uav, settings.gust, max(settings.max_wind, round(strongest, 6)), *span)
    if end + fall.footprint(places[-1], velocities[-1], (winds[-1].real, winds[-1].imag)).time > part.frames * DT:
        raise ValueError(
            f"The recording ends at {part.frames * DT:g} s, before a fall from the flight's end would land."
        )
    throw = fall.farthest(strongest)
    low, high = np.floor(places.min(axis=0) - throw).tolist(), np.ceil(places.max(axis=0) + throw).tolist()
    model = strike_model(recording, settings, fall, lambda _: (low[0], high[0], low[1], high[1]))
    steps, by_target = np.empty((2, len(velocities))), np.zeros((2, len(TARGETS)))
    flight = (np.ascontiguousarray(places[1:]), velocities, winds)
    _judge(model, int(at[1]), flight, np.empty(CELL, np.float32), (steps, by_target))
    return Assessment(
        time=frames[1:] * DT,
        place=places[1:],
        chance=steps[0],
        deaths=steps[1],
        unobserved=unobserved[1:],
        wind=winds,
        by_target=by_target,
        start=places[0],
        carriageways=model.ground.bands.carriageways,
        recording=recording,
        settings=settings,
        nearest=nearest,
        model=model,
    )


def worst_stretches(result: Assessment, count: int = 5) -> Table:
    """The `count` stretches of 2 s with the most cost, with places in the traffic file's coordinates."""
    starts = np.arange(0, len(result.time), _STRETCH)
    costs = np.add.reduceat(result.cost, starts) * DT
    frame, rows = result.recording.parts[0].road_frame, []
    axes, digits = (("Longitude", "Latitude"), 6) if frame.on_globe else (("x, m", "y, m"), 1)
    for index in np.argsort(-costs)[: min(count, np.count_nonzero(costs > _NEGLIGIBLE))]:
        steps = slice(starts[index], starts[index] + _STRETCH)
        time, place = result.time[steps], result.place[steps].mean(axis=0)
        in_file = frame.to_file(place[:1] + 1j * place[1:2])[0]
        place[:2] = in_file.real, in_file.imag
        shares = (f"{costs[index]:.4f}", f"{costs[index] / costs.sum():.0%}")
        where = (f"{value:.{own}f}" for value, own in zip(place, (digits, digits, 1), strict=True))
        rows.append([f"{time[0] - DT:.1f} to {time[-1]:.1f}", *where, *shares])
    return Table(["Time, s", *axes, "z, m", result.cost_name, "Share"], rows)
