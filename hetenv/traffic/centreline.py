"""Find the road's direction and centre line from the traffic on it, and put the samples into the road's frame."""

import dataclasses
from collections import Counter

import numpy as np
from scipy.interpolate import make_interp_spline, make_smoothing_spline
from scipy.ndimage import median_filter

from hetenv.traffic.flow import FEW, MOVE, Flow, flow_of
from hetenv.traffic.road import crossed_on_foot, why_not_a_road
from hetenv.traffic.road_frame import RoadFrame
from hetenv.traffic.samples import LANE_WIDTH, Samples, track_breaks
from hetenv.traffic.strays import IMPOSSIBLE

_FAR = 100_000.0  # m from the origin, past which float32 would blur positions
_BIN = 20.0  # m along the road
_FEWEST_BINS = 5
_FIT_ROWS = 100_000
_STRAIGHT = 0.3  # m by which a road may bend or slant and still count as along x
_EXACT, _MANY = 0.05, 20  # m, the same where this many vehicles keep exactly to their lanes
_TIE = 1e-3  # of all distance driven, by which two directions may differ and count as equally busy
_LANE_CHANGES = 8.0  # m by which one vehicle's own moves may make a straight road look bent
_OFF_LANE = 1.5 * LANE_WIDTH  # m from the middle of its lane, past which a point is impossible
_MOST_OFF_LANE = 0.05  # of the points; with more, it is the lane numbers that are wrong


def onto_road(samples: Samples, counts: Counter[str]) -> tuple[Samples, RoadFrame, str]:
    """The samples in the road's frame, that frame, and why they are not one road ("" if they are).

    x then runs the way that most traffic drives. Coordinates that already do so are kept, as are those of what is
    not one road. `samples` are ordered by id and time.
    """
    middle = (float(np.median(samples.x)), float(np.median(samples.y)))
    east, north = (round(value, -3) if abs(value) > _FAR else 0.0 for value in middle)
    for axis, shift in (("x", east), ("y", north)):
        counts[f"rows moved by {-shift:,.0f} m in {axis}"] += len(samples.id) * bool(shift)
    frame = kept = RoadFrame((east, north))
    points = samples.x + 1j * samples.y
    cause = "most of its road users are pedestrians or cyclists" * samples.mostly_unmotorised
    if not (cause := cause or "it is a street scene" * samples.urban):
        flow = flow_of(samples)
        frame = _simplest_frame(kept, samples, flow) if samples.straighten and flow.vehicles else kept
        placed = frame.to_road(points)
        cause = why_not_a_road(placed, flow, points) or crossed_on_foot(samples, placed, flow)
    if cause:
        frame, placed = kept, kept.to_road(points)
    samples = dataclasses.replace(samples, x=placed.real.copy(), y=placed.imag.copy(), urban=bool(cause))
    if frame != kept:
        counts["rows straightened along the road" if frame.along else "rows turned to run along x"] += len(points)
    if frame != kept and (lane := _lanes(samples, placed, flow)) is not None:
        off = (
            ~flow.idle
            & ~samples.unmotorised
            & (np.abs(samples.y - _medians(lane, samples.y, lane.max() + 1)[0][lane]) > _OFF_LANE)
        )
        if off.mean() < _MOST_OFF_LANE:
            counts[IMPOSSIBLE] += int(off.sum())
            samples = samples.take(np.flatnonzero(~off))
    return samples, dataclasses.replace(frame, y_down=samples.y_down, on_globe=samples.on_globe), cause


def _simplest_frame(kept: RoadFrame, samples: Samples, flow: Flow) -> RoadFrame:
    """Of the file's own axes, turned axes and a curve, the first in which the road is about as narrow as in any."""
    points = samples.x + 1j * samples.y
    moves = points[flow.last] - points[flow.first]
    axis = np.exp(0.5j * np.angle((moves**2 / np.abs(moves)).sum()))  # both directions count alike
    axis *= np.exp(0.5j * np.median(np.angle((moves / axis) ** 2)))  # lane changes pull the mean, not the median
    starts = np.flatnonzero(track_breaks(samples))
    journeys = points[np.r_[starts[1:], len(points)] - 1] - points[starts]
    net = journeys.sum() / max(np.abs(journeys).sum(), MOVE)
    axis *= -1 if (net / axis).real < -_TIE else 1
    turned = dataclasses.replace(kept, angle=float(np.angle(axis)))
    backwards = net.real < -_TIE and flow.vehicles >= FEW and not samples.keep_direction
    frames = [turned] if backwards else [kept, turned]
    if knots := _centre_line(samples, turned.to_road(points), flow):
        frames.append(dataclasses.replace(turned, along=knots[0], aside=knots[1]))

    ends = points[np.r_[flow.first, flow.last]]
    sides = np.array([np.quantile(frame.to_road(ends).imag, [0.02, 0.98]) for frame in frames])
    widths = sides[:, 1] - sides[:, 0]
    # The less that vehicles wander within their lanes, the smaller a slant or bend can be told from their wandering.
    narrowest = frames[int(widths.argmin())].to_road(ends).imag.reshape(2, -1)
    wander = np.median(np.bincount(flow.vehicle, np.abs(narrowest[1] - narrowest[0])))
    doubt = _STRAIGHT + _LANE_CHANGES / np.sqrt(flow.vehicles)
    best = int(np.argmax(widths <= widths.min() + (doubt if flow.vehicles < _MANY else min(doubt, _EXACT + wander))))
    return kept if frames[best] is kept else dataclasses.replace(frames[best], middle=float(sides[best].mean()))


