"""Reads tables as people and spreadsheets save them, such as rosters and manual marks."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from grader.errors import InputError

MAX_BYTES = 50_000_000
MAX_TITLE_ROWS = 30
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Row = list[str]


class Sheet(Struct):
    path: Path
    header: Row
    # The rows that are not empty, each as long as the header, under their line numbers.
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
    """The table that starts at the first row with one of these titles, which `needs` describes."""
    text = read_text(path)

    def header_at(separator: str) -> Row:
        top = (row for _, row in islice(_rows(text, separator), MAX_TITLE_ROWS))
        wide = (row for row in top if sum(map(bool, row)) > 1)
        return next((row for row in wide if Sheet(path, row, {}).columns(*titles)), [])

    try:
        separator = max(",;\t|", key=lambda each: len(header_at(each)))
        if not (header := header_at(separator)):
            raise InputError(f"{path} has no header row with {needs}.")
        # Strictly, or a quote left open would swallow the rows below it.
        rows = _rows(re.sub(rf'" +(?=[{separator}\r\n]|$)', '"', text), separator, strict=True)
        next(row for _, row in rows if row == header)
        body = {line: row for line, row in rows if any(row) and row != header}
    except csv.Error as error:
        raise InputError(f"{path} is not sound CSV ({error}). Check its quotes.") from None
    for line, row in body.items():
        if any(row[len(header) :]):
            raise InputError(
                f"{path}, line {line}, has more cells than the header. "
                f'Put a cell that holds “{separator}” in "quotes".'
            )
        body[line] = (row + [""] * len(header))[: len(header)]
    return Sheet(path, header, body)


def squashed(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def read_text(path: Path) -> str:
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
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
