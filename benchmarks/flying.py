"""One flight as a video or a figure, and its track as CSV."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.episodes import Flown, fly
from benchmarks.pages import colour, look, panels, save_figure
from benchmarks.workers import Cockpit
from hetenv import files
from hetenv.highway.env import RoadEnv
from hetenv.highway.viewer import HEIGHT, STYLE_COLOURS, WIDTH
from hetenv.traffic.fvd import STYLES
from hetenv.traffic.recording import DT

VIDEOS, FIGURES = (".mp4", ".gif"), (".png", ".svg", ".pdf")
_TRACK = ("x", "y", "z", "vx", "vy", "vz", "wind_x", "wind_y", "risk", "cost", "exposure")
_WEIGHTS = ("safe", "efficiency", "altitude")


class Logged(NamedTuple):
    name: str
    flown: Flown
    weights: np.ndarray  # (steps, 3) of a sampling planner; otherwise empty


def log_flight(cockpit: Cockpit, options: Mapping[str, Any], show: Callable[[np.ndarray], Any] | None = None) -> Logged:
    weights = []

    def watch() -> None:
        if situation := getattr(cockpit.agent, "situation", None):
            weights.append([getattr(situation.problem.weights, name) for name in _WEIGHTS])
        if show:
            show(cockpit.env.flights.viewer.draw(0, getattr(cockpit.agent, "plan", None), cockpit.label))

    return Logged(cockpit.label, fly(cockpit.env, cockpit.agent, options, watch), np.array(weights))


def record(cockpit: Cockpit, options: Mapping[str, Any], path: Path) -> Flown:
    """Fly, and write the video or figure that `path` names."""
    if path.suffix.lower() in FIGURES:
        logged = log_flight(cockpit, options)
        save_figure(flight_figure(cockpit.env, [logged]), path)
    elif path.suffix.lower() in VIDEOS:
        with files.atomic(path) as scratch, (_gif if path.suffix.lower() == ".gif" else _mp4)(scratch) as show:
            logged = log_flight(cockpit, options, show)
    else:
        raise ValueError(f"{path.name} must end in one of {', '.join(VIDEOS + FIGURES)}.")
    return logged.flown


@contextlib.contextmanager
def _mp4(path: Path) -> Iterator[Callable[[np.ndarray], Any]]:
    import imageio_ffmpeg

    encoder = imageio_ffmpeg.write_frames(str(path.absolute()), (WIDTH, HEIGHT), fps=round(1 / DT), quality=6)
    with contextlib.closing(encoder):
        encoder.send(None)
        yield encoder.send


@contextlib.contextmanager
def _gif(path: Path) -> Iterator[Callable[[np.ndarray], Any]]:
    frames: list[Image.Image] = []
    yield lambda frame: frames.append(Image.fromarray(frame).quantize(64, Image.Quantize.FASTOCTREE))
    frames = frames or [Image.new("P", (WIDTH, HEIGHT))]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=DT * 1000, loop=0)


def write_track(env: RoadEnv, flown: Flown, path: str | os.PathLike[str]) -> None:
    """In seconds into the recording, as `hetenv assess` reads it."""
    start = env.flights.placement.start_time(int(flown.states["frame"][0]))
    columns = np.column_stack([start + flown.states["step"] * DT, *(flown.states[name] for name in _TRACK)])
    with files.atomic(path) as scratch:
        np.savetxt(scratch, columns, "%.9g", ",", header=",".join(("time", *_TRACK)), comments="")


@look()
def flight_figure(env: RoadEnv, flights: list[Logged]) -> Figure:
    """The panels of the paper's Figures 11 and 12, for flights of one scenario."""
    figure, (above, heights, last) = panels(3, 1, 2.3)
    _draw_traffic(above, env, flights[0].flown.states)
    risks = heights.twinx()
    for index, (name, flown, weights) in enumerate(flights):
        states, time, dashes = flown.states, flown.states["step"] * DT, ("-", "--", ":")[index % 3]
        above.plot(states["x"], states["y"], dashes, color="black", linewidth=2, label=name)
        heights.plot(time, states["z"], dashes, color=colour(0), label=name)
        risks.plot(time, states["risk"], dashes, color=colour(1), linewidth=1)
        for column, weight in enumerate(_WEIGHTS if len(weights) else ()):
            last.plot(time[1:], weights[:, column], dashes, color=colour(column), label=f"{weight}, {name}")
        if not len(weights):
            last.plot(time, states["cost"] / DT, dashes, label=name)
    above.set(title=f"(a) From above: {env.recording.label}", xlabel="x, m", ylabel="y, m")
    above.legend(ncols=6, loc="upper center", fontsize=8)
    heights.set(
        title="(b) Height and risk score",
        xlabel="Time, s",
        ylim=(min(heights.get_ylim()[0], 85), max(heights.get_ylim()[1], 110)),
    )
    heights.set_ylabel("Height, m", color=colour(0))
    heights.legend(loc="upper left", ncols=3, fontsize=8)
    risks.set_ylabel("Risk score", color=colour(1))
    risks.set_ylim(0, 1)
    last.set(
        title="(c) Decision weights" if len(flights[0].weights) else "(c) Chance of a strike if power failed",
        xlabel="Time, s",
    )
    last.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    return figure


def _draw_traffic(axis: Any, env: RoadEnv, states: np.ndarray) -> None:
    traffic, route = env.flights.world.traffic, env.flights.world.routes[states["route"][0]]
    rows = traffic.frames.rows(states["frame"][::2])
    rows = rows[(traffic.x[rows] > states["x"].min() - 50) & (traffic.x[rows] < states["x"].max() + 50)]
    axis.axhspan(route["right_edge"], route["left_edge"], color="#eeeeee")
    for style, (name, shade) in enumerate(zip(STYLES, STYLE_COLOURS, strict=True)):
        mine = rows[traffic.style[rows] == style]
        axis.plot(traffic.x[mine], traffic.y[mine], ".", color=shade, markersize=1.5, rasterized=True)
        axis.plot([], [], color=shade, label=name)
    low, high = axis.get_ylim()
    axis.set_ylim(low, high + 0.25 * (high - low))
