"""Reads tables as people and spreadsheets save them: data sets, rosters and manual marks."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from grader.errors import InputError

MAX_BYTES = 50_000_000
MAX_TITLE_ROWS = 30
# The comma comes late, as it is also a decimal mark.
SEPARATORS = ";\t|,"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Row = list[str]


class Sheet(Struct):
    path: Path
    header: Row
    # Under their line numbers.
    rows: dict[int, Row]

    def columns(self, *titles: str) -> list[int]:
        """Where the columns of these titles stand, however they are spaced or capitalised."""
        header = list(enumerate(map(squashed, self.header)))
        return [at for title in titles for at, found in header if found == squashed(title)]

    def column(self, *titles: str) -> int | None:
        found = self.columns(*titles)
        if len(found) > 1:
            raise InputError(f"{self.path} has two columns for “{titles[0]}”. Remove one.")
        return found[0] if found else None


def read_sheet(path: Path, titles: Collection[str], needs: str) -> Sheet:
    """The table whose header has one of these titles, which `needs` describes."""

    def fit(row: Row) -> int:
        is_header = sum(map(bool, row)) > 1 and Sheet(path, row, {}).columns(*titles)
        return len(row) if is_header else 0

    if not (rows := read_rows(path, fit)):
        raise InputError(f"{path} has no header row with {needs}.")
    header = rows[min(rows)]
    return Sheet(path, header, {line: row for line, row in rows.items() if row != header})


def read_rows(
    path: Path, fit: Callable[[Row], float], separators: str = SEPARATORS
) -> dict[int, Row]:
    """The rows that are not empty, under their line numbers, and all as long as the first.

    `fit` is 0 for a title above the table. The separator under which the first row fits best wins.
    """
    text = _text(path)

    def start(separator: str) -> tuple[float, int, str]:
        top = islice(_rows(text, separator), MAX_TITLE_ROWS)
        return next(((fit(row), line, separator) for line, row in top if fit(row)), (0, 0, ""))

    try:
        fits, first, separator = max(map(start, separators), key=lambda found: found[0])
        if not fits:
            return {}
        # Strictly, or a quote left open would swallow the rows below it.
        strict = _rows(re.sub(rf'" +(?=[{separator}\r\n]|$)', '"', text), separator, strict=True)
        rows = {line: row for line, row in strict if line >= first and any(row)}
    except csv.Error as error:
        raise InputError(f"{path} is not sound CSV ({error}). Check its quotes.") from None
    width = len(rows[first])
    for line, row in rows.items():
        if any(row[width:]):
            raise InputError(
                f"{path}, line {line}, has more cells than line {first}. "
                f'Put a cell that holds “{separator}” in "quotes".'
            )
    return {line: (row + [""] * width)[:width] for line, row in rows.items()}


def squashed(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a table.")
    encodings = ["utf_8", "utf_16", "cp1252"]  # all that spreadsheets save
    text = from_bytes(content, cp_isolation=encodings, threshold=10).best()
    if text is None or content.startswith(_WORKBOOKS):
        raise InputError(f"{path} is not a text file. Save it as “CSV UTF-8”.")
    return str(text)


def _rows(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, Row]]:
    lines = io.StringIO(text.expandtabs() if separator == " " else text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
