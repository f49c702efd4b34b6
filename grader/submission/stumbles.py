"""Stumbles that are not about the exercise, each with its cure."""

import re

_PYTHON_2 = "This is Python 2; in Python 3 write "
# Python's message, the faulty line, and the cure.
_SYNTAX = [
    ("U\\+201[89CD]", "", "These are curly quotes, from pasting; retype them as ' or \"."),
    ("U\\+(00A0|202F|200.|FEFF)", "", "Pasting left a non-breaking or invisible space; retype it."),
    ("U\\+(2212|201[34])", "", "This is a typeset dash, from pasting; retype it as -."),
    ("", r"(^|: *)print +[^ (=]|^print[\"']", _PYTHON_2 + "print(...), with parentheses."),
    ("", r"^except +[\w.]+ *, *\w+ *:", _PYTHON_2 + "`except Error as name:`."),
    ("", r"^raise +\w+ *,", _PYTHON_2 + "`raise Error(message)`."),
    ("", "<>", _PYTHON_2 + "!= for <>."),
    ("", r"\b\d+L\b", _PYTHON_2 + "whole numbers without the L."),
]
_IMPORTS = {
    "np": "numpy as np",
    "pd": "pandas as pd",
    "numpy": "numpy",
    "scipy": "scipy",
    "math": "math",
}
_RENAMED = {"xrange": "range", "raw_input": "input", "unicode": "str", "long": "int"}


def syntax_cure(message: str, line: str) -> str:
    cures = (c for said, code, c in _SYNTAX if re.search(said, message) and re.search(code, line))
    return next(cures, "")


def undefined_cure(name: str) -> str:
    if name in _IMPORTS:
        return f"`{name}` is never imported; add `import {_IMPORTS[name]}` at the top."
    if name in _RENAMED:
        return f"`{name}` is not defined. {_PYTHON_2}`{_RENAMED[name]}`."
    return ""
