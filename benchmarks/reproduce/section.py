"""What each experiment hands to the page."""

from collections.abc import Iterable
from typing import NamedTuple

from benchmarks.reports.pages import Block
from benchmarks.reports.tables import Table


class Claim(NamedTuple):
    """A statement of a paper, with its figure, ours, and whether it held."""

    statement: str
    paper: str
    ours: str
    held: bool | None  # None: unclear


class Section(NamedTuple):
    """One experiment's part of the page, and the claims that it tested."""

    blocks: list[Block]
    claims: list[Claim]


def claims_table(claims: Iterable[Claim]) -> Table:
    """A row per claim, with the verdict as a word."""
    verdicts = {True: "yes", False: "no", None: "unclear"}
    return Table(["Claim", "Paper", "Ours", "Held"], [[*claim[:3], verdicts[claim.held]] for claim in claims])
