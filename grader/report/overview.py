"""The instructor's page: how the class did, what it got wrong, and who needs a look."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec
from markupsafe import Markup
from msgspec import Struct

from grader.report.findings import caveats, concerns, is_mark
from grader.report.html import render
from grader.report.text import cut
from grader.result import Result, Verdict, tidy

_BINS = 10
# Longer lists stop here; the table still has everyone.
_MOST_MISTAKES = 60
_MOST_LOOKS = 8


class _Mistake(Struct):
    number: int
    exercise: str
    # Empty for an unnamed mistake.
    id: str
    message: str
    # A row with two mistakes words both, so its message stands in only until a better one comes.
    alone: bool
    students: int = 0


class _Student(Struct):
    """A row of the table, as overview.js reads it."""

    id: str
    name: str
    link: str
    # None where there is no mark to give.
    score: float | None
    points: dict[str, tuple[str, float]]
    mistakes: list[int]
    look: str
    tags: list[str]


class _Class:
    """All that the page shows, gathered in one pass."""

    def __init__(self) -> None:
        self.rows: list[bytes] = []
        self.scores: list[float] = []
        self.max_score = 0.0
        self.bins = [0] * _BINS
        self.statuses: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.mistakes: dict[tuple[str, str, str], _Mistake] = {}
        self.looks: list[_Student] = []
        self.look_count = 0
        self.data: set[str] = set()
        self.caveats: set[str] = set()

    def add(self, result: Result, link: str) -> None:
        marked = is_mark(result)
        verdicts = [] if result.problem else result.exercises
        tags = {"late": result.late, "marked by hand": result.automatic_score is not None}
        student = _Student(
            id=cut(result.student, 200),
            name=cut(result.name or "", 200),
            link=link,
            score=tidy(result.score) if marked else None,
            points={verdict.name: (verdict.status, tidy(verdict.score)) for verdict in verdicts},
            mistakes=[],
            look=cut(" ".join(concerns(result)), 400),
            tags=[tag for tag, applies in tags.items() if applies],
        )
        self.max_score = max(self.max_score, result.max_score)
        self.data.update([result.data] if result.data else [])
        self.caveats.update(caveats(result))
        if marked:
            self.scores.append(result.score)
            tenth = int(_BINS * result.score / result.max_score) if result.max_score else 0
            self.bins[min(max(tenth, 0), _BINS - 1)] += 1
        for verdict in verdicts:
            self.statuses[verdict.name][verdict.status] += 1
            if verdict.status == "failed" and not verdict.follows:
                student.mistakes += [self._count(verdict, id) for id in verdict.mistakes or [""]]
        self.look_count += bool(student.look)
        if student.look and len(self.looks) < _MOST_LOOKS:
            self.looks.append(student)
        # Inside a <script> element only "<" can end the data early.
        self.rows.append(msgspec.json.encode(student).replace(b"<", rb"\u003c"))

    def _count(self, verdict: Verdict, id: str) -> int:
        key = (verdict.name, id, "" if id else verdict.behaviour or cut(verdict.message, 300))
        alone = len(verdict.mistakes) <= 1
        if (mistake := self.mistakes.get(key)) is None:
            mistake = _Mistake(len(self.mistakes), verdict.name, id, "", alone=False)
            self.mistakes[key] = mistake
        if not mistake.alone:
            mistake.message, mistake.alone = cut(verdict.message, 300), alone
        mistake.students += 1
        return mistake.number


def class_page(assignment: str, results: Iterable[tuple[Result, str]]) -> str:
    """The page for results, each with the relative URL of its feedback page."""
    tally = _Class()
    for result, link in results:
        tally.add(result, link)
    ranked = sorted(
        tally.mistakes.values(), key=lambda mistake: (-mistake.students, not mistake.id)
    )
    return render(
        "overview.html",
        assignment=assignment,
        tally=tally,
        median=statistics.median(tally.scores) if tally.scores else None,
        mistakes=ranked[:_MOST_MISTAKES],
        rows=Markup(b",\n".join(tally.rows).decode()),
    )
