"""Pairs up items whose order is free, where floats need only be close: sets, keys and rows."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from grader.values.comparison import Comparison
from grader.values.registry import type_of
from grader.values.writer import answer_text

# Sorting pairs nearly everything. This bounds the search among the rest, which is quadratic.
_MAX_TRIES = 100_000
_SHOWN_WIDTH = 80


class _Unpaired(Struct):
    """Positions of items that have no partner yet."""

    got: list[int]
    want: list[int]


def pair_up(
    got: Sequence[Any], want: Sequence[Any], comparison: Comparison, noun: str
) -> list[int] | None:
    """For each wanted item, the position of its partner in `got`.

    If an item has none, `comparison` is told, with `noun` as in "lacks the key 3".
    """
    partners: dict[int, int] = {}
    unpaired = _Unpaired([], [])
    got_order, want_order = _sorted_positions(got), _sorted_positions(want)
    for got_at, want_at in zip(got_order, want_order, strict=False):
        if comparison.matches(got[got_at], want[want_at]):
            partners[want_at] = got_at
        else:
            unpaired.got.append(got_at)
            unpaired.want.append(want_at)
    unpaired.got += got_order[len(want) :]
    unpaired.want += want_order[len(got) :]

    tries = 0
    for want_at in unpaired.want:
        for rank, got_at in enumerate(unpaired.got[: max(0, _MAX_TRIES - tries)]):
            tries += 1
            if comparison.matches(got[got_at], want[want_at]):
                partners[want_at] = unpaired.got.pop(rank)
                break
        else:
            comparison.wrong_value(
                f"lacks the {noun} {answer_text(want[want_at], _SHOWN_WIDTH)}", ""
            )
            return None
    if unpaired.got:
        extra = answer_text(got[unpaired.got[0]], _SHOWN_WIDTH)
        comparison.wrong_value(f"has the extra {noun} {extra}", "")
        return None
    return [partners[at] for at in range(len(want))]


def pair_keys(got: Any, want: Any, comparison: Comparison, noun: str) -> list[tuple[Any, Any]]:
    """The members of two sets, or the keys of two dicts, side by side. Empty if they differ."""
    own = {key: key for key in got}
    if len(got) == len(want) and all(key in own for key in want):
        pairs = [(own[key], key) for key in want]
        # Python holds 1 and True to be one key, so equal keys must still be compared.
        if all(type(a) is type(b) is str or comparison.matches(a, b) for a, b in pairs):
            return pairs
    got, want = list(got), list(want)
    partners = pair_up(got, want, comparison, noun) or []
    return [(got[at], key) for at, key in zip(partners, want, strict=False)]


def in_fixed_order(items: Sequence[Any]) -> list[Any]:
    """The items in an order that does not depend on the one they came in."""
    return sorted(items, key=_sort_key)


def _sorted_positions(items: Sequence[Any]) -> list[int]:
    return sorted(range(len(items)), key=lambda at: _sort_key(items[at]))


def _sort_key(item: Any) -> tuple[list[str], list[float], list[float]]:
    """Text first, then rounded numbers, so that noise in one float does not decide the order."""
    value_type = type_of(item)
    if (children := value_type.children(item)) is not None:
        keys = list(map(_sort_key, children))
        if value_type.has_unordered_children:
            keys.sort()
        return (
            [text for key in keys for text in key[0]],
            [number for key in keys for number in key[1]],
            [number for key in keys for number in key[2]],
        )
    value = value_type.simplify(item)
    if isinstance(value, int | float) and abs(value) < 1e300:
        return [], [float(f"{round(value, 6):.4g}")], [float(value)]
    return [value if isinstance(value, str) else answer_text(value)], [], []
