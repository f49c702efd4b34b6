"""In the child: a replacement for a function that has already failed, so that its callers are
judged by their own faults. The judge has the reference answer each call."""

import copy
import inspect
import io
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from grader.remote.protocol import Answer, Raised, StandIn
from grader.values import decode, encode

Space = dict[str, Any]


def make_stand_in(
    request: StandIn, own: Any, ask: Callable[[list[bytes | None]], Answer], spaces: list[Space]
) -> Callable[..., Any]:
    """`spaces` are the names of the student's modules."""
    target = request.target
    signature = inspect.signature(own) if inspect.isfunction(own) else None
    # Callers may rely on their own function's habits: a column for an answer, work in place.
    imitated: tuple[type, ...] = (np.ndarray,) * bool(request.vectors or request.may_change)
    imitated += (dict, list, tuple) * request.own_classes

    def by_position(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[int, Any]:
        if signature:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            return dict(zip(target.order, bound.args, strict=False))
        named = {target.parameters.index(name): value for name, value in kwargs.items()}
        return dict(zip(target.order, args, strict=False)) | named

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        given = by_position(args, kwargs)
        blobs: list[bytes | None] = [None] * len(target.parameters)
        for position, value in given.items():
            blobs[position] = encode(np.ravel(value) if position in request.vectors else value)
        answer = ask(blobs)
        sys.stdout.write(answer.printed)
        if answer.raised:
            raise _exception(answer.raised, spaces if request.own_classes else [])
        value = decode(answer.value)
        for position, blob in answer.changed.items():
            _overwrite(given[position], decode(blob))
        vectors = [given[position] for position in request.vectors if position in given]
        if vectors and np.ndim(vectors[-1]) == 2 and getattr(value, "ndim", 0) == 1:
            value = value.reshape(-1, 1)
        if request.imitate and callable(own) and isinstance(value, imitated):
            try:
                args, kwargs = copy.deepcopy((args, kwargs))
                with redirect_stdout(io.StringIO()):
                    like = own(*args, **kwargs)
            except Exception:
                return value
            if not isinstance(value, np.ndarray):
                return _in_container_of(like, value)
            if isinstance(like, np.ndarray) and like.size == value.size:
                value = value.reshape(like.shape).view(type(like))
            for position in request.may_change:
                if not np.array_equal(by_position(args, kwargs)[position], given[position]):
                    _overwrite(given[position], value)
        return value

    return stand_in


def _exception(raised: Raised, spaces: list[Space]) -> Exception:
    """Of the student's own class, where the reference's has its name."""
    for kind in (space.get(raised.kinds[0]) for space in spaces):
        if isinstance(kind, type) and issubclass(kind, Exception):
            return kind.__new__(kind, raised.text)
    return raised.rebuild()


def _in_container_of(like: Any, value: Any) -> Any:
    """A Counter, a named tuple or a generator arrives as a plain dict, tuple or list."""
    if isinstance(value, dict) and isinstance(like, dict):
        _overwrite(made := copy.copy(like), value)
        return made
    if isinstance(value, tuple) and hasattr(like, "_make") and len(like) == len(value):
        return like._make(value)
    if isinstance(value, list) and isinstance(like, Iterator | deque):
        return deque(value) if isinstance(like, deque) else iter(value)
    if isinstance(value, list) and isinstance(like, list) and like:
        return [_in_container_of(like[0], item) for item in value]
    return value


def _overwrite(container: Any, content: Any) -> None:
    if isinstance(container, dict | set):
        container.clear()
        container.update(content)
    elif isinstance(container, np.ndarray):
        container[...] = np.reshape(content, container.shape)
    else:
        container[:] = content
