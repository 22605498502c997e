"""Pictures of traffic."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from benchmarks.reports.pages import ROAD_COLOUR, look, panels
from hetenv.core.drawing import KIND_COLOURS, box_corners
from hetenv.traffic.area import observed_area
from hetenv.traffic.kinds import KINDS
from hetenv.traffic.recording import DT, NO_LEADER, Part, Recording

_MOST_PARTS, _MOST_DOTS = 8, 150_000
_LONGEST_STROKE = 2.0  # s; a longer gap in a track is not drawn


def _title(recording: Recording, part: Part) -> str:
    return recording.label if part.name == "1" and len(recording.parts) == 1 else f"{recording.label}, part {part.name}"


def _from_above(axis: Any, recording: Recording, part: Part) -> None:
    """Tracks by kind over the observed area, and the boxes of the busiest moment."""
    area, frames, truth = observed_area(recording, part), recording.truth_frames, recording.truth
    left, bottom = area.x - area.cell / 2, area.y - area.cell / 2
    extent = (left, left + area.inside.shape[1] * area.cell, bottom, bottom + area.inside.shape[0] * area.cell)
    shades = ListedColormap(["white", ROAD_COLOUR])
    axis.imshow(area.inside, shades, vmin=0, vmax=1, origin="lower", extent=extent, interpolation="nearest")

    every, span = int(part.mean_count * part.frames) // _MOST_DOTS + 2, np.array(part.span())
    rows = frames.rows(span[::every])
    rows = rows[np.argsort(truth.id[rows], kind="stable")]
    wait = np.diff(np.searchsorted(frames.start, rows, side="right")) * DT
    cuts = np.flatnonzero((np.diff(truth.id[rows]) != 0) | (wait > _LONGEST_STROKE + every * DT)) + 1
    tracks = np.split(np.c_[truth.x[rows], truth.y[rows]], cuts)

    def colours(rows: np.ndarray) -> list[str]:
        return [KIND_COLOURS[kind] for kind in recording.kinds[truth.id[rows].astype(int)]]

    if len(rows):
        lines = LineCollection(tracks, colors=colours(rows[np.r_[0, cuts]]), linewidths=0.6, alpha=0.5, rasterized=True)
        axis.add_collection(lines)
    rows = frames.rows(span[np.diff(frames.start)[span].argmax(keepdims=True)])
    corners = box_corners(*(column[rows] for column in (truth.x, truth.y, truth.length, truth.width, truth.heading)))
    boxes = list(np.stack([corners.real, corners.imag], axis=-1))
    axis.add_collection(PolyCollection(boxes, facecolors=colours(rows), edgecolors="black", linewidths=0.4, zorder=3))

    counts = np.bincount(recording.kinds[recording.ids_of(part)])
    keys = [Line2D([], [], color=KIND_COLOURS[k], label=f"{KINDS[k]}, {counts[k]:,}") for k in np.flatnonzero(counts)]
    axis.legend(handles=[*keys, Patch(color=ROAD_COLOUR, label="observed")], loc="upper left", bbox_to_anchor=(1, 1))
    axis.set(title=_title(recording, part), xlabel="x, m", ylabel="y, m")


def _time_space(axis: Any, recording: Recording, part: Part) -> Any:
    frames, truth = recording.truth_frames, recording.truth
    span = np.array(part.span())
    rows = frames.rows(span[:: int(part.mean_count * part.frames) // _MOST_DOTS + 1])
    two_way = len({way.direction for way in part.carriageways}) > 1
    for way in part.carriageways:
        if two_way and way.direction < 0:  # its waves would cross the others'
            rows = rows[(truth.y[rows] < way.right_edge) | (truth.y[rows] > way.left_edge)]
    time = (np.searchsorted(frames.start, rows, side="right") - 1 - part.first_frame) * DT
    observed = span[frames.x_to[span] > frames.x_from[span]]
    axis.fill_between(
        (observed - part.first_frame) * DT,
        frames.x_from[observed],
        frames.x_to[observed],
        color="#e8e8e8",
        rasterized=True,
    )
    axis.set(title=_title(recording, part) + ", towards +x" * two_way, xlabel="Time, s", ylabel="x, m")
    return axis.scatter(
        time,
        truth.x[rows],
        c=np.hypot(truth.vx[rows], truth.vy[rows]),
        s=0.6,
        linewidths=0,
        cmap="viridis",
        vmin=0,
        vmax=30,
        rasterized=True,
    )


@look()
def traffic_picture(recording: Recording) -> Figure:
    """The first eight parts: a road in time and space, and an urban scene from above. Grey counts as observed."""
    parts = recording.parts[:_MOST_PARTS]
    if all(part.scene == "urban" for part in parts):
        columns = min(len(parts), 2)
        figure, axes = panels(-(-len(parts) // columns), columns, 7 / columns, 7 + 2 * columns)
    else:
        figure, axes = panels(len(parts), 1, 4 if len(parts) == 1 else 2.4)
    roads = {}
    for axis, part in itertools.zip_longest(axes, parts):
        if part is None:
            axis.remove()
        elif part.scene == "urban":
            _from_above(axis, recording, part)
        else:
            roads[axis] = _time_space(axis, recording, part)
    if roads:
        figure.colorbar(next(iter(roads.values())), ax=list(roads), label="Speed, m/s", aspect=25 * len(roads))
    return figure


@look()
def comparison(recordings: Sequence[Recording]) -> Figure:
    """Distributions of speed, spacing and acceleration, and each recording's first part in time and space."""
    figure = Figure(figsize=(10, 2.6 + 2.1 * len(recordings)), layout="constrained")
    top, bottom = np.ravel(figure.subfigures(2, 1, squeeze=False, height_ratios=(2.6, 2.1 * len(recordings))))
    ranges = {"Speed, m/s": (0, 35), "Spacing, m": (0, 80), "Acceleration over 0.5 s, m/s²": (-4, 4)}
    histograms, diagrams = top.subplots(1, 3), bottom.subplots(len(recordings), 1, squeeze=False).ravel()
    for recording, diagram in zip(recordings, diagrams, strict=True):
        seen, rows = recording.seen, recording.seen_frames.rows(recording.frames("all", every=5))
        columns = (
            np.hypot(seen.vx[rows], seen.vy[rows]),
            seen.spacing[rows][seen.spacing[rows] < NO_LEADER],
            seen.acceleration[rows],
        )
        for axis, values, (label, limits) in zip(histograms, columns, ranges.items(), strict=True):
            axis.hist(
                values,
                31,
                range=limits,
                weights=np.ones(len(values)) / max(len(values), 1),
                histtype="step",
                linewidth=1.4,
                label=recording.label,
            )
            axis.set(xlabel=label, yticks=[])
        dots = _time_space(diagram, recording, recording.parts[0])
    top.legend(*histograms[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    bottom.colorbar(dots, ax=list(diagrams), label="Speed, m/s", aspect=40)
    return figure
