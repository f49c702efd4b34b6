"""pandas' Period: a span of the calendar, such as a month."""

from typing import Any

from msgspec import Struct

from grader.values.base import Classes, Encoded, ValueType
from grader.values.comparison import Comparison
from grader.values.limits import check_types
from grader.values.writer import Writer

_MAX_TEXT = 60


class Period(Struct, frozen=True):
    text: str
    freqstr: str
    ordinal: int  # how many such periods have passed since 1970


class PeriodType(ValueType):
    classes = (Period, "pandas.Period")
    tags = ("period",)

    def encode(self, value: Any) -> Encoded:
        text = value.text if isinstance(value, Period) else str(value)
        return "period", [text, value.freqstr, value.ordinal]

    def decode(self, tag: str, parts: list[Any]) -> Any:
        check_types(parts, str, str, int)
        if len(parts[0]) + len(parts[1]) > _MAX_TEXT:
            raise ValueError("not a period")
        return Period(*parts)

    def rebuild(self, tag: str, parts: list[Any], classes: Classes | None) -> Any:
        import pandas as pd

        period = self.decode(tag, parts)
        return pd.Period(ordinal=period.ordinal, freq=period.freqstr)

    def compare(self, got: Any, want: Any, comparison: Comparison) -> None:
        if not isinstance(got, Period):
            comparison.wrong_type()
        # A frequency's name changes with the version of pandas: "A-DEC" became "Y-DEC".
        if (got.text, got.ordinal) != (want.text, want.ordinal):
            comparison.wrong_value()

    def show(self, value: Any, writer: Writer) -> str:
        return f"pd.Period({value.text!r}, {value.freqstr!r})"
