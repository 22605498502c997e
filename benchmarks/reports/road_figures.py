"""The figures of a report on flights over a road."""

from typing import Any

import numpy as np

from benchmarks.reports.pages import LABEL_LENGTH, ROAD_COLOUR, Picture, colour, look, panels

_WORST = 3  # episodes drawn per agent
_MOST_DOTS = 500  # per agent, in the figure of exposure against time


@look()
def against_time(results: Any) -> Picture:
    """Each agent's mean harm or exposure as its flights go on, and its episodes' against their duration."""
    figure, (growth, trade) = panels(1, 2, 3.6)
    for index, name in enumerate(results.labels):
        durations, costs = results.column(name, "duration_s"), results.column(name, results.main_measure)
        times = np.linspace(0, durations.max(), 60)
        so_far = [np.interp(times, track[0], track[-1]) for row in results.by_agent[name] for track in _tracks(row)]
        growth.plot(times, np.mean(so_far, axis=0), color=colour(index))
        trade.plot(durations[:_MOST_DOTS], costs[:_MOST_DOTS], ".", color=colour(index), alpha=0.25, markersize=4)
        trade.plot(
            durations.mean(),
            costs.mean(),
            "D",
            color=colour(index),
            markeredgecolor="white",
            markersize=8,
            zorder=3,
        )
    growth.legend(growth.lines, [label[:LABEL_LENGTH] for label in results.labels.values()])
    growth.set(xlabel="Time into the flight, s", ylabel=f"{results.measure_name}: the mean so far")
    trade.set(xlabel="Mission time, s", ylabel=results.measure_name)
    return Picture(figure, "How it builds up in flight, and what time buys: a dot per episode, a diamond per mean.")


@look()
def worst_flights(results: Any) -> Picture:
    """Each agent's flights with the most harm or exposure, from above."""
    count = min(_WORST, results.facts["episodes"])
    figure, axes = panels(len(results.labels), count, 1.7)
    worst = [
        (label, row)
        for name, label in results.labels.items()
        for row in sorted(results.by_agent[name], key=lambda row: -row[results.main_measure])[:count]
    ]
    chances = [
        np.concatenate([np.gradient(track[-1], track[0]) if len(track[0]) > 1 else [0] for track in _tracks(row)])
        for _, row in worst
    ]
    for axis, (label, row), chance in zip(axes, worst, chances, strict=True):
        axis.axhspan(-row["road_width_m"] / 2, row["road_width_m"] / 2, color=ROAD_COLOUR)
        for track in _tracks(row):
            axis.plot(track[1], track[2], color="#666666", linewidth=0.7)
        x, y = (np.concatenate([track[column] for track in _tracks(row)]) for column in (1, 2))
        dots = axis.scatter(
            x, y, c=chance, s=16, cmap="inferno_r", vmin=0, vmax=max(1e-3, *map(np.max, chances)), zorder=3
        )
        axis.set_title(f"{label[:28]}, scenario {row['scenario']}: {row[results.main_measure]:.2f}", fontsize=8)
    figure.colorbar(
        dots,
        ax=list(axes),
        label="Deaths per 100 falls" if results.by_harm else "Chance of a strike",
        aspect=12 * len(results.labels),
    )
    return Picture(
        figure, "Each agent's worst flights from above, in metres from the start and the centre line; a dot per second."
    )


def _tracks(row: dict[str, Any]) -> list[Any]:
    """Per UAV: times, x, y, z and the harm or exposure so far."""
    return row.get("tracks") or [row["track"]]
