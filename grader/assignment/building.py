"""Build an assignment's answer key. This is the slow step, and its result is cached."""

import inspect
import statistics
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Raw, msgpack

from grader.assignment.cases import example_case, make_cases
from grader.assignment.conduct import Run, conduct
from grader.assignment.draft import CheckDraft, Draft, ExerciseDraft, Function, Place, parameters_of
from grader.assignment.key import Case, Check, Exercise, Key, Rules, Suite
from grader.assignment.loading import AuthorError, blaming
from grader.assignment.reference import Reference, authors_setting
from grader.assignment.store import sample_path
from grader.assignment.variants import check_mistakes, record_mistakes
from grader.errors import InputError
from grader.remote.protocol import Answer, Call, without_repeats
from grader.values import MAX_BYTES, Table, decode, encode


def build_key(
    folder: Path, sources: dict[str, str], data: Path | None, seed: int
) -> tuple[Key, list[str]]:
    """The key, and the names of the files that it depends on beside the sources."""
    data = data and data.resolve()
    with authors_setting(folder):
        reference = Reference(folder, sources)
        draft = reference.draft
        check_mistakes(reference)
        key = Key(name=folder.name, exercises=list(reference.exercises.values()), checks=[])
        key.data, key.files = _load_data(draft, data), draft.read_files()
        imported = [m.__name__ for m in vars(reference.module).values() if inspect.ismodule(m)]
        key.requires = sorted({name.partition(".")[0] for name in draft.requires + imported})
        for exercise in key.exercises:
            _fill(reference, exercise, draft.exercises[exercise.name], key.data, seed)
        for exercise in key.exercises:
            _try_authors_judgement(reference, key, exercise)
        key.checks = [_record(reference, key, check) for check in draft.checks.values()]
    return key, [*draft.files, *([draft.sample] if draft.sample and not data else [])]


def _fill(
    reference: Reference, exercise: Exercise, draft: ExerciseDraft, data: bytes | None, seed: int
) -> None:
    name, optional = exercise.name, exercise.rules.optional
    if not draft.examples and not draft.givens:
        raise AuthorError(draft.place, f"{name} has no cases. Add `.example(…)` or `.given(…)`.")
    for count in range(len(optional) + 1):
        for omitted in combinations(sorted(optional), count):
            fixed = {parameter: decode(optional[parameter]) for parameter in omitted}
            cases = make_cases(reference, name, draft, seed, data, fixed)
            if sum(len(case.answer.value) for case in cases) > MAX_BYTES // 2:
                raise AuthorError(
                    draft.place, f"{name}'s answers are over 4 MB. Use smaller inputs."
                )
            mistakes = record_mistakes(reference, name, cases)
            exercise.suites[" ".join(omitted)] = Suite(cases, Raw(msgpack.encode(mistakes)))
    if exercise.rules.atol == Rules(0).atol:
        # Among answers of 1e-11, the usual tolerance would let `return 0` pass.
        exercise.rules.atol *= min(1, 100 * _typical_size(exercise.suites[""].cases))
    exercise.hidden = make_cases(reference, name, draft.hidden, seed + 1000, data, {})
    exercise.advice = {
        text: example_case(reference, name, example, data, {})
        for text, example in draft.advice.items()
    }
    for mistake in reference.draft.mistakes:
        if name in mistake.functions:
            exercise.hints.setdefault(mistake.id, mistake.hint)
            if mistake.clue:
                exercise.clues[mistake.id] = mistake.clue


def _typical_size(cases: list[Case]) -> float:
    """The median, over the cases, of the largest float in the answer."""

    def largest(value: Any) -> float:
        if isinstance(value, Table | dict):
            value = value.columns if isinstance(value, Table) else list(value.values())
        if isinstance(value, list | tuple):
            return max(map(largest, value), default=0)
        floats = np.asarray(value if np.asarray(value).dtype.kind in "fc" else [])
        return float(np.abs(floats[np.isfinite(floats)]).max(initial=0))

    sizes = [largest(decode(case.answer.value, tables=True)) for case in cases]
    return statistics.median([size for size in sizes if size] or [1])


def _load_data(draft: Draft, chosen: Path | None) -> bytes | None:
    if not (draft.load_data and draft.sample):
        if chosen:
            raise InputError(f"The assignment {draft.folder.name} takes no data. Leave out --data.")
        return None
    try:
        with blaming(_place_of(draft.load_data)):
            return encode(draft.load_data(chosen or sample_path(draft.folder, draft.sample)))
    except AuthorError as error:
        if not chosen:
            raise
        raise InputError(
            f"{chosen.name} does not fit this assignment: {error.__cause__}"
        ) from error


def _try_authors_judgement(reference: Reference, key: Key, exercise: Exercise) -> None:
    """A comparison or property that the reference fails would fail every student."""
    draft = reference.draft.exercises[exercise.name]
    for case in exercise.suites[""].cases if draft.comparison or draft.properties else []:
        if case.answer.raised:
            continue
        for test in filter(None, [draft.comparison, *draft.properties]):
            answers = [decode(case.answer.value) for _ in range(2 * (test is draft.comparison))]
            _on_reference(reference, key, test, exercise.inputs_of(case), *answers)


def _record(reference: Reference, key: Key, draft: CheckDraft) -> Check:
    function, run = draft.function, Run()
    uses = [name for name in parameters_of(function) if name in reference.exercises]
    check = Check(function.__name__, draft.points, draft.seconds, draft.hidden, uses)
    trace = _on_reference(reference, key, function, {"run": run})
    if not trace:
        message = f"{check.name} calls no graded function. Ask for one as a parameter, and call it."
        raise AuthorError(_place_of(function), message)
    last: dict[str, list[bytes]] = {}
    check.calls = [Call(name, without_repeats(name, blobs, last)) for name, blobs, _ in trace]
    check.answers = [answer for _, _, answer in trace]
    check.expectations, check.summary = run.measured, run.summary
    if run.drawing and not draft.hidden:
        with blaming(_place_of(function)):
            check.picture = picture = run.picture()
        picture.reference_curves = picture.curves
    return check


def _on_reference(
    reference: Reference, key: Key, test: Function, extras: dict[str, Any], *leading: Any
) -> list[tuple[str, list[bytes], Answer]]:
    trace = []

    def call(name: str, arguments: list[bytes]) -> Any:
        answer = reference.answer(name, arguments)
        trace.append((name, arguments, answer))
        if answer.raised:
            raise answer.raised.rebuild()
        return decode(answer.value)

    with blaming(_place_of(test)):
        conduct(test, key, call, extras, *leading)
    return trace.copy()  # drawing a picture makes further calls, which no verdict needs


def _place_of(function: Function) -> Place:
    return function.__code__.co_filename, function.__code__.co_firstlineno
