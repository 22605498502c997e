"""The road's cross-section, from the traffic that flows on it: whether it is one road, its edges and carriageways."""

import itertools

import numpy as np
from scipy.ndimage import uniform_filter1d

from hetenv.traffic.flow import FEW, MOVE, Flow
from hetenv.traffic.recording import Carriageway
from hetenv.traffic.samples import LANE_WIDTH, Samples

WIDEST = 100.0  # m
SHOULDER = 4.0  # m beside the busy lanes in which a vehicle is still on the road
_WIDEST_MEDIAN = 40.0  # m between the lanes of two carriageways
_AT_EDGE = 1.5  # m from the outermost vehicles' sides
_BUSY = 0.03  # of the busiest lane's traffic, below which a strip is no lane
_MINOR = 0.05  # of all traffic, below which a way beside or across the road is not part of it
_STEEP = np.radians(30)  # to the road; no lane change or ramp is as steep
_CROSSING = 15.0  # m sideways, in steep moves
_FORKING, _FORK_SHARE = 25.0, 0.25  # m sideways, and the share of vehicles that may go as far, as on a ramp
_CROSSERS = 0.1  # of all road users, who may walk or cycle across a road
_BEND, _SHARPEST = 100.0, np.radians(45)  # m, and how far the road may turn within them


def why_not_a_road(points: np.ndarray, flow: Flow, in_file: np.ndarray) -> str:
    """The cause, or "" for one road. `points` are the samples' x + iy in the road's frame, and `in_file` as given."""
    if flow.vehicles:
        moves = points[flow.last] - points[flow.first]
        steep = np.abs(moves.imag) > np.tan(_STEEP) * np.abs(moves.real)
        crossing = np.mean(np.bincount(flow.vehicle, np.abs(moves.imag) * steep) > _CROSSING)
        if crossing > _MINOR or steep.mean() > 2 * _MINOR:
            crossing = max(crossing, np.mean(np.bincount(flow.vehicle, steep) > 0) * (crossing <= _MINOR))
            return (
                f"{crossing:.0%} of its vehicles drive across the main direction, as at a crossroads, a junction, "
                "a roundabout, a square or a hairpin bend"
            )
        if (forking := np.mean(np.abs(np.bincount(flow.vehicle, moves.imag)) > _FORKING)) > _FORK_SHARE:
            return f"{forking:.0%} of its vehicles leave the main direction, as where roads fork or merge"
        given = in_file[flow.last] - in_file[flow.first]
        last_move = np.searchsorted(flow.vehicle, flow.vehicle, side="right") - 1
        later = np.minimum(np.arange(len(given)) + round(_BEND / MOVE), last_move)
        if np.mean(np.bincount(flow.vehicle, np.abs(np.angle(given[later] / given)) > _SHARPEST) > 0) > 0.5:
            return f"it turns by over {np.degrees(_SHARPEST):.0f}° within {_BEND:.0f} m, as at a corner or a roundabout"
    bands = _bands(points, flow)
    if (median := max((b[0] - a[1] for a, b in itertools.pairwise(bands)), default=0)) > _WIDEST_MEDIAN:
        return f"its traffic runs on separate roads, {median:,.0f} m apart"
    if (width := np.ptp(np.quantile(points.imag[_on_road(points, flow)], [0.005, 0.995]))) > WIDEST:
        return f"its vehicles spread over {width:,.0f} m from side to side, and a road has at most {WIDEST:.0f} m"
    return ""


def crossed_on_foot(samples: Samples, points: np.ndarray, flow: Flow) -> str:
    """As `why_not_a_road`, for a street that many walk or cycle across."""
    starts = np.flatnonzero(samples.firsts)
    if not (unmotorised := samples.unmotorised[starts]).any() or not flow.vehicles:
        return ""
    middle = np.median(points.imag[flow.first])
    low, high = (extreme.reduceat(points.imag, starts) for extreme in (np.minimum, np.maximum))
    share = np.mean(unmotorised & (low < middle - LANE_WIDTH / 2) & (high > middle + LANE_WIDTH / 2))
    return f"{share:.0%} of its road users walk or cycle across it" if share > _CROSSERS else ""


def _strips(points: np.ndarray, flow: Flow) -> tuple[np.ndarray, np.ndarray]:
    """The y of each busy strip of 1 m, and the distance driven in it: (2, strips), towards +x and towards −x."""
    y, ahead = (points[flow.first] + points[flow.last]).imag / 2, (points[flow.last] - points[flow.first]).real
    lowest = y.min() - 1.5
    strip = (y - lowest).astype(int)
    driven = np.stack([np.bincount(strip, np.maximum(way * ahead, 0), strip.max() + 2) for way in (1, -1)])
    by_lane = uniform_filter1d(driven.sum(axis=0), 3, mode="constant")
    busy = np.flatnonzero((by_lane >= _BUSY * by_lane.max()) & (np.bincount(strip, minlength=len(by_lane)) > 0))
    return lowest + busy + 0.5, driven[:, busy]


