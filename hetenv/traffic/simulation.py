"""Simulated traffic: FVD drivers of three styles who change lanes and never overlap."""

from typing import NamedTuple

import numpy as np

from hetenv import cache
from hetenv.jit.decorators import Record, inline, kernel, record_type
from hetenv.jit.maths import clip, f32, fmax, fmin, uniform
from hetenv.traffic.car_following import Driver, acceleration
from hetenv.traffic.kinds import CAR, MOTORCYCLE, SIZES, TRUCK
from hetenv.traffic.presets import MEDIAN, ONCOMING_SEED, SimulatedTraffic
from hetenv.traffic.recording import DT, Carriageway
from hetenv.traffic.samples import LANE_WIDTH, Samples

_RUN_IN, _RUN_OUT = 120.0, 120.0  # m of unobserved road, where vehicles enter and where the bottleneck lies
_WARM_UP = 200.0  # s before the recording starts
_WARM_UP_OF_DRAWS = 400.0  # a short draw must be typical from its first frame, and queues near capacity settle slowly
_STANDSTILL_GAP, _TOUCHING = 2.0, 0.5  # m
_BRAKING, _REACTION = 3.5, 0.5  # m/s² and s, of the safe-speed cap
_CHANGE_STEPS = 40
_TRUCK_SHARE = 0.04
_MOTORCYCLE_LENGTH, _MOTORCYCLE_WIDTH = SIZES[MOTORCYCLE, :2].tolist()
_HEADWAY_STEPS = 150  # over which a driver's habit of spacing fades
_FURTHER_DRAWS = 2**50  # where a second series of random numbers starts in a seed's stream


class Style(NamedTuple):
    """How simulated drivers of one style follow, drift and change lanes."""

    driver: Driver  # its max_speed is a share of the speed limit
    unsteadiness: float  # of the acceleration, m/s²
    wander: float  # in its lane, m
    restlessness: float  # chance per second of taking a better lane


# α and κ are the paper's. Those that forecast best do not keep cars apart.
_STYLES = (
    Style(Driver(0.31, 0.18, 0.92, 30.0, 17.0), 0.35, 0.15, 0.03),
    Style(Driver(0.394, 0.274, 1.0, 27.0, 16.0), 0.7, 0.3, 0.1),
    Style(Driver(0.53, 0.33, 1.08, 24.0, 15.0), 1.2, 0.45, 0.3),
)
_CAR = record_type(
    [("front", "f8"), ("kind", "i2"), ("style", "i2")]
    + [(name, "i4") for name in ("id", "lane", "from_lane", "changing")]
    + [(name, "f4") for name in ("speed", "length", "width", "noise", "drift", "offset", "habit", *Driver._fields)],
    align=True,
)
_ROW = record_type([("id", "i4"), ("frame", "i4"), ("x", "f4"), ("y", "f4")])
_VEHICLE = record_type([("length", "f4"), ("width", "f4"), ("kind", "i1"), ("style", "i1")], align=True)


class _Road(NamedTuple):
    lanes: int
    length: float
    speed_limit: float
    arrival: float  # chance per lane and step
    bottleneck: float  # m/s, on average
    cycle_steps: int  # between its chokes
    phase: int  # steps into that cycle at frame 0
    wave_depth: float
    damping: float
    headway_drift: float
    conservative: float  # shares of drivers
    aggressive: float
    motorcycles: float
    warm_up: float  # s
    frames: int
    seed: int


@inline
def _noise(seed: int, draw: int) -> float:
    """Mean 0, variance 1."""
    return f32((uniform(seed, draw) - 0.5) * np.sqrt(12.0))


@inline
def _surge(road: _Road, frame: int, lane: int) -> float:
    """The bottleneck's speed as a share of its mean. It chokes once a cycle, which sends a wave back up the road."""
    cycle, step = divmod(frame + 2**40 + road.phase - 50 * lane, road.cycle_steps)
    start, depth = uniform(road.seed + 6, cycle) * road.cycle_steps / 2, uniform(road.seed + 7, cycle * 16 + lane)
    share = 0.1 + 0.7 * depth if start < step < start + road.cycle_steps / 4 else 1.2
    return share + (1 - road.wave_depth) * (1 - share)


