"""The one compiled step that every road environment calls. `pinned[0]` is the `World`."""

from typing import Any

import numpy as np

from hetenv.aircraft.fall import Impact, launch, overall
from hetenv.aircraft.motion import follow
from hetenv.core.episodes import BAD_ACTION, DEADLINE, FLYING, SUCCESS, next_number, publish, summed
from hetenv.jit.decorators import Record, hot_kernel, inline
from hetenv.jit.maths import GOLDEN, clip
from hetenv.overflight.goals import advance, time_needed, turn_to
from hetenv.overflight.lookahead import prefetch_step, rows_one_frame_on
from hetenv.overflight.observation import observe
from hetenv.overflight.reward import reward_terms
from hetenv.overflight.scenarios import Scenario, draw
from hetenv.overflight.world import World
from hetenv.risk.harm import HARM_PER_DEATH, TARGETS
from hetenv.risk.strike import strike
from hetenv.traffic.recording import DT


@hot_kernel
def _observe(pinned: Any, index: int) -> None:
    observe(pinned[0], index)
    publish(pinned[0].state.flights[index], pinned[0].state.results[index])


@inline
def _note_impact(flight: Record, hit: Impact) -> None:
    flight.impact_x, flight.impact_y, flight.fall_time = hit.x, hit.y, hit.time
    flight.impact_xx, flight.impact_yy, flight.impact_xy = hit.xx, hit.yy, hit.xy


@hot_kernel
def begin_at(pinned: Any, index: int, scenario: Scenario, y: float, z: float) -> float:
    """Start a flight. Returns its risk score."""
    world = pinned[0]
    flight, route = world.state.flights[index], world.routes[scenario.route]
    flight.scenario, flight.frame, flight.origin, flight.route, flight.wind_x, flight.wind_y = scenario
    flight.x, flight.y, flight.z = scenario.x + route.points[0].x, y, z
    flight.x_min, flight.x_max = scenario.x + route.x_min, scenario.x + route.x_max
    flight.y_min, flight.y_max, flight.z_min, flight.z_max = route.y_min, route.y_max, route.z_min, route.z_max
    flight.vx, flight.part, flight.outcome = route.start_speed, route.part, FLYING
    flight.vy = flight.vz = flight.ax = flight.ay = flight.az = 0.0
    flight.progress = flight.reward = flight.cost = flight.exposure = flight.energy_exposure = 0.0
    flight.harm = flight.unfilmed = 0.0
    for target in range(len(TARGETS)):
        flight.by_target[0, target] = flight.by_target[1, target] = 0.0
    flight.step = flight.truth_start = flight.truth_stop = 0
    turn_to(flight, route, 1)
    flight.needed_at_start = time_needed(flight, route, world.cruise_speed) + 1e-9
    moments, wind = world.state.falls[index], (flight.wind_x, flight.wind_y)
    hit = overall(moments, launch(world.strike_model.fall, (flight.x, y, z), (flight.vx, 0.0, 0.0), wind, moments))
    _note_impact(flight, hit)
    _observe(pinned, index)
    return flight.risk


@hot_kernel
def begin(pinned: Any, index: int, scenario: Scenario) -> float:
    """Start a flight at its route's first point. Returns its risk score."""
    start = pinned[0].routes[scenario.route].points[0]
    return begin_at(pinned, index, scenario, start.y, start.z)


@hot_kernel
def begin_next(pinned: Any, index: int) -> float:
    """Start the next scenario of the flight's stream. Returns its risk score."""
    flight = pinned[0].state.flights[index]
    scenario = draw(pinned[0].starts, next_number(flight.stream))
    flight.stream += GOLDEN
    return begin(pinned, index, scenario)


@inline
def _charge(world: World, flight: Record, route: Record, moments: np.ndarray) -> None:
    place, velocity = (flight.x, flight.y, flight.z), (flight.vx, flight.vy, flight.vz)
    model, state = world.strike_model, (place, velocity, (flight.wind_x, flight.wind_y))
    fall = strike(model, (route.part, flight.frame), state, moments, flight.by_target)
    flight.truth_start, flight.truth_stop = rows_one_frame_on(model.frames, fall.frame, fall.start, fall.stop)
    exposure, harm = fall.chance * DT, HARM_PER_DEATH * fall.deaths * DT
    flight.cost = harm if world.cost_is_harm else exposure
    flight.exposure += exposure
    flight.harm += harm
    flight.energy_exposure += exposure * world.mass * fall.hit.speed * fall.hit.speed / 2
    _note_impact(flight, fall.hit)


@hot_kernel
def step(pinned: Any, index: int, along: float, across: float, up: float) -> tuple[int, float, float, float]:
    """Fly one step with an action in [−1, 1]³. Returns the outcome, reward, cost and risk score.

    Nothing changes if the flight is over, or if the action holds NaN: the outcome is then BAD_ACTION.
    """
    world = pinned[0]
    flight, limits = world.state.flights[index], world.limits
    if flight.outcome != FLYING or np.isnan(along) or np.isnan(across) or np.isnan(up):
        return BAD_ACTION, 0.0, 0.0, 0.0
    route = world.routes[flight.route]
    command = (
        clip(along, -1.0, 1.0) * limits.speed,
        clip(across, -1.0, 1.0) * limits.speed,
        clip(up, -1.0, 1.0) * limits.climb,
    )
    refused = follow(flight, command, limits, DT)
    flight.frame += 1
    flight.step += 1
    _charge(world, flight, route, world.state.falls[index])

    succeeded = advance(flight, route, limits.speed)
    late = not succeeded and flight.step >= route.deadline
    progress = 1.0 if succeeded else 1 - time_needed(flight, route, world.cruise_speed) / flight.needed_at_start
    flight.outcome = SUCCESS if succeeded else DEADLINE if late else FLYING
    terms = reward_terms(world.weights, flight, route, progress - flight.progress, refused)
    flight.reward, flight.progress = summed(terms, world.state.terms, index), progress
    _observe(pinned, index)
    if len(world.state.flights) == 1:  # a batch prefetches for itself
        prefetch_step(world, index)
    return flight.outcome, flight.reward, flight.cost, flight.risk
