"""The static map that flights are judged and planned on: the surface, the clearance above it, and the ceiling."""

import math
from typing import Any, NamedTuple

import numpy as np

from hetenv import cache
from hetenv.aircraft.motion import Vector
from hetenv.jit.decorators import inline
from hetenv.jit.maths import norm
from hetenv.terrain.elevation import Terrain
from hetenv.terrain.heights import least_gap

STEP = 2.0  # scales flown in a step at top speed
SPEED_CHANGE = 0.5  # of the top speed, in a step
BODY = 0.5  # scales above the surface at which the UAV touches it
ROOMY = 1.5  # clearances: scenarios are laid out with this much room
_TILE = 3.0  # scales: each tile gives one obstacle point
_WIDEST_ERROR = 30.0  # cells; a floor takes time by the square of its clearance
_WALL = 3000.0  # m by which a hole stands above the highest ground


class Airspace(NamedTuple):
    """The static map: grids of altitudes, indexed [north, east], float32 in m. Node (0, 0) is at x = y = 0."""

    per_metre: float  # nodes
    surface: np.ndarray  # a hole in the data is a wall
    floor: np.ndarray  # whatever is above it keeps the clearance
    roomy_floor: np.ndarray
    ceiling: np.ndarray
    tiles: np.ndarray  # (x, y, z, sine of the slope; rows; columns) of each tile's highest node
    tile: float  # m


class Limits(NamedTuple):
    """The UAV's limits over one map, with the map's scale and the duration of a step."""

    scale: float  # m
    speed: float  # m/s
    dt: float  # s of a step
    turn: float  # rad in a step
    climb: float  # rad
    gradient: float  # its tangent
    reach: float  # m

    @classmethod
    def of(cls, settings: Any) -> "Limits":
        """The limits that follow from `TerrainSettings` with no None left, as an environment's `settings` are."""
        dt, climb = STEP * settings.scale / settings.max_speed, settings.max_climb
        return cls(
            *map(
                float,
                (settings.scale, settings.max_speed, dt, settings.max_turn, climb, math.tan(climb), settings.reach),
            )
        )


@inline
def is_open(airspace: Airspace, floor: np.ndarray, gradient: float, start: Vector, end: Vector, margin: float) -> bool:
    """Whether a line is no steeper than `gradient`, and stays `margin` above `floor` and below the ceiling."""
    return (
        abs(end[2] - start[2]) <= gradient * norm(end[0] - start[0], end[1] - start[1]) + 1e-9
        and least_gap(floor, airspace.per_metre, start, end, 1.0, margin) >= margin
        and least_gap(airspace.ceiling, airspace.per_metre, start, end, -1.0, margin) >= margin
    )


def clearance_of(terrain: Terrain, settings: Any) -> float:
    """The distance to keep from the surface, m.

    It is the setting `clearance`. A user's own route may be flown in the real world, so there the map's position error
    is added.
    """
    error = (terrain.position_error or 0.0) if settings.route else 0.0
    return settings.clearance + min(error, _WIDEST_ERROR * terrain.cell)


def airspace_of(terrain: Terrain, settings: Any) -> Airspace:
    """Build the static map of `terrain`, or take it from the cache. `settings` come from `TerrainSettings.over`."""
    nodes, clearance = max(round(_TILE * settings.scale / terrain.cell), 1), clearance_of(terrain, settings)

    def build() -> cache.Entry:
        surface = np.nan_to_num(terrain.surface, nan=terrain.notes["max_m"] + _WALL)
        floor, roomy_floor = (_cleared(surface, terrain.cell, share * clearance) for share in (1, ROOMY))
        ceiling, tiles = terrain.ground + np.float32(settings.ceiling), _tiles(surface, terrain.cell, nodes)
        layers = {"surface": surface, "floor": floor, "roomy_floor": np.maximum(roomy_floor, floor)}
        return cache.Entry(layers | {"ceiling": ceiling, "tiles": tiles})

    key = cache.digest(cache.code_digest(__name__), terrain.key, clearance, settings.ceiling, nodes)
    return Airspace(1 / terrain.cell, tile=nodes * terrain.cell, **cache.fetch(key, build).arrays)


def _gradients(surface: np.ndarray, cell: float) -> np.ndarray:
    """The steepest in each cell."""
    east, north = np.abs(np.diff(surface, axis=1)), np.abs(np.diff(surface, axis=0))
    return np.hypot(np.maximum(east[1:], east[:-1]), np.maximum(north[:, 1:], north[:, :-1])) / np.float32(cell)


def _cleared(surface: np.ndarray, cell: float, clearance: float) -> np.ndarray:
    """A grid above which no place, between its nodes either, is nearer than `clearance` to the surface."""
    from scipy import ndimage

    if clearance <= cell:  # the surface stays under a cone as steep as any cell within reach
        steepest = ndimage.maximum_filter(
            np.pad(_gradients(surface, cell), ((0, 1), (0, 1)), "edge"), 4, mode="nearest"
        )
        return (surface + clearance * np.sqrt(1 + steepest**2)).astype(np.float32)
    reach = math.ceil(clearance / cell)
    nearest = np.maximum(np.abs(np.arange(-reach, reach + 1)) - 1, 0) * cell  # that each offset's cells come
    squared = clearance**2 - nearest**2 - nearest[:, None] ** 2
    return ndimage.grey_dilation(surface, footprint=squared > 0, structure=np.sqrt(squared.clip(0)), mode="nearest")


def _tiles(surface: np.ndarray, cell: float, nodes: int) -> np.ndarray:
    padded = np.pad(surface, [(0, -size % nodes) for size in surface.shape], constant_values=-np.inf)
    rows, columns = (size // nodes for size in padded.shape)
    highest = padded.reshape(rows, nodes, columns, nodes).swapaxes(1, 2).reshape(rows, columns, -1).argmax(axis=2)
    row, column = np.arange(rows)[:, None] * nodes + highest // nodes, np.arange(columns) * nodes + highest % nodes
    gradient = np.pad(_gradients(surface, cell), ((0, 1), (0, 1)), "edge")[row, column]
    return np.array([column * cell, row * cell, surface[row, column], gradient / np.hypot(1, gradient)], np.float32)
