"""More inputs than an assignment's own cases, to tell a surviving mutant from the reference."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hypothesis import strategies
from msgspec import structs

from grader.assignment import drawing
from grader.assignment.cases import complexity
from grader.assignment.draft import Given, call_by_name
from grader.assignment.inputs import Recipe
from grader.assignment.key import Case, Exercise
from grader.assignment.reference import Reference
from grader.assignment.variants import is_nonsense
from grader.authoring.inference import (
    CannotInfer,
    annotation,
    evaluate,
    scale_for,
    strategy,
    type_of,
)
from grader.authoring.template import Outline
from grader.judge.session import Session
from grader.sandbox.child import Budget, Stopped

# Arrays cost several times as much to draw as plain values.
ARRAY_CASES, PLAIN_CASES = 100, 300
BOUNDS = (8, 100)
# For the reference to answer one batch, so that any case of it fits a student's time limit.
BATCH_SECONDS, BATCH_BYTES = 0.5, 2_000_000


def wider_cases(reference: Reference, session: Session, exercise: Exercise) -> Iterator[list[Case]]:
    """Batches, the nearest to what the author wrote first."""
    draft = reference.draft.exercises[exercise.name]
    for given in draft.givens:
        larger = copy.copy(given)
        larger.stretch = 2
        yield _answered(reference, session, exercise, larger)
    for given in _inferred(reference, exercise):
        yield _answered(reference, session, exercise, given)


def _inferred(reference: Reference, exercise: Exercise) -> Iterator[Given]:
    """The author's sources, with those of plain Python values replaced by any of that type."""
    draft, parameters = reference.draft.exercises[exercise.name], exercise.signature.parameters
    rows = [case.inputs for case in exercise.suites[""].cases]
    seen = dict(zip(parameters, map(list, zip(*rows, strict=True)), strict=True))
    scale = scale_for(Outline(reference.sources["solution.py"], reference.path), exercise.name)
    function = draft.driver or reference.function(exercise.name)
    examples = [case for case in exercise.suites[""].cases if case.example]
    bases = draft.givens or [Given(exercise.inputs_of(case)) for case in examples[:3]]
    for bound in BOUNDS:
        for base in bases:
            wider = copy.copy(base)
            wider.sources = dict(base.sources)
            wider.conditions = base.conditions or [c for each in bases for c in each.conditions]
            for name, values in seen.items():
                # A recipe's list shares its length with other inputs.
                if isinstance(base.sources.get(name), Recipe) and hasattr(values[-1], "__len__"):
                    continue
                signed = scale.signed or any(isinstance(v, int) and v < 0 for v in values)
                sized = structs.replace(scale, bound=bound, signed=signed)
                for hint in (type_of(values), annotation(function, name)):
                    with suppress(CannotInfer):
                        wider.sources[name] = _like(values, evaluate(strategy(hint, sized)))
            if any(source is not base.sources.get(p) for p, source in wider.sources.items()):
                yield wider


def _like(values: list[Any], any_of_type: Any) -> Any:
    """Some inputs are valid only at the values seen, and some only when sorted."""
    long = [value for value in values if isinstance(value, list) and len(value) > 2]
    with suppress(TypeError, ValueError):
        if len(long) >= 5 and all(value == sorted(value) for value in long):
            any_of_type = any_of_type.map(lambda v: sorted(v) if isinstance(v, list) else v)
    return strategies.one_of(strategies.sampled_from(values), any_of_type)


def _answered(
    reference: Reference, session: Session, exercise: Exercise, given: Given
) -> list[Case]:
    """The reference answers in the sandbox, as these inputs may be far too large for it."""
    rules, cases = exercise.rules, []
    known = {tuple(case.arguments) for case in exercise.suites[""].cases}
    drawn: set[tuple[bytes, ...]] = set()

    def keep(inputs: dict[str, Any]) -> bool:
        try:
            if not all(call_by_name(condition, inputs) for condition in conditions):
                return False
        except Exception:  # it was written for the author's own inputs
            return False
        drawn.add(tuple(reference.arguments(exercise.name, inputs)))
        return True

    conditions, given.conditions = given.conditions, []
    has_arrays = any(isinstance(source, Recipe) for source in given.sources.values())
    drawing.draw(
        given.cases(min(3 * given.count, ARRAY_CASES if has_arrays else PLAIN_CASES)), 1, keep
    )
    changeable = set(exercise.positions(rules.may_change + rules.must_change))
    budget, room = Budget(BATCH_SECONDS), BATCH_BYTES
    with suppress(Stopped):
        for arguments in sorted(map(list, drawn - known), key=lambda a: (complexity(a), a)):
            answer = session.ask_reference(exercise.name, arguments, budget)
            if (room := room - len(answer.value) - len(answer.printed)) < 0:
                break
            if answer.raised:
                usable = bool(set(answer.raised.kinds) & set(rules.raises))
            else:
                usable = not is_nonsense(answer.value) and changeable >= answer.changed.keys()
            if usable:
                cases.append(Case(arguments, answer))
    return cases
