"""One mistake costs once: the reference stands in for a wrong exercise that another one calls."""

from msgspec import structs

from grader.assignment.key import Exercise
from grader.judge.author_checks import Blocked
from grader.judge.case_runner import CaseResults, CaseRunner
from grader.judge.evidence import Selection
from grader.judge.examination import Examination
from grader.remote.protocol import Ask, Outcome, StandIn
from grader.remote.session import StandIns
from grader.sandbox.limits import Budget


def run_cases(
    examination: Examination, selection: Selection, runner: CaseRunner
) -> tuple[CaseRunner, CaseResults]:
    """First as written. If that fails, with the reference in place of what has failed."""
    function = selection.function
    wrong = {
        name: called
        for name, called in function.calls.items()
        if name in runner.exercise.builds_on
        and not examination.has_passed(name)
        and called != function.name
    }
    if not wrong:
        return runner, runner.best()
    # Do not call a helper again that timed out. A blank helper is harmless if nothing calls it.
    written = selection.program.functions
    is_safe = all(examination.runnable(name) or name not in written for name in wrong)
    if is_safe and runner.may_be_right() and (results := runner.best()).right:
        return runner, results
    if examination.assignment.is_kit:
        raise Blocked(" and ".join(wrong))
    return _with_stand_ins(examination, runner, wrong)


def _with_stand_ins(
    examination: Examination, runner: CaseRunner, wrong: dict[str, str]
) -> tuple[CaseRunner, CaseResults]:
    def answer(question: Ask, budget: Budget) -> Outcome:
        return examination.reference.ask(question.function, question.arguments, budget)

    key = examination.assignment.key
    requests = [_request(examination, key.exercise(name), called) for name, called in wrong.items()]
    runner = runner.with_stand_ins(StandIns(requests, answer))
    results = runner.best()
    if results.stopped or not any(results.outcomes[at].raised for at in results.failing):
        return runner, results
    # The exception may be the stand-in's doing, which has only plain values to give.
    requests = [structs.replace(each, own_classes=True) for each in requests]
    richer = runner.with_stand_ins(StandIns(requests, answer))
    if sum((other := richer.best()).passed) > sum(results.passed):
        return richer, other
    # A class, or a function that takes objects, cannot be played from another process.
    if driven := [name for name in wrong if key.exercise(name).driver]:
        raise Blocked(" and ".join(driven))
    return runner, results


def _request(examination: Examination, exercise: Exercise, called: str) -> StandIn:
    own = examination.evidence.get(exercise.name)
    target = own.results.target if own else exercise.target("")
    vectors = sorted({at for names in exercise.rules.columns for at in exercise.positions(names)})
    may_change = exercise.positions(exercise.rules.may_change)
    imitate = bool(examination.runnable(exercise.name))
    return StandIn(exercise.name, [called], target, vectors, may_change, imitate)
