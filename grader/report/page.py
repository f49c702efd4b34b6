"""One student's report as HTML: a page of its own, or a notebook cell's output."""

from collections import deque

from markupsafe import Markup

from grader.picture import Picture
from grader.report import findings as say
from grader.report import svg
from grader.report.html import render
from grader.report.listing import Listings
from grader.report.rows import table
from grader.result import Result

# Recent pictures with their SVG: all students who are right have the same one.
_recent_charts: deque[tuple[Picture, Markup]] = deque(maxlen=16)


def student_page(result: Result, work_files: dict[str, bytes] | None = None) -> str:
    """A self-contained page. Given the student's files, it also shows the graded code."""
    return _render("student.html", result, work_files or {})


def inline(result: Result) -> str:
    """A fragment for Jupyter or Colab, in the notebook's own text colour and background."""
    return _render("inline.html", result, {})


def _render(template: str, result: Result, work_files: dict[str, bytes]) -> str:
    found = say.findings(result)
    lead = say.next_step(result, found)
    rows, folds = table(result.exercises, lead)
    return render(
        template,
        result=result,
        lead=lead,
        others=[each for each in found if each is not lead and each.status not in say.NOT_RUN],
        rows=rows,
        folds=folds,
        with_extras=[row for row in result.exercises if row.by_hand or row.answer or row.figures],
        code=Listings(result, found, work_files),
        chart=_chart(result.picture) if result.picture else "",
    )


def _chart(picture: Picture) -> Markup:
    for recent, chart in _recent_charts:
        if recent == picture:
            return chart
    _recent_charts.append((picture, chart := svg.draw(picture)))
    return chart
