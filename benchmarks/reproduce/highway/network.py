"""Section 4.4: MS-DGST-VNet, and what its guidance is worth to the planner."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.reports.pages import Block, Heading, Picture, colour, look, panels
from benchmarks.reports.tables import Table
from benchmarks.reproduce.section import Claim, Section
from benchmarks.training.maneuver_samples import compare_guidance, draw_samples
from hetenv import files
from hetenv.traffic.recording import Recording

STORED = Path(__file__).parents[2] / "data" / "maneuver_designs.json"
_SAMPLES, _EPOCHS, _TESTS = 60_000, 16, 3000
_ERRORS = ("ΔT, s", "ΔX, m", "ΔY, m", "ΔZ, m")
_PAPER = ("0.1111", "not printed", "0.1400", "0.7141")
_PARTS = ("LSTM only", "LSTM + road MLP", "MS-DGST-VNet")


def _retrained(recording: Recording, folder: Path) -> dict[str, Any]:
    from benchmarks.training import maneuver

    def quiet(done: int, total: int) -> None:
        pass

    setup = maneuver.setup([recording], _SAMPLES, _EPOCHS, 0, "cpu", quiet)
    results = {
        "traffic": recording.label,
        **maneuver.ablation(setup, draw_samples([recording], "test", 4 * _TESTS, 1, quiet)),
    }
    files.write_text(folder / STORED.name, json.dumps(results) + "\n")
    return results


@look()
def _curves(designs: dict[str, Any]) -> Picture:
    figure, axes = panels(1, len(_PARTS), 2.6, sharey=True)
    for axis, name in zip(axes, _PARTS, strict=True):
        losses = np.array(designs[name]["losses"])
        for column, label in enumerate(("training", "validation")):
            axis.semilogy(np.arange(1, len(losses) + 1), losses[:, column], color=colour(column), label=label)
        axis.set(title=name, xlabel="Epoch")
    axes[0].yaxis.set_major_formatter("{x:g}")
    axes[0].set_ylabel("Loss, Eq. 14")
    axes[-1].legend()
    return Picture(figure, "The paper's Figure 10.")


def _guidance(recording: Recording) -> tuple[list[Block], list[Claim]]:
    blocks: list[Block] = []
    for varied, tasks in ((False, "the default inspection"), (True, "all three missions and random routes")):
        trials = compare_guidance([recording], _TESTS, varied)
        wide = trials["wide"]
        rows = [
            [
                name,
                f"{t.cost:.2f}",
                f"{t.cost / wide.cost - 1:+.1%}",
                f"{t.candidates:,.0f}",
                f"{t.replan_ms:.2f}",
                *(f"{e:.3f}" if t is not wide else "" for e in t.rmse),
            ]
            for name, t in trials.items()
        ]
        blocks += [
            f"The shipped network in {_TESTS:,} replannings of {tasks} on the test split. "
            "RMSEs are against the wide search.",
            Table(
                ["Guidance", "Cost", "Over wide", "Candidates", "Replan, ms", *_ERRORS],
                [*rows, ["paper", "", "", "", "", *_PAPER]],
            ),
        ]
    guided = trials["network"]
    ours = f"cost {guided.cost / wide.cost - 1:+.1%} with {guided.candidates / wide.candidates:.1%} of the candidates"
    return blocks, [
        Claim("The network narrows the search at little loss", "not measured", ours, guided.cost < 1.05 * wide.cost)
    ]


def section(recording: Recording, retrain_into: Path | None) -> Section:
    """Compare the manoeuvre network's designs: by stored results, or trained anew into the folder `retrain_into`."""
    stored = _retrained(recording, retrain_into) if retrain_into else json.loads(STORED.read_bytes())
    designs = stored["designs"]
    rows = [
        [name, *(f"{error:.3f}" for error in design["rmse"]), str(design["seconds"])]
        for name, design in designs.items()
    ]
    rows += [
        ["geometry alone", *(f"{error:.3f}" for error in stored["geometry"]), ""],
        ["MS-DGST-VNet, paper", *_PAPER, ""],
    ]
    loss = {name: float(np.square(design["rmse"]).sum()) for name, design in designs.items()}
    encoders = {name: designs[name]["rmse"][1] for name in designs if name not in _PARTS[:2]}
    guidance, claims = _guidance(recording)
    alone, with_road, whole = (loss[name] for name in _PARTS)
    lowest = min(encoders, key=lambda name: encoders[name])
    blocks: list[Block] = [
        Heading("The network"),
        *guidance,
        f"Tables 5 and 6: each design trained once, for {stored['epochs']} epochs on {stored['lessons']:,} situations "
        f"of {stored['traffic']}, and scored on its test split. MS-DGST-VNet has the five-layer LSTM. LSTM only sees "
        "no route, so it cannot start from the geometric guess as the others do. "
        + ("" if retrain_into else "These results are stored; --retrain makes them anew."),
        Table(["Design", *_ERRORS, "Training, s"], rows),
        _curves(designs),
    ]
    claims += [
        Claim(
            "Road features improve the prediction",
            "clearly",
            f"Eq. 14 from {alone:.2f} to {with_road:.3f}",
            with_road < 0.9 * alone,
        ),
        Claim(
            "The graph improves it further",
            "ΔY −22.5%, ΔZ −11.2%",
            f"Eq. 14 {whole / with_road - 1:+.1%}",
            whole < 0.95 * with_road,
        ),
        Claim("The five-layer LSTM has the lowest ΔX error", "yes", f"lowest: {lowest}", lowest == _PARTS[-1]),
    ]
    return Section(blocks, claims)
