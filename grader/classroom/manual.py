"""manual.csv: marks and comments that the instructor types. It is read, and never written."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.assignment.cache import digest
from grader.classroom.documents import Document, read_document
from grader.classroom.sheet import StudentIds, number, read_own_sheet
from grader.errors import InputError
from grader.files import write_whole

MANUAL = "manual.csv"
MARKED_WORK = ".manual-work.json"
COLUMNS = ("student", "exercise", "score", "comment")
# Stands in place of an exercise's name, for the total and for comments on the whole work.
TOTAL = ""


class ManualMark(Struct):
    """All of the rows for one student and one exercise."""

    score: float | None = None
    comments: list[str] = []
    # True when the student's work has changed since these rows were first read.
    outdated: bool = False


def read_manual(
    path: Path, exercises: Collection[str], students: Collection[str]
) -> dict[str, dict[str, ManualMark]]:
    """The marks by student and exercise. A row that cannot be applied as written is an error."""
    if not path.exists() or not path.stat().st_size:
        return {}
    needs = f"the columns {', '.join(COLUMNS)}"
    sheet = read_own_sheet(path, ["student"], needs)
    columns = [sheet.column(title, f"{title}s") for title in COLUMNS]
    # With a column missing, another title may be its misspelling, and marks would be lost.
    if None in columns and sum(map(bool, sheet.header)) > len(set(columns) - {None}):
        raise InputError(f"{path} needs {needs}, but has {', '.join(sheet.header)}.")
    ids = StudentIds(students)
    marks: dict[str, dict[str, ManualMark]] = defaultdict(dict)
    for line, row in sheet.rows.items():
        student, exercise, score, comment = ("" if at is None else row[at] for at in columns)
        student = ids.find(student) or student
        try:
            if not student:
                raise ValueError("the student is missing")
            exercise = _exercise_meant(exercise, exercises)
            _add_row(marks[student].setdefault(exercise, ManualMark()), exercise, score, comment)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}.") from None
    return dict(marks)


def _exercise_meant(cell: str, exercises: Collection[str]) -> str:
    if cell in exercises:
        return cell
    alike = [name for name in exercises if name.casefold() == cell.casefold()]
    if len(alike) == 1:
        return alike[0]
    if cell.casefold() in (TOTAL, "total"):
        return TOTAL
    raise ValueError(f"“{cell}” is none of {', '.join(exercises)}; leave it empty for the total")


def _add_row(mark: ManualMark, exercise: str, score_cell: str, comment: str) -> None:
    if comment:
        mark.comments.append(comment)
    if not score_cell:
        return
    score = number(score_cell)
    if score is None:
        raise ValueError(f"the score “{score_cell}” is not a number of 0 or more")
    if mark.score not in (None, score):
        raise ValueError(f"an earlier row gives this student another {exercise or 'total'} score")
    mark.score = score


class _MarkedWorkFile(Document):
    work_by_row: dict[str, str]


class MarkedWork:
    """Which work each mark in manual.csv was given for: the work in hand when it was first read."""

    def __init__(self, out: Path) -> None:
        self._path = out / MARKED_WORK
        try:
            self._before = read_document(self._path, _MarkedWorkFile, "Delete it.").work_by_row
        except FileNotFoundError:
            self._before = {}
        self._now: dict[str, str] = {}

    def has_changed(self, student: str, exercise: str, mark: ManualMark, work_digest: str) -> bool:
        row = digest(ascii([student, exercise, mark.score, mark.comments]))
        self._now[row] = self._before.get(row, work_digest)
        return self._now[row] != work_digest

    def save(self) -> None:
        if self._now != self._before:
            write_whole(self._path, msgspec.json.encode(_MarkedWorkFile(self._now)))
