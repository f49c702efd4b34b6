"""Recognise the author's named mistakes by behaviour: the student's answers are the mistake's."""

import numpy as np
from msgspec import Struct

from grader.assignment.key import MIN_CASES, Case, Exercise, Mistake, Rules
from grader.judge.compare import Alignment, Mismatch, close
from grader.judge.trial import Attempt, mark


class Explanation(Struct):
    ids: list[str]
    message: str


def shared_by(exercise: Exercise, fitting: list[list[str]]) -> Explanation | None:
    """Where different mistakes fit, only the ids that they share are sure."""
    if not fitting:
        return None
    ids = [each for each in fitting[0] if all(each in others for others in fitting)]
    return Explanation(ids, " ".join(exercise.hints[each] for each in ids))


def fits(exercise: Exercise, attempt: Attempt, mistake: Mistake, on_few: bool) -> bool:
    """`on_few` accepts the evidence of a single case, for code that answers at one size only."""
    if _ruled_out(exercise.rules, attempt, mistake):
        return False
    # An exception that the reference does not raise is a fault of its own, and no evidence here.
    usable = [at for at, index in enumerate(mistake.cases) if not attempt.answers[index].raised]
    failing = [at for at in usable if not attempt.passed[mistake.cases[at]]]
    enough = 1 if on_few else max(min(MIN_CASES, len(attempt.cases)), len(mistake.cases) / 5)
    if not failing or len(usable) < enough:
        return False
    matches = _matches_family if mistake.doubled else _matches
    return all(matches(exercise, attempt, mistake, chosen) for chosen in (failing[:2], usable))


def _ruled_out(rules: Rules, attempt: Attempt, mistake: Mistake) -> bool:
    """Dismiss most of several hundred mistakes by one number from each of two cases.

    NaN stands for a number that is not to be had, and rules nothing out.
    """
    (first, wanted, slope), (second, other_wanted, other_slope) = mistake.samples
    got, other_got = attempt.last_floats[first], attempt.last_floats[second]
    gap, other_gap = got - wanted, other_got - other_wanted
    slack = 4 * rules.atol + 2 * rules.rtol * (abs(got) + abs(other_got))
    if mistake.doubled:  # then the gaps must be in the ratio of the slopes
        return abs(gap * other_slope - other_gap * slope) > slack * (abs(slope) + abs(other_slope))
    return abs(gap) > slack or abs(other_gap) > slack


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
