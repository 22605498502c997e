"""A flight as a video or a figure, and its track as CSV."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.episodes import Flown, fly
from benchmarks.flight_figures import WEIGHTS, Logged, fleet_figure, flight_figure, terrain_figure
from benchmarks.pages import save_figure
from benchmarks.workers import Cockpit
from hetenv import files
from hetenv.shells.drawing import HEIGHT, WIDTH
from hetenv.traffic.recording import DT

VIDEOS, FIGURES = (".mp4", ".gif"), (".png", ".svg", ".pdf")
_FIGURE_OF = {"road": flight_figure, "fleet": fleet_figure, "terrain": terrain_figure}
_TRACK = ("x", "y", "z", "vx", "vy", "vz", "wind_x", "wind_y", "risk", "cost", "exposure")
_TERRAIN_TRACK = ("x", "y", "z", "speed", "heading", "climb", "risk", "cost", "path")


def log_flight(cockpit: Cockpit, options: Mapping[str, Any], show: Callable[[np.ndarray], Any] | None = None) -> Logged:
    weights = []

    def watch() -> None:
        if situation := getattr(cockpit.agent, "situation", None):
            weights.append([getattr(situation.problem.weights, name) for name in WEIGHTS])
        if show:
            plans = getattr(cockpit.agent, "plans", [getattr(cockpit.agent, "plan", None)])
            show(cockpit.env.flights.viewer.draw(0, [plan for plan in plans if plan is not None], cockpit.label))

    return Logged(cockpit.label, fly(cockpit.env, cockpit.agent, options, watch), np.array(weights))


def record(cockpits: Sequence[Cockpit], options: Mapping[str, Any], path: Path) -> list[Flown]:
    """Fly each, and write the video or figure that `path` names."""
    first, kind = cockpits[0], path.suffix.lower()
    if kind not in VIDEOS + FIGURES:
        raise ValueError(f"{path.name} must end in one of {', '.join(VIDEOS + FIGURES)}.")
    if len(cockpits) > 1 and (kind in VIDEOS or first.task.kind == "fleet"):
        raise ValueError(f"Several agents are drawn only with one UAV each, into {', '.join(FIGURES)}. Set --out.")
    if kind in FIGURES:
        flights = [log_flight(cockpit, options) for cockpit in cockpits]
        save_figure(_FIGURE_OF[first.task.kind](first.env, flights), path)
        return [flight.flown for flight in flights]
    encoder = _gif if kind == ".gif" else _mp4
    with files.atomic(path) as scratch, encoder(scratch, first.env.metadata["render_fps"]) as show:
        return [log_flight(first, options, show).flown]


@contextlib.contextmanager
def _mp4(path: Path, fps: float) -> Iterator[Callable[[Any], Any]]:
    import imageio_ffmpeg

    # Not the library's own writer, which ignores a failure at the end and so passes off a file that is cut short.
    source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {fps:.6f} -i -"
    arguments = f"-loglevel fatal {source} -c:v libx264 -preset veryfast -crf 20 -pix_fmt yuv420p".split()
    command = [imageio_ffmpeg.get_ffmpeg_exe(), *arguments, str(path.absolute())]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        with contextlib.suppress(BrokenPipeError), encoder.stdin as pipe:
            yield pipe.write
    if encoder.returncode:
        raise OSError(f"ffmpeg could not write the video into {path.parent}. Is the disk full?")


@contextlib.contextmanager
def _gif(path: Path, fps: float) -> Iterator[Callable[[np.ndarray], Any]]:
    frames: list[Image.Image] = []
    yield lambda frame: frames.append(Image.fromarray(frame).quantize(64, Image.Quantize.FASTOCTREE))
    frames = frames or [Image.new("P", (WIDTH, HEIGHT))]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=1000 / fps, loop=0)


def write_track(env: Any, flown: Flown, path: str | os.PathLike[str]) -> None:
    """Over roads, time is in seconds into the recording, as `hetenv assess` reads it. A fleet's has a column `uav`."""
    states = flown.states
    if hasattr(env, "airspace"):
        columns = {"time": states["step"] / env.metadata["render_fps"]} | {
            name: states[name] for name in _TERRAIN_TRACK
        }
    else:
        uav, row = np.nonzero(states["airborne"].T) if states.ndim > 1 else (None, None)
        states = states if uav is None else states[row, uav]
        start = env.flights.placement.start_time(int(states["frame"][0]))
        columns = {"time": start + states["step"] * DT} | {name: states[name] for name in _TRACK}
        columns |= {} if uav is None else {"uav": uav}
    with files.atomic(path) as scratch:
        np.savetxt(scratch, np.column_stack(list(columns.values())), "%.9g", ",", header=",".join(columns), comments="")
