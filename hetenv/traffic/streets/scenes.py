"""What the built-in scenes are, beside their networks, which lie in `data/` as SUMO's plain XML."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hetenv.settings import unknown
from hetenv.traffic.recording import DT, TRAIN_SHARE
from hetenv.traffic.samples import Samples
from hetenv.traffic.streets import stored
from hetenv.traffic.streets.stored import Window

DURATION = 1200.0  # s of a scene's recording
DRAW_DURATION = 62.0  # s of each held-out run
DRAWS = 120  # held-out runs of each scene


class Scene(NamedTuple):
    """A built-in scene."""

    window: Window
    flows: dict[str, float]  # road users of each kind per hour
    bus_stops: dict[str, float]  # by edge: where a bus's front halts, m along it


SCENES = {
    "crossroads": Scene(
        Window(-75.0, -75.0, 75.0, 75.0),
        {"car": 800.0, "bus": 40.0, "bicycle": 500.0, "pedestrian": 1900.0},
        {"centre-east": 40.0, "centre-west": 40.0},
    ),
    "square": Scene(
        Window(-50.0, -50.0, 50.0, 50.0),
        {"car": 360.0, "bus": 40.0, "bicycle": 420.0, "pedestrian": 3000.0},
        {"west-lights": 70.0, "lights-west": 24.0},
    ),
}


def path_of(name: str) -> Path:
    """The file that holds the runs of the built-in scene `name`."""
    if name not in SCENES:
        raise ValueError(unknown("scene", name, SCENES))
    return stored.DATA / f"{name}.npz"


def parts(name: str, draws: Sequence[int]) -> Iterator[Samples]:
    """The scene's recording; or, if there are `draws`, its training split and then those held-out runs."""
    runs = stored.load(path_of(name), [0, *(draw + 1 for draw in draws)])
    whole = next(runs)
    if not draws:
        yield whole
        return
    training = whole.time < TRAIN_SHARE * DURATION - DT / 2
    yield dataclasses.replace(stored.keep(whole, training), name="train", split="train")
    for draw, run in zip(draws, runs, strict=True):
        yield dataclasses.replace(run, name=f"draw-{draw}", split="test")
