"""Who follows whom, frame by frame."""

import numpy as np

from hetenv.compiled import inline, kernel
from hetenv.traffic.recording import NO_LEADER, Vehicles

SAME_LANE = 1.8  # m of lateral distance, where lanes are not given
_AGREEMENT = 3.0  # m between a file's spacing and a neighbour's, for that neighbour to be the leader it means
_NEWCOMER_REACH = 30  # rows to either side


@inline
def _neighbour_ahead(cars: Vehicles, lane: np.ndarray, row: int, start: int, stop: int) -> int:
    """The row of the next vehicle ahead in the same lane; `row` itself if there is none."""
    way = int(cars.direction[row])
    other = row + way
    while start <= other < stop and abs(cars.x[other] - cars.x[row]) < NO_LEADER:
        aside = abs(cars.y[other] - cars.y[row])
        if np.isnan(lane[row]) or np.isnan(lane[other]):
            in_lane = aside < SAME_LANE
        else:
            in_lane = lane[other] == lane[row] and aside < 2 * SAME_LANE
        if in_lane and cars.direction[other] == way:
            return other
        other += way
    return row


@kernel
def link_leaders(cars: Vehicles, lane: np.ndarray, frame_start: np.ndarray) -> None:
    """Fill `leader`, and from the neighbours whatever is NaN in `spacing` and the leader's speeds."""
    for frame in range(len(frame_start) - 1):
        start, stop = frame_start[frame], frame_start[frame + 1]
        for row in range(start, stop):
            ahead = _neighbour_ahead(cars, lane, row, start, stop)
            spacing = abs(cars.x[ahead] - cars.x[row]) + (cars.length[ahead] - cars.length[row]) / 2
            if np.isnan(cars.spacing[row]):
                cars.spacing[row] = min(max(spacing, 0.0), NO_LEADER) if ahead != row else NO_LEADER
            elif abs(cars.spacing[row] - spacing) > _AGREEMENT:
                ahead = row
            cars.leader[row] = ahead - row
            if ahead != row or np.isnan(cars.leader_speed[row]):
                cars.leader_speed[row] = cars.vx[ahead] * cars.direction[row]
                cars.leader_speed_2s[row] = cars.speed_2s[ahead]


@kernel
def guess_first_speeds(cars: Vehicles, frame_start: np.ndarray) -> None:
    """A vehicle seen for the first time has no speed yet: give it its nearest neighbour's that drives its way."""
    for frame in range(len(frame_start) - 1):
        start, stop = frame_start[frame], frame_start[frame + 1]
        for row in range(start, stop):
            if np.isnan(cars.vx[row]):
                cars.vx[row], nearest = 0.0, np.inf
                for other in range(max(start, row - _NEWCOMER_REACH), min(stop, row + _NEWCOMER_REACH)):
                    distance = abs(cars.x[other] - cars.x[row]) + 4 * abs(cars.y[other] - cars.y[row])
                    measured = not np.isnan(cars.speed_1s[other])
                    if measured and cars.direction[other] == cars.direction[row] and distance < nearest:
                        cars.vx[row], nearest = cars.vx[other], distance
