"""Values as Python text: calls that can be pasted, and answers that can be read."""

import math
from typing import Any

import numpy as np

from grader.assignment.key import Case, Exercise
from grader.judge.compare import view
from grader.remote.protocol import Target
from grader.values import Opaque, Table, to_list

_SHOWN_ITEMS = 12
_SHOWN_CHARACTERS = 240


def call_text(exercise: Exercise, target: Target, case: Case) -> str:
    """The call as the student's own function takes it, with every digit."""
    arguments = []
    for position in target.order:
        value = view(case.arguments[position])
        if position in target.columns and getattr(value, "ndim", 0) == 1:
            value = value.reshape(-1, 1)
        arguments.append(literal(value))
    if not exercise.driver:
        return f"{target.name}({', '.join(arguments)})"
    driver = exercise.driver.removeprefix("def ").partition("(")[0]
    return f"{exercise.driver}\n\n{driver}({', '.join([target.name, *arguments])})"


def literal(value: Any) -> str:
    return _Writer(exact=True).write(value)


def answer_text(value: Any) -> str:
    text = _Writer(exact=False).write(value)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."


class _Writer:
    def __init__(self, exact: bool) -> None:
        self.exact = exact
        self.room = math.inf if exact else _SHOWN_CHARACTERS  # in values, each a character or more

    def write(self, value: Any) -> str:
        self.room -= 1
        if isinstance(value, np.generic | np.ndarray):
            return self._array(value)
        if isinstance(value, float):
            if not self.exact:
                return f"{value:.7g}"
            return repr(value) if math.isfinite(value) else f"float('{value}')"
        if isinstance(value, int) and value.bit_length() > 4000:  # past this, repr may refuse
            return hex(value)
        if isinstance(value, dict):
            pairs = self._cut(
                list(value.items()), lambda p: f"{self.write(p[0])}: {self.write(p[1])}"
            )
            return f"{{{pairs}}}"
        if isinstance(value, list):
            return f"[{self._cut(value, self.write)}]"
        if isinstance(value, tuple):
            return f"({self._cut(value, self.write)}{',' * (len(value) == 1)})"
        if isinstance(value, set | frozenset) and value:
            items = f"{{{self._cut(sorted(map(self.write, value)), str)}}}"
            return items if isinstance(value, set) else f"frozenset({items})"
        if isinstance(value, Table):
            return self._table(value)
        return f"<{value.type_name}>" if isinstance(value, Opaque) else repr(value)

    def _array(self, array: Any) -> str:
        if array.dtype.char in "gG":  # Python has no long double, so `tolist` would keep it
            array = array.astype(float if array.dtype.char == "g" else complex)
        if array.ndim == 0 or not self.exact:
            return self.write(to_list(array))
        if array.size == 0:
            return f"np.empty({array.shape}, '{array.dtype}')"
        usual = array.dtype in (float, int, bool) or array.dtype.kind == "U"
        return f"np.array({self.write(to_list(array))}{'' if usual else f', {str(array.dtype)!r}'})"

    def _table(self, table: Table) -> str:
        columns = [list(column) for column in table.columns]
        index = "" if table.counts_rows else f", {self.write(table.index)}"
        if table.is_series:
            return f"pd.Series({self.write(columns[0])}{index})"
        named = zip(table.labels, columns, strict=True)
        body = self._cut(list(named), lambda p: f"{self.write(p[0])}: {self.write(p[1])}")
        return f"pd.DataFrame({{{body}}}{index})"

    def _cut(self, items: Any, write: Any) -> str:
        if self.exact:
            return ", ".join(map(write, items))
        shown = [write(item) for item in items[:_SHOWN_ITEMS] if self.room > 0]
        return ", ".join(shown + ["..."] * (len(shown) < len(items)))
