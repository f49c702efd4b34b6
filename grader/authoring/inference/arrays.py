"""Strategies for arrays, Series and grids, and the shapes that they may have."""

import ast
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from grader.authoring.inference.numbers import float_range, integer_range
from grader.authoring.inference.samples import CannotInfer, Sample
from grader.authoring.inference.settings import StrategyContext

_VECTORS = ["n", "m"]
_MATRICES = ["m n", "k n", "n k", "n n"]
_DIMENSIONS = "mnkpqrstuvw"
_MATRIX_NAMES = ("mat", "grid", "features", "table", "image", "points")
_MATRIX_WORDS = {"matrix", "matrices", "row", "rows", "column", "columns", "2d", "2-d"}
_MOST_COMBINATIONS = 5000


def array_strategy(sample: Sample, context: StrategyContext) -> str:
    if context.part:
        raise CannotInfer
    shape = context.settings.shapes.get(context.parameter, "n")
    cells = [cell for value in sample.values for cell in _cells(value)]
    recipe = _recipe(Sample(type(cells[0]), cells) if cells else _hinted(sample), shape, context)
    return f"{recipe}.map(pd.Series)" if _is_series(sample) else recipe


def _cells(array: Any) -> list[Any]:
    if array.dtype.kind not in "biuf":
        raise CannotInfer
    cells: list[Any] = getattr(array, "values", array).ravel().tolist()
    return cells


def _hinted(sample: Sample) -> Sample:
    dtype = str(sample.hint).partition("dtype[")[2].removeprefix("numpy.")
    whole = dtype.startswith(("int", "uint", "signedint"))
    return Sample(bool if dtype.startswith("bool") else int if whole else float)


def _is_series(sample: Sample) -> bool:
    return getattr(sample.kind, "__name__", "") == "Series"


def _recipe(cells: Sample, shape: str, context: StrategyContext) -> str:
    context = context.within("each element")
    if cells.kind is bool:
        return f'labels("{shape}").map(np.bool_)'
    if cells.kind is int:
        low, high = integer_range(cells, context)
        return f'integers("{shape}", {low}, {high})'
    if len(cells.values) > 2 and set(cells.values) == {0, 1}:
        return f'labels("{shape}")'
    if not cells.values and context.settings.domain == "any":
        return f'floats("{shape}")'
    return 'floats("{}", {}, {})'.format(shape, *float_range(cells, context))


def grid_strategy(cells: Sample, context: StrategyContext) -> str:
    """Lists of lists of numbers, with rows of one length."""
    shape = context.settings.shapes.get(context.parameter, "m n")
    return f"{_recipe(cells, shape, context)}.map(np.ndarray.tolist)"


def is_shaped(sample: Sample) -> bool:
    """Whether it is drawn with named dimensions."""
    return sample.is_array or (sample.is_grid and grid_cells(sample).kind in (int, float))


def grid_cells(sample: Sample) -> Sample:
    return sample.items().only().items().only()


def shapes_seen(shaped: dict[str, Sample]) -> dict[str, str]:
    """Dimensions that are equal in every example get one name, and steady ones their size."""
    names: dict[tuple[int, ...], str] = {}
    shapes = {}
    for parameter, sample in shaped.items():
        seen = [
            getattr(v, "shape", None) or (len(v), len(v[0]) if len(v) else 0) for v in sample.values
        ]
        axes: list[str] = []
        for sizes in zip(*seen, strict=False):
            steady = len(set(sizes)) == 1 and (sizes[0] == 1 or len(sizes) > 2) and len(axes) > 0
            name = _DIMENSIONS[len(names) % len(_DIMENSIONS)]
            axes.append(names.setdefault(sizes, str(sizes[0]) if steady else name))
        shapes[parameter] = " ".join(axes)
    return shapes


def shapes_to_try(shaped: dict[str, Sample], function: ast.FunctionDef) -> Iterator[dict[str, str]]:
    """Without examples: every combination, the likeliest first."""
    options: list[list[str]] = []
    for parameter, sample in shaped.items():
        # A second matrix gets a height of its own if the reference allows that.
        matrices = (
            ["k n", "m n", *_MATRICES[2:]] if any(" " in o[0] for o in options) else _MATRICES
        )
        if sample.is_grid or _is_series(sample):
            options.append(matrices if sample.is_grid else _VECTORS)
        elif _suggests_matrix(parameter, function, list(shaped)):
            options.append(matrices + _VECTORS)
        else:
            options.append(_VECTORS + matrices)
    picks = islice(product(*(range(len(each)) for each in options)), _MOST_COMBINATIONS)
    for pick in sorted(picks, key=sum):
        yield {name: each[at] for name, each, at in zip(shaped, options, pick, strict=True)}


def _suggests_matrix(parameter: str, function: ast.FunctionDef, arrays: list[str]) -> bool:
    """Much code for a matrix also runs on a vector, so running it cannot tell."""
    words = {word.strip(".,") for word in (ast.get_docstring(function) or "").lower().split()}
    words |= set(function.name.split("_"))
    if parameter[0].isupper() or any(part in parameter for part in _MATRIX_NAMES):
        return True
    if words & _MATRIX_WORDS and (parameter == arrays[0] or "matrices" in words):
        return True
    # The product of two vectors is a number, which would hardly be combined with a third array.
    products = {f"{parameter} @ {other}" for other in arrays if len(arrays) > 2}
    code = {ast.unparse(node) for node in ast.walk(function) if isinstance(node, ast.expr)}
    return bool(code & {f"{parameter}.T", *products})
