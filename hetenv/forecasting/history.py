"""What a forecaster is given: the last 3 s of the road users in view."""

import functools
from typing import Any

import numpy as np

from hetenv import cache
from hetenv.jit.decorators import kernel
from hetenv.jit.maths import first_at_least
from hetenv.traffic.car_following import DEFAULT_STYLE
from hetenv.traffic.recording import DT, Detections, Part, Recording, Vehicles
from hetenv.traffic.samples import SAME_TIME

STEPS = 31  # of a history: 3 s at 10 Hz, and the present
EVERYWHERE = (-np.inf, np.inf)
_FRAME_BITS = 32  # a key holds a road user's id above the frame
_ID, _X = (Vehicles._fields.index(name) for name in ("id", "x"))


class History:
    """The past of some road users, in metres and the frame of their recording. All arrays end in the axis of the users.

    Get one from `env.unwrapped.history(observation)`, or as the first argument of your forecaster.

    Attributes:
        vehicles: What the tracking filter makes of each one's past: its present `x`, `y`, `vx`, `vy` and more.
        style: (users,): each one's driving style, 0 conservative, 1 standard or 2 aggressive.
        frame: The number of the present 0.1 s step in the recording.
    """

    def __init__(
        self,
        vehicles: Vehicles,
        style: np.ndarray,
        tracks: "Tracks | None" = None,
        frame: int = 0,
        stretch: tuple[float, float] = EVERYWHERE,
    ) -> None:
        self.vehicles, self.style, self.frame, self._tracks, self._stretch = vehicles, style, frame, tracks, stretch

    def __len__(self) -> int:
        return len(self.style)

    @property
    def frame_start(self) -> np.ndarray:
        """The first user of each frame, and the end of the last."""
        return np.array([0, len(self)])

    @property
    def tracks(self) -> "Tracks":
        """What it was cut from. That holds the future too, so it is not for forecasters to read."""
        if self._tracks is None:
            raise ValueError("This forecaster needs the road users' past: build its planner with planners.make.")
        return self._tracks

    @functools.cached_property
    def part(self) -> Part | None:
        """The part of the recording that it is from, if that is known."""
        frames = np.ravel(self.frame)
        return self._tracks.part_at(int(frames[0])) if self._tracks and len(frames) else None

    @property
    def scene(self) -> str:
        """`road`, where traffic follows x, or `urban`."""
        return self.part.scene if self.part else "road"

    @functools.cached_property
    def _positions(self) -> np.ndarray:
        return self.tracks.positions(self.vehicles.id, self.frame)

    @property
    def x(self) -> np.ndarray:
        """(31, users) float32: the detected centres over the last 3 s at 10 Hz, the present last; NaN where unseen.

        The present is never NaN. Between the samples of a slower source, the latest moves on at the tracked velocity.
        """
        return self._positions[0]

    @property
    def y(self) -> np.ndarray:
        """The same for y."""
        return self._positions[1]

    @property
    def id(self) -> np.ndarray:
        """(users,) int64: a number that each road user keeps."""
        return self.vehicles.id.astype(np.int64)

    @property
    def kind(self) -> np.ndarray:
        """(users,) int64: 0 car, 1 truck, 2 bus, 3 motorcycle, 4 bicycle, 5 pedestrian."""
        return self.tracks.recording.kinds[self.id].astype(np.int64)

    @property
    def length(self) -> np.ndarray:
        """(users,) float32, m."""
        return self.vehicles.length.copy()

    @property
    def width(self) -> np.ndarray:
        """(users,) float32, m."""
        return self.vehicles.width.copy()

    def earlier(self, steps: int) -> "History | None":
        """The history of the same stretch of road `steps` of 0.1 s ago; None if its recording had not begun."""
        if steps < 0:
            raise ValueError(f"A history holds only the past, so steps must be at least 0, not {steps}.")
        spans = (part.span() for part in self.tracks.recording.parts)
        begun = any(self.frame in span and self.frame - steps in span for span in spans)
        return self.tracks.at(self.frame - steps, self._stretch) if begun else None


class Histories(History):
    """Whole frames of one site side by side, which built-in forecasters take in one call. `frame` is one per user."""

    def __init__(self, tracks: "Tracks", frames: np.ndarray) -> None:
        index = tracks.recording.seen_frames
        rows, self._counts = index.rows(frames), index.start[frames + 1] - index.start[frames]
        super().__init__(tracks.vehicles(rows), tracks.style[rows], tracks, np.repeat(frames, self._counts))  # type: ignore[arg-type]

    @property
    def frame_start(self) -> np.ndarray:
        """The first user of each frame, and the end of the last."""
        return np.r_[0, np.cumsum(self._counts)]


