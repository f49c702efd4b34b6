"""From a type to a strategy, as source text: `grade new` writes it, and `grade verify` runs it."""

import ast
import inspect
import math
import re
from collections import abc
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from msgspec import Struct

from grader.assignment import recipes as inputs
from grader.authoring.template import Outline

_LETTERS = "abe AB.1"  # few, so that letters and words repeat
_MAX_LITERALS = 12
_SEQUENCES = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)
_IMPORTS = {
    "datetime": "import datetime",
    "Decimal": "from decimal import Decimal",
    "Fraction": "from fractions import Fraction",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "st": "from hypothesis import strategies as st",
}


class CannotInfer(Exception):
    pass


class Scale(Struct):
    """How large inputs may be, and what the solution's text suggests about them."""

    bound: int = 3
    # "positive" leaves out zero and empty containers; "unit" also keeps floats below 1.
    domain: Literal["any", "positive", "unit"] = "any"
    # Most exercises on an int mean a count, for which a negative one has no right answer.
    signed: bool = False
    # With short inputs, a rounded answer often hangs on a tie, which right code breaks either way.
    rounds: bool = False
    folds_case: bool = False
    numbers: list[float] = []
    words: list[str] = []


def scale_for(outline: Outline, name: str) -> Scale:
    """Reads the definition of `name`, and of all that it needs."""
    nodes = [node for each in outline.closure([name]) for node in outline.makers(each)]
    literals = list(dict.fromkeys(value for node in nodes for value in _literals(node)))
    numbers = [each for each in literals if isinstance(each, int | float) and 2 < each <= 10**6]
    code = "\n".join(map(ast.unparse, nodes))
    return Scale(
        signed=any(map(_minds_the_sign, nodes)),
        rounds=bool(re.search(r"round\(|:[\d,]*\.\d+f}", code)),
        folds_case=bool(re.search(r"\.(lower|upper|casefold)\(", code)),
        numbers=sorted({n + step for n in numbers[:_MAX_LITERALS] for step in (-1, 0, 1)}),
        words=[w for w in literals if isinstance(w, str) and 0 < len(w) < 12][:_MAX_LITERALS],
    )


def _minds_the_sign(node: ast.stmt) -> bool:
    code = re.sub(r'(?s)""".*?"""', "", ast.unparse(node))
    name = f"({'|'.join(each.arg for each in ast.walk(node) if isinstance(each, ast.arg))})"
    tests = [rf"{name} (<|[<>]=) 0", r"abs\(\w+", rf"(else|return) -{name}"]
    tests.append(rf"(max|min)\((0, {name}|{name}, 0)")
    return any(re.search(rf"\b{test}\b", code) for test in tests)


def _literals(node: ast.AST) -> abc.Iterator[object]:
    """The constants that an input may be compared with: no message, docstring or answer."""
    if isinstance(node, ast.Constant):
        yield node.value
    bare = isinstance(node, ast.Expr | ast.Return) and isinstance(node.value, ast.Constant)
    if not bare and not isinstance(node, ast.Raise | ast.JoinedStr | ast.arguments):
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "returns", None):
                yield from _literals(child)


def annotation(function: Any, parameter: str) -> Any:
    """One at a time, so that one which cannot be resolved does not spoil the others."""

    def alone() -> None: ...

    alone.__annotations__ = {parameter: function.__annotations__.get(parameter, Any)}
    try:
        return get_type_hints(alone, inspect.unwrap(function).__globals__)[parameter]
    except Exception:
        return Any


def type_of(values: list[Any]) -> Any:
    """The type that an author would have written for these values."""
    kinds: list[Any] = []
    kind: Any
    for kind in dict.fromkeys(map(type, values)):
        alike: list[Any] = [value for value in values if type(value) is kind]
        items = [item for value in alike for item in value] if kind in (list, tuple, set) else []
        if kind is tuple and len(set(map(len, alike))) == 1:
            kind = kind[tuple(type_of(list(column)) for column in zip(*alike, strict=True))]
        elif items:
            kind = kind[type_of(items), ...] if kind is tuple else kind[type_of(items)]
        elif kind is dict and (pairs := [pair for value in alike for pair in value.items()]):
            kind = kind[tuple(type_of(list(side)) for side in zip(*pairs, strict=True))]
        kinds.append(kind)
    return reduce(or_, kinds)


