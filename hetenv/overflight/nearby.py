"""Observe the road users around the impact point, whichever way they move, and the harm that they stand for."""

import numpy as np

from hetenv.core.entries import GRID_SIDE
from hetenv.jit.decorators import Record, inline
from hetenv.jit.maths import approx_log, clip, f32, fmax, fmin, put, u32, u64
from hetenv.overflight.layout import (
    GRID_HARM,
    HARM_CELL,
    HARM_SIDE,
    HARM_TIMES,
    MEAN_HARM_CELL,
    NEAREST,
    WAYPOINT_CELL,
    WAYPOINT_TIMES,
)
from hetenv.overflight.world import World
from hetenv.risk.features import MAX_IN_VIEW, View, nearest_key
from hetenv.risk.ground import density_under
from hetenv.traffic.kinds import CAR, PEDESTRIAN

_OUT_OF_RANGE = 1e6  # m
_LOG_RANGE = float(np.log(GRID_HARM[1] / GRID_HARM[0]))


@inline
def at_landing(world: World, view: View, flight: Record, room: np.ndarray) -> View:
    """Those in view, at the places that they reach by the time a fall lands if they keep their velocity.

    Its rows count from `view.start`. `room` is (2, MAX_IN_VIEW) float32. Those out of range are put far away.
    """
    x, y, traffic, start = room[0], room[1], world.traffic, u64(view.start)
    own_x, own_y, time, radius = f32(flight.x), f32(flight.y), f32(flight.fall_time), f32(view.radius)
    for at in range(u64(view.stop - view.start)):
        row = start + at
        dx, dy = traffic.x[row] - own_x, traffic.y[row] - own_y
        x[at] = traffic.x[row] + traffic.vx[row] * time if dx * dx + dy * dy <= radius * radius else f32(_OUT_OF_RANGE)
        y[at] = traffic.y[row] + traffic.vy[row] * time
    return View(x, y, view.vx, view.style, 0, view.stop - view.start, view.lane_km, view.radius)


@inline
def _harm_of(world: World, row: int) -> float:
    """Per second, of falls among one such road user per m²."""
    return world.sensing.harm_by_kind[u64(world.strike_model.kinds[u64(world.traffic.table[0, row])])]


@inline
def read_nearby(world: World, start: int, landing: View, flight: Record, out: Record) -> None:
    """The entries that every step refreshes. `start` is the row of the recording at which `landing` begins."""
    out.impact_dy, at_least = flight.impact_y - flight.y, u32(0)
    put(
        out.to_fence,
        (flight.x - flight.x_min, flight.x_max - flight.x, flight.y - flight.y_min, flight.y_max - flight.y),
    )
    for slot in range(NEAREST):
        out.user_dx[slot] = out.user_dy[slot] = out.user_vx[slot] = out.user_vy[slot] = out.user_harm[slot] = 0
    for slot in range(fmin(landing.stop, NEAREST)):
        key = nearest_key(landing, flight.impact_x, flight.impact_y, at_least)
        at, at_least = u64(key & u32(MAX_IN_VIEW - 1)), u32(key + u32(1))
        if landing.x[at] == f32(_OUT_OF_RANGE):
            break
        row = u64(start) + at
        out.user_dx[slot], out.user_dy[slot] = landing.x[at] - flight.impact_x, landing.y[at] - flight.impact_y
        out.user_vx[slot], out.user_vy[slot] = world.traffic.vx[row], world.traffic.vy[row]
        out.user_harm[slot] = _harm_of(world, row)


@inline
def _splat(image: np.ndarray, side: int, column: float, row: float, value: float) -> None:
    """Share `value` among the cells around a place, which is counted in cells from the middle of a square image."""
    column, row = column + f32((side + 1) / 2), row + f32((side + 1) / 2)  # from one cell before the first
    if 0 < column < side + 1 and 0 < row < side + 1:
        for j in range(fmax(int(row), 1), fmin(int(row) + 2, side + 1)):
            for i in range(fmax(int(column), 1), fmin(int(column) + 2, side + 1)):
                image[u64((j - 1) * side + i - 1)] += value * (1 - abs(column - f32(i))) * (1 - abs(row - f32(j)))


