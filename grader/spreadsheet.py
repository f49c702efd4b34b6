"""What data sets and rosters share: the text of a saved table, and how its titles are matched."""

import re
from pathlib import Path

from grader.errors import InputError

MAX_BYTES = 50_000_000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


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
