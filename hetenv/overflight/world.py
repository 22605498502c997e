"""Everything that the step kernel reads and writes, as named tuples of arrays."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetenv import cache
from hetenv.aircraft.fall import CELL
from hetenv.aircraft.limits import Limits
from hetenv.aircraft.motion import BODY, FENCE
from hetenv.core.entries import FORMS, GRID_SIDE, record_of, runs_of, scaling, with_state
from hetenv.core.episodes import UNSTARTED, new_results
from hetenv.forecasting.fvd import Rollout
from hetenv.forecasting.perception import perceive
from hetenv.jit.decorators import record_type
from hetenv.overflight import layout
from hetenv.overflight.mission import Mission, RoadSettings
from hetenv.overflight.reward import Terms, Weights
from hetenv.overflight.routes import ROUTE, route_record
from hetenv.overflight.scenarios import Starts
from hetenv.risk.features import MAX_IN_VIEW
from hetenv.risk.ground import GroundMap, car_struck, mean_rates, person_struck
from hetenv.risk.harm import HARM_PER_DEATH, TARGETS, harm_by_kind
from hetenv.risk.mapping import Layout, strike_model
from hetenv.risk.model import RiskModel
from hetenv.risk.rasters import Extent
from hetenv.risk.strike import StrikeModel
from hetenv.traffic.car_following import DEFAULT_STYLE
from hetenv.traffic.recording import DT, Frames, Part, Recording
from hetenv.traffic.sensors import through_sensors

_JAM = 4.0  # times the mean traffic
_LEAST_FAILURE = 5.0
FLIGHT = record_type(
    [
        *BODY,
        *FENCE,
        *((name, np.float64) for name in ("origin", "wind_x", "wind_y", "progress", "reward", "cost", "risk")),
        *((name, np.float64) for name in ("exposure", "energy_exposure", "needed_at_start")),  # s, J·s, s
        *((name, np.float64) for name in ("impact_x", "impact_y", "fall_time")),  # of a fall from here, on average
        *((name, np.float64) for name in ("impact_xx", "impact_yy", "impact_xy")),  # its covariance, m²
        ("harm", np.float64),
        ("unfilmed", np.float64),  # m of road behind the UAV
        ("to_goal", np.float64),  # m from the present goal's region
        ("closest", np.float64),  # m: the nearest that another UAV of its fleet has come
        *((name, np.int64) for name in ("airborne", "too_near", "separation_losses")),  # the first two: in this step
        *((name, np.int64) for name in ("scenario", "route", "part", "frame", "step", "waypoint", "held", "outcome")),
        *((name, np.int64) for name in ("seen_start", "seen_stop", "truth_start", "truth_stop")),  # rows wanted next
        ("by_target", np.float64, (2, len(TARGETS))),  # the exposure and the harm, split by `harm.TARGETS`
        ("stream", np.uint64),  # seeds the scenarios of following episodes
    ]
)


class Traffic(NamedTuple):
    """What the UAV can see, by rows of `Recording.seen`."""

    frames: Frames
    table: np.ndarray  # all columns of `Vehicles`; the next five are among them
    x: np.ndarray
    y: np.ndarray
    vx: np.ndarray
    vy: np.ndarray
    length: np.ndarray
    style: np.ndarray
    forecast: Rollout


class Sensing(NamedTuple):
    """How the observation is made."""

    mode: int
    radius: float
    risk_model: RiskModel
    field_weight: float
    field_steps: int
    field_grid: tuple[np.ndarray, np.ndarray]  # of the chosen observation
    forecast_time: float  # s, the last of `Traffic.forecast`
    scales: tuple[np.ndarray, np.ndarray]  # of the flat observation
    runs: np.ndarray  # of the readings that it holds
    over_road: int  # these three are 0 or 1
    tells_ground: int
    tells_nearby: int
    person_harm: float  # per second of flight over one person per m²
    harm_by_kind: np.ndarray  # the same for each kind of road user


class State(NamedTuple):
    """All that changes, with one row per flight. Rows of buffers that the chosen observation does not use are empty."""

    flights: np.ndarray  # FLIGHT
    actions: np.ndarray  # of a batch
    repeat: int  # steps for which a batch holds them
    results: np.ndarray  # RESULT, so that Python need not touch the flights, which other threads hold in their caches
    terms: np.ndarray  # of the reward, summed since Python last took them; no rows unless they are asked for
    falls: np.ndarray  # this and the next two are room to work in
    landings: np.ndarray
    rows: np.ndarray
    readings: np.ndarray  # the vector observation in SI units, as records
    vector: np.ndarray
    field: np.ndarray
    grid: np.ndarray
    scene: np.ndarray  # records
    vehicles: np.ndarray  # (flights, columns, slots)
    neighbours: np.ndarray  # what a UAV observes of its fleet


class World(NamedTuple):
    """The one argument of the kernels. Only `state` changes."""

    limits: Limits
    cruise_speed: float
    mass: float
    cost_is_harm: int
    weights: Weights
    routes: np.ndarray
    starts: Starts
    strike_model: StrikeModel
    traffic: Traffic
    sensing: Sensing
    state: State
    flat_readings: np.ndarray  # the memory of `state.readings`, as floats


def new_state(settings: RoadSettings, count: int, repeat: int, fleet_width: int = 0) -> State:
    """For `count` flights that have not started. `fleet_width` is how many numbers each observes of its fleet."""

    def sized(kind: str, size: int) -> int:
        return size if settings.observation == kind else 0

    readings = np.zeros(count, record_of(layout.reading_entries(settings)))
    flights = np.zeros(count, FLIGHT)
    flights["outcome"] = UNSTARTED
    width = sum(entry.size for entry in layout.flat_entries(settings))
    return State(
        flights=flights,
        actions=np.zeros((count, 3)),
        repeat=repeat,
        results=new_results(count),
        terms=np.zeros((count * settings.reward_terms, len(Terms._fields))),
        falls=np.zeros((count, CELL), np.float32),
        landings=np.zeros((count, 2, MAX_IN_VIEW * settings.observe_nearby), np.float32),
        rows=np.zeros((count, sized("scene", settings.scene_vehicles)), np.int32),
        readings=readings,
        vector=np.zeros((count, width), np.float32),
        field=np.zeros((count, sized("grid", GRID_SIDE**2) or layout.FIELD_POINTS), np.float32),
        grid=np.zeros((count, sized("grid", GRID_SIDE**2)), np.uint8),
        scene=np.zeros(sized("scene", count), record_of([*layout.SCENE_STATE, *layout.SCENE_GROUND])),
        vehicles=np.zeros(
            (count, len(layout.VEHICLE_COLUMNS) + settings.observe_ground, sized("scene", settings.scene_vehicles)),
            np.float32,
        ),
        neighbours=np.zeros((count, fleet_width), np.float32),
    )


def grid_offsets(cell: float) -> tuple[np.ndarray, np.ndarray]:
    """The image's cells from the UAV: x grows to the right, and y upwards."""
    offsets = (np.arange(GRID_SIDE) - (GRID_SIDE - 1) / 2) * cell
    return offsets, -offsets


