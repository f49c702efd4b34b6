"""The instructor's page of likely copies, ranked and side by side."""

from typing import NamedTuple

from markupsafe import Markup

from grader.report.html import render
from grader.report.markup import code_listing
from grader.report.sources import Block

# This many matches come with their code. The others are only listed.
MOST_SHOWN = 100
_MOST_CHARACTERS_OF_A_SIDE = 20_000


class Side(NamedTuple):
    title: str
    # Each script or cell, with the numbers of the lines that the other side has too.
    blocks: list[tuple[Block, set[int]]]


class SideBySide(NamedTuple):
    students: list[str]
    # Such as "the same code as each other".
    relation: str
    sides: list[Side]


def copies_page(assignment: str, ranked: list[SideBySide]) -> str:
    return render("copies.html", assignment=assignment, ranked=ranked, listings=_listings)


def _listings(side: Side) -> list[tuple[str, Markup]]:
    """The scripts and cells that hold a shared line, as far as there is room."""
    listings, room = [], _MOST_CHARACTERS_OF_A_SIDE
    for block, shared in side.blocks:
        if shared and room > 0:
            title = block.title if len(block.text) <= room else f"{block.title} (cut short)"
            listings.append((title, code_listing(block.text[:room], shared)))
            room -= len(block.text)
    return listings
