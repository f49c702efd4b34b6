"""Turns a line of the script that is made of an author's notebooks back into a cell and line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from grader.errors import GradeError

# The comment above each cell's code.
CELL_HEADING = "# {}, cell {}"
_PLACE = r"(?:solution\.py|[^/\\\n]+\.ipynb), line (\d+)"


def place_in_notebook(script: str, line: int) -> tuple[str, int] | None:
    """Such as ("lab.ipynb, cell 3", 2). None if the script was made of no notebook."""
    for line_in_cell, text in enumerate(reversed(script.split("\n")[: line - 1]), 1):
        if re.fullmatch(CELL_HEADING.format(r".+\.ipynb", r"\d+"), text):
            return text.removeprefix("# "), line_in_cell
    return None


@contextmanager
def naming_cells(script: str) -> Iterator[None]:
    """An error about any other script passes as it is."""

    def in_notebook(written: re.Match[str]) -> str:
        place = place_in_notebook(script, int(written[1]))
        return "{}, line {}".format(*place) if place else written[0]

    try:
        yield
    except GradeError as error:
        error.args = (re.sub(_PLACE, in_notebook, str(error), count=1),)
        raise
