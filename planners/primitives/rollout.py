"""Fly every primitive ahead in coarse steps, and note the features of `layout`. `pinned[0]` is the `Work`."""

from typing import Any, NamedTuple

import numpy as np

from hetenv.aircraft.fall import FallTable, arrival_of, launch, overall
from hetenv.aircraft.limits import Limits
from hetenv.aircraft.motion import Fence, closest_approach
from hetenv.highway.fleet.settings import MISSIONS, NEIGHBOUR
from hetenv.jit.decorators import Record, hot_kernel, inline
from hetenv.jit.maths import clip, f32, fmax, fmin, norm, put
from hetenv.jit.stack import on_stack
from hetenv.overflight.goals import is_line
from hetenv.risk.ground import person_struck
from hetenv.risk.harm import HARM_PER_DEATH
from hetenv.traffic.kinds import PEDESTRIAN
from hetenv.traffic.recording import DT
from planners.mpc.autopilot import DETOURS, MissionState, spare_time, steer, take_off
from planners.primitives.harm import Falls, Ground, View, on_map, on_users, view_of
from planners.primitives.layout import CLEARANCE, NEAR_SPANS, SPAN_OF_STEP, SPANS, STEPS
from planners.primitives.library import COUNT, TOWARDS, WITHIN, aim_at_nearest, family_of, kept_inside, set_controls
from planners.scene import Road

_SHORT = 11  # steps of a rollout above the road, where no wait has to be seen to its end
_SOON, _LATER = 3, 5  # the steps that end after 2 s and 4 s
_STEPS_PER_ARRIVAL = 3  # over a scene: the slant of a fall changes slowly, and takes long to work out
_PIECES = 2  # of the line from a rollout's end to the goal
_MISSIONS, _COLUMNS = len(MISSIONS), len(NEIGHBOUR)


class Flights(NamedTuple):
    """One row per flight: what it observes, what it chose last, and what its policy is told."""

    scene: np.ndarray  # records of the `scene` observation's state
    vehicles: np.ndarray  # (flights, columns, slots)
    company: np.ndarray  # the observation's; no columns outside a fleet
    chosen: np.ndarray  # the number of the last primitive, and its `climb`
    climb: np.ndarray
    own: np.ndarray  # FLIGHT_FEATURES
    primitives: np.ndarray  # (flights, COUNT) PRIMITIVE_FEATURES
    actions: np.ndarray  # (flights, COUNT, 3): the first action of each


class Work(NamedTuple):
    """The one argument of `describe`."""

    flights: Flights
    library: np.ndarray
    goals: np.ndarray  # (missions, parts, waypoints that follow) WAYPOINT records, whose places are not set
    known_goals: np.ndarray  # (missions, parts): how many of those are filled
    ground: Ground
    fall: FallTable  # condensed
    cruise_fall: float  # m/s through the air, at which a fall from the cruise lands
    limits: Limits
    gust: float
    separation: float
    waypoints: np.ndarray  # this and the rest are room to work in
    controls: np.ndarray
    pilots: np.ndarray
    users: np.ndarray
    moments: np.ndarray


@inline
def _mission_state(work: Work, scene: Record, goals: np.ndarray) -> MissionState:
    """As `MissionState.of`, but always with a plan of detours."""
    left, legs, uav = int(scene.counts[0]), 0, scene.uav
    for ahead in range(left):
        if ahead == left - 1 or not (is_line(goals[left - 1 - ahead]) and is_line(goals[left - 2 - ahead])):
            work.waypoints[legs] = goals[left - 1 - ahead]
            goal, legs = work.waypoints[legs], legs + 1
            goal.x, goal.y, goal.z = scene.route[3 * ahead], scene.route[3 * ahead + 1], scene.route[3 * ahead + 2]
    work.waypoints[0].x_min += scene.unfilmed
    real, fence, road = np.float64, scene.fence, scene.road
    time, time_left = np.rint(scene.clock[0] / DT) * DT, np.rint(scene.clock[1] / DT) * DT
    return MissionState(
        (real(uav[0]), real(uav[1]), real(uav[2])),
        (real(uav[3]), real(uav[4]), real(uav[5])),
        time,
        time + time_left,
        real(scene.clock[2]),
        work.waypoints[:legs],
        work.limits,
        Fence(real(fence[0]), real(fence[1]), real(fence[2]), real(fence[3]), real(fence[4]), real(fence[5])),
        Road(real(road[0]), real(road[1]), real(road[2]), real(road[3])),
        1,
    )


