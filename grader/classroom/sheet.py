"""The cells of rosters, manual marks and the tables that we write."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence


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
