"""The answer key: all that grading needs, as plain data. A student kit holds one too, so a change
here must leave older keys readable, or raise FORMAT and migrate them."""

from functools import cached_property
from typing import Any

from msgspec import Raw, Struct, msgpack

from grader.picture import Picture
from grader.remote.protocol import Answer, Call, Target
from grader.sandbox.limits import DEFAULT_MEMORY
from grader.signature import Signature
from grader.values import decode, last_float, unwrapped

FORMAT = 1
# Fewer cases than this are no evidence of a mistake.
MIN_CASES = 3


class Rules(Struct):
    """How one exercise is judged. `api.exercise` explains each field."""

    points: float
    columns: list[list[str]] = []
    optional: dict[str, bytes] = {}
    rtol: float = 1e-5
    atol: float = 1e-7
    strict: bool = False
    compared: bool = True
    raises: list[str] = []
    prints: bool = False
    may_change: list[str] = []
    must_change: list[str] = []
    forbid: list[str] = []
    seconds: float = 3
    memory: int = DEFAULT_MEMORY


class Case(Struct, array_like=True, dict=True):
    arguments: list[bytes]
    answer: Answer
    # Chosen by the author, not drawn by Hypothesis.
    example: bool = False

    @cached_property
    def call(self) -> Call:
        """As it is sent in a batch, where the function goes by the empty name."""
        return Call("", list(map(unwrapped, self.arguments)))

    @cached_property
    def inputs(self) -> list[Any]:
        """To look at only: they are shared by all students."""
        return [decode(blob, tables=True) for blob in self.arguments]


class Mistake(Struct, array_like=True, dict=True):
    """What one wrong version of a function answers, on the cases where it answers at all."""

    ids: list[str]
    cases: list[int]
    answers: list[Answer]
    # For a family with a free constant k: `answers` are for k = 1, and these for k = 2.
    doubled: list[Answer] = []

    @cached_property
    def samples(self) -> list[tuple[int, float, float]]:
        """For two of the cases: the index, the answer's last number, and its slope in k."""
        samples = []
        for at in (-1, len(self.cases) // 2):
            number = last_float(self.answers[at].value)
            slope = last_float(self.doubled[at].value) - number if self.doubled else 0
            samples.append((self.cases[at], number, slope))
        return samples


class Suite(Struct, dict=True):
    """Cases, simplest first. Mistakes are most of a key, so they stay packed until needed."""

    cases: list[Case]
    packed_mistakes: Raw

    @cached_property
    def mistakes(self) -> list[Mistake]:
        return msgpack.decode(self.packed_mistakes, type=list[Mistake])


class Exercise(Struct, dict=True):
    signature: Signature
    rules: Rules
    # By the optional parameters that a student's function leaves out, joined by spaces.
    suites: dict[str, Suite]
    # By a mistake's id: what to say, and for a few a pattern that the student's code must match.
    hints: dict[str, str] = {}
    clues: dict[str, str] = {}
    hidden: list[Case] = []
    advice: dict[str, Case] = {}
    driver: str | None = None
    seeded: bool = False
    # The author's code takes part in the verdict, so checks.py has to be loaded.
    has_comparison: bool = False
    has_properties: bool = False

    @property
    def name(self) -> str:
        return self.signature.name

    @cached_property
    def typical_answer(self) -> Any:
        """Shows the form in which the reference answers."""
        answers = [case.answer for case in self.suites[""].cases if not case.answer.raised]
        return decode(answers[-1].value, tables=True) if answers else None

    def target(self, module: str) -> Target:
        """How to call a function that has the template's own form."""
        parameters = self.signature.parameters
        order = list(range(len(parameters)))
        target = Target(module, self.name, parameters, order, driver=self.driver)
        target.prints, target.seeded = self.rules.prints, self.seeded
        return target

    def inputs_of(self, case: Case) -> dict[str, Any]:
        """Fresh copies of a case's inputs, by name."""
        return dict(zip(self.signature.parameters, map(decode, case.arguments), strict=True))

    def left_out(self, target: Target) -> dict[str, bytes]:
        """The optional parameters that this function lacks, with the values that are meant."""
        passed = [target.parameters[position] for position in target.order]
        return {name: value for name, value in self.rules.optional.items() if name not in passed}

    def positions(self, names: list[str]) -> list[int]:
        return [self.signature.parameters.index(name) for name in names]


class Check(Struct):
    """A whole-program check, with a record of how it went on the reference."""

    name: str
    points: float
    seconds: float
    hidden: bool
    uses: list[str]
    calls: list[Call] = []
    answers: list[Answer] = []
    expectations: list[float] = []
    summary: str | None = None
    picture: Picture | None = None


class Key(Struct, kw_only=True):
    format: int = FORMAT
    name: str
    exercises: list[Exercise]
    checks: list[Check]
    data: bytes | None = None
    files: dict[str, bytes] = {}
    requires: list[str] = []

    def exercise(self, name: str) -> Exercise:
        return next(exercise for exercise in self.exercises if exercise.name == name)


class Assignment(Struct):
    """A key and the author's code: enough to grade on any machine."""

    key: Key
    folder: str
    # checks.py, and outside a kit solution.py, mistakes.py and hidden.py, by file name.
    sources: dict[str, str]
    # A hash of all that can change a result, the grader included.
    digest: str
    data_label: str | None = None

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def is_kit(self) -> bool:
        return "solution.py" not in self.sources

    @property
    def points(self) -> dict[str, float]:
        functions = {exercise.name: exercise.rules.points for exercise in self.key.exercises}
        return functions | {check.name: check.points for check in self.key.checks}
