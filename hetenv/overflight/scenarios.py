"""Scenarios: when and where a flight starts, on which route and in what wind. A number names each one."""

import bisect
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hetenv import cache
from hetenv.aircraft.fall import FallTable
from hetenv.core.episodes import asked_number
from hetenv.core.wind import WindRange, draw_wind
from hetenv.jit.decorators import hot_kernel
from hetenv.jit.maths import GOLDEN, mix, u64, uniform
from hetenv.overflight.mission import SHORTEST_DISTANCE, Mission
from hetenv.overflight.routes import Route
from hetenv.traffic.cases import CASES
from hetenv.traffic.recording import DT, Frames, Part, Recording
from hetenv.traffic.samples import TrafficError

OPTIONS = ("scenario", "start_time", "start_x", "wind")
_CHECK_EVERY = 10  # frames along a flight at which it must be over observed road
_OFF_ROAD = 100.0  # m outside the observed stretch that a chosen start may lie


class Scenario(NamedTuple):
    """How one flight starts: at which frame and x, m, on which route, and in what mean wind, m/s."""

    number: int
    frame: int
    x: float
    route: int  # index into the route table
    wind_x: float
    wind_y: float


class Starts(NamedTuple):
    """The frames at which a flight can start, each with the x from which it stays over observed road."""

    frame: np.ndarray
    x_from: np.ndarray
    x_to: np.ndarray
    part: np.ndarray
    variants: int  # of the route, per part
    winds: WindRange


@hot_kernel
def draw(starts: Starts, number: int) -> Scenario:
    """Consecutive numbers spread evenly over the start times, by the golden ratio."""
    index = int((u64(number) * GOLDEN >> u64(11)) * 2.0**-53 * len(starts.frame))
    seed = mix(u64(number))
    x = starts.x_from[index] + uniform(seed, 0) * (starts.x_to[index] - starts.x_from[index])
    route = starts.part[index] * starts.variants + int(uniform(seed, 1) * starts.variants)
    wind, bearing = draw_wind(starts.winds, uniform(seed, 2), uniform(seed, 3))
    return Scenario(number, starts.frame[index], x, route, wind * np.cos(bearing), wind * np.sin(bearing))


