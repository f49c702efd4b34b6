"""Tables as spreadsheets save them: rosters and manual marks."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from grader.errors import InputError
from grader.files import spreadsheet_text

MAX_BYTES = 50_000_000
MAX_TITLE_ROWS = 30
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Sheet(Struct):
    path: Path
    header: list[str]
    # The rows that are not empty, each as long as the header, under their line numbers.
    rows: dict[int, list[str]]

    def columns(self, *titles: str) -> list[int]:
        """Where the columns of these titles stand, however they are spaced or capitalised."""
        wanted = {squashed(title) for title in titles}
        return [at for at, title in enumerate(self.header) if squashed(title) in wanted]

    def column(self, *titles: str) -> int | None:
        found = self.columns(*titles)
        if len(found) > 1:
            raise InputError(f"{self.path} has two columns for “{titles[0]}”. Remove one.")
        return found[0] if found else None


def read_sheet(path: Path, is_telltale: Callable[[str], object], needs: str) -> Sheet:
    """The table that starts at the first row with a telltale cell, which `needs` describes."""
    text = _text(path)
    try:
        readings = [(_header(text, each, is_telltale), each) for each in ",;\t|"]
        header, separator = max(readings, key=lambda reading: len(reading[0]))
        if not header:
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


def squashed(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def as_csv(rows: Iterable[Sequence[object]], quote_all: bool = False) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL).writerows(rows)
    return text.getvalue()


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a table.")
    text = spreadsheet_text(content)
    if text is None or content.startswith(_WORKBOOKS):
        raise InputError(f"{path} is not a text file. Save it as “CSV UTF-8”.")
    return text


def _rows(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)


def _header(text: str, separator: str, is_telltale: Callable[[str], object]) -> list[str]:
    top = islice(_rows(text, separator), MAX_TITLE_ROWS)
    return next(
        (row for _, row in top if sum(map(bool, row)) > 1 and any(map(is_telltale, row))), []
    )
