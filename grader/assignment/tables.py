"""Read a table of numbers and categories, as people really save one.

A checks.py imports this on every run, and seldom calls it, so the functions do the importing.
"""

import re
import unicodedata
from pathlib import Path
from typing import Any

from grader.errors import InputError

_BLANKS = {"", "na", "n/a", "nan", "null", "none", "?", "-", "#n/a"}
_NUMBER = r"[+-]?(\d+\.?|\d*[.,]\d+)(e[+-]?\d+)?"
_THOUSANDS = r"[+-]?[1-9]\d{0,2}([.,]\d{3})+"

Columns = dict[str, type[float] | dict[str, float]]


def read_table(path: Path, columns: Columns, *, named: bool = True, blanks: bool = False) -> Any:
    """A DataFrame of floats. Each column is `float`, or a dict from its words to numbers.

    With `named`, columns are found by the header, in any order and letter case. Without it they
    stand in this order, and a header is optional. With `blanks`, empty cells become NaN.
    """
    import pandas as pd

    table = _cells(path, list(columns), named)
    if table is None or table.empty:
        layout = "a header with the columns" if named else f"{len(columns)} columns of numbers:"
        raise InputError(
            f"{path.name} does not hold the table that this assignment needs, with {layout} "
            f"{', '.join(columns)}. Check that it is the right file, saved as CSV."
        )
    commas = pd.Series([cell for cell in table.to_numpy().ravel() if "," in cell], dtype=object)
    decimal_comma = not commas.str.fullmatch(_THOUSANDS).all()
    numbers = {
        name: _numbers(table[name], kind, blanks, decimal_comma, path)
        for name, kind in columns.items()
    }
    return pd.DataFrame(numbers).reset_index(drop=True)


def _cells(path: Path, names: list[str], named: bool) -> Any:
    """These columns as a DataFrame of text, indexed by line number; None if they are not there."""
    import pandas as pd

    from grader.spreadsheet import SEPARATORS, read_rows, squashed

    titles = list(map(squashed, names))

    def fit(row: list[str]) -> float:
        if named:
            return set(titles) <= set(map(squashed, row))
        numbers = sum(bool(re.fullmatch(_NUMBER, _plain(cell))) for cell in row)
        # A row with a mistyped cell is still data, and is refused later, not taken for a title.
        return numbers / sum(map(bool, row)) if numbers >= max(1, len(names) - 1) else 0

    rows = read_rows(path, fit, f"{SEPARATORS} ")
    cells = pd.DataFrame(
        [list(map(_plain, row)) for row in rows.values()], list(rows), dtype=object
    )
    if named and rows:
        header = list(map(squashed, rows[min(rows)]))
        cells = cells.iloc[1:, list(map(header.index, titles))]
    else:
        cells = cells.loc[:, (cells != "").any(axis=0)]
    return cells.set_axis(names, axis=1) if cells.shape[1] == len(names) else None


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).lower().replace("\N{MINUS SIGN}", "-")


def _numbers(cells: Any, kind: Any, blanks: bool, decimal_comma: bool, path: Path) -> Any:
    import pandas as pd

    numbers = pd.to_numeric(cells.str.replace(",", ".") if decimal_comma else cells, "coerce")
    numbers = numbers.where(numbers.abs() < float("inf"))
    # 5.849 among whole numbers, and with no clear decimal beside it, may well be 5849.
    pointed = cells.str.contains(".", regex=False)
    if cells[pointed].str.fullmatch(_THOUSANDS).all() and numbers[~pointed].notna().any():
        numbers = numbers.mask(pointed)
    wanted = "a plain number, with no thousands separator"
    if isinstance(kind, dict):
        words = {word.lower(): value for word, value in kind.items()}
        numbers = cells.map(words).fillna(numbers.where(numbers.isin(words.values())))
        wanted = f"one of {', '.join(kind)}"
    bad = cells[numbers.isna() & ~(cells.isin(_BLANKS) & blanks)]
    if len(bad):
        found = repr(bad.iloc[0][:40]) if bad.iloc[0] else "empty"
        raise InputError(
            f"{path.name}, line {bad.index[0]}: {cells.name} is {found}. It must be {wanted}."
        )
    if numbers.isna().all():
        raise InputError(f"{path.name}: the column {cells.name} is empty. Check the file.")
    return numbers.astype(float)