@inline
def _safe_speed(gap: float, leader_speed: float) -> float:
    """The speed from which a driver can still stop if the leader brakes."""
    room = fmax(f32(gap) - f32(_STANDSTILL_GAP), f32(0))
    lag = f32(_BRAKING * _REACTION)
    return np.sqrt(lag * lag + leader_speed * leader_speed + f32(2 * _BRAKING) * room) - lag


@inline
def _gap(follower: Record, leader: Record) -> float:
    return leader.front - leader.length - follower.front


@inline
def _enter(car: Record, road: _Road, lane: int, number: int) -> None:
    seed, first = road.seed + 1, 8 * number
    pick, truck = uniform(seed, first), uniform(seed, first + 1) < _TRUCK_SHARE
    car.style = (pick >= road.conservative) + (pick >= 1 - road.aggressive)
    typical = _STYLES[car.style].driver
    car.id, car.lane, car.from_lane, car.changing, car.front = number, lane, lane, 0, -_RUN_IN
    car.length = (13.0 if truck else 4.5) * (1 + 0.1 * _noise(seed, first + 2))
    car.width = 2.5 if truck else 1.85 + 0.08 * _noise(seed, first + 3)
    car.kind = TRUCK if truck else MOTORCYCLE if uniform(seed, first + 1) >= 1 - road.motorcycles else CAR
    if car.kind == MOTORCYCLE:
        car.length, car.width = _MOTORCYCLE_LENGTH, _MOTORCYCLE_WIDTH
    car.alpha = typical.alpha * (1 + 0.1 * _noise(seed, first + 4))
    car.kappa = typical.kappa * (1 + 0.1 * _noise(seed, first + 5)) * road.damping
    car.max_speed = typical.max_speed * road.speed_limit * (1 + 0.04 * _noise(seed, first + 6))
    car.midpoint, car.reach = typical.midpoint * (1 + 0.1 * _noise(seed, first + 7)), typical.reach
    car.speed, car.noise, car.drift, car.offset = 0.9 * car.max_speed, 0.0, 0.0, 0.0
    car.habit = _noise(seed, _FURTHER_DRAWS + number)


@inline
def _nearest(cars: np.ndarray, count: int, index: int, lane: int, way: int) -> int:
    """The next car in `lane` ahead (`way` −1) or behind (+1) within 150 m, else −1."""
    other = index + way
    while 0 <= other < count and abs(cars[other].front - cars[index].front) < 150:
        if cars[other].lane == lane or cars[other].from_lane == lane:
            return other
        other += way
    return -1


@inline
def _prospect(cars: np.ndarray, count: int, index: int, lane: int) -> float:
    """How fast a car could drive in a lane; −1 if there is no room for it."""
    car, ahead, behind = cars[index], _nearest(cars, count, index, lane, -1), _nearest(cars, count, index, lane, 1)
    speed = car.max_speed if ahead < 0 else _safe_speed(_gap(car, cars[ahead]), cars[ahead].speed)
    if lane != car.lane:
        if ahead >= 0 and (_gap(car, cars[ahead]) < 3 or speed < car.speed - 0.5):
            return -1.0
        if behind >= 0:
            room = _gap(cars[behind], car)
            if room < 3 or _safe_speed(room, car.speed) < cars[behind].speed - 0.5:
                return -1.0
    return fmin(speed, car.max_speed)


@inline
def _consider_lane_change(cars: np.ndarray, count: int, index: int, road: _Road, draw: int) -> None:
    car = cars[index]
    lane = car.lane + (1 if uniform(road.seed + 2, draw) < 0.5 else -1)
    if car.changing or not 0 <= lane < road.lanes or car.speed < 3:
        return
    willing = uniform(road.seed + 3, draw) < 2 * _STYLES[car.style].restlessness
    if willing and _prospect(cars, count, index, lane) > _prospect(cars, count, index, car.lane) + 0.5:
        car.lane, car.changing = lane, _CHANGE_STEPS


