"""A flight as a video or a figure, and its track as CSV."""

import contextlib
import csv
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.evaluation.episodes import FlightRecord
from benchmarks.evaluation.workers import EpisodeRunner
from benchmarks.reports.flight_figures import WEIGHTS, Logged, fleet_figure, flight_figure, terrain_figure
from benchmarks.reports.pages import save_figure
from benchmarks.reports.tables import as_text
from hetenv import files
from hetenv.core.drawing import HEIGHT, WIDTH
from hetenv.traffic.recording import DT, Recording

# A GIF's colours come from its first frame and a spectrum, so that no frame need be kept.
_PALETTE = f"trim=end_frame=1[first];colorspectrum=s={WIDTH}x8:type=all,trim=end_frame=1,format=rgb24[spectrum];"
_PALETTE += "[first][spectrum]vstack,palettegen"
VIDEOS = {  # with ffmpeg's options
    ".mp4": "-c:v libx264 -preset veryfast -crf 20 -pix_fmt yuv420p",
    ".gif": f"-filter_complex split[all][one];[one]{_PALETTE}[colours];[all][colours]paletteuse=dither=none",
}
FIGURES = (".png", ".svg", ".pdf")
_FIGURE_OF = {"road": flight_figure, "fleet": fleet_figure, "terrain": terrain_figure}
_TRACK = ("x", "y", "z", "vx", "vy", "vz", "wind_x", "wind_y", "risk", "cost", "exposure", "harm")
_TERRAIN_TRACK = ("x", "y", "z", "speed", "heading", "climb", "risk", "cost", "path")


def log_flight(
    runner: EpisodeRunner, options: Mapping[str, Any], show: Callable[[np.ndarray], Any] | None = None
) -> Logged:
    """Fly the episode that the reset `options` name. `show` gets a picture of each step."""
    weights = []

    def watch() -> None:
        if situation := getattr(runner.agent, "situation", None):
            weights.append([getattr(situation.problem.weights, name) for name in WEIGHTS])
        if show:
            plans = getattr(runner.agent, "plans", [getattr(runner.agent, "plan", None)])
            show(runner.flying.draw([plan for plan in plans if plan is not None], runner.label))

    flown = runner.fly(options, watch)
    if show and len(flown.states) == 1:  # the agent failed at once, and a video needs a frame
        watch()
    return Logged(runner.label, flown, np.array(weights))


def record(runners: Sequence[EpisodeRunner], options: Mapping[str, Any], path: Path) -> list[FlightRecord]:
    """Fly each, and write the video or figure that `path` names."""
    first, kind = runners[0], path.suffix.lower()
    if kind not in (*VIDEOS, *FIGURES):
        raise ValueError(f"{path.name} must end in one of {', '.join((*VIDEOS, *FIGURES))}.")
    if len(runners) > 1 and (kind in VIDEOS or first.task.kind == "fleet"):
        raise ValueError(f"Several agents are drawn only with one UAV each, into {', '.join(FIGURES)}. Set --out.")
    if kind in FIGURES:
        flights = [log_flight(runner, options) for runner in runners]
        save_figure(_FIGURE_OF[first.task.kind](first.env, flights), path)
        return [flight.flown for flight in flights]
    with files.atomic(path) as scratch, _encoder(scratch, first.env.metadata["render_fps"]) as show:
        return [log_flight(first, options, show).flown]


@contextlib.contextmanager
def _encoder(path: Path, fps: float) -> Iterator[Callable[[Any], Any]]:
    """Not imageio-ffmpeg's own writer, which ignores a failure at the end and so passes off a file cut short."""
    from imageio_ffmpeg import get_ffmpeg_exe

    arguments = f"-loglevel fatal -f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {fps:.6f} -i -"
    command = [get_ffmpeg_exe(), *arguments.split(), *VIDEOS[path.suffix.lower()].split(), str(path.absolute())]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        with contextlib.suppress(BrokenPipeError), encoder.stdin as pipe:
            yield pipe.write
    if encoder.returncode:
        raise OSError(f"ffmpeg could not write the video into {path.parent.absolute()}. Is the disk full?")


def write_track(env: Any, flown: FlightRecord, path: str | os.PathLike[str]) -> None:
    """Write a flight as CSV, one row per step. A fleet's has a column `uav`.

    Over roads it is as `hetenv assess` reads it: places, velocities and wind are in the traffic file's own coordinates,
    and time is in seconds into the part, which a column `part` names if the file has several.
    """
    states = flown.states
    if hasattr(env, "airspace"):
        columns = {"time": states["step"] / env.metadata["render_fps"]} | {
            name: states[name] for name in _TERRAIN_TRACK
        }
    else:
        uav, row = np.nonzero(states["airborne"].T) if states.ndim > 1 else (None, None)
        columns = _road_track(env.recording, states if uav is None else states[row, uav])
        columns |= {} if uav is None else {"uav": uav}
    cells = [np.char.mod("%.13g", column) if column.dtype.kind == "f" else column for column in columns.values()]
    with files.atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([list(columns), *zip(*cells, strict=True)])


def _road_track(recording: Recording, states: np.ndarray) -> dict[str, np.ndarray]:
    start = int(states["frame"][0])
    part = next(part for part in recording.parts if start in part.span())
    columns = {"time": (start - part.first_frame + states["step"]) * DT}
    columns |= {name: states[name].astype(float) for name in _TRACK if name != "harm" or states["harm"].any()}
    along, frame = columns["x"], part.road_frame
    for x, y in (("x", "y"), ("vx", "vy"), ("wind_x", "wind_y")):
        pairs = columns[x] + 1j * columns[y]
        pairs = frame.to_file(pairs) if x == "x" else frame.vectors_to_file(pairs, along)
        columns[x], columns[y] = pairs.real, pairs.imag
    if part.frames < len(recording.truth_frames.x_from):
        columns["part"] = np.full(len(states), as_text(part.name))
    return columns