@inline
def _squashed(value: float, half: float) -> float:
    return value / (abs(value) + half)


@inline
def _fourth_root(value: float) -> float:
    return np.sqrt(np.sqrt(fmax(f32(value), f32(0))))


@inline
def _height_share(height: float, state: MissionState) -> float:
    return (height - state.fence.z_min) / fmax(state.fence.z_max - state.fence.z_min, 1.0)


@inline
def _distance_left(pilot: Record, state: MissionState) -> float:
    goal = state.waypoints[pilot.waypoint]
    return fmax(goal.x + goal.x_min - pilot.x, 0.0) if is_line(goal) else norm(goal.x - pilot.x, goal.y - pilot.y)


@inline
def _off_road(y: float, state: MissionState, view: View) -> tuple[float, float]:
    own, every = fmax(state.road.right_edge - y, y - state.road.left_edge), fmax(view.edges[0] - y, y - view.edges[1])
    return view.over_road * _squashed(own, 4), view.over_road * _squashed(every, 8)


@inline
def _land(
    work: Work, pilot: Record, now: tuple[float, tuple[float, float], int], falls: Falls, k: int, step: int
) -> None:
    """Note the fall of primitive `k`. `now` is the time of the decision, the wind, and whether it is over a road."""
    (time, wind, over_road), place, velocity = now, (pilot.x, pilot.y, pilot.z), (pilot.vx, pilot.vy, pilot.vz)
    hit = overall(work.moments, launch(work.fall, place, velocity, wind, work.moments))
    falls.x[k], falls.y[k], falls.time[k] = hit.x, hit.y, hit.time + pilot.time - time
    falls.xx[k], falls.yy[k], falls.xy[k], falls.xt[k], falls.tt[k] = hit.xx, hit.yy, hit.xy, hit.xt, hit.tt
    if over_road:  # in a closed vehicle, severity grows about as the speed of the fall does
        falls.factor[k] = hit.speed / work.cruise_fall
    elif step % _STEPS_PER_ARRIVAL == 0:
        area, lethal = person_struck(arrival_of(work.fall, place, velocity, wind), work.ground.uav)
        falls.factor[k] = HARM_PER_DEATH * area * lethal / work.ground.harm_by_kind[PEDESTRIAN]


@inline
def _nearness(work: Work, company: np.ndarray, state: MissionState, pilot: Record, dt: float) -> float:
    """To the nearest other UAV in the last `dt`, if those keep their velocities."""
    slots, clearance = (len(company) - _MISSIONS) // _COLUMNS, CLEARANCE * work.separation + 1e-6
    (x, y, z), (vx, vy, vz), time, least = state.start, state.velocity, pilot.time - state.time, clearance**2
    for at in range(_MISSIONS, _MISSIONS + slots):
        if company[at]:
            ux, uy, uz = vx + company[at + 4 * slots], vy + company[at + 5 * slots], vz + company[at + 6 * slots]
            dx, dy = x + company[at + slots] + ux * time - pilot.x, y + company[at + 2 * slots] + uy * time - pilot.y
            dz = clip(z + company[at + 3 * slots] + uz * time, state.fence.z_min, state.fence.z_max) - pilot.z
            before = (dx - (ux - pilot.vx) * dt, dy - (uy - pilot.vy) * dt, dz - (uz - pilot.vz) * dt)
            least = fmin(least, closest_approach(before, (dx, dy, dz)))
    return 1 - np.sqrt(least) / clearance


@inline
def _note_step(work: Work, index: int, k: int, step: int, state: MissionState, view: View, landing_y: float) -> None:
    pilot, out, limits, goal = work.pilots[k], work.flights.primitives[index, k], work.limits, state.waypoints[0]
    if step == 0:
        within = family_of(state) == WITHIN
        vx, vy = kept_inside(state, pilot.vx, pilot.vy, STEPS[0]) if within else (pilot.vx, pilot.vy)
        put(work.flights.actions[index, k], (vx / limits.speed, vy / limits.speed, pilot.vz / limits.climb))
        out.effort = norm(pilot.ax, pilot.ay) / limits.acceleration
    elif step == _SOON:
        out.speed, out.sideways = norm(pilot.vx, pilot.vy) / limits.speed, view.over_road * _squashed(abs(pilot.vy), 2)
        put(out.off_road, _off_road(landing_y, state, view))
    elif step == _LATER:
        out.height, distance = _height_share(pilot.z, state), norm(goal.x - pilot.x, goal.y - pilot.y)
        put(out.later_off_road, _off_road(landing_y, state, view))
        put(out.from_goal, (_squashed(distance, 6), _squashed(distance, 60)))


