"""Reads a notebook that was written for no grader. checks.py says what is graded in it."""

from pathlib import Path

from grader.assignment.notebooks import markers
from grader.assignment.notebooks.model import Role, SourceNotebook, reading_cell, source_cell
from grader.submission.notebooks import Cell


def read(path: Path, cells: list[Cell]) -> SourceNotebook:
    notebook = SourceNotebook(path, "plain")
    for cell in cells:
        with reading_cell(path, cell.number):
            public = markers.replace_regions(cell.source, "HIDDEN TESTS")
            if cell.type == "code":
                starter = markers.otter_starter(public)
            else:
                starter = markers.replace_regions(
                    public, "SOLUTION", lambda part: markers.NBGRADER_TEXT_STUB
                )
        role: Role = "answer" if markers.has_solution_marker(cell.source) else "given"
        notebook.cells.append(source_cell(cell, cell.source, starter, role=role))
    return notebook
