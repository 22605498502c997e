"""What the UAV senses of the surface: the nearest obstacle points, and the room along a fan of rays."""

import numpy as np

from hetenv.core.entries import GRID_SIDE
from hetenv.jit.decorators import Record, inline
from hetenv.jit.maths import approx_normal, clip, f32, fmax, fmin, mix, u64
from hetenv.terrain.heights import height_at
from hetenv.terrain.layout import (
    AHEAD_BEARINGS,
    AHEAD_RANGES,
    BEARINGS,
    NEAR_RANGES,
    OBSTACLE_UNIT,
    RANGES,
    STEEPEST_READING,
    TOKEN,
    USUAL_NEAREST,
)
from hetenv.terrain.world import World

_COLUMNS = len(TOKEN)
_COS, _SIN, _AHEAD_COS, _AHEAD_SIN = np.cos(BEARINGS), np.sin(BEARINGS), np.cos(AHEAD_BEARINGS), np.sin(AHEAD_BEARINGS)
_AHEAD_DRAWS, MOVER_X_DRAWS, MOVER_Y_DRAWS, _OBSTACLE_DRAWS = 100, 200, 300, 1000  # each sensor's first noise draw
_FARTHEST, _KEY_STEPS, _KEY_SLOTS = 7, 2**18, 1024  # an int32 sort key holds a distance, in steps, above a tile's slot
_WALL = 10.0  # a gradient that nothing flies
_PIXEL, _SHADES = 2.0, 12.0  # scales: of the image's cell, and from its middle grey to white


@inline
def sensor_error(world: World, flight: Record, draw: int) -> float:
    """The noise of reading number `draw` in this step, m. The scenario and the step fix it."""
    return (
        world.sensing.noise * approx_normal(mix(u64(flight.scenario)) + u64(flight.step), draw)
        if world.sensing.noise
        else 0.0
    )


