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

from grader.remote.protocol import Answer, Raised, Target
from grader.values import Argument, BadValue, decode, encode, fresh, unwrapped

MAX_TEXT = 300
MAX_PRINTED = 100_000


class Capture(io.StringIO):
    """Standard output, where what is printed is part of the answer."""


def perform(
    function: Callable[..., Any], target: Target, given: Sequence[Argument], modules: Container[str]
) -> Answer:
    """`modules` are the file names whose lines an exception may be traced to."""
    if target.seeded:
        blobs = (each if type(each) is bytes else encode(*fresh([each])) for each in given)
        _seed(zlib.crc32(b"".join(blobs), target.stream))
    if target.columns:
        given = [
            _as_column(each) if at in target.columns else each for at, each in enumerate(given)
        ]
    values = fresh(given)
    arguments = map(values.__getitem__, target.order)
    if target.driver:
        function = partial(_driver(target.driver), function)
    printed = ""
    try:
        if target.prints:
            with redirect_stdout(Capture()) as output:
                value = function(*arguments)
            printed = _printable(output.getvalue()[:MAX_PRINTED])
        else:
            value = function(*arguments)
        if target.part is not None and _holds_several(value):
            value = value[target.part]
        answer = Answer(encode(value), printed=printed)
        for at, before in enumerate(given):
            if type(before) is tuple:
                same = values[at].tobytes() == before[1] and values[at].shape == before[0]
            else:
                same = type(before) is not bytes or _is_still(values[at], before)
            if not same:
                answer.changed[at] = encode(values[at])
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return Answer(raised=describe(error, modules), printed=printed)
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


def _is_still(value: Any, blob: bytes) -> bool:
    """Decoding can change a value's encoding, so a difference is checked against a fresh copy."""
    return (now := encode(value)) == blob or now == encode(decode(blob))


def _as_column(argument: Argument) -> Argument:
    (value,) = fresh([argument])
    is_flat = isinstance(value, np.ndarray) and value.ndim == 1
    return unwrapped(encode(value.reshape(-1, 1))) if is_flat else argument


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
