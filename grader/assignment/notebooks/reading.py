"""Reads an author's notebooks, each by the rules of the tool that it was written for."""

import re
from collections import Counter
from pathlib import Path

from grader.assignment.notebooks import nbgrader, otter, otter_built, plain
from grader.assignment.notebooks.given_names import separate_tests
from grader.assignment.notebooks.model import CellError, HandMarked, SourceNotebook, reading_cell
from grader.assignment.notebooks.otter_blocks import has_blocks
from grader.errors import GradeError, InputError
from grader.remote.testing.suite import Question
from grader.submission.notebooks import Cell, notebook_cells, notebook_metadata


def read_notebook(path: Path) -> SourceNotebook:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the notebook {path}: {error.strerror}.") from None
    cells = notebook_cells(str(path), content)
    if not cells:
        raise InputError(f"{path} holds no cells. Save your work and try again.")
    for cell in cells:
        cell.source = cell.source.replace("\r\n", "\n")
        with reading_cell(path, cell.number):
            _refuse_old_otter(cell)
    if has_blocks(cells):
        notebook = otter.read(path, cells)
    elif nbgrader.uses_nbgrader(cells):
        notebook = nbgrader.read(path, cells)
    elif otter_built.uses_otter(cells):
        notebook = otter_built.read(path, cells, notebook_metadata(content))
    else:
        notebook = plain.read(path, cells)
    for name, count in Counter(row.name for row in _rows(notebook)).items():
        if count > 1:
            raise GradeError(f"{path}: {count} questions are called {name}. Rename all but one.")
    for question in notebook.questions:
        question.notebook = path.name
    separate_tests(notebook)
    return notebook


def _rows(notebook: SourceNotebook) -> list[Question | HandMarked]:
    return [*notebook.questions, *notebook.hand_marked]


def _refuse_old_otter(cell: Cell) -> None:
    """Read as a plain notebook, it would put its hidden tests in the handout."""
    if cell.type == "markdown" and re.search(r"(?m)^```\s*\n\s*BEGIN QUESTION\s*$", cell.source):
        raise CellError(
            "this is the format of Otter 3 and earlier. Convert the notebook with Otter 4: "
            "python -m otter.assign.v0.convert OLD.ipynb NEW.ipynb"
        )
