"""Objects that are not data. Only the name of their class travels."""

from typing import Any

from msgspec import Struct

from grader.values.base import Encoded, ValueType, with_article
from grader.values.comparison import Comparison
from grader.values.limits import check_types
from grader.values.writer import Writer


class Opaque(Struct, frozen=True):
    """Stands for an object that is not data. It matches nothing."""

    type_name: str


class OpaqueType(ValueType):
    classes = (Opaque,)
    tags = ("opaque",)

    def encode(self, value: Any) -> Encoded:
        return "opaque", [value.type_name if type(value) is Opaque else type(value).__name__]

    def decode(self, tag: str, parts: list[Any]) -> Any:
        check_types(parts, str)
        return Opaque(parts[0])

    def name(self, value: Any) -> str:
        return with_article(value.type_name if type(value) is Opaque else type(value).__name__)

    def compare(self, got: Any, want: Any, comparison: Comparison) -> None:
        comparison.wrong_type()

    def show(self, value: Any, writer: Writer) -> str:
        return f"<{value.type_name}>" if type(value) is Opaque else repr(value)
