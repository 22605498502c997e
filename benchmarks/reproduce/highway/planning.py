"""Section 4.5.1: the three variants, one replanning per scenario."""

from typing import Any

import numpy as np

import planners
from benchmarks.evaluation.blocks import Blocks
from benchmarks.reports.pages import Heading
from benchmarks.reports.statistics import Interval, mean_interval
from benchmarks.reports.tables import Table
from benchmarks.reproduce.highway.scenarios import LEVELS, Scenarios, inspection
from benchmarks.reproduce.section import Claim, Section
from hetenv.traffic.recording import Recording
from planners.scene import Scene

_VARIANTS = ("risk-adaptive", "risk-blind", "unified-fvd")
_MEASURES = ("J_safe, forecast", "J_safe, real", "J_eff", "J_alt")
_PRINTED = {
    ("low", "J_eff"): "8.09, blind 8.33",
    ("low", "J_alt"): "0.022, blind 0.252",
    ("high", "J_safe, forecast"): "0.307, blind 0.825",
    ("high", "J_eff"): "9.00, blind 8.88",
    ("all", "J_safe, forecast"): "0.768, unified 0.932",
}


def real_safety_cost(recording: Recording, frame: int, plan: np.ndarray, radius: float) -> float:
    """Eq. 21 against where all vehicles really went."""
    frames, truth = recording.truth_frames, recording.truth
    steps = np.arange(1, len(plan))
    rows, at = frames.rows(frame + steps), plan[np.repeat(steps, np.diff(frames.start)[frame + steps])]
    distances = np.sqrt((truth.x[rows] - at[:, 0]) ** 2 + (truth.y[rows] - at[:, 1]) ** 2 + at[:, 2] ** 2)
    vehicles, vehicle = np.unique(truth.id[rows], return_inverse=True)
    nearest = np.full(len(vehicles), np.inf)
    np.minimum.at(nearest, vehicle, distances)
    return float((np.maximum(radius - nearest, 0) ** 2).sum())


def _measure(recording: Recording, scenarios: Scenarios) -> tuple[np.ndarray, np.ndarray]:
    """(variants, measures, scenarios), and each scenario's block of time."""
    env = inspection(recording, "scene")
    agents: list[Any] = [planners.make(name, env) for name in _VARIANTS]
    values, blocks = np.empty((len(agents), len(_MEASURES), len(scenarios.numbers))), []
    for index, number in enumerate(scenarios.numbers.tolist()):
        scene, frame = Scene.of(env.reset(options={"scenario": number})[0]), env.flight["frame"]
        blocks.append(Blocks.of(env.placement).at(frame))
        for variant, agent in enumerate(agents):
            real = real_safety_cost(recording, frame, agent.replan(scene), agent.settings.soft_radius)
            costs = agent.choice.costs
            values[variant, :, index] = costs.safe, real, costs.efficiency, costs.altitude
    return values, np.array(blocks)


def section(recording: Recording, scenarios: Scenarios) -> Section:
    """Compare the planners on `scenarios`, by level of risk."""
    values, blocks = _measure(recording, scenarios)
    groups = {name: scenarios.levels == level for level, name in enumerate(LEVELS)} | {"all": scenarios.levels >= 0}
    rows, differences = [], {}
    for level, chosen in groups.items():
        for index, measure in enumerate(_MEASURES if chosen.any() else ()):
            adaptive, *others = values[:, index, chosen]
            differences[level, measure] = [mean_interval(adaptive - other, blocks[chosen]) for other in others]
            means = (f"{column.mean():.3f}" for column in (adaptive, *others))
            rows.append(
                [
                    f"{level} ({chosen.sum()})",
                    measure,
                    *means,
                    *(f"{d:+.3f}" for d in differences[level, measure]),
                    _PRINTED.get((level, measure), ""),
                ]
            )

    def claim(statement: str, printed: float, level: str, measure: str, other: int) -> Claim:
        if (level, measure) not in differences:
            return Claim(statement, f"{printed:+.1%}", f"no {level}-risk scenario", False)
        base = max(values[1 + other, _MEASURES.index(measure), groups[level]].mean(), 1e-9)
        change = Interval(*(value / base for value in differences[level, measure][other]))
        return Claim(
            statement, f"{printed:+.1%}", f"{change:+.1%}", bool(change.high < 0 and change.mean < printed / 4)
        )

    claims = [
        claim("Adaptive weights lower J_safe at high risk", -0.628, "high", _MEASURES[0], 0),
        claim("Adaptive weights lower J_eff at low risk", 8.0913 / 8.3298 - 1, "low", "J_eff", 0),
        claim("Adaptive weights lower J_alt at low risk", 0.0223 / 0.2519 - 1, "low", "J_alt", 0),
        claim("Personalized forecasts lower J_safe", 0.7679 / 0.9316 - 1, "all", _MEASURES[0], 1),
    ]
    method = (
        "The paper's Table 7: the costs of the trajectory that each variant chooses at a scenario's start. "
        "Differences are paired, with 95% intervals where there are enough independent blocks of time. "
        "A claim holds if its interval lies below "
        "zero and its size is at least a quarter of the paper's. The values depend on d_safe, which the paper does "
        "not print."
    )
    header = ["Risk", "Measure", *_VARIANTS, "Adaptive less blind", "Adaptive less unified", "Paper"]
    return Section([Heading("Planning"), method, Table(header, rows)], claims)
