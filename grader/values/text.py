"""Text and bytes."""

from typing import Any

from grader.values.base import Encoded, ValueType
from grader.values.comparison import Comparison
from grader.values.limits import check_size
from grader.values.writer import SHOWN_CHARACTERS, Writer, excerpt, first_difference

# A difference in one line of at most this length is plain to see.
_SHORT_TEXT = 40


class TextType(ValueType):
    classes = (str, bytes, bytearray)

    def encode(self, value: Any) -> Encoded:
        check_size(len(value))
        # A subclass could lie in any method, so take the value that the built-in type holds.
        return "", [str.__str__(value) if isinstance(value, str) else bytes(value)]

    def name(self, value: Any) -> str:
        return "a str" if isinstance(value, str) else "bytes"

    def compare(self, got: Any, want: Any, comparison: Comparison) -> None:
        if type(got) is not type(want):
            comparison.wrong_type()
        if got == want or comparison.difference:
            return
        if isinstance(want, str) and (len(want) > _SHORT_TEXT or "\n" in want):
            at = first_difference(got, want)
            line, column = want.count("\n", 0, at) + 1, at - want.rfind("\n", 0, at)
            pieces = (excerpt(each, at, _SHORT_TEXT) for each in (got, want))
            comparison.wrong_part(next(pieces), next(pieces), f" line {line}, column {column}")
        else:
            comparison.wrong_value()

    def show(self, value: Any, writer: Writer) -> str:
        return repr(value[:SHOWN_CHARACTERS] if writer.short else value)
