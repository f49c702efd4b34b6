"""Turns a line of the script that is made of an author's notebooks back into a cell and line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from grader.errors import GradeError

# The comment above each cell's code.
CELL_HEADING = "# {}, cell {}"
_PLACE = r"(?:solution\.py|[^/\\\n]+\.ipynb), line (\d+)"


@contextmanager
def naming_cells(script: str) -> Iterator[None]:
    """An error about any other script passes as it is."""

    def in_notebook(place: re.Match[str]) -> str:
        above = script.split("\n")[: int(place[1]) - 1]
        for line_in_cell, line in enumerate(reversed(above), 1):
            if re.fullmatch(CELL_HEADING.format(r".+\.ipynb", r"\d+"), line):
                return f"{line[2:]}, line {line_in_cell}"
        return place[0]

    try:
        yield
    except GradeError as error:
        error.args = (re.sub(_PLACE, in_notebook, str(error), count=1),)
        raise
