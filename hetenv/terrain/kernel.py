"""The compiled step that every terrain environment calls, for one flight or a batch. `pinned[0]` is the `World`."""

from typing import Any

import numpy as np

from hetenv.aircraft.motion import Vector, closest_approach, turn_between
from hetenv.core.episodes import BAD_ACTION, COLLISION, DEADLINE, FLYING, SUCCESS, next_number, publish, summed
from hetenv.core.simulator import Kernels
from hetenv.core.stepping import restarting, stepping
from hetenv.core.wind import draw_wind
from hetenv.jit.decorators import Record, hot_kernel, inline
from hetenv.jit.maths import GOLDEN, approx_normal, clip, fmax, mix, put, u64, uniform
from hetenv.jit.thread_pool import sharing
from hetenv.terrain.airspace import BODY, SPEED_CHANGE, STEP, Limits
from hetenv.terrain.heights import height_at, least_gap
from hetenv.terrain.movers import TOUCHING, mover_at, place_movers
from hetenv.terrain.observation import observe
from hetenv.terrain.reward import TURN, reward_terms
from hetenv.terrain.scenarios import Site
from hetenv.terrain.tours import at, distance, shortest_tour
from hetenv.terrain.world import World

_SPARE, _STEPS_PER_PLACE = 1.4, 8  # the deadline, from the flight that proved a scenario


@inline
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def _tour_left(flight: Record, places: np.ndarray, order: np.ndarray) -> float:
    here, length = (flight.x, flight.y, flight.z), 0.0
    for slot in range(1, flight.points_left + 1):
        here, length = at(places, order[slot]), length + distance(here, at(places, order[slot]))
    return length


@inline
def _turn_left(flight: Record, places: np.ndarray, order: np.ndarray) -> float:
    """Between the heading and the next point, rad."""
    east, north, _ = _minus(at(places, order[1]), (flight.x, flight.y, flight.z))
    return abs(turn_between(flight.heading, np.arctan2(north, east))) if flight.points_left else 0.0


@hot_kernel
def _observe(pinned: Any, index: int) -> None:
    observe(pinned[0], index)


@inline
def _draw(world: World, index: int, number: int) -> None:
    """Consecutive numbers go through the layouts, and then through them from their other ends."""
    flight, places, seed = world.state.flights[index], world.state.places[index], mix(u64(number) + u64(1))
    round_, layout = divmod(number, len(world.layouts.missions))
    mission, backwards = world.layouts.missions[layout], round_ & world.reversible
    for place in range(len(places)):
        put(places[place], at(world.layouts.places[layout], len(places) - 1 - place if backwards else place))
    flight.x_min, flight.x_max, flight.y_min, flight.y_max = mission.x_min, mission.x_max, mission.y_min, mission.y_max
    wind, bearing = draw_wind(world.winds, uniform(seed, 0), uniform(seed, 1))
    flight.wind_x, flight.wind_y = wind * np.cos(bearing), wind * np.sin(bearing)
    flight.heading = np.pi * (2 * uniform(seed, 2) - 1)
    steps = mission.length / (STEP * world.limits.scale) / (1 - wind / world.limits.speed)
    flight.deadline = int(_SPARE * steps) + _STEPS_PER_PLACE * len(places)
    place_movers(Site(world.airspace, world.limits, world.area), places, world.state.movers[index], seed + u64(1))


@hot_kernel
def begin(pinned: Any, index: int, number: int) -> float:
    """Start flight `index` on scenario `number`, at rest. Returns its nearness to obstacles, which is 0."""
    state = pinned[0].state
    _draw(pinned[0], index, number)
    flight, places, costs = state.flights[index], state.places[index], state.costs[index]
    for a in range(len(places)):
        for b in range(len(places)):
            costs[a, b] = distance(at(places, a), at(places, b))
    shortest_tour(costs, len(places), state.order[index, 0], state.order[index, 1])
    flight.x, flight.y, flight.z = at(places, 0)
    flight.scenario, flight.points_left, flight.outcome = number, len(places) - 1, FLYING
    flight.speed = flight.climb = flight.reward = flight.cost = flight.risk = flight.path = 0.0
    flight.step = flight.blocked = flight.stalled = 0
    flight.tour_left = flight.least_left = _tour_left(flight, places, state.order[index, 0])
    flight.turn_left = _turn_left(flight, places, state.order[index, 0])
    _observe(pinned, index)
    publish(flight, state.results[index])
    return flight.risk


@hot_kernel
def begin_next(pinned: Any, index: int) -> float:
    """`begin` the next scenario of flight `index`'s random stream."""
    flight = pinned[0].state.flights[index]
    number = next_number(flight.stream)
    flight.stream += GOLDEN
    return begin(pinned, index, number)


@inline
def steered(limits: Limits, motion: Vector, action: Vector) -> Vector:
    """Apply an action in [−1, 1]³ to `motion`: airspeed in m/s, heading and climb angle in rad. Returns the new one."""
    speed = clip(motion[0] + clip(action[0], -1.0, 1.0) * SPEED_CHANGE * limits.speed, 0.0, limits.speed)
    heading = turn_between(0.0, motion[1] + clip(action[1], -1.0, 1.0) * limits.turn)
    return speed, heading, clip(motion[2] + clip(action[2], -1.0, 1.0) * limits.climb, -limits.climb, limits.climb)


