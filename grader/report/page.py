"""One student's report as HTML: a page of its own, or a notebook cell's output."""

from markupsafe import Markup

from grader.report import svg
from grader.report.html import render
from grader.report.listing import listings
from grader.result import Result


def student_page(result: Result, work_files: dict[str, bytes] | None = None) -> str:
    """A self-contained page. Given the student's files, it also shows the graded code."""
    code = listings(result, work_files or {})
    return render("student.html", result=result, figure=_figure(result), code=code)


def inline(result: Result) -> str:
    """A fragment for Jupyter or Colab, in the notebook's own text colour and background."""
    return render("inline.html", result=result, figure=_figure(result))


def _figure(result: Result) -> Markup | None:
    return svg.draw(result.picture) if result.picture else None
