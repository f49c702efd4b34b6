"""The parts of a verdict that the author's code gives: comparisons, properties and checks."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from grader.assignment.conduct import Caller, conduct, quietly
from grader.assignment.draft import Draft, Function
from grader.assignment.key import Assignment, Case, Exercise
from grader.assignment.loading import load_draft
from grader.errors import GradeError
from grader.judge import stumbles
from grader.judge.compare import conform, view
from grader.judge.trial import Comparison
from grader.remote.protocol import Answer
from grader.values import decode


class Interrupted(BaseException):
    """Ends an author's check from within a call, past any `except Exception` on the way."""


class Authored:
    """Loads checks.py only when a verdict needs it, which a right answer seldom does."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment

    @cached_property
    def draft(self) -> Draft:
        return load_draft(Path(self.assignment.folder), self.assignment.sources)

    def comparison(self, exercise: Exercise) -> Comparison | None:
        if not exercise.has_comparison:
            return None
        compare = self.draft.exercises[exercise.name].comparison
        assert compare

        def no_calls(name: str, arguments: list[bytes]) -> Any:
            raise GradeError(f"A comparison may not call {name}. Make it a property.")

        def comparison(case: Case, answer: Answer) -> str | None:
            def leading() -> list[Any]:
                got = conform(view(answer.value), view(case.answer.value))
                return [got, decode(case.answer.value)]

            return self.complaint(compare, no_calls, exercise.inputs_of(case), leading)

        return comparison

    def complaint(
        self,
        test: Function,
        call: Caller,
        extras: dict[str, Any],
        leading: Callable[[], list[Any]] = list,
    ) -> str | None:
        """Run an author's test, and say what it found wrong, if anything."""
        title = " ".join((test.__doc__ or test.__name__.replace("_", " ")).split()).rstrip(".")
        try:
            with quietly():
                conduct(test, self.assignment.key, call, extras, *leading())
        except GradeError:
            raise
        except Exception as error:
            if raised := getattr(error, "raised", None):  # in the student's code, not the check's
                return stumbles.explain(raised).message
            if isinstance(error, AssertionError):
                return str(error) or f"This does not hold: {title}."
            if isinstance(error, ImportError | MemoryError | OSError):
                raise GradeError(f"The check {test.__name__} cannot run here: {error!r}") from error
            # This code ran on the reference to build the key, so the answers are at fault.
            return f"The check cannot use what your code returned ({type(error).__name__})."
        return None
