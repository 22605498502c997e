"""Fill a flight's observation from what lies in its perception range."""

import numpy as np

from hetenv.core.entries import GRID, SCENE, scale_into
from hetenv.jit.decorators import Record, inline
from hetenv.jit.maths import clip, f32, first_at_least, fmax, fmin, norm, put, u32, u64
from hetenv.overflight.cover import forecast_cover
from hetenv.overflight.goals import hold_steps_left, time_needed
from hetenv.overflight.layout import GROUND_ACROSS, GROUND_ALONG, NEAREST
from hetenv.overflight.lookahead import rows_one_frame_on
from hetenv.overflight.nearby import at_landing, harm_image, read_harm, read_nearby
from hetenv.overflight.world import Traffic, World
from hetenv.risk.features import MAX_IN_VIEW, Features, Probe, View, lane_km, nearest_key, present_features, row_of
from hetenv.risk.field import risk_field
from hetenv.risk.ground import between, density_under
from hetenv.risk.model import risk_score
from hetenv.traffic.car_following import DEFAULT_STYLE
from hetenv.traffic.kinds import MOTORCYCLE, PEDESTRIAN
from hetenv.traffic.recording import DT

_SHRINK = 0.95  # of the squared range, until the road users in it fit the slots


@inline
def _nearest_rows(x: np.ndarray, start: int, stop: int, centre: float, most: int) -> tuple[int, int]:
    while stop - start > most:
        behind = centre - x[start] > x[stop - 1] - centre
        start, stop = start + behind, stop - (not behind)
    return start, stop


@inline
def view_of(traffic: Traffic, radius: float, flight: Record, route: Record) -> View:
    """The stretch of road that lies in range over its whole width. Of a scene it is the strip that holds the range."""
    across = fmax(fmax(flight.y - route.tracked_right, route.tracked_left - flight.y), 0.0)
    reach = np.sqrt(fmax(radius * radius - across * across, 0.0))
    frames, frame = traffic.frames, flight.frame
    start = first_at_least(traffic.x, frames.start[frame], frames.start[frame + 1], flight.x - reach)
    stop = first_at_least(traffic.x, frames.start[frame], frames.start[frame + 1], flight.x + reach)
    start, stop = _nearest_rows(traffic.x, start, stop, flight.x, MAX_IN_VIEW)
    road = lane_km(flight.x, radius, (0.0, route.tracked_width, frames.x_from[frame], frames.x_to[frame]))
    return View(traffic.x, traffic.y, traffic.vx, traffic.style, start, stop, road, radius)


@inline
def _read_state(world: World, flight: Record, route: Record, features: Features, out: Record) -> None:
    out.y, out.z = flight.y - (route.right_edge + route.left_edge) / 2, flight.z
    out.to_right_edge, out.to_left_edge = route.right_edge - flight.y, route.left_edge - flight.y
    out.vx, out.vy, out.vz, out.ax, out.ay, out.az = flight.vx, flight.vy, flight.vz, flight.ax, flight.ay, flight.az
    point = route.points[flight.waypoint]
    out.waypoint_dx = flight.origin + point.x - flight.x
    out.waypoint_dy = point.y - flight.y
    out.waypoint_dz = point.z - flight.z
    out.waypoint_distance = distance = norm(out.waypoint_dx, out.waypoint_dy) + f32(1e-6)
    out.bearing[0], out.bearing[1] = out.waypoint_dx / distance, out.waypoint_dy / distance
    out.view_margin = route.sight - norm(distance, flight.z) if route.sight < np.inf else 0.0
    out.progress, out.time_left = flight.progress, 1 - flight.step / route.deadline
    out.view_left = hold_steps_left(flight, route) / fmax(route.hold_steps, 1)
    out.spare_time = (route.deadline - flight.step) * DT - time_needed(flight, route, world.cruise_speed)
    out.wind_x, out.wind_y, out.risk = flight.wind_x, flight.wind_y, flight.risk
    out.impact_dx, out.fall_time = flight.impact_x - flight.x, flight.fall_time
    out.impact_to_right_edge = route.right_edge - flight.impact_y
    out.impact_to_left_edge = route.left_edge - flight.impact_y
    out.density, out.style, out.distance, out.height, out.relative_speed, out.conflict_angle = features


