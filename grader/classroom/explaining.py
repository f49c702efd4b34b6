"""Explains each distinct wrong function once, however the rest of the students' files differ."""

from collections import deque
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment.cache import digest
from grader.assignment.key import Assignment
from grader.classroom.same_code import CannotMove, moved_row, node_lines, syntax_tree, wording
from grader.classroom.worker import NextTask, Task
from grader.kinds import kind_named
from grader.result import Result, Verdict
from grader.submission.program import Place, Program
from grader.submission.reader import prepare, read

_MOST_REMEMBERED = 2_000


class _Function(Struct):
    # Equal for the same statements with the same verdict.
    fingerprint: str
    # The place of each node of its syntax tree.
    places: list[Place]


class _Student(Struct):
    task: Task
    marked: Result
    # The rows that lack an explanation, each with its function if it has one.
    wanted: dict[str, _Function | None]
    explained: dict[str, Verdict] = {}


def needs_explaining(row: Verdict) -> bool:
    """A check that follows from a wrong function is explained by that function's row."""
    return row.status == "failed" and not row.follows


def with_explanations(marked: Result, explained: dict[str, Verdict]) -> Result:
    rows = [_with_explanation(row, explained.get(row.name)) for row in marked.exercises]
    return replace(marked, exercises=rows)


class ExplainOnce:
    """Stands between the tasks and the workers, and calls `finish` once for every task."""

    def __init__(
        self,
        assignment: Assignment,
        marked: Callable[[str], Result],
        next_task: NextTask,
        finish: Callable[[Task, Result], None],
    ) -> None:
        key = assignment.key
        self._signatures = [each.signature for each in key.of_kind("function")]
        self._explained_already = {
            each.name for each in key.exercises if kind_named(each.kind).is_explained_at_once
        }
        self._marked, self._next_task, self._finish = marked, next_task, finish
        # By fingerprint: the explanations so far, and the students who wait for one.
        self._known: dict[str, tuple[Verdict, list[Place]]] = {}
        self._waiting: dict[str, list[_Student]] = {}
        self._ready: deque[_Student] = deque()
        self._with_workers: dict[str, _Student] = {}

    def next_task(self) -> Task | None:
        while student := self._next_student():
            self._take_known(student)
            fingerprints = [each.fingerprint for each in student.wanted.values() if each]
            if awaited := next((each for each in fingerprints if each in self._waiting), None):
                self._waiting[awaited].append(student)
            elif not student.wanted:
                self._finish(student.task, with_explanations(student.marked, student.explained))
            else:
                self._waiting |= {fingerprint: [] for fingerprint in fingerprints}
                self._with_workers[student.task.work.student] = student
                marked = student.marked.without_picture().exercises
                return replace(student.task, rows=list(student.wanted), marked=marked)
        return None

    def done(self, task: Task, result: Result) -> None:
        student = self._with_workers.pop(task.work.student)
        rows = {row.name: row for row in result.exercises}
        for name, function in student.wanted.items():
            student.explained[name] = rows[name]
            if function:
                self._ready += self._waiting.pop(function.fingerprint)
                if not result.has_error:  # A fault of the machine is never shared.
                    self._remember(function, rows[name])
        explained = with_explanations(student.marked, student.explained)
        self._finish(task, result if result.has_error else explained)

    def _next_student(self) -> _Student | None:
        if self._ready:
            return self._ready.popleft()
        if (task := self._next_task()) is None:
            return None
        marked = self._marked(task.work.student)
        rows = [row for row in marked.exercises if needs_explaining(row)]
        rows = [row for row in rows if row.name not in self._explained_already]
        program = self._graded_program(task, marked)
        wanted = {row.name: _function(program, row) if program else None for row in rows}
        return _Student(task, marked, wanted)

    def _graded_program(self, task: Task, marked: Result) -> Program | None:
        if not self._signatures:
            return None
        program = prepare(read(task.work), self._signatures)
        # Other notes mean that running the code led the judge to choose other statements.
        return program if {*marked.notes} == {*program.notes} else None

    def _take_known(self, student: _Student) -> None:
        for name, function in list(student.wanted.items()):
            if function is None or function.fingerprint not in self._known:
                continue
            try:
                row, places = self._known[function.fingerprint]
                student.explained[name] = moved_row(row, places, function.places)
                del student.wanted[name]
            except CannotMove:
                student.wanted[name] = None

    def _remember(self, function: _Function, row: Verdict) -> None:
        self._known[function.fingerprint] = replace(row, figures=[]), function.places
        if len(self._known) > _MOST_REMEMBERED:
            del self._known[next(iter(self._known))]


def _function(program: Program, marked: Verdict) -> _Function | None:
    """None for a row that is not about one function, and for a function that does not parse."""
    function = program.functions.get(marked.name)
    if function is None or function.syntax_error or program.data_files:
        return None
    # The graded functions that it calls are left out: each is right, or has a stand-in.
    statements = program.own_statements(function)
    trees = [tree for each in statements if (tree := syntax_tree(each.source))]
    if len(trees) < len(statements):
        return None
    places = [
        program.place(each.module, each.line + line - 1)
        for each in statements
        for line in node_lines(each.source)
    ]
    verdict = wording([replace(marked, line=None, cell=None)])
    return _Function(digest(verdict, function.name, *trees), places)


def _with_explanation(marked: Verdict, explained: Verdict | None) -> Verdict:
    """Take the words and the place, but nothing that a score or a group's rule depends on."""
    if marked.status != "failed" or explained is None or explained.status != "failed":
        return marked
    if (explained.score, explained.mistakes) != (marked.score, marked.mistakes):
        return marked
    return replace(explained, behaviour=marked.behaviour, figures=marked.figures)
