"""Find a better input to show: the one that hangs, or a smaller one that fails."""

import time
from contextlib import suppress
from typing import Any

from grader.assignment.key import Case
from grader.judge.case_runner import CaseResults, CaseRunner
from grader.judge.evidence import Evidence
from grader.judge.examination import Examination
from grader.sandbox.child import Stopped
from grader.sandbox.limits import Budget
from grader.values import decode, has_nan

MAX_SHRINKS = 120


def find_stopping_case(runner: CaseRunner, results: CaseResults) -> Case | None:
    """A batch that was stopped does not say where, so go through it one case at a time."""
    budget = Budget(1)
    for case in results.cases:
        started = time.monotonic()
        if runner.run(results.target, [case], budget).stopped:
            merely_slow = budget.overrun() and time.monotonic() - started < 0.5
            return None if merely_slow else case
    return None


def shrink(examination: Examination, evidence: Evidence) -> CaseResults | None:
    """A failure on an input that Hypothesis has made as simple as it can."""
    from grader.assignment import case_generation

    exercise, results, smallest = evidence.exercise, evidence.results, None
    if not (givens := examination.author.draft.exercises[exercise.name].givens):
        return None
    budget = Budget(exercise.rules.seconds)
    raises = bool(results.outcomes[results.failing[0]].raised)

    def fails(inputs: dict[str, Any]) -> bool:
        nonlocal smallest
        if budget.overrun():
            return False
        arguments = exercise.arguments(inputs)
        wanted = examination.reference.ask(exercise.name, arguments, budget)
        if wanted.raised or has_nan(wanted.value):
            return False
        tried = evidence.runner.run(results.target, [Case(arguments, wanted)], budget)
        # It must stay the same failure: a wrong value is no example of an exception.
        if tried.right or tried.stopped or bool(tried.outcomes[0].raised) != raises:
            return False
        smallest = tried
        return True

    fixed = {name: decode(value) for name, value in exercise.left_out(results.target).items()}
    with suppress(Stopped):
        case_generation.shrink(givens[0].with_fixed(fixed), fails, MAX_SHRINKS)
    return smallest
