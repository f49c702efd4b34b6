"""Turn an author's examples and strategies into cases, with the reference's answers."""

import math
from typing import Any

import numpy as np
from msgspec import structs

from grader.assignment import drawing
from grader.assignment.draft import Cases, Example, Given, Place, call_by_name
from grader.assignment.key import Case
from grader.assignment.loading import AuthorError, blaming
from grader.assignment.reference import Reference, object_in
from grader.remote.protocol import Answer
from grader.values import decode


def make_cases(
    reference: Reference,
    name: str,
    declared: Cases,
    seed: int,
    data: bytes | None,
    fixed: dict[str, Any],
) -> list[Case]:
    """Simplest first, so that the first failure is small. `fixed` inputs override all others."""
    drawn = [
        case
        for number, given in enumerate(declared.givens)
        for case in drawn_cases(reference, name, with_fixed(given, fixed), seed + number)
    ]
    examples = [example_case(reference, name, each, data, fixed) for each in declared.examples]
    return sorted(examples + drawn, key=lambda case: complexity(case.arguments))


def with_fixed(given: Given, fixed: dict[str, Any]) -> Given:
    return structs.replace(given, sources=given.sources | fixed)


def example_case(
    reference: Reference, name: str, example: Example, data: bytes | None, fixed: dict[str, Any]
) -> Case:
    with blaming(example.place):
        inputs = example.inputs
        if callable(inputs):
            available = {each: reference.function(each) for each in reference.exercises}
            inputs = call_by_name(inputs, available | ({"data": decode(data)} if data else {}))
        inputs = dict(inputs) | fixed
        for parameter, dtype in reference.draft.exercises[name].arrays.items():
            if isinstance(inputs.get(parameter), list):
                inputs[parameter] = np.array(inputs[parameter], dtype)
        arguments = reference.arguments(name, inputs)
    answer = reference.answer(name, arguments)
    if reason := refusal(reference, name, answer, example.place):
        raise AuthorError(example.place, f"on this example, {reason}")
    return Case(arguments, answer, example=True)


def drawn_cases(reference: Reference, name: str, given: Given, seed: int) -> list[Case]:
    """Distinct cases, leaving out the inputs that the reference refuses."""
    cases: dict[tuple[bytes, ...], Case] = {}
    arrays = reference.draft.exercises[name].arrays
    reason: str | None = "`where` lets no input through. Loosen it."

    def keep(inputs: dict[str, Any]) -> bool:
        nonlocal reason
        for parameter, value in inputs.items():
            if isinstance(value, np.ndarray):
                arrays[parameter] = float if value.dtype.kind == "f" else None
        arguments = reference.arguments(name, inputs)
        if tuple(arguments) in cases:
            return False
        answer = reference.answer(name, arguments)
        if not (reason := refusal(reference, name, answer, given.place)):
            cases[tuple(arguments)] = Case(arguments, answer)
        return not reason

    with blaming(given.place):
        drawing.draw(given, seed, keep)
    if not cases:
        raise AuthorError(given.place, f"no usable case for {name} was drawn: {reason}")
    return list(cases.values())


def refusal(reference: Reference, name: str, answer: Answer, place: Place) -> str | None:
    """Why this is no answer to grade by. An outright fault of the author's is raised."""
    exercise = reference.exercises[name]
    rules = exercise.rules
    if raised := answer.raised:
        what = f"the reference raises {raised.kinds[0]} ({raised.text}) on line {raised.line}"
        if raised.kinds[0] in ("TooSlow", "BadValue"):
            fix = "Give it smaller inputs, or the exercise more `seconds`."
            raise AuthorError(place, f"the reference's {name} fails: {raised.text}. {fix}")
        if set(raised.kinds) & set(rules.raises):
            return None
        if raised.kinds[0] in ("NameError", "ModuleNotFoundError", "FileNotFoundError"):
            fix = "Define it, install it, or declare it with data_files()."
            raise AuthorError(
                (reference.path, raised.line) if raised.line else place, f"{raised.text}. {fix}"
            )
        return f"{what}. Change the input, or declare raises={raised.kinds[0]}."
    value = decode(answer.value, tables=True)
    if kind := object_in(answer.value):
        fix = "Write a function under `@….drive` that turns it into plain values."
        raise AuthorError(place, f"{name} returns a {kind}, which is not data. {fix}")
    for position in answer.changed:
        parameter = exercise.signature.parameters[position]
        if parameter not in rules.may_change + rules.must_change:
            fix = f'Declare may_change="{parameter}" or must_change="{parameter}".'
            raise AuthorError(place, f"the reference's {name} changes `{parameter}`. {fix}")
    if isinstance(value, float) and math.isnan(value):
        return "the reference returns NaN, which nothing can match. Change the input."
    return None


def complexity(arguments: list[bytes]) -> tuple[int, int]:
    """Fewer numbers first, then rounder ones, which have more zero bytes."""
    whole = b"".join(arguments)
    return len(whole), -whole.count(0)
