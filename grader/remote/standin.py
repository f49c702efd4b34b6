"""In the child: a replacement for a function that has already failed, so that its callers are
judged by their own faults. The judge has the reference answer each call."""

import copy
import inspect
import io
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stdout
from types import ModuleType
from typing import Any

from grader.remote.modules import Modules
from grader.remote.protocol import ARGUMENT, STDOUT, Ask, Outcome, Raised, StandIn
from grader.values import decode, encode
from grader.values.arrays import is_array


def install(
    request: StandIn, modules: Modules, ask: Callable[[Ask], Outcome], undo: ExitStack
) -> None:
    """Put the stand-in under every name that the student's own version has."""
    own = getattr(modules.get(request.target.module), request.target.name, None)
    stand_in = _StandIn(request, own, modules, ask)
    for space in map(vars, modules.values()):
        copies = [name for name, value in space.items() if own and value is own]
        for name in {*request.names, *copies}:
            if isinstance(space.get(name), ModuleType):  # as in sigmoid.sigmoid(z)
                continue
            if name in space:
                undo.callback(space.__setitem__, name, space[name])
            else:
                undo.callback(space.pop, name, None)
            space[name] = stand_in


class _StandIn:
    def __init__(
        self, request: StandIn, own: Any, modules: Modules, ask: Callable[[Ask], Outcome]
    ) -> None:
        self.request, self.own, self.modules, self.ask = request, own, modules, ask
        self.signature = inspect.signature(own) if inspect.isfunction(own) else None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        request, given = self.request, self._by_position(args, kwargs)
        parameters = request.target.parameters
        blobs: list[bytes | None] = [None] * len(parameters)
        for position, value in given.items():
            blobs[position] = encode(_flat(value) if position in request.vectors else value)
        outcome = self.ask(Ask(request.function, blobs))
        if STDOUT in outcome.observed:
            sys.stdout.write(decode(outcome.observed[STDOUT]))
        if outcome.raised:
            raise self._exception(outcome.raised)
        for name in outcome.changed:
            _overwrite(given[parameters.index(name)], decode(outcome.observed[ARGUMENT + name]))
        value = decode(outcome.value)
        vectors = [given[position] for position in request.vectors if position in given]
        if vectors and getattr(vectors[-1], "ndim", 0) == 2 and getattr(value, "ndim", 0) == 1:
            value = value.reshape(-1, 1)
        return self._like_own(value, args, kwargs) if self._may_imitate(value) else value

    def _by_position(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[int, Any]:
        target = self.request.target
        if self.signature:
            bound = self.signature.bind(*args, **kwargs)
            args, kwargs = bound.args, bound.kwargs
            if not target.defaults:  # else the reference's own defaults hold
                bound.apply_defaults()
                args = bound.args
        named = {target.parameters.index(n): v for n, v in kwargs.items() if n in target.parameters}
        return dict(zip(target.order, args, strict=False)) | named

    def _may_imitate(self, value: Any) -> bool:
        request = self.request
        if not (request.imitate and callable(self.own)):
            return False
        if is_array(value):
            return bool(request.vectors or request.may_change)
        return request.own_classes and isinstance(value, dict | list | tuple)

    def _like_own(self, value: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Callers may rely on their function's habits: a column for an answer, work in place."""
        given = self._by_position(args, kwargs)
        try:
            args, kwargs = copy.deepcopy((args, kwargs))
            with redirect_stdout(io.StringIO()):
                like = self.own(*args, **kwargs)
        except Exception:
            return value
        if not is_array(value):
            return _in_container_of(like, value)
        if is_array(like) and like.ndim and like.size == value.size:
            value = value.reshape(like.shape).view(type(like))
        for position in self.request.may_change:
            if encode(self._by_position(args, kwargs)[position]) != encode(given[position]):
                _overwrite(given[position], value)
        return value

    def _exception(self, raised: Raised) -> Exception:
        """Of the student's own class, where the reference's has its name."""
        kind = self.modules.class_named(raised.kinds[0]) if self.request.own_classes else None
        if kind and issubclass(kind, Exception):
            return kind.__new__(kind, raised.text)
        return raised.rebuild()


def _flat(vector: Any) -> Any:
    import numpy as np

    return np.ravel(vector)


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
    elif is_array(container):
        container[...] = _flat(content).reshape(container.shape)
    else:
        container[:] = content
