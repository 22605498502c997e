"""What each experiment hands to the page."""

from collections.abc import Iterable
from typing import NamedTuple

from benchmarks.reports.pages import Block
from benchmarks.reports.tables import Table


class Claim(NamedTuple):
    statement: str
    paper: str
    ours: str
    held: bool | None  # None: unclear


class Section(NamedTuple):
    blocks: list[Block]
    claims: list[Claim]


def claims_table(claims: Iterable[Claim]) -> Table:
    verdicts = {True: "yes", False: "no", None: "unclear"}
    return Table(["Claim", "Paper", "Ours", "Held"], [[*claim[:3], verdicts[claim.held]] for claim in claims])
