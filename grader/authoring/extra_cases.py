"""More inputs than an assignment's own cases, to tell a surviving mutant from the reference."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, product
from typing import Any

from hypothesis import strategies
from msgspec import structs

from grader.assignment import case_generation
from grader.assignment.draft import Given, call_by_name
from grader.assignment.key import Case, Exercise
from grader.assignment.loading import AuthorError, annotated_function
from grader.assignment.recipes import Recipe
from grader.authoring.inference import (
    CannotInfer,
    annotation,
    evaluate,
    scale_for,
    strategy,
    type_of,
)
from grader.authoring.template import Outline
from grader.keys.cases import complexity, refusal
from grader.keys.solution import Solution
from grader.sandbox.child import Stopped
from grader.sandbox.limits import Budget
from grader.values import is_finite

# Arrays cost several times as much to draw as plain values.
ARRAY_CASES, PLAIN_CASES = 100, 300
BOUNDS = (8, 100)
# For the reference to answer one batch, so that any case of it fits a student's time limit.
BATCH_SECONDS, BATCH_BYTES = 0.5, 2_000_000


def extra_cases(solution: Solution, exercise: Exercise) -> Iterator[list[Case]]:
    """Batches, the nearest to what the author wrote first."""
    givens = list(filter(_varies, solution.draft.exercises[exercise.name].givens))
    larger = (structs.replace(given, stretch=2) for given in givens)
    for given in chain(larger, _inferred(solution, exercise, givens)):
        yield _answered(solution, exercise, given)


def _varies(given: Given) -> bool:
    kinds = (Recipe, strategies.SearchStrategy)
    return any(isinstance(source, kinds) for source in given.sources.values())


def _inferred(solution: Solution, exercise: Exercise, givens: list[Given]) -> Iterator[Given]:
    """The author's sources, with those of plain Python values replaced by any of that type."""
    draft, parameters = solution.draft.exercises[exercise.name], exercise.signature.parameters
    rows = [case.inputs for case in exercise.cases]
    seen = dict(zip(parameters, map(list, zip(*rows, strict=True)), strict=True))
    source = solution.assignment.sources["solution.py"]
    scale = scale_for(Outline(source, solution.path), exercise.name)
    function = draft.driver or annotated_function(solution.draft.folder, source, exercise.name)
    examples = [case for case in exercise.cases if case.example]
    bases = givens or draft.givens or [Given(exercise.inputs_of(case)) for case in examples[:3]]
    for bound, base in product(BOUNDS, bases):
        wider = {}
        for name, values in seen.items():
            # A recipe's list shares its length with other inputs.
            if isinstance(base.sources.get(name), Recipe) and hasattr(values[-1], "__len__"):
                continue
            signed = scale.signed or any(isinstance(v, int) and v < 0 for v in values)
            sized = structs.replace(scale, bound=bound, signed=signed)
            for hint in (type_of(values), annotation(function, name)):
                with suppress(CannotInfer):
                    wider[name] = _like(values, evaluate(strategy(hint, sized)))
        if wider:
            conditions = base.conditions or [c for each in bases for c in each.conditions]
            yield structs.replace(base, sources=base.sources | wider, conditions=conditions)


def _like(values: list[Any], any_of_type: Any) -> Any:
    """Some inputs are valid only at the values seen, and some only when sorted."""
    long = [value for value in values if isinstance(value, list) and len(value) > 2]
    with suppress(TypeError, ValueError):
        if len(long) >= 5 and all(value == sorted(value) for value in long):
            any_of_type = any_of_type.map(lambda v: sorted(v) if isinstance(v, list) else v)
    return strategies.one_of(strategies.sampled_from(values), any_of_type)


def _answered(solution: Solution, exercise: Exercise, given: Given) -> list[Case]:
    """These inputs may be far too large for the reference, so it has little time for them."""
    known = {tuple(case.arguments) for case in exercise.cases}

    def allowed(inputs: dict[str, Any]) -> bool:
        try:
            return all(call_by_name(condition, inputs) for condition in given.conditions)
        except Exception:  # it was written for the author's own inputs
            return False

    has_arrays = any(isinstance(source, Recipe) for source in given.sources.values())
    count = min(3 * given.count, ARRAY_CASES if has_arrays else PLAIN_CASES)
    rows = case_generation.draw(structs.replace(given, conditions=[], count=count), 1, allowed)
    drawn = {tuple(exercise.arguments(inputs)) for inputs in rows}
    cases, budget, room = [], Budget(BATCH_SECONDS), BATCH_BYTES
    with suppress(Stopped):
        for arguments in sorted(map(list, drawn - known), key=lambda a: (complexity(a), a)):
            case = Case(arguments, solution.reference.call(exercise, arguments, budget))
            if (room := room - case.outcome.size) < 0:
                break
            with suppress(AuthorError):  # it would be refused as an example
                refused = refusal(solution, exercise, case, given.place)
                if not refused and is_finite(case.outcome.value):
                    cases.append(case)
    return cases
