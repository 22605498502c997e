"""Flights over a street scene, drawn from above on its static map."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmarks.evaluation.measures.scene import unpacked
from benchmarks.reports.pages import Picture, look, panels, shortened
from hetenv.core.drawing import KIND_COLOURS, box_corners
from hetenv.risk.harm_map import COLOURS, DECADES, TITLE, HarmMap
from hetenv.traffic.kinds import KINDS, PEDESTRIAN
from hetenv.traffic.recording import DT

SECOND = round(1 / DT)  # steps
_WORST = 3  # episodes drawn per agent
_MARGIN = 8.0  # m of the map around the tracks
_PIXELS = 400  # along a side of the map
IMPACTS: dict[str, Any] = {"marker": "x", "markersize": 3, "markeredgewidth": 0.7, "linestyle": ""}
_WORST_IMPACT: dict[str, Any] = {"marker": "o", "markersize": 13, "fillstyle": "none", "linestyle": "", "color": "k"}


def scene_panels() -> tuple[Figure, Any, Any, Any]:
    """A figure with a square panel for the view from above, and two beside it for height and cost against time."""
    figure = Figure(figsize=(11, 5.8), layout="constrained")
    axes = figure.subplot_mosaic([["above", "height"], ["above", "cost"]], width_ratios=(3, 2))
    axes["above"].set(xlabel="x, m", ylabel="y, m")
    axes["height"].set(title="Height, m")
    return figure, axes["above"], axes["height"], axes["cost"]


def draw_ground(axis: Any, harm: HarmMap | None, x: np.ndarray, y: np.ndarray) -> None:
    """Show the square that holds the places `x` and `y`, m, with the map if there is one."""
    reach = max(np.ptp(x), np.ptp(y)) / 1.9 + _MARGIN
    across, up = ((along.min() + along.max()) / 2 + np.array([-reach, reach]) for along in (x, y))
    if harm:
        colours = harm.colours(np.linspace(across[0], across[1], _PIXELS), np.linspace(up[0], up[1], _PIXELS)[:, None])
        axis.imshow(colours, origin="lower", extent=(*across, *up))
    axis.set(xlim=across, ylim=up, aspect="equal")


def draw_users(axis: Any, users: Sequence[Sequence[float]], worst: Sequence[float]) -> None:
    """Draw the road users of `measures.scene.users_near`, and a ring around the place `worst`."""
    *boxes, kinds = map(np.array, users)
    corners, people = box_corners(*boxes), kinds == PEDESTRIAN
    outlines, colours = np.stack([corners.real, corners.imag], -1)[~people], [KIND_COLOURS[k] for k in kinds[~people]]
    axis.add_collection(PolyCollection(list(outlines), facecolors=colours, edgecolors=colours), autolim=False)
    axis.plot(boxes[0][people], boxes[1][people], ".", color=KIND_COLOURS[PEDESTRIAN], markersize=4)
    axis.plot(*worst, **_WORST_IMPACT)


def add_keys(figure: Figure, axes: Any, top: float | None, kinds: Iterable[int], lines: Sequence[Line2D]) -> None:
    """A colour bar for maps that reach up to `top`; and a legend of the `lines`, the marks and these `kinds`."""
    if top:
        scale = ScalarMappable(LogNorm(top / 10**DECADES, top), ListedColormap(COLOURS / 255))
        figure.colorbar(scale, ax=axes, label=f"Ground: {TITLE.lower()}", format="%g", aspect=12 + 8 * len(axes) ** 0.8)
    marks = [
        Line2D([], [], color="black", label="where a fall lands, each second", **IMPACTS),
        Line2D([], [], label="the costliest fall", **_WORST_IMPACT),
        *(
            Line2D([], [], color=KIND_COLOURS[k], label=KINDS[k], linestyle="", marker="." if k == PEDESTRIAN else "s")
            for k in sorted(set(kinds))
        ),
    ]
    figure.legend(handles=[*lines, *marks], loc="outside lower center", ncols=min(len(lines) + len(marks), 5))


@look()
def worst_over_scene(results: Any) -> Picture:
    """Each agent's flights with the most harm or exposure."""
    count, measure = min(_WORST, results.facts["episodes"]), results.main_measure
    figure, axes = panels(len(results.labels), count, 3.0)
    maps = {part: unpacked(site) for site in results.facts["maps"] for part in site["parts"]}
    worst = [
        (label, row)
        for name, label in results.labels.items()
        for row in sorted(results.by_agent[name], key=lambda row: -row[measure])[:count]
    ]
    for axis, (label, row) in zip(axes, worst, strict=True):
        track, falls = row["track"][1:3], row["falls"]
        draw_ground(axis, maps.get(row["part"]), *np.c_[track, falls["impacts"]])
        (line,) = axis.plot(*track, "-s", color="#444444", linewidth=1, markevery=[0], label="track, from the square")
        axis.plot(*falls["impacts"], color="black", **IMPACTS)
        draw_users(axis, falls["users"], falls["worst"])
        axis.set_title(f"{shortened(label)}, scenario {row['scenario']}: {row[measure]:.2f}", fontsize=8)
    tops = {maps[row["part"]].top for _, row in worst if row["part"] in maps}
    kinds = [kind for _, row in worst for kind in row["falls"]["users"][-1]]
    add_keys(figure, list(axes), min(tops) if len(tops) == 1 else None, kinds, [line])
    return Picture(
        figure,
        "Each agent's worst flights over the static map, in metres. The road users nearest to the costliest fall are "
        "drawn where they are when it lands.",
    )
