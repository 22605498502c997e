"""Forecasts by the Full Velocity Difference model, over whole platoons."""

from typing import NamedTuple

import numpy as np

from hetenv.jit.decorators import kernel
from hetenv.jit.maths import f32, fmax, u64
from hetenv.traffic.car_following import Driver, acceleration
from hetenv.traffic.recording import DT, Vehicles

_CHUNK = 512  # vehicles rolled out together stay in the first-level cache


class Rollout(NamedTuple):
    """A forecast without spread, as kernels read it: (times, vehicles) float32."""

    x: np.ndarray  # m
    vx: np.ndarray  # m/s
    y: np.ndarray  # m; a single row if vehicles keep their y


@kernel
def _roll_platoons(
    cars: Vehicles, style: np.ndarray, drivers: np.ndarray, steps: np.ndarray, out: Rollout, first: int, count: int
) -> None:
    def column() -> np.ndarray:
        return np.empty(count, np.float32)

    alpha, kappa, max_speed, midpoint, reach = column(), column(), column(), column(), column()
    spacing, driven, ahead = column(), np.zeros(count, np.float32), column()
    speed = np.empty(2 * count, np.float32)  # the vehicles', then those of leaders out of sight, which hold theirs
    leader = np.empty(count, np.uint64)
    for i in range(count):
        row = first + i
        alpha[i], kappa[i], max_speed[i], midpoint[i], reach[i] = drivers[int(style[row])]
        spacing[i] = cars.spacing[row]
        speed[i] = fmax(cars.vx[row] * cars.direction[row], f32(0))
        speed[count + i] = fmax(cars.leader_speed[row], f32(0))
        other = i + int(cars.leader[row])
        leader[i] = other if other != i and 0 <= other < count else count + i

    x, direction, step = cars.x[first : first + count], cars.direction[first : first + count], 0
    for sample in range(len(steps)):
        while step < steps[sample]:
            for i in range(count):
                ahead[i] = speed[leader[i]]
            for i in range(count):
                driver = Driver(alpha[i], kappa[i], max_speed[i], midpoint[i], reach[i])
                speed[i] = fmax(speed[i] + acceleration(driver, spacing[i], speed[i], ahead[i]) * f32(DT), f32(0))
            for i in range(count):
                spacing[i] += (ahead[i] - speed[i]) * f32(DT)
                driven[i] += speed[i] * f32(DT)
            step += 1
        for i in range(count):
            out.x[sample, u64(first + i)] = x[i] + direction[i] * driven[i]
            out.vx[sample, u64(first + i)] = direction[i] * speed[i]


@kernel
def roll_out(cars: Vehicles, style: np.ndarray, drivers: np.ndarray, steps: np.ndarray) -> Rollout:
    """Forecast whole platoons together, at 0.1 s, and sample them after each of the ascending `steps`.

    `cars` may hold one view or many frames. `drivers` is (styles, Driver) float32, and `style` picks its row.
    """
    total = len(cars.x)
    shape = (len(steps), total)
    out = Rollout(np.empty(shape, np.float32), np.empty(shape, np.float32), cars.y.copy().reshape(1, total))
    lowest_link = np.empty(total + 1, np.int32)  # the lowest row that any vehicle from here on follows
    lowest_link[total] = total
    for row in range(total - 1, -1, -1):
        lowest_link[row] = min(lowest_link[row + 1], row + min(int(cars.leader[row]), 0))
    first = highest_link = total - total  # a literal 0 would have the callee compiled once more
    for row in range(total):
        highest_link = max(highest_link, row + int(cars.leader[row]))
        between_platoons = highest_link <= row < lowest_link[row + 1]
        if row + 1 == total or (row + 1 - first >= _CHUNK and between_platoons):
            _roll_platoons(cars, style, drivers, steps, out, first, row + 1 - first)
            first = row + 1
    return out


def steps_of(seconds: object) -> np.ndarray:
    """The nearest whole numbers of 0.1 s steps, as int64."""
    return np.rint(np.asarray(seconds, float) / DT).astype(np.int64)
