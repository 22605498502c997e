"""The terrain paper's comparisons as runs: what each trains, and what is measured of it and stored."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.evaluation.run import evaluate
from benchmarks.evaluation.task import Task
from hetenv import files
from planners.learned import KIND
from planners.networks import Network

STORED = Path(__file__).parents[2] / "data" / "terrain_study.json"
FORMAT_VERSION = 1
ENV = "hetenv/Terrain-v0"
MINUTES, EPISODES, MAPS = 8.0, 300, ("canyon", "suburb")
PLANNERS = {"astar": EPISODES, "rrt-star": 60, "swarm": 60}  # with their scenarios: the last two take a second each
RL, ENCODERS = ("ddpg", "td3", "sac", "ppo"), ("pca", "autoencoder", "cnn", "vit")
ABLATIONS = ("no-transformer", "no-gan", "no-ddpg")

Study = dict[str, list[dict[str, Any]]]  # per run, a row for each of its seeds


class Run(NamedTuple):
    """One configuration of the study: an algorithm with its options, trained with `seeds` seeds on `maps`."""

    algorithm: str = "pgd"
    seeds: int = 1
    options: dict[str, Any] = {}  # noqa: RUF012
    maps: tuple[str, ...] = MAPS


RUNS = {
    **{algorithm: Run(algorithm, 3) for algorithm in ("pgd", *RL)},
    "imitation": Run(options={"encoder": "none", "gan": False, "ddpg": False}),
    "no-transformer": Run(options={"encoder": "none"}),
    "no-gan": Run(options={"gan": False}),
    "no-ddpg": Run(options={"ddpg": False}),
    **{encoder: Run(options={"encoder": encoder}) for encoder in ENCODERS},
    "canyon-only": Run(maps=("canyon",)),
}


def train_missing(folder: Path, name: str, seed: int) -> Path:
    """The run's policy. An interrupted training resumes, and a finished one is kept."""
    from benchmarks.training import trainer
    from benchmarks.training.setup import TrainingSetup

    run, path = RUNS[name], folder / f"{name}-{seed}.onnx"
    if not path.exists():
        setup = TrainingSetup.of([Task.of(ENV, None, None, {"terrain": map_name}) for map_name in run.maps])
        trainer.train(setup, trainer.Plan(run.algorithm, None, MINUTES, seed, options=run.options), path)
    return path


def _measures(agent: Any, episodes: int) -> dict[str, dict[str, float | None]]:
    measured = {}
    for map_name in MAPS:
        summary = evaluate({"agent": agent}, ENV, terrain=map_name, split="test", episodes=episodes).summary("agent")
        values = summary._replace(over_reference=summary.over_reference.mean)._asdict()
        measured[map_name] = {
            name: None if np.isnan(value) else float(f"{value:.5g}") for name, value in values.items()
        }
    return measured


def measure_policy(path: Path) -> dict[str, Any]:
    """A trained policy's facts, and its measures on the test split of each map."""
    facts = Network(path, KIND).facts
    curve = np.genfromtxt(path.with_suffix(".training") / "curves.csv", delimiter=",", names=True)
    return {
        **{name: facts.get(name) for name in ("steps", "minutes", "retention", "compression")},
        "curve": [np.atleast_1d(curve[name]).round(2).tolist() for name in ("seconds", "validation_mean_return")],
        **_measures(path, EPISODES),
    }


def study(policies: dict[str, list[Path]], progress: Callable[[int, int], None]) -> Study:
    """Measure the policies, given per run as a file for each seed, and the planners."""
    rows: Study = {}
    for name in (*policies, *PLANNERS):
        rows[name] = (
            [_measures(name, PLANNERS[name])] if name in PLANNERS else list(map(measure_policy, policies[name]))
        )
        progress(len(rows), len(policies) + len(PLANNERS))
    return rows


def per_seed(rows: Study, name: str, measure: str, maps: tuple[str, ...] = MAPS) -> np.ndarray:
    """A measure's mean over `maps`, or a fact of each policy; NaN where there is none."""
    values = [[(row | row[map_name]).get(measure) for map_name in maps] for row in rows[name]]
    return np.array(values, float).mean(axis=1)


def save_study(rows: Study, path: Path) -> None:
    """Write a study as JSON, a line per run."""
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(seeds)}" for name, seeds in rows.items())
    files.write_text(path, f'{{"version": {FORMAT_VERSION}, "runs": {{\n{lines}\n}}}}\n')


def load_study(path: Path = STORED) -> Study:
    """Read what `save_study` wrote; by default the shipped study."""
    return dict(json.loads(path.read_bytes())["runs"])