def _lanes(samples: Samples, points: np.ndarray, flow: Flow) -> np.ndarray | None:
    """Number each row's lane, if all are known. The two directions may use the same lane numbers."""
    if samples.lane is None or np.isnan(samples.lane).any():
        return None
    latest = np.maximum(np.searchsorted(flow.first, np.arange(len(points)), side="right") - 1, 0)
    forward = points[flow.last].real > points[flow.first].real
    return 2 * np.unique(samples.lane, return_inverse=True)[1] + forward[latest]


def _medians(group: np.ndarray, values: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's median (0 if it is empty) and size."""
    sizes = np.bincount(group, minlength=groups)
    middle = np.minimum(np.cumsum(sizes) - (sizes + 1) // 2, len(values) - 1)
    return values[np.lexsort((values, group))][middle] * (sizes > 0), sizes


def _bins(along: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each value's bin; and the middle and size of each bin. None is empty."""
    bins = ((along - along.min()) / min(_BIN, np.ptp(along) / 8 + 1e-6)).astype(int)
    bins = (np.cumsum(np.bincount(bins) > 0) - 1)[bins]
    return bins, *_medians(bins, along, bins.max() + 1)


def _centre_line(samples: Samples, points: np.ndarray, flow: Flow) -> tuple[tuple[float, ...], ...] | None:
    """The knots of the centre line through `points`, which run roughly along x. None if it is straight."""
    # A first guess follows the vehicles' headings, which do not depend on the lanes that they are in.
    moves = points[flow.last] - points[flow.first]
    bins, place, _ = _bins((points[flow.first] + moves / 2).real)
    slope = np.tan(_medians(bins, np.clip(np.angle(moves**2) / 2, -1.4, 1.4), len(place))[0])
    guess = np.r_[0, np.cumsum(np.diff(place) * (slope[1:] + slope[:-1]) / 2)]
    if len(place) < _FEWEST_BINS or np.ptp(guess) < _STRAIGHT:
        return None
    guess += np.median(points[flow.first].imag - np.interp(points[flow.first].real, place, guess))
    curve = make_interp_spline(place, guess, k=1)

    # Rows are fitted as offsets from their lane, or at least from their own vehicle's line, since a bin's mix of
    # lanes changes along the road.
    rows = np.flatnonzero(flow.driving)
    rows = rows[:: len(rows) // _FIT_ROWS + 1]
    along, aside = points[rows].real, points[rows].imag
    bins, place, sizes = _bins(along)
    if len(place) < _FEWEST_BINS:
        return None

    def offsets(group: np.ndarray) -> np.ndarray:
        slant = np.hypot(1, curve(along, 1))
        return _medians(group, (aside - curve(along)) / slant, group.max() + 1)[0][group] * slant

    lane = _lanes(samples, points, flow)
    by_lane = lane is not None and (np.abs(aside - curve(along) - offsets(lane[rows])) > _OFF_LANE).mean() < 0.2
    group = lane[rows] if lane is not None and by_lane else np.unique(samples.id[rows], return_inverse=True)[1]
    for _ in range(4):
        middle = curve(place) + _medians(bins, aside - offsets(group) - curve(along), len(place))[0]
        trust = np.sqrt(np.minimum(sizes / np.median(sizes), 1.0))
        trust[(np.abs(middle - median_filter(middle, 5, mode="nearest")) > _OFF_LANE) | (trust < 0.1)] = 1e-4
        trend = np.polynomial.Polynomial.fit(place, middle, 4, w=trust)(place)  # or smoothing would flatten the ends
        smooth = trend + make_smoothing_spline(place, middle - trend, trust, lam=_BIN**3)(place)
        curve = make_interp_spline(place, smooth, bc_type="natural")
    return tuple(place.tolist()), tuple(curve(place).tolist())
