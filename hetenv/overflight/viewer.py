"""Draw a flight over a road: the carriageways from above, with the vehicles and the risk field."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from hetenv.core.drawing import INK, PLAN, WIDTH, write
from hetenv.jit.decorators import hot_kernel
from hetenv.jit.pinned import Pinned
from hetenv.overflight.flight_view import GREY, IMPACT, LIGHT_GREY, FlightViewer, TopView
from hetenv.overflight.observation import view_of
from hetenv.overflight.world import World
from hetenv.risk.features import Probe
from hetenv.risk.field import risk_field
from hetenv.traffic.car_following import STYLES
from hetenv.traffic.kinds import MOTORCYCLE, PEDESTRIAN
from hetenv.traffic.recording import Vehicles

STYLE_COLOURS = ("#1f77b4", "#1a9850", "#b2182b")
_MAP_TOP, _MAP_HEIGHT = 28, 300
_CELL = 10  # px of the risk field
_VERGE, _ROAD, _UNSEEN, _ROADSIDE = "#eef1e8", LIGHT_GREY, GREY, "#e3d9c4"
_HEAT = np.stack(
    [
        np.interp(np.arange(256), [0, 128, 255], stops)
        for stops in ((255, 253, 215), (245, 174, 48), (170, 70, 20), (0, 70, 190))
    ],
    1,
).astype(np.uint8)


@hot_kernel
def _survey(pinned: Any, index: int, grid: tuple[np.ndarray, np.ndarray], field: np.ndarray) -> None:
    world = pinned[0]
    flight, sensing = world.state.flights[index], world.sensing
    view = view_of(world.traffic, sensing.radius, flight, world.routes[flight.route])
    probe = Probe(flight.x, flight.y, flight.z, flight.vx, flight.vy)
    risk_field(sensing.risk_model, view, world.traffic.forecast, sensing.field_weight, probe, grid, field)


class Viewer(FlightViewer):
    """The map follows the UAV, or the whole fleet. Its risk field is that of one UAV."""

    chart_boxes = ((44, 386, 464, 518), (524, 386, 944, 518))

    def __init__(self, world: World, label: str, uavs: int = 1) -> None:
        super().__init__(world, label, uavs)
        pinned = self._pinned = Pinned(world)  # owns the address below
        self._survey = functools.partial(
            pinned.entry_point(_survey, 0, (np.zeros(1), np.zeros(1)), np.zeros(1, np.float32)), pinned.address
        )

    def _paint(self, image: Image.Image, index: int, histories: dict[int, np.ndarray], plans: Sequence[Any]) -> None:
        image.paste(_Map(self._world, index, histories).drawn(self._survey, plans), (0, _MAP_TOP))
        self._legend(image)

    def _legend(self, image: Image.Image) -> None:
        pen, x, y = ImageDraw.Draw(image), 10, _MAP_TOP + _MAP_HEIGHT + 6
        for style, colour in zip(STYLES, STYLE_COLOURS, strict=True):
            pen.rectangle((x, y + 5, x + 14, y + 11), colour)
            x = write(image, x + 19, y, style) + 12
        pen.rectangle((x, y + 5, x + 14, y + 11), outline=INK)
        x = write(image, x + 19, y, "vehicles at impact") + 12
        pen.ellipse((x, y + 3, x + 16, y + 13), outline=IMPACT, width=2)
        x = write(image, x + 21, y, "90% impact footprint") + 12
        pen.line((x, y + 8, x + 16, y + 8), PLAN, 3)
        x = write(image, write(image, x + 21, y, "plan") + 12, y, "risk field 0") + 3
        ramp = Image.fromarray(_HEAT[None]).resize((80, 10))
        image.paste(ramp, (x, y + 3), ramp)
        x = write(image, x + 84, y, "1") + 12
        if (self._world.strike_model.ground.bands.kind == PEDESTRIAN).any():
            pen.rectangle((x, y + 3, x + 14, y + 13), _ROADSIDE)
            write(image, x + 19, y, "roadside")


class _Map(TopView):
    """The view from above, which follows the UAV along the road."""

    def __init__(self, world: World, index: int, histories: dict[int, np.ndarray]) -> None:
        own, fleet = world.routes[world.state.flights[index]["route"]], world.state.flights[list(histories)]
        goals = [y for route in world.routes[fleet["route"]] for y in route["points"]["y"][: route["count"]]]
        sides = (own["right_edge"] - own["beyond_right"], own["left_edge"] + own["beyond_left"])
        shown, xs = [*sides, *fleet["y"], *goals], fleet["x"]
        scale = min(4.0, _MAP_HEIGHT / (np.ptp(shown) + 30), WIDTH / (np.ptp(xs) + 120))  # px/m
        centre = ((xs.min() + xs.max()) / 2 + 20, (max(shown) + min(shown)) / 2)
        super().__init__(world, index, Image.new("RGB", (WIDTH, _MAP_HEIGHT), _VERGE), centre, scale)
        self.histories = histories

    def drawn(self, survey: Any, plans: Sequence[np.ndarray]) -> Image.Image:
        flight = self.flight
        along = (np.arange(0, WIDTH, 2 * _CELL) + _CELL - WIDTH / 2) / self.scale + self.centre[0] - flight["x"]
        across = (
            (_MAP_HEIGHT / 2 - np.arange(0, _MAP_HEIGHT, 2 * _CELL) - _CELL) / self.scale + self.centre[1] - flight["y"]
        )
        field = np.empty(len(along) * len(across), np.float32)
        survey(self.index, (along, across), field)
        self._road()
        heat = Image.fromarray(_HEAT[(field * 255).astype(np.uint8).reshape(len(across), -1)]).resize(
            self.image.size, Image.Resampling.BILINEAR
        )
        self.image.paste(heat, (0, 0), heat)
        self.draw_goals()
        self._vehicles()
        self.draw_footprint()
        self.draw_flights(self.histories, plans)
        return self.image

    def _road(self) -> None:
        frames, frame = self.world.strike_model.frames, self.flight["frame"]
        x_from, x_to = np.clip(
            self.pixels(np.array([frames.x_from[frame], frames.x_to[frame]]), np.zeros(2))[:, 0], -5, WIDTH + 5
        )
        bands = self.world.strike_model.ground.bands_of(self.route["part"])
        for right, left, tracked, kind in zip(
            bands.right_edge, bands.left_edge, bands.tracked, bands.kind, strict=True
        ):
            top, bottom = np.clip(self.pixels(np.zeros(2), np.array([left, right]))[:, 1], -5, _MAP_HEIGHT + 5)
            if kind == PEDESTRIAN:
                self.pen.rectangle((-5, top, WIDTH + 5, bottom), _ROADSIDE)
            elif kind == MOTORCYCLE:  # each carriageway has one such band, over its whole width
                self.pen.rectangle((-5, top, WIDTH + 5, bottom), _UNSEEN, INK)
                if tracked:
                    self.pen.rectangle((x_from, top + 1, x_to, max(bottom - 1, top + 1)), _ROAD)
                else:
                    write(self.image, 10, (top + bottom) / 2 - 8, "oncoming traffic, assumed")
        reach, every = WIDTH / 2 / self.scale, 50 * math.ceil(1.6 / self.scale)
        for metres in range(int(self.centre[0] - reach) // every * every, int(self.centre[0] + reach), every):
            write(self.image, self.pixels(metres, 0)[0], _MAP_HEIGHT - 18, f"| {metres} m")

    def _vehicles(self) -> None:
        traffic, truth = self.world.traffic, self.world.strike_model.truth
        rows = traffic.frames.rows(np.array([self.flight["frame"]]))
        rows = rows[np.abs(traffic.x[rows] - self.centre[0]) < WIDTH / 2 / self.scale + 15]
        for box, style in zip(self.outlines(Vehicles(*traffic.table), rows, 0), traffic.style[rows], strict=True):
            self.pen.polygon(box, STYLE_COLOURS[int(style)])
        rows = self.rows_at_impact()
        rows = rows[np.abs(truth.x[rows] - self.flight["impact_x"]) < 20]
        for box in self.outlines(truth, rows, truth.heading[rows]):
            self.pen.polygon(box, outline=INK)
