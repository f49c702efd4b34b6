"""Try a solution's function, to learn which inputs suit it and what it does besides returning."""

import ast
import inspect
import re
import time
from functools import cache
from itertools import islice, product
from typing import Any

from msgspec import Struct, structs

from grader.assignment import case_generation
from grader.assignment.draft import Given
from grader.authoring.inference import CannotInfer, Scale, annotation, evaluate, scale_for, strategy
from grader.authoring.template import Outline
from grader.keys.solution import STOPPED, Solution
from grader.remote.protocol import Outcome
from grader.values import decode_untrusted, is_finite

# Inputs grow only while answers stay quick and small, so that nothing exponential is ever met.
BOUNDS = (3, 6, 12, 20, 100)
QUICK_SECONDS, SMALL_BYTES, VAST = 0.1, 2000, 10**15
_TOLERANCE = r"(^|_)([arxfg]?tol|tolerance|eps|epsilon)($|_)"
_VECTOR = ["n", "m", "m n", "n k", "n n"]
_MATRIX = ["m n", "n k", "n n", "n", "m"]
_UNEQUAL = {"m": (3, 3), "n": (4, 4), "k": (5, 5)}


class Findings(Struct):
    """How the reference did on the cases from these sources."""

    sources: dict[str, str]
    answers: list[Outcome] = []
    # Exceptions that a `raise` of the solution's own gave.
    raises: set[str] = set()
    refused: int = 0
    seconds: float = 0

    @property
    def share(self) -> float:
        """Of the inputs that were tried, those that gave a sensible answer."""
        return len(self.answers) / max(1, len(self.answers) + self.refused)

    @property
    def light(self) -> bool:
        sizes = [len(answer.value) for answer in self.answers]
        return self.seconds < QUICK_SECONDS and max(sizes, default=0) < SMALL_BYTES

    @property
    def vast(self) -> bool:
        return any(_is_vast(decode_untrusted(answer.value)) for answer in self.answers)


def _is_vast(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_vast, value))
    return isinstance(value, int) and abs(value) > VAST


class Probe:
    def __init__(self, solution: Solution, function: Any, outline: Outline, name: str) -> None:
        self.solution, self.function, self.name = solution, function, name
        self.scale = scale_for(outline, name)
        raising = (node for node in ast.walk(outline.tree) if isinstance(node, ast.Raise))
        self._raising = {n for r in raising for n in range(r.lineno, (r.end_lineno or 0) + 1)}
        self.hints: dict[str, Any] = {}
        self.unknown: list[str] = []
        for parameter in inspect.signature(function).parameters.values():
            hint, default = annotation(function, parameter.name), parameter.default
            if hint is Any and default is not parameter.empty and default is not None:
                hint = type(default)
            if self.hints and isinstance(default, float) and re.search(_TOLERANCE, parameter.name):
                continue  # with a coarse one, right methods stop at different answers
            try:
                strategy(hint, self.scale, "n")
                self.hints[parameter.name] = hint
            except CannotInfer:
                self.unknown += [parameter.name] * (default is parameter.empty)

    def first_guess(self) -> dict[str, str]:
        return self._sources(structs.replace(self.scale, bound=9, numbers=[]), {})

    def explore(self) -> Findings:
        """The widest inputs that the reference takes in its stride."""
        shapes, plain = self._shapes(), structs.replace(self.scale, numbers=[])
        starts = []
        for domain in ("any", "positive", "unit"):
            scale = structs.replace(plain, domain=domain)
            starts.append((self._try(scale, shapes), scale))
            if starts[-1][0].share > 0.6:
                break
        best, scale = max(starts, key=lambda start: start[0].share)
        steps = [structs.replace(scale, bound=bound) for bound in BOUNDS[1:]]
        for step in [*steps, structs.replace(steps[-1], numbers=self.scale.numbers)]:
            if self._sources(step, shapes) != best.sources:
                found = self._try(step, shapes)
                # A loop reaches a count like fib(96) at once, and a right recursion never.
                explodes = step.bound == BOUNDS[-1] and found.vast and not best.vast
                if explodes or not (found.light and found.share > best.share / 2):
                    break
                best = found
        return best

    def _sources(self, scale: Scale, shapes: dict[str, str]) -> dict[str, str]:
        return {p: strategy(hint, scale, shapes.get(p, "n")) for p, hint in self.hints.items()}

    def _try(self, scale: Scale, shapes: dict[str, str]) -> Findings:
        found = Findings(self._sources(scale, shapes))
        for inputs in case_generation.draw(
            Given({p: evaluate(t) for p, t in found.sources.items()}), 0
        ):
            started = time.perf_counter()
            answer = self._answer(inputs)
            found.seconds += time.perf_counter() - started
            if not (raised := answer.raised):
                # A complex answer is most likely the root of a negative number.
                if not is_finite(answer.value) or type(decode_untrusted(answer.value)) is complex:
                    found.refused += 1
                else:
                    found.answers.append(answer)
            elif raised.line in self._raising and raised.kinds[0] != "NotImplementedError":
                found.raises.add(raised.kinds[0])
            elif raised.kinds[0] in (STOPPED, "BadValue", "MemoryError"):
                return Findings(found.sources)
            else:
                found.refused += 1
        return found

    def _answer(self, inputs: dict[str, Any]) -> Outcome:
        exercise = self.solution.key.exercise(self.name)
        return self.solution.outcome(exercise, exercise.arguments(inputs))

    def _shapes(self) -> dict[str, str]:
        """The plainest shapes under which the reference runs, when no two dimensions are equal."""
        scale = structs.replace(self.scale, domain="unit")
        sources = self._sources(scale, {})
        arrays = [name for name, text in sources.items() if re.search("'(m )?n'[,)]", text)]
        options = [self._likely_shapes(name, sources[name], len(arrays)) for name in arrays]
        ranked = sorted(islice(product(*(range(len(each)) for each in options)), 5000), key=sum)
        for picks in ranked if arrays else []:
            shapes = {name: each[at] for name, each, at in zip(arrays, options, picks, strict=True)}
            columns = map(_samples, self._sources(scale, shapes).values())
            rows = (dict(zip(sources, row, strict=True)) for row in zip(*columns, strict=True))
            if not all(self._answer(inputs).raised for inputs in rows):
                return shapes
        return {}

    def _likely_shapes(self, name: str, source: str, arrays: int) -> list[str]:
        """Much code for a matrix also runs on a vector, so only names and words can tell."""
        if "tolist" in source:
            return _MATRIX[:3]
        about = f"{self.name} {self.function.__doc__}".lower()
        is_matrix = (
            re.search(r"^[A-Z]|mat|grid|features|table|image|points", name)
            or (name == "x" and {"theta", "w", "weights", "beta"} & set(self.hints))
            or re.search(r"matri|\brow|column|2-?d" if arrays == 1 else "matrices|matmul", about)
        )
        return _VECTOR[:2] if "Series" in source else _MATRIX if is_matrix else _VECTOR


@cache
def _samples(source: str) -> list[Any]:
    """Three values, the simplest first."""
    drawn = case_generation.draw(Given({"x": evaluate(source)}, ranges=_UNEQUAL, count=3), 0)
    return [inputs["x"] for inputs in 3 * drawn][:3]
