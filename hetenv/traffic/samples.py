"""Raw samples of one part, as every source delivers them, and their sorting into vehicles."""

import dataclasses
from collections import Counter

import numpy as np

from hetenv.jit.decorators import kernel
from hetenv.traffic.kinds import BICYCLE, PEDESTRIAN
from hetenv.traffic.recording import MAX_SPEED, Carriageway
from hetenv.traffic.recording import TrafficError as TrafficError

CAR_LENGTH, CAR_WIDTH, LANE_WIDTH = 4.5, 1.8, 3.66  # m, where a source does not say
SAME_TIME = 1e-3  # s
LONGEST_ABSENCE = 120.0  # s; an id that returns later belongs to another vehicle
UNREADABLE = "unreadable cells, taken as empty"
UNKNOWN_KINDS = "rows of an unknown kind"
GUESSED_SIZES = "rows of SUMO types whose size is a guess: give the route file, as --option with=FILE"
SIMULATED_ID = "simulated_id"  # the name of the id column, by which a plain table says that it is simulated
JITTER = 5.0  # m that a tracked position may jump
_FASTEST_PEDESTRIAN = 12.0  # m/s
LONGEST_BRIDGE = 5.0  # s; over a longer gap nobody knows where the vehicle was


@dataclasses.dataclass
class Samples:
    """Columns of equal length in SI units, in any order. NaN in an optional column means unknown."""

    name: str
    id: np.ndarray  # integers
    time: np.ndarray  # float64
    x: np.ndarray  # float64
    y: np.ndarray
    length: np.ndarray | None = None
    width: np.ndarray | None = None
    lane: np.ndarray | None = None
    speed: np.ndarray | None = None  # only for a vehicle's first sample, which has no past to derive one from
    spacing: np.ndarray | None = None  # front to front; 0 where there is no leader
    style: np.ndarray | None = None  # scripted sources only
    simulated_style: np.ndarray | None = None  # the style by which the simulator drove it
    kind: np.ndarray | None = None  # int8, an index into `kinds.KINDS`; None where the source does not say
    heading: np.ndarray | None = None  # rad, anticlockwise from +x
    urban: bool = False  # the source knows that it is no road, and x and y are not turned
    on_globe: tuple[float, ...] = ()  # as in `RoadFrame`, where the file is in degrees
    split: str = ""  # as in `Part`
    x_is_front: bool = False
    moving_camera: bool = False
    exact: bool = False  # the positions are known to have no noise
    straighten: bool = True  # whether x and y may be turned and bent to follow the road
    y_down: bool = False  # whether y is the negative of the file's
    keep_direction: bool = False  # whether x may run against most of the traffic
    road: tuple[float, float, tuple[Carriageway, ...]] | None = None  # x from, x to, carriageways; else inferred

    def take(self, rows: np.ndarray) -> "Samples":
        """A copy that holds only `rows`, an array of indices, in that order."""
        columns = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return dataclasses.replace(self, **columns)

    @property
    def unmotorised(self) -> np.ndarray:
        """Per row, whether it is known to be of a pedestrian or a cyclist."""
        if self.kind is None:
            return np.zeros(len(self.id), bool)
        return np.asarray((self.kind == PEDESTRIAN) | (self.kind == BICYCLE))

    @property
    def firsts(self) -> np.ndarray:
        """Per row of ordered samples, whether it is the first of its id."""
        return np.r_[True, self.id[1:] != self.id[:-1]][: len(self.id)]

    @property
    def mostly_unmotorised(self) -> bool:
        """Whether most of the road users in ordered samples are pedestrians or cyclists."""
        return bool(self.unmotorised[self.firsts].mean() > 0.5)


def in_order(samples: Samples, counts: Counter[str]) -> Samples:
    """Sort by id and time, and drop duplicates."""
    small = 0 <= samples.id.min() <= samples.id.max() < 2**16  # then numpy sorts in linear time
    order = np.argsort(samples.id.astype(np.uint16) if small else samples.id, kind="stable")
    same, time = np.diff(samples.id[order]) == 0, samples.time[order]
    if unsorted := int((same & (np.diff(time) < 0)).sum()):
        counts["rows out of time order, sorted"] += unsorted
        ticks = np.rint((time - time.min()) / (SAME_TIME / 10)).astype(np.int64)
        order = order[np.argsort(np.r_[0, np.cumsum(~same)] * (ticks.max() + 1) + ticks, kind="stable")]
    samples = samples.take(order)

    repeated = same & (np.diff(samples.time) < SAME_TIME)
    if repeated.any():
        conflicts = int((repeated & (np.hypot(np.diff(samples.x), np.diff(samples.y)) > 1)).sum())
        if conflicts > max(2, 0.02 * len(order)):
            raise TrafficError(
                f"{conflicts:,} rows put a vehicle in two places at one time. Either the times were rounded, or the "
                "file mixes several recordings: then name the column that tells them apart, as columns={'part': ...}."
            )
        counts["duplicate rows dropped"] += int(repeated.sum()) - conflicts
        counts["conflicting rows dropped"] += conflicts
        samples = samples.take(np.flatnonzero(np.r_[True, ~repeated]))
    return samples


def impossible(distance: np.ndarray, wait: np.ndarray) -> np.ndarray:
    """Whether no vehicle covers `distance` metres in `wait` seconds."""
    return distance > MAX_SPEED * wait + JITTER


def _jumps(samples: Samples) -> np.ndarray:
    """Per row, whether it has another id than the row before, or is impossibly far from it."""
    distance, wait = np.hypot(np.diff(samples.x), np.diff(samples.y)), np.diff(samples.time)
    far = impossible(distance, wait)
    if samples.urban and samples.kind is not None:
        far |= (samples.kind[1:] == PEDESTRIAN) & (distance > _FASTEST_PEDESTRIAN * wait + JITTER)
    return np.r_[True, far | (samples.id[1:] != samples.id[:-1])]


def track_breaks(samples: Samples) -> np.ndarray:
    """Per row of ordered samples, whether it does not continue the row before."""
    return _jumps(samples) | np.r_[True, np.diff(samples.time) > LONGEST_BRIDGE]


def into_vehicles(samples: Samples, pauses: np.ndarray, counts: Counter[str]) -> Samples:
    """Number the vehicles of ordered samples from 0, as they appear. None lasts through one of the `pauses`."""
    resumed = np.r_[False, np.diff(np.searchsorted(pauses[:, 1], samples.time, side="right")) > 0]
    starts = _vehicle_starts(_jumps(samples) | resumed, samples.time, samples.x, not samples.urban)
    counts["reused ids or impossible jumps, split into new vehicles"] += int(
        ((starts & ~resumed)[1:] & (np.diff(samples.id) == 0)).sum()
    )
    # Numbered by first appearance, an id tells nothing of vehicles still to come.
    ties = () if samples.urban else (samples.y[starts], samples.x[starts])
    appearance = np.lexsort((*ties, samples.time[starts]))
    samples.id = np.argsort(appearance).astype(np.int32)[np.cumsum(starts) - 1]
    return samples


@kernel
def _vehicle_starts(jumps: np.ndarray, time: np.ndarray, x: np.ndarray, one_way: bool) -> np.ndarray:
    starts = jumps.copy()
    first = 0
    for row in range(1, len(starts)):
        wait, move = time[row] - time[row - 1], x[row] - x[row - 1]
        turned_back = move * (x[row - 1] - x[first]) < 0 and abs(move) > 2 * JITTER and wait > 2.0
        starts[row] |= wait > LONGEST_ABSENCE or (one_way and turned_back)
        if starts[row]:
            first = row
    return starts
