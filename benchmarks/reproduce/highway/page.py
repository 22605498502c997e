"""The highway paper's section 4 as one page."""

from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

import hetenv
from benchmarks.reports.pages import Heading, write_page
from benchmarks.reports.tables import Table
from benchmarks.reproduce.highway import cases, forecasts, network, planning, risk, styles
from benchmarks.reproduce.highway.scenarios import covering_scenarios
from benchmarks.reproduce.section import Section, claims_table
from hetenv.overflight.mission import RoadSettings
from hetenv.traffic.recording import Recording


def reproduce(recording: Recording, folder: Path, retrain: bool, progress: Callable[[int, int], None]) -> Table:
    """Write `report.html`, and return the table of claims."""
    recording = RoadSettings(version=0).load_traffic(recording)  # the paper's road is one-way
    scenarios = covering_scenarios(recording)
    experiments = [
        lambda: styles.section(recording),
        lambda: forecasts.section(recording),
        lambda: risk.section(recording, scenarios),
        lambda: network.section(recording, folder if retrain else None),
        lambda: planning.section(recording, scenarios),
        cases.section,
    ]
    sections: list[Section] = []
    with threadpool_limits(1):
        for experiment in experiments:
            progress(len(sections), len(experiments))
            sections.append(experiment())
    progress(len(sections), len(experiments))
    claims = claims_table(claim for section in sections for claim in section.claims)
    about = (
        f"hetenv {hetenv.__version__}; traffic checksum {recording.checksum}. The paper is “Heterogeneity-aware "
        "risk-adaptive trajectory planning for UAVs in air-ground multi-agent interaction”. It used 51 vehicles of "
        "US-101 and leaves many settings unprinted, so compare directions rather than values. Whatever is fitted here "
        "is fitted to the training split and scored on the test split."
    )
    blocks = [block for section in sections for block in section.blocks]
    write_page(
        folder / "report.html",
        f"The highway paper on {recording.label}",
        [about, Heading("Its claims"), claims, *blocks],
    )
    return claims
