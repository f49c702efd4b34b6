"""Call a function on fresh copies of its arguments, and record all that it did.

Students' functions, the reference and the named mistakes all go through here, so that their
answers are alike in form.
"""

import io
import zlib
from collections.abc import Callable, Container, Sequence
from contextlib import redirect_stdout
from functools import lru_cache, partial
from types import FunctionType
from typing import Any

import numpy as np

from grader.sandbox.protocol import Answer, Argument, Raised, Target
from grader.values import BadValue, as_array, decode, encode

MAX_TEXT = 300
MAX_PRINTED = 100_000
_UNCHANGEABLE = {int, float, str, bytes, bool, type(None)}


def perform(
    function: Callable[..., Any], target: Target, given: Sequence[Argument], modules: Container[str]
) -> Answer:
    """`modules` are the file names whose lines an exception may be traced to."""
    values: list[Any] = []
    before: list[object] = []
    for each in given:
        if isinstance(each, tuple):  # the commonest by far, and already its own snapshot
            values.append(as_array(each))
            before.append(each)
        else:
            values.append(value := decode(each))
            before.append(_snapshot(value))
    if target.seeded:
        blobs = (g if type(g) is bytes else encode(v) for g, v in zip(given, values, strict=True))
        _seed(zlib.crc32(b"".join(blobs)))
    for position in target.columns:
        if getattr(values[position], "ndim", 0) == 1:
            values[position] = values[position].reshape(-1, 1).copy()
            before[position] = _snapshot(values[position])
    arguments = map(values.__getitem__, target.order)
    if target.driver:
        function = partial(_driver(target.driver), function)
    answer = Answer()
    try:
        if target.prints:
            with redirect_stdout(io.StringIO()) as output:
                value = function(*arguments)
            answer.printed = _printable(output.getvalue()[:MAX_PRINTED])
        else:
            value = function(*arguments)
        if target.part is not None and _holds_several(value):
            value = value[target.part]
        answer.value = encode(value)
        if (after := list(map(_snapshot, values))) != before:
            changed = (at for at, snapshot in enumerate(after) if snapshot != before[at])
            answer.changed = {position: encode(values[position]) for position in changed}
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        answer.raised = describe(error, modules)
    return answer


def describe(error: BaseException, modules: Container[str]) -> Raised:
    try:
        cause = f" ({error.__cause__})" if error.__cause__ else ""
        text = _printable(f"{error}{cause}"[:MAX_TEXT])
    except Exception:
        text = ""
    raised = Raised([kind.__name__ for kind in type(error).__mro__[:-1]], text)
    if isinstance(error, BadValue):
        return raised
    step = error.__traceback__
    while step:
        if (module := step.tb_frame.f_code.co_filename) in modules:
            raised.module, raised.line = module, step.tb_lineno or 0
        step = step.tb_next
    return raised


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _holds_several(value: object) -> bool:
    """Tell `(cost, gradient)` from an answer that happens to be a list of two numbers."""
    return isinstance(value, tuple | list) and len({np.size(part) for part in value}) > 1


def _snapshot(value: Any) -> object:
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value.shape, value.tobytes()
    return None if type(value) in _UNCHANGEABLE else encode(value)


@lru_cache
def _driver(source: str) -> Callable[..., Any]:
    namespace: dict[str, Any] = {"np": np}
    exec(source, namespace)
    return next(value for value in namespace.values() if isinstance(value, FunctionType))


def _seed(seed: int) -> None:
    import random

    random.seed(seed)
    np.random.seed(seed)


def seeded_rng(seed: Any = None) -> Any:
    """`default_rng` for a child: without a seed of its own, it follows the case's seed."""
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.Generator(np.random.PCG64(np.random.randint(2**31) if seed is None else seed))
