"""Keeps a student's words plain text, wherever they are shown."""

import re

# Controls other than tab and newline, line separators, bidi marks, and what XML forbids.
_UNSAFE = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
    r"\ud800-\udfff\ufffe\uffff]"
)
# A spreadsheet set to split on ";" or tabs starts new cells in the middle of ours.
_FORMULA_START = r"""(?:^|(?<=[;\t\n]))(?=[\s"]{0,64}[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\n])"""


def clean(text: str) -> str:
    """Spell out unsafe characters as Python does, so a string in a call keeps its value."""
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, lambda unsafe: ascii(unsafe[0])[1:-1], text.replace("\r\n", "\n"))


def cut(text: str, characters: int, lines: int | None = None) -> str:
    """Clean text within the limits, ending in "..." where some was left out."""
    text = clean(text[: 2 * characters])
    kept = "\n".join(text.split("\n")[:lines])[:characters]
    return text if kept == text else kept[: characters - 4] + " ..."


def spreadsheet_cell(text: str) -> str:
    """Text that no spreadsheet runs as a formula. The CSV writer does the quoting."""
    return re.sub(_FORMULA_START, "'", clean(text))
