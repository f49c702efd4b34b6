"""The instructor's manual marks and comments: read on every run, and never written."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.classroom.sheet import number, plain_id, read_sheet
from grader.errors import InputError
from grader.result import Result, Verdict, tidy

COLUMNS = ("student", "exercise", "score", "comment")
TOTAL = ""


class Marks(Struct):
    # Under an exercise's name, or under TOTAL.
    scores: dict[str, float] = {}
    comments: list[str] = []


def read_marks(path: Path, points: dict[str, float], students: Collection[str]) -> dict[str, Marks]:
    """Each student's manual marks. A row that cannot be applied as written is an error."""
    if not path.exists() or not path.stat().st_size:
        return {}
    needs = f"the columns {', '.join(COLUMNS)}"
    sheet = read_sheet(path, ["student"], needs)
    columns = [sheet.column(title, f"{title}s") for title in COLUMNS]
    # With a column missing, another title may be its misspelling, and marks would be lost.
    if None in columns and sum(map(bool, sheet.header)) > len(set(columns) - {None}):
        raise InputError(f"{path} needs {needs}, but has {', '.join(sheet.header)}.")
    spellings = defaultdict(list)
    for student in students:
        spellings[plain_id(student)].append(student)
    marks: dict[str, Marks] = defaultdict(Marks)
    for line, row in sheet.rows.items():
        student, exercise, score, comment = ("" if at is None else row[at] for at in columns)
        if len(meant := spellings[plain_id(student)]) == 1:
            student = meant[0]
        try:
            if not student:
                raise ValueError("the student is missing")
            _add(marks[student], _exercise(exercise, points), score, comment, points)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}.") from None
    return dict(marks)


def apply_marks(result: Result, marks: Marks) -> Result:
    result = replace(result, comment="\n".join(marks.comments) or None)
    if not marks.scores:
        return result
    exercises = [_marked(verdict, marks.scores) for verdict in result.exercises]
    score = marks.scores.get(TOTAL, sum(verdict.score for verdict in exercises))
    return replace(result, exercises=exercises, score=tidy(score), automatic_score=result.score)


def _exercise(cell: str, points: dict[str, float]) -> str:
    if cell in points:
        return cell
    alike = [name for name in points if name.casefold() == cell.casefold()]
    if len(alike) == 1:
        return alike[0]
    if cell.casefold() in (TOTAL, "total"):
        return TOTAL
    raise ValueError(f"“{cell}” is none of {', '.join(points)}; leave it empty for the total")


def _add(marks: Marks, exercise: str, cell: str, comment: str, points: dict[str, float]) -> None:
    if comment:
        marks.comments.append(f"{exercise}: {comment}" if exercise else comment)
    if not cell:
        return
    score, most = number(cell), points.get(exercise, sum(points.values()))
    if score is None or score > most:
        raise ValueError(f"the score “{cell}” is not a number from 0 to {tidy(most)}")
    if marks.scores.setdefault(exercise, score) != score:
        raise ValueError(f"an earlier row gives this student another {exercise or 'total'} score")


def _marked(verdict: Verdict, scores: dict[str, float]) -> Verdict:
    """A mark by hand, for the row or for the total, also settles a fault of ours."""
    marked = replace(verdict, score=tidy(scores.get(verdict.name, verdict.score)))
    if verdict.status == "error" and verdict.name in scores:
        marked.status = "passed" if marked.score == marked.max_score else "failed"
    elif verdict.status == "error" and TOTAL in scores:
        marked.status = "blocked"
    return marked