@inline
def _note_times(work: Work, index: int, state: MissionState, flying: np.ndarray, spare: np.ndarray) -> None:
    outs, least, most, (needed,) = work.flights.primitives[index], f32(np.inf), f32(-np.inf), on_stack(1, f32)
    for k in range(COUNT):
        needed[k] = flying[k] * (_distance_left(work.pilots[k], state) / work.limits.speed + work.pilots[k].hold_left)
        least, most = fmin(least, needed[k]), fmax(most, spare[k])
    for k in range(COUNT):
        outs[k].time_beyond, outs[k].time_lost = _fourth_root(needed[k] - least), _fourth_root(most - spare[k])
        outs[k].late, outs[k].slack = _squashed(fmax(-spare[k], f32(0)), 1), _squashed(fmax(spare[k], f32(0)), 3)


@inline
def _note_harm_beyond(
    work: Work, index: int, state: MissionState, view: View, falls: Falls, flying: np.ndarray
) -> None:
    """`falls` are the last of the rollouts, which this overwrites."""
    (dx, dy, unknown, mean, total), holding = on_stack(5, f32), np.inf
    for k in range(COUNT):
        goal = state.waypoints[work.pilots[k].waypoint]
        to_point, holding = flying[k] * (not is_line(goal)) / _PIECES, fmin(holding, work.pilots[k].hold_left)
        dx[k], dy[k], unknown[k], mean[k] = to_point * (goal.x - falls.x[k]), to_point * (goal.y - falls.y[k]), 0, 0
    for piece in range(_PIECES * (not is_line(state.waypoints[0]))):
        for k in range(COUNT):
            falls.x[k], falls.y[k] = falls.x[k] + dx[k] / (2 - piece), falls.y[k] + dy[k] / (2 - piece)
        on_map(work.ground, view, falls, (dx, dy), (unknown, mean))
    for k in range(COUNT):
        total[k] = mean[k] * norm(dx[k], dy[k]) / work.limits.speed
        falls.x[k], falls.y[k], dx[k], dy[k], mean[k] = state.waypoints[0].x, state.waypoints[0].y, 0, 0, 0
    if state.waypoints[0].hold:
        on_map(work.ground, view, falls, (dx, dy), (unknown, mean))
    for k in range(COUNT):
        in_hold = flying[k] * mean[k] * (work.pilots[k].hold_left - holding)
        work.flights.primitives[index, k].harm_beyond = _fourth_root((total[k] + in_hold) / view.usual)