@inline
def _ground_harm(world: World, part: int, layer: int, place: tuple[float, float], cell: float) -> float:
    raster, harm, variance = world.strike_model.ground.raster, world.sensing.harm_by_kind, f32(cell * cell / 6)
    if not len(raster.levels):
        return f32(0)
    people, vehicles = density_under(
        raster, (part, layer), (f32(place[0]), f32(place[1])), (variance, variance, f32(0))
    )
    return people * harm[PEDESTRIAN] + vehicles * harm[CAR]


@inline
def read_harm(world: World, start: int, landing: View, flight: Record, goal: Record, out: Record) -> None:
    """The entries that are refreshed with the field."""
    traffic, cells, layers = world.traffic, HARM_SIDE * HARM_SIDE, world.strike_model.ground.raster.layers
    out.harm_ahead[:], out.waypoint_harm[:] = 0, 0
    per_cell, reach = f32(1 / HARM_CELL), f32((HARM_SIDE + 1) / 2)
    for at in range(u64(landing.stop)):
        row, x, y = u64(start) + at, landing.x[at], landing.y[at]
        vx, vy = traffic.vx[row], traffic.vy[row]
        dx, dy = (x - f32(flight.impact_x)) * per_cell, (y - f32(flight.impact_y)) * per_cell
        ux, uy = (vx - f32(flight.vx)) * per_cell, (vy - f32(flight.vy)) * per_cell
        for time in range(len(HARM_TIMES)):
            column, line = dx + ux * f32(HARM_TIMES[time]), dy + uy * f32(HARM_TIMES[time])
            if fmax(abs(column), abs(line)) < reach:
                value = _harm_of(world, row) * per_cell * per_cell
                _splat(out.harm_ahead[time * cells :], HARM_SIDE, column, line, value)
        dx, dy = x - f32(flight.origin + goal.x), y - f32(goal.y)
        when = clip(-(dx * vx + dy * vy) / (vx * vx + vy * vy + f32(1e-6)), f32(0), f32(WAYPOINT_TIMES - 1))
        if (dx + vx * when) ** 2 + (dy + vy * when) ** 2 < f32(WAYPOINT_CELL**2):
            value = _harm_of(world, row) * f32(2 / np.pi / WAYPOINT_CELL**2)
            for second in range(WAYPOINT_TIMES):
                squared = (dx + vx * f32(second)) ** 2 + (dy + vy * f32(second)) ** 2
                out.waypoint_harm[second] += value * fmax(f32(1) - squared * f32(WAYPOINT_CELL**-2), f32(0))
    for cell in range(cells):
        x = flight.impact_x + (cell % HARM_SIDE - HARM_SIDE // 2) * MEAN_HARM_CELL
        y = flight.impact_y + (cell // HARM_SIDE - HARM_SIDE // 2) * MEAN_HARM_CELL
        out.mean_harm[cell] = _ground_harm(world, flight.part, layers - 1, (x, y), MEAN_HARM_CELL)


@inline
def harm_image(world: World, start: int, landing: View, flight: Record, out: np.ndarray) -> None:
    """Fill the flat image `out`, its top row first, with the harm per second of a landing in each cell, from 0 to 1."""
    along, across = world.sensing.field_grid
    cell = f32(along[1] - along[0])
    for j in range(GRID_SIDE):
        for i in range(GRID_SIDE):
            out[j * GRID_SIDE + i] = _ground_harm(
                world, flight.part, 0, (flight.x + along[i], flight.y + across[j]), cell
            )
    for at in range(u64(landing.stop)):
        column, row = (landing.x[at] - f32(flight.x)) / cell, (f32(flight.y) - landing.y[at]) / cell
        _splat(out, GRID_SIDE, column, row, _harm_of(world, u64(start) + at) / (cell * cell))
    for at in range(len(out)):
        fourth_root = np.sqrt(np.sqrt(fmax(out[at] * f32(1 / GRID_HARM[0]), f32(1))))
        out[at] = fmin(f32(4 / _LOG_RANGE) * approx_log(fourth_root), f32(1))
