"""The terrain paper's experiments as one page."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

import hetenv
from benchmarks.evaluation.run import evaluate
from benchmarks.reports.pages import Block, Heading, Picture, colour, look, panels, write_page
from benchmarks.reports.statistics import across_seeds
from benchmarks.reports.tables import Table
from benchmarks.reproduce.section import claims_table
from benchmarks.reproduce.terrain import runs
from benchmarks.reproduce.terrain.claims import RULE, claims
from benchmarks.reproduce.terrain.runs import (
    ABLATIONS,
    ENCODERS,
    ENV,
    EPISODES,
    MAPS,
    MINUTES,
    PLANNERS,
    RL,
    RUNS,
    Study,
    per_seed,
)
from hetenv.terrain.heights import heights_at

_SOUGHT = 10  # scales from the surface at which the figure's nearness is 0
_COLUMNS = {  # the measure, a factor and the format
    "Pl, m": ("path_m", 1, ".1f"),
    "Cr, %": ("collisions", 100, ".1f"),
    "Tc, ms": ("plan_s", 1000, ",.1f"),
    "Fr, %": ("feasible", 100, ".1f"),
    "Se, %": ("compression", 100, ".0f"),
    "Ge, %": ("over_reference", 100, ".1f"),
    "Retention": ("retention", 1, ".2f"),
    "Done, %": ("success", 100, ".1f"),
    "Return": ("mean_return", 1, ".1f"),
}
# What the paper's text gives of its tables, in those columns. Its AirSim is our canyon, and its UAVDT our suburb.
_PRINTED = {
    "canyon": {
        "pgd": "22.0|3.0|16,000|97|94|8",
        "ddpg": "||28,000",
        "swarm": "|4.8",
        "no-transformer": "24.0|4.0|19,000|||10",
        "no-gan": "23.0|3.5|18,000",
        "no-ddpg": "25.0|5.0|21,000",
        "pca": "||||||0.78",
        "autoencoder": "||||||0.86",
        "cnn": "||||||0.83",
        "vit": "||20,300||||0.93",
        "canyon-only": "22.0|3.0|16,000|97",
    },
    "suburb": {
        "pgd": "20.0|2.5|13,500|98|92|7",
        "sac": "21.0",
        "ppo": "23.8|4.5",
        "swarm": "|3.2",
        "no-transformer": "22.5|3.5|17,000|||9",
        "no-gan": "21.0|3.0|16,000",
        "no-ddpg": "23.0|4.0|18,500",
        "vit": "||18,500",
        "canyon-only": "20.5|2.8|14,200|96",
    },
}


def _cell(values: np.ndarray, spec: str) -> str:
    interval = across_seeds(values)
    margin = "" if np.isnan(interval.high) else f" ± {interval.high - interval.mean:{spec}}"
    return "" if np.isnan(interval.mean) else f"{interval.mean:{spec}}{margin}"


def _table(study: Study, names: tuple[str, ...], map_name: str) -> Table:
    rows = []
    for name in names:
        cells = (
            _cell(factor * per_seed(study, name, key, (map_name,)), spec) for key, factor, spec in _COLUMNS.values()
        )
        steps = "" if name in PLANNERS else f"{per_seed(study, name, 'steps').mean() / 1e6:.1f}"
        rows.append([name, steps, *cells])
        if printed := _PRINTED[map_name].get(name):
            values = printed.split("|")
            rows.append(["↳ the paper's IHSSAO" if name == "swarm" else "↳ the paper", "", *values])
            rows[-1] += [""] * (len(_COLUMNS) - len(values))
    return Table([map_name.title(), "Million steps", *_COLUMNS], rows)


def _tables(study: Study, names: tuple[str, ...]) -> list[Block]:
    return [_table(study, names, map_name) for map_name in MAPS]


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
    for axis, map_name in zip(axes, MAPS, strict=True):
        terrain = hetenv.load_terrain(map_name)
        rows = evaluate("pgd", ENV, terrain=terrain, split="test", episodes=30).episodes
        x, y, z, _ = np.concatenate([row["track"] for row in rows], axis=1)
        dx, dy = _SOUGHT * terrain.scale * np.mgrid[-1:1:25j, -1:1:25j].reshape(2, -1, 1)
        below = z - heights_at(terrain.surface, 1 / terrain.cell, x + dx, y + dy)
        distance = np.nanmin(np.sqrt(dx**2 + dy**2 + below.clip(0) ** 2), axis=0)
        nearness = np.clip(1 - distance / (_SOUGHT * terrain.scale), 0, 1)
        along = np.concatenate([np.linspace(0, 1, len(row["track"][0])) for row in rows])
        height, order = z - heights_at(terrain.ground, 1 / terrain.cell, x, y), np.argsort(nearness)
        dots = axis.scatter(along[order], height[order], c=nearness[order], s=7, cmap="YlOrRd", vmin=0, vmax=1)
        axis.set(
            title=f"{map_name}: correlation {np.corrcoef(height, nearness)[0, 1]:+.2f}",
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
        "t-interval across three seeds; the other runs have one.",
        *(Heading("Its claims"), RULE, table),
        *(Heading("Comparison"), *_tables(study, ("pgd", *RL, "imitation", "swarm", "rrt-star", "astar"))),
        *(Heading("PGD without each of its parts"), *_tables(study, ("pgd", *ABLATIONS))),
        *(Heading("Other encoders in the Transformer's place"), *_tables(study, ("pgd", *ENCODERS))),
        *(Heading("Trained on the canyon alone"), *_tables(study, ("pgd", "canyon-only"))),
        *(Heading("Learning"), _curves(study), Heading("Height against nearness"), _height_and_nearness()),
    ]
    write_page(folder / "report.html", "The terrain paper", blocks)
    return table
