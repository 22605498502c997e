"""How often the intervals of a run over simulated traffic hold the truth.

Flying so many runs would take minutes. So a flight is stood in for by the vehicles that lie under its falls, counted on
a grid. The traffic, the blocks, the choice of units and the intervals are the real ones.
"""

import functools

import numpy as np
import pytest

from benchmarks.evaluation.blocks import block_numbers, correlation_time
from benchmarks.reports import units
from hetenv.traffic.presets import PRESETS, SimulatedTraffic
from hetenv.traffic.samples import LANE_WIDTH
from hetenv.traffic.simulation import simulate

LANES, CELLS, CELL_M = 2, 64, 10
MISSION_S, FLIGHT_S, FALL_S, SCENARIOS = 40, 27, 5, 100
SEEDS, SEED_S, DRAWS, RUNS = 60, 3600, 12, 1440


@functools.cache
def grids(preset):
    """The vehicles in each cell, shape (seeds, seconds, lanes, cells)."""
    counts = []
    for seed in range(SEEDS):
        traffic = SimulatedTraffic(**PRESETS[preset], lanes=LANES, duration=SEED_S, oncoming="none", seed=seed)
        samples = simulate(traffic)[0]
        kept = np.rint(10 * samples.time).astype(int) % 10 == 0
        second, lane, cell = np.rint(samples.time[kept]), -samples.y[kept] / LANE_WIDTH, samples.x[kept] / CELL_M
        index = np.ravel_multi_index(np.array([second, lane, cell], int), (SEED_S, LANES, CELLS), mode="clip")
        counts.append(np.bincount(index, minlength=SEED_S * LANES * CELLS).reshape(SEED_S, LANES, CELLS))
    return np.array(counts, np.uint8)


def harms(grid, seeds, starts, random):
    """Of an agent that keeps its lane, and of one that takes the emptier lane every 9 s. Squares make them skewed."""
    steps, cells = np.arange(FLIGHT_S), random.integers(4, 24, (SCENARIOS, 1))
    below = grid[seeds[:, None], starts[:, None] + steps + FALL_S, :, cells + (1.4 * steps).astype(int)]
    thirds = below.reshape(SCENARIOS, 3, -1, LANES).sum(axis=2, dtype=float) ** 2
    return thirds[np.arange(SCENARIOS), :, random.integers(LANES, size=SCENARIOS)].sum(1), thirds.min(2).sum(1)


def run(grid, number, recorded, flown, random):
    """The intervals of both agents and of their difference. `recorded` is None for short draws."""
    spread = (random.random() + np.arange(SCENARIOS) * (5**0.5 - 1) / 2) % 1
    if recorded is None:
        parts = (spread * DRAWS).astype(int)
        seeds, first = random.permutation(SEEDS)[parts], random.integers(SEED_S - flown, size=DRAWS)[parts]
        starts = first + random.integers(flown - MISSION_S, size=SCENARIOS)
        rows, block = [{"part": part, "block": part} for part in parts], MISSION_S
    else:
        seeds, end = np.full(SCENARIOS, number % SEEDS), recorded * (1 + number // SEEDS % (SEED_S // recorded))
        block = max(MISSION_S, correlation_time(grid[seeds[0], end - recorded : end].sum((1, 2), dtype=float), 1))
        offsets = (spread * (flown - MISSION_S)).astype(int)
        starts = end - flown + offsets
        rows = [{"block": block} for block in block_numbers(flown - MISSION_S, block)[offsets]]
    own = units.over_traffic(rows, {"block_s": block, "settings": {"split": "all"}})
    keeping, choosing = (harm[None] for harm in harms(grid, seeds, starts, random))
    return [own.estimate(*sides).interval() for sides in ([keeping], [choosing], [choosing, keeping])]


CASES = {  # seconds recorded and flown over; the least and the most share of runs that get an interval
    "light, test split": ("light", 900, 260, 0.8, 1),
    "light, short": ("light", 300, 300, 0.5, 1),
    "light, long": ("light", 1800, 1800, 1, 1),
    "light, draws": ("light", None, 60, 1, 1),
    "stop-and-go, test split": ("congested", 900, 260, 0, 0.01),
    "stop-and-go, short": ("congested", 300, 300, 0, 0.01),
    "stop-and-go, whole": ("congested", 900, 900, 0.8, 1),
    "stop-and-go, long": ("congested", 1800, 1800, 1, 1),
    "stop-and-go, draws": ("congested", None, 60, 1, 1),
}


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover_the_mean_over_all_seeds_or_are_withheld(case):
    (preset, recorded, flown, least, most), random = CASES[case], np.random.default_rng(0)
    runs = np.array([run(grids(preset), number, recorded, flown, random) for number in range(RUNS)])
    truth, given = runs[..., 0].mean(axis=0), runs[np.isfinite(runs[:, 0, 1])]
    assert least <= len(given) / RUNS <= most
    if least:
        covered = np.mean((given[..., 1] <= truth) & (truth <= given[..., 2]), axis=0)
        print(f"{case}: {len(given) / RUNS:.0%} get intervals, which cover {covered.round(3)}")
        assert ((covered >= 0.92) & (covered <= 0.98)).all()


def test_the_correlation_time_is_that_of_a_known_process():
    noise = np.random.default_rng(0).normal(size=40_000)
    assert correlation_time(np.convolve(noise, np.ones(30), "valid"), 0.5) == pytest.approx(15, rel=0.15)
    assert correlation_time(np.full(50, 3.0), 1) == correlation_time(np.ones(1), 1) == 0
