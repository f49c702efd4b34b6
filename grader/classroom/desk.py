"""What a worker does, on this machine or another: grade one student, and render the page."""

from collections.abc import Callable, Generator, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment.key import Assignment
from grader.classroom.marks import Marks, apply_marks
from grader.classroom.store import Packed, pack
from grader.errors import GradeError, InputError
from grader.judge.grader import Grader
from grader.report.page import student_page
from grader.result import Result
from grader.sandbox.launcher import Launcher
from grader.submission.program import Work

# How often a student is tried when the worker fails or dies.
ATTEMPTS = 3
_UNCONFINED = (
    "Students' code cannot be confined here: it {}.\n"
    "Grade on Linux: in WSL on Windows, or in a container anywhere. `grade doctor` shows what a "
    "machine gives. If you trust every submission, pass --unconfined."
)


class Job(Struct):
    """All that is the same for every student."""

    assignment: Assignment
    explain: bool
    unconfined: bool
    secrets: list[Path]


class Annotations(Struct):
    """What the download and the instructor add to a result. Changing them regrades nothing."""

    name: str | None
    late: bool
    notes: list[str]
    flags: list[str]
    marks: Marks

    def on(self, result: Result) -> Result:
        notes, flags = self.notes + result.notes, self.flags + result.flags
        result = replace(result, name=self.name, late=self.late, notes=notes, flags=flags)
        return apply_marks(result, self.marks)


class Task(Struct):
    work: Work
    # Why the work could not be read.
    problem: str | None
    annotations: Annotations
    key: str


class Done(Struct):
    packed: Packed
    page: bytes


class Refusal(GradeError):
    """This machine must not grade the class, so trying again is no use."""


# Tasks in; out, in any order, each task with what was done or with why every attempt failed.
Outcomes = Generator[tuple[Task, Done | str], None, None]
Workers = Callable[[Job, Iterator[Task]], Outcomes]


class Desk:
    """One sandbox and one judge, for one student at a time."""

    def __init__(self, job: Job) -> None:
        self._launcher = Launcher(job.secrets)
        try:
            confinement = self._launcher.confinement()
            if not confinement.holds and not job.unconfined:
                raise GradeError(_UNCONFINED.format("; ".join(confinement.gaps)))
            self._grader = Grader(job.assignment, self._launcher, job.explain, picture=True)
        except GradeError as error:
            self.close()
            raise Refusal(str(error)) from None

    def close(self) -> None:
        self._launcher.__exit__()

    def grade(self, task: Task) -> Done:
        try:
            if task.problem:
                raise InputError(task.problem)
            result = self._grader.grade(task.work)
        except InputError as error:
            result = self._grader.ungraded(task.work.student, str(error))
        if result.has_error:
            # If the sandbox itself has died, this raises, and a new desk tries the student again.
            self._launcher.start().end()
        return finish(task, result)


def finish(task: Task, result: Result) -> Done:
    return Done(pack(result), student_page(task.annotations.on(result), task.work.files).encode())


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, GradeError) else f"{type(error).__name__}: {error}"
