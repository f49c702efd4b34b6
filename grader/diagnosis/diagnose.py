"""Say what is wrong with one exercise, where, and on which input. It may run more cases, and never
changes a score."""

import re
import zlib

from grader.diagnosis import exception_hints, relations
from grader.diagnosis.wording import complaint_text, point_at, show_case
from grader.judge import patterns
from grader.judge.comparing import side_fault
from grader.judge.evidence import Evidence, NamedMistake
from grader.judge.examination import Examination
from grader.judge.mistake_matching import MistakeMatcher
from grader.remote.protocol import Outcome, Raised
from grader.result import Verdict


class Diagnosis:
    """Fills in the words of one verdict."""

    def __init__(self, examination: Examination, evidence: Evidence, verdict: Verdict) -> None:
        self.examination, self.evidence, self.verdict = examination, evidence, verdict
        self.exercise, self.runner, self.results = (
            evidence.exercise,
            evidence.runner,
            evidence.results,
        )
        self.program, self.function = evidence.selection.program, evidence.selection.function

    def give(self) -> None:
        evidence, verdict = self.evidence, self.verdict
        if evidence.passes_public:
            verdict.advice = self._advice()
        elif self.results.stopped:
            self._stopped()
        elif self.results.right and evidence.broken_property:
            complaint, case = evidence.broken_property
            verdict.message = complaint_text(complaint)
            verdict.call = evidence.selection.show_case(self.results.target, case)
        elif problem := self.function.global_read or self.function.misfit:
            show_case(verdict, evidence, self.results, self.results.failing[0])
            verdict.message = problem.message
            point_at(verdict, problem.place)
        elif evidence.mistake:
            self._named(evidence.mistake)
        else:
            show_case(verdict, evidence, self.results, self.results.failing[0])
            verdict.behaviour = _checksum(b"".join(map(Outcome.fingerprint, self.results.outcomes)))
            if not self._blames_top_level() and not self._blames_known_exception():
                self._unnamed()

    def _advice(self) -> str | None:
        if not (advice := self.exercise.advice):
            return None
        passed = self.runner.run(self.results.target, list(advice.values())).passed
        return (
            " ".join(text for text, right in zip(advice, passed, strict=True) if not right) or None
        )

    def _stopped(self) -> None:
        self.verdict.message = f"Your code {self.results.stopped}"
        self.verdict.behaviour = _checksum(self.verdict.message.encode())
        if self.examination.explain:
            from grader.diagnosis.failing_input import find_stopping_case

            if case := find_stopping_case(self.runner, self.results):
                self.verdict.call = self.evidence.selection.show_case(self.results.target, case)

    def _named(self, mistake: NamedMistake) -> None:
        results = mistake.results
        answered = [index for index in results.failing if not results.outcomes[index].raised]
        show_case(self.verdict, self.evidence, results, (answered or results.failing)[0])
        self.verdict.message = mistake.explanation.message

    def _blames_top_level(self) -> bool:
        """Whether the function fails for want of a statement that itself failed."""
        outcomes = (self.results.outcomes[index] for index in self.results.failing)
        raised = next(filter(None, (outcome.raised for outcome in outcomes)), None)
        undefined = re.findall(r"name '(\w+)' is not defined", raised.text) if raised else []
        called = [self.program.functions.get(name) for name in self.function.calls]
        theirs = {index for each in called if each for index in each.needs}
        for index in self.function.needs:
            statement, fault = self.program.statements[index], self.runner.session.faults.get(index)
            if not fault:
                continue
            if index in theirs:  # they have passed, or are stood in for
                to_blame = not set(undefined).isdisjoint(re.findall(r"\w+", statement.source))
            else:  # a failed import can only show as an exception, never as a wrong value
                to_blame = bool(raised) or not statement.is_import
            if to_blame:
                point_at(self.verdict, self.program.place(statement.module, statement.line))
                cause = (
                    f"Your code {fault}" if isinstance(fault, str) else self._hint(fault).message
                )
                self.verdict.message = f"This line, which your function needs, fails. {cause}"
                return True
        return False

    def _blames_known_exception(self) -> bool:
        first = self.results.failing[0]
        raised = self.results.outcomes[first].raised
        is_unwanted = not self.results.cases[first].outcome.raised
        return bool(raised and is_unwanted and self._hint(raised).settled)

    def _unnamed(self) -> None:
        explain = self.examination.explain
        if explain and self.results.failing[0] and not self._repeats_alone():
            self._keeps_state()
        elif remark := self._remark():
            self.verdict.message = remark
        elif explain and not self.examination.assignment.is_kit:
            self._shrink()
        if explain and self.exercise.rules.compared:
            self._find_line()

    def _repeats_alone(self) -> bool:
        return self.results.passed_a_limit or self.runner.repeats_alone(self.results)

    def _keeps_state(self) -> None:
        before = self.results.cases[self.results.failing[0] - 1]
        earlier = self.evidence.selection.show_case(self.results.target, before)
        self.verdict.call = f"{earlier}\n{self.verdict.call}"
        self.verdict.message = (
            "Your function is right on a first call and wrong on a later one. It keeps "
            "something between calls: a global, or a list as a default argument?"
        )

    def _remark(self) -> str | None:
        """A pattern in wrong values that is no named mistake."""
        results, first = self.results, self.results.failing[0]
        if side_fault(self.exercise, results.cases[first], results.outcomes[first]):
            return None
        if results.passed_a_limit:
            return None
        matcher = MistakeMatcher(self.exercise, results, [])
        one_kind = patterns.one_kind_of_input(matcher.results, matcher.inputs)
        return one_kind.message if one_kind else relations.remark(matcher.against_reference)

    def _shrink(self) -> None:
        from grader.diagnosis.failing_input import shrink

        if smaller := shrink(self.examination, self.evidence):
            call = self.evidence.selection.show_case(smaller.target, smaller.cases[0])
            if len(call) < len(self.verdict.call or ""):
                show_case(self.verdict, self.evidence, smaller, 0)

    def _find_line(self) -> None:
        from grader.diagnosis.faulty_line import find_line

        definitions = [self.program.statements[index] for index in self.function.definitions]
        if found := find_line(self.runner, self.results, definitions):
            statement, edit = found
            place = self.program.place(statement.module, statement.line + edit.line - 1)
            point_at(self.verdict, place)
            where = f"line {place.line}" + (f" of cell {place.cell}" if place.cell else "")
            said = self.verdict.message.rstrip(". ")
            self.verdict.message = (
                f"{said}{'' if said.endswith('?') else '.'} Look at `{edit.text}` on {where}."
            )

    def _hint(self, raised: Raised) -> exception_hints.ExceptionHint:
        hint = exception_hints.explain(raised)
        if hint.flag:
            self.examination.flag(hint.flag)
        return hint


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"