@inline
def _destination(world: World, flight: Record) -> Vector:
    level, dt = flight.speed * np.cos(flight.climb), world.limits.dt
    vx, vy = level * np.cos(flight.heading) + flight.wind_x, level * np.sin(flight.heading) + flight.wind_y
    if world.gust:
        vx += world.gust * approx_normal(flight.scenario, 2 * flight.step)
        vy += world.gust * approx_normal(flight.scenario, 2 * flight.step + 1)
    return flight.x + vx * dt, flight.y + vy * dt, flight.z + flight.speed * np.sin(flight.climb) * dt


@inline
def _hits_mover(world: World, index: int, start: Vector, end: Vector) -> bool:
    step, scale, hits = world.state.flights[index].step, world.limits.scale, 0
    for mover in range(world.state.movers.shape[1]):
        track = world.state.movers[index, mover]
        before, after = _minus(mover_at(track, step, scale), start), _minus(mover_at(track, step + 1, scale), end)
        hits += closest_approach(before, after) < (TOUCHING * scale) ** 2
    return hits > 0


@inline
def _inspect(flight: Record, places: np.ndarray, order: np.ndarray, start: Vector, end: Vector, reach: float) -> int:
    """Take the points that the step came within `reach` of out of the tour. Returns how many."""
    before, kept = flight.points_left, 0
    for slot in range(1, before + 1):
        place = at(places, order[slot])
        if closest_approach(_minus(place, start), _minus(place, end)) > reach * reach:
            kept += 1
            order[kept] = order[slot]
    flight.points_left = kept
    return before - kept


@hot_kernel
def step(pinned: Any, index: int, faster: float, left: float, steeper: float) -> tuple[int, float, float, float]:
    """Fly one step with an action in [−1, 1]³. Returns the outcome, reward, cost and nearness.

    Nothing changes if the flight is over, or if the action holds NaN: the outcome is then BAD_ACTION.
    """
    world = pinned[0]
    flight, airspace, limits = world.state.flights[index], world.airspace, world.limits
    if flight.outcome != FLYING or np.isnan(faster) or np.isnan(left) or np.isnan(steeper):
        return BAD_ACTION, 0.0, 0.0, 0.0
    climb, start = flight.climb, (flight.x, flight.y, flight.z)
    flight.speed, flight.heading, flight.climb = steered(
        limits, (flight.speed, flight.heading, climb), (faster, left, steeper)
    )
    end, body = _destination(world, flight), BODY * limits.scale

    inside = flight.x_min <= end[0] <= flight.x_max and flight.y_min <= end[1] <= flight.y_max
    collided = inside and least_gap(airspace.surface, airspace.per_metre, start, end, 1.0, body) < body
    flight.blocked = not collided and (
        not inside or least_gap(airspace.ceiling, airspace.per_metre, start, end, -1.0, 0.0) < 0
    )
    if flight.blocked:
        end, flight.speed = start, 0.0
    collided = collided or _hits_mover(world, index, start, end)
    flight.x, flight.y, flight.z = end
    flight.step += 1
    flight.path += distance(start, end)

    floor = height_at(airspace.floor, airspace.per_metre, end[0], end[1])
    room = fmax(floor - height_at(airspace.surface, airspace.per_metre, end[0], end[1]), 1e-3)
    flight.risk = 1.0 if collided else clip((floor - end[2]) / room, 0.0, 1.0)
    flight.cost = flight.risk * limits.dt

    places, order, before = world.state.places[index], world.state.order[index, 0], flight.tour_left
    inspected = 0 if collided else _inspect(flight, places, order, start, end, limits.reach)
    flight.tour_left, late = _tour_left(flight, places, order), flight.step >= flight.deadline
    flight.stalled = 0 if inspected or flight.tour_left < flight.least_left else flight.stalled + 1
    flight.least_left = flight.least_left if flight.stalled else flight.tour_left
    flight.outcome = COLLISION if collided else SUCCESS if not flight.points_left else DEADLINE if late else FLYING
    turned = (clip(left, -1.0, 1.0) * limits.turn) ** 2 + (flight.climb - climb) ** 2
    flown, shortened = distance(start, end) / limits.scale, (before - flight.tour_left) / limits.scale
    turn_left = _turn_left(flight, places, order)
    shortened, flight.turn_left = shortened + TURN * (flight.turn_left - turn_left), turn_left
    terms = reward_terms(world.weights, flight, flown, shortened, turned, inspected)
    flight.reward = summed(terms, world.state.terms, index)
    _observe(pinned, index)
    publish(flight, world.state.results[index])
    return flight.outcome, flight.reward, flight.cost, flight.risk


@inline
def _fetch_nothing(world: Any, index: int) -> None:
    """A flight reads much the same cells as in its last step."""


_worker, _restart = sharing(stepping(step, begin_next, _fetch_nothing)), restarting(begin_next)


@hot_kernel
def step_all(pinned: Any, counters: np.ndarray, items: int, thread: int, threads: int) -> None:
    """Step the batch's `items` flights, as thread number `thread` of `threads`; see `hetenv.jit.thread_pool`."""
    _worker(pinned, counters, items, thread, threads)


@hot_kernel
def restart_finished(pinned: Any) -> None:
    """Begin the next scenario of every flight that has ended."""
    _restart(pinned)


KERNELS = Kernels(step, begin_next, step_all, restart_finished)
