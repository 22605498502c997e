"""Scenarios: a start and inspection points, laid along a random flight that proves them reachable."""

from typing import Any, NamedTuple

import numpy as np

from hetenv import cache
from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import Record, hot_kernel, inline, record_type
from hetenv.jit.maths import clip, fmax, fmin, mix, u64, uniform
from hetenv.terrain.airspace import BODY, Airspace, Limits, is_open
from hetenv.terrain.elevation import Terrain, TerrainError
from hetenv.terrain.heights import height_at, least_gap
from hetenv.terrain.tours import at, distance
from hetenv.traffic.recording import FIT_SHARE, TRAIN_SHARE

# Lengths are in scales.
_SIDE, _EDGE = 140.0, 3.0  # of a mission's area; kept from its edge
_LEG, _APART, _HOP = (30.0, 60.0), 18.0, (4.0, 12.0)
_LOW = 2.0  # above the roomy floor: the highest that a point lies
_ROOM = 0.5  # that the proving flight keeps from its floor and the ceiling
_WINDING = 1.8  # the longest that it may be, against the straight line
_STARTS, _WALKS, _HOPS = 400, 20, 80  # tries
_GRADIENT = 0.8  # of the UAV's steepest, which the proving flight keeps to
_OFF_CENTRE = 0.7  # of an area's side: the range of the start around its middle
_CHOOSY = 0.8  # of the walks, in which a leg that can be flown straight is refused
_SHRINKING = 0.8  # of the legs' length, which they have lost by the last start
_GAP = 5.0  # between two splits
LAYOUTS, _FEWEST, _EFFORT = 8192, 20, 200_000  # missions laid out per split, at most and at least; failed starts
MISSION = record_type([(name, np.float64) for name in ("x_min", "x_max", "y_min", "y_max", "length")])


class Area(NamedTuple):
    """A rectangle on the map, m."""

    x_min: float
    x_max: float
    y_min: float
    y_max: float


class Site(NamedTuple):
    """What scenarios are laid out in: the static map, the UAV's limits and the split's area."""

    airspace: Airspace
    limits: Limits
    area: Area  # of the split


class Layouts(NamedTuple):
    """The starts and inspection points of a split's scenarios. They are cached, so that a reset only picks one."""

    missions: np.ndarray  # MISSION: its area, and the length of a flight that completes it
    places: np.ndarray  # (missions, points + 1, 3): the start, then the points


@inline
def _inside(area: Area, x: float, y: float, edge: float) -> bool:
    return area.x_min + edge <= x <= area.x_max - edge and area.y_min + edge <= y <= area.y_max - edge


@inline
def altitude_range(site: Site, x: float, y: float) -> tuple[float, float]:
    """The lowest and highest altitude at (x, y) that a scenario may use, m. Without room, the first is the greater."""
    airspace, room = site.airspace, 1.1 * _ROOM * site.limits.scale
    low = height_at(airspace.roomy_floor, airspace.per_metre, x, y)
    high = height_at(airspace.ceiling, airspace.per_metre, x, y)
    return low + room, high - room


@inline
def _is_apart(places: np.ndarray, count: int, place: Vector, least: float) -> bool:
    near = 0
    for index in range(count):
        near += distance(at(places, index), place) < least
    return near == 0


@inline
def _walk(site: Site, area: Area, places: np.ndarray, count: int, seed: Any, size: float) -> float:
    """Fly at random from the last of `count` places to one more. Returns the length flown, or 0 for a dead end."""
    airspace, scale, gradient = site.airspace, site.limits.scale, _GRADIENT * site.limits.gradient
    first = here = at(places, count - 1)
    wanted, course = size * (_LEG[0] + uniform(seed, 0) * (_LEG[1] - _LEG[0])), 2 * np.pi * uniform(seed, 1)
    flown, misses = 0.0, 0
    for hop in range(1, _HOPS):
        bearing = course + (uniform(seed, 3 * hop) - 0.5) * fmin(0.6 + 0.6 * misses, 2 * np.pi)
        length = size * (_HOP[0] + uniform(seed, 3 * hop + 1) * (_HOP[1] - _HOP[0]))
        x, y = here[0] + length * np.cos(bearing), here[1] + length * np.sin(bearing)
        low, high = altitude_range(site, x, y)
        there = distance(first, (x, y, low)) >= wanted
        aim = low + uniform(seed, 3 * hop + 2) * (fmin(_LOW * scale, high - low) if there else high - low)
        place = (x, y, clip(aim, here[2] - 0.99 * gradient * length, here[2] + 0.99 * gradient * length))
        misses += 1
        if not _inside(area, x, y, _EDGE * scale):
            course = bearing + (misses % 2 + 0.5) * np.pi if misses > 3 else course
        elif low <= place[2] <= high and is_open(airspace, airspace.roomy_floor, gradient, here, place, _ROOM * scale):
            flown, here, misses = flown + distance(here, place), place, 0
            if flown > _WINDING * fmax(distance(first, here), wanted):
                return 0.0
            if there and here[2] <= low + _LOW * scale and _is_apart(places, count, here, _APART * size):
                places[count, 0], places[count, 1], places[count, 2] = here
                return flown
    return 0.0