def _bands(points: np.ndarray, flow: Flow) -> list[tuple[float, float]]:
    """The lowest and highest y of each group of adjoining lanes that carries more than a minor share."""
    if flow.vehicles < FEW:
        return [(-np.inf, np.inf)]
    y, driven = _strips(points, flow)
    groups = np.split(np.arange(len(y)), np.flatnonzero(np.diff(y) > 2 * SHOULDER) + 1)
    totals = np.array([driven[:, group].sum() for group in groups])
    major = totals >= min(_MINOR * totals.sum(), totals.max())
    return [(y[group[0]], y[group[-1]]) for group in itertools.compress(groups, major)]


def _on_road(points: np.ndarray, flow: Flow) -> np.ndarray:
    """Which samples are of traffic that flows on the road."""
    sides = (np.array(_bands(points, flow)) + np.array([-SHOULDER, SHOULDER])).ravel()
    inside = np.searchsorted(sides, points.imag) % 2 == 1
    return inside & flow.driving if (inside & flow.driving).any() else np.ones(len(points), bool)


def edges(y: np.ndarray, width: np.ndarray) -> tuple[float, float]:
    """The right and left edge: outside all but the stray 0.5% of vehicle sides.

    The width is rounded up to half metres about the road's middle, so it does not depend on where y is 0. Where y is
    measured from an edge, as in NGSIM, each edge is rounded instead. Both add a quarter of a metre a side on average.
    """
    right, left = float(np.quantile(y - width / 2, 0.005)), float(np.quantile(y + width / 2, 0.995))
    if min(abs(right), abs(left)) < _AT_EDGE:
        right, left = np.floor(2 * right + 1e-3) / 2, np.ceil(2 * left - 1e-3) / 2
    else:
        middle, half = round(64 * (right + left) / 2) / 64, np.ceil(2 * (left - right + 0.25) - 1e-3) / 4
        right, left = middle - half, middle + half
    lacking = max(LANE_WIDTH - (left - right), 0.0)
    return float(right - lacking / 2), float(left + lacking / 2)


def carriageways(samples: Samples, flow: Flow) -> tuple[Carriageway, ...]:
    """The bands of traffic that flows one way, from right to left. `samples` are in the road's frame, with widths."""
    assert samples.width is not None
    points = samples.x + 1j * samples.y
    on_road = _on_road(points, flow)
    y, width = samples.y[on_road], samples.width[on_road]
    right, left = edges(y, width)
    borders, directions = _borders(points, flow, right, left)
    found = []
    for (low, high), direction in zip(itertools.pairwise([-np.inf, *borders, np.inf]), directions, strict=True):
        inside = (low <= y) & (y < high)
        own = edges(y[inside], width[inside]) if borders and inside.any() else (right, left)
        sides = (right if low < right else max(own[0], low), left if high > left else min(own[1], high))
        found.append(Carriageway(float(sides[0]), float(sides[1]), direction))
    return tuple(found)


def _borders(points: np.ndarray, flow: Flow, right: float, left: float) -> tuple[list[float], list[int]]:
    """The y between neighbouring carriageways, and the direction of each."""
    if not flow.vehicles:
        return [], [1]
    y, driven = _strips(points, flow)
    inside = (right < y) & (y < left)
    if not inside.any():
        return [], [1]
    y, way = y[inside], np.where(driven[0] >= driven[1], 1, -1)[inside]
    cuts = np.flatnonzero((np.diff(way) != 0) | (np.diff(y) > 2 * SHOULDER))
    return ((y[cuts] + y[cuts + 1]) / 2).tolist(), way[np.r_[0, cuts + 1]].tolist()


def usual_direction(samples: Samples) -> np.ndarray:
    """Per sample, +1 or −1: the way that most traffic drives where its vehicle first appeared."""
    same = np.diff(samples.id) == 0
    strip = np.clip(samples.y - np.median(samples.y) + WIDEST, 0, 2 * WIDEST).astype(np.int32)  # 1 m wide
    moved = np.bincount(strip[1:], np.diff(samples.x) * same, minlength=int(2 * WIDEST) + 1)
    way = np.where(np.where(np.abs(moved) > 2, moved, moved.sum()) < -2, -1, 1).astype(np.float32)
    starts = np.r_[True, ~same]
    return way[strip[starts]][np.cumsum(starts) - 1]
