"""Find the faulty line: try small edits of the code until one passes every case."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from grader.diagnosis.edits import Edit, edits
from grader.judge.case_runner import CaseResults, CaseRunner
from grader.remote.protocol import Statement
from grader.sandbox.child import Stopped
from grader.sandbox.limits import Budget

# Counts, not clocks, so that the same file always gets the same answer.
MAX_EDITS = 1200
MAX_HANGS = 3
MAX_SOURCE = 6000
_EDIT_SECONDS = 0.15


def passing_edits(
    runner: CaseRunner,
    results: CaseResults,
    statement: Statement,
    candidates: Iterable[Edit],
    max_hangs: int,
) -> Iterator[Edit]:
    """The edits of this statement after which the code passes every case."""
    # Nearly every edit fails at once on a case that shows the fault.
    telling = results.failing or range(len(results.cases))
    drawn = [index for index in telling if not results.cases[index].example] or telling
    stages = [[results.cases[drawn[len(drawn) // 2]]], results.cases[::10], results.cases]
    budgets = [_EDIT_SECONDS, 3 * _EDIT_SECONDS, runner.exercise.rules.seconds]
    for edit in candidates:
        try:
            if runner.session.execute(structs.replace(statement, source=edit.source), Budget(1)):
                continue
        except Stopped:
            continue
        for cases, seconds in zip(stages, budgets, strict=True):
            if not (edited := runner.run(results.target, cases, Budget(seconds))).right:
                break
        else:
            yield edit
        max_hangs -= edited.passed_a_limit
        if max_hangs < 0:
            break
    runner.session.end_child()


def find_line(
    runner: CaseRunner, results: CaseResults, definitions: Sequence[Statement]
) -> tuple[Statement, Edit] | None:
    room = MAX_EDITS
    for statement in definitions:
        if len(statement.source) <= MAX_SOURCE and room > 0:
            candidates = edits(statement.source)[:room]
            room -= len(candidates)
            for edit in passing_edits(runner, results, statement, candidates, MAX_HANGS):
                runner.session.end_child()
                return statement, edit
    return None
