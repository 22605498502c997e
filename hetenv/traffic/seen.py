"""What agents can know of each vehicle in each frame, from its samples up to that frame."""

import numpy as np

from hetenv.traffic import kinematics
from hetenv.traffic.kinematics import Grid, backward_rate
from hetenv.traffic.neighbours import guess_first_speeds, link_leaders, remember_road_speeds
from hetenv.traffic.recording import DT, MAX_SPEED, NO_LEADER, Vehicles
from hetenv.traffic.samples import Samples, TrafficError

MAX_ROWS = 30_000_000  # of vehicles at 10 Hz, and of frames
MAX_AT_ONCE = 20_000  # vehicles in one frame
MAX_ACCELERATION, MAX_SIDEWAYS = 10.0, 20.0  # m/s², m/s
_SMOOTH = 0.5  # s, the window of backward differences that are noisy over one sample


def grid_of(samples: Samples, period: float, frames: int, bridge: bool, room: int) -> Grid:
    rows = kinematics.rows_on_grid(samples.id, samples.time, period, frames, bridge)
    if max(rows, frames) > room:
        raise TrafficError(f"At 10 Hz this traffic passes the limit of {MAX_ROWS:,} rows. Cut it into shorter files.")
    grid = Grid(np.empty(rows, np.int32), np.empty(rows, np.int32), np.empty(rows, np.float32))
    kinematics.fill_grid(samples.id, samples.time, period, frames, bridge, grid)
    if rows and np.bincount(grid.frame).max() > MAX_AT_ONCE:
        raise TrafficError(f"More than {MAX_AT_ONCE:,} vehicles are on the road at once, which is the limit.")
    return grid


def centre_offset(samples: Samples, usual: np.ndarray) -> np.ndarray:
    return -usual * samples.length / 2 if samples.x_is_front else np.zeros(len(usual), np.float32)


def seen_table(
    samples: Samples, period: float, frames: int, usual: np.ndarray, window: float = DT
) -> dict[str, np.ndarray]:
    """What can be known in each frame. `usual` is each sample's direction if unclear; speeds span `window` seconds."""
    grid, to_centre = grid_of(samples, period, frames, False, MAX_ROWS), centre_offset(samples, usual)
    smooth = max(_SMOOTH, 2 * window)

    def rate(values: np.ndarray, seconds: float, limit: float, track: np.ndarray = samples.id) -> np.ndarray:
        return np.clip(backward_rate(track, samples.time, values.astype(float, copy=False), seconds), -limit, limit)

    vx = rate(samples.x, window, MAX_SPEED)
    vy = np.nan_to_num(rate(samples.y, smooth, MAX_SIDEWAYS))
    direction = kinematics.directions(samples.id, vx, usual)
    acceleration, now = (np.nan_to_num(rate(vx, span, MAX_ACCELERATION)) * direction for span in (smooth, window))
    if samples.speed is not None:
        vx = np.where(np.isnan(vx), np.minimum(np.abs(samples.speed), MAX_SPEED) * usual, vx).astype(np.float32)

    x = (samples.x + to_centre)[grid.sample] + np.nan_to_num(vx)[grid.sample] * grid.since
    order, start = kinematics.by_frame(grid.frame, x.astype(np.float32), frames)
    sample = grid.sample[order]
    table = np.full((len(Vehicles._fields), len(order)), np.nan, np.float32)
    cars = Vehicles(*table)
    cars.id[:], cars.x[:], cars.vx[:], cars.vy[:] = samples.id[sample], x[order], vx[sample], vy[sample]
    cars.y[:] = samples.y[sample] + cars.vy * grid.since[order]
    cars.length[:], cars.width[:] = samples.length[sample], samples.width[sample]  # type: ignore[index]
    cars.direction[:] = direction[sample]
    cars.acceleration[:] = acceleration[sample]
    cars.acceleration_now[:] = now[sample]
    means = {1.0: cars.speed_1s, 4.0: cars.speed_4s}
    for span, column in means.items():
        column[:] = (rate(samples.x, span, MAX_SPEED) * direction)[sample]
    guess_first_speeds(cars, start)
    for column in means.values():
        np.copyto(column, cars.vx * cars.direction, where=np.isnan(column))

    if samples.spacing is not None:
        led = (samples.spacing > 0) & (samples.spacing < NO_LEADER)
        cars.spacing[:] = np.where(led | np.isnan(samples.spacing), samples.spacing, NO_LEADER)[sample]
        leader_x = np.where(led, samples.x + direction * samples.spacing, np.nan)
        stretch = kinematics.same_leader(samples.id, samples.time, np.where(led, samples.spacing, np.nan).astype(float))
        cars.leader_speed[:] = (rate(leader_x, smooth, MAX_SPEED, stretch) * direction)[sample]
    lane = np.full(len(order), np.nan) if samples.lane is None else samples.lane[sample]
    link_leaders(cars, lane.astype(np.float32), start)

    by_vehicle = np.empty_like(order)
    by_vehicle[order] = np.arange(len(order), dtype=np.int32)
    track = samples.id[grid.sample]
    cars.usual_spacing[:] = kinematics.fading_mean(track, cars.spacing[by_vehicle], 10.0)[order]
    cars.usual_leader_speed[:] = kinematics.fading_mean(track, cars.leader_speed[by_vehicle], 3.0)[order]
    cars.jitter[:] = kinematics.fading_mean(track, np.abs(now - acceleration)[grid.sample], 10.0)[order]
    remember_road_speeds(cars, start, float(cars.x.min(initial=0)), float(cars.x.max(initial=0)))
    return {"seen": table, "seen_start": start, "by_vehicle": by_vehicle}
