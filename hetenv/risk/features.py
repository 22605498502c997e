"""The six air-ground risk features (Eq. 8)."""

from typing import Any, NamedTuple

import numpy as np

from hetenv.jit.decorators import inline
from hetenv.jit.maths import f32, fmax, fmin, norm, tally, u32, u64
from hetenv.traffic.samples import LANE_WIDTH

MAX_IN_VIEW = 1024  # a row's offset shares a 32-bit key with its distance
_SPEED_UNIT = 2.0**-13  # m/s
_UAV_AT_REST, _VEHICLE_AT_REST = 0.5, 2.0  # m/s, below which a course is not known
NOBODY = np.uint32(0xFFFFFFFF)  # the key that stands for no vehicle


class Features(NamedTuple):
    """The six inputs of the fuzzy risk score."""

    density: float  # vehicles per km and lane, in the perception range
    style: float  # of the nearest vehicle: 0 conservative, 1 standard, 2 aggressive
    distance: float  # to it, horizontally, m
    height: float  # m
    relative_speed: float  # the mean over the vehicles in range, m/s
    conflict_angle: float  # between the UAV's course and the nearest vehicle's, 0 to π/2


class Probe(NamedTuple):
    """The position, m, and horizontal velocity, m/s, of a real or virtual UAV, in the road's frame."""

    x: float
    y: float
    height: float
    vx: float
    vy: float


class View(NamedTuple):
    """The vehicles in the perception range at one time, present or forecast: rows `start:stop` of float32 columns."""

    x: np.ndarray
    y: np.ndarray
    vx: np.ndarray
    style: np.ndarray
    start: int
    stop: int
    lane_km: float  # of the observed road in range
    radius: float  # m


@inline
def lane_km(x: float, radius: float, road: tuple[float, float, float, float]) -> float:
    """The lane-kilometres of observed road within `radius` m of `x`.

    `road` is its right and left edge, and its x from and to, m.
    """
    right_edge, left_edge, x_from, x_to = road
    length = fmax(fmin(x + radius, x_to) - fmax(x - radius, x_from), radius / 2)
    return length / 1000 * (left_edge - right_edge) / LANE_WIDTH


@inline
def nearest_key(view: View, x: float, y: float, at_least: Any) -> Any:
    """The smallest key from `at_least` on, or NOBODY. Keys order the vehicles by distance from a point.

    A key holds the bits of the squared distance above the row's offset, so one vectorised minimum finds both.
    """
    best, x, y, start = u32(NOBODY - at_least), f32(x), f32(y), u64(view.start)
    for offset in range(view.stop - view.start):
        dx, dy = view.x[start + u64(offset)] - x, view.y[start + u64(offset)] - y
        key = u32(f32(dx * dx + dy * dy).view(np.uint32) & u32(2**32 - MAX_IN_VIEW) | u32(offset))
        best = fmin(best, u32(key - at_least))  # smaller keys wrap around to the top
    return u32(best + at_least)


@inline
def row_of(view: View, key: Any) -> Any:
    """The row of `view`'s columns that a key from `nearest_key` stands for."""
    return u64(view.start) + u64(key & u32(MAX_IN_VIEW - 1))


@inline
def mean_relative_speed(view: View, vx: float, vy: float) -> float:
    """The mean speed of the vehicles in `view` relative to a UAV with this velocity, m/s; 0 if there are none."""
    total, vx, vy = np.int32(0), f32(vx), f32(vy)
    for row in range(u64(view.start), u64(view.stop)):
        total = tally(total, norm(view.vx[row] - vx, vy), _SPEED_UNIT)
    return f32(total * _SPEED_UNIT / fmax(view.stop - view.start, 1))


@inline
def conflict_angle(vx: float, vy: float, vehicle_vx: float, vehicle_vy: float) -> float:
    """The angle between the UAV's and a vehicle's velocity, from 0 to π/2 rad.

    Opposite courses count as parallel. Whatever barely moves is taken to point along the road.
    """
    if vx * vx + vy * vy < _UAV_AT_REST**2:
        vx, vy = 1.0, 0.0
    if vehicle_vx * vehicle_vx + vehicle_vy * vehicle_vy < _VEHICLE_AT_REST**2:
        vehicle_vx, vehicle_vy = 1.0, 0.0
    across, along = abs(vx * vehicle_vy - vy * vehicle_vx), abs(vx * vehicle_vx + vy * vehicle_vy)
    ratio = fmin(across, along) / fmax(across, along)
    square = ratio * ratio
    angle = ratio * (0.9992150 + square * (-0.3211819 + square * (0.1462766 - square * 0.0389929)))  # arctan, ±1e-4
    return f32(angle if across <= along else np.pi / 2 - angle)


@inline
def features_at(view: View, x: float, y: float, height: float, relative_speed: float, angle: float) -> Features:
    """The features of a real or virtual UAV at (x, y), m.

    `relative_speed` and the conflict `angle` do not depend on the place, so the caller computes them once.
    """
    if view.start == view.stop:
        return Features(f32(0), f32(0), f32(view.radius), f32(height), f32(0), f32(0))
    row = row_of(view, nearest_key(view, x, y, u32(0)))
    distance = norm(view.x[row] - f32(x), view.y[row] - f32(y))
    density = f32(view.stop - view.start) / f32(view.lane_km)
    return Features(density, view.style[row], distance, f32(height), f32(relative_speed), f32(angle))


@inline
def present_features(view: View, vehicle_vy: np.ndarray, uav: Probe) -> Features:
    """The features of `uav` now (Eq. 8). `vehicle_vy` is the column of lateral speeds that goes with `view`, m/s."""
    angle = f32(0)
    if view.stop > view.start:
        row = row_of(view, nearest_key(view, uav.x, uav.y, u32(0)))
        angle = conflict_angle(uav.vx, uav.vy, view.vx[row], vehicle_vy[row])
    return features_at(view, uav.x, uav.y, uav.height, mean_relative_speed(view, uav.vx, uav.vy), angle)