class Tracks:
    """Cuts histories out of a recording, as its sensors gave it.

    `style` is one per row of `Recording.seen`; None: all are standard. Unless `cached`, its index of the tracks
    stays off the disk.
    """

    def __init__(self, recording: Recording, style: np.ndarray | None = None, cached: bool = True) -> None:
        self.recording, self._cached = recording, cached
        self.style = np.broadcast_to(np.float32(DEFAULT_STYLE), len(recording.by_vehicle)) if style is None else style

    def __deepcopy__(self, memo: Any) -> "Tracks":
        return self

    @functools.cached_property
    def _detected(self) -> dict[str, np.ndarray]:
        if not self._cached:
            return _detected(self.recording)
        key = cache.digest(cache.code_digest(__name__), self.recording.key)
        return cache.fetch(key, lambda: cache.Entry(_detected(self.recording))).arrays

    @functools.cached_property
    def detections(self) -> Detections:
        """Those of the recording."""
        return self.recording.detections

    def part_at(self, frame: int) -> Part | None:
        """The part that holds `frame`, if it is selected."""
        return next((part for part in self.recording.parts if 0 <= frame - part.first_frame < part.frames), None)

    def vehicles(self, rows: np.ndarray | slice) -> Vehicles:
        """A copy of these rows of `Recording.seen`."""
        return Vehicles(*np.array(self.recording.arrays["seen"][:, rows], order="C"))

    def rows(self, ids: np.ndarray, frame: int | np.ndarray) -> np.ndarray:
        """The rows of `Recording.seen` of these road users, in a frame in which they are seen."""
        return np.asarray(self._detected["row"][self._places(ids, frame)])

    def samples(self, ids: np.ndarray, frame: int | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the same, the index of each one's latest sample in `detections`, and that sample's age in s."""
        places = self._places(ids, frame)
        return np.asarray(self._detected["sample"][places]), np.asarray(self._detected["since"][places])

    def earlier(self, ids: np.ndarray, frame: int | np.ndarray, lags: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
        """(1 + names, users, lags) float32: the age in s, and these fields of `Vehicles`, so many steps before `frame`.

        Where a road user was not seen then, they are those of the next frame in which it was.
        """
        columns = np.array([Vehicles._fields.index(name) for name in names])
        index = (self._detected["key"], self._detected["row"], self._places(ids, frame))
        return _earlier(self.recording.arrays["seen"], columns, *index, lags)

    def _places(self, ids: np.ndarray, frame: int | np.ndarray) -> np.ndarray:
        return np.asarray(np.searchsorted(self._detected["key"], _keys(ids, frame)))

    def positions(self, ids: np.ndarray, frame: int | np.ndarray) -> np.ndarray:
        """(2, STEPS, users) float32: x and y of these road users up to `frame`, m; NaN where unseen."""
        places = np.maximum(self._places(ids, frame) - np.arange(STEPS)[:, None], 0)
        age = _keys(ids, frame) - self._detected["key"][places]
        back, user = np.nonzero(age < np.minimum(STEPS, frame + 1))
        positions = np.full((2, STEPS, len(ids)), np.nan, np.float32)
        positions[:, STEPS - 1 - age[back, user], user] = self._detected["position"][:, places[back, user]]
        return positions

    def at(self, frame: int, stretch: tuple[float, float] = EVERYWHERE) -> History:
        """The history of all road users whose x lies within `stretch` in this frame."""
        start, stop = self.recording.seen_frames.start[frame : frame + 2]
        rows = slice(*(start + np.searchsorted(self.recording.arrays["seen"][_X, start:stop], stretch)))
        return History(self.vehicles(rows), self.style[rows].copy(), self, int(frame), stretch)

    def observed(self, ids: np.ndarray, x: np.ndarray, frame: int, stretch: tuple[float, float]) -> History:
        """The history of the road users that an observation shows, with these `ids` and `x`, if it is of `frame`."""
        start, stop = self.recording.seen_frames.start[frame : frame + 2]
        present = self.recording.arrays["seen"][_ID, start:stop]
        order = np.argsort(present)
        places = np.searchsorted(present, ids, sorter=order)
        rows = start + order[places[places < len(order)]]
        vehicles = self.vehicles(rows)
        if not (np.array_equal(vehicles.id, ids) and np.array_equal(vehicles.x, x)):
            raise ValueError(
                "An environment gives the history only of its present observation, and this one is older, changed, "
                "or from another environment. Build a planner for the environment that it flies in."
            )
        return History(vehicles, self.style[rows].copy(), self, int(frame), stretch)


@kernel
def _earlier(
    seen: np.ndarray, columns: np.ndarray, keys: np.ndarray, rows: np.ndarray, places: np.ndarray, lags: np.ndarray
) -> np.ndarray:
    out = np.empty((1 + len(columns), len(places), len(lags)), np.float32)
    for user, now in enumerate(places):
        place = now
        for lag in range(len(lags)):
            guess, wanted = max(now - lags[lag], 0), keys[now] - lags[lag]
            place = guess if keys[guess] >= wanted else first_at_least(keys, guess, place + 1, wanted)
            out[0, user, lag] = (keys[now] - keys[place]) * DT
            for column in range(len(columns)):
                out[1 + column, user, lag] = seen[columns[column], rows[place]]
    return out


def _keys(ids: np.ndarray, frame: int | np.ndarray) -> np.ndarray:
    return np.asarray((ids.astype(np.int64) << _FRAME_BITS) + frame)


def _detected(recording: Recording) -> dict[str, np.ndarray]:
    """The rows of `seen` by ascending key, each with its latest detection, moved on to the row's time."""
    rows, given, seen = recording.by_vehicle, recording.detections, recording.seen
    sample = given.of_rows()
    first_shown = np.ceil((given.time - SAME_TIME) / DT) - (np.cumsum(given.shown, dtype=np.int64) - given.shown)
    since = (first_shown[sample] + np.arange(len(rows))) * DT - given.time[sample]
    since[since < SAME_TIME] = 0
    position = [given.x[sample] + seen.vx[rows] * since, given.y[sample] + seen.vy[rows] * since]
    key = _keys(seen.id[rows], recording.seen_frames.of_rows()[rows])
    order = np.argsort(key, kind="stable")
    columns = {"key": key, "row": rows, "sample": sample, "since": since.astype(np.float32)}
    return {name: array[..., order] for name, array in (columns | {"position": np.array(position, np.float32)}).items()}