@inline
def _area_around(whole: Area, x: float, y: float, side: float) -> Area:
    x_min = fmax(fmin(x - side / 2, whole.x_max - side), whole.x_min)
    y_min = fmax(fmin(y - side / 2, whole.y_max - side), whole.y_min)
    return Area(x_min, fmin(x_min + side, whole.x_max), y_min, fmin(y_min + side, whole.y_max))


@inline
def _lay_out(site: Site, mission: Record, places: np.ndarray, seed: Any, size: float) -> float:
    """One try. Returns the length of the proving flight, or 0."""
    whole, airspace, scale = site.area, site.airspace, site.limits.scale
    x = whole.x_min + uniform(seed, 0) * (whole.x_max - whole.x_min)
    y = whole.y_min + uniform(seed, 1) * (whole.y_max - whole.y_min)
    shift_x, shift_y = (
        (uniform(seed, 2) - 0.5) * _OFF_CENTRE * _SIDE * scale,
        (uniform(seed, 3) - 0.5) * _OFF_CENTRE * _SIDE * scale,
    )
    area, (low, high) = _area_around(whole, x + shift_x, y + shift_y, _SIDE * scale), altitude_range(site, x, y)
    if low > high or not _inside(area, x, y, _EDGE * scale):
        return 0.0
    mission.x_min, mission.x_max, mission.y_min, mission.y_max = area
    places[0, 0], places[0, 1], places[0, 2], total = x, y, fmin(low + uniform(seed, 4) * _LOW * scale, high), 0.0
    for count in range(1, len(places)):
        flown = 0.0
        for walk in range(_WALKS):
            flown = _walk(site, area, places, count, mix(seed + u64(count * _WALKS + walk)), size)
            # A leg that could be flown straight is taken only after most of the tries.
            gap = (
                least_gap(airspace.surface, airspace.per_metre, at(places, count - 1), at(places, count), 1.0, 0.0)
                if flown
                else 0.0
            )
            if flown and (gap < BODY * scale or walk >= _CHOOSY * _WALKS):
                break
        if not flown:
            return 0.0
        total += flown
    return total


@hot_kernel
def _fill(site: Site, missions: np.ndarray, places: np.ndarray) -> int:
    """Returns how many were found before the effort ran out."""
    failures = 0
    for number in range(len(missions)):
        length, tries = 0.0, 0
        while length == 0:
            if tries == _STARTS or failures > _EFFORT:
                return number
            size = site.limits.scale * (1 - _SHRINKING * tries / _STARTS)  # shorter legs fit more easily
            length = _lay_out(site, missions[number], places[number], mix(mix(u64(number + 1)) + u64(tries)), size)
            tries, failures = tries + 1, failures + (length == 0)
        missions[number].length = length
    return len(missions)


def area_of(terrain: Terrain, settings: Any) -> Area:
    """The part of the map for `settings.split`. Splits divide the longer side, from the west or the south."""
    width, height = terrain.size
    length, gap = max(width, height), _GAP * settings.scale
    inner, border = FIT_SHARE * length, TRAIN_SHARE * length
    spans = {"all": (0, length), "train": (0, border), "test": (border + gap, length)}
    low, high = (spans | {"fit": (0, inner), "validation": (inner + gap, border)})[settings.split]
    return Area(*map(float, (low, high, 0, height) if width >= height else (0, width, low, high)))


def random_layouts(terrain: Terrain, settings: Any, site: Site) -> Layouts:
    """Generate the layouts for `site`, or take them from the cache. Raises `TerrainError` if too few fit."""

    def build() -> cache.Entry:
        missions, places = np.zeros(LAYOUTS, MISSION), np.zeros((LAYOUTS, settings.points + 1, 3))
        found = _fill(site, missions, places)
        return cache.Entry({"missions": missions[:found], "places": places[:found]})

    sources = (terrain.key, settings.clearance, settings.ceiling, settings.points, site.limits, site.area)
    arrays = cache.fetch(cache.digest(cache.code_digest(__name__), *sources), build).arrays
    layouts = Layouts(arrays["missions"].view(MISSION), arrays["places"])
    if len(layouts.missions) < _FEWEST:
        area = site.area
        raise TerrainError(
            f"No mission of {settings.points} points fits into the {settings.split!r} split of {terrain.name}, "
            f"{max(area.x_max - area.x_min, 0):.0f} × {max(area.y_max - area.y_min, 0):.0f} m, between a clearance of "
            f"{settings.clearance:g} m and a ceiling of {settings.ceiling:g} m. Raise ceiling, "
            "or lower scale or points."
        )
    return layouts
