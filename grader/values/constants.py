"""None, True and False. pandas' own marks for a missing value travel as None."""

from typing import Any

from grader.values.base import Encoded, ValueType
from grader.values.comparison import Comparison


class NoneType(ValueType):
    classes = (type(None), "pandas.NAType", "pandas.NaTType")
    tags = ("missing",)

    def encode(self, value: Any) -> Encoded:
        return "missing", []

    def decode(self, tag: str, parts: list[Any]) -> Any:
        return None

    def name(self, value: Any) -> str:
        return "None"


class BoolType(ValueType):
    classes = (bool,)

    def compare(self, got: Any, want: Any, comparison: Comparison) -> None:
        if type(got) is not bool:
            comparison.wrong_type("True or False")
        if got != want:
            comparison.wrong_value()
