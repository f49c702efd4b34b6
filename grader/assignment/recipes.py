"""Recipes for inputs that can tell right from wrong.

Hypothesis's own arrays are mostly zeros and repeats, under which many mistakes vanish. These fill
each element separately with short, distinct numbers, and share dimensions by name. They import
Hypothesis only when drawn, so that loading an assignment stays cheap.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from grader.assignment.draft import Size, call_by_name

# Above this many elements an array is filled from one seed, which Hypothesis cannot shrink.
_MAX_DRAWN_ELEMENTS = 100
_FUNCTIONS = ("min", "max")


class DrawState:
    """The state of one case while it is drawn."""

    def __init__(
        self, draw: Callable[[Any], Any], size_range: Callable[[str], tuple[Size, Size]]
    ) -> None:
        self.draw = draw
        self._size_range = size_range
        self._sizes: dict[str, int] = {}
        # Those that are drawn so far, by name.
        self.inputs: dict[str, Any] = {}

    def value(self, source: Any) -> Any:
        """Draw from a recipe or a Hypothesis strategy, also inside a tuple, list or dict. Anything
        else is a constant."""
        from hypothesis.strategies import SearchStrategy

        if isinstance(source, Recipe):
            return source.make(self)
        if type(source) in (tuple, list):
            return type(source)(map(self.value, source))
        if type(source) is dict:
            return {key: self.value(each) for key, each in source.items()}
        return self.draw(source) if isinstance(source, SearchStrategy) else source

    def number(self, size: Any) -> Any:
        if not isinstance(size, str):
            return size
        code = compile(size, "<size>", "eval")
        sizes = {name: self._dimension(name) for name in code.co_names if name not in _FUNCTIONS}
        return eval(code, sizes)

    def _dimension(self, name: str) -> int:
        if name not in self._sizes:
            low, high = map(self.number, self._size_range(name))
            self._sizes[name] = self.draw(_integers(low, max(low, high)))
        return self._sizes[name]


class Recipe:
    def __init__(self, make: Callable[[DrawState], Any]) -> None:
        self.make = make

    def map(self, change: Callable[[Any], Any]) -> "Recipe":
        return Recipe(lambda drawing: change(self.make(drawing)))


class Dependent(Recipe):
    """An input that follows from others, so that `grade verify` tries no other values for it."""


def floats(shape: str = "", low: float = -2, high: float = 2) -> Recipe:
    """A float, or an array whose dimensions are named in `shape`, such as "m n"."""
    return _filled(shape, float, _distinct, low, high).map(_of_full_rank)


def integers(shape: str = "", low: Size = -9, high: Size = 9) -> Recipe:
    """An int, or an array of them."""
    return _filled(shape, int, _repeated, low, high)


def labels(shape: str, classes: Size = 2) -> Recipe:
    """An array of 0.0 and 1.0, or of more classes."""
    return _filled(shape, float, _repeated, 0, f"({classes})-1")


def size(expression: str) -> Recipe:
    """The size of a dimension, or an expression in several, as an int."""
    return Recipe(lambda drawing: drawing.number(expression))


class Tensors(Recipe):
    requires_grad = False


def tensors(
    shape: str, low: Any = -2, high: Any = 2, dtype: str = "float32", requires_grad: bool = False
) -> Recipe:
    """A torch tensor. With `requires_grad`, the gradient for this input is compared too."""
    numbers = (floats if "float" in dtype else integers)(shape, low, high)

    def make(drawing: DrawState) -> Any:
        import torch

        kind = getattr(torch, dtype)
        return torch.tensor(numbers.make(drawing), dtype=kind, requires_grad=requires_grad)

    recipe = Tensors(make)
    recipe.requires_grad = requires_grad
    return recipe


def choice(*options: Any) -> Recipe:
    """One of several constants, recipes or strategies. Put the simplest first."""

    def make(drawing: DrawState) -> Any:
        from hypothesis import assume

        assume(options)  # as from an empty list that was drawn before
        return drawing.value(options[drawing.draw(_integers(0, len(options) - 1))])

    return Recipe(make)


def dependent(source: Callable[..., Any]) -> Recipe:
    """`source` takes earlier inputs by name, and gives a constant, recipe or strategy."""
    return Dependent(lambda drawing: drawing.value(call_by_name(source, drawing.inputs)))


def _of_full_rank(drawn: Any) -> Any:
    """Round numbers often make a singular matrix, on which right solvers disagree."""
    from hypothesis import assume

    if getattr(drawn, "ndim", 0) == 2 and 0 < drawn.size <= _MAX_DRAWN_ELEMENTS:
        import numpy as np

        assume(np.linalg.cond(drawn) < 1e12)
    return drawn


def _filled(shape: str, dtype: type, elements: Callable[..., Any], *bounds: float | str) -> Recipe:
    if not isinstance(shape, str):
        raise TypeError(f'the shape comes first, as text such as "m n", "3" or "", not {shape!r}')

    def check(low: Any, high: Any) -> None:
        if low > high or (low == high and elements is _distinct):
            raise ValueError(f"low ({low}) must be below high ({high})")

    if not any(isinstance(bound, str) for bound in bounds):
        check(*bounds)

    def make(drawing: DrawState) -> Any:
        sizes = tuple(map(drawing.number, shape.replace(",", " ").split()))
        low, high = map(drawing.number, bounds)
        check(low, high)
        if not sizes:
            return drawing.draw(elements(low, high, 1))[0]
        import numpy as np

        if (count := math.prod(sizes)) <= _MAX_DRAWN_ELEMENTS:
            return np.array(drawing.draw(elements(low, high, count)), dtype).reshape(sizes)
        generator = np.random.default_rng(drawing.draw(_integers(0, 2**32)))
        if elements is _distinct:
            return generator.choice(_grid(low, high, 10_000), sizes)
        return generator.integers(int(low), int(high), sizes, endpoint=True).astype(dtype)

    return Recipe(make)


@cache
def _integers(low: int, high: int) -> Any:
    from hypothesis import strategies

    return strategies.integers(low, high)


@cache
def _repeated(low: int, high: int, count: int) -> Any:
    from hypothesis import strategies

    return strategies.tuples(*[_integers(low, high)] * count)


@cache
def _distinct(low: float, high: float, count: int) -> Any:
    grid = _grid(low, high, max(200, 2 * count))

    def take(places: tuple[int, ...]) -> list[float]:
        left = list(grid)
        return [left.pop(place % len(left)) for place in places]

    return _repeated(0, len(grid) - 1, count).map(take)


@cache
def _grid(low: float, high: float, at_least: int) -> list[float]:
    """Round numbers from low to high, the easiest to work with by hand first."""
    scale = 10.0 ** math.ceil(math.log10(at_least / (high - low)))
    steps = range(math.ceil(low * scale), math.floor(high * scale) + 1)
    numbers = [step / scale for step in steps]
    # Zero comes late, as it hides most mistakes.
    return sorted(
        numbers, key=lambda x: (x == 0, x % 1 != 0, x % 0.5 != 0, len(str(abs(x))), abs(x), -x)
    )
