"""Reach the verdict on each function of one submission."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment.key import Case, Exercise, Suite
from grader.errors import GradeError
from grader.judge import stumbles
from grader.judge.authored import Authored, Interrupted
from grader.judge.compare import conform, view
from grader.judge.diagnosis import name_mistake
from grader.judge.feedback import Feedback, point_at
from grader.judge.forbidden import first_forbidden
from grader.judge.session import Session
from grader.judge.source_text import call_text
from grader.judge.trial import Attempt, Trial, ways_to_call
from grader.remote.protocol import Raised, StandIn, Target
from grader.result import Verdict, tidy
from grader.sandbox.child import Stopped
from grader.sandbox.limits import Budget
from grader.submission.program import Program, SourceProblem, StudentFunction

# All that a function can earn while a random case fails, so hard-coded answers do not pay.
EXAMPLES_SHARE = 0.25


class Standing(Struct):
    """Where one function stands, as later functions and checks need to know it."""

    verdict: Verdict
    # How to call it; None if it cannot be called or must not be, because it misbehaves.
    target: Target | None = None


class Marker:
    def __init__(
        self, session: Session, program: Program, authored: Authored, explain: bool
    ) -> None:
        self.session, self.program = session, program
        self.authored, self.explain = authored, explain
        self.assignment = session.assignment
        self.standings: dict[str, Standing] = {}
        self.flags: list[str] = []
        self._seeded = any("random" in statement.source for statement in program.statements)

    @property
    def verdicts(self) -> list[Verdict]:
        return [standing.verdict for standing in self.standings.values()]

    @property
    def passed(self) -> set[str]:
        return {verdict.name for verdict in self.verdicts if verdict.status == "passed"}

    def in_doubt(self) -> list[Exercise]:
        """Those that may have failed for want of a statement that was left out."""
        return [
            self.assignment.key.exercise(name)
            for name, function in self.program.functions.items()
            if self.standings[name].verdict.status == "failed"
            and not (function.syntax_error or function.misfit or function.global_read)
            and self.program.may_lack(name)
        ]

    def may_pass(self, exercise: Exercise) -> bool:
        """By a few cases, and with no verdict."""
        suite, targets = self._suite(exercise, self.program.functions[exercise.name])
        return self._trial(exercise, suite.cases, targets).may_be_right()

    def mark_all(self) -> None:
        for exercise in self.assignment.key.exercises:
            self._mark(exercise)

    def _mark(self, exercise: Exercise) -> None:
        verdict = Verdict(exercise.name, "failed", 0, exercise.rules.points)
        standing = Standing(verdict)
        function = self.program.functions.get(exercise.name)
        if not function:
            verdict.status, verdict.message = "blank", self.program.blank[exercise.name]
        elif fact := self._obstacle(exercise, function):
            verdict.message = fact.message
            verdict.mistakes = ["syntax-error"] * (fact is function.syntax_error)
            point_at(verdict, fact.place)
        else:
            try:
                self._examine(exercise, function, standing)
            except Interrupted as needed:
                verdict.status, verdict.message = "blocked", f"Needs {needed} first."
            except GradeError as error:
                verdict.status, verdict.message = "error", str(error)
            if verdict.status != "passed" and not verdict.mistakes:
                self.session.retire()  # there is no telling what it did to its interpreter
        self.standings[exercise.name] = standing

    def mark_hidden(self, exercise: Exercise) -> None:
        """In a child of its own, from which nothing but pass or fail is taken."""
        standing = self.standings[exercise.name]
        verdict, target = standing.verdict, standing.target
        if not exercise.hidden or verdict.status != "passed" or not target:
            return
        fixed = exercise.left_out(target)
        positions = dict(zip(exercise.positions(list(fixed)), fixed.values(), strict=True))
        cases = [
            c
            for c in exercise.hidden
            if all(c.arguments[at] == blob for at, blob in positions.items())
        ]
        self.session.retire()
        try:
            trial, attempt = self._try(exercise, cases, [target])
            right = attempt.right and not self.broken_property(trial, attempt)
        except Interrupted:
            right = False
        except GradeError:
            verdict.status, verdict.score = "error", 0
            verdict.message = (
                "The hidden checks could not run. The instructor should run `grade verify`."
            )
            return
        finally:
            self.session.retire()
        if not right:
            verdict.status, verdict.score = "failed", tidy(EXAMPLES_SHARE * verdict.max_score)
            verdict.message = "Your code passes the public checks, but not the hidden ones."
            verdict.advice, verdict.behaviour = None, "hidden"

    def _obstacle(self, exercise: Exercise, function: StudentFunction) -> SourceProblem | None:
        if function.syntax_error or not (function.orders or exercise.driver):
            return function.syntax_error or function.misfit
        return first_forbidden(exercise.rules.forbid, function, self.program)

    def _suite(self, exercise: Exercise, function: StudentFunction) -> tuple[Suite, list[Target]]:
        targets = ways_to_call(exercise, function, self._seeded)
        return exercise.suites[" ".join(sorted(exercise.left_out(targets[0])))], targets

    def _trial(self, exercise: Exercise, cases: Sequence[Case], targets: list[Target]) -> Trial:
        return Trial(self.session, exercise, cases, targets, self.authored.comparison(exercise))

    def _examine(self, exercise: Exercise, function: StudentFunction, standing: Standing) -> None:
        verdict, (suite, targets) = standing.verdict, self._suite(exercise, function)
        sources = self._own_sources(function)
        trial, attempt = self._try(exercise, suite.cases, targets)
        named = name_mistake(trial, attempt, suite, sources)
        repeats = attempt.right or bool(named) or trial.repeats_alone(attempt)
        if not repeats:
            # Another function may have tampered with the interpreter, which must not cost this one.
            trial = trial.afresh()
            attempt = trial.best()
            named = name_mistake(trial, attempt, suite, sources)
            repeats = attempt.right or trial.repeats_alone(attempt)
        standing.target = None if attempt.misbehaved else attempt.target
        if not attempt.right:
            self._check_packages(attempt)
            verdict.score = tidy(verdict.max_score * _partial_credit(attempt))
            feedback = Feedback(
                verdict, self.program, function, trial, self.authored, self.flags, self.explain
            )
            feedback.give(attempt, named, repeats)
        elif broken := self.broken_property(trial, attempt):
            verdict.message, case = broken
            verdict.call = call_text(exercise, attempt.target, case)
        else:
            verdict.status, verdict.score = "passed", verdict.max_score
            verdict.advice = self._advice(trial, attempt.target)

    def _try(
        self, exercise: Exercise, cases: Sequence[Case], targets: list[Target]
    ) -> tuple[Trial, Attempt]:
        """First as written. If that fails, with the reference in place of what failed earlier."""
        trial = self._trial(exercise, cases, targets)
        function = self.program.functions[exercise.name]
        failed = {
            name: self.standings[name]
            for name, called in function.calls.items()
            if name in self._before(exercise)
            and self.standings[name].verdict.status != "passed"
            and called != function.name
        }
        if not failed:
            return trial, trial.best()
        # A function that hangs has had its time. One that is blank may yet go uncalled.
        safe = all(
            each.target or name not in self.program.functions for name, each in failed.items()
        )
        if safe and trial.may_be_right() and (attempt := trial.best()).right:
            return trial, attempt
        if self.assignment.is_kit:
            raise Interrupted(" and ".join(failed))
        return self._with_stand_ins(trial, {name: function.calls[name] for name in failed})

    def _with_stand_ins(self, trial: Trial, calls: dict[str, str]) -> tuple[Trial, Attempt]:
        trial = trial.with_stand_ins([self._stand_in(*each) for each in calls.items()])
        attempt = trial.best()
        if attempt.stopped or not any(attempt.answers[at].raised for at in attempt.failing):
            return trial, attempt
        # The exception may be the stand-in's doing, which has only plain values to give.
        richer = trial.with_stand_ins([replace(each, own_classes=True) for each in trial.stand_ins])
        if sum((other := richer.best()).passed) > sum(attempt.passed):
            return richer, other
        # A class, or a function that takes objects, cannot be played from another process.
        if driven := [name for name in calls if self.assignment.key.exercise(name).driver]:
            raise Interrupted(" and ".join(driven))
        return trial, attempt

    def _own_sources(self, function: StudentFunction) -> list[str]:
        """The statements that it needs, less the other graded functions."""
        others = {at for each in self.program.functions.values() for at in each.definitions}
        own = [at for at in function.needs if at in function.definitions or at not in others]
        return [self.program.statements[at].source for at in own]

    def _before(self, exercise: Exercise) -> list[str]:
        names = [each.name for each in self.assignment.key.exercises]
        return names[: names.index(exercise.name)]

    def _stand_in(self, name: str, called: str) -> StandIn:
        exercise, own = self.assignment.key.exercise(name), self.standings[name].target
        function = self.program.functions.get(name)
        targets = ways_to_call(exercise, function, False) if function else []
        target = own or next(iter(targets), exercise.target(""))
        vectors = sorted(
            {at for names in exercise.rules.columns for at in exercise.positions(names)}
        )
        may_change = exercise.positions(exercise.rules.may_change)
        return StandIn(name, [called], target, vectors, may_change, imitate=bool(own))

    def _check_packages(self, attempt: Attempt) -> None:
        faults = [*self.session.faults.values(), *(answer.raised for answer in attempt.answers[:1])]
        for fault in faults:
            package = stumbles.missing_package(fault) if isinstance(fault, Raised) else None
            if package in self.assignment.key.requires and not self.session.can_import(package):
                raise GradeError(
                    f"`{package}` cannot be imported in the sandbox. "
                    "Install it with pip, beside the grader."
                )

    def broken_property(self, trial: Trial, attempt: Attempt) -> tuple[str, Case] | None:
        exercise = trial.exercise
        if not exercise.has_properties:
            return None
        budget = Budget(3 * exercise.rules.seconds)

        def call(name: str, arguments: list[bytes]) -> Any:
            other = self.standings.get(name)
            if name == exercise.name:
                answer = self.session.call(attempt.target, arguments, budget, trial.stand_ins)
            elif not self.assignment.is_kit:  # another function's fault must not cost this one
                answer = self.session.ask_reference(name, arguments, budget)
            elif other and other.target and other.verdict.status == "passed":
                answer = self.session.call(other.target, arguments, budget)
            else:
                raise Interrupted(name)
            if answer.raised:
                raise answer.raised.rebuild()
            return conform(view(answer.value), self.assignment.key.exercise(name).typical_answer)

        answerable = (case for case in attempt.cases if not case.answer.raised)
        for case in answerable:
            for test in self.authored.draft.exercises[exercise.name].properties:
                try:
                    complaint = self.authored.complaint(test, call, exercise.inputs_of(case))
                except Stopped as stop:
                    complaint = f"Your code {stop}"
                if complaint:
                    return complaint, case
        return None

    @staticmethod
    def _advice(trial: Trial, target: Target) -> str | None:
        advice = trial.exercise.advice
        if not advice:
            return None
        passed = trial.run(target, list(advice.values())).passed
        texts = [text for text, right in zip(advice, passed, strict=True) if not right]
        return " ".join(texts) or None


def _partial_credit(attempt: Attempt) -> float:
    """A share for the fixed examples that pass. It does not depend on the seed."""
    examples = [ok for ok, case in zip(attempt.passed, attempt.cases, strict=True) if case.example]
    if attempt.misbehaved or not examples:
        return 0
    return EXAMPLES_SHARE * sum(examples) / len(examples)