@inline
def nearest_obstacles(world: World, index: int, cos: float, sin: float, out: np.ndarray) -> None:
    """Write the nearest obstacle points into `out`, each as `layout.TOKEN`. `cos` and `sin` are the heading's.

    Each tile around the UAV is a vertical column under its highest node, and gives that column's nearest point.
    """
    tiles, flight, side = world.airspace.tiles, world.state.flights[index], world.sensing.window
    found, keys, nearest = world.state.candidates[index], world.state.keys[index], world.sensing.nearest
    per_unit = f32(1 / (OBSTACLE_UNIT * world.limits.scale * np.sqrt(nearest / USUAL_NEAREST)))
    wide, high = fmin(side, tiles.shape[2]), fmin(side, tiles.shape[1])
    west = clip(int(flight.x / world.airspace.tile + 0.5) - side // 2, 0, tiles.shape[2] - wide)
    south = clip(int(flight.y / world.airspace.tile + 0.5) - side // 2, 0, tiles.shape[1] - high)
    for row in range(high):
        for column in range(wide):
            slot, j, i = u64(row * wide + column), u64(south + row), u64(west + column)
            found[0, slot], found[1, slot] = tiles[0, j, i] - f32(flight.x), tiles[1, j, i] - f32(flight.y)
            found[2, slot], found[4, slot] = tiles[2, j, i] - f32(flight.z), tiles[3, j, i]
    count = wide * high
    for slot in range(3 * count if world.sensing.noise else 0):
        found[slot % 3, slot // 3] += sensor_error(world, flight, _OBSTACLE_DRAWS + slot)
    for slot in range(count):
        east = found[0, slot] * per_unit
        north = found[1, slot] * per_unit
        up = fmin(found[2, slot], f32(0)) * per_unit
        found[0, slot], found[1, slot] = east * f32(cos) + north * f32(sin), north * f32(cos) - east * f32(sin)
        found[2, slot], found[3, slot] = up, np.sqrt(east * east + north * north + up * up)
        steps = np.int32(fmin(found[3, slot], f32(_FARTHEST)) * f32(_KEY_STEPS))
        keys[slot] = steps * np.int32(_KEY_SLOTS) + np.int32(slot)
    for slot in range(count):
        rank, key = np.int32(0), keys[slot]
        for other in range(count):  # counting has no branch to mispredict, so it beats sorting
            rank = np.int32(rank + np.int32(keys[other] < key))
        if rank < nearest:
            for column in range(_COLUMNS):
                out[u64(rank * _COLUMNS + column)] = clip(found[column, slot], f32(-1), f32(1))


@inline
def ray_fan(world: World, flight: Record, east: float, north: float, way: float, out: Record) -> None:
    """Write the climb gradients and the free length along each ray of `layout.BEARINGS` into the record `out`.

    The rays spread around the unit vector (`east`, `north`) to the next point, which is `way` metres off.
    """
    airspace, scale, steepest = world.airspace, world.limits.scale, world.limits.gradient
    longest = clip(way / scale, RANGES[0], RANGES[-1])
    for ray in range(len(BEARINGS)):
        dx, dy = (east * _COS[ray] - north * _SIN[ray]) * scale, (north * _COS[ray] + east * _SIN[ray]) * scale
        least, most, near, free, z = -_WALL, _WALL, -_WALL, 0.0, flight.z + sensor_error(world, flight, ray)
        for sample in range(len(RANGES)):
            reach = fmin(RANGES[sample], longest)
            x, y, per_run = flight.x + reach * dx, flight.y + reach * dy, 1 / (reach * scale)
            inside = flight.x_min <= x <= flight.x_max and flight.y_min <= y <= flight.y_max
            least = fmax(
                least, (height_at(airspace.floor, airspace.per_metre, x, y) - z) * per_run if inside else _WALL
            )
            most = fmin(most, (height_at(airspace.ceiling, airspace.per_metre, x, y) - z) * per_run)
            near = least if sample < NEAR_RANGES else near
            free = reach if fmax(least, -steepest) <= fmin(most, steepest) else free
            if reach == longest or (least > STEEPEST_READING and sample >= NEAR_RANGES - 1):
                break
        out.near_climb[ray] = near
        out.least_climb[ray] = least
        out.most_climb[ray] = most
        out.free[ray] = free / longest


@inline
def rays_ahead(world: World, flight: Record, cos: float, sin: float, out: np.ndarray) -> None:
    """Write into `out` the least gradient that clears the surface, for each ray of `layout.AHEAD_BEARINGS`."""
    airspace = world.airspace
    for ray in range(len(AHEAD_BEARINGS)):
        dx, dy = cos * _AHEAD_COS[ray] - sin * _AHEAD_SIN[ray], sin * _AHEAD_COS[ray] + cos * _AHEAD_SIN[ray]
        least, z = -_WALL, flight.z + sensor_error(world, flight, _AHEAD_DRAWS + ray)
        for reach in AHEAD_RANGES:
            run = reach * world.limits.scale
            least = fmax(
                least,
                (height_at(airspace.surface, airspace.per_metre, flight.x + run * dx, flight.y + run * dy) - z) / run,
            )
        out[ray] = least


@inline
def height_image(world: World, flight: Record, cos: float, sin: float, out: np.ndarray) -> None:
    """Draw the surface's height relative to the UAV into the flat image `out`, heading upwards. 128 is level."""
    airspace, scale = world.airspace, world.limits.scale
    for cell in range(len(out)):
        forward = ((GRID_SIDE - 1) / 2 - cell // GRID_SIDE) * _PIXEL * scale
        left = ((GRID_SIDE - 1) / 2 - cell % GRID_SIDE) * _PIXEL * scale
        x, y = flight.x + forward * cos - left * sin, flight.y + forward * sin + left * cos
        above = height_at(airspace.surface, airspace.per_metre, x, y) - flight.z + sensor_error(world, flight, cell)
        out[cell] = np.uint8(clip(128.5 + 127 * above / (_SHADES * scale), 0.0, 255.0))
