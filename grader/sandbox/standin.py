"""In the child: a replacement for a function that has already failed, so that its callers are
judged by their own faults. The judge has the reference answer each call."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.sandbox.protocol import Answer, StandIn
from grader.values import decode, encode


def make_stand_in(
    request: StandIn, own: Any, ask: Callable[[list[bytes | None]], Answer]
) -> Callable[..., Any]:
    target = request.target
    signature = inspect.signature(own) if inspect.isfunction(own) else None
    # Callers may rely on their own function's habits: a column for an answer, work in place.
    imitate = request.imitate and callable(own) and (request.vectors or request.may_change)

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
        if answer.raised:
            raise answer.raised.rebuild()
        value = decode(answer.value)
        for position, blob in answer.changed.items():
            _overwrite(given[position], decode(blob))
        vectors = [given[position] for position in request.vectors if position in given]
        if vectors and np.ndim(vectors[-1]) == 2 and getattr(value, "ndim", 0) == 1:
            value = value.reshape(-1, 1)
        if imitate and isinstance(value, np.ndarray):
            args, kwargs = copy.deepcopy((args, kwargs))
            try:
                like = own(*args, **kwargs)
            except Exception:
                return value
            if isinstance(like, np.ndarray) and like.size == value.size:
                value = value.reshape(like.shape).view(type(like))
            for position in request.may_change:
                if not np.array_equal(by_position(args, kwargs)[position], given[position]):
                    _overwrite(given[position], value)
        return value

    return stand_in


def _overwrite(container: Any, content: Any) -> None:
    if isinstance(container, dict | set):
        container.clear()
        container.update(content)
    elif isinstance(container, np.ndarray):
        container[...] = np.reshape(content, container.shape)
    else:
        container[:] = content
