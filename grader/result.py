"""The result document: the one thing that the judge makes and every report shows."""

from typing import Literal

from msgspec import Struct, structs

from grader.picture import Picture

SCHEMA = 1

Status = Literal["passed", "failed", "blank", "blocked", "error"]


class Verdict(Struct):
    """One row of the report. Any text here may hold a student's words: escape it."""

    name: str
    status: Status
    score: float
    max_score: float
    mistakes: list[str] = []
    message: str = ""
    # Where to look. In a notebook, `line` counts within `cell`. `code` is that line's text.
    line: int | None = None
    cell: int | None = None
    file: str | None = None
    code: str | None = None
    # The smallest failing input as Python to paste, with the right answer and the student's.
    call: str | None = None
    expected: str | None = None
    got: str | None = None
    # What a whole-program check measured, such as "98 of 118 (83.1%)".
    summary: str | None = None
    # A remark on right work. It costs nothing.
    advice: str | None = None
    # Equal for failures that behave alike, so that a class's unnamed mistakes can be grouped.
    behaviour: str | None = None
    # For a whole-program check that fails: the wrong functions that it used.
    follows: list[str] = []


class Result(Struct, kw_only=True):
    schema: int = SCHEMA
    assignment: str
    student: str
    score: float
    max_score: float
    exercises: list[Verdict]
    # The files that were graded, and the data set, in words ("the shipped sample").
    files: list[str] = []
    data: str | None = None
    # True when a student kit, not the instructor's assignment, gave the verdicts.
    kit: bool = False
    confined: bool = False
    versions: dict[str, str] = {}
    # One-line remarks for the student, and reasons for the instructor to take a look.
    notes: list[str] = []
    flags: list[str] = []
    # Why the work could not be graded at all.
    problem: str | None = None
    picture: Picture | None = None
    # Only in a class: from the LMS download, and from the instructor's manual marks.
    name: str | None = None
    late: bool = False
    comment: str | None = None
    automatic_score: float | None = None

    @property
    def has_error(self) -> bool:
        """A fault of ours left the score incomplete, so it must not be given as a mark."""
        return any(verdict.status == "error" for verdict in self.exercises)

    def exit_status(self, min_percent: float) -> int:
        return (
            3 if self.has_error else int(round(100 * self.score, 6) < min_percent * self.max_score)
        )

    def without_picture(self) -> "Result":
        """For JSON, where the picture would be most of the document."""
        return structs.replace(self, picture=None)


def tidy(points: float) -> float:
    """Points as people write them: 70, never 69.99999 or 70.0."""
    rounded = round(points, 2)
    return int(rounded) if rounded == int(rounded) else rounded