@inline
def _read_nearest(traffic: Traffic, view: View, flight: Record, out: Record) -> None:
    at_least, count = u32(0), fmin(view.stop - view.start, NEAREST)
    for slot in range(count):
        key = nearest_key(view, flight.x, flight.y, at_least)
        row, at_least = row_of(view, key), u32(key + u32(1))
        out.present[slot], out.vehicle_style[slot] = 1, traffic.style[row] - DEFAULT_STYLE
        out.vehicle_dx[slot], out.vehicle_dy[slot] = traffic.x[row] - flight.x, traffic.y[row] - flight.y
        out.vehicle_dvx[slot], out.vehicle_vy[slot] = traffic.vx[row] - flight.vx, traffic.vy[row]
        out.vehicle_length[slot] = traffic.length[row]
    for slot in range(count, NEAREST):
        out.present[slot] = out.vehicle_style[slot] = out.vehicle_dx[slot] = out.vehicle_dy[slot] = 0
        out.vehicle_dvx[slot] = out.vehicle_vy[slot] = out.vehicle_length[slot] = 0


@inline
def _read_ground(world: World, flight: Record, out: Record) -> None:
    """From the static part of the ground map alone: the recording's mean traffic would tell of the future."""
    ground, part, places = world.strike_model.ground, flight.part, len(GROUND_ACROSS)
    bands, zero = ground.bands, f32(0)
    spread = (f32(flight.impact_xx), f32(flight.impact_yy), f32(flight.impact_xy))
    for across in range(places):
        y, people, oncoming, carriageways = f32(flight.impact_y + GROUND_ACROSS[across]), zero, zero, 0
        for band in range(ground.first_band[part], ground.first_band[part + 1]):
            carriageways += bands.kind[band] == MOTORCYCLE  # each has one band of riders, over its whole width
            if bands.kind[band] == PEDESTRIAN:
                people += bands.density[band] * between(bands.right_edge[band], bands.left_edge[band], y, spread[1])
            elif bands.kind[band] == MOTORCYCLE and carriageways > 1:
                oncoming += between(bands.right_edge[band], bands.left_edge[band], y, spread[1])
        out.ground_oncoming[across] = clip(oncoming, zero, f32(1))
        for along in range(len(GROUND_ALONG)):
            if len(ground.raster.levels):
                x = f32(flight.impact_x + GROUND_ALONG[along])
                people, _ = density_under(ground.raster, (part, 0), (x, y), spread)
            out.ground_people[along * places + across] = fmax(people, zero) * world.sensing.person_harm


@inline
def _rows_in_range(view: View, flight: Record, rows: np.ndarray) -> int:
    """Fill `rows` with those of the road users in range, or in a smaller one if they are too many. Returns how many."""
    squared = f32(view.radius**2)
    while True:
        count = 0
        for row in range(u64(view.start), u64(view.stop)):
            if (view.x[row] - f32(flight.x)) ** 2 + (view.y[row] - f32(flight.y)) ** 2 < squared:
                rows[fmin(count, len(rows) - 1)], count = row, count + 1
        if count <= len(rows):
            return count
        squared *= f32(_SHRINK)