def strategy(hint: Any, scale: Scale, shape: str | None = None, nested: bool = False) -> str:
    """Arrays and Series get this `shape`; without one, only plain Python is inferred."""
    hint = getattr(hint, "__supertype__", hint)
    kind, parts = get_origin(hint) or hint, get_args(hint)
    name = getattr(kind, "__name__", "")
    least = int(scale.domain != "any")
    sizes = f"{'min_size=1, ' * least}max_size={min(scale.bound, 4 if nested else 8)}"

    def inner(part: Any) -> str:
        return strategy(part, scale, nested=True)

    if shape and (name in ("ndarray", "NDArray", "Series") or "_SupportsArray" in str(hint)):
        return _array(str(hint), scale, shape) + ".map(pd.Series)" * (name == "Series")
    if shape and _is_grid(hint):  # most code for these assumes rows of one length
        recipe = "floats" if "float" in str(hint) else "integers"
        return f"{recipe}({shape if ' ' in shape else 'm n'!r}).map(np.ndarray.tolist)"
    if kind is Annotated or hasattr(kind, "__value__"):  # the latter from `type X = …`
        return strategy(parts[0] if kind is Annotated else kind.__value__, scale, shape, nested)
    if name in ("Union", "UnionType"):
        options = [strategy(part, scale, shape, nested) for part in parts]
        plain = all(option.startswith("st.") for option in options)
        return " | ".join(options) if plain else f"choice({', '.join(options)})"
    if kind is Literal:
        return f"st.sampled_from({list(parts)})"
    if kind in (int, float):
        return _number(kind, scale, nested)
    if kind is str:
        letters = "".join(scale.words)
        letters = "".join(dict.fromkeys(letters + letters.swapcase() * scale.folds_case))
        options = [f"st.text({each!r}, {sizes})" for each in (_LETTERS, letters) if each]
        words = [word for word in scale.words if word.isalpha() and len(word) > 1]
        return " | ".join(options + [f"st.sampled_from({words})"] * bool(words))
    if kind is bytes:
        return f"st.binary({sizes})"
    if kind in (bool, None, type(None)):
        return "st.booleans()" if kind is bool else "st.none()"
    if kind is tuple and parts and ... not in parts:
        return f"st.tuples({', '.join(map(inner, parts))})"
    if parts and (kind is tuple or kind in _SEQUENCES):
        return f"st.lists({inner(parts[0])}, {sizes})" + ".map(tuple)" * (kind is tuple)
    if parts and kind in (set, frozenset, abc.Set):
        return f"st.{'frozen' * (kind is frozenset)}sets({inner(parts[0])}, {sizes})"
    if parts and kind in (dict, abc.Mapping, abc.MutableMapping):
        return f"st.dictionaries({inner(parts[0])}, {inner(parts[1])}, {sizes})"
    raise CannotInfer


def _is_grid(hint: Any) -> bool:
    return bool(re.fullmatch(r"((typing\.)?[Ll]ist\[){2}(int|float)\]\]", str(hint)))


def _number(kind: type, scale: Scale, nested: bool) -> str:
    edges = [n for n in dict.fromkeys(map(kind, scale.numbers)) if n > 4 and scale.domain != "unit"]
    if kind is float:
        limits = ", ".join(f"'{n}'" if n % 1 else str(n) for n in _float_range(scale))
        # Short decimals, where st.floats would dwell on the likes of 5e-324.
        places = 5 if scale.rounds else 2
        drawn = f"st.decimals({limits}, places={places}).map(float)"
        if edges and edges[-1] > 10:  # also between the thresholds, and up to a round number
            top = 10 ** math.ceil(math.log10(edges[-1] - 1))
            drawn += f" | st.decimals(1, {top}, places={places}).map(float)"
            below = (n - 0.5 for n in edges if {n - 1, n + 1} <= {*edges} and not scale.rounds)
            edges = sorted({*edges, *below, float(top)})
    else:
        high = min(scale.bound, 12) if nested else scale.bound
        low = 1 if scale.domain != "any" else -high if scale.signed or nested else 0
        drawn = f"st.integers({low}, {high})"
    return f"{drawn} | st.sampled_from({edges})" if edges else drawn


def _array(hint: str, scale: Scale, shape: str) -> str:
    if re.search(r"\[(numpy\.)?(u?int|bool|signedint)", hint):
        if "bool" in hint:
            return f"labels({shape!r}).map(np.bool_)"
        return f"integers({shape!r}{', 1, 9' * (scale.domain != 'any')})"
    limits = "" if scale.domain == "any" else ", {}, {}".format(*_float_range(scale))
    return f"floats({shape!r}{limits})"


def _float_range(scale: Scale) -> tuple[float, float]:
    high = min(scale.bound, 10)
    return {"any": (-high, high), "positive": (0.1, high), "unit": (0.01, 0.99)}[scale.domain]


def imports_for(code: str, known: abc.Container[str] = ()) -> list[str]:
    """The lines that generated code needs above it, where these names are `known`."""
    used = (name for name in _IMPORTS if re.search(rf"\b{name}[.(]", code))
    return [_IMPORTS[name] for name in used if name not in known]


def evaluate(text: str) -> Any:
    """The strategy or recipe that this module's own text stands for."""
    names = vars(inputs).copy()
    exec("\n".join(imports_for(text)), names)
    return eval(text, names)
