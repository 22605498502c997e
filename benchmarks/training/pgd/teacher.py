"""What `astar` would do from wherever each flight of a batch is, as the next few actions."""

from typing import Any

import numpy as np

from benchmarks.training.pgd.settings import SEGMENT
from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import Record, inline, kernel, record_type
from hetenv.jit.maths import clip, put
from hetenv.terrain.airspace import STEP, Limits, is_open
from hetenv.terrain.heights import height_at, least_gap
from hetenv.terrain.kernel import steered
from hetenv.terrain.scenarios import Area
from hetenv.terrain.tours import at, distance
from planners.terrain.free_space import FreeSpace, is_flyable
from planners.terrain.search import search
from planners.terrain.shortening import FREE, shorten
from planners.terrain.tracking import towards

_NOTE = record_type([(name, np.int64) for name in ("scenario", "point", "next", "count", "rest")])  # count 0: no plan
_CORNERS = 24
_MARGIN, _PASSED, _SAFE = 0.3, 1.3, 1.0  # scales: from floor and ceiling; from a corner; from the surface
_GENTLER = 0.88  # of the steepest climb, so that a learner who lags can catch up
_REST = 4  # steps without a search after one has failed
_LONG = 1000.0  # steps


@kernel
def _replan(space: FreeSpace, here: Vector, goal: Vector, note: Record, plan: np.ndarray) -> None:
    floor = height_at(space.airspace.floor, space.airspace.per_metre, here[0], here[1]) + 1.01 * space.margin
    ceiling = height_at(space.airspace.ceiling, space.airspace.per_metre, here[0], here[1]) - 1.01 * space.margin
    note.count, note.next, note.rest = 0, 1, _REST
    if floor < ceiling and floor < here[2] + 2 * space.scale:
        path = search(space, (here[0], here[1], clip(here[2], floor, ceiling)), goal, 2 * space.scale)
        if len(path):
            held = np.full(len(path), FREE)
            held[-1] = len(path) - 1
            path = shorten(space, path, held, path, 0.0, 6, True)[0]
            if len(path) <= len(plan):
                note.count, note.rest = len(path), 0
                for corner in range(len(path)):
                    put(plan[corner], at(path, corner))


@inline
def _fly_ahead(limits: Limits, flight: Record, note: Record, plan: np.ndarray, out: np.ndarray) -> None:
    here, motion, corner = (flight.x, flight.y, flight.z), (flight.speed, flight.heading, flight.climb), note.next
    for step in range(len(out)):
        while corner < note.count - 1 and distance(here, at(plan, corner)) < _PASSED * limits.scale:
            corner += 1
        aim = at(plan, corner)
        away, last = distance(here, aim) + 1e-9, corner == note.count - 1
        share = (max(away - 0.7 * limits.reach, 0.1 * limits.scale) if last else _LONG * STEP * limits.scale) / away
        offset = ((aim[0] - here[0]) * share, (aim[1] - here[1]) * share, (aim[2] - here[2]) * share)
        action = towards(limits, motion, (flight.wind_x, flight.wind_y), offset, False)
        put(out[step], action)
        motion = steered(limits, motion, action)
        run, level = motion[0] * limits.dt, motion[0] * limits.dt * np.cos(motion[2])
        here = (
            here[0] + level * np.cos(motion[1]),
            here[1] + level * np.sin(motion[1]),
            here[2] + run * np.sin(motion[2]),
        )


@kernel
def _teach(whole: FreeSpace, limits: Limits, batch: Any, notes: np.ndarray, plans: np.ndarray, out: np.ndarray) -> None:
    flights, places, order = batch
    for index in range(len(flights)):
        flight, note, plan, edge = flights[index], notes[index], plans[index], limits.scale
        area = Area(flight.x_min + edge, flight.x_max - edge, flight.y_min + edge, flight.y_max - edge)
        space = FreeSpace(whole.airspace, area, whole.gradient, whole.margin, whole.scale, whole.ceiling)
        here, point = (flight.x, flight.y, flight.z), order[index, 0, 1]
        if note.scenario != flight.scenario or note.point != point:
            note.scenario, note.point, note.count, note.rest = flight.scenario, point, 0, 0
        while note.next < note.count - 1 and (
            distance(here, at(plan, note.next)) < _PASSED * limits.scale
            or is_flyable(space, here, at(plan, note.next + 1))
        ):
            note.next += 1
        # A flight that has strayed keeps its aim for as long as the way there is clear of the surface.
        surface, aim = space.airspace.surface, at(plan, note.next)
        if not (
            note.count
            and is_open(space.airspace, surface, limits.gradient, here, aim, 0.0)
            and _is_safe(space, here, aim)
        ):
            note.count, note.rest = 0, note.rest - 1
            if note.rest < 0:
                _replan(space, here, at(places[index], point), note, plan)
        if note.count:
            _fly_ahead(limits, flight, note, plan, out[index])


@inline
def _is_safe(space: FreeSpace, here: Vector, aim: Vector) -> bool:
    return least_gap(space.airspace.surface, space.airspace.per_metre, here, aim, 1.0, 0.0) > _SAFE * space.scale


class Teacher:
    """Tells what `astar` would do in each flight of the vector environment `envs`."""

    def __init__(self, envs: Any) -> None:
        self._limits, margin, self._flights = (
            envs.limits,
            _MARGIN * envs.limits.scale,
            (envs.flight_states, *envs.tours),
        )
        self._space = FreeSpace.of(envs.airspace, envs.limits, envs.settings.ceiling, list(envs.area), margin)
        self._space = self._space._replace(gradient=_GENTLER * self._space.gradient)
        self._notes, self._plans = np.zeros(envs.num_envs, _NOTE), np.zeros((envs.num_envs, _CORNERS, 3))

    def __call__(self) -> np.ndarray:
        """(flights, SEGMENT, 3) actions; NaN for a flight from whose place it finds no way."""
        segments = np.full((len(self._notes), SEGMENT, 3), np.nan, np.float32)
        _teach(self._space, self._limits, self._flights, self._notes, self._plans, segments)
        return segments
