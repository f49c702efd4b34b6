"""The student's graded code as HTML, with the lines to look at marked."""

from importlib.util import decode_source

import msgspec
from markupsafe import Markup, escape

from grader.report.text import clean
from grader.result import Result

_MOST_CHARACTERS = 500_000


class _Cell(msgspec.Struct):
    cell_type: str = ""
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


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
        if not file.lower().endswith(".ipynb"):
            return [(None, decode_source(content))]
        cells = msgspec.json.decode(content.decode("utf-8-sig"), type=_Notebook).cells
    except (SyntaxError, ValueError, LookupError, RecursionError, msgspec.DecodeError):
        return []  # The report already says why this file could not be read.
    return [
        (number, source)
        for number, cell in enumerate(cells, 1)
        if cell.cell_type == "code" and (source := "".join(cell.source)).strip()
    ]
