"""Tables as spreadsheets save them: rosters and manual marks."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from grader.errors import InputError
from grader.spreadsheet import read_text, squashed

MAX_TITLE_ROWS = 30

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


def number(cell: str) -> float | None:
    """Points with either decimal mark. `1,000` could be one or a thousand, so it is neither."""
    cell = unicodedata.normalize("NFKC", cell)
    plain = re.fullmatch(r"([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,2})?", cell)
    if not plain or re.fullmatch(r"[1-9]\d*,\d{3}", cell):
        return None
    return float(cell.replace(",", "."))


def plain_id(text: str) -> str:
    # Brightspace marks its ids with "#", and spreadsheets drop a number's leading zeros.
    text = unicodedata.normalize("NFKC", text).removeprefix("#").casefold()
    return re.sub(r"^0*(\d+?)(\.0+)?$", r"\1", text)


def as_csv(rows: Iterable[Sequence[object]], quote_all: bool = False) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL).writerows(rows)
    return text.getvalue()


def _rows(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, Row]]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
