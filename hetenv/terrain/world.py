"""Everything that the step kernel reads and writes, as named tuples of arrays."""

import math
from typing import NamedTuple

import numpy as np

from hetenv.core.entries import FORMS, GRID_SIDE, record_of, scaling, with_state
from hetenv.core.episodes import UNSTARTED, new_results
from hetenv.core.wind import WindRange
from hetenv.jit.decorators import record_type
from hetenv.terrain import layout
from hetenv.terrain.airspace import Airspace, Limits, airspace_of
from hetenv.terrain.elevation import Terrain
from hetenv.terrain.reward import Terms, Weights
from hetenv.terrain.routes import own_layout
from hetenv.terrain.scenarios import Area, Layouts, Site, area_of, random_layouts
from hetenv.terrain.settings import TerrainSettings

FLIGHT = record_type(
    [
        *((name, np.float64) for name in ("x", "y", "z", "speed", "heading", "climb", "wind_x", "wind_y")),
        *((name, np.float64) for name in ("x_min", "x_max", "y_min", "y_max", "turn_left")),
        *((name, np.float64) for name in ("reward", "cost", "risk", "path", "tour_left", "least_left")),  # last 3: m
        *(
            (name, np.int64)
            for name in ("scenario", "step", "deadline", "points_left", "blocked", "stalled", "outcome")
        ),
        ("stream", np.uint64),  # seeds the scenarios of following episodes
    ]
)


class Sensing(NamedTuple):
    """The settings of the observation, as the kernel reads them."""

    mode: int  # the form, from `FORMS`
    nearest: int  # obstacle points
    window: int  # tiles along a side of the square in which the nearest are sought
    noise: float  # m
    scales: tuple[np.ndarray, np.ndarray]


class State(NamedTuple):
    """All that changes, with one row per flight. Rows of buffers that the chosen observation does not use are empty."""

    flights: np.ndarray  # FLIGHT
    actions: np.ndarray
    repeat: int
    results: np.ndarray
    terms: np.ndarray  # of the reward, summed since Python last took them; no rows unless they are asked for
    places: np.ndarray  # (flights, points + 1, 3): the start, then the points
    order: np.ndarray  # (flights, 2, points + 1): the start and the points left, in the tour's order; room to work in
    costs: np.ndarray  # room to work in, as are the next two
    candidates: np.ndarray
    keys: np.ndarray
    movers: np.ndarray  # (flights, movers, 2, 3): the two ends of each one's track
    readings: np.ndarray  # records: the vector observation before scaling, up to the entries whose size is a setting
    vector: np.ndarray
    grid: np.ndarray
    scene: np.ndarray  # records


class World(NamedTuple):
    """The step kernel's one argument: the map and the settings, which are constant, and the flights' `state`."""

    airspace: Airspace
    limits: Limits
    area: Area
    layouts: Layouts
    reversible: int  # 1 if a layout may also be flown from its last place
    winds: WindRange
    gust: float
    weights: Weights
    sensing: Sensing
    state: State
    flat_readings: np.ndarray  # the memory of `state.readings`, as floats


def _window(settings: TerrainSettings) -> int:
    return 2 * math.ceil(math.sqrt(settings.nearest / 2))


def _point_count(settings: TerrainSettings) -> int:
    return len(settings.route) - 1 if settings.route else settings.points


def new_state(settings: TerrainSettings, count: int, repeat: int) -> State:
    """Allocate the state of `count` flights that have not begun. Each action is held for `repeat` steps."""
    form, places, tiles = settings.observation, _point_count(settings) + 1, _window(settings) ** 2
    entries = {"vector": settings.entries(), "grid": layout.state_entries(), "scene": []}[form]
    flights = np.zeros(count, FLIGHT)
    flights["outcome"] = UNSTARTED
    return State(
        flights=flights,
        actions=np.zeros((count, 3)),
        repeat=repeat,
        results=new_results(count),
        terms=np.zeros((count * settings.reward_terms, len(Terms._fields))),
        places=np.zeros((count, places, 3)),
        order=np.zeros((count, 2, places), np.int64),
        costs=np.zeros((count, places, places)),
        candidates=np.zeros((count, len(layout.TOKEN), tiles), np.float32),
        keys=np.zeros((count, tiles), np.int32),
        movers=np.zeros((count, settings.movers, 2, 3)),
        readings=np.zeros(count, record_of(layout.vector_entries(0, 0)[:-1])),
        vector=np.zeros((count, sum(entry.size for entry in entries)), np.float32),
        grid=np.zeros((count, GRID_SIDE**2 * (form == "grid")), np.uint8),
        scene=np.zeros(count * (form == "scene"), record_of(layout.SCENE)),
    )


def build_world(terrain: Terrain, settings: TerrainSettings, state: State) -> World:
    """Assemble the kernel's argument around `state`. `settings` come from `TerrainSettings.over`."""
    site = Site(airspace_of(terrain, settings), Limits.of(settings), area_of(terrain, settings))
    world = World(
        *site,
        layouts=(own_layout if settings.route else random_layouts)(terrain, settings, site),
        reversible=int(not settings.route),
        winds=WindRange.of(settings.wind, settings.max_wind),
        gust=settings.gust,
        weights=Weights(*(getattr(settings, f"{name}_weight") for name in Weights._fields)),
        sensing=Sensing(
            FORMS[settings.observation],
            settings.nearest,
            _window(settings),
            settings.sensor_noise,
            scaling(settings.entries()),
        ),
        state=state,
        flat_readings=state.vector,
    )
    return with_state(world, state)
