"""What the pictures of a flight over a road and over a scene share: the heading, the charts and the marks."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from PIL import Image, ImageDraw

from hetenv.core.drawing import HEIGHT, INK, PAPER, PLAN, WIDTH, Trails, box_corners, draw_uav, write
from hetenv.overflight.world import World
from hetenv.traffic.recording import DT

Box = tuple[int, int, int, int]  # left, top, right and bottom, px
LIGHT_GREY, GREY, IMPACT = "#d5d7da", "#a9abb0", "#000000"
_MARK = 5.0  # m, the radius of the ring around a place to watch
_NINETY_PERCENT = 2.146  # standard deviations of a normal in two dimensions
_CHART_RANGES = (0.1, 0.2, 0.4, 1.0, 2.0, 4.0, 10.0, 20.0, 40.0, 100.0, 200.0, 400.0)  # of the cost per second


class FlightViewer:
    """Draws the heading, and height and cost against time. A subclass adds the view from above, in `_paint`.

    `uavs` is the size of a fleet. The view from above shows all of it, and the charts one UAV.
    """

    chart_boxes: ClassVar[tuple[Box, Box]]

    def __init__(self, world: World, label: str, uavs: int = 1) -> None:
        self._world, self._label, self._uavs, self._trails = world, label, uavs, Trails()

    def draw(self, index: int, plans: Sequence[np.ndarray] = (), agent: str = "") -> np.ndarray:
        """(HEIGHT, WIDTH, 3) uint8. `plans` are (points, 3), m. The charts hold the steps that were drawn."""
        flights, first = self._world.state.flights, index - index % self._uavs
        histories = {uav: self._remember(uav, flights[uav]) for uav in range(first, first + self._uavs)}
        histories = {uav: history for uav, history in histories.items() if self._uavs == 1 or flights[uav]["airborne"]}
        index = index if index in histories else next(iter(histories))
        flight, history = flights[index], histories[index]
        image = Image.new("RGB", (WIDTH, HEIGHT), PAPER)
        self._paint(image, index, histories, plans)
        title = f"{agent} over {self._label}" if agent else self._label
        write(image, 10, 6, title + (f", {self._uavs} UAVs; charts of uav_{index - first}" if self._uavs > 1 else ""))
        wind = f"wind {flight['wind_x']:+.1f}, {flight['wind_y']:+.1f} m/s"
        total = f"harm {flight['harm']:.2f}" if self._world.cost_is_harm else f"exposure {flight['exposure']:.2f} s"
        write(image, 560, 6, f"{flight['step'] * DT:4.1f} s     risk {flight['risk']:.2f}     {total}     {wind}")
        seconds = self._world.routes[flight["route"]]["deadline"] * DT
        _chart(image, self.chart_boxes[0], "Height, m", history[:, [0, 3]], (flight["z_min"], flight["z_max"]), seconds)
        title, top = "Chance of a strike if power failed", 0.4
        if self._world.cost_is_harm:
            title = "Deaths per 100 falls, if power failed"
            top = next((top for top in _CHART_RANGES if top >= history[:, 4].max()), _CHART_RANGES[-1])
        _chart(image, self.chart_boxes[1], title, history[:, [0, 4]], (0, top), seconds)
        return np.array(image)

    def _remember(self, index: int, flight: Any) -> np.ndarray:
        values = (flight["step"] * DT, flight["x"], flight["y"], flight["z"], flight["cost"] / DT)
        return self._trails.extended(index, flight, values)

    def _paint(self, image: Image.Image, index: int, histories: dict[int, np.ndarray], plans: Sequence[Any]) -> None:
        raise NotImplementedError


class TopView:
    """Draws the flight `index` from above onto `image`, whose middle is at `centre`, m, at `scale` pixels per metre."""

    def __init__(self, world: World, index: int, image: Image.Image, centre: Sequence[float], scale: float) -> None:
        self.world, self.index, self.flight = world, index, world.state.flights[index]
        self.route, self.centre, self.scale = world.routes[self.flight["route"]], centre, scale
        self.image, self.pen = image, ImageDraw.Draw(image)

    def pixels(self, x: Any, y: Any) -> np.ndarray:
        """(..., 2): where places lie in the image."""
        (width, height), (middle_x, middle_y) = self.image.size, self.centre
        return np.stack([width / 2 + (x - middle_x) * self.scale, height / 2 - (y - middle_y) * self.scale], -1)

    def outlines(self, users: Any, rows: np.ndarray, heading: Any) -> list[list[float]]:
        """The polygons of these `rows` of a table of road users, px."""
        corners = box_corners(users.x[rows], users.y[rows], users.length[rows], users.width[rows], heading)
        return self.pixels(corners.real, corners.imag).reshape(-1, 8).tolist()

    def rows_at_impact(self) -> np.ndarray:
        """Those of the true road users at the time when a fall from here would land."""
        judge, later = self.world.strike_model, self.flight["frame"] + round(self.flight["fall_time"] / DT)
        return judge.frames.rows(np.array([min(later, judge.last_frame[self.route["part"]])]))

    def draw_goals(self) -> None:
        """A ring for each waypoint, or a line across the road."""
        for point in self.route["points"][1 : self.route["count"]]:
            x, y = self.pixels(self.flight["origin"] + point["x"], point["y"])
            if math.isinf(point["radius"]) and math.isinf(point["sight"]):
                top, bottom = (self.pixels(0, self.route[edge])[1] for edge in ("left_edge", "right_edge"))
                self.pen.line((x, top - 10, x, bottom + 10), PLAN, 1)
            else:
                radius = point["radius"] if math.isfinite(point["radius"]) else _MARK
                self.pen.circle((x, y), max(radius * self.scale, 4), outline=PLAN, width=2)

    def draw_footprint(self) -> None:
        """The ellipse that holds 90% of the falls from here."""
        x, y, xx, yy, xy = (self.flight[f"impact_{name}"] for name in ("x", "y", "xx", "yy", "xy"))
        root, turn = np.linalg.cholesky([[xx + 0.01, xy], [xy, yy + 0.01]]), np.linspace(0, 2 * np.pi, 40)
        outline = np.array([[x], [y]]) + _NINETY_PERCENT * root @ [np.cos(turn), np.sin(turn)]
        self.pen.line(self.pixels(*outline).ravel().tolist(), IMPACT, 2)

    def draw_flights(self, histories: dict[int, np.ndarray], plans: Sequence[np.ndarray]) -> None:
        """Each UAV with its track so far, and the plans."""
        lines = [(history[:, 1:3], INK, 1) for history in histories.values()]
        for points, colour, width in lines + [(plan, PLAN, 3 if len(plans) == 1 else 1) for plan in plans]:
            if len(points) > 1:
                self.pen.line(self.pixels(points[:, 0], points[:, 1]).ravel().tolist(), colour, width)
        for uav in histories:
            flight = self.world.state.flights[uav]
            x, y = self.pixels(flight["x"], flight["y"])
            draw_uav(self.pen, x, y, flight["too_near"])
            write(self.image, x + 10, y - 22, f"{uav}: {flight['z']:.0f} m" if len(histories) > 1 else "")


def _chart(image: Image.Image, box: Box, title: str, points: np.ndarray, span: Sequence[float], seconds: float) -> None:
    pen, (left, top, right, bottom) = ImageDraw.Draw(image), box
    pen.rectangle(box, outline=GREY)
    pen.line((left, (top + bottom) / 2, right, (top + bottom) / 2), LIGHT_GREY)
    write(image, left, top - 20, title)
    for share in (0, 0.5, 1):
        write(image, left - 32, bottom - share * (bottom - top) - 8, f"{span[0] + share * (span[1] - span[0]):g}")
        write(image, left + share * (right - left - 28), bottom + 3, f"{share * seconds:.0f} s")
    heights = np.clip((points[:, 1] - span[0]) / max(span[1] - span[0], 1e-6), 0, 1)
    line = np.c_[left + points[:, 0] / seconds * (right - left), bottom - heights * (bottom - top)]
    pen.line(line.ravel().tolist(), PLAN, 2)
