"""Python's numbers. Floats get the tolerance; whole numbers, fractions and decimals are exact."""

import math
from typing import Any

from grader.values.base import Encoded, ValueType, is_subclass
from grader.values.comparison import Comparison
from grader.values.limits import check_types
from grader.values.registry import type_of
from grader.values.writer import Writer

_MAX_DECIMAL_BITS = 4000  # Python refuses to write a much longer int in decimal digits
# Reducing a fraction, or comparing an int with a Decimal, takes time by the square of the length.
_MAX_QUADRATIC_BITS = 20_000


class FloatType(ValueType):
    classes = (float, complex)
    tags = ("complex",)

    def encode(self, value: Any) -> Encoded:
        if isinstance(value, complex):
            return "complex", [value.real, value.imag]
        # A subclass could lie in any method, so take the value that the built-in type holds.
        return "", [float.__float__(value)]

    def decode(self, tag: str, parts: list[Any]) -> Any:
        check_types(parts, float, float)
        return complex(*parts)

    def compare(self, got: Any, want: Any, comparison: Comparison) -> None:
        if type(got) not in (float, int, complex):
            comparison.wrong_type(None if _is_number(got) else "one number")
        if not comparison.within_tolerance(got, want):
            comparison.wrong_value()

    def show(self, value: Any, writer: Writer) -> str:
        if not writer.exact:
            return f"{value:.7g}"
        if math.isfinite(value.real) and math.isfinite(value.imag):
            return repr(value)
        return f"{type(value).__name__}('{value}')"


class ExactNumberType(ValueType):
    classes = (int, "fractions.Fraction", "decimal.Decimal")
    tags = ("int", "fraction", "decimal")

    def encode(self, value: Any) -> Encoded:
        if isinstance(value, int):
            whole = int.__int__(value)
            return ("", [whole]) if whole.bit_length() < 64 else ("int", [hex(whole)])
        if is_subclass(type(value), "decimal.Decimal"):
            return "decimal", [str(value)]
        return "fraction", [value.numerator, value.denominator]

    def decode(self, tag: str, parts: list[Any]) -> Any:
        if tag == "fraction":
            return _fraction(parts)
        check_types(parts, str)
        if tag == "int":
            return int(parts[0], 16)
        from decimal import Decimal

        return Decimal(parts[0])

    def compare(self, got: Any, want: Any, comparison: Comparison) -> None:
        if not _is_number(got):
            comparison.wrong_type(None if type(got) is bool else "one number")
        if not _are_equal(got, want):
            comparison.wrong_value()

    def show(self, value: Any, writer: Writer) -> str:
        if isinstance(value, int):
            return hex(value) if value.bit_length() > _MAX_DECIMAL_BITS else repr(value)
        if hasattr(value, "denominator"):
            return f"Fraction({writer.join([value.numerator, value.denominator])})"
        return repr(value)


def _is_number(value: Any) -> bool:
    return isinstance(type_of(value), FloatType | ExactNumberType)


def _fraction(parts: list[Any]) -> Any:
    from fractions import Fraction

    numerator, denominator = (part.__index__() for part in parts)  # numpy's integers too
    if min(numerator.bit_length(), denominator.bit_length()) > _MAX_QUADRATIC_BITS:
        raise ValueError("too long a fraction")
    return Fraction(numerator, denominator)


def _are_equal(got: Any, want: Any) -> bool:
    if hasattr(got, "denominator") and not hasattr(want, "denominator"):
        longest = max(got.numerator.bit_length(), got.denominator.bit_length())
        if longest > _MAX_QUADRATIC_BITS:
            return False
    try:
        return bool(got == want)
    except ArithmeticError:  # Decimal's signalling NaN
        return False
