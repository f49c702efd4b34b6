"""pandas' Interval: a bin, such as `pd.cut` makes."""

from typing import Any

from msgspec import Struct

from grader.values.arrays import is_scalar, to_list
from grader.values.base import Classes, Encoded, ValueType
from grader.values.comparison import Comparison
from grader.values.writer import Writer

_BRACKETS = {"right": "(]", "left": "[)", "both": "[]", "neither": "()"}


class Interval(Struct, frozen=True):
    left: Any
    right: Any
    closed: str


class IntervalType(ValueType):
    classes = (Interval, "pandas.Interval")
    tags = ("interval",)

    def encode(self, value: Any) -> Encoded:
        # An end may be one of numpy's numbers, depending on how the bin was made.
        ends = [to_list(end) if is_scalar(end) else end for end in (value.left, value.right)]
        return "interval", [*ends, value.closed]

    def decode(self, tag: str, parts: list[Any]) -> Any:
        interval = Interval(*parts)
        if interval.closed not in _BRACKETS:
            raise ValueError("not an interval")
        return interval

    def rebuild(self, tag: str, parts: list[Any], classes: Classes | None) -> Any:
        import pandas as pd

        return pd.Interval(*parts)

    def compare(self, got: Any, want: Any, comparison: Comparison) -> None:
        if not isinstance(got, Interval):
            comparison.wrong_type()
        has_same_ends = comparison.matches([got.left, got.right], [want.left, want.right])
        if not has_same_ends or got.closed != want.closed:
            comparison.wrong_value()

    def show(self, value: Any, writer: Writer) -> str:
        ends = writer.join([value.left, value.right])
        if writer.exact:
            return f"pd.Interval({ends}, {value.closed!r})"
        opening, closing = _BRACKETS[value.closed][0], _BRACKETS[value.closed][1]
        return f"{opening}{ends}{closing}"
