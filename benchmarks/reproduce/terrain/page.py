"""The terrain paper's experiments as one page."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

import hetenv
from benchmarks.evaluation import evaluate
from benchmarks.pages import Block, Heading, Picture, colour, look, panels, write_page
from benchmarks.reproduce.section import claims_table
from benchmarks.reproduce.terrain import runs
from benchmarks.reproduce.terrain.claims import RULE, claims
from benchmarks.reproduce.terrain.runs import (
    ABLATIONS,
    ENCODERS,
    EPISODES,
    GROUNDS,
    MINUTES,
    PLANNERS,
    RL,
    RUNS,
    Study,
    per_seed,
)
from benchmarks.statistics import across_seeds
from benchmarks.tables import Table
from hetenv.terrain.heights import heights_at

_SOUGHT = 10  # scales from the surface at which the figure's nearness is 0
_MEASURES = {
    "Pl, m": ("path_m", ".1f"),
    "Cr": ("collisions", ".1%"),
    "Tc, s": ("plan_s", ".4f"),
    "Fr": ("feasible", ".1%"),
    "Ge": ("over_reference", ".1%"),
    "Completed": ("success", ".1%"),
}
_PRINTED = {  # what the paper's text gives of its tables; its AirSim is our canyon, and its UAVDT our suburb
    "canyon": {
        "pgd": "Pl 22.0, Cr 3.0%, Tc 16.0, Fr 97%, Se 94%, Ge 8%",
        "ddpg": "Tc 28.0",
        "swarm": "IHSSAO: Cr 4.8%",
        "no-transformer": "Pl 24.0, Cr 4.0%, Tc 19.0, Ge 10%",
        "no-gan": "Pl 23.0, Cr 3.5%, Tc 18.0",
        "no-ddpg": "Pl 25.0, Cr 5.0%, Tc 21.0",
        "pca": "retention 0.78",
        "autoencoder": "retention 0.86",
        "cnn": "retention 0.83",
        "vit": "retention 0.93, Tc 20.3",
        "canyon-only": "Pl 22.0, Cr 3.0%, Tc 16.0, Fr 97%",
    },
    "suburb": {
        "pgd": "Pl 20.0, Cr 2.5%, Tc 13.5, Fr 98%, Se 92%, Ge 7%",
        "sac": "Pl 21.0",
        "ppo": "Pl 23.8, Cr 4.5%",
        "swarm": "IHSSAO: Cr 3.2%",
        "no-transformer": "Pl 22.5, Cr 3.5%, Tc 17.0, Ge 9%",
        "no-gan": "Pl 21.0, Cr 3.0%, Tc 16.0",
        "no-ddpg": "Pl 23.0, Cr 4.0%, Tc 18.5",
        "vit": "Tc 18.5",
        "canyon-only": "Pl 20.5, Cr 2.8%, Tc 14.2, Fr 96%",
    },
}


def _tables(study: Study, names: tuple[str, ...]) -> list[Block]:
    def own(name: str, fact: str, spec: str) -> str:
        values = [row[fact] for row in study[name] if row.get(fact) is not None]
        return format(np.mean(values), spec) if values else ""

    def cell(values: np.ndarray, spec: str) -> str:
        interval = across_seeds(values)
        margin = "" if np.isnan(interval.high) else f" ± {interval.high - interval.mean:{spec}}"
        return "none" if np.isnan(interval.mean) else f"{interval.mean:{spec}}{margin}"

    blocks: list[Block] = []
    for ground in GROUNDS:
        rows = [
            [
                *(name, "" if name in PLANNERS else str(len(study[name])), own(name, "steps", ",.0f")),
                *(cell(per_seed(study, name, measure, (ground,)), spec) for measure, spec in _MEASURES.values()),
                *(own(name, "compression", ".1%"), own(name, "retention", ".2f"), _PRINTED[ground].get(name, "")),
            ]
            for name in names
        ]
        blocks.append(Table([ground.title(), "Seeds", "Steps", *_MEASURES, "Se", "Retention", "Paper"], rows))
    return blocks


@look()
def _curves(study: Study) -> Picture:
    figure, axes = panels(1, 2, 3.6)
    for axis, names in zip(axes, (("pgd", "imitation", *RL), ("pgd", *ABLATIONS, *ENCODERS)), strict=True):
        for index, name in enumerate(names):
            for seed, row in enumerate(study[name]):
                axis.plot(
                    np.array(row["curve"][0]) / 60, row["curve"][1], color=colour(index), label=None if seed else name
                )
        axis.set(xlabel="Minutes on one core", ylabel="Return on the validation part")
        axis.legend(ncols=2, loc="lower right")
    axes[1].set_ylim(bottom=0)
    return Picture(figure, "The paper's Figure 4: reward curves, a line per seed.")


@look()
def _height_and_nearness() -> Picture:
    figure, axes = panels(1, 2, 3.4)
    for axis, ground in zip(axes, GROUNDS, strict=True):
        rows, terrain = evaluate("pgd", terrain=ground, split="test", episodes=30).episodes, hetenv.load_terrain(ground)
        x, y, z, _ = np.concatenate([row["track"] for row in rows], axis=1)
        dx, dy = _SOUGHT * terrain.scale * np.mgrid[-1:1:25j, -1:1:25j].reshape(2, -1, 1)
        below = z - heights_at(terrain.surface, 1 / terrain.cell, x + dx, y + dy)
        distance = np.nanmin(np.sqrt(dx**2 + dy**2 + below.clip(0) ** 2), axis=0)
        nearness = np.clip(1 - distance / (_SOUGHT * terrain.scale), 0, 1)
        along = np.concatenate([np.linspace(0, 1, len(row["track"][0])) for row in rows])
        height, order = z - heights_at(terrain.ground, 1 / terrain.cell, x, y), np.argsort(nearness)
        dots = axis.scatter(along[order], height[order], c=nearness[order], s=7, cmap="YlOrRd", vmin=0, vmax=1)
        axis.set(
            title=f"{ground}: correlation {np.corrcoef(height, nearness)[0, 1]:+.2f}",
            xlabel="Share of the flight",
            ylabel="Height above ground, m",
        )
    figure.colorbar(dots, ax=list(axes), label="Nearness to obstacles")
    return Picture(
        figure, "The paper's Figure 5, from 30 flights of the shipped pgd. Nearness is 0 at 10 scales from the surface."
    )


def reproduce(folder: Path, retrain: bool, progress: Callable[[int, int], None]) -> Table:
    """Write `report.html`, and return the table of claims."""
    if retrain:
        trainings = [(name, seed) for name, run in RUNS.items() for seed in range(run.seeds)]
        policies: dict[str, list[Path]] = {name: [] for name in RUNS}
        for done, (name, seed) in enumerate(trainings):
            progress(done, len(trainings))
            policies[name].append(runs.train_missing(folder / "runs", name, seed))
        runs.save_study(runs.study(policies, progress), folder / runs.STORED.name)
    study = runs.load_study(folder / runs.STORED.name if retrain else runs.STORED)
    table = claims_table(claims(study))
    blocks: list[Block] = [
        f"hetenv {hetenv.__version__}. The paper is Liu et al. (2026), “Path planning for UAVs in complex terrain "
        "based on the PGD model”. Its data are image collections and its paths about 20 m long, so only rates "
        f"compare. Each run trained for {MINUTES:g} minutes on one core, on the training splits of the generated "
        f"canyon and suburb, and flew {EPISODES} scenarios of each test split ({PLANNERS['swarm']} for rrt-star and "
        "swarm). "
        + (
            "They were trained for this page." if retrain else "The figures are stored ones; --retrain makes them anew."
        ),
        "Pl is the length of completed missions and Ge its excess over the reference, so a method that fails the hard "
        "scenarios looks short. Cr is collisions, Tc computation per mission, and Fr the share of flights that "
        "complete without being stopped by the airspace. Se is the share of the state's numbers that are saved, times "
        "retention (at most 1): how well a linear probe recovers astar's decisions, against the raw state. ± is a 95% "
        "t-interval across seeds.",
        *(Heading("Its claims"), RULE, table),
        *(Heading("Comparison"), *_tables(study, ("pgd", *RL, "imitation", "swarm", "rrt-star", "astar"))),
        *(Heading("PGD without each of its parts"), *_tables(study, ("pgd", *ABLATIONS))),
        *(Heading("Other encoders in the Transformer's place"), *_tables(study, ("pgd", *ENCODERS))),
        *(Heading("Trained on the canyon alone"), *_tables(study, ("pgd", "canyon-only"))),
        *(Heading("Learning"), _curves(study), Heading("Height against nearness"), _height_and_nearness()),
    ]
    write_page(folder / "report.html", "The terrain paper", blocks)
    return table
