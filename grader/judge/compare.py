"""Whether an answer is the right one: type, then shape, then values. Nothing is broadcast."""

import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from grader.assignment.key import Rules
from grader.values import BadValue, Opaque, Table, decode, raw_floats, to_list

Array = NDArray[Any]
_NUMBER = (int, float, complex, np.number, np.bool_, Fraction, Decimal)


class Mismatch(Exception):
    """Its message completes "Your answer …"."""


class WrongForm(Mismatch):
    """The type or shape is wrong, whatever the values."""


class Alignment:
    """Walks answers beside the right ones. Floats are set aside, to be compared in one step."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.got: list[Array] = []
        self.want: list[Array] = []

    def add(self, got: Any, want: Any, where: str = "") -> None:
        if isinstance(got, Opaque) or (self.rules.strict and _kind(got) != _kind(want)):
            _wrong_kind(got, want, where)
        if _is_numeric(want):
            self._add_numbers(got, want, where)
        elif isinstance(want, list | tuple | np.ndarray):
            self._add_sequence(got, want, where)
        elif isinstance(want, dict):
            self._add_dict(got, want, where)
        elif isinstance(want, Table):
            self._add_table(got, want, where)
        elif _are_floats(want) and _are_floats(got) and len(got) == len(want):
            self.add(sorted(got), sorted(want), where)
        else:
            self._add_exact(got, want, where)

    def add_encoded(self, got: bytes, want: bytes) -> None:
        wanted = raw_floats(want)
        # The floats come last, so two encodings that start alike have one type and one shape.
        if wanted and got[: -len(wanted[1])] == want[: -len(wanted[1])]:
            self.got.append(np.frombuffer(got[-len(wanted[1]) :]))
            self.want.append(np.frombuffer(wanted[1]))
        else:
            self.add(view(got), view(want))

    def wrong(self) -> Array:
        """For each float that was set aside, whether it is out of tolerance."""
        if not self.want:
            return np.zeros(0, bool)
        return ~close(np.concatenate(self.got), np.concatenate(self.want), self.rules)

    def _add_numbers(self, got: Any, want: Any, where: str) -> None:
        found, wanted = as_numbers(got), np.asarray(want)
        if found is None and isinstance(got, list | tuple | np.ndarray | Table):
            raise WrongForm(f"should hold only numbers, in rows of one length{_at(where)}")
        if found is None:
            _wrong_kind(got, want, where)
        if found.shape != wanted.shape and (self.rules.strict or not same_shape(found, wanted)):
            needed = f"have shape {wanted.shape}" if wanted.ndim else "be one number"
            form = f"has shape {found.shape}" if found.ndim else "is one number"
            raise WrongForm(f"{form}{_at(where)}; it should {needed}")
        if wanted.dtype.kind in "fc":
            self.got.append(found.ravel())
            self.want.append(wanted.ravel())
        elif found.ravel().tolist() != wanted.ravel().tolist():
            raise Mismatch(f"is wrong{_at(where)}")

    def _add_sequence(self, got: Any, want: Any, where: str) -> None:
        got = got.columns[0] if isinstance(got, Table) and got.is_series else got
        if not isinstance(got, list | tuple | np.ndarray) or getattr(got, "ndim", 1) == 0:
            _wrong_kind(got, want, where)
        if len(got) != len(want):
            raise WrongForm(f"has {len(got)} items{_at(where)}; it should have {len(want)}")
        for index, (found, wanted) in enumerate(zip(_items(got), _items(want), strict=True)):
            self.add(found, wanted, f"{where}[{index}]")

    def _add_dict(self, got: Any, want: dict[Any, Any], where: str) -> None:
        if not isinstance(got, dict):
            _wrong_kind(got, want, where)
        if got.keys() != want.keys():
            raise Mismatch(f"has other keys than it should{_at(where)}")
        for key, wanted in want.items():
            self.add(got[key], wanted, f"{where}[{key!r}]")

    def _add_table(self, got: Any, want: Table, where: str) -> None:
        if not isinstance(got, Table) or got.is_series != want.is_series:
            _wrong_kind(got, want, where)
        if len(got.index) != len(want.index):
            raise WrongForm(
                f"has {len(got.index)} rows{_at(where)}; it should have {len(want.index)}"
            )
        if self.rules.strict or _index_matters(got, want):
            self.add(got.index, want.index, f"{where}.index")
        if want.is_series:
            return self._add_column(got.columns[0], want.columns[0], f"{where}.values")
        labels = [repr(label) for label in got.labels]
        if sorted(labels) != sorted(map(repr, want.labels)) or (
            self.rules.strict and labels != list(map(repr, want.labels))
        ):
            raise WrongForm(f"should have the columns {want.labels}{_at(where)}")
        for label, column in zip(map(repr, want.labels), want.columns, strict=True):
            position = labels.index(label)
            labels[position] = ""  # two columns may share a label
            self._add_column(got.columns[position], column, f"{where}[{label}]")
        return None

    def _add_column(self, got: Any, want: Any, where: str) -> None:
        """A gap is NaN among floats and None in a nullable column. Either stands for the other."""
        if isinstance(want, list) and any(each is None for each in want):
            got = [None if _is_nan(each) else each for each in _items(got)]
        elif isinstance(got, list) and _is_numeric(want):
            got = [math.nan if each is None else each for each in got]
        self.add(got, want, where)

    def _add_exact(self, got: Any, want: Any, where: str) -> None:
        got, want = _builtin(got), _builtin(want)
        are_numbers = isinstance(want, _NUMBER) and isinstance(got, _NUMBER)
        are_sets = isinstance(want, set | frozenset) and isinstance(got, set | frozenset)
        if not (are_numbers or are_sets) and _kind(got) != _kind(want):
            _wrong_kind(got, want, where)
        try:
            equal = got == want
        except ArithmeticError:  # a signalling NaN
            equal = False
        if not equal:
            raise Mismatch(f"is wrong{_at(where)}")


def close(got: Array, want: Array, rules: Rules) -> Array:
    """Written as the condition to pass, so that NaN fails unless the reference has it too."""
    with np.errstate(all="ignore"):
        near = (np.abs(got - want) <= rules.atol + rules.rtol * np.abs(want)) & np.isfinite(want)
        passed: Array = near | (got == want) | ((got != got) & (want != want))
    return passed


def agree(got: Sequence[bytes], want: Sequence[bytes], rules: Rules) -> list[bool]:
    """For each pair of encoded values, whether they match."""
    verdicts, alignment = [True] * len(want), Alignment(rules)
    owners: list[int] = []
    for index, (found, wanted) in enumerate(zip(got, want, strict=True)):
        if found != wanted:
            try:
                alignment.add_encoded(found, wanted)
            except Mismatch:
                verdicts[index] = False
            owners += [index] * (len(alignment.want) - len(owners))
    if (wrong := alignment.wrong()).any():
        for index in set(np.repeat(owners, [len(part) for part in alignment.want])[wrong].tolist()):
            verdicts[index] = False
    return verdicts


def mismatch(got: Any, want: Any, rules: Rules) -> Mismatch | None:
    alignment = Alignment(rules)
    try:
        alignment.add(got, want)
    except Mismatch as error:
        return error
    if not (wrong := alignment.wrong()).any():
        return None
    found = np.concatenate(alignment.got)[wrong]
    if np.isnan(found).any():
        return Mismatch("is nan, not a number" if wrong.size == 1 else "holds nan, not a number")
    if len(alignment.want) > 1 or wrong.size == 1:
        return Mismatch("is wrong")
    first = ", ".join(
        map(
            str,
            np.unravel_index(wrong.argmax(), np.shape(want) if _is_numeric(want) else wrong.shape),
        )
    )
    return Mismatch(f"is wrong in {wrong.sum()} of {wrong.size} elements, first at [{first}]")


def view(blob: bytes) -> Any:
    """Decode what may be any bytes at all."""
    try:
        return decode(blob, tables=True)
    except BadValue:
        return Opaque("value that cannot be read")


def as_numbers(value: Any) -> Array | None:
    """The numbers in any sensible container, or None if it holds anything else."""
    if type(value) is not np.ndarray or value.dtype.hasobject:
        try:
            if isinstance(value, Table):
                value = value.columns[0] if value.is_series else np.transpose(value.columns)
            value = np.asarray(to_list(value) if hasattr(value, "dtype") else value)
        except ValueError:  # ragged: perhaps numbers mixed with arrays of one number
            parts = (
                [as_numbers(part) for part in value] if isinstance(value, list | tuple) else [None]
            )
            single = all(part is not None and part.size == 1 for part in parts)
            return np.concatenate(parts, axis=None) if single else None  # type: ignore[arg-type]
    return value if value.dtype.kind in "biufc" else None


def same_shape(first: Array, second: Array) -> bool:
    """A column, a row and a flat vector are the same thing, as are 5 and [[5]]."""
    return [n for n in first.shape if n != 1] == [n for n in second.shape if n != 1]


def conform(value: Any, like: Any) -> Any:
    """A student's answer in the reference's form, so that a check need not know about dialects."""
    if isinstance(like, tuple) and isinstance(value, tuple | list) and len(value) == len(like):
        return tuple(map(conform, value, like))
    if _is_numeric(like) and (numbers := as_numbers(value)) is not None:
        if np.ndim(like) == 0 and numbers.size == 1:
            return numbers.ravel()[0]
        is_vector = numbers.size == max(numbers.shape, default=1)
        return numbers.ravel() if np.ndim(like) == 1 and is_vector else numbers
    return value.to_pandas() if isinstance(value, Table) else value


def _is_numeric(want: Any) -> bool:
    if isinstance(want, np.ndarray | np.generic):
        return want.dtype.kind in "biufc"
    if isinstance(want, list):
        return bool(want) and all(isinstance(item, float) for item in want)
    return isinstance(want, float | complex)


def _index_matters(got: Table, want: Table) -> bool:
    """Row numbers say nothing, so the student may reset them or not."""
    if want.counts_rows:
        return False
    is_filtered = want.index_names == [None] and all(type(each) is int for each in want.index)
    return want.is_series or not (is_filtered and got.counts_rows)


def _are_floats(value: Any) -> bool:
    """Whether this is a set whose members need a tolerance."""
    return isinstance(value, set | frozenset) and all(isinstance(each, float) for each in value)


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _items(sequence: Any) -> Any:
    """Tables spell a missing text as None or as NaN, by the version of pandas."""
    items = to_list(sequence) if isinstance(sequence, np.ndarray) else sequence
    if any(isinstance(item, str) for item in items):
        return [None if _is_nan(item) else item for item in items]
    return items


def _builtin(value: Any) -> Any:
    return to_list(value) if isinstance(value, np.generic) else value


def _kind(value: Any) -> str:
    if isinstance(value, Table):
        return "a Series" if value.is_series else "a DataFrame"
    if isinstance(value, np.ndarray):
        return "an array"
    value = _builtin(value)
    name = value.type_name[:40] if isinstance(value, Opaque) else type(value).__name__
    return "None" if value is None else f"{'an' if name[:1] in 'aeiouAEIOU' else 'a'} {name}"


def _wrong_kind(got: Any, want: Any, where: str) -> NoReturn:
    needed = "one number" if _is_numeric(want) and np.ndim(want) == 0 else _kind(want)
    raise WrongForm(f"is {_kind(got)}{_at(where)}; it should be {needed}")


def _at(where: str) -> str:
    return f" at {where}" if where else ""
