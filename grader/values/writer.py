"""Values as Python text: literals that can be pasted, and answers that can be read."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from grader.values.registry import type_of

SHOWN_CHARACTERS = 240
_SHOWN_ITEMS = 12


class Writer:
    def __init__(self, *, exact: bool, short: bool = False, room: float = math.inf) -> None:
        self.exact = exact  # every digit, and constructors such as `np.array(...)`
        self.short = short  # each container ends in "..." after a few items
        # How many values may be written. Each takes a character or more.
        self._room = SHOWN_CHARACTERS if short else room
        self.left_out_items = False

    def write(self, value: Any) -> str:
        self._room -= 1
        return type_of(value).show(value, self)

    def join(self, items: Iterable[Any], write: Callable[[Any], str] | None = None) -> str:
        """The items with commas between, as many as there is room for."""
        shown: list[str] = []
        for item in items:
            if self._room <= 0 or (self.short and len(shown) == _SHOWN_ITEMS):
                self.left_out_items = True
                shown.append("...")
                break
            shown.append((write or self.write)(item))
        return ", ".join(shown)

    def pairs(self, pairs: Iterable[tuple[Any, Any]]) -> str:
        """Keys and values, as a dict is written."""
        body = self.join(pairs, lambda pair: f"{self.write(pair[0])}: {self.write(pair[1])}")
        return f"{{{body}}}"


def literal(value: Any) -> str:
    """Source that gives this very value, once its library is imported under its usual name."""
    return Writer(exact=True).write(value)


def answer_text(value: Any, width: int = SHOWN_CHARACTERS) -> str:
    text = Writer(exact=False, short=True).write(value)
    return text if len(text) <= width else f"{text[:width]}..."


def excerpt(text: str, position: int, width: int) -> str:
    """About `width` characters around a position, with "..." where the text was cut."""
    start = max(0, position - width // 2) if len(text) > width else 0
    before = "..." if start else ""
    after = "..." if start + width < len(text) else ""
    return f"{before}{text[start : start + width]}{after}"


def first_difference(first: Any, second: Any) -> int:
    """Where two texts first differ, or the length of the shorter."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))
