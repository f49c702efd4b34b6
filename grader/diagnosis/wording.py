"""Evidence in words. Nothing here runs code."""

from grader.assignment.key import Case
from grader.diagnosis import exception_hints
from grader.judge.author_checks import Complaint
from grader.judge.case_runner import CaseResults
from grader.judge.comparing import side_fault
from grader.judge.evidence import Evidence
from grader.judge.observations import Contrast, observation
from grader.remote.protocol import RETURN, Outcome, Raised
from grader.result import Verdict
from grader.submission.program import Place, Program
from grader.values import answer_text, decode_untrusted


def point_at(verdict: Verdict, place: Place) -> None:
    verdict.file, verdict.line, verdict.cell = place.file, place.line, place.cell
    verdict.code = place.code


def point_at_exception(verdict: Verdict, raised: Raised | None, program: Program) -> None:
    if raised and raised.line:
        point_at(verdict, program.place(raised.module, raised.line))


def complaint_text(complaint: Complaint) -> str:
    raised = complaint.raised
    return exception_hints.explain(raised).message if raised else complaint.message


def show_case(verdict: Verdict, evidence: Evidence, results: CaseResults, index: int) -> None:
    """One failing case, and the plain statement of what is wrong with it."""
    case, outcome = results.cases[index], results.outcomes[index]
    verdict.call = evidence.selection.show_case(results.target, case)
    verdict.line = verdict.cell = verdict.file = verdict.code = None
    point_at_exception(verdict, outcome.raised, evidence.selection.program)
    contrast = _contrast(evidence, case, outcome)
    verdict.message, verdict.expected, verdict.got = (
        contrast.message,
        contrast.expected,
        contrast.got,
    )


def _contrast(evidence: Evidence, case: Case, outcome: Outcome) -> Contrast:
    exercise, comparison = evidence.exercise, evidence.runner.comparison
    if wanted := case.outcome.raised:
        return _wrong_exception(wanted, outcome, exercise.rules.messages)
    if outcome.raised:
        is_shown = exercise.rules.compared and not comparison and RETURN in case.outcome.observed
        expected = _brief(case.outcome) if is_shown else None
        return Contrast(exception_hints.explain(outcome.raised).message, expected, _brief(outcome))
    name = side_fault(exercise, case, outcome) or RETURN
    if name == RETURN and comparison:
        return Contrast(comparison(case, outcome) or "", None, _brief(outcome))
    known = observation(name)
    assert known
    return known.contrast(name, exercise, case, outcome)


def _wrong_exception(wanted: Raised, outcome: Outcome, messages: bool) -> Contrast:
    kind, raised = wanted.kinds[0], outcome.raised
    if messages and raised and kind in raised.kinds:
        expected, got = (f"{kind}({answer_text(each.text)})" for each in (wanted, raised))
        return Contrast(f"Your {kind} has the wrong message.", expected, got)
    return Contrast(f"For this input your code should raise {kind}.", kind, _brief(outcome))


def _brief(outcome: Outcome) -> str:
    if outcome.raised:
        return "".join(outcome.raised.kinds[:1])[:60].replace("BadValue", "no usable value")
    return answer_text(decode_untrusted(outcome.value))
