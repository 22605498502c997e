"""What each experiment hands to the page."""

from typing import NamedTuple

from benchmarks.pages import Block


class Claim(NamedTuple):
    statement: str
    paper: str
    ours: str
    held: bool


class Section(NamedTuple):
    blocks: list[Block]
    claims: list[Claim]
