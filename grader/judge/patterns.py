"""What the pattern of passes and failures shows, whatever the values."""

import ast
from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.assignment.key import Exercise
from grader.judge.compare import view
from grader.judge.named import Explanation
from grader.judge.trial import Attempt
from grader.remote.protocol import Answer

_NOTHING = Answer().value
# A dimension this large comes from a data set, not from the small random cases.
_LARGE = 10


def nothing_returned(exercise: Exercise, attempt: Attempt) -> Explanation | None:
    wanted = [
        answer
        for answer, case in zip(attempt.answers, attempt.cases, strict=True)
        if not answer.raised and not case.answer.raised and case.answer.value != _NOTHING
    ]
    empty = sum(answer.value == _NOTHING for answer in wanted)
    if not empty:
        return None
    if empty < len(wanted):
        return Explanation(
            ["no-return"], "For some inputs you return nothing. Does every path end in `return`?"
        )
    message = "Your function returns nothing. End it with `return`: printing is not returning."
    return Explanation(["no-return"], message)


def changed_input(exercise: Exercise, attempt: Attempt) -> Explanation | None:
    allowed = exercise.rules.may_change + exercise.rules.must_change
    for position, name in enumerate(exercise.signature.parameters):
        if name not in allowed and any(position in answer.changed for answer in attempt.answers):
            message = f"Your function changes its argument `{name}`, which the caller still needs."
            return Explanation(["mutates-input"], f"{message} Work on a copy; `a = b` makes none.")
    return None


def one_kind_of_input(attempt: Attempt, inputs: Sequence[list[Any]]) -> Explanation | None:
    """For a parameter that is now a number and now an array: one of the two never works."""
    for position in range(len(inputs[0])):
        numbers = [i for i, each in enumerate(inputs) if isinstance(each[position], int | float)]
        vectors = [
            i
            for i, each in enumerate(inputs)
            if getattr(each[position], "ndim", 0) == 1 and len(each[position]) > 1
        ]
        if not numbers or not vectors:
            continue
        for broken, working, name, message in (
            (vectors, numbers, "scalar-only", "works on one number, but not on a whole array"),
            (numbers, vectors, "array-only", "works on an array, but not on a plain number"),
        ):
            raises = all(attempt.answers[i].raised for i in broken)
            if raises and not any(attempt.answers[i].raised for i in working):
                return Explanation([name], f"Your function {message}. numpy's functions take both.")
            if all(attempt.passed[i] for i in working) and not any(
                attempt.passed[i] for i in broken
            ):
                return Explanation([], f"Your function {message}.")  # wrong values have many causes
    return None


def plain_code(sources: Sequence[str]) -> str:
    """Only the code, written in one way."""
    tree = ast.parse("\n".join(sources))
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = ""
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return ast.unparse(tree)


def written_size(
    attempt: Attempt, inputs: Sequence[list[Any]], sources: Sequence[str]
) -> tuple[int, list[int]] | None:
    """A size of the data set that is written in the code, and the cases of the data set."""
    written = {
        node.value
        for source in sources
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float)
    }
    if not any(number >= _LARGE - 1 for number in written):
        return None
    cases: dict[int, list[int]] = {}
    for index, (each, case) in enumerate(zip(inputs, attempt.cases, strict=True)):
        arrays = [v for v in (*each, view(case.answer.value)) if isinstance(v, np.ndarray)]
        for size in {size for array in arrays for size in array.shape if size >= _LARGE}:
            cases.setdefault(size, []).append(index)
    found = (size for size in sorted(cases) if written & {size - 1, size, 2 * size})
    return next(((size, cases[max(cases)]) for size in found), None)
