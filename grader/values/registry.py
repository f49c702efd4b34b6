"""Finds the `ValueType` of a value, or of a tag. `grader/values/__init__.py` fills it."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grader.values.base import ValueType

TYPES: list["ValueType"] = []
BY_TAG: dict[str, "ValueType"] = {}


def register(*value_types: "ValueType") -> None:
    for value_type in value_types:
        if taken := BY_TAG.keys() & value_type.tags:
            raise ValueError(f"another type of value already has the tag {min(taken)!r}")
        TYPES.append(value_type)
        BY_TAG.update(dict.fromkeys(value_type.tags, value_type))
    type_of_class.cache_clear()


@lru_cache(maxsize=512)
def type_of_class(cls: type) -> "ValueType":
    """The first registered type that owns the class, or else the one for what is not data."""
    return next((each for each in TYPES if each.owns(cls)), BY_TAG["opaque"])


def type_of(value: Any) -> "ValueType":
    cls: type = type(value)
    return type_of_class(cls)
