"""The road's geometry, inferred from the traffic on it: edges, directions and the stretch that is observed."""

import numpy as np

from hetenv.traffic.samples import LANE_WIDTH, Samples, TrafficError

WIDEST = 100.0  # m
_STEADY_FLOW = 50  # vehicles


def edges(y: np.ndarray, width: np.ndarray) -> tuple[float, float]:
    """The right and left edge: outside all but the stray 0.5% of vehicle sides, to half a metre."""
    right = np.floor(2 * np.quantile(y - width / 2, 0.005) + 1e-3) / 2
    left = np.ceil(2 * np.quantile(y + width / 2, 0.995) - 1e-3) / 2
    if left - right > WIDEST:
        raise TrafficError(
            f"Vehicles spread over {left - right:,.0f} m across the road, and the limit is {WIDEST:.0f} m. x must run "
            "along one road: if the road is curved or slanted, set straighten=True, or --option straighten=true."
        )
    lacking = max(LANE_WIDTH - (left - right), 0.0)
    return float(right - lacking / 2), float(left + lacking / 2)


def usual_direction(samples: Samples) -> np.ndarray:
    """Per sample, +1 or −1: the way that most traffic drives where its vehicle first appeared."""
    same = np.diff(samples.id) == 0
    strip = np.clip(samples.y - np.median(samples.y) + WIDEST, 0, 2 * WIDEST).astype(np.int32)  # 1 m wide
    moved = np.bincount(strip[1:], np.diff(samples.x) * same, minlength=int(2 * WIDEST) + 1)
    way = np.where(np.where(np.abs(moved) > 2, moved, moved.sum()) < -2, -1, 1).astype(np.float32)
    starts = np.r_[True, ~same]
    return way[strip[starts]][np.cumsum(starts) - 1]


def _extent(x: np.ndarray, start: np.ndarray, stray: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's lowest and highest x, leaving out `stray` vehicles at either end of a busy frame."""
    count = np.diff(start)
    low, high = np.full(len(count), np.inf, np.float32), np.full(len(count), -np.inf, np.float32)
    busy = count > 0
    skip = np.where(count[busy] > 10 * stray, stray, 0)
    low[busy], high[busy] = x[start[:-1][busy] + skip], x[start[1:][busy] - 1 - skip]
    return low, high


def _stretch(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.where(low <= high, np.stack([low, high]), 0).astype(np.float32)


def seen_stretch(samples: Samples, x: np.ndarray, start: np.ndarray) -> np.ndarray:
    """(2, frames): from where to where the road is known to be observed, going by the past alone."""
    if samples.road:
        return np.repeat(np.array(samples.road[:2], np.float32)[:, None], len(start) - 1, axis=1)
    if samples.moving_camera:
        return _stretch(*_extent(x, start, stray=1))
    low, high = _extent(x, start)
    return _stretch(np.minimum.accumulate(low), np.maximum.accumulate(high))


def observed_stretch(samples: Samples, x: np.ndarray, start: np.ndarray, vehicles: int) -> np.ndarray:
    """(2, frames): from where to where the road is observed."""
    so_far = seen_stretch(samples, x, start)
    if samples.road or samples.moving_camera:
        return so_far
    if vehicles < _STEADY_FLOW:
        return np.repeat(so_far[:, -1:], so_far.shape[1], axis=1)
    # NGSIM tracks only vehicles that enter during a period. Road that none has reached yet, or that the last has left,
    # carries traffic that the file does not hold.
    low, high = _extent(x, start)
    from_now_low, from_now_high = np.minimum.accumulate(low[::-1])[::-1], np.maximum.accumulate(high[::-1])[::-1]
    return _stretch(np.maximum(so_far[0], from_now_low), np.minimum(so_far[1], from_now_high))
