"""Draw a flight: the map from above, and the profile under its track. Needs no display."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from hetenv.core.drawing import ALARM, HEIGHT, INK, PAPER, PLAN, WIDTH, Trails, draw_uav, write
from hetenv.terrain.airspace import Airspace
from hetenv.terrain.heights import heights_at
from hetenv.terrain.movers import mover_at
from hetenv.terrain.world import World

_MAP, _TOP = 500, 32  # px
_HOLE_HEIGHT = 200  # m above the ceiling, past which the surface is the wall that stands for a hole
_PROFILE = (580, 70, 945, 400)  # left, top, right, bottom
_TINTS = np.array([(132, 170, 120), (196, 204, 150), (214, 184, 140), (240, 234, 226)])
_CLOSED, _HOLE = np.array((120, 70, 70)), np.array((60, 75, 100))
GROUND, CLEARANCE, CEILING, POINT = "#b9a88a", "#e6dcc6", "#0072b2", "#d55e00"


def relief(airspace: Airspace, area: Sequence[float], zoom: float) -> np.ndarray:
    """A shaded map of `area` (lowest and highest x, then y) as (rows, columns, 3) uint8, at `zoom` pixels per m.

    Where the clearance leaves no room under the ceiling is red; holes are blue.
    """
    shape = (max(round((area[3] - area[2]) * zoom), 2), max(round((area[1] - area[0]) * zoom), 2))
    x, y = np.meshgrid(np.linspace(area[0], area[1], shape[1]), np.linspace(area[3], area[2], shape[0]))
    surface, floor, ceiling = (
        heights_at(grid, airspace.per_metre, x, y) for grid in (airspace.surface, airspace.floor, airspace.ceiling)
    )
    hole = surface > ceiling + _HOLE_HEIGHT
    surface = np.minimum(surface, ceiling)
    south, east = np.gradient(surface, (area[1] - area[0]) / shape[1])
    light = (1 + 0.7 * (east + south)) / np.sqrt(1 + east**2 + south**2)  # from the north-west
    shares = (surface - surface.min()) / (np.ptp(surface) + 1e-6)
    tint = np.stack([np.interp(shares, np.linspace(0, 1, len(_TINTS)), channel) for channel in _TINTS.T], -1)
    tint = np.where((floor > ceiling)[..., None], (tint + 2 * _CLOSED) / 3, tint)
    return (
        np.where(hole[..., None], _HOLE, tint * (0.62 + 0.33 * light.clip(-0.5, 1.3))[..., None])
        .clip(0, 255)
        .astype(np.uint8)
    )


def profile(airspace: Airspace, track: np.ndarray, samples: int) -> np.ndarray:
    """(5, samples) along a `track` of (points, 3): the distance flown, the altitude, surface, floor and ceiling, m."""
    flown = np.r_[0, np.cumsum(np.hypot(*np.diff(track[:, :2], axis=0).T))]
    along = np.linspace(0, flown[-1], samples)
    x, y, z = (np.interp(along, flown, column) for column in track.T)
    surface, floor, ceiling = (
        heights_at(grid, airspace.per_metre, x, y) for grid in (airspace.surface, airspace.floor, airspace.ceiling)
    )
    return np.array([along, z, np.minimum(surface, ceiling), np.minimum(floor, ceiling), ceiling])


class Viewer:
    """Renders the flights of a `World` as RGB frames. `label` names the terrain in their title."""

    def __init__(self, world: World, label: str) -> None:
        self._world, self._label, self._trails = world, label, Trails()
        self._background: tuple[Any, Any] = (None, None)

    def draw(self, index: int, plans: Sequence[np.ndarray] = (), agent: str = "") -> np.ndarray:
        """Flight `index` as (HEIGHT, WIDTH, 3) uint8, with `plans` of (points, 3) m and the `agent`'s name.

        The track holds only the steps that were drawn.
        """
        state, limits = self._world.state, self._world.limits
        flight = state.flights[index]
        track = self._trails.extended(index, flight, (flight["step"], flight["x"], flight["y"], flight["z"]))[:, 1:]
        area = tuple(float(flight[name]) for name in ("x_min", "x_max", "y_min", "y_max"))
        zoom = _MAP / max(area[1] - area[0], area[3] - area[2])  # px/m
        if self._background[0] != area:
            self._background = (area, Image.fromarray(relief(self._world.airspace, area, zoom)))
        image = Image.new("RGB", (WIDTH, HEIGHT), PAPER)
        image.paste(self._background[1], (10, _TOP))
        pen = ImageDraw.Draw(image)

        def pixels(points: Any) -> list[float]:
            return ((np.atleast_2d(points)[:, :2] - (area[0], area[3])) * (zoom, -zoom) + (10, _TOP)).ravel().tolist()

        for points, colour, width in (*((plan, PLAN, 3) for plan in plans), (track, INK, 2)):
            pen.line(pixels(points), colour, width)
        waiting = state.order[index, 0, 1 : 1 + flight["points_left"]]
        for number, place in enumerate(state.places[index][1:], 1):
            pen.circle(pixels(place), max(limits.reach * zoom, 4), POINT if number in waiting else PAPER, INK)
        for mover in state.movers[index]:
            pen.circle(pixels(mover_at(mover, flight["step"], limits.scale)), max(limits.scale * zoom, 3), ALARM, INK)
        x, y = pixels(track[-1])
        draw_uav(pen, x, y, flight["risk"] > 0)
        write(image, 10, 8, f"{agent} over {self._label}" if agent else self._label)
        write(
            image,
            _PROFILE[0],
            8,
            f"{flight['step'] * limits.dt:5.1f} s     {flight['path']:.0f} m flown     {flight['speed']:.1f} m/s",
        )
        self._draw_profile(image, track, max(flight["path"] + flight["tour_left"], 1.0))
        write(image, _PROFILE[0], 470, f"The map is {area[1] - area[0]:.0f} m wide. Orange: points to inspect.")
        write(image, _PROFILE[0], 490, "Red: no room under the ceiling. Blue: no data.")
        return np.array(image)

    def _draw_profile(self, image: Image.Image, track: np.ndarray, length: float) -> None:
        (left, top, right, bottom), pen = _PROFILE, ImageDraw.Draw(image)
        along, z, surface, floor, ceiling = profile(self._world.airspace, track, 200)
        low, high = surface.min() - self._world.limits.scale, ceiling.max() + self._world.limits.scale

        def line(values: np.ndarray) -> list[float]:
            heights = np.clip((values - low) / (high - low), 0, 1)
            return np.c_[left + along / length * (right - left), bottom - heights * (bottom - top)].ravel().tolist()

        for values, colour in ((floor, CLEARANCE), (surface, GROUND)):
            pen.polygon([left, bottom, *line(values), line(values)[-2], bottom], colour)
        pen.line(line(ceiling), CEILING, 1)
        pen.line(line(z), INK, 2)
        pen.rectangle(_PROFILE, outline=INK)
        write(image, left, top - 22, "Altitude, m, between the clearance and the ceiling")
        for y, value in ((top, high), (bottom, low)):
            write(image, left - 40, y - 8, f"{value:.0f}")
        write(image, left, bottom + 4, "0")
        write(image, right - 50, bottom + 4, f"{length:.0f} m")
