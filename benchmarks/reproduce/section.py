"""What each experiment hands to the page."""

from collections.abc import Iterable
from typing import NamedTuple

from benchmarks.pages import Block
from benchmarks.tables import Table


class Claim(NamedTuple):
    statement: str
    paper: str
    ours: str
    held: bool


class Section(NamedTuple):
    blocks: list[Block]
    claims: list[Claim]


def claims_table(claims: Iterable[Claim]) -> Table:
    return Table(["Claim", "Paper", "Ours", "Held"], [[*claim[:3], "yes" if claim.held else "no"] for claim in claims])
