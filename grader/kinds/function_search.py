"""Where the function that the names suggest is missing or wrong, tries the student's others."""

from collections import Counter
from collections.abc import Callable

from grader.assignment.key import Exercise, name_checksum
from grader.diagnosis.failing_input import WRONG_FORM, sort_of_failure
from grader.judge import credit
from grader.judge.author_checks import Blocked
from grader.judge.cases import case_runner, examine_public
from grader.judge.evidence import Evidence, Selection
from grader.judge.examination import Examination
from grader.judge.mistake_matching import GENERIC_MISTAKES
from grader.kinds.function_programs import FunctionPrograms
from grader.remote.session import Session
from grader.result import Verdict
from grader.submission.alternatives import Alternative
from grader.submission.program import Program

# With fewer cases that a constant answer fails, some function may pass them by chance.
MIN_TELLING_CASES = 10

Select = Callable[[Exercise, Program, Session], Selection | Verdict]


def better_attempt(
    examination: Examination, exercise: Exercise, first: Verdict, select: Select
) -> Evidence | None:
    """The first other function that passes the public cases; or else the wrong attempt that earns
    most, if that is more than the first choice does. It is taken for the exercise from then on."""
    programs, best = FunctionPrograms.of(examination), None
    to_beat = -1 if first.status == "blank" else first.score
    for alternative in programs.alternatives(exercise):
        if not (alternative.is_first_choice or _may_be_tried(examination, exercise, alternative)):
            continue
        loaded = programs.load_with(exercise, alternative.candidate)
        selection = select(exercise, *loaded)
        if isinstance(selection, Verdict):
            continue
        evidence = _attempt(examination, exercise, alternative, selection)
        if not evidence or not (evidence.passes_public or credit.score(evidence) > to_beat):
            selection.session.end_child()
            continue
        programs.take(exercise, alternative.candidate, loaded)
        best, to_beat = evidence, credit.score(evidence)
        if evidence.passes_public:
            break
    return best


def _may_be_tried(examination: Examination, exercise: Exercise, alternative: Alternative) -> bool:
    """A function of the solution's, such as a slow version that is handed out, has its own job."""
    if name_checksum(alternative.candidate.name) in examination.assignment.key.solution_names:
        return False
    answers = Counter(case.fingerprint for case in exercise.cases)
    telling = len(exercise.cases) - max(answers.values(), default=0)
    return exercise.rules.compared and telling >= MIN_TELLING_CASES


def _attempt(
    examination: Examination, exercise: Exercise, alternative: Alternative, selection: Selection
) -> Evidence | None:
    """None unless the function is right, or is plainly meant for this exercise."""
    helpers = set(selection.function.calls).intersection(exercise.builds_on)
    may_count_if_wrong = alternative.is_named_for_it or alternative.has_telling_parameters
    is_probe_enough = not may_count_if_wrong and all(map(examination.has_passed, helpers))
    if is_probe_enough and not case_runner(examination, exercise, selection).may_be_right():
        return None
    try:
        evidence = examine_public(examination, exercise, selection)
    except Blocked:
        return None
    is_meant = may_count_if_wrong and _behaves_as_attempt(evidence, alternative)
    return evidence if evidence.passes_public or is_meant else None


def _behaves_as_attempt(evidence: Evidence, alternative: Alternative) -> bool:
    """It makes one of this exercise's own mistakes; or its name and parameters suit the exercise,
    and its answers have no other form."""
    results = evidence.results
    if alternative.is_first_choice or set(evidence.mistake_ids).difference(GENERIC_MISTAKES):
        return True
    if results.passed_a_limit or not alternative.is_named_for_it:
        return False
    sorts = (sort_of_failure(evidence.exercise, results, at) for at in results.failing)
    return alternative.candidate.match.is_by_name and WRONG_FORM not in sorts
