"""Section 4.5.2: the two case studies."""

from benchmarks.entrants import entrant
from benchmarks.flight_figures import flight_figure
from benchmarks.flying import log_flight
from benchmarks.pages import Block, Heading, Picture
from benchmarks.reproduce.section import Section
from benchmarks.tables import Table
from benchmarks.task import Task
from benchmarks.workers import Cockpit

_AGENTS = ("risk-adaptive", "risk-blind", "risk-blind+freeze_all=true")
_PAPER = {
    "case-1": ("about 90; mean risk 0.187, highest 0.217", "a little higher"),
    "case-2": ("105.5 at 21.8 s; risk highest near 11 s", "100.4 at 15 s"),
}


def section() -> Section:
    blocks: list[Block] = [
        Heading("Case studies"),
        "The planner's unprinted settings were fixed on these two flights, so risk-adaptive's heights are "
        "calibrated, not reproduced. risk-blind freezes only the weights, as the paper says; with freeze_all it also "
        "freezes the risk in sampling and waypoint raising.",
    ]
    for number, (case, printed) in enumerate(_PAPER.items(), start=11):
        cockpits = [Cockpit(Task.of("Inspection", case, None, {}), entrant(name)) for name in _AGENTS]
        flights, rows = [log_flight(cockpit, {"scenario": 0}) for cockpit in cockpits], []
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
                flight_figure(cockpits[0].env, flights),
                f"The paper's Figure {number}. Play it with hetenv fly --traffic {case}.",
            ),
            Table(["Agent", "Highest, m", "Mean risk", "Highest risk", "Paper"], rows),
        ]
    return Section(blocks, [])
