"""Fill a flight's observation."""

import numpy as np

from hetenv.aircraft.motion import Vector
from hetenv.core.entries import GRID, SCENE, scale_into
from hetenv.jit.decorators import Record, inline
from hetenv.jit.maths import clip, fmin, norm, put
from hetenv.terrain.heights import height_at
from hetenv.terrain.layout import MOVER_COLUMNS, OBSTACLE_UNIT, POINT_SLOTS, POINT_UNIT, TOKEN
from hetenv.terrain.movers import mover_at
from hetenv.terrain.sensors import (
    MOVER_X_DRAWS,
    MOVER_Y_DRAWS,
    height_image,
    nearest_obstacles,
    ray_fan,
    rays_ahead,
    sensor_error,
)
from hetenv.terrain.tours import at
from hetenv.terrain.world import World

_COLUMNS = len(TOKEN)


@inline
def _turned(vector: Vector, cos: float, sin: float, factor: float) -> Vector:
    """Forward, left and up."""
    return (
        (vector[0] * cos + vector[1] * sin) * factor,
        (vector[1] * cos - vector[0] * sin) * factor,
        vector[2] * factor,
    )


@inline
def _offset(flight: Record, place: Vector) -> Vector:
    return place[0] - flight.x, place[1] - flight.y, place[2] - flight.z


@inline
def _mover(world: World, index: int, mover: int) -> tuple[Vector, Vector]:
    """Its place as sensed, and its velocity."""
    flight, track, limits = world.state.flights[index], world.state.movers[index, mover], world.limits
    (x, y, z), then = mover_at(track, flight.step, limits.scale), mover_at(track, flight.step + 1, limits.scale)
    velocity = ((then[0] - x) / limits.dt, (then[1] - y) / limits.dt, (then[2] - z) / limits.dt)
    return (
        x + sensor_error(world, flight, MOVER_X_DRAWS + mover),
        y + sensor_error(world, flight, MOVER_Y_DRAWS + mover),
        z,
    ), velocity


@inline
def _read_state(world: World, index: int, cos: float, sin: float, out: Record) -> Vector:
    """Returns the offset of the next point."""
    flight, airspace, limits = world.state.flights[index], world.airspace, world.limits
    places, order, per_scale = world.state.places[index], world.state.order[index, 0], 1 / limits.scale
    put(
        out.position,
        (
            (flight.x - (flight.x_min + flight.x_max) / 2) * per_scale,
            (flight.y - (flight.y_min + flight.y_max) / 2) * per_scale,
        ),
    )
    put(out.heading, (cos, sin))
    put(out.wind, _turned((flight.wind_x, flight.wind_y, 0.0), cos, sin, 1 / limits.speed)[:2])
    out.speed, out.climb = flight.speed / limits.speed, flight.climb / limits.climb
    out.above_floor = (flight.z - height_at(airspace.floor, airspace.per_metre, flight.x, flight.y)) * per_scale
    out.below_ceiling = (height_at(airspace.ceiling, airspace.per_metre, flight.x, flight.y) - flight.z) * per_scale
    out.nearness, out.blocked, out.time_left = flight.risk, flight.blocked, 1 - flight.step / flight.deadline
    out.stalled = flight.stalled
    for slot in range(POINT_SLOTS):
        token = (0.0, 0.0, 0.0, 0.0, 0.0)
        if slot < flight.points_left:
            place, tiles = at(places, order[slot + 1]), airspace.tiles
            row = fmin(int(place[1] / airspace.tile), tiles.shape[1] - 1)
            column = fmin(int(place[0] / airspace.tile), tiles.shape[2] - 1)
            forward, left, up = _turned(_offset(flight, place), cos, sin, per_scale / POINT_UNIT)
            token = (forward, left, up, norm(norm(forward, left), up), np.float64(tiles[3, row, column]))
        put(out.points, token, slot * _COLUMNS)
    offset = _offset(flight, at(places, order[1]))
    forward, left, up = _turned(offset, cos, sin, per_scale)
    out.bearing, out.elevation = np.arctan2(left, forward), np.arctan2(up, norm(forward, left))
    out.distance = norm(norm(forward, left), up)
    return offset


@inline
def _read_scene(world: World, index: int, out: Record) -> None:
    flight, dt, movers = world.state.flights[index], world.limits.dt, world.state.movers.shape[1]
    put(out.uav, (flight.x, flight.y, flight.z, flight.speed, flight.heading, flight.climb))
    put(out.wind, (flight.wind_x, flight.wind_y))
    put(out.clock, (flight.step * dt, (flight.deadline - flight.step) * dt))
    put(out.fence, (flight.x_min, flight.x_max, flight.y_min, flight.y_max))
    put(out.counts, (flight.points_left, movers))
    for slot in range(world.state.places.shape[1] - 1):
        place = at(world.state.places[index], world.state.order[index, 0, slot + 1])
        put(out.points, place if slot < flight.points_left else (0.0, 0.0, 0.0), 3 * slot)
    for mover in range(movers):
        place, velocity = _mover(world, index, mover)
        put(out.movers, (*place, *velocity), MOVER_COLUMNS * mover)


@inline
def observe(world: World, index: int) -> None:
    """Write flight `index`'s observation into the buffers of `world.state`, in the form that the settings chose."""
    state, flight = world.state, world.state.flights[index]
    if world.sensing.mode == SCENE:
        _read_scene(world, index, state.scene[index])
        return
    cos = np.cos(flight.heading)
    sin = np.sin(flight.heading)
    readings = state.readings[index]
    vector = state.vector[index]
    east, north, _ = _read_state(world, index, cos, sin, readings)
    fixed, way = fmin(world.flat_readings.shape[1], len(vector)), norm(east, north) + 1e-9
    if world.sensing.mode == GRID:
        height_image(world, flight, cos, sin, state.grid[index])
    else:
        ray_fan(world, flight, east / way, north / way, way, readings)
        rays_ahead(world, flight, cos, sin, readings.ahead)
        nearest_obstacles(world, index, cos, sin, vector[fixed:])
        for mover in range(state.movers.shape[1]):
            place, velocity = _mover(world, index, mover)
            offset = _turned(_offset(flight, place), cos, sin, 1 / (OBSTACLE_UNIT * world.limits.scale))
            for column, value in enumerate((*offset, *_turned(velocity, cos, sin, 1 / world.limits.speed))):
                vector[fixed + world.sensing.nearest * _COLUMNS + MOVER_COLUMNS * mover + column] = clip(
                    value, -1.0, 1.0
                )
    scale_into(vector[:fixed], world.flat_readings[index], world.sensing.scales)
