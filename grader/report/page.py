"""One student's report as HTML: a page of its own, or a notebook cell's output."""

from collections import deque

from markupsafe import Markup

from grader.picture import Picture
from grader.report import svg
from grader.report.html import render
from grader.report.listing import listings
from grader.result import Result

# All who are right have the same picture.
_drawn: deque[tuple[Picture, Markup]] = deque(maxlen=16)


def student_page(result: Result, work_files: dict[str, bytes] | None = None) -> str:
    """A self-contained page. Given the student's files, it also shows the graded code."""
    code = listings(result, work_files or {})
    return render("student.html", result=result, figure=_figure(result), code=code)


def inline(result: Result) -> str:
    """A fragment for Jupyter or Colab, in the notebook's own text colour and background."""
    return render("inline.html", result=result, figure=_figure(result))


def _figure(result: Result) -> Markup | None:
    if not result.picture:
        return None
    for picture, figure in _drawn:
        if picture == result.picture:
            return figure
    _drawn.append((result.picture, figure := svg.draw(result.picture)))
    return figure