class Placement:
    """Where a mission fits into a recording, at times when the missions of all its `companions` fit too.

    `start_ranges` is (2, missions, starts): per mission, its own first, the lowest and the highest x to start from.
    """

    def __init__(
        self, recording: Recording, settings: Mission, fall: FallTable, companions: Sequence[Mission] = ()
    ) -> None:
        settings.check_traffic(recording)
        self.recording, self.settings = recording, settings
        self._fall_steps = int(np.ceil(fall.longest / DT)) + 1
        sites = [recording.site_of(part)[0] for part in recording.parts]
        routes = {site: [each.routes_over(recording, site) for each in (settings, *companions)] for site in set(sites)}
        each = [routes[site] for site in sites]
        self._routes, self._variants = [list(itertools.chain(*own)) for own in each], len(each[0][0])
        found = []
        for index, part in enumerate(recording.parts):
            frames, start_ranges = self._start_ranges(part, each[index], fall)
            if recording.simulated and recording.name in CASES:  # the paper's one flight
                frames, start_ranges = frames[:1], np.zeros_like(start_ranges[..., :1])
            fits = (start_ranges[0] <= start_ranges[1]).all(axis=0)
            found.append((frames[fits], start_ranges[..., fits], np.full(fits.sum(), index)))
        frames, self.start_ranges, parts = (np.concatenate(column, axis=-1) for column in zip(*found, strict=True))
        self.starts = self._starts(frames, self.start_ranges[0, 0], self.start_ranges[1, 0], parts)
        if not len(self.starts.frame):
            raise TrafficError(self._why_nothing_fits() + self._what_fits((settings, *companions), fall))

    @functools.cached_property
    def mission_steps(self) -> int:
        """Frames that a flight needs: its deadline and a last fall."""
        return max(route.deadline_steps for variants in self._routes for route in variants) + self._fall_steps

    @property
    def independent_missions(self) -> int:
        """How many flights fit one after another. More scenarios than these overlap in time."""
        count = after = 0
        while (index := np.searchsorted(self.starts.frame, after)) < len(self.starts.frame):
            count, after = count + 1, self.starts.frame[index] + self.mission_steps
        return count

    def _starts(self, frame: Any, x_from: Any, x_to: Any, part: Any) -> Starts:
        frame, x_from, x_to, part = map(cache.frozen, np.broadcast_arrays(frame, x_from, x_to, part))
        return Starts(
            frame, x_from, x_to, part, self._variants, WindRange.of(self.settings.wind, self.settings.max_wind)
        )

    def _frames(self, part: Part, variants: list[Route]) -> list[range]:
        """The runs of frames from which a flight and its last fall end before the next pause."""
        needed = max(route.deadline_steps for route in variants) + self._fall_steps
        return [run[:-needed] for run in part.recorded(self.settings.split) if len(run) > needed]

    def _start_ranges(self, part: Part, missions: list[list[Route]], fall: FallTable) -> tuple[np.ndarray, np.ndarray]:
        runs = self._frames(part, list(itertools.chain(*missions)))
        frames = np.fromiter(itertools.chain(*runs), np.int64)
        if self.settings.scene == "urban":  # its routes lie where they are
            return frames, np.zeros((2, len(missions), len(frames)))
        return frames, np.stack(
            [_start_range(self.recording.truth_frames, frames, own, self.settings, fall) for own in missions], 1
        )

    def _what_fits(self, missions: Sequence[Mission], fall: FallTable) -> str:
        """A sentence that names the longest `distance` that fits, if that setting is the cause."""

        def too_long(distance: int) -> bool:
            shortened = [mission.model_copy(update={"distance": float(distance)}) for mission in missions]
            each = (
                self._start_ranges(part, [m.routes_over(self.recording, part) for m in shortened], fall)[1]
                for part in self.recording.parts
            )
            return not any((ranges[0] <= ranges[1]).all(axis=0).any() for ranges in each)

        asked = [mission.distance for mission in missions if hasattr(mission, "distance") and not mission.waypoints]
        if not asked:
            return ""
        distances = range(SHORTEST_DISTANCE, int(max(asked)) + 1)
        if not (fitting := bisect.bisect_left(distances, True, key=too_long)):
            return " No `distance` is short enough."
        return f" The longest that fits is distance={distances[fitting - 1]}."

    def _why_nothing_fits(self) -> str:
        name, split, needed = self.recording.name, self.settings.split, self.mission_steps * DT
        longest = max((len(run) for part in self.recording.parts for run in part.recorded(split)), default=0) * DT
        if longest <= needed:
            what = name if split == "all" else f"The {split} split of {name}"
            lasts = f"{longest:.1f} s" + " between pauses" * any(part.pauses for part in self.recording.parts)
            return f"{what} is too short for this mission: it lasts {lasts}, and a flight needs {needed:.1f} s."
        frames = self.recording.truth_frames
        stretch = (frames.x_to - frames.x_from)[self.recording.frames(split)].max()
        length = max(np.ptp(route.points[:, 0]) for route in self._routes[0])
        return (
            f"The observed road of {name} is too short for this mission: at most {stretch:.0f} m at a time, for a "
            f"route of {length:.0f} m and the throw of a fall. A moving camera may also outrun the UAV. Shorten the "
            "route, with `distance` or `waypoints`."
        )

    def choose(self, number: int, options: Mapping[str, Any]) -> Scenario:
        """The scenario that reset `options` ask for; what they leave open is as in scenario `number`."""
        number = asked_number(options, OPTIONS, number)
        time, x = _finite(options, "start_time", ()), _finite(options, "start_x", ())
        if x is not None and self.settings.scene == "urban":
            raise ValueError("The option start_x is for roads. Over a scene, give your own route as waypoints.")
        scenario = draw(self.starts if time is None and x is None else self._narrowed(time, x), number)
        if (wind := _finite(options, "wind", (2,))) is not None:
            if np.hypot(*wind) > self.settings.max_wind + 1e-6:
                raise ValueError(
                    f"The option wind is faster than the setting max_wind, {self.settings.max_wind:g} m/s."
                )
            scenario = scenario._replace(wind_x=wind[0], wind_y=wind[1])
        return scenario

    def _narrowed(self, time: float | None, x: float | None) -> Starts:
        starts = self.starts
        if time is None:
            keep = (starts.x_from <= x) & (x <= starts.x_to)
            problem = f"start_x={x:g} m. Flights start from x = {starts.x_from.min():.0f} to {starts.x_to.max():.0f}"
        else:
            frame, part = self._locate(time)
            if x is not None:
                low, high = self.recording.truth_frames.x_from[frame], self.recording.truth_frames.x_to[frame]
                if not low - _OFF_ROAD <= x <= high:
                    raise ValueError(f"start_x={x:g} m is off the observed road, then from {low:.0f} to {high:.0f} m.")
                return self._starts([frame], x, x, part)
            keep, problem = starts.frame == frame, f"start_time={time:g} s"
        if not keep.any():
            raise ValueError(f"No flight stays over observed road from {problem}. Give both options to fly regardless.")
        x_from, x_to = (starts.x_from[keep], starts.x_to[keep]) if x is None else (x, x)
        return self._starts(starts.frame[keep], x_from, x_to, starts.part[keep])

    def _locate(self, time: float) -> tuple[int, int]:
        """The frame and part at `time` seconds into the selected parts, taken one after another."""
        allowed, before = [], 0
        for index, (part, variants) in enumerate(zip(self.recording.parts, self._routes, strict=True)):
            runs, shift = self._frames(part, variants), part.first_frame - before
            if any(round(time / DT) + shift in run for run in runs):
                return round(time / DT) + shift, index
            allowed += [f"{(run[0] - shift) * DT:.1f} to {(run[-1] - shift) * DT:.1f} s" for run in runs]
            before += part.frames
        raise ValueError(
            f"From start_time={time:g} s the {self.settings.split!r} split of the recording is too short for "
            "the mission. "
            f"It can start from {', '.join(allowed[:10])}."
        )

    def start_time(self, frame: int) -> float:
        """The inverse of the option `start_time`."""
        return round(sum(min(max(frame - part.first_frame, 0), part.frames) for part in self.recording.parts) * DT, 1)


