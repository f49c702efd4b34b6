"""Run an author's check or property, on the reference or on a student's functions."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import numpy as np

from grader.assignment.draft import Function, call_by_name
from grader.assignment.key import Key
from grader.picture import Curve, Picture
from grader.values import decode, encode

# Calls a graded function, wherever it runs, on encoded arguments in the template's order.
Caller = Callable[[str, list[bytes]], Any]


class Run:
    """What a check gets as `run`."""

    def __init__(self, expectations: list[float] | None = None) -> None:
        self._expectations = expectations  # None on the reference, which sets them
        self.measured: list[float] = []
        self.summary: str | None = None
        self.drawing: Callable[[], Picture] | None = None

    def show(self, summary: str) -> None:
        """Put what was measured in the report, pass or fail."""
        self.summary = summary

    def draw(self, make: Callable[[], Picture]) -> None:
        """Offer a picture. `make` is called only if a page will show it."""
        self.drawing = make

    def picture(self) -> Picture:
        """The offered picture, with plain floats where the author gave arrays."""
        assert self.drawing
        picture = self.drawing()
        picture.curves = [_points(curve) for curve in picture.curves]
        picture.dots = {label: _points(dots) for label, dots in picture.dots.items()}
        return picture

    def expect(self, value: float, *, within: float = 0, what: str = "The result") -> None:
        """Fail unless `value` is this close to what the reference got at the same point."""
        self.measured.append(float(value))
        if self._expectations is not None:
            wanted = self._expectations[len(self.measured) - 1]
            if not abs(value - wanted) <= within:
                band = f"{wanted - within:g} to {wanted + within:g}" if within else f"{wanted:g}"
                raise AssertionError(f"{what} is {value:g}; it should be {band}.")


@contextmanager
def quietly() -> Iterator[None]:
    """Keep an author's prints and warnings out of the report."""
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


def conduct(
    function: Function, key: Key, call: Caller, extras: dict[str, Any], *leading: Any
) -> None:
    """Call `function` with the graded functions, the data and the extras that it names."""
    available = {
        each.name: _proxy(each.name, each.signature.parameters, call) for each in key.exercises
    }
    data = {} if key.data is None else {"data": decode(key.data)}
    outcome = call_by_name(function, data | available | extras, *leading)
    if outcome is not None and not outcome:  # it may return its verdict instead of asserting
        raise AssertionError


def _points(pairs: Any) -> Curve:
    return [(x, y) for x, y in np.asarray(pairs, float).reshape(-1, 2).tolist()]


def _proxy(name: str, parameters: list[str], call: Caller) -> Any:
    def proxy(*args: Any, **kwargs: Any) -> Any:
        rest = parameters[len(args) :]
        if len(args) > len(parameters) or set(kwargs) != set(rest):
            raise TypeError(f"call {name} with all of its arguments: {', '.join(parameters)}")
        return call(name, [encode(value) for value in (*args, *map(kwargs.get, rest))])

    return proxy
