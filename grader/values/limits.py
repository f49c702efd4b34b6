"""How large a value may be, and the error for one that cannot travel."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

MAX_BYTES = 8_000_000
MAX_ITEMS = 200_000  # in all of a value's containers together; an array counts as one item
MAX_DEPTH = 60
MAX_DIMENSIONS = 32
_MAX_MEAN_COLLISIONS = 200


class BadValue(Exception):
    """A value that cannot travel, or bytes that are no value."""


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise BadValue("is too large")


def check_hashes(keys: Sequence[Any]) -> None:
    """Refuse keys chosen to share a hash: putting them in a set or dict takes quadratic time."""
    if len(keys) > _MAX_MEAN_COLLISIONS:
        counts = Counter(map(hash, keys)).values()
        if sum(count * count for count in counts) > _MAX_MEAN_COLLISIONS * len(keys):
            raise ValueError("too many keys share a hash")


def check_types(parts: Sequence[Any], *types: Any) -> None:
    """Refuse decoded parts unless there is one for each of these types, and of that type."""
    if len(parts) != len(types) or not all(map(isinstance, parts, types)):
        raise ValueError("parts of the wrong type")
