"""Say what is wrong with a whole script, by the conversation of one failing case."""

import zlib

from grader.diagnosis import exception_hints
from grader.diagnosis.wording import point_at, point_at_exception, show_case
from grader.judge.case_runner import CaseResults
from grader.judge.comparing import side_fault
from grader.judge.evidence import Evidence
from grader.judge.examination import Examination
from grader.judge.script_runs import RunComparison, script_run
from grader.remote.conversation import typed_lines
from grader.remote.protocol import CONVERSATION, FIGURE, Outcome, Raised
from grader.result import Verdict

_BY_KIND = {
    "PrintedTooMuch": "Your program prints far too much. Is there an endless loop?",
    "BadValue": "Your program writes far too much to its files.",
}


def diagnose_script(examination: Examination, evidence: Evidence, verdict: Verdict) -> None:
    """For a script that ran, and failed some case."""
    results = evidence.mistake.results if evidence.mistake else evidence.results
    shown = _clearest_failure(evidence, results)
    _show(evidence, results, shown, verdict)
    if evidence.mistake:
        verdict.message = evidence.mistake.explanation.message
        return
    fingerprints = b"".join(map(Outcome.fingerprint, results.outcomes))
    verdict.behaviour = f"{zlib.crc32(fingerprints):08x}"
    raised = results.outcomes[shown].raised
    if raised and (flag := exception_hints.explain(raised).flag):
        examination.flag(flag)
    if examination.explain and not examination.assignment.is_kit and not results.passed_a_limit:
        _show_smaller(examination, evidence, shown, verdict)


def _show_smaller(
    examination: Examination, evidence: Evidence, shown: int, verdict: Verdict
) -> None:
    """A case that types one line cannot be much clearer, and Hypothesis is slow to import."""
    stdin, _, files = evidence.results.cases[shown].inputs
    is_small = len(typed_lines(stdin)) <= 1 and not files and len(verdict.call or "") < 80
    if is_small or FIGURE in evidence.exercise.rules.observe:
        return
    from grader.diagnosis.failing_input import shrink

    if smaller := shrink(examination, evidence, shown):
        call = evidence.selection.show_case(smaller.target, smaller.cases[0])
        if len(call) < len(verdict.call or "") and (smaller.cases[0].inputs[0] or not stdin):
            _show(evidence, smaller, 0, verdict)


def _clearest_failure(evidence: Evidence, results: CaseResults) -> int:
    """The smallest in which something is typed, if any is. A named mistake is no crash."""
    failing = results.failing
    if evidence.mistake:
        failing = [at for at in failing if not results.outcomes[at].raised] or failing
    if results.passed_a_limit:  # the cases after the one that passed it were not run
        return failing[0]
    return next((at for at in failing if results.cases[at].inputs[0] != []), failing[0])


def _show(evidence: Evidence, results: CaseResults, index: int, verdict: Verdict) -> None:
    exercise, case, outcome = evidence.exercise, results.cases[index], results.outcomes[index]
    comparison = RunComparison(exercise, case, run := script_run(outcome))
    difference = comparison.difference()
    if not difference or side_fault(exercise, case, outcome) != CONVERSATION:
        show_case(verdict, evidence, results, index)  # a figure, or the author's own comparison
        if not side_fault(exercise, case, outcome):
            verdict.expected, verdict.got = None, comparison.screens()[1]
        return
    program = evidence.selection.program
    verdict.line = verdict.cell = verdict.file = verdict.code = None
    verdict.call = evidence.selection.show_case(results.target, case)
    verdict.message, verdict.marked_lines = difference.message, difference.marked
    verdict.expected, verdict.got = difference.expected, difference.got
    if comparison.crashed and run.raised:
        verdict.message = _crash(run.raised)
        point_at_exception(verdict, run.raised, program)
    elif difference.line and len(program.statements) == 1:
        point_at(verdict, program.place(program.main, difference.line))


def _crash(raised: Raised) -> str:
    own = next((_BY_KIND[kind] for kind in raised.kinds if kind in _BY_KIND), None)
    return own or exception_hints.explain(raised).message
