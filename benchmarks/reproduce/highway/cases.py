"""Section 4.5.2: the two case studies."""

from benchmarks.evaluation.agents import agent_spec
from benchmarks.evaluation.flying import log_flight
from benchmarks.evaluation.task import Task
from benchmarks.evaluation.workers import EpisodeRunner
from benchmarks.reports.flight_figures import flight_figure
from benchmarks.reports.pages import Block, Heading, Picture
from benchmarks.reports.tables import Table
from benchmarks.reproduce.section import Section

_AGENTS = ("risk-adaptive", "risk-blind", "risk-blind+freeze_all=true")
_PAPER = {
    "case-1": ("about 90; mean risk 0.187, highest 0.217", "a little higher"),
    "case-2": ("105.5 at 21.8 s; risk highest near 11 s", "100.4 at 15 s"),
}


def section() -> Section:
    """Fly the paper's two case studies, and compare the flights with its own."""
    blocks: list[Block] = [
        Heading("Case studies"),
        "The planner's unprinted settings were fixed on these two flights, so risk-adaptive's heights are "
        "calibrated, not reproduced. risk-blind freezes only the weights, as the paper says; with freeze_all it also "
        "freezes the risk in sampling and waypoint raising.",
    ]
    for number, (case, printed) in enumerate(_PAPER.items(), start=11):
        runners = [EpisodeRunner(Task.of("Inspection-v0", case, None, {}), agent_spec(name)) for name in _AGENTS]
        flights, rows = [log_flight(runner, {"scenario": 0}) for runner in runners], []
        for (name, flown, _), paper in zip(flights, (*printed, printed[1]), strict=True):
            height, risk = flown.states["z"], flown.states["risk"]
            rows.append(
                [
                    name,
                    f"{height.max():.1f} at {height.argmax() / 10:.1f} s",
                    f"{risk.mean():.3f}",
                    f"{risk.max():.3f} at {risk.argmax() / 10:.1f} s",
                    paper,
                ]
            )
        blocks += [
            Picture(
                flight_figure(runners[0].env, flights),
                f"The paper's Figure {number}. Play it with hetenv fly --traffic {case}.",
            ),
            Table(["Agent", "Highest, m", "Mean risk", "Highest risk", "Paper"], rows),
        ]
    return Section(blocks, [])
