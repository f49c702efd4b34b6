"""Recognise the author's named mistakes by behaviour: the student's answers are the mistake's."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from grader.assignment.key import Case, Exercise, Mistake
from grader.judge.compare import Alignment, Mismatch, close
from grader.judge.trial import Attempt, mark

MIN_CASES = 3


class Explanation(Struct):
    ids: list[str]
    message: str


def recognise(
    exercise: Exercise, attempt: Attempt, mistakes: Iterable[Mistake]
) -> Explanation | None:
    """Where different mistakes fit, only what they share is sure."""
    fitting = [mistake.ids for mistake in mistakes if _fits(exercise, attempt, mistake)]
    if not fitting:
        return None
    ids = [each for each in fitting[0] if all(each in others for others in fitting)]
    return Explanation(ids, " ".join(exercise.hints[each] for each in ids))


def _fits(exercise: Exercise, attempt: Attempt, mistake: Mistake) -> bool:
    # An exception that the reference does not raise is a fault of its own, and no evidence here.
    usable = [at for at, index in enumerate(mistake.cases) if not attempt.answers[index].raised]
    failing = [at for at in usable if not attempt.passed[mistake.cases[at]]]
    if not failing or len(usable) < max(min(MIN_CASES, len(attempt.cases)), len(mistake.cases) / 5):
        return False
    matches = _matches_family if mistake.doubled else _matches
    # Most mistakes are ruled out by a case or two, at a small part of the cost.
    return all(matches(exercise, attempt, mistake, chosen) for chosen in (failing[:2], usable))


def _matches(exercise: Exercise, attempt: Attempt, mistake: Mistake, chosen: list[int]) -> bool:
    cases = [Case(attempt.cases[mistake.cases[at]].arguments, mistake.answers[at]) for at in chosen]
    return all(mark(exercise, cases, [attempt.answers[mistake.cases[at]] for at in chosen]))


def _matches_family(
    exercise: Exercise, attempt: Attempt, mistake: Mistake, chosen: list[int]
) -> bool:
    """The answers are linear in the constant, so two recorded values give every other."""
    student, doubled = Alignment(exercise.rules), Alignment(exercise.rules)
    try:
        for at in chosen:
            plain = mistake.answers[at].value
            student.add_encoded(attempt.answers[mistake.cases[at]].value, plain)
            doubled.add_encoded(mistake.doubled[at].value, plain)
    except Mismatch:
        return False
    if not student.got:
        return False
    got, at_one = np.concatenate(student.got), np.concatenate(student.want)
    with np.errstate(all="ignore"):
        slope = np.concatenate(doubled.got) - at_one
        weighted = slope / (1 + np.abs(got)) ** 2
        k = 1 + (weighted @ (got - at_one)) / (weighted @ slope)
        return bool(k > 1e-9 and close(got, at_one + (k - 1) * slope, exercise.rules).all())
