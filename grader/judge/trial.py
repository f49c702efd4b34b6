"""Try one function on a list of cases, in each shape convention, and mark the answers."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct, structs

from grader.assignment.key import Case, Exercise
from grader.judge.compare import WrongForm, agree, mismatch, view
from grader.judge.session import Session
from grader.remote.protocol import HALTING, Answer, StandIn, Target
from grader.sandbox.child import Stopped
from grader.sandbox.limits import Budget
from grader.submission.program import StudentFunction
from grader.values import last_float

# The author's own comparison: what is wrong with this answer to this case, if anything.
Comparison = Callable[[Case, Answer], str | None]
_PROBE_CASES = 4


class Attempt(Struct, dict=True):
    """How a function did on some cases, called in one way."""

    target: Target
    cases: Sequence[Case]
    answers: list[Answer]
    passed: list[bool]
    # Why the child had to be ended. There are no answers then.
    stopped: str | None = None

    @property
    def right(self) -> bool:
        return all(self.passed)

    @property
    def misbehaved(self) -> bool:
        last = self.answers[-1].raised if self.answers else None
        return bool(self.stopped or (last and HALTING.intersection(last.kinds)))

    def without_changes(self, exercise: Exercise) -> "Attempt":
        """As if it had left its arguments alone."""
        answers = [structs.replace(answer, changed={}) for answer in self.answers]
        return Attempt(self.target, self.cases, answers, mark(exercise, self.cases, answers))

    @cached_property
    def failing(self) -> list[int]:
        return [index for index, passed in enumerate(self.passed) if not passed]

    @cached_property
    def values(self) -> list[Any]:
        return [view(answer.value) for answer in self.answers]

    @cached_property
    def last_floats(self) -> list[float]:
        return [last_float(answer.value) for answer in self.answers]


class Trial(Struct):
    session: Session
    exercise: Exercise
    cases: Sequence[Case]
    targets: list[Target]
    comparison: Comparison | None = None
    stand_ins: list[StandIn] = []
    # After `best`: the ways that gave other answers of as good a form, and so may be the one that
    # the student wrote for.
    rivals: list[int] = []
    _attempts: dict[int, Attempt] = {}

    def with_stand_ins(self, stand_ins: list[StandIn]) -> "Trial":
        return structs.replace(self, stand_ins=stand_ins, rivals=[], _attempts={})

    def afresh(self) -> "Trial":
        self.session.retire()
        return self.with_stand_ins(self.stand_ins)

    def repeats_alone(self, attempt: Attempt) -> bool:
        """Whether the first failure is the same as the only call in a new interpreter."""
        if attempt.misbehaved:
            return True
        first = attempt.failing[0]
        alone = self.afresh().run(attempt.target, [attempt.cases[first]])
        return alone.answers == [attempt.answers[first]]

    def may_be_right(self) -> bool:
        """Whether some way of calling passes the last few cases, which are the most telling."""
        for target in self.targets:
            probe = self.run(target, self.cases[-_PROBE_CASES:])
            if probe.right or probe.misbehaved:
                return probe.right
        return False

    def best(self) -> Attempt:
        """A right attempt if any way of calling gives one, else the nearest to it."""
        best, self.rivals = self.attempt(0), [0]
        for way, target in enumerate(self.targets[1:], 1):
            if best.right or best.misbehaved or self._right_but_for_changes(best):
                break
            # A few cases show whether this way is worth a full run: a right one passes them all.
            examples = [index for index, case in enumerate(self.cases) if case.example]
            probed = sorted({*examples, *best.failing[-_PROBE_CASES:]})
            probe = self.run(target, [self.cases[index] for index in probed])
            if self._same_answers(probe, best, probed):
                continue
            merit, to_beat = self._merit(probe, range(len(probed))), self._merit(best, probed)
            if merit[1:] >= to_beat[1:]:
                self.rivals.append(way)
            if merit > to_beat:
                everything = range(len(self.cases))
                best = max(best, self.attempt(way), key=lambda each: self._merit(each, everything))
        return best

    def attempt(self, way: int) -> Attempt:
        if way not in self._attempts:
            self._attempts[way] = self.run(self.targets[way], self.cases)
        return self._attempts[way]

    def run(self, target: Target, cases: Sequence[Case], budget: Budget | None = None) -> Attempt:
        self.session.memory = self.exercise.rules.memory
        budget = budget or Budget(self.exercise.rules.seconds)
        try:
            answers = self.session.run(
                {"": target}, [c.call for c in cases], budget, self.stand_ins
            )
        except Stopped as stop:
            return Attempt(target, cases, [], [False] * len(cases), str(stop))
        return Attempt(target, cases, answers, mark(self.exercise, cases, answers, self.comparison))

    def _right_but_for_changes(self, attempt: Attempt) -> bool:
        """Then this is the way that it was written for, even if another would hide the change."""
        changes = any(answer.changed for answer in attempt.answers)
        return changes and attempt.without_changes(self.exercise).right

    def _same_answers(self, probe: Attempt, other: Attempt, indexes: list[int]) -> bool:
        theirs = [other.answers[index] for index in indexes]
        if probe.passed != [other.passed[index] for index in indexes] or probe.stopped:
            return False
        if any(answer.raised for answer in (*probe.answers, *theirs)):
            return False
        got, want = [a.value for a in probe.answers], [a.value for a in theirs]
        return all(agree(got, want, self.exercise.rules))

    def _merit(self, attempt: Attempt, indexes: Sequence[int]) -> tuple[int, int, int]:
        """How many of these cases pass, get an answer of the right form, and get any answer."""
        if attempt.stopped:
            return -1, 0, 0
        answered = [index for index in indexes if not attempt.answers[index].raised]
        formed = 0
        for index in answered[-_PROBE_CASES:]:
            got, want = attempt.answers[index].value, attempt.cases[index].answer.value
            fault = mismatch(view(got), view(want), self.exercise.rules)
            formed += not isinstance(fault, WrongForm)
        return sum(attempt.passed[index] for index in indexes), formed, len(answered)


def ways_to_call(exercise: Exercise, function: StudentFunction, seeded: bool) -> list[Target]:
    template = exercise.target(function.module)
    template.name, template.part = function.name, function.part
    template.seeded |= seeded
    if exercise.driver:
        return [template]
    return [
        structs.replace(
            template, order=exercise.positions(order), columns=exercise.positions(columns)
        )
        for order in function.orders
        for columns in [[], *exercise.rules.columns]
    ]


def mark(
    exercise: Exercise,
    cases: Sequence[Case],
    answers: Sequence[Answer],
    comparison: Comparison | None = None,
) -> list[bool]:
    """For each case, whether this answer is right in all that the exercise asks."""
    passed, by_value = [True] * len(cases), []
    for index, (case, answer) in enumerate(zip(cases, answers, strict=True)):
        differs = answer != case.answer
        if differs and side_fault(exercise, case, answer):
            passed[index] = False
        elif (differs or comparison) and not answer.raised:
            by_value.append(index)
    if comparison:
        verdicts = [comparison(cases[index], answers[index]) is None for index in by_value]
    elif exercise.rules.compared:
        got, want = [answers[i].value for i in by_value], [cases[i].answer.value for i in by_value]
        verdicts = agree(got, want, exercise.rules)
    else:
        return passed
    for index, verdict in zip(by_value, verdicts, strict=True):
        passed[index] = verdict
    return passed


def side_fault(exercise: Exercise, case: Case, answer: Answer) -> str | None:
    """What is wrong apart from the returned value: "raised", "printed", or a parameter's name."""
    rules, wanted = exercise.rules, case.answer
    if wanted.raised:
        kind = next(kind for kind in wanted.raised.kinds if kind in rules.raises)
        return None if answer.raised and kind in answer.raised.kinds else "raised"
    if answer.raised:
        return "raised"
    if rules.prints and _lines(answer.printed) != _lines(wanted.printed):
        return "printed"
    if not answer.changed and not wanted.changed:
        return None
    for position, name in enumerate(exercise.signature.parameters):
        if name in rules.must_change:
            unchanged = case.arguments[position]
            got, want = (each.changed.get(position, unchanged) for each in (answer, wanted))
            if not all(agree([got], [want], rules)):
                return name
        elif position in answer.changed and name not in rules.may_change:
            return name
    return None


def _lines(printed: str) -> list[str]:
    return [line.rstrip() for line in printed.rstrip().splitlines()]
