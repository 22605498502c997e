"""Step whole fleets: the single flights' kernel for each UAV, and then their encounters. `pinned[0]` is the `Fleet`."""

from typing import Any

import numpy as np

from hetenv.core.episodes import FLYING, WAITING, next_number, summed
from hetenv.core.simulator import Kernels
from hetenv.highway.fleet.encounters import observe_neighbours, resolve_encounters
from hetenv.highway.fleet.spawn import spawn
from hetenv.highway.fleet.world import Fleet
from hetenv.jit.decorators import hot_kernel, inline
from hetenv.jit.maths import GOLDEN
from hetenv.jit.pinned import first_field
from hetenv.jit.thread_pool import sharing
from hetenv.overflight.kernel import step
from hetenv.overflight.reward import Terms
from hetenv.overflight.scenarios import Scenario, draw

_FLEET_TERMS = Terms._fields.index("separation")


@inline
def _is_over(fleet: Fleet, first: int) -> bool:
    flying = 0
    for flight in fleet.road.state.flights[first : first + len(fleet.members)]:
        flying += flight.outcome == FLYING
    return flying == 0


@hot_kernel
def _look_around(pinned: Any, first: int) -> None:
    fleet, flights = pinned[0], pinned[0].road.state.flights[first : first + len(pinned[0].members)]
    for uav in range(len(flights) if len(flights) > 1 else 0):
        if fleet.road.state.results[first + uav].outcome != WAITING:
            observe_neighbours(fleet, flights, uav, fleet.road.state.neighbours[first + uav])


@hot_kernel
def begin(pinned: Any, first: int, scenario: Scenario) -> float:
    """Start the fleet whose first UAV is the flight `first`. Returns that UAV's risk score."""
    spawn(pinned, first, scenario)
    for flight in pinned[0].road.state.flights[first : first + len(pinned[0].members)]:
        flight.closest, flight.airborne, flight.too_near, flight.separation_losses = np.inf, 1, 0, 0
    _look_around(pinned, first)
    return pinned[0].road.state.flights[first].risk


@hot_kernel
def begin_next(pinned: Any, first: int) -> float:
    """The first UAV's stream numbers the fleet's scenarios."""
    road = pinned[0].road
    scenario = draw(road.starts, next_number(road.state.flights[first].stream))
    road.state.flights[first].stream += GOLDEN
    return begin(pinned, first, scenario)


@hot_kernel
def step_fleet(pinned: Any, first: int) -> None:
    """Fly `state.actions`. A UAV whose flight is over has left the airspace, and observes zeros."""
    fleet = pinned[0]
    state = pinned[0].road.state
    flights = pinned[0].road.state.flights[first : first + len(pinned[0].members)]
    for index in range(first, first + len(flights)):
        state.results[index].reward = state.results[index].cost = 0.0
        if state.flights[index].outcome != FLYING:
            state.results[index].outcome = WAITING
            state.vector[index][:], state.neighbours[index][:] = 0, 0
    for _ in range(state.repeat):
        for index in range(first, first + len(flights)):
            action, result = state.actions[index], state.results[index]
            state.flights[index].airborne = result.outcome == FLYING
            earlier_reward, earlier_cost = result.reward, result.cost
            _, gained, charged, _ = step(first_field(pinned), index, action[0], action[1], action[2])
            result.reward, result.cost = earlier_reward + gained, earlier_cost + charged
        for uav in range(len(flights)):
            if flights[uav].airborne:
                terms, result = resolve_encounters(fleet, flights, uav), state.results[first + uav]
                gained = summed(terms, state.terms, first + uav, _FLEET_TERMS)
                flights[uav].reward += gained
                result.reward, result.outcome = result.reward + gained, flights[uav].outcome
    _look_around(pinned, first)


@inline
def _step_some(pinned: Any, start: int, stop: int) -> None:
    size = len(pinned[0].members)
    for first in range(start * size, stop * size, size):
        if _is_over(pinned[0], first):
            begin_next(pinned, first)
        else:
            step_fleet(pinned, first)


_member = sharing(_step_some)


@hot_kernel
def step_all(pinned: Any, board: np.ndarray, items: int, number: int, threads: int) -> None:
    """One thread's share of a step of all fleets: see `ThreadPool`."""
    _member(pinned, board, items // len(pinned[0].members), number, threads)


@hot_kernel
def restart_finished(pinned: Any) -> None:
    """Start the next episode of every fleet that is over."""
    for first in range(0, len(pinned[0].road.state.flights), len(pinned[0].members)):
        if _is_over(pinned[0], first):
            begin_next(pinned, first)


KERNELS = Kernels(step_fleet, begin_next, step_all, restart_finished)