@inline
def _drive(car: Record, leader: Record, limit: float, road: _Road, draw: int) -> None:
    style, seed = _STYLES[car.style], road.seed
    if road.headway_drift:
        kick = f32(np.sqrt(2 / _HEADWAY_STEPS)) * _noise(seed + 4, _FURTHER_DRAWS + draw)
        car.habit += kick - car.habit * f32(1 / _HEADWAY_STEPS)
    car.noise += f32(-0.08) * car.noise + f32(0.4 * style.unsteadiness) * _noise(seed + 4, draw)
    car.drift += f32(-0.02) * car.drift + f32(0.2 * style.wander) * _noise(seed + 5, draw)
    car.offset += (clip(car.drift, f32(-0.55), f32(0.55)) - car.offset) * fmin(f32(0.01) * car.speed, f32(0.1))

    gap = f32(_gap(car, leader) - leader.speed * DT)  # the leader has already moved
    driver = Driver(car.alpha, car.kappa, car.max_speed, car.midpoint, car.reach)
    spacing = (gap + f32(4.5)) * (f32(1) + f32(road.headway_drift) * clip(car.habit, f32(-2), f32(2)))  # as it feels
    response = acceleration(driver, spacing, car.speed, leader.speed if gap < 100 else car.speed)
    wanted = car.speed + clip(response + car.noise, f32(-6), f32(2.5)) * f32(DT)
    allowed = fmin(_safe_speed(gap, leader.speed), fmax(f32(limit), car.speed - f32(2.5 * DT)))
    car.speed = fmax(fmin(fmin(wanted, allowed), f32((_gap(car, leader) - _TOUCHING) / DT)), f32(0))
    car.front += car.speed * DT


@inline
def _lateral(car: Record) -> float:
    left = f32(car.changing / _CHANGE_STEPS)
    lane = car.lane + (car.from_lane - car.lane) * left * left * (3 - 2 * left)
    return -(lane + 0.5) * LANE_WIDTH + car.offset


@inline
def _restore_order(cars: np.ndarray, count: int) -> None:
    spare = len(cars) - 2
    for index in range(1, count):
        while index and cars[index].front > cars[index - 1].front:
            cars[spare] = cars[index]
            cars[index] = cars[index - 1]
            cars[index - 1] = cars[spare]
            index -= 1


@kernel
def _run(road: _Road, cars: np.ndarray, vehicles: np.ndarray, rows: np.ndarray) -> tuple[int, int]:
    """Fill `rows`; return their number and that of vehicle updates. `cars` is kept in order, the foremost first."""
    nobody = len(cars) - 1
    cars[nobody].front, cars[nobody].speed = 1e6, road.speed_limit
    last, waiting, bottleneck = np.empty(road.lanes, np.int64), np.zeros(road.lanes, np.int64), np.empty(road.lanes)
    count = entered = written = updates = 0
    for frame in range(-int(road.warm_up / DT), road.frames):
        for lane in range(road.lanes):
            bottleneck[lane] = road.bottleneck * _surge(road, frame, lane)
        last[:] = nobody
        for index in range(count):
            car = cars[index]
            if (frame + car.id) % 10 == 0:
                _consider_lane_change(cars, count, index, road, updates + index)
            leader, other = cars[last[car.lane]], cars[last[car.from_lane]]
            limit = bottleneck[car.lane] if car.front > road.length + _RUN_OUT / 3 else np.inf
            _drive(car, leader if _gap(car, leader) <= _gap(car, other) else other, limit, road, updates + index)
            if car.changing:
                car.changing -= 1
                car.from_lane = car.from_lane if car.changing else car.lane
            last[car.lane] = last[car.from_lane] = index
            centre = car.front - car.length / 2
            if frame >= 0 and 0 <= centre <= road.length:
                row = rows[written]
                row.id, row.frame, row.x, row.y = car.id, frame, centre, _lateral(car)
                written += 1
        updates += count

        for lane in range(road.lanes):
            waiting[lane] += uniform(road.seed, (frame + 2**40) * road.lanes + lane) < road.arrival
            leader = cars[last[lane]]
            if (
                waiting[lane]
                and leader.front - leader.length + _RUN_IN > 6 + 1.1 * leader.speed
                and entered < len(vehicles)
            ):
                car, vehicle = cars[count], vehicles[entered]
                _enter(car, road, lane, entered)
                car.speed = fmin(car.speed, leader.speed + 0.02 * _gap(car, leader))
                vehicle.kind, vehicle.length, vehicle.width = car.kind, car.length, car.width
                vehicle.style = car.style
                waiting[lane], count, entered = waiting[lane] - 1, count + 1, entered + 1
        _restore_order(cars, count)
        gone = 0
        while gone < count and cars[gone].front > road.length + _RUN_OUT:
            gone += 1
        if gone:
            count -= gone
            for index in range(count):
                cars[index] = cars[index + gone]
    return written, updates


