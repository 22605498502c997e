"""The immutable form of all traffic, recorded or simulated.

A recording holds its vehicles twice, both ordered by frame and then by x. `truth` is where they really were, filled in
between samples; flights are scored on it. `seen` uses only samples up to each frame; it is all that agents get.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from hetenv import cache
from hetenv.settings import unknown
from hetenv.traffic.road_frame import RoadFrame

DT = 0.1  # s between frames
TRAIN_SHARE, FIT_SHARE = 0.7, 0.56
SPLIT_GAP = 10.0  # s between the end of `train` and the start of `test`
MAX_SPEED = 70.0  # m/s; a faster move is a fault in the data
NO_LEADER = 150.0  # the spacing of a vehicle with none nearer ahead, m
JITTER_PER_NOISE = 200.0  # 1/s²: the mean size of the second differences that noise causes at 10 Hz
_NEARLY_ALL = 0.75  # of the stated leaders, which a complete file holds
Split = Literal["all", "train", "test", "fit", "validation"]  # the last two divide `train`
Selection = str | int | list[str | int] | tuple[str | int, ...] | None


class TrafficError(ValueError):
    """Traffic that cannot be used. The message names the cause and the remedy."""


class Vehicles(NamedTuple):
    """What is known of vehicles from their past: float32 columns, in SI units and the road's frame.

    In an urban scene nobody has a leader, and speeds and accelerations are along each one's own path.
    """

    id: np.ndarray
    x: np.ndarray  # of the centre
    y: np.ndarray
    vx: np.ndarray
    vy: np.ndarray
    length: np.ndarray
    width: np.ndarray
    direction: np.ndarray  # +1 towards +x, or −1
    spacing: np.ndarray  # front to front
    leader_speed: np.ndarray  # in this vehicle's direction, as is everything below
    leader: np.ndarray  # the leader's row less this one's; 0 if it is not among the rows
    acceleration: np.ndarray  # over the last half second
    acceleration_now: np.ndarray  # over the last sample
    speed_1s: np.ndarray  # mean over the last second
    speed_4s: np.ndarray
    usual_spacing: np.ndarray  # means that fade with the past
    usual_leader_speed: np.ndarray
    jitter: np.ndarray  # of the acceleration, plus JITTER_PER_NOISE × the positions' noise
    road_speed_near: np.ndarray  # of those who lately drove 20–60 m ahead of here
    road_speed_far: np.ndarray  # and 60–140 m ahead


class Detections(NamedTuple):
    """The samples from which `seen` was filtered, in the order of `Recording.by_vehicle`."""

    time: np.ndarray  # float64, s since the part began
    x: np.ndarray  # float32, of the centre, m
    y: np.ndarray
    first: np.ndarray  # bool: a vehicle's first sample
    shown: np.ndarray  # int16: the number of rows of `seen` in which it is the vehicle's latest sample

    def of_rows(self) -> np.ndarray:
        """The latest sample of each row of `Recording.by_vehicle`."""
        return np.repeat(np.arange(len(self.shown), dtype=np.int32), self.shown)


class Footprints(NamedTuple):
    """Where vehicles really were: float32 columns."""

    id: np.ndarray
    x: np.ndarray
    y: np.ndarray
    vx: np.ndarray
    vy: np.ndarray
    length: np.ndarray
    width: np.ndarray
    heading: np.ndarray  # of its box's long axis, from +x and anticlockwise, rad


class Frames(NamedTuple):
    """Which rows and which stretch of road belong to each frame."""

    start: np.ndarray  # (frames + 1,) int64: frame f holds rows start[f]:start[f + 1]
    x_from: np.ndarray  # (frames,) float32, m
    x_to: np.ndarray

    def of_rows(self) -> np.ndarray:
        """The frame of every row."""
        return np.repeat(np.arange(len(self.x_from), dtype=np.int32), np.diff(self.start))

    def rows(self, frames: np.ndarray) -> np.ndarray:
        """All rows of the given frames, in their order."""
        counts = self.start[frames + 1] - self.start[frames]
        return np.repeat(self.start[frames] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())


class Carriageway(NamedTuple):
    """A band of traffic that flows one way."""

    right_edge: float  # the lower y, m
    left_edge: float
    direction: int  # +1 towards +x, or −1


@dataclasses.dataclass(frozen=True)
class Part:
    """One site, period or run. Parts lie end to end on the frame axis and no flight spans two."""

    name: str
    first_frame: int
    frames: int
    right_edge: float  # y of the edges that enclose all carriageways, m
    left_edge: float
    rows: int  # samples kept from the source
    vehicles: int
    mean_speed: float  # m/s
    mean_count: float  # vehicles per frame
    cover: float  # share of the observed carriageway under vehicles
    mean_length: float  # m
    mean_width: float
    longest: float
    sample_period: float  # s, in the source
    carriageways: tuple[Carriageway, ...] = ()  # from right to left; none if this is not one road
    not_a_road: str = ""  # why road missions cannot be flown here, if so
    road_frame: RoadFrame = dataclasses.field(default_factory=RoadFrame)  # from and to the file's coordinates
    pauses: tuple[tuple[int, int], ...] = ()  # from and to which frame, after the first, nothing was recorded
    recorded_share: float | None = None  # of the road's vehicles, estimated from the file's spacings if it has any
    moving_camera: bool = False
    split: str = ""  # "train" or "test" if it belongs whole to one: such parts are independent draws of one site

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Part":
        """The inverse of `dataclasses.asdict`, also after a passage through JSON."""
        frame: dict[str, Any] = {
            name: tuple(v) if isinstance(v, list) else v for name, v in fields["road_frame"].items()
        }
        nested: dict[str, Any] = {
            "carriageways": tuple(Carriageway(*band) for band in fields["carriageways"]),
            "road_frame": RoadFrame(**frame),
            "pauses": tuple(map(tuple, fields["pauses"])),
        }
        return cls(**fields | nested)

    @property
    def scene(self) -> str:
        """`road`, or `urban` for all that is not one road."""
        return "urban" if self.not_a_road else "road"

    @property
    def recorded_frames(self) -> int:
        """How many frames lie outside the pauses."""
        return self.frames - sum(stop - start for start, stop in self.pauses)

    def span(self, split: Split = "all") -> range:
        """The frames of a split, with any pauses among them. Splits divide the time that was recorded."""
        first, last = self.first_frame, self.first_frame + self.frames
        border, inner, gap = self._frame_at(TRAIN_SHARE), self._frame_at(FIT_SHARE), round(SPLIT_GAP / DT)
        if self.split:
            border = last if self.split == "train" else first - gap
            inner = self._frame_at(FIT_SHARE / TRAIN_SHARE) if self.split == "train" else border
        spans = {"all": (first, last), "train": (first, border), "test": (border + gap, last)}
        spans |= {"fit": (first, inner), "validation": (inner + gap, border)}
        if split not in spans:
            raise ValueError(unknown("split", split, spans))
        start, stop = spans[split]
        return range(start, max(start, stop))

    def recorded(self, split: Split = "all") -> list[range]:
        """The runs of frames between the pauses of a split."""
        span = self.span(split)
        ends = [self.first_frame + frame for pause in ((0,), *self.pauses, (self.frames,)) for frame in pause]
        runs = (range(max(a, span.start), min(b, span.stop)) for a, b in zip(ends[::2], ends[1::2], strict=True))
        return [run for run in runs if run]

    def _frame_at(self, share: float) -> int:
        frame = int(share * self.recorded_frames)
        for start, stop in self.pauses:
            frame += (stop - start) * (start <= frame)
        return self.first_frame + frame

    def answers_to(self, wanted: str | int) -> bool:
        """Whether `wanted` is this part's name, or one level of `site/period`, in any letter case."""
        name, wanted = self.name.lower(), str(wanted).strip().lower()
        return wanted == name or wanted in name.split("/")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Traffic at 10 Hz; get one from `hetenv.load_traffic`. Copies and processes share its read-only arrays."""

    name: str
    simulated: bool
    checksum: str  # of the source and the way it was read
    key: str  # of its arrays: the checksum and the code that built them
    parts: tuple[Part, ...]
    notes: dict[str, Any]  # what was read, dropped and repaired
    arrays: dict[str, np.ndarray]
    reload: Callable[[], "Recording"] | None = None  # lets a pickle name the source and not carry the arrays
    simulation: Any = None  # the `SimulatedTraffic` that made it, if one did

    @property
    def label(self) -> str:
        """The name for reports and pictures, which says if the traffic is simulated."""
        return f"{self.name} (simulated)" if self.simulated else self.name

    @property
    def seen(self) -> Vehicles:
        """What agents may know: one row per vehicle and frame, from samples up to that frame alone."""
        return Vehicles(*self.arrays["seen"])

    @property
    def seen_frames(self) -> Frames:
        """Each frame's rows of `seen`, and the stretch of road that is known by then to be observed."""
        return Frames(self.arrays["seen_start"], *self.arrays["seen_stretch"])

    @property
    def seen_headings(self) -> np.ndarray:
        """Per row of `seen`, the way it is known to point, float32, rad anticlockwise from +x; 0 while unknown."""
        return self.arrays["seen_heading"]

    @property
    def detections(self) -> Detections:
        """The unfiltered samples behind `seen`."""
        return Detections(*(self.arrays[f"detection_{name}"] for name in Detections._fields))

    @property
    def truth(self) -> Footprints:
        """Where vehicles really were: one row per vehicle and frame, interpolated. Flights are scored on it."""
        return Footprints(*self.arrays["truth"])

    @property
    def truth_frames(self) -> Frames:
        """Each frame's rows of `truth`, and the stretch of road that is observed."""
        return Frames(self.arrays["truth_start"], *self.arrays["truth_stretch"])

    @property
    def by_vehicle(self) -> np.ndarray:
        """The rows of `seen`, ordered by vehicle and then by frame."""
        return self.arrays["by_vehicle"]

    @property
    def kinds(self) -> np.ndarray:
        """Per id, an index into `hetenv.traffic.kinds.KINDS`: as the source states it, or else as its size suggests."""
        return self.arrays["kinds"]

    @property
    def heights(self) -> np.ndarray:
        """Per id, the height of its box, float32, m: that which is usual for its kind."""
        return self.arrays["heights"]

    @property
    def stated_styles(self) -> np.ndarray:
        """Per vehicle id, the style that a scripted source gives it; empty for all other sources."""
        return self.arrays["stated_styles"]

    @property
    def simulated_styles(self) -> np.ndarray:
        """Per vehicle id on a built-in road, the style that really drove it, which agents are not told; else empty."""
        return self.arrays["simulated_styles"]

    def ids_of(self, part: Part) -> slice:
        """The ids of a part's road users, which follow each other."""
        start, stop = self.truth_frames.start[part.first_frame : part.first_frame + 2]
        first = int(self.truth.id[start:stop].min())  # a part begins with its first road user
        return slice(first, first + part.vehicles)

    def site_of(self, part: Part) -> tuple[Part, ...]:
        """The parts that show the same ground as `part`, itself among them."""
        return tuple(other for other in self.parts if other.split) if part.split else (part,)

    def require_road(self) -> None:
        """Raise a `TrafficError` with the cause if a part is not one road."""
        for part in self.parts:
            if part.not_a_road:
                what = self.name if len(self.parts) == 1 else f"Part {part.name} of {self.name}"
                others = "" if all(part.not_a_road for part in self.parts) else "select other parts, or "
                raise TrafficError(
                    f"{what} is not one road: {part.not_a_road}. Flights over a road cannot be scored on it: "
                    f"fly Transit or Drop over it, {others or 'or '}cut the file down to the vehicles of one road."
                )

    @property
    def missing_traffic(self) -> str:
        """A sentence on the traffic that the file leaves out, or "" if its spacings show no such lack."""
        known = [(part.recorded_share, part.rows) for part in self.parts if part.recorded_share is not None]
        sparse = [(share, rows) for share, rows in known if share < _NEARLY_ALL]
        if not sparse:
            return ""
        share = sum(share * rows for share, rows in sparse) / sum(rows for _, rows in sparse)
        where = "" if len(sparse) == len(self.parts) else f" in {len(sparse)} of its {len(self.parts)} parts"
        return (
            f"{self.name} is sparse{where}: by its spacings it holds only about {share:.0%} of the road's vehicles. "
            "The rest are missing, so exposure over the real traffic is higher, and gaps in it are rarer."
        )

    def select(self, selection: Selection) -> "Recording":
        """The parts with these names. A name may also be one level of `site/period`."""
        if selection is None:
            return self
        wanted = selection if isinstance(selection, list | tuple) and selection else [str(selection)]
        for name in wanted:
            if not any(part.answers_to(name) for part in self.parts):
                raise ValueError(unknown(f"part of {self.name} to select:", name, (part.name for part in self.parts)))
        return dataclasses.replace(self, parts=tuple(p for p in self.parts if any(map(p.answers_to, wanted))))

    def frames(self, split: Split, every: int = 1, before: int = 0, after: int = 0) -> np.ndarray:
        """Every `every`-th frame of a split with `before` and `after` more recorded frames of it around it."""
        spans = [span for part in self.parts for span in part.recorded(split)] or [range(0)]
        return np.concatenate([np.arange(span.start + before, span.stop - after, every) for span in spans])

    def __repr__(self) -> str:
        return f"Recording({self.label!r}, parts={[part.name for part in self.parts]})"

    def __deepcopy__(self, memo: Any) -> "Recording":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return _unpickle, ({**fields, "arrays": None} if self.reload else fields,)


def _unpickle(fields: dict[str, Any]) -> Recording:
    if fields["reload"] is None:
        return Recording(**{**fields, "arrays": {name: cache.frozen(a) for name, a in fields["arrays"].items()}})
    return dataclasses.replace(fields["reload"](), parts=fields["parts"])