def _finite(options: Mapping[str, Any], name: str, shape: tuple[int, ...]) -> Any:
    if options.get(name) is None:
        return None
    value = np.asarray(options[name])
    if value.shape != shape or value.dtype.kind not in "fiu" or not (np.abs(value) < 1e9).all():
        raise ValueError(f"The option {name} must be {'two numbers' if shape else 'a number'}, not {options[name]!r}.")
    return value.astype(float).tolist()


def _start_range(
    frames: Frames, starts: np.ndarray, variants: list[Route], settings: Mission, fall: FallTable
) -> tuple[np.ndarray, np.ndarray]:
    """Per start frame, the x from which a flight at cruise speed and its impacts stay inside the observed stretch."""
    x_from, x_to = np.full(len(starts), -np.inf), np.full(len(starts), np.inf)
    cruise = settings.aircraft.cruise_speed
    for route in variants:
        landed = fall.footprint((0, 0, route.points[:, 2].max()), (cruise, 0, 0))
        fall_time, throw = landed.time, landed.x
        scatter = (settings.max_wind + settings.gust) * fall_time / 2
        flown = np.r_[0, np.cumsum(np.hypot(*np.diff(route.points[:, :2], axis=0).T))]
        last = int(route.direct_time / DT)
        for step in {*range(0, last, _CHECK_EVERY), last}:
            here, soon = np.interp(cruise * step * DT + np.array([0, 1]), flown, route.points[:, 0])
            landing = here + throw * (soon - here if not route.start_speed else 1)
            for x, margin, later in ((here, 0.0, step), (landing, scatter, step + round(fall_time / DT))):
                np.maximum(x_from, frames.x_from[starts + later] - (x - margin), out=x_from)
                np.minimum(x_to, frames.x_to[starts + later] - (x + margin), out=x_to)
    return x_from, x_to
