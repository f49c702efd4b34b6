"""The student's graded code as HTML, with the lines to look at marked."""

from itertools import pairwise

from markupsafe import Markup, escape

from grader.errors import InputError
from grader.report.text import clean
from grader.result import Result
from grader.submission.source import from_file

_MOST_CHARACTERS = 500_000


def listings(result: Result, files: dict[str, bytes]) -> list[tuple[str, Markup]]:
    """A title and the lines for each graded script and notebook cell."""
    marked = {
        (verdict.file or result.files[0], verdict.cell, verdict.line)
        for verdict in result.exercises
        if verdict.status == "failed" and result.files
    }
    shown: list[tuple[str, Markup]] = []
    room = _MOST_CHARACTERS
    for file in filter(files.__contains__, result.files):
        for cell, source in _sources(file, files[file]):
            title = file if cell is None else f"{file}, cell {cell}"
            lines = clean(str(escape(source[:room].rstrip()))).split("\n")
            html = "".join(
                f"<mark>{line}\n</mark>"
                if (file, cell, number) in marked
                else f"<span>{line}\n</span>"
                for number, line in enumerate(lines, 1)
            )
            if (room := room - len(source)) < 0:
                return [*shown, (f"{title} (the rest is too long to show)", Markup(html))]
            shown.append((title, Markup(html)))
    return shown


def _sources(file: str, content: bytes) -> list[tuple[int | None, str]]:
    try:
        sources = from_file(file, content)
    except InputError:
        return []  # The report already says why this file could not be read.
    return [
        (cell, text)
        for source in sources
        for cell, (start, end) in zip(source.cells, pairwise([*source.starts, None]), strict=True)
        if (text := "\n".join(source.lines[start:end])).strip()
    ]
