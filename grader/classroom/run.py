"""One run over a class: grade what the store lacks, then write the outputs from the store."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from grader.assignment.cache import digest
from grader.classroom import outputs
from grader.classroom.desk import Annotations, Done, Job, Task, Workers, finish
from grader.classroom.discovery import Submission
from grader.classroom.marks import Marks, read_marks
from grader.classroom.store import Store
from grader.errors import GradeError, InputError
from grader.result import Result, Verdict, tidy
from grader.submission.program import Work

# How many submissions decide the assignment, and how many are opened to find them.
SAMPLE, MOST_OPENED = 12, 200


def recognise_class(submissions: list[Submission]) -> Path:
    """The built-in assignment whose functions are common in a sample from all over the class."""
    from grader.assignment.locate import recognise
    from grader.submission.reader import read

    stride = max(1, len(submissions) // SAMPLE)
    spread = [each for start in range(stride) for each in submissions[start::stride]]
    sample: list[set[str]] = []
    for submission in spread[:MOST_OPENED]:
        with suppress(InputError):
            sample += filter(None, [read(submission.read()).names()])
        if len(sample) == SAMPLE:
            break
    counts = Counter(name for names in sample for name in names)
    most = max(counts.values(), default=0)
    return recognise({name for name, count in counts.items() if 3 * count > most})


class Run:
    def __init__(
        self, submissions: list[Submission], job: Job, out: Path, tell: Callable[[str], None]
    ) -> None:
        self._submissions, self._job, self._out, self._tell = submissions, job, out, tell
        self._pages = outputs.page_names([submission.student for submission in submissions])
        self.reused = 0

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Have the output folder to ourselves."""
        try:
            outputs.claim(self._out, self._pages.values())
            with closing(Store(self._out, self._tell)) as self._store:
                if (other := self._store.assignment()) not in (None, self._job.assignment.name):
                    raise InputError(
                        f"{self._out} holds the results and manual marks of {other}. "
                        f"Give {self._job.assignment.name} a folder of its own, with --out."
                    )
                manual = self._out / outputs.MANUAL
                self._marks = read_marks(manual, self._job.assignment.points, self._pages)
                if strangers := sorted(self._marks.keys() - self._pages.keys()):
                    self._tell(f"{manual} is not applied to unknown ids: {', '.join(strangers)}.")
                self._files = outputs.Outputs(self._out, self._store, self._tell)
                yield
        except BrokenPipeError:
            raise
        except (OSError, sqlite3.Error) as error:
            raise GradeError(
                f"Cannot write the results: {error}. Once that is mended, the same command "
                f"goes on from what is stored in {self._out}."
            ) from None

    def grade(self, workers: Workers, advance: Callable[[int], None]) -> None:
        self._files.keep_only(self._pages.values())
        with closing(workers(self._job, self._tasks(advance))) as outcomes:
            for task, outcome in outcomes:
                if isinstance(outcome, str):
                    outcome = finish(task, self._failure(task.work.student, outcome))
                self._store.save(task.work.student, task.key, outcome.packed)
                self._write_page(task, outcome)
                advance(1)

    def write_tables(self) -> None:
        from grader.report.overview import class_page

        assignment, write = self._job.assignment, self._files.write_table
        write(outputs.RESULTS, outputs.as_lines(self.results()))
        write(outputs.GRADES, outputs.as_grades(self.results(), list(assignment.points)))
        links = (f"{outputs.FEEDBACK}/{quote(page)}" for page in self._pages.values())
        overview = class_page(assignment.name, zip(self.results(), links, strict=True))
        write(outputs.INDEX, overview.encode())

    def results(self) -> Iterator[Result]:
        """Everyone's final result, in order of id and without the pictures."""
        for submission in self._submissions:
            yield self._annotations(submission).on(self._store.result(submission.student))

    def _tasks(self, advance: Callable[[int], None]) -> Iterator[Task]:
        """The students who need grading. The others' pages are mended on the way."""
        job = self._job
        settings = ascii([job.assignment.digest, job.explain, job.unconfined]).encode()
        for submission in self._submissions:
            student, problem = submission.student, None
            try:
                work = submission.read()
            except InputError as error:
                work, problem = Work(student, {}), str(error)
            about = ascii([student, problem, work.refused, list(work.files)])
            key = digest(settings, about.encode(), *work.files.values())
            task = Task(work, problem, self._annotations(submission), key)
            if not self._store.holds(student, key):
                yield task
                continue
            if not self._files.has_page(self._pages[student], _page_inputs(task)):
                stored = replace(self._store.result(student), picture=self._store.picture(student))
                self._write_page(task, finish(task, stored))
            self.reused += 1
            advance(1)

    def _annotations(self, submission: Submission) -> Annotations:
        marks = self._marks.get(submission.student, Marks())
        return Annotations(
            submission.name, submission.late, submission.notes, submission.flags, marks
        )

    def _write_page(self, task: Task, done: Done) -> None:
        self._files.write_page(self._pages[task.work.student], _page_inputs(task), done.page)

    def _failure(self, student: str, reason: str) -> Result:
        # The reason may quote a hidden check, so it goes to the instructor and not on the page.
        name, points = self._job.assignment.name, self._job.assignment.points
        message = "The grader failed on this work."
        return Result(
            assignment=name,
            student=student,
            score=0,
            max_score=tidy(sum(points.values())),
            exercises=[Verdict(row, "error", 0, points[row], message=message) for row in points],
            flags=[f"The cause: {reason}"],
        )


def _page_inputs(task: Task) -> str:
    return task.key + ascii(task.annotations)