def _carriageway(traffic: SimulatedTraffic, seed: int) -> tuple[dict[str, np.ndarray], int]:
    """The columns of one direction, towards +x and with its left edge at y = 0."""
    shares = np.array(traffic.style_mix) / sum(traffic.style_mix)
    cycle_steps = round(traffic.wave_period / DT)
    road = _Road(
        lanes=traffic.lanes,
        length=traffic.length,
        speed_limit=traffic.speed_limit,
        arrival=traffic.flow / 3600 * DT,
        bottleneck=traffic.bottleneck_speed or np.inf,
        cycle_steps=cycle_steps,
        phase=0 if traffic.draws is None else int(cache.digest(seed), 16) % cycle_steps,
        wave_depth=traffic.wave_depth,
        damping=traffic.damping,
        headway_drift=traffic.headway_drift,
        conservative=shares[0],
        aggressive=shares[2],
        motorcycles=traffic.motorcycle_share,
        warm_up=(_WARM_UP if traffic.draws is None else _WARM_UP_OF_DRAWS) + traffic.length / 8,
        frames=round(traffic.duration / DT),
        seed=seed * 8,
    )
    shortest = _MOTORCYCLE_LENGTH if road.motorcycles else 4
    at_most = int((road.length + _RUN_IN + _RUN_OUT) / shortest + 2) * road.lanes  # bumper to bumper
    vehicles = np.zeros(int((traffic.duration + road.warm_up) * road.lanes), _VEHICLE)
    rows = np.empty(at_most * road.frames, _ROW)  # memory that is not written is never claimed
    written, updates = _run(road, np.zeros(at_most + 2, _CAR), vehicles, rows)
    rows = rows[:written]
    ids = np.ascontiguousarray(rows["id"])
    columns = {"id": ids, "time": rows["frame"] * DT, "x": rows["x"].astype(float), "y": rows["y"].astype(float)}
    sizes = {"length": vehicles["length"][ids], "width": vehicles["width"][ids]}
    return columns | sizes | {"kind": vehicles["kind"][ids], "simulated_style": vehicles["style"][ids]}, updates


def simulate(traffic: SimulatedTraffic, draw: int = 0) -> tuple[Samples, int]:
    """The samples of both directions in one `draw`, counted from 0, and how many vehicle updates made them."""
    seed, split = traffic.each_draw()[draw]
    (columns, updates), width = _carriageway(traffic, seed), traffic.lanes * LANE_WIDTH
    ways = [Carriageway(-width, 0.0, 1)]
    if traffic.oncoming != "none":
        other, more = _carriageway(traffic, seed + ONCOMING_SEED)
        right_edge = MEDIAN if traffic.oncoming == "left" else -2 * width - MEDIAN
        other |= {"x": traffic.length - other["x"], "y": right_edge - other["y"]}
        other["id"] = other["id"] + columns["id"].max(initial=0) + 1
        columns, updates = {name: np.concatenate([columns[name], other[name]]) for name in columns}, updates + more
        ways.append(Carriageway(right_edge, right_edge + width, -1))
    road = (0.0, traffic.length, tuple(sorted(ways)))
    return Samples(str(draw + 1), **columns, road=road, split=split), updates  # type: ignore[arg-type]