def _sensing(settings: RoadSettings) -> Sensing:
    area, lethal = person_struck(settings.cruise_arrival(), settings.body)
    along, across = grid_offsets(settings.grid_cell) if settings.observation == "grid" else layout.FIELD_GRID
    return Sensing(
        mode=FORMS[settings.observation],
        radius=settings.perception_radius,
        risk_model=settings.load_risk_model(),
        field_weight=settings.field_weight,
        field_steps=round(settings.field_period / DT),
        field_grid=(cache.frozen(along), cache.frozen(across)),
        forecast_time=settings.field_times[-1],
        scales=scaling(layout.flat_entries(settings)),
        runs=runs_of(layout.flat_entries(settings), layout.reading_entries(settings)),
        over_road=int(settings.scene == "road"),
        tells_ground=int(settings.observe_ground),
        tells_nearby=int(settings.observe_nearby),
        person_harm=HARM_PER_DEATH * area * lethal,
        harm_by_kind=harm_by_kind(settings.cruise_arrival(), settings.body),
    )


def _worst_cost(mission: Mission, ground: GroundMap, part: int) -> float:
    """Per second, over the densest people or a jam on the mission's carriageway."""
    bands, arrival, harm = ground.bands_of(part), mission.cruise_arrival(), mission.cost == "harm"
    raster, densest = ground.raster, (mission.people_outdoors, 0.0)
    if len(raster.levels):
        densest = raster.levels[raster.first_layer[part] + raster.layers - 1, 0].max(axis=(0, 1)).tolist()
    strikes = (struck(arrival, mission.body) for struck in (person_struck, car_struck))
    costs = [density * area * (lethal if harm else 1) for density, (area, lethal) in zip(densest, strikes, strict=True)]
    return max(_JAM * mean_rates(bands, arrival, mission.body)[harm], *costs) * (HARM_PER_DEATH if harm else 1)


