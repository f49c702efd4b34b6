"""How wrong numbers relate to the right ones, in ways that any assignment can meet."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from grader.assignment.key import MIN_CASES, Rules
from grader.judge.compare import Array, as_numbers, close, same_shape
from grader.judge.named import Explanation


class Sizes(Struct):
    """The dimensions of one case's inputs: its rows, and the columns of its first matrix."""

    rows: float = np.nan
    columns: float = np.nan

    @classmethod
    def of(cls, inputs: Sequence[Any]) -> "Sizes":
        if matrices := [value for value in inputs if getattr(value, "ndim", 0) == 2]:
            return cls(*matrices[0].shape)
        sized = (v for v in inputs if isinstance(v, list | tuple) or getattr(v, "ndim", 0) == 1)
        return cls(next(map(len, sized), np.nan))


class Pair(Struct):
    got: Array
    want: Array
    sizes: Sizes


def pair_up(got: Sequence[Any], want: Sequence[Any], sizes: Sequence[Sizes]) -> list[Pair]:
    """Empty unless every answer is made of real numbers, and there are enough to be sure."""
    pairs = []
    for found, wanted, size in zip(got, want, sizes, strict=True):
        first, second = as_numbers(found), as_numbers(wanted)
        if first is None or second is None or "c" in first.dtype.kind + second.dtype.kind:
            return []
        pairs.append(Pair(first.astype(float), second.astype(float), size))
    return pairs if len(pairs) >= MIN_CASES else []


_COUNT = "You divide by the wrong count: {}, where the number of rows belongs."
_FACTORS: list[tuple[Callable[[Any, Any], Any], str, str]] = [
    (
        lambda m, n: m,
        "sum-not-mean",
        "Your answer is too large by the number of rows: it is a sum where a mean belongs.",
    ),
    (lambda m, n: m / (m - 1), "wrong-count", _COUNT.format("one less than the number of rows")),
    (lambda m, n: m / (m + 1), "wrong-count", _COUNT.format("one more than the number of rows")),
    (lambda m, n: m / n, "wrong-count", _COUNT.format("the number of columns")),
    (lambda m, n: m / (n - 1), "wrong-count", _COUNT.format("one less than the number of columns")),
    (lambda m, n: 1 / n, "wrong-count", _COUNT.format("the number of all elements")),
]


def may_be_multiple(got: float, want: float, sizes: Sizes, rules: Rules) -> bool:
    """A quick look at one number for the factors that have a name. NaN rules nothing out."""
    try:
        factors = [1, *(factor(sizes.rows, sizes.columns) for factor, _, _ in _FACTORS)]
    except ZeroDivisionError:
        return True
    slack = 2 * (rules.atol + rules.rtol * abs(got))
    return not all(abs(abs(got) - abs(want * factor)) > slack for factor in factors)