@inline
def _read_scene(world: World, view: View, index: int, route: Record) -> None:
    state, traffic, over_road = world.state, world.traffic, world.sensing.over_road
    flight, out, vehicles, rows = state.flights[index], state.scene[index], state.vehicles[index], state.rows[index]
    start, stop = _nearest_rows(traffic.x, view.start, view.stop, flight.x, len(rows))
    count, left = stop - start if over_road else _rows_in_range(view, flight, rows), route.count - flight.waypoint
    # The last step's slots need clearing too, and whole blocks of 8 are faster than a loop's odd end.
    touched = fmin((fmax(count, int(out.counts[1])) + 7) & -8, len(rows))
    for column in range(len(traffic.table) + 1):
        source, slots = traffic.table[column] if column < len(traffic.table) else traffic.style, vehicles[column]
        for slot in range(touched * over_road):
            slots[slot] = source[u64(start + slot)] if slot < count else f32(0)
        for slot in range(touched * (1 - over_road)):
            slots[slot] = source[u64(rows[slot])] if slot < count else f32(0)
    if world.sensing.tells_ground:
        for slot in range(touched):
            vehicles[-1, slot] = world.strike_model.kinds[u64(vehicles[0, slot])] if slot < count else 0
        out.unfilmed = flight.unfilmed
        put(out.site, (np.float64(route.part), route.tracked_width))
        if flight.step % world.sensing.field_steps == 0:
            _read_ground(world, flight, out)

    put(out.uav, (flight.x, flight.y, flight.z, flight.vx, flight.vy, flight.vz, flight.ax, flight.ay, flight.az))
    put(out.wind, (flight.wind_x, flight.wind_y))
    put(out.clock, (flight.step * DT, (route.deadline - flight.step) * DT, hold_steps_left(flight, route) * DT))
    put(out.fence, (flight.x_min, flight.x_max, flight.y_min, flight.y_max, flight.z_min, flight.z_max))
    # Where the observed stretch ends is told only within range.
    x_from = clip(np.float64(traffic.frames.x_from[flight.frame]), flight.x - view.radius, flight.x + view.radius)
    x_to = clip(np.float64(traffic.frames.x_to[flight.frame]), flight.x - view.radius, flight.x + view.radius)
    put(out.road, (route.right_edge, route.left_edge, x_from, x_to))
    put(out.counts, (left, count))
    for ahead in range(len(out.route) // 3):
        point = route.points[flight.waypoint + fmin(ahead, left - 1)]
        put(out.route, (flight.origin + point.x, point.y, point.z), 3 * ahead)


@inline
def _read_road(world: World, view: View, probe: Probe, index: int, is_due: bool) -> None:
    """The readings that only a road has. Most are refreshed only when that `is_due`."""
    state, sensing = world.state, world.sensing
    flight, readings, field = state.flights[index], state.readings[index], state.field[index]
    if sensing.mode != GRID:
        _read_nearest(world.traffic, view, flight, readings)
    if not is_due:
        return
    if sensing.tells_ground:
        _read_ground(world, flight, readings)
    forecast = world.traffic.forecast
    risk_field(sensing.risk_model, view, forecast, sensing.field_weight, probe, sensing.field_grid, field)
    if sensing.mode != GRID:
        put(readings.field, field)
        forecast_cover(world, view, flight, world.routes[flight.route], readings.cover)


@inline
def observe(world: World, index: int) -> None:
    """Also sets the flight's `risk`."""
    state, sensing = world.state, world.sensing
    flight = state.flights[index]
    route = world.routes[flight.route]
    view = view_of(world.traffic, sensing.radius, flight, route)
    flight.seen_start, flight.seen_stop = rows_one_frame_on(world.traffic.frames, flight.frame, view.start, view.stop)
    probe = Probe(flight.x, flight.y, flight.z, flight.vx, flight.vy)
    features = present_features(view, world.traffic.vy, probe)
    flight.risk = risk_score(sensing.risk_model, features)
    if sensing.mode == SCENE:
        _read_scene(world, view, index, route)
        return

    readings = state.readings[index]
    _read_state(world, flight, route, features, readings)
    readings.unfilmed, field, is_due = flight.unfilmed, state.field[index], flight.step % sensing.field_steps == 0
    if sensing.over_road:
        _read_road(world, view, probe, index, is_due)
    if sensing.tells_nearby:
        landing = at_landing(world, view, flight, state.landings[index])
        read_nearby(world, view.start, landing, flight, readings)
        if is_due and sensing.mode != GRID:
            read_harm(world, view.start, landing, flight, route.points[flight.waypoint], readings)
        elif is_due and not sensing.over_road:
            harm_image(world, view.start, landing, flight, field)
    for cell in range(state.grid.shape[1] * is_due):
        state.grid[index, cell] = np.uint8(field[cell] * f32(255) + f32(0.5))
    vector, flat, (centre, factor) = state.vector[index], world.flat_readings[index], sensing.scales
    for run in range(len(sensing.runs)):
        source, start, stop = u64(sensing.runs[run, 0]), u64(sensing.runs[run, 1]), u64(sensing.runs[run, 2])
        scale_into(vector[start:stop], flat[source:], (centre[start:], factor[start:]))
