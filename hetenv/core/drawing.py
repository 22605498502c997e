"""What the viewers share: the frame, its lettering and its memory of a flight. None needs a display."""

import functools
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 960, 544
INK, PAPER, PLAN, ALARM = "#1c1c1c", "#ffffff", "#7b3294", "#e00000"
KIND_COLOURS = ("#0072b2", "#8c6d31", "#cc79a7", "#e69f00", "#009e73", "#b2182b")  # of `hetenv.traffic.kinds.KINDS`
_FONT = ImageFont.load_default(13)


@functools.lru_cache(maxsize=512)
def _lettering(text: str) -> Image.Image:
    mask = Image.new("L", (int(_FONT.getlength(text)) + 2, 18))
    ImageDraw.Draw(mask).text((0, 0), text, 255, _FONT)
    return mask


def write(image: Image.Image, x: float, y: float, text: str, colour: str = INK) -> int:
    """Returns the x at which the text ends."""
    image.paste(colour, (int(x), int(y)), _lettering(text))
    return int(x) + _lettering(text).width


def draw_uav(pen: ImageDraw.ImageDraw, x: float, y: float, alarmed: bool) -> None:
    """A quadcopter at the pixel (x, y), with a red ring if it is `alarmed`."""
    if alarmed:
        pen.circle((x, y), 14, outline=ALARM, width=3)
    for dx, dy in ((-5, -5), (-5, 5), (5, -5), (5, 5)):
        pen.line((x, y, x + dx, y + dy), INK, 2)
        pen.circle((x + dx, y + dy), 3.5, PAPER, INK)


def box_corners(x: Any, y: Any, length: Any, width: Any, heading: Any) -> np.ndarray:
    """(boxes, 4) as x + iy, m, the front two first. The arguments have one value per box; `heading` is in rad."""
    offsets = np.outer(length, [1, 1, -1, -1]) + 1j * np.outer(width, [1, -1, -1, 1])
    return np.asarray(offsets / 2 * np.exp(1j * np.reshape(heading, (-1, 1))) + (x + 1j * y)[:, None])


class Trails:
    """Per flight, values from each step of its episode that was drawn."""

    def __init__(self) -> None:
        self._trails: dict[int, tuple[Any, list[tuple[float, ...]]]] = {}

    def extended(self, index: int, flight: Any, values: tuple[float, ...]) -> np.ndarray:
        """The first of `values` grows with time."""
        episode = (flight["scenario"], flight["stream"])
        if self._trails.get(index, (None,))[0] != episode:
            self._trails[index] = (episode, [])
        trail = self._trails[index][1]
        while trail and trail[-1][0] >= values[0]:
            trail.pop()
        trail.append(values)
        return np.array(trail)