def _site_routes(recording: Recording, mission: Mission, ground: GroundMap, index: int) -> np.ndarray:
    """The ROUTE records of a mission over one part."""
    part, records = recording.parts[index], []
    road, worst = mission.road_in(part), _worst_cost(mission, ground, index)
    cover, _ = mean_rates(ground.bands_of(index), mission.cruise_arrival(), mission.body)
    site = {"tracked_right": np.inf, "tracked_left": -np.inf, "tracked_width": road.width}  # a scene has no sides
    if mission.scene == "road":
        own, others, _ = Layout.of(part, mission)
        site = {"tracked_right": part.right_edge, "tracked_left": part.left_edge}
        site["tracked_width"] = sum(way.left_edge - way.right_edge for way in (own, *others))
    for route in mission.routes_over(recording, part):
        priced = route._replace(weaving_weight=route.weaving_weight * cover)
        failure = max(worst * route.deadline, _LEAST_FAILURE) if mission.failure_cost is None else mission.failure_cost
        waypoints = mission.waypoint_table(route.points[1:], road)
        records.append(route_record(priced, waypoints, road, failure_cost=failure, **site))
    return np.concatenate(records, dtype=ROUTE)


def _route_table(recording: Recording, each: Sequence[Mission], ground: GroundMap) -> np.ndarray:
    """ROUTE records: of each mission, over each part, each of its routes."""
    tables: dict[tuple[int, int], np.ndarray] = {}
    for (number, mission), (index, part) in itertools.product(enumerate(each), enumerate(recording.parts)):
        first = recording.parts.index(recording.site_of(part)[0])
        tables[number, index] = (
            _site_routes(recording, mission, ground, index) if first == index else tables[number, first].copy()
        )
        tables[number, index]["part"] = index
    return np.concatenate(list(tables.values()), dtype=ROUTE)


def _judge(recording: Recording, each: Sequence[Mission]) -> StrikeModel:
    def extent(part: Part) -> Extent:
        x_from, x_to, y_from, y_to = zip(*(mission.landing_extent(recording, part) for mission in each), strict=True)
        return min(x_from), max(x_to), min(y_from), max(y_to)

    return strike_model(recording, each[0], each[0].fall_table(), extent)


def build_world(recording: Recording, each: Sequence[Mission], starts: Starts, state: State) -> World:
    """`each` holds the settings of every mission that is flown. They differ only in what is particular to it."""
    settings = each[0]
    recording = through_sensors(recording, settings.position_noise, settings.miss_rate)
    seen = recording.seen
    forecaster = None if settings.observation == "scene" else settings.forecast  # a scene holds no forecast
    if settings.scene == "road":
        style, forecast = perceive(recording, settings.model, settings.field_times, forecaster)
    else:  # styles and the field are those of car following
        style = cache.frozen(np.full(len(seen.x), DEFAULT_STYLE, np.float32))
        forecast = Rollout(*(cache.frozen(column[None]) for column in (seen.x, seen.vx, seen.y)))
    model = _judge(recording, each)
    world = World(
        limits=settings.aircraft.limits,
        cruise_speed=settings.aircraft.cruise_speed,
        mass=settings.aircraft.mass,
        cost_is_harm=int(settings.cost == "harm"),
        weights=Weights(
            settings.cost_weight, settings.roughness_weight, settings.fence_weight, settings.lateness_weight
        ),
        routes=_route_table(recording, each, model.ground),
        starts=starts,
        strike_model=model,
        traffic=Traffic(
            recording.seen_frames,
            recording.arrays["seen"],
            seen.x,
            seen.y,
            seen.vx,
            seen.vy,
            seen.length,
            style,
            forecast,
        ),
        sensing=_sensing(settings),
        state=state,
        flat_readings=state.vector,
    )
    return with_state(world, state)
