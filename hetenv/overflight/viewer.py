"""Draw a flight: the road from above, and height and cost against time. Needs no display."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from hetenv.core.drawing import HEIGHT, INK, PAPER, PLAN, WIDTH, Trails, draw_uav, write
from hetenv.jit.decorators import hot_kernel
from hetenv.jit.pinned import Pinned
from hetenv.overflight.observation import view_of
from hetenv.overflight.world import World
from hetenv.risk.features import Probe
from hetenv.risk.field import risk_field
from hetenv.traffic.car_following import STYLES
from hetenv.traffic.kinds import MOTORCYCLE, PEDESTRIAN
from hetenv.traffic.recording import DT, Vehicles

STYLE_COLOURS = ("#1f77b4", "#1a9850", "#b2182b")
_MAP_TOP, _MAP_HEIGHT, _CHART_TOP, _CHART_BOTTOM = 28, 300, 386, 518
_MARK = 5.0  # m, the radius of the ring around a place to watch
_CELL = 10  # px of the risk field
_VERGE, _ROAD, _UNSEEN, _IMPACT = "#eef1e8", "#d5d7da", "#a9abb0", "#000000"
_ROADSIDE = "#e3d9c4"
_CHART_RANGES = (0.1, 0.2, 0.4, 1.0, 2.0, 4.0, 10.0, 20.0, 40.0, 100.0)  # of the cost per second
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


class Viewer:
    """`uavs` is the size of a fleet. The map shows all of it; the risk field and the charts are of one UAV."""

    def __init__(self, world: World, label: str, uavs: int = 1) -> None:
        self._world, self._label, self._uavs, pinned = world, label, uavs, Pinned(world)
        self._survey = functools.partial(
            pinned.entry_point(_survey, 0, (np.zeros(1), np.zeros(1)), np.zeros(1, np.float32)), pinned.address
        )
        self._pinned = pinned  # owns that address
        self._trails = Trails()

    def draw(self, index: int, plans: Sequence[np.ndarray] = (), agent: str = "") -> np.ndarray:
        """(HEIGHT, WIDTH, 3) uint8. `plans` are (points, 3), m. The charts hold the steps that were drawn."""
        flights, first = self._world.state.flights, index - index % self._uavs
        histories = {uav: self._remember(uav, flights[uav]) for uav in range(first, first + self._uavs)}
        histories = {uav: history for uav, history in histories.items() if self._uavs == 1 or flights[uav]["airborne"]}
        index = index if index in histories else next(iter(histories))
        flight, history = flights[index], histories[index]
        image = Image.new("RGB", (WIDTH, HEIGHT), PAPER)
        image.paste(_Map(self._world, index, histories).drawn(self._survey, plans), (0, _MAP_TOP))
        title = f"{agent} over {self._label}" if agent else self._label
        write(image, 10, 6, title + (f", {self._uavs} UAVs; charts of uav_{index - first}" if self._uavs > 1 else ""))
        wind = f"wind {flight['wind_x']:+.1f}, {flight['wind_y']:+.1f} m/s"
        total = f"harm {flight['harm']:.2f}" if self._world.cost_is_harm else f"exposure {flight['exposure']:.2f} s"
        write(image, 560, 6, f"{flight['step'] * DT:4.1f} s     risk {flight['risk']:.2f}     {total}     {wind}")
        self._legend(image)
        seconds = self._world.routes[flight["route"]]["deadline"] * DT
        _chart(
            image, 44, "Height, m", history[:, 0] / seconds, history[:, 3], (flight["z_min"], flight["z_max"]), seconds
        )
        title, top = "Chance of a strike if power failed", 0.4
        if self._world.cost_is_harm:
            title = "Deaths per 100 falls, if power failed"
            top = next((top for top in _CHART_RANGES if top >= history[:, 4].max()), _CHART_RANGES[-1])
        _chart(image, 524, title, history[:, 0] / seconds, history[:, 4], (0, top), seconds)
        return np.array(image)

    def _remember(self, index: int, flight: Any) -> np.ndarray:
        values = (flight["step"] * DT, flight["x"], flight["y"], flight["z"], flight["cost"] / DT)
        return self._trails.extended(index, flight, values)

    def _legend(self, image: Image.Image) -> None:
        pen, x, y = ImageDraw.Draw(image), 10, _MAP_TOP + _MAP_HEIGHT + 6
        for style, colour in zip(STYLES, STYLE_COLOURS, strict=True):
            pen.rectangle((x, y + 5, x + 14, y + 11), colour)
            x = write(image, x + 19, y, style) + 12
        pen.rectangle((x, y + 5, x + 14, y + 11), outline=INK)
        x = write(image, x + 19, y, "vehicles at impact") + 12
        pen.ellipse((x, y + 3, x + 16, y + 13), outline=_IMPACT, width=2)
        x = write(image, x + 21, y, "90% impact footprint") + 12
        pen.line((x, y + 8, x + 16, y + 8), PLAN, 3)
        x = write(image, write(image, x + 21, y, "plan") + 12, y, "risk field 0") + 3
        ramp = Image.fromarray(_HEAT[None]).resize((80, 10))
        image.paste(ramp, (x, y + 3), ramp)
        x = write(image, x + 84, y, "1") + 12
        if (self._world.strike_model.ground.bands.kind == PEDESTRIAN).any():
            pen.rectangle((x, y + 3, x + 14, y + 13), _ROADSIDE)
            write(image, x + 19, y, "roadside")


class _Map:
    """The view from above, which follows the UAV along the road."""

    def __init__(self, world: World, index: int, histories: dict[int, np.ndarray]) -> None:
        self.world, self.index, self.flight, self.histories = world, index, world.state.flights[index], histories
        self.route, self.fleet = world.routes[self.flight["route"]], world.state.flights[list(histories)]
        goals = [y for route in world.routes[self.fleet["route"]] for y in route["points"]["y"][: route["count"]]]
        sides = (
            self.route["right_edge"] - self.route["beyond_right"],
            self.route["left_edge"] + self.route["beyond_left"],
        )
        shown, xs = [*sides, *self.fleet["y"], *goals], self.fleet["x"]
        self.scale = min(4.0, _MAP_HEIGHT / (np.ptp(shown) + 30), WIDTH / (np.ptp(xs) + 120))  # px/m
        self.centre = ((xs.min() + xs.max()) / 2 + 20, (max(shown) + min(shown)) / 2)
        self.image = Image.new("RGB", (WIDTH, _MAP_HEIGHT), _VERGE)
        self.pen = ImageDraw.Draw(self.image)

    def pixels(self, x: Any, y: Any) -> np.ndarray:
        return np.stack(
            [WIDTH / 2 + (x - self.centre[0]) * self.scale, _MAP_HEIGHT / 2 - (y - self.centre[1]) * self.scale], -1
        )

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
        self._route()
        self._vehicles()
        self._footprint()
        lines = [(history[:, 1:3], INK, 1) for history in self.histories.values()]
        for points, colour, width in lines + [(plan, PLAN, 3 if len(plans) == 1 else 1) for plan in plans]:
            if len(points) > 1:
                self.pen.line(self.pixels(points[:, 0], points[:, 1]).ravel().tolist(), colour, width)
        for uav, flight in zip(self.histories, self.fleet, strict=True):
            self._uav(flight, f"{uav}: {flight['z']:.0f} m" if len(self.fleet) > 1 else "")
        return self.image

    def _uav(self, flight: Any, label: str) -> None:
        x, y = self.pixels(flight["x"], flight["y"])
        draw_uav(self.pen, x, y, flight["too_near"])
        write(self.image, x + 10, y - 22, label)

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

    def _route(self) -> None:
        for point in self.route["points"][1 : self.route["count"]]:
            x, y = self.pixels(self.flight["origin"] + point["x"], point["y"])
            if math.isinf(point["radius"]) and math.isinf(point["sight"]):
                top, bottom = (self.pixels(0, self.route[edge])[1] for edge in ("left_edge", "right_edge"))
                self.pen.line((x, top - 10, x, bottom + 10), PLAN, 1)
            else:
                self.pen.circle(
                    (x, y),
                    (point["radius"] if math.isfinite(point["radius"]) else _MARK) * self.scale,
                    outline=PLAN,
                    width=2,
                )

    def _boxes(self, cars: Any, rows: np.ndarray) -> list[list[float]]:
        x, y, half_length, half_width = cars.x[rows], cars.y[rows], cars.length[rows] / 2, cars.width[rows] / 2
        return np.c_[
            self.pixels(x - half_length, y + half_width), self.pixels(x + half_length, y - half_width)
        ].tolist()

    def _vehicles(self) -> None:
        traffic = self.world.traffic
        rows = traffic.frames.rows(np.array([self.flight["frame"]]))
        rows = rows[np.abs(traffic.x[rows] - self.centre[0]) < WIDTH / 2 / self.scale + 15]
        for box, style in zip(self._boxes(Vehicles(*traffic.table), rows), traffic.style[rows], strict=True):
            self.pen.rectangle(box, STYLE_COLOURS[int(style)])

    def _footprint(self) -> None:
        judge, flight = self.world.strike_model, self.flight
        place, velocity = ((flight[f"{kind}x"], flight[f"{kind}y"], flight[f"{kind}z"]) for kind in ("", "v"))
        hit = judge.fall.footprint(place, velocity, (flight["wind_x"], flight["wind_y"]))
        mean, root = np.array([hit.x, hit.y]), np.linalg.cholesky([[hit.xx + 0.01, hit.xy], [hit.xy, hit.yy + 0.01]])
        turn = np.linspace(0, 2 * np.pi, 40)
        outline = mean[:, None] + 2.146 * root @ [np.cos(turn), np.sin(turn)]
        landing = min(self.flight["frame"] + round(hit.time / DT), judge.last_frame[self.route["part"]])
        rows = judge.frames.rows(np.array([landing]))
        for box in self._boxes(judge.truth, rows[np.abs(judge.truth.x[rows] - mean[0]) < 20]):
            self.pen.rectangle(box, outline=INK)
        self.pen.line(self.pixels(*outline).ravel().tolist(), _IMPACT, 2)


def _chart(
    image: Image.Image,
    left: int,
    title: str,
    shares: np.ndarray,
    values: np.ndarray,
    span: tuple[float, float],
    seconds: float,
) -> None:
    pen, right, height = ImageDraw.Draw(image), left + 420, _CHART_BOTTOM - _CHART_TOP
    pen.rectangle((left, _CHART_TOP, right, _CHART_BOTTOM), outline=_UNSEEN)
    pen.line((left, _CHART_TOP + height / 2, right, _CHART_TOP + height / 2), _ROAD)
    write(image, left, _CHART_TOP - 20, title)
    for share in (0, 0.5, 1):
        write(image, left - 32, _CHART_BOTTOM - share * height - 8, f"{span[0] + share * (span[1] - span[0]):g}")
        write(image, left + share * 392, _CHART_BOTTOM + 3, f"{share * seconds:.0f} s")
    heights = np.clip((values - span[0]) / max(span[1] - span[0], 1e-6), 0, 1)
    pen.line(np.c_[left + shares * (right - left), _CHART_BOTTOM - heights * height].ravel().tolist(), PLAN, 2)
