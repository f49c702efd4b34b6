"""Which names may share one value, so that a change through one is a change to the others."""

from collections import defaultdict
from collections.abc import Callable


class Views:
    def __init__(self, count: Callable[[int], None]) -> None:
        """`count` hears how many links between names each step makes or follows."""
        self._count = count
        # The names whose value, or a part of it, a name may stand for; if absent, only its own.
        self._wholes: dict[str, set[str]] = {}
        self._aliases: dict[str, set[str]] = defaultdict(set)

    def bind(self, name: str, source: str, *, is_alias: bool, is_sure: bool) -> None:
        """`source` is the name that the value is taken from, as in `source[0].a`, or "". A binding
        that may not run adds to what the name stood for."""
        wholes = self._of(source) if source else {name}
        self._wholes[name] = wholes if is_sure else wholes | self._of(name)
        self._count(len(self._wholes[name]))
        for whole in wholes if is_alias else ():
            self._aliases[whole].add(name)

    def changed_with(self, names: set[str]) -> set[str]:
        wholes = names.union(*map(self._of, names))
        links = [(alias, whole) for whole in wholes for alias in self._aliases[whole]]
        self._count(len(wholes) + len(links))
        return wholes | {alias for alias, whole in links if whole in self._of(alias)}

    def _of(self, name: str) -> set[str]:
        return self._wholes.get(name, {name})
