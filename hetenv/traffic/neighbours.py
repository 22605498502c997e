"""What a vehicle's neighbours tell, frame by frame: whom it follows, and how fast the road ahead has been."""

import numpy as np

from hetenv.jit.decorators import inline, kernel
from hetenv.traffic.recording import DT, NO_LEADER, Vehicles

SAME_LANE = 1.8  # m of lateral distance, where lanes are not given
_AGREEMENT = 3.0  # m between a file's spacing and a neighbour's, for that neighbour to be the leader it means
_NEWCOMER_REACH = 30  # rows to either side
_CELL, _MEMORY = 20.0, 10.0  # m and s, of the road's speed
_NEAR_CELLS, _CELLS_AHEAD = 3, 7  # where the near road ends, and the far one
_OWN_WEIGHT = 3.0  # samples that a vehicle's own speed is worth: where nobody has been, it is the best guess
_RESCALE_FRAMES = 10
_SIDEWAYS_WEIGHT = 4  # metres along the road that one across it counts as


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
    """Fill `leader`, and from the neighbours whatever is NaN in `spacing` and `leader_speed`."""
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


@kernel
def guess_first_speeds(cars: Vehicles, frame_start: np.ndarray, rough: np.ndarray, unmotorised: np.ndarray) -> None:
    """A new vehicle has no speed yet: give it its nearest neighbour's that drives its way, else its `rough` vx.

    Rows that are `unmotorised` neither take a speed nor give one.
    """
    for frame in range(len(frame_start) - 1):
        start, stop = frame_start[frame], frame_start[frame + 1]
        for row in range(start, stop):
            if np.isnan(cars.vx[row]):
                cars.vx[row], nearest = rough[row], np.inf
                for other in range(max(start, row - _NEWCOMER_REACH), min(stop, row + _NEWCOMER_REACH)):
                    distance = abs(cars.x[other] - cars.x[row]) + _SIDEWAYS_WEIGHT * abs(cars.y[other] - cars.y[row])
                    measured = not (np.isnan(cars.speed_1s[other]) or unmotorised[row] or unmotorised[other])
                    if measured and cars.direction[other] == cars.direction[row] and distance < nearest:
                        cars.vx[row], nearest = cars.vx[other], distance


@inline
def _road_speed(speeds: np.ndarray, weights: np.ndarray, cell: int, way: int, cells: range, own: float) -> float:
    total, weight = _OWN_WEIGHT * own, _OWN_WEIGHT
    for ahead in cells:
        total, weight = total + speeds[cell + way * ahead], weight + weights[cell + way * ahead]
    return total / weight


@kernel
def remember_road_speeds(cars: Vehicles, frame_start: np.ndarray, lowest: float, highest: float) -> None:
    """Fill `road_speed_near` and `road_speed_far` from earlier frames. All x lie from `lowest` to `highest`."""
    origin = int(np.floor(lowest / _CELL)) - _CELLS_AHEAD
    cells = int(np.floor(highest / _CELL)) - origin + _CELLS_AHEAD + 1
    speeds, weights = np.zeros(2 * cells), np.zeros(2 * cells)  # one row of cells per direction
    near, far = range(1, _NEAR_CELLS), range(_NEAR_CELLS, _CELLS_AHEAD)
    worth = 1.0  # of a new sample; raising it is cheaper than fading all the old ones
    for frame in range(len(frame_start) - 1):
        if frame % _RESCALE_FRAMES == 0:
            speeds /= worth
            weights /= worth
            worth = 1.0
        for recording in (False, True):
            for row in range(frame_start[frame], frame_start[frame + 1]):
                way, speed = int(cars.direction[row]), cars.vx[row] * cars.direction[row]
                cell = int(np.floor(np.float64(cars.x[row]) / _CELL)) - origin + cells * (way < 0)
                if recording:
                    speeds[cell] += worth * speed
                    weights[cell] += worth
                else:
                    cars.road_speed_near[row] = _road_speed(speeds, weights, cell, way, near, speed)
                    cars.road_speed_far[row] = _road_speed(speeds, weights, cell, way, far, speed)
        worth *= 1 + DT / _MEMORY
