"""Grade from within Jupyter or Colab, with no notebook file."""

from pathlib import Path

from grader.assignment.locate import choose
from grader.errors import GradeError, InputError
from grader.grading import Grader
from grader.keys.store import open_assignment
from grader.report.page import inline
from grader.report.terminal import as_text
from grader.result import Result
from grader.sandbox.launcher import Launcher
from grader.submission.kernel import read_session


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
        submission = read_session(shell.history_manager)
        folder = choose(str(assignment or ""), submission.names())
        opened = open_assignment(folder, Path(data) if data else None)
        with Launcher([folder]) as launcher:
            grader = Grader(opened, launcher, explain=True, picture=True)
            return Report(grader.grade_submission("notebook", submission))
    except GradeError as error:  # a traceback through the grader would tell a student nothing
        print(f"grade: {error}")
        return None
