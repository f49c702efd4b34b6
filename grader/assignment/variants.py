"""Wrong versions of the reference, from mistakes.py, and their answers for the key."""

import ast
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations
from types import FunctionType
from typing import Any

import numpy as np
from msgspec import Struct

from grader.assignment.draft import Function, parameters_of
from grader.assignment.key import MIN_CASES, Case, Mistake
from grader.assignment.loading import AuthorError, blaming
from grader.assignment.reference import Reference, free_names
from grader.values import decode

# Two mistakes at once make hundreds of versions, so those answer only a spread of the cases.
PAIR_CASES = 12
LARGE_ANSWER = 3000


class Variant(Struct):
    ids: list[str]
    # Gives the wrong function for a value of the free constant k.
    make: Callable[[float], Function]
    has_constant: bool
    edit: dict[str, str] = {}
    source: str | None = None


def single_variants(reference: Reference, name: str) -> list[Variant]:
    text, variants = _text_of(reference, name), []
    for mistake in reference.draft.mistakes:
        for way in mistake.variants if name in mistake.functions else []:
            if callable(way):
                variants.append(_from_function(reference, name, mistake.id, way))
            elif wrong := _edited(text, way):
                with blaming(mistake.place):
                    variants.append(_from_text(reference, name, [mistake.id], wrong, way))
    return variants


def check_mistakes(reference: Reference) -> None:
    for mistake in reference.draft.mistakes:
        if not (mistake.id and mistake.hint and mistake.variants):
            message = "a mistake needs an id, a hint and an edit, or a function with a docstring."
            raise AuthorError(mistake.place, message)
        texts = [_text_of(reference, name) for name in mistake.functions]
        for way in mistake.variants:
            if not callable(way) and not any(_edited(text, way) for text in texts):
                where = " or ".join(mistake.functions)
                message = f"{list(way)} is not in {where}. Copy the text from solution.py."
                raise AuthorError(mistake.place, message)


def record_mistakes(reference: Reference, name: str, cases: list[Case]) -> list[Mistake]:
    singles = single_variants(reference, name)
    # A data set's worth of answers for each mistake would be most of the key, and add nothing.
    small = [index for index, case in enumerate(cases) if len(case.answer.value) <= LARGE_ANSWER]
    everywhere = small if 2 * len(small) > len(cases) else list(range(len(cases)))
    # The larger half shows two mistakes best.
    drawn = [index for index in everywhere if not cases[index].example] or everywhere
    spread = drawn[:: -max(1, len(drawn) // (2 * PAIR_CASES))][:PAIR_CASES]
    recorded = [_record(reference, name, single, cases, everywhere) for single in singles]
    recorded += [
        _record(reference, name, pair, cases, spread) for pair in _pairs(reference, name, singles)
    ]
    return [mistake for mistake in recorded if len(mistake.cases) >= min(MIN_CASES, len(cases))]


def _record(
    reference: Reference, name: str, variant: Variant, cases: list[Case], indexes: list[int]
) -> Mistake:
    mistake = Mistake(variant.ids, [], [])
    functions = [variant.make(k) for k in ([1, 2] if variant.has_constant else [1])]
    for index in indexes:
        arguments = cases[index].arguments
        answers = [reference.answer(name, arguments, function) for function in functions]
        if answers[0].raised and "TooSlow" in answers[0].raised.kinds:
            break
        # Where a mistake ends in NaN or an exception depends on how it is written.
        if not any(answer.raised or is_nonsense(answer.value) for answer in answers):
            mistake.cases.append(index)
            mistake.answers.append(answers[0])
            mistake.doubled += answers[1:]
    return mistake


def is_nonsense(blob: bytes) -> bool:
    """Whether a value is, or is a tuple that holds, a number or an array that is not finite."""
    value = decode(blob, tables=True)
    parts = value if isinstance(value, tuple) else [value]
    floating = (p for p in parts if isinstance(p, float) or getattr(p, "dtype", None) == np.float64)
    return not all(np.isfinite(part).all() for part in floating)


def _pairs(reference: Reference, name: str, singles: list[Variant]) -> Iterator[Variant]:
    text = _text_of(reference, name)
    for first, second in combinations([single for single in singles if single.edit], 2):
        if first.ids == second.ids or (first.has_constant and second.has_constant):
            continue
        orders = [(first.edit, second.edit), (second.edit, first.edit)]
        if wrong := next(filter(None, (_edited(_edited(text, a), b) for a, b in orders)), None):
            with suppress(SyntaxError):
                ids, edit = first.ids + second.ids, first.edit | second.edit
                yield _from_text(reference, name, ids, wrong, edit)


def _edited(text: str, edit: dict[str, str]) -> str:
    """The text with these replacements, or nothing if one of them does not apply."""
    for old, new in edit.items():
        if old not in text:
            return ""
        text = text.replace(old, new)
    return text


def _text_of(reference: Reference, name: str) -> str:
    """The source of a function or class, less its docstring, which no edit is meant for."""
    source = reference.sources["solution.py"]
    lines = source.split("\n")
    for node in reversed(ast.parse(source).body):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
            kept = set(range(node.lineno, (node.end_lineno or 0) + 1))
            if ast.get_docstring(node) and (docstring := node.body[0]).lineno > node.lineno:
                kept -= set(range(docstring.lineno, (docstring.end_lineno or 0) + 1))
            return "\n".join(lines[number - 1] for number in sorted(kept)) + "\n"
    return ""


def _from_text(
    reference: Reference, name: str, ids: list[str], text: str, edit: dict[str, str]
) -> Variant:
    try:
        code = compile(text, "<mistake>", "exec")
    except SyntaxError as error:
        raise SyntaxError(f"after the edit {edit}: {error.msg}") from None

    def make(k: float) -> Function:
        namespace: dict[str, Any] = vars(reference.module) | {"k": k}
        exec(code, namespace)
        function: Function = namespace[name]
        return function

    free = "k" in free_names(text)
    return Variant(ids, make, free and not hasattr(reference.module, "k"), edit, text)


def _from_function(reference: Reference, name: str, id: str, wrong: Function) -> Variant:
    inputs = reference.exercises[name].signature.parameters
    free = isinstance(wrong, FunctionType) and "k" in parameters_of(wrong)[len(inputs) :]
    return Variant([id], lambda k: partial(wrong, k=k) if free else wrong, free)