class Relations:
    def __init__(self, pairs: list[Pair], rules: Rules) -> None:
        self.pairs, self.rules = pairs, rules
        self.aligned = bool(pairs) and all(same_shape(pair.got, pair.want) for pair in pairs)
        if self.aligned:
            self.got = np.concatenate([pair.got.ravel() for pair in pairs])
            self.want = np.concatenate([pair.want.ravel() for pair in pairs])
            counts = [pair.want.size for pair in pairs]
            self.rows = np.repeat([float(pair.sizes.rows) for pair in pairs], counts)
            self.columns = np.repeat([float(pair.sizes.columns) for pair in pairs], counts)

    def with_id(self) -> Explanation | None:
        """The relations that are mistakes with a name."""
        if not self.pairs or (self.aligned and self._is(self.want)):
            return None
        with np.errstate(all="ignore"):
            return self._named_factor() or self._transposed() or self._columns()

    def without_id(self) -> str | None:
        if not self.pairs:
            return None
        with np.errstate(all="ignore"):
            if not self.aligned:
                return self._broadcast()
            if self._is(self.want):  # the numbers are right; the fault lies elsewhere
                return None
            return self._truncated() or self._scaled() or self._few_wrong()

    def _is(self, predicted: Array) -> Any:
        """Whether the answers are these; for a matrix of predictions, row by row."""
        unknown = ~np.isfinite(predicted)  # such as a division by zero rows
        fits = (close(self.got, predicted, self.rules) | unknown).all(axis=-1)
        return fits & (2 * unknown.sum(axis=-1) < self.got.size)

    def _named_factor(self) -> Explanation | None:
        if not self.aligned:
            return None
        if self._is(-self.want):
            return Explanation(["sign-flipped"], "Your answer has the wrong sign throughout.")
        scaled = self.want * [factor(self.rows, self.columns) for factor, _, _ in _FACTORS]
        fitting = zip(_FACTORS, self._is(scaled), self._is(-scaled), strict=True)
        for (_, name, message), plain, negated in fitting:
            if plain:
                return Explanation([name], message)
            if negated:
                return Explanation([name, "sign-flipped"], f"{message} Its sign is wrong too.")
        return None

    def _transposed(self) -> Explanation | None:
        if all(pair.want.ndim < 2 for pair in self.pairs):
            return None
        for pair in self.pairs:
            turned = pair.got.T
            if not same_shape(turned, pair.want):
                return None
            if not close(turned.ravel(), pair.want.ravel(), self.rules).all():
                return None
        return Explanation(
            ["transposed"], "Your answer is transposed: rows and columns are swapped."
        )

    def _columns(self) -> Explanation | None:
        """Whether the columns are all right ones, but repeated or out of order."""
        repeated = reordered = False
        matrices = [pair for pair in self.pairs if pair.want.ndim and len(pair.want) > 1]
        if any(pair.want.ndim != 2 for pair in self.pairs):
            return None
        for pair in matrices:
            if (
                pair.got.ndim != 2
                or len(pair.got) != len(pair.want)
                or pair.got.size > 4 * pair.want.size + 100
            ):
                return None
            same: Any = close(pair.got[:, :, None], pair.want[:, None, :], self.rules).all(axis=0)
            if not same.any(axis=1).all() or not same.any(axis=0).all():
                return None
            repeated |= same.shape[0] > same.shape[1]
            reordered |= same.shape[0] == same.shape[1] and not same.diagonal().all()
        if repeated:
            return Explanation(["duplicate-columns"], "Some of your columns appear more than once.")
        if reordered:
            return Explanation(["column-order"], "You have the right columns, in another order.")
        return None

    def _broadcast(self) -> str | None:
        vectors = [pair for pair in self.pairs if pair.want.size > 1 or pair.got.size > 1]
        if vectors and all(
            pair.got.shape
            in ((pair.want.size,) * 2, (pair.sizes.rows,) * 2, (pair.want.size, pair.sizes.rows))
            for pair in vectors
        ):
            return (
                "Your answer is a whole matrix. A column of shape (m, 1) has met a flat vector of "
                "shape (m,), and numpy has broadcast the two to m by m."
            )
        return None

    def _scaled(self) -> str | None:
        if np.ptp(self.want) == 0:
            return None
        if np.ptp(self.got) == 0:
            return f"Whatever the input, you give {self.got[0]:.4g}."
        factor = (self.got @ self.want) / (self.want @ self.want)
        if abs(factor - 1) > 1e-3 and self._is(factor * self.want):
            return f"Your answer is always {factor:.4g} times the right one."
        offset = np.mean(self.got - self.want)
        if self._is(self.want + offset):
            way = "large" if offset > 0 else "small"
            return f"Your answer is always too {way} by {abs(offset):.4g}."
        for size, name in ((self.rows, "rows"), (self.columns, "columns")):
            for factors, way in ((size, "large"), (1 / size, "small")):
                if self._is(self.want * factors):
                    return f"Your answer is too {way} by a factor of the number of {name}."
        return None

    def _truncated(self) -> str | None:
        if (self.want % 1 == 0).all():
            return None
        if self._is(np.trunc(self.want)) or self._is(np.floor(self.want)):
            return (
                "Your answer has lost its fractions. Is there a //, an int() or an array of ints?"
            )
        if np.ptp(self.got) > 0 and self._is(np.round(self.want)):
            return "Your answer is rounded to whole numbers."
        return None

    def _few_wrong(self) -> str | None:
        places: set[str] = set()
        long = [pair for pair in self.pairs if pair.want.ndim and pair.want.shape[-1] > 2]
        for pair in long:
            right = close(pair.got.reshape(pair.want.shape), pair.want, self.rules)
            wrong = np.flatnonzero(~right.reshape(-1, right.shape[-1]).all(axis=0))
            places |= {
                "last" if at == right.shape[-1] - 1 else "first" if at == 0 else f"[{at}]"
                for at in wrong
            }
        if len(long) < MIN_CASES or not (len(places) == 1 or places == {"first", "last"}):
            return None
        part = "column" if all(pair.want.ndim == 2 for pair in long) else "element"
        if len(places) == 2:
            return f"Only the first and the last {part} of your answer are wrong."
        (place,) = places
        which = f"{part} {place}" if "[" in place else f"the {place} {part}"
        return f"Only {which} of your answer is wrong."
