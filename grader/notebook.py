"""Grade from within Jupyter or Colab, with no notebook file."""

import re
from pathlib import Path
from typing import Any

from click import unstyle

from grader.assignment.locate import choose
from grader.assignment.store import open_assignment
from grader.errors import GradeError, InputError
from grader.judge.grader import Grader
from grader.report.page import inline
from grader.report.terminal import as_text
from grader.result import Result
from grader.sandbox.launcher import Launcher
from grader.submission.reader import read_cells


class Report:
    """Shows itself as the cell's output. `result` is the result document."""

    def __init__(self, result: Result) -> None:
        self.result = result

    def _repr_html_(self) -> str:
        return inline(self.result)

    def __repr__(self) -> str:
        return as_text(self.result)


def grade(assignment: str | Path | None = None, *, data: str | Path | None = None) -> Report | None:
    """Check the functions that this kernel has defined so far.

    Their source is taken from the cells that were run, and goes through the same sandbox and
    judge as a file. A cell's number in the report is the count in its `In [ ]`.
    """
    from IPython.core.getipython import get_ipython

    if not (shell := get_ipython()):
        raise InputError("grade() is for Jupyter and Colab. For a file, run `grade FILE`.")
    try:
        history = shell.history_manager
        submission = read_cells("notebook", history.input_hist_raw[1:], _stops(history))
        folder = choose(str(assignment or ""), submission.names())
        opened = open_assignment(folder, Path(data) if data else None)
        with Launcher([folder]) as launcher:
            grader = Grader(opened, launcher, explain=True, picture=True)
            return Report(grader.grade_submission("notebook", submission))
    except GradeError as error:  # a traceback through the grader would tell a student nothing
        print(f"grade: {error}")
        return None


def _stops(history: Any) -> dict[int, int]:
    """The line at which each cell that raised was stopped. Only IPython 9 keeps the tracebacks."""
    stops = {}
    for count, error in getattr(history, "exceptions", {}).items():
        cell = "".join(history.input_hist_raw[count : count + 1])
        if re.search(r"(?m)[!%].*\\$", cell):
            continue  # IPython joins a magic's continued lines, so its numbers are not the cell's
        # IPython's line numbers leave out a cell magic, and blank lines at the top.
        top = cell.removesuffix(re.sub(r"\A\s*(%%.*\s*)?", "", cell))
        frame = "File <timed exec>:" if top.strip() else rf"Cell In\[{count}\], line "
        if lines := re.findall(rf"(?m)^{frame}(\d+)$", unstyle("\n".join(error["traceback"]))):
            stops[count] = top.count("\n") + int(lines[-1])
    return stops
