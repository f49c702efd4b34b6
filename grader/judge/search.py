"""The costly part of a diagnosis: more runs in the sandbox, for the line and a smaller input."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec import structs

from grader.assignment.key import Case
from grader.judge.authored import Authored
from grader.judge.edits import Edit, edits
from grader.judge.trial import Attempt, Trial
from grader.sandbox.child import Stopped
from grader.sandbox.limits import Budget
from grader.submission.program import Statement
from grader.values import decode, encode

# Counts, not clocks, so that the same file always gets the same answer.
MAX_EDITS = 1200
MAX_HANGS = 3
MAX_SHRINKS = 120
MAX_SOURCE = 6000
_EDIT_SECONDS = 0.15


def passing_edits(
    trial: Trial, attempt: Attempt, statement: Statement, candidates: Iterable[Edit], max_hangs: int
) -> Iterator[Edit]:
    """The edits of this statement after which the function passes every case."""
    # Nearly every edit fails at once on a case that shows the fault.
    telling = attempt.failing or range(len(attempt.cases))
    drawn = [index for index in telling if not attempt.cases[index].example] or telling
    stages = [[attempt.cases[drawn[len(drawn) // 2]]], attempt.cases[::10], attempt.cases]
    budgets = [_EDIT_SECONDS, 3 * _EDIT_SECONDS, trial.exercise.rules.seconds]
    for edit in candidates:
        try:
            if not trial.session.redefine(
                structs.replace(statement, source=edit.source), Budget(1)
            ):
                continue
        except Stopped:
            continue
        for cases, seconds in zip(stages, budgets, strict=True):
            if not (outcome := trial.run(attempt.target, cases, Budget(seconds))).right:
                break
        else:
            yield edit
        max_hangs -= outcome.misbehaved
        if max_hangs < 0:
            break
    trial.session.retire()


def find_line(
    trial: Trial, attempt: Attempt, definitions: Sequence[Statement]
) -> tuple[Statement, Edit] | None:
    room = MAX_EDITS
    for statement in definitions:
        if len(statement.source) <= MAX_SOURCE and room > 0:
            candidates = edits(statement.source)[:room]
            room -= len(candidates)
            for edit in passing_edits(trial, attempt, statement, candidates, MAX_HANGS):
                trial.session.retire()
                return statement, edit
    return None


def find_stopping_case(trial: Trial, attempt: Attempt) -> Case | None:
    """A batch that was stopped does not say where, so go through it one call at a time."""
    budget = Budget(1)
    for case in attempt.cases:
        started = time.monotonic()
        if trial.run(attempt.target, [case], budget).stopped:
            merely_slow = budget.overrun() and time.monotonic() - started < 0.5
            return None if merely_slow else case
    return None


def shrink(trial: Trial, attempt: Attempt, authored: Authored) -> Attempt | None:
    """A failure on an input that Hypothesis has made as simple as it can."""
    from grader.assignment import drawing
    from grader.assignment.cases import with_fixed

    exercise, smallest = trial.exercise, None
    givens = authored.draft.exercises[exercise.name].givens
    if not givens or set(givens[0].sources) != set(exercise.signature.parameters):
        return None
    budget = Budget(exercise.rules.seconds)

    def fails(inputs: dict[str, Any]) -> bool:
        nonlocal smallest
        arguments = [encode(inputs[name]) for name in exercise.signature.parameters]
        if budget.overrun():
            return False
        answer = trial.session.ask_reference(exercise.name, arguments, budget)
        if answer.raised:
            return False
        outcome = trial.run(attempt.target, [Case(arguments, answer)], budget)
        if outcome.right or outcome.stopped:
            return False
        # It must stay the same failure: a wrong value is no example of an exception.
        if bool(outcome.answers[0].raised) != bool(attempt.answers[attempt.failing[0]].raised):
            return False
        smallest = outcome
        return True

    fixed = {name: decode(value) for name, value in exercise.left_out(attempt.target).items()}
    with suppress(Stopped):
        drawing.shrink(with_fixed(givens[0], fixed), fails, MAX_SHRINKS)
    return smallest
