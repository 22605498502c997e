"""A run's `report.html`."""

import itertools
import json
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.pages import Block, Heading, Picture, colour, look, panels, write_page
from benchmarks.results import FAILURES_PER_HOUR, Results
from benchmarks.tables import Table

_WORST = 3  # episodes drawn per agent


def write_report(results: Results, path: Path) -> None:
    blocks: list[Block] = [
        f"{results.caveat} Exposure is the chance of striking a vehicle if power failed, "
        "summed over a flight's time. A "
        "failed mission is charged its own exposure plus that of flying straight. Strikes assume one power failure in "
        f"{1 / FAILURES_PER_HOUR:,.0f} flight hours. An agent marked as a bound is told the future.",
        results.table(full=True),
        *_differences(results),
        Heading("Exposure by crosswind"),
        "A crosswind lets a UAV at the downwind edge shed exposure whatever the traffic does. Means, in seconds.",
        results.crosswind_table(),
        Heading("Exposure against time"),
        _against_time(results),
        Heading("The worst episodes"),
        _worst(results),
        *_failures(results),
        Heading("What was run"),
        _provenance(results),
        "Exposure leaves out people and property beside the road, drivers' reactions and parachutes.",
    ]
    write_page(path, results.title, blocks)


def _differences(results: Results) -> list[Block]:
    rows = []
    for other, agent in itertools.combinations(results.labels, 2):
        exposure, base = results.difference(agent, other), results.column(other, "exposure_s").mean()
        clear = "" if np.isnan(exposure.low) else "yes" if exposure.low > 0 or exposure.high < 0 else "no"
        change = f"{exposure.mean / base:+.1%}" if base else ""
        rows.append(
            [
                results.labels[agent],
                results.labels[other],
                f"{exposure:+.3f}",
                change,
                clear,
                f"{results.difference(agent, other, 'duration_s'):+.1f}",
            ]
        )
    method = (
        "On common scenarios, with 95% intervals from resampling blocks of time, "
        "since overlapping flights see the same traffic."
    )
    header = ["Agent", "Less", "Exposure, s [95%]", "Change", "Interval excludes 0", "Time, s [95%]"]
    return [Heading("Paired differences"), method, Table(header, rows)] if rows else []


@look()
def _against_time(results: Results) -> Picture:
    figure, (growth, trade) = panels(1, 2, 3.6)
    for index, name in enumerate(results.labels):
        durations, exposures = results.column(name, "duration_s"), results.column(name, "exposure_s")
        times = np.linspace(0, durations.max(), 60)
        so_far = [np.interp(times, row["track"][0], row["track"][-1]) for row in results.by_agent[name]]
        growth.plot(times, np.mean(so_far, axis=0), color=colour(index))
        trade.plot(durations[:500], exposures[:500], ".", color=colour(index), alpha=0.25, markersize=4)
        trade.plot(
            durations.mean(),
            exposures.mean(),
            "D",
            color=colour(index),
            markeredgecolor="white",
            markersize=8,
            zorder=3,
        )
    growth.legend(growth.lines, [label[:40] for label in results.labels.values()])
    growth.set(xlabel="Time into the flight, s", ylabel="Mean exposure so far, s")
    trade.set(xlabel="Mission time, s", ylabel="Exposure, s")
    return Picture(
        figure, "How exposure builds up in flight, and what time buys: a dot per episode, a diamond per mean."
    )


@look()
def _worst(results: Results) -> Picture:
    count = min(_WORST, results.facts["episodes"])
    figure, axes = panels(len(results.labels), count, 1.7)
    worst = [
        (label, row)
        for name, label in results.labels.items()
        for row in sorted(results.by_agent[name], key=lambda row: -row["exposure_s"])[:count]
    ]
    chances = [
        np.gradient(row["track"][-1], row["track"][0]) if len(row["track"][0]) > 1 else np.zeros(1) for _, row in worst
    ]
    for axis, (label, row), chance in zip(axes, worst, chances, strict=True):
        _, x, y, _, _ = row["track"]
        axis.axhspan(-row["road_width_m"] / 2, row["road_width_m"] / 2, color="#e3e4e6")
        axis.plot(x, y, color="#666666", linewidth=0.7)
        dots = axis.scatter(
            x, y, c=chance, s=16, cmap="inferno_r", vmin=0, vmax=max(1e-3, *map(np.max, chances)), zorder=3
        )
        axis.set_title(f"{label[:28]}, scenario {row['scenario']}: {row['exposure_s']:.2f} s", fontsize=8)
    figure.colorbar(dots, ax=list(axes), label="Chance of a strike", aspect=12 * len(results.labels))
    return Picture(
        figure, "Each agent's worst flights from above, in metres from the start and the centre line; a dot per second."
    )


def _failures(results: Results) -> list[Block]:
    reasons = Counter(
        (results.labels[row["agent"]], row["error"] or row["outcome"]) for row in results.episodes if not row["success"]
    )
    rows = [[agent, reason, str(count)] for (agent, reason), count in reasons.most_common(30)]
    return [Heading("Failed missions"), Table(["Agent", "Reason", "Episodes"], rows)] if rows else []


def _provenance(results: Results) -> Table:
    facts = {name: value for name, value in results.facts.items() if name not in ("format", "version")}
    return Table(
        ["Fact", "Value"],
        [
            [name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)]
            for name, value in facts.items()
        ],
    )
