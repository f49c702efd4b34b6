"""Put a failure into words: what the mistake is, where, and an input that shows it."""

import re
import zlib

import numpy as np
from msgspec import Struct

from grader.assignment.key import Case
from grader.judge import stumbles
from grader.judge.authored import Authored
from grader.judge.compare import as_numbers, mismatch, view
from grader.judge.diagnosis import Diagnosis, Named
from grader.judge.source_text import answer_text, call_text, literal
from grader.judge.trial import Attempt, Trial, side_fault
from grader.remote.protocol import Answer, Raised
from grader.result import Verdict
from grader.submission.program import Place, Program, StudentFunction


def point_at(verdict: Verdict, place: Place) -> None:
    verdict.file, verdict.line, verdict.cell = place.file, place.line, place.cell
    verdict.code = place.code


class Feedback(Struct):
    """Fills in the verdict of one failed function."""

    verdict: Verdict
    program: Program
    function: StudentFunction
    trial: Trial
    authored: Authored
    flags: list[str]
    explain: bool

    def give(self, attempt: Attempt, named: Named | None, repeats: bool) -> None:
        """`repeats` says that the first failure shows in a call on its own, too."""
        if attempt.stopped:
            self._stopped(attempt)
        elif fact := self.function.global_read or self.function.misfit:
            self._show(attempt, attempt.failing[0])
            self.verdict.message = fact.message
            self.verdict.mistakes = ["uses-global"] * (fact is self.function.global_read)
            point_at(self.verdict, fact.place)
        elif named:
            attempt, explanation = named
            answered = [index for index in attempt.failing if not attempt.answers[index].raised]
            self._show(attempt, (answered or attempt.failing)[0])
            self.verdict.mistakes, self.verdict.message = explanation.ids, explanation.message
        else:
            self._show(attempt, attempt.failing[0])
            self.verdict.behaviour = self._behaviour(attempt)
            if not self._blames_top_level(attempt) and not self._blames_stumble(attempt):
                self._unnamed(attempt, repeats)

    def _stopped(self, attempt: Attempt) -> None:
        self.verdict.message = f"Your code {attempt.stopped}"
        self.verdict.behaviour = f"{zlib.crc32(self.verdict.message.encode()):08x}"
        if self.explain:
            from grader.judge.search import find_stopping_case

            if case := find_stopping_case(self.trial, attempt):
                self.verdict.call = call_text(self.trial.exercise, attempt.target, case)

    def _blames_top_level(self, attempt: Attempt) -> bool:
        """Whether the function fails for want of a statement that itself failed."""
        raised = next(filter(None, (attempt.answers[i].raised for i in attempt.failing)), None)
        undefined = re.findall(r"name '(\w+)' is not defined", raised.text) if raised else []
        called = [self.program.functions.get(name) for name in self.function.calls]
        theirs = {index for each in called if each for index in each.needs}
        for index in self.function.needs:
            statement, fault = self.program.statements[index], self.trial.session.faults.get(index)
            if not fault:
                continue
            if index in theirs:  # they have passed, or are stood in for
                to_blame = not set(undefined).isdisjoint(re.findall(r"\w+", statement.source))
            else:  # a failed import can only show as an exception, never as a wrong value
                to_blame = bool(raised) or not statement.is_import
            if to_blame:
                point_at(self.verdict, self.program.place(statement.module, statement.line))
                cause = (
                    f"Your code {fault}" if isinstance(fault, str) else self._word(fault).message
                )
                self.verdict.message = f"This line, which your function needs, fails. {cause}"
                return True
        return False

    def _blames_stumble(self, attempt: Attempt) -> bool:
        first = attempt.failing[0]
        raised = attempt.answers[first].raised
        return bool(
            raised and not attempt.cases[first].answer.raised and self._word(raised).settled
        )

    def _unnamed(self, attempt: Attempt, repeats: bool) -> None:
        verdict, exercise, first = self.verdict, self.trial.exercise, attempt.failing[0]
        is_value = not side_fault(exercise, attempt.cases[first], attempt.answers[first])
        if first and not repeats:
            earlier = call_text(exercise, attempt.target, attempt.cases[first - 1])
            verdict.call = f"{earlier}\n{verdict.call}"
            verdict.message = (
                "Your function is right on a first call and wrong on a later one. It keeps "
                "something between calls: a global, or a list as a default argument?"
            )
        elif is_value and (remark := Diagnosis(exercise, attempt, []).remark()):
            verdict.message = remark
        elif self.explain and not self.authored.assignment.is_kit:
            self._shrink(attempt)
        if self.explain and exercise.rules.compared:
            self._find_line(attempt)

    def _shrink(self, attempt: Attempt) -> None:
        from grader.judge.search import shrink

        if smaller := shrink(self.trial, attempt, self.authored):
            call = call_text(self.trial.exercise, smaller.target, smaller.cases[0])
            if len(call) < len(self.verdict.call or ""):
                self._show(smaller, 0)

    def _find_line(self, attempt: Attempt) -> None:
        from grader.judge.search import find_line

        definitions = [self.program.statements[index] for index in self.function.definitions]
        if found := find_line(self.trial, attempt, definitions):
            statement, edit = found
            place = self.program.place(statement.module, statement.line + edit.line - 1)
            point_at(self.verdict, place)
            where = f"line {place.line}" + (f" of cell {place.cell}" if place.cell else "")
            said = self.verdict.message.rstrip(". ")
            self.verdict.message = (
                f"{said}{'' if said.endswith('?') else '.'} Look at `{edit.text}` on {where}."
            )

    def _word(self, raised: Raised) -> stumbles.Stumble:
        stumble = stumbles.explain(raised)
        if stumble.flag and stumble.flag not in self.flags:
            self.flags.append(stumble.flag)
        return stumble

    def _show(self, attempt: Attempt, index: int) -> None:
        """One failing case, and the plain statement of what is wrong with it."""
        verdict, case, answer = self.verdict, attempt.cases[index], attempt.answers[index]
        verdict.call = call_text(self.trial.exercise, attempt.target, case)
        verdict.line = verdict.cell = verdict.file = verdict.code = None
        if answer.raised and answer.raised.line:
            point_at(verdict, self.program.place(answer.raised.module, answer.raised.line))
        verdict.message, verdict.expected, verdict.got = self._contrast(case, answer)

    def _contrast(self, case: Case, answer: Answer) -> tuple[str, str | None, str]:
        exercise, wanted = self.trial.exercise, case.answer
        fault = side_fault(exercise, case, answer)
        expected, got = _outcome(wanted), _outcome(answer)
        if wanted.raised:
            return f"For this input your code should raise {wanted.raised.kinds[0]}.", expected, got
        judged_by_value = exercise.rules.compared and not self.trial.comparison
        if answer.raised:
            return (
                stumbles.explain(answer.raised).message,
                expected if judged_by_value else None,
                got,
            )
        if fault == "printed":
            return (
                "Your code prints the wrong text.",
                answer_text(wanted.printed),
                answer_text(answer.printed),
            )
        if fault:
            at = exercise.signature.parameters.index(fault)
            states = [view(each.changed.get(at, case.arguments[at])) for each in (wanted, answer)]
            expected, got = (f"{fault} = {answer_text(state)} afterwards" for state in states)
            return f"The argument `{fault}` is not left as it should be.", expected, got
        if self.trial.comparison:
            return self.trial.comparison(case, answer) or "", None, got
        problem = mismatch(view(answer.value), view(wanted.value), exercise.rules)
        if expected == got:  # they differ past the digits that are shown
            expected, got = (literal(view(each.value))[:1000] for each in (wanted, answer))
        return f"Your answer {problem}.", expected, got

    @staticmethod
    def _behaviour(attempt: Attempt) -> str:
        """The same for two functions that give the same answers, in whatever form."""
        digest = 0
        for answer, value in zip(attempt.answers, attempt.values, strict=True):
            numbers = None if answer.raised else as_numbers(value)
            if numbers is None or numbers.dtype.kind == "c":
                text = "".join(answer.raised.kinds[:1]).encode() if answer.raised else answer.value
            else:
                with np.errstate(all="ignore"):
                    text = (numbers.astype(float).round(9) + 0.0).astype(np.float32).tobytes()
            digest = zlib.crc32(text, digest)
        return f"{digest:08x}"


def _outcome(answer: Answer) -> str:
    if answer.raised:
        return "".join(answer.raised.kinds[:1])[:60].replace("BadValue", "no usable value")
    return answer_text(view(answer.value))