@inline
def _roll_out(work: Work, index: int, state: MissionState, view: View, family: int) -> None:
    flights, knots, scene = work.flights, len(state.waypoints) * (DETOURS + 1), work.flights.scene[index]
    outs, now = (
        flights.primitives[index],
        (state.time, (np.float64(scene.wind[0]), np.float64(scene.wind[1])), view.over_road),
    )
    falls, (x, y, time), swept = Falls(*on_stack(9, f32)), on_stack(3, f32), on_stack(3, f32)
    flying, share, harm, mean, spare = on_stack(5, f32)
    for k in range(COUNT):
        primitive, out = work.library[family, k], outs[k]
        out.climb = flights.climb[index] if np.isnan(primitive.climb) else primitive.climb
        out.chosen, out.seconds, flying[k] = k == flights.chosen[index], _squashed(primitive.seconds, 3), 1
        set_controls(primitive, family, out.climb, state, work.controls[k, :knots])
        take_off(work.pilots[k], state)
    _land(work, work.pilots[0], now, falls, 0, 0)
    for k in range(COUNT):
        x[k], y[k], time[k] = falls.x[0], falls.y[0], falls.time[0]
    for step in range(len(STEPS) if family == TOWARDS else _SHORT):
        dt, span, any_flying = STEPS[step], SPAN_OF_STEP[step], False
        for k in range(COUNT):
            pilot, share[k] = work.pilots[k], 0
            if flying[k]:
                if family == TOWARDS:
                    aim_at_nearest(work.controls[k, knots - 1], state.waypoints[0], (pilot.x, pilot.y, pilot.z))
                taken = steer(pilot, state, work.controls[k, :knots], dt)
                share[k], flying[k], any_flying = taken / view.usual, taken == dt, True
                spare[k] = state.deadline - (pilot.time - dt + taken)
        if not any_flying:
            break
        for k in range(COUNT):
            _land(work, work.pilots[k], now, falls, k, step)
            _note_step(work, index, k, step, state, view, falls.y[k])
        for k in range(COUNT * (span < NEAR_SPANS and flights.company.shape[1] > 0)):
            near = _nearness(work, flights.company[index], state, work.pilots[k], dt * (step > 0)) * (share[k] > 0)
            outs[k].nearness[span] = fmax(outs[k].nearness[span], f32(near))
        for k in range(COUNT):  # from the falls at the step's end to those in its middle
            swept[0][k], swept[1][k], swept[2][k] = falls.x[k] - x[k], falls.y[k] - y[k], falls.time[k] - time[k]
            x[k], y[k], time[k], harm[k], mean[k] = falls.x[k], falls.y[k], falls.time[k], 0, 0
            falls.x[k], falls.y[k] = x[k] - swept[0][k] / f32(2), y[k] - swept[1][k] / f32(2)
            falls.time[k] -= swept[2][k] / f32(2)
        on_users(view, work.ground.noise, falls, swept, harm)
        on_map(work.ground, view, falls, swept, (harm, mean))
        for k in range(COUNT):
            outs[k].harm[span] += harm[k] * share[k]
            outs[k].mean_harm[span] += mean[k] * share[k]
    for k in range(COUNT):
        falls.x[k], falls.y[k] = x[k], y[k]
        spare[k] = spare_time(work.pilots[k], state) if flying[k] else spare[k]
        for span in range(SPANS):
            outs[k].harm[span] = _fourth_root(outs[k].harm[span])
            outs[k].mean_harm[span] = _fourth_root(outs[k].mean_harm[span])
    _note_times(work, index, state, flying, spare)
    _note_harm_beyond(work, index, state, view, falls, flying)


@inline
def _note_flight(work: Work, index: int, state: MissionState, view: View, family: int) -> None:
    out, goal, pilot, limits = work.flights.own[index], state.waypoints[0], work.pilots[0], work.limits
    take_off(pilot, state)
    slack = fmax(spare_time(pilot, state), 0.0)
    out.family[family], out.holds, out.urban = 1, goal.hold > 0, 1 - view.over_road
    out.last_leg, distance = len(state.waypoints) == 1, _distance_left(pilot, state)
    put(out.slack, (_squashed(slack, 2), _squashed(slack, 15)))
    out.time_left, out.hold_left = _squashed(state.deadline - state.time, 30), _squashed(state.hold_left, 15)
    out.held = 1 - (state.hold_left - goal.hold_steps_after * DT) / goal.hold if goal.hold else 0.0
    put(out.from_goal, (_squashed(distance, 15), _squashed(distance, 200)))
    put(out.velocity, (norm(pilot.vx, pilot.vy) / limits.speed, pilot.vz / limits.climb))
    out.height, out.crosswind = _height_share(pilot.z, state), _squashed(abs(work.flights.scene[index].wind[1]), 2)
    out.gust, out.noise = _squashed(work.gust, 2), _squashed(work.ground.noise, 1)
    out.agility, out.usual_harm = _squashed(limits.acceleration, 3), np.log(view.usual) / 3
    out.busy, out.traffic_speed = view.busy, _squashed(view.speeds[0], limits.speed)
    out.road_width = view.over_road * _squashed(state.road.left_edge - state.road.right_edge, 15)
    out.roadside = _squashed(np.sqrt(view.roadside / view.usual), 0.5)
    out.nearness = _nearness(work, work.flights.company[index], state, pilot, 0.0)


@hot_kernel
def describe(pinned: Any, first: int) -> int:
    """Fill the features, which must be 0, of the flights from `first` on.

    It stops at a flight whose goals are not yet known, and returns its number; else the number of flights.
    """
    work, flights = pinned[0], pinned[0].flights
    for index in range(first, len(flights.scene)):
        scene = flights.scene[index]
        mission, part = index % len(work.goals), int(scene.site[0])
        if scene.counts[0] > work.known_goals[mission, part]:
            return index
        if scene.clock[0] == 0:
            flights.chosen[index], flights.climb[index] = -1, -1
        state = _mission_state(work, scene, work.goals[mission, part])
        view, family = view_of(work.ground, scene, flights.vehicles[index], work.users), family_of(state)
        _roll_out(work, index, state, view, family)
        _note_flight(work, index, state, view, family)
    return len(flights.scene)
