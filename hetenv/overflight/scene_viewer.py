"""Draw a flight over a street scene: its airspace from above, and a close-up of where a fall would land."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from hetenv.core.drawing import INK, KIND_COLOURS, PLAN, write
from hetenv.overflight.flight_view import GREY, IMPACT, FlightViewer, TopView
from hetenv.overflight.mission import Mission
from hetenv.overflight.world import World
from hetenv.risk.harm_map import COLOURS, DECADES, TITLE, HarmMap
from hetenv.traffic.area import Area, observed_area
from hetenv.traffic.kinds import KINDS, PEDESTRIAN
from hetenv.traffic.recording import DT, Recording

_MAP_AT, _MAP_SIDE, _CLOSE_AT, _CLOSE_SIDE, _LEGEND_AT = (10, 30), 504, (526, 30), 228, (766, 28)  # px
_CLOSE_RANGE = 1.0  # m across the close-up, per metre of cruise height
_BORDER = (90, 125, 160)  # of the observed area
_LEAST_RADIUS, _WIND_ARROW, _LONGEST_BAR = 2.0, 8.0, 120  # px of a person; px per m/s; px of the scale bar


class SceneViewer(FlightViewer):
    """The map holds the whole airspace of the route, and stands still."""

    chart_boxes = ((562, 300, 950, 388), (562, 432, 950, 520))

    def __init__(self, world: World, recording: Recording, settings: Mission) -> None:
        super().__init__(world, recording.label)
        self._close_scale = _CLOSE_SIDE / (_CLOSE_RANGE * settings.cruise_height)

        @functools.lru_cache(maxsize=4)
        def site(part: int) -> tuple[HarmMap, Area]:
            harm = HarmMap.of(world.strike_model.ground.raster, part, settings)
            return harm, observed_area(recording, recording.parts[part])

        @functools.lru_cache(maxsize=4)
        def ground(part: int, centre: tuple[float, float], scale: float) -> Image.Image:
            return _ground(*site(part), _MAP_SIDE, centre, scale)

        self._site, self._ground = site, ground

    def _paint(self, image: Image.Image, index: int, histories: dict[int, np.ndarray], plans: Sequence[Any]) -> None:
        flight = self._world.state.flights[index]
        part, (x_min, x_max, y_min, y_max) = int(flight["part"]), flight[["x_min", "x_max", "y_min", "y_max"]].item()
        centre, scale = ((x_min + x_max) / 2, (y_min + y_max) / 2), _MAP_SIDE / max(x_max - x_min, y_max - y_min)
        whole = _SceneView(self._world, index, self._ground(part, centre, scale).copy(), centre, scale)
        centre, scale = (flight["impact_x"], flight["impact_y"]), self._close_scale
        close = _SceneView(self._world, index, _ground(*self._site(part), _CLOSE_SIDE, centre, scale), centre, scale)
        close.draw_users(close.rows_at_impact(), filled=False)
        close.draw({}, [])  # the UAV's mark would hide the footprint of a hover
        whole.draw(histories, plans)
        whole.draw_wind()
        write(close.image, 6, 3, f"A fall would land in {flight['fall_time']:.1f} s")
        if hold := whole.route["points"][flight["waypoint"]]["hold"]:
            write(whole.image, 6, 3, f"Held {flight['held'] * DT:.1f} of {hold:g} s")
        image.paste(whole.image, _MAP_AT)
        image.paste(close.image, _CLOSE_AT)
        _legend(image, self._site(part)[0].top)


def _ground(harm: HarmMap, area: Area, side: int, centre: tuple[float, float], scale: float) -> Image.Image:
    """The static map with the border of the observed area."""
    offsets = (np.arange(side) + 0.5 - side / 2) / scale
    x, y = centre[0] + offsets, centre[1] - offsets[:, None]
    colours, inside = harm.colours(x, y), area.holds(x, y)
    colours[1:, 1:][(inside[1:, 1:] != inside[:-1, 1:]) | (inside[1:, 1:] != inside[1:, :-1])] = _BORDER
    return Image.fromarray(colours)


class _SceneView(TopView):
    def draw(self, histories: dict[int, np.ndarray], plans: Sequence[np.ndarray]) -> None:
        self.draw_goals()
        self.draw_users(self.world.strike_model.frames.rows(np.array([self.flight["frame"]])), filled=True)
        self.draw_flights(histories, plans)
        self.draw_footprint()
        side = self.image.width
        lengths = (first * 10**power for power in range(5) for first in (1, 2, 5))
        metres = max(
            length for length in lengths if length == 1 or length * self.scale <= _LONGEST_BAR * side / _MAP_SIDE
        )
        self.pen.line((8, side - 10, 8 + metres * self.scale, side - 10), INK, 2)
        write(self.image, 12 + metres * self.scale, side - 19, f"{metres} m")
        self.pen.rectangle((0, 0, side - 1, side - 1), outline=GREY)

    def draw_users(self, rows: np.ndarray, filled: bool) -> None:
        """People as discs and all others as boxes. A filled one has a stroke on the side that it faces."""
        truth, side = self.world.strike_model.truth, self.image.width
        rows = rows[np.abs(self.pixels(truth.x[rows], truth.y[rows]) - side / 2).max(axis=1) < side]
        centres, heading = self.pixels(truth.x[rows], truth.y[rows]), truth.heading[rows]
        radii = np.maximum(truth.length[rows] / 2 * self.scale, _LEAST_RADIUS)
        noses = centres + (radii + 3)[:, None] * np.c_[np.cos(heading), -np.sin(heading)]
        kinds = self.world.strike_model.kinds[truth.id[rows].astype(int)]
        each = (kinds, centres.tolist(), radii.tolist(), noses.tolist(), self.outlines(truth, rows, heading))
        for kind, centre, radius, nose, outline in zip(*each, strict=True):
            colour = KIND_COLOURS[kind]
            if kind == PEDESTRIAN:
                self.pen.circle(centre, radius, colour if filled else None, colour)
            else:
                self.pen.polygon(outline, colour if filled else None, colour)
            if filled:
                self.pen.line([*centre, *nose], colour)

    def draw_wind(self) -> None:
        wind, middle = complex(self.flight["wind_x"], -self.flight["wind_y"]), complex(self.image.width - 36, 50)
        way, half = wind / (abs(wind) or 1), min(_WIND_ARROW * abs(wind), 28)
        tip = middle + half * way
        for start in (middle - half * way, tip - 7 * way * np.exp(0.5j), tip - 7 * way * np.exp(-0.5j)):
            self.pen.line((start.real, start.imag, tip.real, tip.imag), INK, 2)
        write(self.image, middle.real - 14, 3, "wind")


def _legend(image: Image.Image, top: float) -> None:
    pen, (x, y) = ImageDraw.Draw(image), _LEGEND_AT
    for kind, (name, colour) in enumerate(zip(KINDS, KIND_COLOURS, strict=True)):
        left, upper = x + 90 * (kind // 3), y + 19 * (kind % 3)
        if kind == PEDESTRIAN:
            pen.circle((left + 7, upper + 8), 3, colour)
        else:
            pen.rectangle((left, upper + 5, left + 14, upper + 11), colour)
        write(image, left + 19, upper, name)
    y += 62
    pen.rectangle((x, y + 5, x + 14, y + 11), outline=INK)
    pen.ellipse((x, y + 22, x + 15, y + 32), outline=IMPACT, width=2)
    pen.circle((x + 7, y + 46), 6, outline=PLAN, width=2)
    pen.line((x, y + 65, x + 15, y + 65), PLAN, 3)
    pen.line((x, y + 84, x + 15, y + 84), _BORDER)
    names = ("road users at impact", "90% impact footprint", "goal", "plan", "border of the observed area")
    for row, name in enumerate(names):
        write(image, x + 19, y + 19 * row, name)
    write(image, x, y + 108, TITLE)
    image.paste(Image.fromarray(COLOURS[None]).resize((176, 10), Image.Resampling.NEAREST), (x, y + 128))
    pen.rectangle((x, y + 128, x + 175, y + 138), outline=GREY)
    for decade in range(DECADES + 1):
        write(image, x + 162 * decade / DECADES, y + 141, f"{top / 10 ** (DECADES - decade):g}")
