"""Section 4.3: the risk score, against 1/TTC and against the chance of a strike."""

import numpy as np
from scipy import stats

from benchmarks.reports.pages import Block, Heading, Picture, colour, look, panels
from benchmarks.reports.tables import Table
from benchmarks.reproduce.highway.scenarios import LEVELS, Scenarios, inspection, level_of
from benchmarks.reproduce.section import Claim, Section
from benchmarks.training.risk_study import rank_correlation, states
from hetenv.risk.rules import load_rules
from hetenv.traffic.recording import DT, Recording

_PAPER = (("19.9%", "0.466"), ("46.3%", "0.692"), ("33.8%", "0.955"))

_SOME_CORRELATION, _CLEAR_CORRELATION = 0.2, 0.5  # rank correlations above which the two claims hold


@look()
def _picture(scenarios: Scenarios, inverse_ttc: np.ndarray, chance: np.ndarray) -> Picture:
    figure, (histogram, *clouds) = panels(1, 3)
    histogram.hist(scenarios.risks, 20, range=(0, 1), density=True, label="the 130")
    histogram.hist(scenarios.pool, 20, range=(0, 1), density=True, histtype="step", linewidth=1.5, label="all starts")
    histogram.set(xlabel="Risk score", yticks=[])
    histogram.legend()
    for axis, values, label in zip(clouds, (inverse_ttc, chance), ("1/TTC3D, 1/s", "Chance of a strike"), strict=True):
        axis.scatter(scenarios.risks, values, s=10, c=[colour(level) for level in scenarios.levels])
        axis.plot(*np.polynomial.Polynomial.fit(scenarios.risks, values, 1).linspace(2), color="black", linewidth=1)
        axis.set(xlabel="Risk score", ylabel=label)
    return Picture(
        figure, "The paper's Figures 8 and 9, and the same against physics. Colours are the three risk classes."
    )


def section(recording: Recording, scenarios: Scenarios) -> Section:
    """Test the paper's claims about the risk score, on flights through `scenarios`."""
    env, rows = inspection(recording, "vector"), []
    cruise = np.array([env.settings.aircraft.cruise_speed / env.settings.aircraft.max_speed, 0, 0])
    for number in scenarios.numbers.tolist():
        env.reset(options={"scenario": number})
        seen = env.readings[0]
        closing = seen["relative_speed"] / np.hypot(seen["distance"], seen["height"])  # Eq. 29
        rows.append((closing, env.step(cruise)[4]["cost"] / DT))
    inverse_ttc, chance = np.array(rows, float).T
    present = [level for level in range(len(LEVELS)) if (scenarios.levels == level).any()]
    means = np.array(
        [[column[scenarios.levels == level].mean() for column in (inverse_ttc, chance)] for level in present]
    )
    table = [
        [
            LEVELS[k],
            _PAPER[k][0],
            f"{np.mean(scenarios.levels == k):.1%}",
            f"{np.mean(level_of(scenarios.pool) == k):.1%}",
            _PAPER[k][1],
            f"{ttc:.3f}",
            f"{p:.3f}",
        ]
        for k, (ttc, p) in zip(present, means, strict=True)
    ]
    with_ttc, with_chance = (stats.spearmanr(scenarios.risks, values).statistic for values in (inverse_ttc, chance))
    flown = states(recording, "test")
    systems = [[name, f"{rank_correlation(load_rules(name), flown):.2f}"] for name in ("principles", "learned")]
    blocks: list[Block] = [
        Heading("Risk"),
        f"The 130 scenarios are starts at 90 m, picked from {len(scenarios.pool):,} to fill the paper's shares. Their "
        f"scores have mean {scenarios.risks.mean():.2f} and standard deviation {scenarios.risks.std():.2f} (the "
        "paper: 0.47 and 0.20). The paper's values of 1/TTC would need relative speeds beyond its own traffic's, so "
        "compare their order.",
        _picture(scenarios, inverse_ttc, chance),
        Table(
            [
                "Class",
                "Share, paper",
                "Share of the 130",
                "Share of all starts",
                "1/TTC3D, paper",
                "1/TTC3D",
                "Chance of a strike",
            ],
            table,
        ),
        f"Over {len(flown.chance):,} states of all three missions, at random lanes, "
        "heights and speeds on the test split:",
        Table(["Rule base", "Rank correlation with the chance of a strike"], systems),
    ]
    claims = [
        Claim(
            "The score rises with 1/TTC3D",
            "0.466, 0.692, 0.955 by class",
            f"{', '.join(f'{m:.3f}' for m in means[:, 0])}; ρ = {with_ttc:.2f}",
            bool((np.diff(means[:, 0]) > 0).all() and with_ttc > _SOME_CORRELATION),
        ),
        Claim(
            "The score reflects the risk to those below",
            "implied",
            f"ρ = {with_chance:.2f} with the chance of a strike",
            with_chance > _CLEAR_CORRELATION,
        ),
    ]
    return Section(blocks, claims)
