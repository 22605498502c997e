"""Pictures of traffic."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.reports.pages import look, panels
from hetenv.traffic.recording import DT, NO_LEADER, Part, Recording

_MOST_PARTS, _MOST_DOTS = 8, 150_000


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
    name = recording.label if part.name == "1" and len(recording.parts) == 1 else f"{recording.label}, part {part.name}"
    axis.set(title=name + ", towards +x" * two_way, xlabel="Time, s", ylabel="x, m")
    return axis.scatter(
        time,
        truth.x[rows],
        c=np.abs(truth.vx[rows]),
        s=0.6,
        linewidths=0,
        cmap="viridis",
        vmin=0,
        vmax=30,
        rasterized=True,
    )


@look()
def time_space_diagram(recording: Recording) -> Figure:
    """Of the first eight parts. Grey is the stretch that counts as observed."""
    parts = recording.parts[:_MOST_PARTS]
    figure, axes = panels(len(parts), 1, 4 if len(parts) == 1 else 2.4)
    dots = [_time_space(axis, recording, part) for axis, part in zip(axes, parts, strict=True)]
    figure.colorbar(dots[0], ax=list(axes), label="Speed, m/s", aspect=25 * len(parts))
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
        columns = (np.abs(seen.vx[rows]), seen.spacing[rows][seen.spacing[rows] < NO_LEADER], seen.acceleration[rows])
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
