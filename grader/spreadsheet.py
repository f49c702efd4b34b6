"""Reads a table as a spreadsheet saves it. Data sets, rosters and marks all come this way."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from grader.errors import InputError

MAX_BYTES = 50_000_000
SEPARATORS = ",;\t|"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNDECODED = re.compile("[\udc80-\udcff]")

Row = list[str]


def squashed(text: str) -> str:
    """A title without its case, spaces and punctuation: `Max_Score` and `max score` are equal."""
    return re.sub(r"[\W_]", "", text.casefold())


def read_text(path: Path) -> str:
    """A byte that is not UTF-8 stays undecoded, because nothing says which letter it is."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a table.")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    not_text = InputError(f"{path} is not a text file. Save it as “CSV UTF-8”.")
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig", "surrogateescape")
    except UnicodeError:
        raise not_text from None
    if "\0" in text[:16] or content.startswith(_WORKBOOKS):
        raise not_text
    return text.replace("\0", "")  # Some exports leave one in a cell, and csv may refuse it.


def is_decoded(text: str) -> bool:
    return not _UNDECODED.search(text)


def as_bytes(text: str) -> bytes:
    """UTF-8, in which what `read_text` left undecoded is the bytes that it was."""
    return text.encode("utf-8", "surrogateescape")


def read_as(text: str, code_page: str) -> str:
    """What text with undecoded bytes says, if it was saved in this code page."""
    return text if is_decoded(text) else as_bytes(text).decode(code_page, "replace")


def read_rows(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, Row]]:
    """Each row's line number and trimmed cells. Raises csv.Error."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
