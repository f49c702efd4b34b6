"""The comments with which Otter and nbgrader mark solutions and hidden tests within a cell."""

import ast
import re
from collections.abc import Callable

from msgspec import Struct

from grader.assignment.notebooks.code import code_of
from grader.assignment.notebooks.model import CellError

NBGRADER_CODE_STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
NBGRADER_TEXT_STUB = "YOUR ANSWER HERE"
_SOLUTION_LINE = re.compile(r"# ?SOLUTION")
_LINE_FOR_THE_AUTHOR = re.compile(r"# (SOLUTION NO PROMPT|SEED)\s*$")
_PROMPT_EDGE = re.compile(r"# (BEGIN|END) PROMPT\s*$")
_TARGETS = re.compile(r"\s*(?:[\w.]+(?:\[[^=]*?\])*(?:, *)?)+\s*=(?!=)")


class Segment(Struct):
    """Lines that lie all inside one region, or all outside."""

    lines: list[str]
    # The line that begins the region, or "" outside one.
    marker: str = ""

    @property
    def indent(self) -> str:
        return _indent(self.marker)


def parts_of(text: str, region: str) -> list[Segment]:
    """Cut the text at the lines that hold BEGIN `region` and END `region`."""
    parts = [Segment([])]
    for number, line in enumerate(text.split("\n"), 1):
        begins, ends = f"BEGIN {region}" in line, f"END {region}" in line
        if begins and parts[-1].marker:
            raise CellError(f"line {number} has a second BEGIN {region}. End the first before it.")
        if ends and not parts[-1].marker:
            raise CellError(f"line {number} has END {region} with no BEGIN {region}. Add that.")
        if begins or ends:
            parts.append(Segment([], line if begins else ""))
        else:
            parts[-1].lines.append(line)
    if parts[-1].marker:
        raise CellError(f"BEGIN {region} has no END {region} in this cell. Add that.")
    return parts


def replace_regions(
    text: str, region: str, stub: Callable[[Segment], str] = lambda part: ""
) -> str:
    lines = []
    for part in parts_of(text, region):
        lines += [part.indent + s for s in stub(part).splitlines()] if part.marker else part.lines
    return "\n".join(lines)


def has_solution_marker(code: str) -> bool:
    return bool(re.search(r"# ?(BEGIN )?SOLUTION|# BEGIN PROMPT", code))


def without_ignored_lines(text: str) -> str:
    """Otter leaves these out of the reference too."""
    lines = replace_regions(text, "IGNORE").split("\n")
    return "\n".join(line for line in lines if not line.rstrip().endswith("# IGNORE"))


def otter_starter(code: str) -> str:
    """A code cell as Otter hands it out."""
    code = replace_regions(
        _one_line_solutions(code),
        "SOLUTION",
        lambda part: "" if "NO PROMPT" in part.marker else "...",
    )
    kept = (line for line in code.split("\n") if not _PROMPT_EDGE.search(line))
    return "\n".join(_blank_line(line) for line in kept if not _LINE_FOR_THE_AUTHOR.search(line))


def with_assigned(code: str, name: str, value: object) -> str:
    """Every assignment to `name` gets this value."""
    return re.sub(rf"(?m)^([ \t]*{re.escape(name)}) *=(?!=).*", rf"\1 = {value}", code)


def unmarked_note(cells: list[int]) -> str:
    return (
        f"No solution is marked in cell {', '.join(map(str, cells))}, so the handout has only the "
        "names defined there. To keep starter code, end each line to hide with `# SOLUTION`."
    )


def _one_line_solutions(code: str) -> str:
    """A marker at either end of a statement of several lines hides all of it. Otter would hand out
    the other lines. A marker on a line between them hides that line alone."""
    lines = code.split("\n")
    nodes = (node for top in code_of(code).statements for node in ast.walk(top))
    simple = [n for n in nodes if isinstance(n, ast.stmt) and not {"body", "cases"} & {*n._fields}]
    for first, last in sorted({(n.lineno - 1, n.end_lineno or 0) for n in simple}, reverse=True):
        if marker := _SOLUTION_LINE.search(lines[last - 1]):
            lines[first:last] = [f"{lines[first]} {lines[last - 1][marker.start() :]}"]
        elif _SOLUTION_LINE.search(lines[first]):
            lines[first:last] = [lines[first]]
    return "\n".join(lines)


def _blank_line(line: str) -> str:
    if not _SOLUTION_LINE.search(line):
        return line
    targets = _TARGETS.match(line)
    return f"{targets[0]} ..." if targets else f"{_indent(line)}..."


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
