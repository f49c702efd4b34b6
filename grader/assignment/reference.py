"""The author's own code, run in this process to give the answers."""

import ast
import inspect
import os
import re
import signal
import textwrap
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from grader.assignment.conduct import quietly
from grader.assignment.draft import ExerciseDraft, Function, Place, parameters_of
from grader.assignment.key import Exercise
from grader.assignment.loading import AuthorError, blaming, load_draft, run_file
from grader.remote.calls import perform, seeded_rng
from grader.remote.protocol import Answer
from grader.signature import Signature
from grader.values import encode

_OPAQUE = encode(object()).removesuffix(encode("object"))
_RANDOM = r"random|\.sample\(|\.rvs\(|sklearn"


class Reference:
    """Make and use it within `authors_setting`."""

    def __init__(self, folder: Path, sources: dict[str, str]) -> None:
        self.sources = sources
        self.path = str(folder / "solution.py")
        self.module = run_file(folder, "solution.py", sources["solution.py"])
        self.draft = load_draft(folder, sources, self.module)
        for name, place in self.draft.provided.items():
            self._require(name, place)
        self.exercises = {name: self._outline(each) for name, each in self.draft.exercises.items()}

    def function(self, name: str) -> Function:
        function: Function = getattr(self.module, name)
        return function

    def answer(self, name: str, arguments: list[bytes], function: Function | None = None) -> Answer:
        """What the reference, or a wrong version of it, does with these arguments."""
        exercise = self.exercises[name]
        with _time_limit(exercise.rules.seconds):
            target = exercise.target(self.path)
            return perform(function or self.function(name), target, arguments, [self.path])

    def arguments(self, name: str, inputs: dict[str, Any]) -> list[bytes]:
        """Inputs by name as encoded arguments in order, with the reference's defaults."""
        draft, parameters = self.draft.exercises[name], self.exercises[name].signature.parameters
        declared = inspect.signature(draft.driver or self.function(name)).parameters
        defaults = {p.name: p.default for p in declared.values() if p.default is not p.empty}
        inputs = defaults | inputs
        if odd := sorted(set(inputs).symmetric_difference(parameters)):
            problem = "has no parameter" if odd[0] in inputs else "also needs a value for"
            raise TypeError(f"{name} {problem} `{odd[0]}`. Its inputs are {', '.join(parameters)}.")
        arguments = [encode(inputs[parameter]) for parameter in parameters]
        if kind := next(filter(None, map(object_in, arguments)), None):
            fix = "Give plain values, and build it from them in a driver, under `@….drive`."
            raise TypeError(f"an input holds a {kind}, which is not data. {fix}")
        return arguments

    def _require(self, name: str, place: Place) -> Any:
        if not hasattr(self.module, name):
            raise undefined(name, place)
        return getattr(self.module, name)

    def _outline(self, draft: ExerciseDraft) -> Exercise:
        """The exercise, still without cases."""
        name, rules = draft.name, draft.rules
        function = self._require(name, draft.place)
        parameters, driver = self._interface(draft, function)
        named = [*rules.optional, *rules.may_change, *rules.must_change]
        named += [parameter for convention in rules.columns for parameter in convention]
        if unknown := [parameter for parameter in named if parameter not in parameters]:
            message = f"{name} has no parameter `{unknown[0]}`. It has {', '.join(parameters)}."
            raise AuthorError(draft.place, message)
        if not rules.compared and not draft.properties:
            message = f"with compared=False, nothing judges {name}. Add a property with `.holds`."
            raise AuthorError(draft.place, message)
        synonyms = {p: self.draft.synonyms[p] for p in parameters if p in self.draft.synonyms}
        optional = list(rules.optional)
        return Exercise(
            Signature(
                name, parameters, draft.aliases, synonyms, optional, draft.part_of, bool(driver)
            ),
            rules,
            suites={},
            driver=driver,
            seeded=bool(re.search(_RANDOM, self.sources["solution.py"] + (driver or ""))),
            has_comparison=bool(draft.comparison),
            has_properties=bool(draft.properties),
        )

    def _interface(self, draft: ExerciseDraft, function: Any) -> tuple[list[str], str | None]:
        """The names of the inputs, and the source of the driver if calls need one."""
        if draft.driver:
            code = draft.driver.__code__
            source = self.sources[Path(code.co_filename).name]
            text = definition(source, code.co_firstlineno)
            if outside := sorted((set(free_names(text)) - {"np"}) & set(self.draft.names)):
                message = f"a driver runs beside the student's code, without `{outside[0]}`. "
                message += "Import or define that inside the driver."
                raise AuthorError((code.co_filename, code.co_firstlineno), message)
            return parameters_of(draft.driver)[1:], text
        with blaming(draft.place):
            declared = list(inspect.signature(function).parameters.values())
        if inspect.isclass(function) or any(
            p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in declared
        ):
            message = f"say how to call {draft.name}, with a function under `@….drive`."
            raise AuthorError(draft.place, message)
        names = [parameter.name for parameter in declared]
        if all(parameter.kind is not parameter.KEYWORD_ONLY for parameter in declared):
            return names, None
        passed = [f"{p.name}={p.name}" if p.kind is p.KEYWORD_ONLY else p.name for p in declared]
        head = f"def call({', '.join([draft.name, *names])}):"
        return names, f"{head}\n    return {draft.name}({', '.join(passed)})"


def undefined(name: str, place: Place) -> AuthorError:
    return AuthorError(place, f"solution.py defines no `{name}`. Check the spelling.")


def object_in(blob: bytes) -> str | None:
    """The type of a part of an encoded value that is not data, and so could not be compared."""
    start = blob.find(_OPAQUE)
    if start < 0:
        return None
    name = re.search(rb"[A-Za-z_]\w*", blob[start + len(_OPAQUE) :])
    return name[0].decode() if name else "object"


def free_names(text: str) -> list[str]:
    """The names that this code reads and does not bind itself."""
    nodes = list(ast.walk(ast.parse(text)))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    return [name.id for name in names if name.id not in own]


def definition(source: str, first_line: int) -> str:
    """The text of the function that starts on this line, without its decorators."""
    for node in ast.walk(ast.parse(source)):
        if (
            isinstance(node, ast.FunctionDef)
            and min([node.lineno, *(each.lineno for each in node.decorator_list)]) == first_line
        ):
            return textwrap.dedent(ast.get_source_segment(source, node, padded=True) or "")
    raise ValueError("a driver must be written with `def`")


@contextmanager
def authors_setting(folder: Path) -> Iterator[None]:
    """Like a child's: data files at hand, prints and warnings unseen, generators seeded."""
    before, default_rng = os.getcwd(), np.random.default_rng
    os.chdir(folder)
    vars(np.random)["default_rng"] = seeded_rng
    try:
        with quietly():
            yield
    finally:
        vars(np.random)["default_rng"] = default_rng
        os.chdir(before)


class TooSlow(BaseException):
    """One call took the time that a student has for all cases."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    if (
        not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return

    def interrupt(*_: object) -> None:
        raise TooSlow(f"one call ran for more than {seconds:g} s")

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
