"""Sets and frozen sets."""

from collections.abc import Sequence
from typing import Any

from grader.values.base import Encoded, ValueType
from grader.values.comparison import Comparison
from grader.values.limits import check_hashes
from grader.values.pairing import in_fixed_order, pair_keys
from grader.values.writer import Writer


class SetType(ValueType):
    classes = (set, frozenset)
    tags = ("set", "frozenset")
    has_unordered_parts = True
    has_unordered_children = True

    def encode(self, value: Any) -> Encoded:
        return "set" if isinstance(value, set) else "frozenset", value

    def decode(self, tag: str, parts: list[Any]) -> Any:
        check_hashes(parts)
        return set(parts) if tag == "set" else frozenset(parts)

    def children(self, value: Any) -> Sequence[Any]:
        return list(value)

    def compare(self, got: Any, want: Any, comparison: Comparison) -> None:
        if not isinstance(got, set | frozenset):
            comparison.wrong_type()
        for got_member, want_member in pair_keys(got, want, comparison, "member"):
            comparison.part(got_member, want_member, " a member")  # so that its floats are noted

    def show(self, value: Any, writer: Writer) -> str:
        if not value:
            return repr(value)
        members = f"{{{writer.join(in_fixed_order(value))}}}"
        return members if isinstance(value, set) else f"frozenset({members})"
