"""Grade one submission: the judge's front door."""

import platform
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from msgspec import structs

from grader import __version__
from grader.assignment.key import Assignment
from grader.judge.authored import Authored
from grader.judge.checking import Checker
from grader.judge.marking import Marker
from grader.judge.session import Session
from grader.result import Result, Verdict, tidy
from grader.sandbox.launcher import Launcher
from grader.submission.program import Program, Work
from grader.submission.reader import Submission, prepare, read

_VERSIONS = {"grader": __version__, "python": platform.python_version(), "numpy": np.__version__}


class Grader:
    """`explain` also searches for the faulty line; `picture` draws the student's own model."""

    def __init__(
        self,
        assignment: Assignment,
        launcher: Launcher,
        explain: bool = False,
        picture: bool = False,
    ) -> None:
        self.assignment, self.launcher = assignment, launcher
        self.explain, self.picture = explain, picture
        self._authored = Authored(assignment)

    def grade(self, work: Work) -> Result:
        """Raises InputError if the work cannot be read."""
        return self.grade_submission(work.student, read(work))

    def grade_submission(
        self, student: str, submission: Submission, so_far: Callable[[Result], None] | None = None
    ) -> Result:
        """`so_far` gets the functions' verdicts, once final, ahead of the slower checks."""
        key = self.assignment.key
        with self.marked(submission) as marker:
            program, verdicts = marker.program, marker.verdicts
            if so_far and not any(exercise.hidden for exercise in key.exercises):
                so_far(self._result(student, verdicts, program, marker.flags))
            checkers = {check.name: Checker(marker, check, self.picture) for check in key.checks}
            # Hidden inputs come last, so that no later run could repeat them in a message.
            checked = {c.name: checkers[c.name].run() for c in key.checks if not c.hidden}
            for exercise in key.exercises:
                marker.mark_hidden(exercise)
            checked |= {c.name: checkers[c.name].run() for c in key.checks if c.hidden}
        verdicts = verdicts + [checked[check.name] for check in key.checks]
        result = self._result(student, verdicts, program, marker.flags)
        pictures = (checker.picture for checker in checkers.values() if self.picture)
        result.picture = next(filter(None, pictures), None)
        return result

    @contextmanager
    def marked(self, submission: Submission) -> Iterator[Marker]:
        """The functions' verdicts. Where one may have failed for want of a statement that was left
        out, the whole script is tried too, and counts if that only adds passes."""
        with ExitStack() as sessions:
            marker = self._marker(submission, sessions, whole=False)
            marker.mark_all()
            if doubted := marker.in_doubt():
                other = self._marker(submission, sessions, whole=True)
                if any(map(other.may_pass, doubted)):
                    other.mark_all()
                    marker = other if other.passed > marker.passed else marker
            yield marker

    def _marker(self, submission: Submission, sessions: ExitStack, whole: bool) -> Marker:
        signatures = [exercise.signature for exercise in self.assignment.key.exercises]
        program = prepare(submission, signatures, whole)
        session = sessions.enter_context(Session.of(self.launcher, self.assignment, program))
        if whole:  # a script that trains or waits is given up at once
            session.patience = 0
        return Marker(session, program, self._authored, self.explain)

    def ungraded(self, student: str, problem: str) -> Result:
        """The row for work that could not be read at all."""
        rows = [
            Verdict(name, "blank", 0, points) for name, points in self.assignment.points.items()
        ]
        return structs.replace(self._scored(student, rows), problem=problem)

    def _result(
        self, student: str, verdicts: list[Verdict], program: Program, flags: list[str]
    ) -> Result:
        scored = self._scored(student, verdicts)
        return structs.replace(
            scored, files=program.files, notes=program.notes, flags=program.flags + flags
        )

    def _scored(self, student: str, verdicts: list[Verdict]) -> Result:
        return Result(
            assignment=self.assignment.name,
            student=student,
            score=tidy(sum(verdict.score for verdict in verdicts)),
            max_score=tidy(sum(self.assignment.points.values())),
            exercises=verdicts,
            data=self.assignment.data_label,
            kit=self.assignment.is_kit,
            confined=self.launcher.confinement().holds,
            versions=_VERSIONS,
        )
